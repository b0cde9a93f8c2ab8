//! A turn that ends in an error.

use serde_json::json;

use crate::harness::*;
use crate::state::report;

#[test]
fn a_failed_turn_shows_its_reason_and_notifies_until_the_next_begins() {
    let home = Home::new();
    home.write("state/config.toml", "[notify]\nterminal = 'osc777'\n");
    for name in ["here", "job"] {
        home.puppet(name, None);
    }
    let window = home.attach("here");
    home.print("job", report("working", "") + &report("error", "no credit") + &report("idle", ""));
    window.wait_raw("notify;agents;job: failed: no credit").wait_for("1 failed");
    window.prefix("o").wait_for(" no credit");
    let summary = || {
        let session = home.session("job");
        json!([session["state"], session["failed"], session["reason"]])
    };
    assert_eq!(summary(), json!(["idle", true, "no credit"]));
    assert_has(&home.ok(&["ls"]), "failed");

    kill(pid(&home.server()["pid"]));
    assert_eq!(summary(), json!(["idle", true, "no credit"]));
    home.print("job", report("working", "") + &report("done", ""));
    until_equal(summary, json!(["idle", false, null]));
}

#[test]
fn a_failed_turn_pauses_the_queue_until_it_is_resumed() {
    let home = Home::new();
    home.puppet("job", None);
    home.print("job", report("working", ""));
    home.wait_until("job", "working");
    home.ok(&["send", "job", "next", "--queue"]);
    home.print("job", report("error", "no credit"));
    until_equal(|| home.session("job")["queue_pause_reason"].clone(), "a turn failed: no credit");
    assert_eq!(home.file("project/job"), "");
    home.ok(&["queue", "job", "--resume"]);
    home.received("job", "next\r");
}

#[test]
fn send_fails_with_the_reason_of_its_own_turn() {
    let home = Home::new();
    home.puppet("job", None);
    home.print("job", report("idle", ""));
    home.wait_until("job", "idle");
    let send = home.spawn(&["send", "job", "go", "--wait"]);
    home.received("job", "go\r");
    home.print("job", report("working", "") + &report("error", "HTTP 400"));
    let output = send.finish();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stderr), "the turn of `job` failed: HTTP 400");
}
