//! `read --last`, `send --reply`, and the answer in the list.

use super::{call, record, with_scribe};
use crate::harness::*;
use crate::real_agents::{Lab, with_agents};

#[test]
fn the_last_answer_is_what_follows_the_last_tool_call_and_holds_no_escapes() {
    let transcript = record("user", "fix it")
        + &record("assistant", "Let me look.")
        + &call("ls", "a.txt")
        + &record("assistant", "**Fixed**:\r\n\n\tindented\x1b]52;c;aGk=\x07\x1b[2J\u{9b}.");
    let home = with_scribe(&transcript);
    let answer = "**Fixed**:\n\n\tindented.\n";
    assert_eq!(home.ok(&["read", "it", "--last"]), answer);

    let id = eventually(|| {
        home.session("it")["conversation_id"].as_str().map(String::from).ok_or("no id".into())
    });
    home.ok(&["rm", "-f", "it"]);
    assert_eq!(home.ok(&["read", &id, "--last"]), answer);
}

#[test]
fn a_reply_is_never_that_of_the_turn_before() {
    let home = with_scribe(&(record("user", "resumed") + &record("assistant", "of old")));
    assert_has(&home.exits(1, &["send", "it", "silent", "--wait", "--reply"]), "has no answer");
    assert_eq!(home.ok(&["send", "it", "one", "--wait", "--reply"]), "re: one\n");

    let sending = home.spawn(&["send", "it", "late two", "--wait", "--reply"]);
    until_equal(|| home.session("it")["turns"].clone(), 3);
    // An export reads the file after the turn, while it still ends with the turn before.
    assert!(!home.ok(&["export", "it", "-o", "-"]).contains("late two"));
    home.write("project/go", "");
    assert_eq!(succeeded(sending.finish()), "re: late two\n");
    until_equal(|| home.session("it")["last_answer"].clone(), "re: late two");

    home.ok(&["send", "it", "silent", "--wait"]);
    kill(pid(&home.server()["pid"]));
    assert_has(&home.exits(1, &["read", "it", "--last"]), "has no answer for its last turn");
}

#[test]
fn a_reply_is_that_of_its_own_turn_though_the_next_has_begun() {
    let home = with_scribe("");
    let sending = home.spawn(&["send", "it", "first", "--wait", "--reply"]);
    eventually(|| match home.session("it") {
        session if session["state"] == "working" || session["turns"] == 1 => Ok(()),
        session => Err(session.to_string()),
    });
    home.ok(&["send", "it", "slow"]);
    assert_eq!(succeeded(sending.finish()), "re: first\n");
    assert_has(&home.exits(1, &["read", "it", "--last"]), "has not answered yet");
}

#[test]
fn without_an_answer_the_error_says_why() {
    let home = with_scribe("");
    home.start("plain", "exec cat");
    for name in ["it", "plain"] {
        assert_has(&home.exits(1, &["read", name, "--last"]), "no captured conversation");
    }
    assert_has(&home.exits(1, &["read", "nobody", "--last"]), "is named `nobody`");
    assert_has(&home.exits(2, &["send", "it", "hi", "--reply"]), "--wait");
    assert_has(&home.exits(2, &["read", "it", "--last", "--ansi"]), "cannot be used with");
}

#[test]
fn a_headless_agent_needs_no_conversation_to_be_read() {
    let home = crate::headless::with_bot();
    home.ok(&["ask", "-n", "chat", "-a", "bot", "one"]);
    assert_eq!(home.ok(&["read", "chat", "--last"]), "one of 0\n");
    assert_eq!(home.ok(&["send", "chat", "two", "--wait", "--reply"]), "two of 2\n");
    home.exits(1, &["ask", "-n", "chat", "fail"]);
    assert_has(&home.exits(1, &["read", "chat", "--last"]), "out of credit");
}

#[test]
fn the_list_says_the_answer_and_then_the_next_task() {
    let home = with_scribe(&(record("user", "ask") + &record("assistant", "# All\n`12` pass")));
    let window = home.attach("it");
    window.wait_for("All 12 pass");
    home.ok(&["send", "it", "slow"]);
    window.wait_for("working · slow").wait_gone("All 12 pass");
}

fn gives_its_last_answer(lab: &Lab) {
    let home = &lab.home;
    let reply = |prompt| home.ok(&["send", "it", prompt, "--wait", "--reply", "--timeout", "90"]);
    lab.start("it", &[]);
    home.wait_until("it", "idle");
    assert_has(&home.exits(1, &["read", "it", "--last"]), "has no answer");
    assert_eq!(reply("say **zebra** fig"), "**zebra** fig\n");
    assert_eq!(reply("say quollnut"), "quollnut\n");
    assert_eq!(home.ok(&["read", "it", "--last"]), "quollnut\n");

    lab.send("it", "run touch made; echo mango", 3);
    assert_has(&home.exits(1, &["read", "it", "--last"]), "has not answered yet");
    home.ok(&["answer", "it", "allow"]);
    home.wait_until("it", "idle");
    let answer = home.ok(&["read", "it", "--last"]);
    assert!(answer.starts_with("result:") && answer.contains("mango"), "{answer}");

    let failed = home.run(&["send", "it", "fail 400", "--wait", "--reply", "--timeout", "90"]);
    assert_eq!((failed.status.code(), &failed.stdout[..]), (Some(1), &b""[..]));
    home.exits(1, &["read", "it", "--last"]);
}

with_agents! {
    gives_its_last_answer: claude, codex, gemini, copilot, opencode;
}
