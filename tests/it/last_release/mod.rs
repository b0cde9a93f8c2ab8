//! The last release begins some work, and this build takes it over: live, and from cold.
//!
//! `.ci/last-release` builds that release and prints the path to put in `AGENTS_LAST_RELEASE`.

mod captures;
mod work;

use serde_json::Value;

use crate::capture::{prompt, search};
use crate::harness::*;
use crate::state::report;
use work::{RUNNING, Work, assert_runs, last_release, wait_for_same_fields, whole_text};

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn an_upgrade_changes_nothing_and_neither_does_a_crash_after_it() {
    let mut work = Work::begin();
    work.upgrade();
    work.assert_nothing_changed();
    work.kill_server();
    work.assert_nothing_changed();
    work.open_layout().send("late\r").wait_for("left got late");
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn after_an_upgrade_old_sessions_take_input_and_end_and_new_ones_start() {
    let mut work = Work::begin();
    work.upgrade();
    let home = &work.home;
    home.ok(&["send", "right", "hello"]);
    home.wait_for("right", "right got hello");
    home.ok(&["keys", "kitty", "shift-enter"]);
    until_equal(|| home.file("kitty"), "\x1b[13;2u");
    home.print("asks", report("working", ""));
    home.wait_until("asks", "working");

    home.ok(&["keys", "job", "enter"]);
    home.wait_until("job", "exited");
    assert_eq!(home.session("job")["exit_code"], 7);
    assert_has(&home.ok(&["read", "job"]), "parting");
    let kitty = pid(&home.session("kitty")["pid"]);
    home.ok(&["stop", "kitty"]);
    assert!(!is_alive(kitty));
    home.ok(&["restart", "right"]);
    home.wait_for("right", "right run 2");
    work.assert_worktree_is_guarded_and_merges();

    home.start("new", "echo new plain; read _; exit 9");
    home.wait_for("new", "new plain");
    home.ok(&["new", "-n", "new box", "--sandbox", "bwrap", "--", "echo", "new sandbox"]);
    home.wait_for("new box", "new sandbox");
    assert_eq!(home.ok(&["ask", "-n", "new chat", "-a", "bot", "hi"]), "hi of 0\n");
    kill(pid(&home.server()["pid"]));
    home.ok(&["keys", "new", "enter"]);
    home.wait_until("new", "exited");
    assert_eq!(home.session("new")["exit_code"], 9);
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn after_an_upgrade_the_old_keeper_holds_the_web_gateway() {
    let mut work = Work::begin();
    work.upgrade();
    let web = crate::web::client::Web::start(&work.home);
    let token = web.token(&["web", "pair"]);
    kill(pid(&work.home.server()["pid"]));
    let prompt = serde_json::json!({ "type": "send", "session": "right", "text": "from afar" });
    web.connect(&token).ok(prompt);
    work.home.wait_for("right", "right got from afar");
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn after_an_upgrade_a_sandbox_has_its_proxy_and_git_stays_confined() {
    let mut work = Work::begin();
    work.upgrade();
    work.assert_proxy_works("upgraded");
    work.kill_server();
    work.assert_proxy_works("killed");
    work.home.ok(&["allow", "boxed", &format!("127.0.0.1:{}", work.ports.refused)]);
    work.home.ok(&["send", "boxed", &format!("allowed {}", work.ports.refused)]);
    work.home.wait_for("boxed", "allowed=page");
    work.assert_git_is_confined();
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn turns_in_flight_finish_once_through_an_upgrade_and_a_crash() {
    let mut work = Work::begin();
    work.upgrade();
    let chat = work.asks.remove(0);
    let slow = work.asks.remove(0);
    work.home.write("hold-chat", "");
    assert_eq!(succeeded(chat.finish()), "hold-chat of 2\n");
    work.kill_server();
    assert_eq!(work.home.session("slow")["state"], "working");
    work.home.write("hold-slow", "");
    assert_eq!(succeeded(slow.finish()), "hold-slow of 2\n");

    for name in ["chat", "slow"] {
        assert_eq!(work.home.ok(&["ask", "-n", name, "third"]), "third of 3\n");
        assert_eq!(work.home.session(name)["turns"], 3);
        assert_eq!(work.runs_of(&format!("hold-{name}")), 1);
    }
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn the_last_releases_client_works_with_this_server() {
    let next_event = |events: &mut Background| {
        let event: Value = events.next_line().parse().unwrap();
        ["event", "name", "old_state", "state"]
            .map(|field| event[field].as_str().unwrap_or("-"))
            .join(" ")
    };
    let mut work = Work::begin();
    let mut lasting_events = work.home.spawn(&["events", "asks"]);
    assert_eq!(next_event(&mut lasting_events), "present asks - blocked");
    work.upgrade();
    work.use_last_release();
    work.assert_nothing_changed();
    let home = &work.home;
    assert_has(&home.ok(&["ls"]), "exited 3");

    assert_eq!(next_event(&mut lasting_events), "missed - - -");
    assert_eq!(next_event(&mut lasting_events), "present asks - blocked");
    let mut new_events = home.spawn(&["events", "asks"]);
    assert_eq!(next_event(&mut new_events), "present asks - blocked");
    home.print("asks", report("working", ""));
    home.wait_until("asks", "working");
    home.ok(&["rename", "asks", "works"]);
    for events in [&mut lasting_events, &mut new_events] {
        assert_eq!(next_event(events), "state asks blocked working");
        assert_eq!(next_event(events), "renamed works working working");
    }

    // Keys that are typed before a cockpit is back would be dropped.
    home.ok(&["send", "right", "sent"]);
    work.window.wait_for("right got sent").send("lasting\r").wait_for("left got lasting");
    work.open_layout().send("new\r").wait_for("left got new");
    home.attach("job").wait_for("waiting").send("\r").wait_for("exited 7");
    home.start("fresh", "echo by the old client; exec cat");
    home.wait_for("fresh", "by the old client");
    work.assert_new_server_under_old_keeper();
}

/// Starts this build on what the last release has left on the disk.
fn all_is_there_from_cold(mut work: Work) {
    const LASTING_FIELDS: [&str; 14] = [
        "name",
        "id",
        "number",
        "agent",
        "dir",
        "project",
        "branch",
        "created",
        "conversation",
        "sandbox",
        "network",
        "worktree",
        "headless",
        "parent",
    ];
    until_equal(|| work.home.processes().len(), 0);
    work.use_this_build();
    let home = &work.home;
    assert_eq!(home.sessions().len(), work.before.sessions.len());
    assert_eq!(home.exits(0, &["ls"]), "");
    assert_runs(pid(&home.server()["keeper_pid"]), AGENTS);
    for (session, text) in work.before.sessions.iter().zip(&work.before.texts) {
        wait_for_same_fields(home, session, &LASTING_FIELDS);
        assert_has(&whole_text(home, session), text.trim_end());
    }
    for name in RUNNING {
        assert_eq!(home.session(name)["state"], "stopped", "{name}");
    }
    assert_eq!(home.session("failed")["exit_code"], 3);
    assert_eq!(home.size("job"), "80x24");
    work.assert_conversation_is_kept();

    let window = work.open_layout();
    home.ok(&[&["restart"], &RUNNING[..]].concat());
    window.wait_for("left run 2").wait_for("right run 2").send("late\r").wait_for("left got late");
    assert_has(&home.ok(&["read", "left", "--history"]), "left got early");

    let id = home.session("asks")["conversation"].as_str().unwrap().to_owned();
    let launches = format!("--id {id} --model x\n--model x --resume {id}\n");
    until_equal(|| home.file("launches"), launches.as_str());

    // The turn that was cut short is neither run again nor replayed.
    assert_eq!(home.ok(&["ask", "-n", "chat", "second"]), "second of 2\n");
    assert_eq!(work.runs_of("hold-chat"), 1);

    home.wait_for("boxed", "boxed run 2");
    work.assert_proxy_works("cold");
    work.assert_git_is_confined();
    work.assert_worktree_is_guarded_and_merges();
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn all_is_there_after_the_last_release_was_stopped() {
    let mut work = Work::begin();
    work.home.ok(&["server", "stop"]);
    work.window.exit_code();
    work.asks.clear();
    all_is_there_from_cold(work);
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn all_is_there_after_a_power_cut_under_the_last_release() {
    let work = Work::begin();
    work.home.cut_power(&[]);
    all_is_there_from_cold(work);
}

#[test]
#[ignore = "needs the last release"]
fn this_client_exports_from_the_last_releases_server() {
    let mut home = Home::new();
    home.write("state/config.toml", "capture.outside = true");
    home.write(crate::capture::CLAUDE, prompt("old words"));
    home.program = vec![last_release()];
    let id = search(&home, "old")[0]["id"].as_str().unwrap().to_owned();
    home.program = vec![AGENTS.into()];
    home.ok(&["export", &id, "-o", "out.md"]);
    assert_has(&home.file("project/out.md"), "> old words");
    assert_runs(pid(&home.server()["pid"]), &last_release());
}

#[test]
#[ignore = "needs the last release"]
fn the_last_releases_server_starts_nothing_rather_than_ignore_a_launch_option() {
    let mut home = Home::new();
    home.program = vec![last_release()];
    home.ok(&["ls"]);
    home.program = vec![AGENTS.into()];
    for option in ["--model", "--base", "--branch"] {
        assert_has(&home.exits(1, &["new", "-a", "shell", option, "main"]), "server is too old");
        assert_has(&home.exits(1, &["ask", "-n", "it", option, "main", "hi"]), "server is too old");
    }
    assert!(home.sessions().is_empty());
}

#[test]
#[cfg(debug_assertions)]
#[ignore = "needs the last release"]
fn under_the_old_keeper_too_an_upgrade_that_keeps_dying_is_taken_back() {
    let mut home = Home::new();
    home.program = vec![last_release()];
    home.set("AGENTS_FAULTS", home.path(""));
    home.record("agent", "");
    crate::losses::upgrade_to_a_dying_program(&home);
    assert_runs(pid(&home.server()["pid"]), &last_release());
    home.ok(&["keys", "agent", "y"]);
    home.received("agent", "y");
}
