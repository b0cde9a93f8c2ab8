//! `--model`, on stand-ins and on the five real CLIs.

use serde_json::Value;

use super::install_echo;
use crate::harness::*;
use crate::real_agents::Lab;

#[test]
fn the_model_is_one_argument_at_every_start_and_replaces_that_of_the_agents_file() {
    let home = Home::new();
    install_echo(&home, "bot");
    home.write(
        "state/agents/bot.toml",
        "command = ['bot']\nargs = ['-m', 'usual', '--fast']
         model = { args = ['-m', '{model}'], flags = ['-m NAME'] }",
    );
    home.ok(&["new", "-a", "bot", "--model", "big $one"]);
    let arguments = r"\A\[--fast\]\n\[-m\]\n\[big \$one\]\n";
    home.wait_for("bot", arguments);
    home.cut_power(&[]);
    home.ok(&["restart", "bot"]);
    home.wait_for("bot", arguments);
    assert_eq!(home.session("bot")["model"], "big $one");
}

#[test]
fn a_model_that_cannot_be_given_starts_nothing() {
    let home = Home::new();
    install_echo(&home, "codex");
    let refusal = |args: &[&str]| home.exits(1, &[&["new"], args].concat());
    assert_has(&refusal(&["-a", "codex", "--model=--yolo"]), "no leading dash");
    assert_has(&refusal(&["-a", "codex", "--model", "a", "--", "-m", "b"]), "given twice");
    assert_has(&refusal(&["-a", "shell", "--model", "a"]), "shell takes no model");
    assert_has(&refusal(&["--model", "a", "--", "cat"]), "a plain command takes no model");
    home.exits(2, &["new", "-a", "codex", "--model="]);
    assert!(home.sessions().is_empty());
}

#[test]
fn a_headless_conversation_keeps_its_model() {
    let home = Home::new();
    home.install("bot", r#"cat >/dev/null; echo "$@""#);
    let file = "command = ['bot']\nmodel.args = ['--use={model}']\nheadless.format = 'text'";
    home.write("state/agents/bot.toml", file);
    assert_eq!(home.ok(&["ask", "-n", "it", "-a", "bot", "--model", "big", "hi"]), "--use=big\n");
    assert_eq!(home.ok(&["ask", "-n", "it", "again"]), "--use=big\n");
    let refusal = home.exits(1, &["ask", "-n", "it", "--model", "small", "hi"]);
    assert_has(&refusal, "is a conversation with big");
}

/// The model of the last request that offers tools and holds `prompt`. The others are for titles.
fn model_of(lab: &Lab, prompt: &str) -> Value {
    let requests = lab.home.file("requests");
    let holding = requests.lines().rev().filter(|line| line.contains(prompt));
    let mut bodies = holding.map(|line| line.parse::<Value>().unwrap());
    bodies.find(|body| body["tools"][0].is_object()).expect("a request")["model"].clone()
}

fn the_model_gets_the_requests(agent: &'static str) {
    let lab = Lab::new(agent);
    let home = &lab.home;
    let settings = "home/.config/opencode/opencode.json";
    home.write(
        settings,
        home.file(settings).replace(r#""models": {"#, r#""models": {"chosen": {}, "#),
    );
    let model = if agent == "opencode" { "mock/chosen" } else { "chosen" };

    lab.start("it", &["--model", model]);
    lab.send("it", "say at-first", 0);
    home.ok(&["restart", "it"]);
    lab.send("it", "say restarted", 0);
    home.ok(&["stop", "it"]);
    home.ok(&["ask", "-n", "chat", "-a", agent, "--model", model, "say headless"]);
    home.ok(&["ask", "-n", "chat", "say resumed"]);
    for prompt in ["say at-first", "say restarted", "say headless", "say resumed"] {
        assert_eq!(model_of(&lab, prompt), "chosen", "{prompt}");
    }
}

macro_rules! for_each_agent {
    ($($agent:ident),*) => {$(
        #[test]
        #[ignore = "needs the real CLI, and root for a network namespace"]
        fn $agent() {
            the_model_gets_the_requests(stringify!($agent));
        }
    )*};
}

for_each_agent!(claude, codex, gemini, copilot, opencode);
