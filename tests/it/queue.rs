//! Prompts that have to wait: through a dialog, a restart, and the server's end.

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
    assert_eq!(home.shell("find ../state -name queue.json -o -name 'prompt-*'"), "");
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
