//! The gateway is off until it is started, and then on until it is stopped.

use std::net::{TcpListener, TcpStream};

use agents::platform::{self, Signal};
use serde_json::json;

use super::client::Web;
use crate::harness::*;
use crate::team::json;

fn gateway_pid(home: &Home) -> u32 {
    eventually(|| {
        let status = json(home, &["web", "status"]);
        if status["serving"] == true { Ok(pid(&status["pid"])) } else { Err(status.to_string()) }
    })
}

#[test]
fn it_costs_nothing_until_it_is_started_and_nothing_once_it_is_stopped() {
    let home = Home::new();
    home.start("job", "exec cat");
    let before = home.processes().len();
    assert_has(&home.ok(&["web", "status"]), "is off");
    assert_has(&home.exits(1, &["web", "pair"]), "agents web start");
    assert_has(&home.exits(1, &["share", "job"]), "agents web start");
    home.ok(&["web", "stop"]);
    assert_eq!(home.walk("find ../state -name 'web*' -o -name 'access*'"), "");

    let web = Web::start(&home);
    assert!(web.host.starts_with("127.0.0.1:"));
    let token = web.token(&["web", "pair"]);
    let mut device = web.connect(&token);
    home.ok(&["web", "stop"]);
    device.closing_code();
    until_equal(|| home.processes().len(), before);
    assert!(TcpStream::connect(&web.host).is_err());
    kill(pid(&home.server()["pid"]));
    assert_eq!(json(&home, &["web", "status"])["on"], false);
    Web::start(&home).connect(&token).next("sessions", "job");
}

#[test]
fn it_comes_back_on_its_port_after_any_end_and_devices_stay_paired() {
    let home = Home::new();
    home.start("job", "exec cat");
    let web = Web::start(&home);
    let token = web.token(&["web", "pair"]);
    let endings: [&dyn Fn(); 6] = [
        &|| kill(pid(&home.server()["pid"])),
        &|| kill(gateway_pid(&home)),
        &|| _ = home.ok(&["server", "upgrade"]),
        &|| _ = home.ok(&["web", "start"]),
        &|| _ = home.ok(&["server", "stop"]),
        &|| home.cut_power(&[]),
    ];
    for end in endings {
        let mut device = web.connect(&token);
        device.next("sessions", "job");
        end();
        assert_ne!(device.closing_code(), super::NO_ACCESS);
        home.ok(&["ls"]);
    }
    web.connect(&token).next("sessions", "job");
    until_equal(|| home.server()["problems"].clone(), json!([]));
    home.ok(&["server", "stop"]);
    until_equal(|| home.processes(), [0; 0]);
}

#[test]
fn it_outlasts_a_server_but_follows_an_upgrade_and_is_no_orphan() {
    let home = Home::new();
    let web = Web::start(&home);
    let first = gateway_pid(&home);
    kill(pid(&home.server()["pid"]));
    assert_eq!(gateway_pid(&home), first);

    home.shell(&format!("cp {AGENTS} ../bin/newer"));
    home.ok(&["server", "upgrade", "--program", "../bin/newer"]);
    until_equal(|| is_alive(first), false);
    let second = gateway_pid(&home);
    assert_eq!(std::fs::read_link(format!("/proc/{second}/exe")).unwrap(), home.path("bin/newer"));
    web.device();

    home.cut_power(&[second]);
    until_equal(|| is_alive(second), false);
}

#[test]
fn one_that_has_died_is_not_said_to_serve_even_before_the_keeper_knows() {
    let home = Home::new();
    let web = Web::start(&home);
    let first = gateway_pid(&home);
    let keeper = pid(&home.server()["keeper_pid"]);
    platform::signal(keeper, Signal::STOP);
    kill(first);
    let status = json(&home, &["web", "status"]);
    platform::signal(keeper, Signal::CONT);
    assert_eq!(json!([status["serving"], status["pid"]]), json!([false, null]));
    assert_ne!(gateway_pid(&home), first);
    web.device();
}

#[test]
fn a_start_that_fails_names_its_cause_and_changes_nothing() {
    let home = Home::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    home.write("project/junk.pem", "junk");
    let failures: [(i32, &[&str], &str); 8] = [
        (1, &["--listen", &taken], "in use"),
        (2, &["--listen", "0.0.0.0:0"], "--allow-http"),
        (2, &["--listen", "0", "--url", "http://box.example"], "--allow-http"),
        (2, &["--listen", "0", "--url", "https://box.example/agents"], "more than a host"),
        (2, &["--listen", "box"], "no address"),
        (2, &["--listen", "0", "--via=-oProxyCommand=x"], "not an SSH destination"),
        (1, &["--listen", "0", "--cert", "gone.pem", "--key", "junk.pem"], "project/gone.pem"),
        (1, &["--listen", "0", "--cert", "junk.pem", "--key", "junk.pem"], "no certificate"),
    ];
    let fail_all = || {
        for (code, flags, cause) in failures {
            assert_has(&home.exits(code, &[&["web", "start"], flags].concat()), cause);
        }
    };
    fail_all();
    assert_eq!(json(&home, &["web", "status"])["on"], false);
    let web = Web::start(&home);
    fail_all();
    web.device();
    assert_eq!(home.server()["problems"], json!([]));
}

#[test]
fn a_device_launches_with_the_starters_environment_whose_credentials_stay_off_the_disk() {
    let mut home = Home::new();
    home.write("state/agents/env.toml", r#"command = ["sh", "-c", "echo $COLOUR:$MY_KEY:; cat"]"#);
    home.ok(&["ls"]);
    home.set("MY_KEY", "of-the-desk");
    home.ok(&["new", "-n", "desk", "-a", "env"]);
    home.set("COLOUR", "teal");
    home.set("MY_KEY", "of-the-starter");
    let host = Web::start(&home).host;
    home.env.retain(|name, _| name != "MY_KEY" && name != "COLOUR");
    let web = Web { home: &home, host };
    let token = web.token(&["web", "pair"]);
    kill(pid(&home.server()["pid"]));

    let mut device = web.connect(&token);
    let project = home.path("project");
    device.ok(json!({ "type": "create", "project": project, "agent": "env", "name": "new" }));
    home.wait_for("new", "teal:of-the-starter:");
    device.ok(json!({ "type": "restart", "session": "desk" }));
    until_equal(|| home.ok(&["read", "desk", "--history"]).matches(":of-the-desk:").count(), 2);
    let gateways = agents::platform::environment_of(gateway_pid(&home)).concat();
    assert!(!String::from_utf8_lossy(&gateways).contains("of-the-starter"));
    assert!(!home.file("state/web.json").contains("of-the-starter"));

    home.cut_power(&[]);
    assert_has(&home.exits(0, &["web", "status"]), "without MY_KEY");
}

#[test]
fn the_stored_samples_of_version_1_open_and_a_damaged_or_newer_file_lets_nobody_in() {
    let home = Home::new();
    home.ok(&["ls"]);
    home.ok(&["server", "stop"]);
    let sample = |name| std::fs::read_to_string(fixture("stored/web-v1").join(name)).unwrap();
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let root = home.env["TEST_ROOT"].as_str();
    let settings = sample("web.json").replace("127.0.0.1:8460", &free).replace("/scratch/", root);
    home.write("state/web.json", settings);
    home.write("state/access.json", sample("access.json"));
    assert_eq!(json(&home, &["web", "status"])["url"], "https://agents.example");
    let web = Web { home: &home, host: free };
    let token = "the token of the sample's phone";
    assert_eq!(web.connect(token).welcome["grant"]["name"], "phone");
    let guest = web.connect("the token of the sample's link").welcome;
    assert_eq!(guest["grant"]["access"], "interact");

    let damaged = ("{", "set aside", super::NO_ACCESS);
    for (content, problem, code) in [damaged, (r#"{"version":2}"#, "format version 2", 1013)] {
        home.ok(&["server", "stop"]);
        home.write("state/access.json", content);
        assert_has(&home.exits(0, &["ls"]), problem);
        gateway_pid(&home);
        assert_eq!(web.greet(token).closing_code(), code);
    }
    assert_has(&home.exits(1, &["web", "pair"]), "later release");
    assert_eq!(home.file("state/access.json"), r#"{"version":2}"#);
}
