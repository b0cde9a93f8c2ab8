//! Agents that speak the Agent Client Protocol, played by `agent.sh`.

mod dialogs;
mod real;

use serde_json::Value;

use crate::harness::*;

/// A home whose agent `bot` has the least file that there can be.
fn with_acp_bot() -> Home {
    let home = Home::new();
    home.write("bin/agent.sh", include_str!("agent.sh"));
    home.install("bot", r#"[ "$*" = acp ] && exec sh "${0%/*}/agent.sh""#);
    home.write(
        "state/agents/bot.toml",
        "command = ['bot']\nheadless.args = ['acp']\nheadless.format = 'acp'",
    );
    home
}

#[track_caller]
fn ask(home: &Home, text: &str) -> String {
    home.ok(&["ask", "-n", "it", "-a", "bot", text]).trim_end().into()
}

#[track_caller]
fn failure(home: &Home, text: &str) -> String {
    home.exits(1, &["ask", "-n", "it", "-a", "bot", text])
}

fn times_sent(home: &Home, text: &str) -> usize {
    home.file("project/received").matches(text).count()
}

#[test]
fn a_conversation_is_loaded_after_a_reboot_and_its_history_is_no_part_of_the_reply() {
    let home = with_acp_bot();
    home.write("project/quirks", "junk");
    assert_eq!(ask(&home, "say zebrafig"), "zebrafig");
    home.cut_power(&[]);
    let turn: Value = home.ok(&["ask", "-n", "it", "--json", "recall zebrafig"]).parse().unwrap();
    assert_eq!(turn["reply"], "found");
    assert_eq!([&turn["usage"]["input_tokens"], &turn["usage"]["output_tokens"]], [7, 3]);
    assert_eq!(turn["activity"][0]["text"], "let me think");
    assert_eq!([times_sent(&home, "session/new"), times_sent(&home, "say zebrafig")], [1, 1]);
    assert_eq!(ask(&home, "read"), "Method not found");
    home.ok(&["restart", "it", "--fresh"]);
    assert_eq!(ask(&home, "recall zebrafig"), "missing");
}

#[test]
fn memory_is_replayed_or_its_loss_is_told() {
    let home = with_acp_bot();
    ask(&home, "say zebrafig");
    home.write("project/quirks", "amnesic");
    assert_eq!(ask(&home, "recall zebrafig"), "found");
    home.write("project/quirks", "blank");
    assert_has(&failure(&home, "say hi"), "has lost the conversation");
    home.write("project/quirks", "forgetful");
    assert_has(&failure(&home, "say hi"), "no longer loads conversations");
    home.shell("rm -r quirks sessions");
    assert_has(&failure(&home, "say hi"), "--fresh` begins a new one: Unknown session");
    assert_eq!(times_sent(&home, "say hi"), 0);

    home.write("project/quirks", "forgetful");
    home.ok(&["restart", "it", "--fresh"]);
    assert_eq!(ask(&home, "recall zebrafig"), "missing");
    ask(&home, "say quollnut");
    assert_eq!(ask(&home, "recall quollnut"), "found");
}

#[test]
fn each_failure_has_its_cause_and_costs_no_memory() {
    let home = with_acp_bot();
    home.write("project/quirks", "stranger");
    let login =
        "Authentication required; log in with the agent's own program first (Run bot login)";
    assert_has(&failure(&home, "say hi"), login);
    home.write("project/quirks", "");
    assert_has(&failure(&home, "zebrafig\ndie"), "the agent exited 4: out of luck");
    assert_has(&failure(&home, "vanish"), "the agent was ended by SIGKILL");
    assert_has(&failure(&home, "fail"), "no credit");
    assert_has(&failure(&home, "refuse"), "refused to go on");
    assert_eq!(home.session("it")["failed"], true);
    assert_eq!(ask(&home, "recall zebrafig"), "found");
    home.install("bot", "echo usage: bot");
    assert_has(&failure(&home, "say hi"), "no answer came to ACP's `initialize`");
    home.install("bot", "exec tr '\\0' x </dev/zero");
    assert_has(&failure(&home, "say hi"), "a line of more than 32 MiB");
    home.shell("rm ../bin/bot");
    assert_has(&failure(&home, "say hi"), "there is no program `bot` on your PATH");
}

#[test]
fn a_model_is_chosen_in_every_turn_or_refused_by_name() {
    let home = with_acp_bot();
    home.ok(&["ask", "-n", "it", "-a", "bot", "--model", "big", "say one"]);
    ask(&home, "say two");
    assert_eq!(times_sent(&home, r#""value":"big""#), 2);
    let refusal = home.exits(1, &["ask", "-n", "other", "-a", "bot", "--model", "huge", "say no"]);
    assert_has(&refusal, "does not take the model `huge` (it has small, big)");
    assert_eq!(times_sent(&home, "say no"), 0);
    assert_has(&home.exits(1, &["new", "-a", "bot", "--model", "big"]), "takes no model");
}

fn sleeps(home: &Home) -> bool {
    let is_sleep =
        |pid| std::fs::read(format!("/proc/{pid}/comm")).is_ok_and(|it| it == b"sleep\n");
    home.processes().into_iter().any(is_sleep)
}

#[test]
fn a_stop_or_a_timeout_cancels_the_turn_and_an_agent_that_stays_is_ended() {
    let home = with_acp_bot();
    let asking = home.spawn(&["ask", "-n", "it", "-a", "bot", "zebrafig\nhold"]);
    until_equal(|| times_sent(&home, "hold"), 1);
    home.ok(&["stop", "it"]);
    assert_has(&String::from_utf8_lossy(&asking.finish().stderr), "ended by a stop");
    assert_eq!(times_sent(&home, "session/cancel"), 1);
    assert_eq!(ask(&home, "recall zebrafig"), "found");
    assert_has(&home.exits(124, &["ask", "-n", "it", "--timeout", "1", "hold"]), "timed out");
    // On a slow machine the time may be over before the prompt.
    assert_eq!(times_sent(&home, "session/cancel"), times_sent(&home, "hold"));

    home.ok(&["send", "it", "deaf"]);
    until_equal(|| sleeps(&home), true);
    home.ok(&["stop", "it"]);
    assert!(!sleeps(&home));
    home.write("project/quirks", "clingy");
    assert_eq!(ask(&home, "say bye"), "bye");
    assert!(!sleeps(&home));
}

#[test]
fn the_teams_text_is_given_once_and_again_when_it_changes() {
    let home = with_acp_bot();
    let file = "state/agents/bot.toml";
    home.write(file, home.file(file) + "\n[team]");
    home.shell("git init -q");
    home.ok(&["team", "init"]);
    home.write("project/.agents/context.md", "We grow zebrafig.");
    ask(&home, "say one");
    ask(&home, "say two");
    assert_eq!(times_sent(&home, "We grow zebrafig."), 1);
    home.write("project/.agents/context.md", "We grow quollnut.");
    assert_eq!(ask(&home, "recall quollnut"), "found");
    assert_eq!(times_sent(&home, r#""name":"agents-team""#), 3);
}
