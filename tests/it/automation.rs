//! Events, gRPC and MCP.

use serde_json::{Value, json};

use crate::harness::*;
use crate::headless::with_bot;
use crate::real_agents::Lab;
use crate::state::report;

fn next_json(program: &mut Background) -> Value {
    program.next_line().parse().unwrap()
}

/// A client of `agents mcp`.
struct Mcp(Background);

impl Mcp {
    /// With `session`, the tools are called as that session's agent.
    fn connect(home: &Home, session: Option<&str>) -> Mcp {
        Mcp::connect_in(home, session, "project")
    }

    fn connect_in(home: &Home, session: Option<&str>, dir: &str) -> Mcp {
        let mut command = home.command(&["mcp"]);
        command.current_dir(home.path(dir));
        if let Some(name) = session {
            command.env("AGENTS_SESSION_ID", home.session(name)["id"].as_str().unwrap());
        }
        let mut client = Mcp(Background::with_input(&mut command));
        let greeting = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": { "name": "test", "version": "1" },
        });
        client.request("initialize", greeting);
        client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, message: Value) {
        self.0.send(format!("{message}\n"));
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        next_json(&mut self.0)["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    #[track_caller]
    fn succeeds(&mut self, tool: &str, arguments: Value, says: &str) {
        let result = self.call(tool, arguments);
        assert_ne!(result["isError"], true, "{result}");
        assert_has(result["content"][0]["text"].as_str().unwrap(), says);
    }

    #[track_caller]
    fn fails(&mut self, tool: &str, arguments: Value, says: &str) {
        let result = self.call(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        assert_has(result["content"][0]["text"].as_str().unwrap(), says);
    }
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
fn a_helper_in_a_nested_repository_runs_its_turn() {
    let home = with_bot();
    home.shell("git init -q; git init -q nested");
    home.puppet("lead", None);
    let ask = json!({ "session": "helper", "agent": "bot", "text": "work" });
    Mcp::connect_in(&home, Some("lead"), "project/nested").succeeds("ask", ask, "work of 0");
}

#[test]
fn an_agent_has_helpers_within_limits() {
    let home = with_bot();
    home.puppet("lead", None);
    home.puppet("asks", None);
    home.ok(&["new", "-n", "far", "-C", "~", "--", "cat"]);
    home.print("asks", report("blocked", "approve rm"));
    home.wait_until("asks", "blocked");
    let mut lead = Mcp::connect(&home, Some("lead"));
    lead.succeeds(
        "ask",
        json!({ "session": "helper", "agent": "bot", "text": "work" }),
        "work of 0",
    );
    lead.succeeds("read_screen", json!({ "session": "helper" }), "› work");
    let window = home.attach("lead");
    assert!(window.find("└ helper").1 < window.find(" asks ").1);

    lead.fails("read_screen", json!({ "session": "far" }), "another project");
    lead.fails("start_session", json!({ "agent": "bot", "dir": "~" }), "lead's project");
    lead.fails("start_session", json!({ "agent": "shell" }), "one of the agents");
    lead.fails("send_prompt", json!({ "session": "asks", "text": "y" }), "waiting for an answer");
    lead.fails("stop_session", json!({ "session": "asks" }), "only its own helpers");
    let listed = lead.request("tools/call", json!({ "name": "list_sessions" })).to_string();
    assert!(!listed.contains(r#"\"far\""#));
    assert_eq!(home.file("project/asks"), "");

    let new = |name: &str| json!({ "session": name, "agent": "bot", "text": "hi" });
    Mcp::connect(&home, Some("helper")).succeeds("ask", new("second"), "hi");
    Mcp::connect(&home, Some("second")).fails("ask", new("third"), "at most 2 levels");
    let starts = |n| {
        let result = Mcp::connect(&home, Some("lead")).call("ask", new(&format!("more{n}")));
        result["isError"] != true
    };
    let started = std::thread::scope(|scope| {
        let asks: Vec<_> = (0..12).map(|n| scope.spawn(move || starts(n))).collect();
        asks.into_iter().map(|ask| usize::from(ask.join().unwrap())).sum::<usize>()
    });
    assert_eq!(started, 6);
    lead.fails("ask", new("ninth"), "at most 8 helpers");
    lead.succeeds("stop_session", json!({ "session": "second" }), "stopped");
    lead.succeeds("handoff", json!({ "session": "helper" }), ".agents/handoffs/");
}

#[test]
#[ignore = "needs the real CLIs, and root for a network namespace"]
fn claude_lists_our_tools_and_a_client_reads_a_helpers_answer() {
    let lab = Lab::new("claude");
    let config =
        json!({ "mcpServers": { "agents": { "command": AGENTS, "args": ["mcp"] } } }).to_string();
    lab.home.ok(&["ask", "-n", "lead", "-a", "claude", "say hi", "--", "--mcp-config", &config]);
    assert_has(&lab.home.file("requests"), "mcp__agents__start_session");
    let mut client = Mcp::connect(&lab.home, None);
    client.succeeds(
        "start_session",
        json!({ "agent": "codex", "name": "helper", "prompt": "say zebrafig" }),
        "helper",
    );
    client.succeeds("wait", json!({ "session": "helper" }), r#""answer":"zebrafig""#);
    client.succeeds(
        "send_prompt",
        json!({ "session": "helper", "text": "say quollnut" }),
        r#""answer":"quollnut""#,
    );
    client.succeeds("search_history", json!({ "query": "quollnut" }), "codex");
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
