//! Real agents over the protocol, on the mock model.

use serde_json::Value;

use crate::harness::*;
use crate::real_agents::{Lab, with_agents};

/// Kimi and Hermes are built in. The others get the least file that there can be.
fn acp_agent(lab: &Lab) -> &'static str {
    let args = match lab.agent {
        "gemini" => "--acp",
        "opencode" => "acp",
        built_in => return built_in,
    };
    let file =
        format!("command = ['{}']\nheadless.args = ['{args}']\nheadless.format = 'acp'", lab.agent);
    lab.home.write("state/agents/mine.toml", file);
    "mine"
}

fn works_and_recalls_in_a_new_process(lab: &Lab) {
    let home = &lab.home;
    let agent = acp_agent(lab);
    let ask = |name, text| home.ok(&["ask", "-n", name, "-a", agent, text]);
    assert_eq!(ask("it", "say zebrafig"), "zebrafig\n");
    home.ok(&["send", "it", "slow 300"]);
    home.wait_for("it", "tick 2");
    assert_eq!(home.session("it")["state"], "working");
    home.ok(&["stop", "it"]);
    lab.cut_power();
    assert_eq!(ask("it", "recall zebrafig"), "found\n");
    assert!(home.session("it")["state"] == "idle" && home.session("it")["turns"] == 3);
    assert_eq!(ask("other", "recall zebrafig"), "missing\n");

    home.shell(
        "cd ../home
         for it in .kimi-code/sessions .hermes/state.db* .gemini/tmp .local/share/opencode
         do [ ! -e $it ] || mv $it $(mktemp -d gone.XXX); done",
    );
    assert_has(&home.exits(1, &["ask", "-n", "it", "say hi"]), "--fresh` begins a new one");
}

fn asks_for_permission(lab: &Lab) {
    let home = &lab.home;
    // Hermes asks only about what looks dangerous, and Kimi's own title has only 50 characters.
    let command = format!("rm -rf ./{} ./doomed", "x".repeat(60));
    let prompt = format!("run {command}");
    home.write("project/doomed/file", "");
    home.exits(3, &["ask", "-n", "it", "-a", acp_agent(lab), &prompt]);
    for (answer, stays) in [("deny", true), ("allow", false)] {
        lab.send("it", &prompt, 3);
        kill(pid(&home.server()["pid"]));
        assert_has(home.session("it")["dialog"]["question"].as_str().unwrap(), &command);
        home.ok(&["answer", "it", answer]);
        home.wait_until("it", "idle");
        assert_eq!(home.path("project/doomed").exists(), stays);
        assert_eq!(home.session("it")["failed"], false);
    }
}

fn needs_no_permission_in_a_sandbox(lab: &Lab) {
    let home = &lab.home;
    home.write("project/doomed/file", "");
    // Kimi passes the proxy by for a local model. The lab's network has nothing else.
    let network = if lab.agent == "kimi" { "open" } else { "allowlist" };
    let sandbox = ["--sandbox", "bwrap", "--network", network];
    home.ok(&[&["ask", "-n", "it", "-a", lab.agent, "run rm -rf ./doomed"], &sandbox[..]].concat());
    assert!(!home.path("project/doomed").exists());
    assert_eq!(home.ok(&["ask", "-n", "it", "recall doomed"]), "found\n");
}

fn takes_a_model(lab: &Lab) {
    let home = &lab.home;
    let config = "home/.kimi-code/config.toml";
    let second = "[models.second]\nprovider = 'mock'\nmodel = 'second'\nmax_context_size = 128000";
    home.write(config, format!("{}\n{second}\n", home.file(config)));
    for word in ["one", "two"] {
        home.ok(&["ask", "-n", "it", "-a", lab.agent, "--model", "second", &format!("say {word}")]);
    }
    let requests = home.file("requests").replace("\": \"", "\":\"");
    let request = requests.lines().find(|line| line.contains("say two")).unwrap();
    assert_has(request, r#""model":"second""#);
}

fn reports_in_a_run(lab: &Lab) {
    let home = &lab.home;
    home.shell("git config user.name Ann; git config user.email ann@example.com");
    home.ok(&["team", "init"]);
    home.ok(&["persona", "new", "reviewer"]);
    home.ok(&["team", "commit"]);
    home.write("project/app.txt", "new\n");
    let report = r#"{"summary": "Looked.", "findings": ["low: A typo."]}"#;
    let script = format!("Please\ntool mcp__agents-team__report_findings {report}");
    let run = ["run", "--persona", "reviewer", "-a", lab.agent, "--format", "json", &script];
    let run: Value = home.ok(&run).parse().unwrap();
    assert_eq!(run["severity"], "low", "{run}");
    assert_has(&home.file("requests"), "You review changes.");
}

with_agents! {
    works_and_recalls_in_a_new_process: kimi, hermes, gemini, opencode;
    asks_for_permission: kimi, hermes, gemini, opencode;
    needs_no_permission_in_a_sandbox: kimi, hermes;
    takes_a_model: kimi, hermes;
    reports_in_a_run: kimi;
}
