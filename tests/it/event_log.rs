//! The event log: who did what, and going on from a number.

use serde_json::Value;

use crate::harness::*;
use crate::state::report;

/// Reads events up to and including the first of this kind.
fn read_until(events: &mut Background, kind: &str) -> Vec<Value> {
    let mut all = Vec::<Value>::new();
    while all.last().is_none_or(|last| last["event"] != kind) {
        all.push(events.next_line().parse().unwrap());
    }
    all
}

fn summary(event: &Value) -> String {
    let fields = ["event", "name", "state", "by", "call", "outcome"];
    fields.iter().filter_map(|field| event[field].as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_log_says_who_did_what_and_quotes_nothing() {
    let home = Home::new();
    home.puppet("job", None);
    home.ok(&["send", "job", "a secret task"]);
    home.print("job", report("blocked", "a secret question"));
    home.wait_until("job", "blocked");
    home.exits(1, &["merge", "job"]);
    home.ok(&["rm", "-f", "job"]);
    home.cut_power(&[]);

    let mut events = home.spawn(&["events", "--all", "--after", "0"]);
    let mut all = read_until(&mut events, "removed");
    all.extend(read_until(&mut events, "server_started"));
    let expected = [
        "server_started",
        "created job unknown",
        "call job unknown user create_session done",
        "call job unknown user send_prompt done",
        "state job blocked",
        "attention job blocked",
        "call job blocked user merge failed",
        "state job stopped",
        "removed job stopped",
        "call job stopped user remove_session done",
        "server_started",
    ];
    assert_eq!(all.iter().map(summary).collect::<Vec<_>>(), expected);
    let numbers = all.iter().map(|event| event["number"].as_u64().unwrap());
    assert!(numbers.eq(1..=expected.len() as u64));
    assert!(!home.shell("cat ../state/events/*").contains("secret"));
}

#[test]
fn a_reader_with_a_number_misses_nothing_through_a_kill() {
    let home = Home::new();
    home.start("one", "exec cat");
    let present = read_until(&mut home.spawn(&["events"]), "present");
    home.ok(&["rename", "one", "two"]);
    let mut events = home.spawn(&["events", "--after", &present[0]["number"].to_string()]);
    let mut next = || summary(&events.next_line().parse().unwrap());
    assert_eq!(next(), "renamed two unknown");
    kill(pid(&home.server()["pid"]));
    home.ok(&["stop", "two"]);
    home.ok(&["server", "upgrade"]);
    home.ok(&["rm", "two"]);
    assert_eq!([next(), next()], ["state two stopped", "removed two stopped"]);
}

#[test]
fn a_reader_is_told_what_the_log_no_longer_has() {
    let home = Home::new();
    home.write(
        "state/events/000000000041.jsonl",
        "{\"version\":1}\n{\"number\":41,\"time\":1,\"kind\":\"server_started\"}\n",
    );
    let all = read_until(&mut home.spawn(&["events", "--all", "--after", "0"]), "server_started");
    assert_eq!([&all[0]["missed"], &all[1]["number"]], [40, 41]);
}
