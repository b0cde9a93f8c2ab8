//! What becomes of an agent's requests for permission.

use serde_json::{Value, json};

use super::{ask, times_sent, with_acp_bot};
use crate::harness::*;

#[track_caller]
fn dialog_about(home: &Home, command: &str) -> Value {
    eventually(|| {
        let session = home.session("it");
        let is_shown = session["dialog"]["question"] == format!("Shell\n{command}");
        if is_shown { Ok(session["dialog"].clone()) } else { Err(session.to_string()) }
    })
}

fn with_conversation() -> Home {
    let home = with_acp_bot();
    ask(&home, "say hello");
    home
}

#[test]
fn under_ask_it_is_denied() {
    let home = with_acp_bot();
    let errors = home.exits(3, &["ask", "-n", "it", "-a", "bot", "run touch made"]);
    assert_has(&errors, "nobody could approve it: execute: touch made");
    assert!(!home.path("project/made").exists());
    assert_eq!(times_sent(&home, r#""optionId":"no""#), 1);
}

#[test]
fn under_run_it_is_denied_too() {
    let home = with_acp_bot();
    let file = "state/agents/bot.toml";
    home.write(file, home.file(file) + "\n[team]");
    home.shell("git init -q; git config user.name Ann; git config user.email ann@example.com");
    home.ok(&["team", "init"]);
    home.ok(&["persona", "new", "reviewer"]);
    home.ok(&["team", "commit"]);
    let report = r#"call report_findings '{"summary": "Looked.", "findings": []}' >&2"#;
    let run = ["run", "--persona", "reviewer", "-a", "bot"];
    for (script, code) in [("say fine", 0), ("run touch made", 3)] {
        home.write("project/in-each-turn", format!("{AGENTS} {report}; echo {script}"));
        home.exits(code, &run);
    }
    assert!(!home.path("project/made").exists());
}

#[test]
fn after_send_it_is_a_dialog_that_outlasts_the_server() {
    let home = with_conversation();
    let errors = home.exits(3, &["send", "it", "--wait", "run touch made"]);
    assert_has(&errors, "needs you: approve: touch made");
    let dialog = dialog_about(&home, "touch made");
    assert_eq!(dialog["choices"], json!(["Once", "No"]));
    assert_has(&home.exits(1, &["send", "it", "say no"]), "waiting for an answer");
    home.ok(&["send", "it", "--queue", "run touch refused"]);
    kill(pid(&home.server()["pid"]));
    home.ok(&["server", "upgrade"]);
    assert!(home.session("it")["dialog"] == dialog && home.session("it")["state"] == "blocked");
    assert_has(&home.exits(1, &["answer", "it", "3"]), "from 1 to 2");
    let id = dialog["id"].as_str().unwrap();
    home.ok(&["answer", "it", "allow", "--dialog", id]);

    dialog_about(&home, "touch refused");
    assert!(home.path("project/made").exists());
    home.exits(1, &["answer", "it", "allow", "--dialog", id]);
    home.ok(&["answer", "it", "2"]);
    home.wait_until("it", "idle");
    assert!(!home.path("project/refused").exists());
    let session = home.session("it");
    assert!(session["turns"] == 3 && session["failed"] == false && session["dialog"].is_null());
    assert_eq!(times_sent(&home, "say no"), 0);
    assert_eq!(home.ok(&["read", "it", "--history"]).matches("? Shell").count(), 2);
}

#[test]
fn a_prompt_from_the_cockpit_is_answered_there() {
    let home = with_conversation();
    let window = home.attach("it");
    window.wait_for("hello").send("\rrun touch made\r").wait_for("1. Once");
    window.prefix("o").wait_for("y allow once").send("y");
    until_equal(|| home.path("project/made").exists(), true);
}

#[test]
fn one_with_no_interface_starts_from_the_launcher_and_from_new() {
    let home = with_acp_bot();
    let file = "state/agents/bot.toml";
    home.write(file, home.file(file) + "\nheadless.only = true");
    let window = home.open(&[]);
    window.wait_for("start a session").send("\r").wait_for("Your shell");
    window.send("bot\t\trun touch made\r").wait_for("1. Once");
    home.ok(&["new", "-n", "it", "-a", "bot", "--prompt", "run touch other"]);
    dialog_about(&home, "touch other");
}

#[test]
fn two_requests_at_once_are_shown_in_turn() {
    let home = with_conversation();
    home.ok(&["send", "it", "both"]);
    dialog_about(&home, "touch a");
    home.ok(&["answer", "it", "deny"]);
    dialog_about(&home, "touch b");
    home.ok(&["answer", "it", "1"]);
    home.wait_until("it", "idle");
    assert!(!home.path("project/a").exists() && home.path("project/b").exists());
}

#[test]
fn a_dialog_goes_when_the_agent_gives_up_is_stopped_or_loses_power() {
    let home = with_conversation();
    home.shell("mkfifo patience");
    home.ok(&["send", "it", "impatient"]);
    dialog_about(&home, "touch late");
    home.write("project/patience", "\n");
    home.wait_until("it", "working");
    until_equal(|| times_sent(&home, r#""outcome":"cancelled""#), 1);
    home.write("project/patience", "\n");
    home.wait_until("it", "idle");

    home.ok(&["send", "it", "run touch made"]);
    dialog_about(&home, "touch made");
    home.ok(&["stop", "it"]);
    assert_eq!(times_sent(&home, "session/cancel"), 1);
    assert!(home.session("it")["dialog"].is_null());

    home.ok(&["restart", "it"]);
    home.ok(&["send", "it", "run touch made"]);
    dialog_about(&home, "touch made");
    home.cut_power(&[]);
    assert_eq!(ask(&home, "recall hello"), "found");
    assert!(home.session("it")["dialog"].is_null() && !home.path("project/made").exists());
}

#[test]
fn another_agent_cannot_answer() {
    let home = with_conversation();
    home.ok(&["send", "it", "run touch made"]);
    let dialog = dialog_about(&home, "touch made");
    home.ok(&["ask", "-n", "other", "-a", "bot", "say hello"]);
    home.ok(&["send", "other", &format!("run {AGENTS} answer it allow 2>refusal")]);
    home.wait_until("other", "blocked");
    home.ok(&["answer", "other", "allow"]);
    home.wait_until("other", "idle");
    assert_has(&home.file("project/refusal"), "agent");
    assert_eq!(home.session("it")["dialog"], dialog);
}

#[test]
fn the_output_of_a_client_of_version_1_is_followed() {
    let home = with_acp_bot();
    let output = fixture("stored/acp-turn-v1/output");
    home.install("old", &format!("cat {}; exec sleep 1000", output.display()));
    home.write("state/agents/old.toml", "command = ['old']\nheadless.format = 'events'");
    let _asking = home.spawn(&["ask", "-n", "it", "-a", "old", "go"]);
    assert_eq!(dialog_about(&home, "touch b")["choices"], json!(["Once", "No"]));
    assert_has(&home.ok(&["read", "it"]), "denied: execute touch a");
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_a_sandbox_it_is_allowed_and_no_turns_socket_is_in_sight() {
    let home = with_conversation();
    let look =
        format!("run find {} /run/agents -name control.sock >seen; true", home.root.display());
    home.ok(&["ask", "-n", "boxed", "-a", "bot", "--sandbox", "bwrap", &look]);
    assert!(home.path("project/seen").exists());
    assert_eq!(home.file("project/seen"), "");
    assert_eq!(home.walk("find ../state/sessions -name control.sock").lines().count(), 2);
    assert_eq!(home.ok(&["ask", "-n", "boxed", "recall seen"]), "found\n");

    home.ok(&["send", "boxed", "hold"]);
    until_equal(|| times_sent(&home, "hold"), 1);
    home.ok(&["stop", "boxed"]);
    assert_eq!(times_sent(&home, "session/cancel"), 1);
}
