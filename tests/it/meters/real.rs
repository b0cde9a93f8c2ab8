//! The meters of the real CLIs, with the limits that the mock model sends.

use serde_json::{Value, json};

use crate::harness::*;
use crate::real_agents::{Lab, with_agents};

/// Claude Code knows of limits only on a subscription.
fn start_on_a_plan(lab: &Lab, flags: &[&str]) {
    let mut new = lab.home.command(&[&["new", "-n", "it", "-a", lab.agent], flags].concat());
    succeeded(new.env_remove("ANTHROPIC_API_KEY").env("CLAUDE_CODE_OAUTH_TOKEN", "mock").finish());
    lab.send("it", "say hello", 0);
}

fn assert_has_limits(home: &Home) {
    let shares = || {
        let limits = home.session("it")["limits"].as_array().unwrap().clone();
        Value::from_iter(limits.iter().map(|limit| json!([limit["minutes"], limit["percent"]])))
    };
    until_equal(shares, json!([[300, 42], [10_080, 7]]));
}

fn tells_its_context_and_limits(lab: &Lab) {
    let own = json!({ "type": "command", "command": "echo \"my own, for $(jq -r .version)\"" });
    lab.set(".claude/settings.json", &["statusLine"], own);
    start_on_a_plan(lab, &[]);
    assert_has_limits(&lab.home);
    lab.home.attach("it").wait_for("context 0%").wait_for("5h limit 42%");
    if lab.agent == "claude" {
        lab.home.wait_for("it", r"my own, for \d");
    }
}

fn tells_its_limits_from_a_sandbox(lab: &Lab) {
    start_on_a_plan(lab, &["--sandbox", "bwrap"]);
    assert_has_limits(&lab.home);
}

fn fills_its_context_by_the_table(lab: &Lab) {
    let models = ["mock", "gemini-2.5-flash"].map(|it| format!("models.'{it}'.context = 1000\n"));
    lab.home.write("state/prices.toml", models.concat());
    lab.start("it", &[]);
    lab.send("it", "say hello", 0);
    until_equal(|| lab.home.session("it")["context_percent"].clone(), 11);
}

fn goes_on_at_the_reset(lab: &Lab) {
    let home = &lab.home;
    start_on_a_plan(lab, &[]);
    home.ok(&["send", "it", "limit 8", "--queue"]);
    home.ok(&["send", "it", "say afterwards", "--queue"]);
    let is_waiting =
        || home.session("it")["queue_pause_reason"].to_string().contains("at the reset");
    until_equal(is_waiting, true);
    // Claude Code takes its time to go on by itself, and a command may take only a minute.
    let wait = ["wait", "it", "--text", "(?s)afterwards.*afterwards", "--timeout", "50"];
    assert!((0..3).any(|_| home.run(&wait).status.success()), "{}", home.ok(&["read", "it"]));
    if lab.agent == "claude" {
        assert_has(&home.ok(&["read", "it"]), "the limit is over");
    }
}

with_agents! {
    tells_its_context_and_limits: claude, codex;
    tells_its_limits_from_a_sandbox: claude;
    fills_its_context_by_the_table: gemini, copilot, opencode;
    goes_on_at_the_reset: claude, codex;
}
