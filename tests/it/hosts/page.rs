//! The web page as the hub of the other hosts.

use serde_json::json;

use super::Hub;
use crate::harness::*;
use crate::state::report;
use crate::web::client::Web;

#[test]
fn a_device_is_told_who_needs_it_elsewhere_and_can_do_nothing_there() {
    let hub = Hub::new();
    let build = hub.add("build");
    hub.home.start("near", "exec cat");
    build.puppet("far", None);
    let address = format!("http://{}", Web::start(&build).host);
    let web = Web::start(&hub.home);
    let mut guest = web.guest("near", "manage");
    guest.ok(json!({ "type": "ping" }));
    assert!(!hub.home.path("ways/to-build.pid").exists());

    let mut device = web.device();
    let host = device.next("hosts", "far")["hosts"][0].clone();
    assert_eq!([&host["name"], &host["url"]], ["build", &address]);
    build.print("far", report("blocked", "may I?"));
    let asking = device.next("hosts", "needs you")["hosts"][0]["sessions"][0].clone();
    assert_eq!([&asking["id"], &asking["reason"]], [&build.session("far")["id"], &json!("may I?")]);
    for session in [&asking["id"], &json!("build:far")] {
        let refused = device.ask(json!({ "type": "send", "session": session, "text": "yes" }));
        assert_eq!(refused["code"], "not_found");
    }

    hub.cut_off("build");
    let lost = device.next("hosts", r#""unreachable":true"#)["hosts"][0]["sessions"][0].clone();
    assert_eq!([&lost["name"], &lost["needs_you"]], [&json!("far"), &json!(false)]);
    device.unread.clear();
    hub.restore("build");
    device.next("hosts", "needs you");
    guest.ok(json!({ "type": "ping" }));
    assert!(!guest.all().contains("far"));

    let ssh = hub.home.file("ways/to-build.pid").trim().parse().unwrap();
    drop(device);
    until_equal(|| is_alive(ssh), false);
}

#[test]
fn the_list_follows_the_config_and_starts_no_server() {
    let hub = Hub::new();
    hub.home.ok(&["ls"]);
    let web = Web::start(&hub.home);
    let mut device = web.device();
    let off = hub.add("off");
    device.next("hosts", r#""unreachable":true"#);
    assert!(!off.path("state/lock").exists());
    device.unread.clear();
    hub.home.write("state/config.toml", "");
    device.next("hosts", r#""hosts":[]"#);
}
