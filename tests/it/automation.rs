//! Events and gRPC.

use serde_json::Value;

use crate::harness::*;
use crate::real_agents::Lab;
use crate::state::report;

pub fn next_json(program: &mut Background) -> Value {
    program.next_line().parse().unwrap()
}

#[test]
fn events_have_the_old_and_the_new_state() {
    let home = Home::new();
    home.puppet("job", None);
    let mut events = home.spawn(&["events"]);
    let mut next = || {
        let event = next_json(&mut events);
        ["event", "name", "old_state", "state"]
            .map(|key| event[key].as_str().unwrap_or("-").to_owned())
            .join(" ")
    };
    assert_eq!(next(), "present job - unknown");
    home.print("job", report("blocked", "may I?"));
    assert_eq!(next(), "state job unknown blocked");
    home.ok(&["server", "upgrade"]);
    assert_eq!(next(), "missed - - -");
    assert_eq!(next(), "present job - blocked");
    home.start("other", "exec cat");
    home.ok(&["rm", "-f", "other"]);
    assert_eq!(next(), "created other - unknown");
    assert_eq!(next(), "state other unknown stopped");
    assert_eq!(next(), "removed other stopped stopped");
}

#[test]
fn a_slow_watcher_is_told_what_it_missed() {
    let home = Home::new();
    home.write(
        "state/agents/bot.toml",
        "command = ['cat']\nhooks.events.ask = { state = 'blocked', reason = '/why' }",
    );
    home.ok(&["new", "-a", "bot"]);
    let mut events = home.spawn(&["events", "bot"]);
    next_json(&mut events);
    home.shell(r#"seq -f 'ask {"why": "%0190g"}' 9000 >$(echo ../state/sessions/*/channel/hooks)"#);
    until_equal(|| home.session("bot")["reason"].to_string().ends_with("9000\""), true);
    let mut lines = std::iter::repeat_with(|| next_json(&mut events));
    let notice = lines.find(|event| event["event"] == "missed").unwrap();
    assert!(notice["missed"].as_u64() > Some(0));
}

#[test]
#[ignore = "needs Claude Code, grpcurl, jq and root"]
fn the_examples_in_the_docs_run() {
    let mut lab = Lab::new("claude");
    lab.home.shell(&format!("ln -s {AGENTS} ../bin/agents"));
    lab.home.set("PATH", format!("{}:{}", lab.home.path("bin").display(), lab.home.env["PATH"]));
    lab.home.set("OPENAI_BASE_URL", "http://127.0.0.1:8099/v1");
    let page = std::fs::read_to_string(fixture("../docs/automation.md")).unwrap();
    let script: String =
        page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let namespace = lab.model.id().to_string();
    let args = ["-t", &namespace, "-n", "sh", "-ec", &script];
    let output = succeeded(lab.home.tool("nsenter").args(args).finish());
    let expected = [
        "pineapple\n",
        r#""reply":"found""#,
        r#""event":"present""#,
        "\"turn\": \"1\"",
        "KIND_COMPLETION",
        "papaya",
        "STATE_STOPPED",
        "Connected",
    ];
    for part in expected {
        assert_has(&output, part);
    }
}
