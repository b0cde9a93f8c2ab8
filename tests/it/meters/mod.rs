//! How full a context is, a plan's limits, and a queue that goes on at the reset.

mod real;

use serde_json::json;

use crate::harness::*;
use crate::prompts::bots;

/// The agent of [`bots`] tells its meters through a hook.
fn with_meters() -> Home {
    let home = bots(&[]);
    let meters =
        "\n[hooks]\nevents.other = {}\n[meters]\nevent = 'status'\ncontext_percent = '/context'
        limits = [{ minutes = 300, percent = '/used', resets_at = '/reset' }]";
    home.write("state/agents/bot.toml", home.file("state/agents/bot.toml") + meters);
    home.ok(&["new", "-n", "bot", "-a", "bot", "--", "bot"]);
    home.wait_until("bot", "idle");
    home
}

/// Returns the time of the reset, in milliseconds.
fn tell(home: &Home, used: f64, seconds_left: i64) -> i64 {
    let reset = agents::base::clock::now() / 1000 + seconds_left;
    let id = home.session("bot")["id"].clone();
    let pipe = format!("state/sessions/{}/channel/hooks", id.as_str().unwrap());
    home.write(
        &pipe,
        format!("status {}\n", json!({ "context": 61.5, "used": used, "reset": reset })),
    );
    until_equal(|| home.session("bot")["limits"][0]["resets_at"].clone(), reset * 1000);
    reset * 1000
}

fn meet_limit(home: &Home) {
    home.ok(&["send", "bot", "costly", "--queue"]);
    home.ok(&["send", "bot", "after", "--queue"]);
    until_equal(|| home.session("bot")["queue_pause_reason"].clone(), "usage limit until noon");
}

#[test]
fn what_a_hook_tells_shows_in_the_title_and_the_bar_and_outlasts_a_kill() {
    let home = with_meters();
    let reset = tell(&home, 42.0, 5400);
    kill(pid(&home.server()["pid"]));
    let bot = home.session("bot");
    assert_eq!(bot["context_percent"], 61);
    assert_eq!(bot["limits"], json!([{ "minutes": 300, "percent": 42, "resets_at": reset }]));
    home.attach("bot").wait_for("context 61%").wait_for("5h limit 42% · resets in ");
}

#[test]
fn a_queue_goes_on_at_the_reset_even_after_a_kill() {
    let home = with_meters();
    meet_limit(&home);
    let reset = tell(&home, 100.0, 2);
    until_equal(|| home.file(&queue_file(&home)).contains(&reset.to_string()), true);
    kill(pid(&home.server()["pid"]));
    home.received("bot", "costly\n--\nafter\n--\n");
    assert!(agents::base::clock::now() >= reset);
}

#[test]
fn a_pause_of_the_users_own_does_not_end_at_the_reset() {
    let home = with_meters();
    meet_limit(&home);
    tell(&home, 100.0, 600);
    let waits = "usage limit until noon; the queue goes on at the reset";
    until_equal(|| home.session("bot")["queue_pause_reason"].clone(), waits);
    home.ok(&["queue", "bot", "--pause"]);
    assert_eq!(home.session("bot")["queue_pause_reason"], "usage limit until noon");
    assert!(!home.file(&queue_file(&home)).contains("resets_at"));
}

#[test]
fn the_stored_sample_of_a_queue_at_a_limit_goes_on() {
    let home = with_meters();
    std::fs::copy(fixture("stored/fleet-v1/queue.json"), home.path(&queue_file(&home))).unwrap();
    home.ok(&["server", "upgrade"]);
    home.received("bot", "after\n--\n");
}

fn queue_file(home: &Home) -> String {
    format!("state/sessions/{}/queue.json", home.session("bot")["id"].as_str().unwrap())
}
