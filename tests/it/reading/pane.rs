//! The conversation pane.

use super::{call, record, with_scribe};
use crate::harness::*;

const ANSWER: &str = "# Fixed\n\nRun **this**:\n\n```make\nall:\n\tcc *.c\n```\n\nThat is all.";

fn with_a_turn() -> Home {
    with_scribe(
        &(record("user", "fix the build")
            + &call("make check", "first line\nhidden line")
            + &record("assistant", ANSWER)),
    )
}

#[test]
fn it_renders_follows_and_copies() {
    let home = with_a_turn();
    let window = home.attach("it");
    window.wait_for("READY>").prefix("C").wait_for("Run this:").wait_for("▸ Bash make check");
    assert!(!window.screen().contains("hidden line"));
    window.send("a").wait_copied(ANSWER).send("c").wait_copied("all:\n\tcc *.c");

    window.send("G");
    home.ok(&["send", "it", "go on", "--wait"]);
    window.wait_for("▌ go on").send("/HIDDEN\r").wait_for("no match");
    window.send("/hidden\r").wait_for("│ hidden line").send("v$y").wait_copied("hidden line");
    window.send("\r").wait_gone("hidden line").send("q").wait_gone("▌ go on");
}

#[test]
fn it_stands_in_for_the_scrollback_of_an_agent_that_keeps_its_own() {
    let home = with_a_turn();
    until_equal(|| home.session("it")["conversation_id"].is_string(), true);
    let mut window = home.attach("it");
    window.wait_for("READY>").prefix("c").wait_for("Run this:").wait_gone("READY>").prefix("d");
    assert_eq!(window.exit_code(), Some(0));

    let window = home.open(&[]);
    window.wait_for("Run this:");
    kill(pid(&home.server()["pid"]));
    home.ok(&["send", "it", "go on", "--wait"]);
    window.wait_for("▌ go on").send("q").wait_for("READY>").wait_gone("Run this:");
}

#[test]
fn a_search_and_the_two_ends_reach_pages_that_are_not_loaded() {
    let turn = |n| record("user", format!("task {n}.")) + &record("assistant", "word ".repeat(400));
    let home = with_scribe(&(0..2000).map(turn).collect::<String>());
    let window = home.attach("it");
    window.wait_for("READY>").prefix("C").wait_for("▌ task 1999.");
    window.send("/task 700.\r").wait_for("▌ task 700.").send("]").wait_for("▌ task 701.");
    window.send("g").wait_for("▌ task 0.").send("G").wait_for("▌ task 1999.");
}

#[test]
fn history_shows_the_match_and_goes_to_the_open_session_or_reads_a_past_one() {
    let home = with_a_turn();
    home.write("state/config.toml", "capture.outside = false");
    home.start("other", "exec cat");
    let window = home.attach("other");
    let search =
        || window.wait_focus("2 other").prefix("r").send("that").wait_for("fix the build ·");
    search().wait_for("That is all.").wait_for("go there").send("\r").wait_focus("1 it");
    home.ok(&["rm", "-f", "it"]);
    search().wait_for("enter resume").send("\x0f").wait_for("▌ fix the build");
    assert_eq!(home.ok(&["ls"]).lines().count(), 2);
}

#[test]
fn a_session_without_one_says_so_and_its_pane_goes_with_it() {
    let home = Home::new();
    home.start("plain", "exec cat");
    let window = home.attach("plain");
    window.wait_focus("1 plain").prefix("C").wait_for("No conversation yet").send("jav\ry");
    home.ok(&["rm", "-f", "plain"]);
    window.wait_for("start a session");
}
