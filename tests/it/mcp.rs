//! `agents mcp`, with a client of our own and with the real CLIs.

use std::process::Command;

use serde_json::{Value, json};

use crate::automation::next_json;
use crate::harness::*;
use crate::headless::with_bot;
use crate::real_agents::Lab;
use crate::state::report;

/// A client of `agents mcp`.
pub struct Mcp(Background);

impl Mcp {
    /// With `session`, the tools are called as that session's agent.
    pub fn connect(home: &Home, session: Option<&str>) -> Mcp {
        Mcp::connect_in(home, session, "project")
    }

    fn connect_in(home: &Home, session: Option<&str>, dir: &str) -> Mcp {
        let mut command = home.command(&["mcp"]);
        command.current_dir(home.path(dir));
        if let Some(name) = session {
            command.env("AGENTS_SESSION_ID", home.session(name)["id"].as_str().unwrap());
        }
        Mcp::greet(&mut command)
    }

    pub fn greet(command: &mut Command) -> Mcp {
        let mut client = Mcp(Background::with_input(command));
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

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        next_json(&mut self.0)["result"].take()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    #[track_caller]
    pub fn succeeds(&mut self, tool: &str, arguments: Value, says: &str) {
        let result = self.call(tool, arguments);
        assert_ne!(result["isError"], true, "{result}");
        assert_has(result["content"][0]["text"].as_str().unwrap(), says);
    }

    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value, says: &str) {
        let result = self.call(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        assert_has(result["content"][0]["text"].as_str().unwrap(), says);
    }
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
fn a_lead_is_told_the_warnings_of_its_helpers_launch() {
    let home = with_bot();
    home.puppet("lead", None);
    home.write("state/config.toml", "theme = 5");
    let mut lead = Mcp::connect(&home, Some("lead"));
    lead.succeeds("start_session", json!({ "agent": "bot" }), r#""warnings":["#);
    let ask = json!({ "session": "helper", "agent": "bot", "text": "work" });
    lead.succeeds("ask", ask, r#""warnings":["#);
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
fn only_the_tools_that_change_nothing_say_so() {
    let home = Home::new();
    let listed = Mcp::connect(&home, None).request("tools/list", json!({}));
    let tools = listed["tools"].as_array().unwrap().iter();
    let readers = tools.filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    let names: Vec<&Value> = readers.map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["list_sessions", "read_screen", "search_history", "wait"]);
}

/// A home with `job`, which is working.
fn with_busy_job() -> Home {
    let home = with_bot();
    home.puppet("job", None);
    home.print("job", report("working", ""));
    home.wait_until("job", "working");
    home
}

/// A call with the id 7 that asks for progress.
fn long_call(tool: &str, arguments: Value) -> Value {
    let params = json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": "p" } });
    json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params })
}

#[test]
fn a_long_call_reports_progress_until_it_returns() {
    let home = with_busy_job();
    let mut client = Mcp::connect(&home, None);
    client.send(long_call("wait", json!({ "session": "job", "timeout_seconds": 50 })));
    let [first, second] = [(); 2].map(|()| next_json(&mut client.0));
    assert_eq!(first["method"], "notifications/progress", "{first}");
    assert_eq!(first["params"]["progressToken"], "p");
    assert!(first["params"]["progress"].as_f64() < second["params"]["progress"].as_f64());
    home.print("job", report("idle", ""));
    let mut messages = std::iter::repeat_with(|| next_json(&mut client.0));
    let response = messages.find(|message| message["id"] == 7).unwrap();
    assert_has(response["result"]["content"][0]["text"].as_str().unwrap(), r#""state":"idle""#);
}

#[test]
fn a_cancelled_prompt_is_never_sent() {
    let home = with_busy_job();
    let mut client = Mcp::connect(&home, None);
    let prompt = json!({ "session": "job", "text": "stale", "timeout_seconds": 50 });
    client.send(long_call("send_prompt", prompt));
    assert_eq!(next_json(&mut client.0)["method"], "notifications/progress");
    let params = json!({ "requestId": 7 });
    client.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }));
    client.succeeds("list_sessions", json!({}), "job");
    home.print("job", report("idle", ""));
    let _next = home.spawn(&["send", "job", "fresh"]);
    home.received("job", "fresh\r");
}

#[test]
fn a_timeout_tells_the_state_and_whether_the_prompt_was_sent() {
    let home = with_busy_job();
    let mut client = Mcp::connect(&home, None);
    let hasty = json!({ "session": "job", "text": "go", "timeout_seconds": 0 });
    client.fails("wait", hasty.clone(), "timed out: `job` is working. Call `wait` for it again");
    client.fails("send_prompt", hasty.clone(), "is working. The prompt was not sent");
    home.print("job", report("idle", ""));
    home.wait_until("job", "idle");
    std::thread::scope(|scope| {
        scope.spawn(|| client.fails("send_prompt", hasty, "is working. It has the prompt"));
        home.received("job", "go\r");
        home.print("job", report("working", ""));
    });
}

#[test]
fn a_turn_outlasts_its_ask_and_wait_gives_the_reply() {
    let home = with_bot();
    let mut client = Mcp::connect(&home, None);
    let ask = |text| json!({ "session": "it", "agent": "bot", "text": text, "timeout_seconds": 1 });
    client.fails("ask", ask("hold"), "timed out: `it` is working. It has the prompt");
    client.fails("ask", ask("queued"), "The prompt was not sent");
    home.write("go", "");
    client.succeeds("wait", json!({ "session": "it" }), r#""answer":"hold of 0""#);
    assert_eq!(home.file("runs"), "hold\n");
}

#[test]
fn a_wait_that_an_upgrade_ends_says_how_to_go_on() {
    let home = with_bot();
    let mut client = Mcp::connect(&home, None);
    let ask = json!({ "session": "it", "agent": "bot", "text": "hold" });
    std::thread::scope(|scope| {
        scope.spawn(|| client.fails("ask", ask, "do not send that again"));
        until_equal(|| home.file("runs"), "hold\n");
        home.ok(&["server", "upgrade"]);
    });
}

#[test]
fn a_client_that_withholds_its_variables_still_reaches_its_server() {
    for (name, place) in [("AGENTS_HOME", "state"), ("XDG_STATE_HOME", "elsewhere")] {
        let mut home = Home::new();
        home.env.remove("AGENTS_HOME");
        home.set(name, home.path(place));
        home.start("mine", "exec cat");
        let script = format!("env -i HOME=$HOME TEST_ROOT=$TEST_ROOT {AGENTS} mcp; exit");
        let mut client = Mcp::greet(home.tool("sh").args(["-c", &script]));
        client.succeeds("list_sessions", json!({}), "mine");
        assert!(!home.path("home/.local/state").exists());
    }
}

#[test]
fn a_session_in_another_folder_finds_a_home_that_was_given_as_a_relative_path() {
    let mut home = Home::new();
    home.set("AGENTS_HOME", "../state");
    home.write("project/deep/file", "");
    home.ok(&["new", "-n", "inner", "-C", "deep", "--", AGENTS, "ls"]);
    home.wait_until("inner", "exited");
    assert_has(&home.ok(&["read", "inner"]), "inner");
}

/// Longer than the clients below are told to wait for a call.
const LONG_WAIT: &str = r#"{"session": "quiet", "text": "never", "timeout_seconds": 20}"#;

/// Has a headless lead call `wait` with no approval, and expects our timeout and not its own.
fn outlasts_the_clients_timeout(lab: &Lab, agent: &str, tool: &str, args: &[&str]) {
    lab.home.start("quiet", "exec cat");
    let prompt = format!("tool {tool} {LONG_WAIT}");
    let reply = lab.home.ok(&[&["ask", "-n", "lead", "-a", agent, &prompt, "--"], args].concat());
    assert_has(&reply, "Call `wait` for it again");
}

#[test]
#[ignore = "needs opencode, and root for a network namespace"]
fn opencode_waits_past_its_timeout() {
    let lab = Lab::new("opencode");
    let server = json!({ "type": "local", "command": [AGENTS, "mcp"], "timeout": 10_000 });
    lab.home.write("project/opencode.json", json!({ "mcp": { "agents": server } }).to_string());
    outlasts_the_clients_timeout(&lab, "opencode", "agents_wait", &[]);
}

#[test]
#[ignore = "needs Copilot, and root for a network namespace"]
fn copilot_waits_past_its_timeout() {
    let server = json!({
        "type": "local", "command": AGENTS, "args": ["mcp"], "tools": ["*"], "timeout": 10_000,
    });
    let config =
        format!("--additional-mcp-config={}", json!({ "mcpServers": { "agents": server } }));
    outlasts_the_clients_timeout(&Lab::new("copilot"), "copilot", "agents-wait", &[&config]);
}

#[test]
#[ignore = "needs Codex, and root for a network namespace"]
fn codex_reaches_its_own_server_and_its_helper_has_the_users_variables() {
    let mut lab = Lab::new("codex");
    lab.home.set("COLOUR", "blue");
    let home = &lab.home;
    let server = format!(
        "[mcp_servers.agents]\ncommand = '{AGENTS}'\nargs = ['mcp']\nenv_vars = ['TEST_ROOT']
         tools.ask.approval_mode = 'approve'\n"
    );
    home.write("home/.codex/config.toml", home.file("home/.codex/config.toml") + &server);
    let bot = "command = ['sh', '-c', 'echo colour $COLOUR']\nheadless.format = 'text'";
    home.write("state/agents/bot.toml", bot);
    home.start("neighbour", "exec cat");
    let call = |tool: &str| {
        home.ok(&["ask", "-n", "lead", "-a", "codex", &format!("tool mcp__agents.{tool}")])
    };
    assert_has(&call("list_sessions"), "neighbour");
    assert_has(&call(r#"ask {"session": "helper", "agent": "bot", "text": "hi"}"#), "colour blue");
    assert_eq!(home.session("helper")["parent"], home.session("lead")["id"]);
    assert!(!home.path("home/.local/state/agents").exists());
}
