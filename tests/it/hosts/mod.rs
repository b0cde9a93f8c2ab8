//! Several hosts in one cockpit, and in `ls --all`. Here `ssh` is a script that runs its command in
//! another scratch home; `real.rs` has sshd.

mod page;
mod real;

use agents::platform::{self, Signal};
use serde_json::{Value, json};

use crate::harness::*;

/// Notes its process and flags, and then goes the way of its destination.
const SSH: &str = r#"
    flags=$*
    while [ "$1" != -- ]; do shift; done
    way=$TEST_ROOT/ways/$2
    echo $$ >"$way.pid"; echo "${flags%% -- *}" >"$way.flags"
    [ -e "$way.down" ] && { echo "No route to host" >&2; exit 255; }
    [ -e "$way.silent" ] && exec sleep 999
    . "$way""#;

/// This machine, with a config that names the others.
pub struct Hub {
    pub home: Home,
}

impl Hub {
    pub fn new() -> Hub {
        let mut home = Home::new();
        home.set("WHERE", "local");
        home.install("ssh", SSH);
        Hub { home }
    }

    /// `way` is the shell command that carries out `$3` there.
    fn add_table(&self, name: &str, way: &str) {
        self.home.write(&format!("ways/to-{name}"), way);
        let config = self.home.file("state/config.toml");
        let table = format!("[[host]]\nname = '{name}'\nssh = 'to-{name}'\n");
        self.home.write("state/config.toml", config + &table);
    }

    pub fn add(&self, name: &str) -> Home {
        let far = Home::new();
        self.add_existing(name, &far);
        far
    }

    pub fn add_existing(&self, name: &str, far: &Home) {
        far.shell(&format!("ln -sf {} ../bin/agents", far.program[0]));
        far.write("home/.profile", format!("export PATH={}", far.env["PATH"]));
        let quote = |(name, value)| format!("{name}={}", shlex::try_quote(value).unwrap());
        let pairs = far.env.iter().map(|(name, value)| (name, value.as_str()));
        let env: Vec<String> = pairs.map(quote).collect();
        let way = format!(r#"cd {}; exec env -i {} sh -c "$3""#, far.env["HOME"], env.join(" "));
        self.add_table(name, &way);
    }

    pub fn cut_off(&self, name: &str) {
        self.home.write(&format!("ways/to-{name}.down"), "");
        let pid = self.home.file(&format!("ways/to-{name}.pid")).trim().parse().unwrap();
        if is_alive(pid) {
            kill(pid);
        }
    }

    pub fn restore(&self, name: &str) {
        std::fs::remove_file(self.home.path(&format!("ways/to-{name}.down"))).unwrap();
    }

    fn all(&self) -> Vec<Value> {
        let all: Vec<Value> =
            serde_json::from_str(&self.home.ok(&["ls", "--all", "--json"])).unwrap();
        all.iter().map(|it| json!([it["host"], it["name"], it["unreachable"]])).collect()
    }
}

#[test]
fn ls_all_covers_every_host_and_keeps_the_sessions_of_one_that_is_down() {
    let hub = Hub::new();
    let (build, gpu) = (hub.add("build"), hub.add("gpu"));
    hub.home.start("api", "exec cat");
    build.start("api", "exec cat");
    hub.home.ok(&["--host", "GPU", "new", "-n", "train", "--", "sh", "-c", "echo [$WHERE]; cat"]);
    gpu.wait_for("train", r"\[\]");
    let reached = json!([[null, "api", false], ["build", "api", false], ["gpu", "train", false]]);
    assert_eq!(json!(hub.all()), reached);
    assert_has(&hub.home.file("ways/to-gpu.flags"), "-a -k -x");
    assert_eq!(hub.home.sessions().len(), 1);

    hub.cut_off("build");
    assert_eq!(hub.all()[1], json!(["build", "api", true]));
    let output = hub.home.run(&["ls", "--all"]);
    assert_has(&String::from_utf8_lossy(&output.stderr), "build is unreachable");
    assert_has(&String::from_utf8_lossy(&output.stderr), "No route to host");
    let table = succeeded(output);
    let row = |host| table.lines().find(|line| line.starts_with(host)).unwrap();
    assert!(row("build").contains("unreachable") && !row("gpu").contains("unreachable"), "{table}");
    assert_has(&hub.home.exits(1, &["--host", "gpu", "ls", "--all"]), "takes no --host");
}

#[test]
fn a_silent_host_holds_up_neither_the_cockpit_nor_the_other_rows() {
    let hub = Hub::new();
    let (_mute, build) = (hub.add("mute"), hub.add("build"));
    hub.home.write("ways/to-mute.silent", "");
    build.record("far", "");
    let mut listing = hub.home.spawn(&["ls", "--all"]);
    assert_has(&listing.next_line(), "HOST");
    assert_has(&listing.next_line(), "far");
    drop(listing);

    let mut window = hub.home.open(&[]);
    window.wait_focus("1 build:far").wait_for("ready").send("typed");
    build.received("far", "typed");
    window.prefix("@").wait_for("connecting").send("\x03").wait_gone("connecting").prefix("d");
    assert_eq!(window.exit_code(), Some(0));
    let ssh = hub.home.file("ways/to-mute.pid").trim().parse().unwrap();
    until_equal(|| is_alive(ssh), false);
}

#[test]
fn panes_of_two_hosts_sit_side_by_side_and_come_back_while_one_is_down() {
    let hub = Hub::new();
    let build = hub.add("build");
    hub.home.record("api", "");
    build.record("api", "far away ");
    let mut window = hub.home.attach("api");
    window.wait_for("build:project").prefix("v").send("build\r").wait_focus("2 build:api");
    window.wait_for("far away").send("one");
    build.received("api", "one");

    hub.cut_off("build");
    window.wait_for("Link to build lost").wait_for("far away").send("lost").prefix("1");
    window.wait_for("build unreachable").send("here").prefix("d");
    hub.home.received("api", "here");
    assert_eq!(window.exit_code(), Some(0));

    let window = hub.home.open(&[]);
    window.wait_focus("1 api").wait_for("─ 2 build:api").wait_for("build is unreachable");
    hub.restore("build");
    window.wait_for("far away").wait_gone("unreachable").prefix("2").send("two");
    build.received("api", "onetwo");
    assert!(!build.file("state/state.json").contains("tabs"));
}

#[test]
fn a_cockpit_that_cannot_show_a_hosts_panes_leaves_them_in_the_stored_layout() {
    let hub = Hub::new();
    let build = hub.add("build");
    hub.home.record("api", "");
    build.record("far", "");
    let mut window = hub.home.attach("api");
    window.wait_for("build:project").prefix("v").send("far\r").wait_focus("2 build:far");
    window.prefix("d");
    assert_eq!(window.exit_code(), Some(0));

    let config = hub.home.file("state/config.toml");
    hub.home.write("state/config.toml", config.replace("ssh =", "shh ="));
    let mut window = hub.home.open(&[]);
    window.wait_focus("1 api").prefix("d");
    assert_eq!(window.exit_code(), Some(0));
    hub.home.write("state/config.toml", config);
    hub.home.open(&[]).wait_focus("2 build:far");
}

#[test]
fn a_host_whose_server_is_frozen_is_unreachable_until_it_goes_on() {
    let hub = Hub::new();
    let build = hub.add("build");
    hub.home.record("api", "");
    build.record("far", "");
    let window = hub.home.attach("api");
    window.wait_for("build:project");
    let server = pid(&build.server()["pid"]);
    platform::signal(server, Signal::STOP);
    window.wait_for("build unreachable");
    platform::signal(server, Signal::CONT);
    window.wait_gone("unreachable");
}

#[test]
fn the_launcher_starts_a_session_on_another_host_with_none_of_our_variables() {
    let hub = Hub::new();
    let build = hub.add("build");
    hub.home.record("api", "");
    let window = hub.home.attach("api");
    window.prefix("n").wait_for("this machine").send("\x12").wait_for("New session on build");
    window.wait_for("Your shell").send("!echo [$WHERE] in $PWD; cat\r");
    window.wait_for(&format!("[] in {}", build.env["HOME"]));
    assert_eq!((build.sessions().len(), hub.home.sessions().len()), (1, 1));
}

#[test]
fn hosts_come_and_go_with_the_config_and_this_machine_is_not_listed_twice() {
    let hub = Hub::new();
    hub.home.record("api", "");
    let window = hub.home.attach("api");
    hub.add_existing("me", &hub.home);
    let build = hub.add("build");
    build.record("far", "");
    window.wait_for("build:project");
    until_equal(|| hub.home.path("ways/to-me.pid").exists(), true);
    let own_ssh = hub.home.file("ways/to-me.pid").trim().parse().unwrap();
    until_equal(|| is_alive(own_ssh), false);
    assert!(!window.screen().contains("me:project"), "{}", window.screen());
    assert_eq!(json!(hub.all()), json!([[null, "api", false], ["build", "far", false]]));

    window.prefix("v").send("far\r").wait_for("build:far");
    hub.home.write("state/config.toml", "");
    window.wait_gone("build:").wait_focus("1 api");
    assert_eq!(build.session("far")["state"], "unknown");
}

#[test]
fn a_hosts_server_that_was_stopped_stays_so_until_it_is_wanted() {
    let hub = Hub::new();
    let build = hub.add("build");
    hub.home.record("api", "");
    build.record("far", "");
    let window = hub.home.attach("api");
    window.wait_for("build:project");
    build.ok(&["server", "stop"]);
    window.wait_for("build unreachable");
    let tries = hub.home.file("ways/to-build.pid");
    until_equal(|| hub.home.file("ways/to-build.pid") != tries, true);
    assert!(!build.run(&["server", "status"]).status.success());
    window.prefix("2").wait_for("stopped").wait_gone("unreachable");
}

#[test]
fn the_stored_sample_of_version_1_opens_but_not_for_another_machine() {
    let hub = Hub::new();
    let _build = hub.add("build");
    hub.home.write("ways/to-build.down", "");
    let sample = std::fs::read_to_string(fixture("stored/hosts-v1/build.json")).unwrap();
    hub.home.write("state/hosts/build.json", &sample);
    assert_eq!(hub.all(), [json!(["build", "api", true])]);
    assert_has(&hub.home.ok(&["ls", "--all"]), "~/src/api");
    hub.home.write("state/hosts/build.json", sample.replace("to-build", "elsewhere"));
    assert!(hub.all().is_empty());
}

#[test]
#[ignore = "needs the last release"]
fn a_host_on_the_last_release_is_listed_typed_to_and_prompted() {
    let hub = Hub::new();
    let mut old = Home::new();
    old.program = vec![std::env::var("AGENTS_LAST_RELEASE").unwrap()];
    hub.add_existing("old", &old);
    old.record("far", "");
    assert_eq!(hub.all(), [json!(["old", "far", false])]);

    let window = hub.home.open(&[]);
    window.wait_focus("1 old:far").wait_for("ready").send("keys ");
    window.prefix("p").send("a prompt\r").wait_for("old:far has the prompt");
    old.received("far", "keys a prompt\r");
    window.prefix("@").wait_for("an older version").send("old\r").wait_for("Your shell");
    window.send("!echo begun; cat\r").wait_for("begun").prefix("r").wait_for("nothing found");
    assert_eq!(old.sessions().len(), 2);
    assert!(!window.screen().contains("too old"), "{}", window.screen());
}
