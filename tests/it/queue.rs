//! Prompts that have to wait: through a dialog, a restart, and the server's end.

use serde_json::Value;

use crate::harness::*;
use crate::prompts::bots;

/// Has `bot` ask for trust before it starts, and starts it with a first prompt.
fn behind_a_trust_dialog() -> Home {
    let home = bots(&[]);
    home.install("wary", "stty raw -echo; printf 'ASK trust'; head -c1 >/dev/null; exec bot log");
    let definition = home.file("state/agents/bot.toml").replace(r#"["bot"]"#, r#"["wary"]"#);
    home.write("state/agents/wary.toml", definition);
    home.ok(&["new", "-a", "wary", "--prompt", "the first task"]);
    home.wait_until("wary", "blocked");
    home
}

#[track_caller]
fn assert_first_prompt_came_once(home: &Home) {
    home.ok(&["send", "wary", "next", "--wait"]);
    assert_eq!(home.file("project/log"), "the first task\n--\nnext\n--\n");
    assert_eq!(home.walk("find ../state -name queue.json -o -name 'prompt-*'"), "");
}

#[test]
fn a_first_prompt_waits_through_a_kill_and_an_upgrade() {
    let home = behind_a_trust_dialog();
    kill(pid(&home.server()["pid"]));
    home.ok(&["server", "upgrade"]);
    home.ok(&["keys", "wary", "y"]);
    assert_first_prompt_came_once(&home);
}

#[test]
fn a_first_prompt_waits_through_a_reboot_for_the_restart() {
    let home = behind_a_trust_dialog();
    home.cut_power(&[]);
    until_equal(|| home.exits(0, &["ls"]).contains("a first prompt still waits"), true);
    home.ok(&["restart", "wary"]);
    home.wait_until("wary", "blocked");
    home.ok(&["keys", "wary", "y"]);
    home.received("log", "the first task\n--\n");
    assert_first_prompt_came_once(&home);
}

#[test]
fn a_kill_at_any_step_of_a_first_prompt_neither_loses_nor_repeats_it() {
    for stage in ["pasting", "submitting"] {
        let home = behind_a_trust_dialog();
        let server = pid(&home.server()["pid"]);
        let queue = format!("state/sessions/{}/queue.json", home.session("wary")["id"]);
        let queue = queue.replace('"', "");
        home.ok(&["keys", "wary", "y"]);
        until_equal(|| home.file(&queue).contains(stage) || home.file(&queue).is_empty(), true);
        kill(server);
        assert_first_prompt_came_once(&home);
    }
}

#[test]
fn a_prompt_during_a_restart_does_not_answer_the_dialog_after_it() {
    let home = bots(&[]);
    // A shell's "Terminated" would look like a draft, for which any prompt is refused.
    home.install(
        "bot",
        "stty raw -echo; exec 2>/dev/null
         if [ -e restarted ]; then printf 'ASK trust'; exec cat >answers; fi
         touch restarted; trap 'touch asked-to-end' TERM HUP
         printf 'READY> '; while :; do sleep 0.05; done",
    );
    home.ok(&["new", "-a", "bot"]);
    home.wait_until("bot", "idle");
    let restart = home.spawn(&["restart", "bot"]);
    until_equal(|| home.path("project/asked-to-end").exists(), true);
    home.exits(1, &["send", "bot", "y"]);
    succeeded(restart.finish());
    home.wait_until("bot", "blocked");
    home.ok(&["keys", "bot", "n"]);
    home.received("answers", "n");
}

/// Returns the id of each.
fn enqueue<const N: usize>(home: &Home, texts: [&str; N]) -> [String; N] {
    texts.map(|text| home.ok(&["send", "bot", "--queue", text]).trim().into())
}

/// One field of each queued prompt.
fn queued(home: &Home, field: &str) -> Vec<Value> {
    let prompts: Vec<Value> = serde_json::from_str(&home.ok(&["queue", "bot", "--json"])).unwrap();
    prompts.iter().map(|prompt| prompt[field].clone()).collect()
}

/// `bot`, in a turn that lasts until there is a file `go`.
fn busy() -> Home {
    let home = bots(&["bot"]);
    home.ok(&["send", "bot", "slow"]);
    home
}

#[track_caller]
fn assert_got(home: &Home, prompts: &[&str]) {
    home.received("bot", &format!("{}\n--\n", prompts.join("\n--\n")));
}

#[test]
fn queued_prompts_outlast_a_dialog_a_kill_and_an_upgrade_and_come_once_in_order() {
    let home = busy();
    enqueue(&home, ["risky", "two\n  lines", "last"]);
    assert_eq!(home.session("bot")["queued"], 3);
    assert_has(&home.ok(&["ls"]), "3 queued");
    assert_has(&home.ok(&["queue", "bot"]), "two↵  lines");
    kill(pid(&home.server()["pid"]));
    home.write("project/go", "");
    home.wait_until("bot", "blocked");
    assert_has(&home.exits(1, &["send", "bot", "yes"]), "waiting for an answer");
    home.ok(&["server", "upgrade"]);
    assert_eq!(queued(&home, "text"), ["two\n  lines", "last"]);
    home.ok(&["keys", "bot", "y"]);
    home.wait_until("bot", "idle");
    assert!(home.session("bot")["queued"] == 0 && home.session("bot")["turns"] == 4);
    assert_got(&home, &["slow", "risky", "two\n  lines", "last"]);
    assert_eq!(home.walk("find ../state -name queue.json"), "");
}

#[test]
fn a_kill_at_each_step_neither_loses_nor_repeats_a_queued_prompt() {
    let home = bots(&["bot"]);
    let file = format!("state/sessions/{}/queue.json", home.session("bot")["id"]).replace('"', "");
    enqueue(&home, ["a", "b", "c", "d"]);
    for stage in ["pasting", "submitting", "pasting", "submitting"] {
        let server = pid(&home.server()["pid"]);
        until_equal(|| home.file(&file).contains(stage) || home.file(&file).is_empty(), true);
        kill(server);
    }
    home.ok(&["send", "bot", "behind them", "--wait"]);
    assert_got(&home, &["a", "b", "c", "d", "behind them"]);
}

#[test]
fn a_queue_waits_for_a_draft_and_for_a_restart_and_says_so() {
    let home = bots(&["bot"]);
    home.wait_until("bot", "idle");
    home.ok(&["keys", "bot", "h", "i"]);
    enqueue(&home, ["one"]);
    until_equal(|| queued(&home, "reason"), ["its input box holds unsent text"]);
    home.ok(&["keys", "bot", "enter"]);
    home.wait_until("bot", "working");
    home.wait_until("bot", "idle");
    assert_got(&home, &["hi", "one"]);

    home.ok(&["stop", "bot"]);
    enqueue(&home, ["two"]);
    home.cut_power(&[]);
    until_equal(|| home.exits(0, &["queue", "bot"]).contains("needs a restart"), true);
    home.ok(&["restart", "bot"]);
    home.ok(&["send", "bot", "three"]);
    assert_got(&home, &["hi", "one", "two", "three"]);
}

#[test]
fn queued_prompts_are_edited_moved_and_cancelled() {
    let home = busy();
    let [a, b, c] = enqueue(&home, ["a", "b", "c"]);
    home.ok(&["queue", "bot", "--edit", &a, "--a, better"]);
    home.ok(&["queue", "bot", "--move", &c[..7], "1"]);
    home.ok(&["queue", "bot", "--cancel", &b]);
    assert_eq!(queued(&home, "id"), [&*c, &*a]);
    for (code, args, words) in [
        (1, &["queue", "bot", "--cancel", &b][..], "no queued prompt"),
        (2, &["queue", "bot", "--cancel", ""], "empty"),
        (2, &["queue", "bot", "--edit", &a, " "], "empty"),
        (2, &["queue", "bot", "--move", &a, "0"], "first position"),
        (2, &["queue", "bot", "--move", &a, "last"], "a number"),
        (2, &["queue", "bot", "--pause", "--resume"], "cannot be used"),
        (2, &["send", "bot", "", "--queue"], "empty"),
        (2, &["send", "bot", "x", "--queue", "--wait"], "cannot be used"),
        (1, &["queue", "nobody"], "no session"),
    ] {
        assert_has(&home.exits(code, args), words);
    }

    home.ok(&["queue", "bot", "--pause"]);
    home.write("project/go", "");
    home.ok(&["send", "bot", "ahead", "--wait"]);
    assert_eq!(queued(&home, "state"), ["paused", "paused"]);
    home.ok(&["queue", "bot", "--resume"]);
    assert_got(&home, &["slow", "ahead", "c", "--a, better"]);
}

#[test]
fn a_stored_queue_of_version_1_opens() {
    let home = bots(&["bot"]);
    let dir = format!("../state/sessions/{}", home.session("bot")["id"]);
    home.shell(&format!("cp {} {dir}", fixture("stored/queue-v1/queue.json").display()));
    home.ok(&["server", "upgrade"]);
    assert_eq!(home.session("bot")["queue_pause_reason"], "a turn failed: out of credit");
    home.ok(&["queue", "bot", "--resume"]);
    assert_got(&home, &["then update\nthe changelog", "!ls"]);
}

#[test]
fn a_prompt_that_cannot_be_stored_is_refused() {
    let home = busy();
    let dir = format!("../state/sessions/{}", home.session("bot")["id"]);
    home.shell(&format!("mkdir {dir}/queue.json.new"));
    assert_has(&home.exits(1, &["send", "bot", "lost", "--queue"]), "cannot save");
    assert_eq!(home.session("bot")["queued"], 0);
}

#[test]
fn a_usage_limit_pauses_the_queue_until_it_is_resumed() {
    let home = bots(&["bot"]);
    let window = home.attach("bot");
    enqueue(&home, ["costly", "costly again", "after"]);
    window.wait_for("queue paused: usage limit").wait_for("2 paused");
    kill(pid(&home.server()["pid"]));
    assert_eq!(home.session("bot")["queue_pause_reason"], "usage limit until noon");
    assert_has(&home.exits(0, &["queue", "bot"]), "`agents queue bot --resume`");
    home.ok(&["queue", "bot", "--resume"]);
    until_equal(|| queued(&home, "state"), ["paused"]);
    assert_got(&home, &["costly", "costly again"]);
    window.prefix("Q").wait_for("Paused: usage limit").send("r");
    assert_got(&home, &["costly", "costly again", "after"]);
}

#[test]
fn a_headless_queue_runs_turn_by_turn_through_a_kill_and_pauses_at_a_failure() {
    let home = crate::headless::with_bot();
    home.exits(1, &["ask", "-n", "bot", "-a", "bot", "fail before"]);
    enqueue(&home, ["hold", "fail", "after"]);
    until_equal(|| home.file("runs").replace("User: ", ""), "fail before\nhold\n");
    kill(pid(&home.server()["pid"]));
    home.write("go", "");
    until_equal(|| queued(&home, "state"), ["paused"]);
    assert_has(&home.session("bot")["queue_pause_reason"].to_string(), "out of credit");
    home.ok(&["queue", "bot", "--resume"]);
    home.wait_until("bot", "idle");
    assert_eq!(home.file("runs").replace("User: ", ""), "fail before\nhold\nfail\nafter\n");
}

#[test]
fn a_shell_never_gets_the_prompts_of_the_agent_that_ran_in_it() {
    let home = bots(&[]);
    home.install("brief", "printf BUSY; until [ -e go ]; do sleep 0.05; done");
    home.write("state/agents/brief.toml", "extends = 'bot'\nrecognize = '/brief$'");
    home.ok(&["new", "-n", "bot", "-a", "shell"]);
    home.ok(&["send", "bot", "--queue", "brief"]);
    home.wait_until("bot", "working");
    enqueue(&home, ["touch oops"]);
    home.write("project/go", "");
    until_equal(|| queued(&home, "reason"), ["its agent is not running"]);
    assert!(!home.path("project/oops").exists());
}

#[test]
fn a_prompt_that_was_not_seen_to_arrive_stays_and_pauses_the_queue() {
    let home = bots(&[]);
    home.install("bot", "stty raw -echo; printf 'READY> '; head -c1 >/dev/null; echo x; sleep 1");
    home.ok(&["new", "-a", "bot"]);
    enqueue(&home, ["one", "two"]);
    until_equal(|| queued(&home, "state"), ["paused", "paused"]);
    assert_has(&home.exits(0, &["queue", "bot"]), "may not have arrived");
}

#[test]
fn a_prompt_from_the_cockpit_outlasts_a_detach_at_once() {
    let home = bots(&["other", "bot"]);
    home.ok(&["send", "bot", "slow risky"]);
    let mut window = home.attach("bot");
    window.wait_focus("2 bot").send("\x1cp\rone\r\x1cp\rtwo\r\x1cd");
    assert_eq!(window.exit_code(), Some(0));
    assert_eq!(queued(&home, "text"), ["one", "two"]);
    home.write("project/go", "");
    home.wait_until("bot", "blocked");
    home.ok(&["keys", "bot", "y"]);
    assert_got(&home, &["slow risky", "one", "two"]);
}

#[test]
fn the_cockpit_changes_a_queue_and_holds_back_the_prompt_that_is_being_edited() {
    let home = busy();
    enqueue(&home, ["alpha", "beta", "gamma"]);
    let window = home.attach("bot");
    window.wait_for("3 queued").prefix("Q").wait_for("3 gamma");
    window.send("x").wait_for("2 gamma").send("jK").wait_for("1 gamma");
    window.send("adelta\r").wait_for("3 delta").wait_for("e edit");
    window.send("e ray").wait_for("› gamma ray");
    home.write("project/go", "");
    until_equal(|| queued(&home, "reason")[0].clone(), "the next prompt is being edited");
    window.send("\r");
    assert_got(&home, &["slow", "gamma ray", "beta", "delta"]);
    window.wait_for("Nothing is queued").send("u");
    assert_got(&home, &["slow", "gamma ray", "beta", "delta", "alpha"]);
}
