//! Nothing is lost to a crash that need not be, and what is lost is told.

use agents::platform::{self, Signal};

use crate::harness::*;
use crate::headless::with_bot;

fn problems(home: &Home) -> String {
    home.server()["problems"].to_string()
}

pub fn kill_server_and_keeper(home: &Home) {
    let server = home.server();
    let both = [pid(&server["pid"]), pid(&server["keeper_pid"])];
    for process in both {
        platform::signal(process, Signal::STOP);
    }
    for process in both {
        kill(process);
    }
}

/// Upgrades to a copy of this build that dies just after it has reported ready.
#[cfg(debug_assertions)]
pub fn upgrade_to_a_dying_program(home: &Home) {
    home.shell(&format!("cp {AGENTS} ../bin/dying"));
    assert_has(&home.exits(1, &["server", "upgrade", "--program", "../bin/dying"]), "serves on");
}

#[test]
#[cfg(debug_assertions)]
fn an_upgrade_that_dies_after_it_reports_ready_is_taken_back() {
    let mut home = Home::new();
    home.set("AGENTS_FAULTS", home.path(""));
    home.record("agent", "");
    upgrade_to_a_dying_program(&home);
    assert_has(&problems(&home), "an upgrade was taken back");
    home.ok(&["keys", "agent", "y"]);
    home.received("agent", "y");
}

#[test]
#[cfg(debug_assertions)]
fn kills_during_a_replay_cost_no_line() {
    let mut home = Home::new();
    home.set("AGENTS_FAULTS", home.path(""));
    home.start("long", "seq 3000; echo FAULT:stall; exec cat");
    home.wait_for("long", "FAULT");
    let before = home.ok(&["read", "long", "--history"]);
    home.write("stall", "");
    for _ in 0..6 {
        // The lock names the server, which would not answer before its replay is over.
        kill(home.file("state/lock").trim().parse().unwrap());
        until_equal(|| home.path("stalled").exists(), true);
        std::fs::remove_file(home.path("stalled")).unwrap();
    }
    std::fs::remove_file(home.path("stall")).unwrap();
    assert!(home.ok(&["read", "long", "--history"]) == before);
    assert_eq!(problems(&home), "[]");
}

#[test]
fn a_loss_is_still_told_after_a_kill() {
    let home = Home::new();
    home.record("one", "");
    home.shell("for file in ../state/sessions/*/screen.*; do echo torn >$file; done");
    for _ in 0..2 {
        kill(pid(&home.server()["pid"]));
        home.sessions();
        assert_has(&problems(&home), "was set aside");
    }
}

#[test]
fn a_failed_write_is_told_through_a_kill_and_tried_again() {
    let home = Home::new();
    home.start("one", "exec cat");
    let record = home.shell("echo ../state/sessions/*/session.json");
    let record = record.trim();
    home.shell(&format!("mkdir {record}.new"));
    home.ok(&["rename", "one", "two"]);
    assert_has(&problems(&home), "cannot save");
    kill(pid(&home.server()["pid"]));
    assert_has(&problems(&home), "cannot save");

    home.shell(&format!("rmdir {record}.new"));
    until_equal(|| problems(&home), "[]");
    home.cut_power(&[]);
    assert_eq!(home.session("two")["state"], "stopped");
}

#[test]
fn a_program_that_outlives_its_keeper_is_ended_before_it_is_listed_as_stopped() {
    let home = Home::new();
    home.start("deaf", "trap '' HUP; echo up; while :; do sleep 0.05; done");
    home.wait_for("deaf", "up");
    let program = pid(&home.session("deaf")["pid"]);
    kill_server_and_keeper(&home);
    assert_eq!(home.session("deaf")["state"], "stopped");
    assert!(!is_alive(program));
}

#[test]
fn a_copy_of_the_state_leaves_the_originals_programs_alone() {
    let mut home = Home::new();
    home.start("job", "exec cat");
    let program = pid(&home.session("job")["pid"]);
    home.walk("mkdir -p ../copy; cp -r ../state/sessions ../copy");
    home.set("AGENTS_HOME", home.path("copy"));
    assert_eq!(home.session("job")["state"], "stopped");
    assert!(is_alive(program));
}

#[test]
fn the_keeper_holds_credentials_until_a_client_brings_others() {
    let mut home = Home::new();
    home.set("API_KEY", "first-key");
    home.start("job", "echo $API_KEY >>keys; exec cat");
    home.received("keys", "first-key\n");
    kill(pid(&home.server()["pid"]));
    let mut restart_with = |key: Option<&str>, expected: &str| {
        home.env.remove("API_KEY");
        home.env.extend(key.map(|key| ("API_KEY".into(), key.into())));
        assert_eq!(home.exits(0, &["restart", "job"]), "");
        home.received("keys", expected);
    };
    restart_with(None, "first-key\nfirst-key\n");
    restart_with(Some("second-key"), "first-key\nfirst-key\nsecond-key\n");
    restart_with(None, "first-key\nfirst-key\nsecond-key\nsecond-key\n");
    assert_eq!(home.shell("grep -rla -D skip -e first-key -e second-key ../state || true"), "");
    home.ok(&["server", "stop"]);
    assert_has(&home.exits(0, &["restart", "job"]), "without API_KEY");
}

#[test]
fn a_credential_that_comes_with_a_turn_is_for_that_turn_alone() {
    let mut home = Home::new();
    home.install("bot", "echo $API_KEY,$OTHER_TOKEN");
    home.write("state/agents/bot.toml", "command = ['bot']\nheadless.format = 'text'");
    home.ok(&["ls"]);
    let ask = |home: &Home| home.ok(&["ask", "-n", "chat", "-a", "bot", "hi"]);
    home.set("API_KEY", "own");
    assert_eq!(ask(&home), "own,\n");
    home.set("API_KEY", "lent");
    home.set("OTHER_TOKEN", "lent");
    assert_eq!(ask(&home), "lent,lent\n");
    home.env.retain(|_, value| value != "lent");
    assert_eq!(ask(&home), "own,\n");
}

#[test]
fn a_turn_whose_output_cannot_be_read_fails_and_says_why() {
    let home = with_bot();
    let asking = home.spawn(&["ask", "-n", "chat", "-a", "bot", "hold"]);
    until_equal(|| home.file("runs"), "hold\n");
    until_equal(|| home.session("chat")["pid"].is_null(), false);
    let program = pid(&home.session("chat")["pid"]);
    home.shell("rm ../state/sessions/*/turns/output");
    kill(pid(&home.server()["pid"]));
    let output = asking.finish();
    assert_has(&String::from_utf8_lossy(&output.stderr), "cannot read the turn's output");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(home.session("chat")["state"], "idle");
    assert!(!is_alive(program));
    assert_eq!(home.ok(&["ask", "-n", "chat", "next"]), "next of 0\n");
}

#[test]
fn a_turn_that_prints_without_end_fails_and_says_why() {
    let home = with_bot();
    home.install("bot", "head -c 70000000 /dev/zero; exec sleep 999");
    let errors = home.exits(1, &["ask", "-n", "chat", "-a", "bot", "--timeout", "50", "go"]);
    assert_has(&errors, "the agent printed more than 64 MiB");
    assert_eq!(home.session("chat")["state"], "idle");
    until_equal(|| home.processes().len(), 2);
}
