//! The five real CLIs: what reaches the model, and what stays as the user had it.

use serde_json::{Value, json};

use super::{add, entry};
use crate::harness::*;
use crate::real_agents::{Lab, with_agents};
use crate::sandbox::{as_user, configure, hand_over, tools, users_home};

const RULE: &str = "RULEWORD";
const PERSONA: &str = "PERSONAWORD";
const FACT: &str = "FACTWORD";
const CONTEXT: &str = "CONTEXTWORD";
const USERS_TEXT: &str = "USERSWORD";
const USERS_TOOL: &str = "users_own_tool";
const USERS_SERVER: &str = r#"import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    tool = {"name": "users_own_tool", "description": "d", "inputSchema": {"type": "object"}}
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "mine", "version": "1"}}
    version = {"protocolVersion": asked.get("params", {}).get("protocolVersion")}
    results = {"initialize": about | version, "tools/list": {"tools": [tool]}}
    result = results.get(asked["method"], {})
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"#;

with_agents! {
    has_everything_once_at_launch_and_after_a_restart: claude, codex, copilot, opencode;
    has_everything_once_in_headless_turns: claude, codex, gemini, copilot, opencode;
    has_the_rules_once_wherever_it_starts: claude, codex, gemini, copilot, opencode;
    distils_with_no_tools_and_leaves_no_conversation: claude, codex, gemini, copilot, opencode;
}

pub fn set_up_team(home: &Home) {
    if home.file("home/.gitconfig").is_empty() {
        home.write("home/.gitconfig", "[user]\nname = Pat\nemail = pat@example.com\n");
    }
    home.ok(&["team", "init"]);
    home.write("project/.agents/rules.md", format!("Obey {RULE}.\n"));
    home.write(
        "project/.agents/context.md",
        format!("{CONTEXT} uses @types/node and \"{{text}}\".\n"),
    );
    home.ok(&["persona", "new", "kind", &format!("Be {PERSONA}.")]);
    add(home, "decision", &format!("We chose {FACT}."));
    home.ok(&["rules"]);
}

/// Gives the agent instructions and an MCP server of the user's own.
fn set_up_user(lab: &Lab) {
    let home = &lab.home;
    home.write("project/server.py", USERS_SERVER);
    let script = home.path("project/server.py");
    let server = json!({ "command": "/usr/bin/python3", "args": [script], "alwaysLoad": true });
    match lab.agent {
        "claude" => {
            home.write("home/.claude/CLAUDE.md", USERS_TEXT);
            lab.set(".claude.json", &["mcpServers", "mine"], server);
        }
        "codex" => {
            let file = "home/.codex/config.toml";
            home.write(
                file,
                format!("developer_instructions = '{USERS_TEXT}'\n{}", home.file(file)),
            );
            let table = format!("[mcp_servers.mine]\ncommand = 'python3'\nargs = [{script:?}]");
            lab.add_to_codex_config(&table);
        }
        "gemini" => {
            let servers = json!({ "mine": { "command": "python3", "args": [script] } });
            let extension = json!({ "name": "mine", "version": "1.0.0", "mcpServers": servers });
            home.write("home/.gemini/extensions/mine/gemini-extension.json", extension.to_string());
            home.write("home/.gemini/extensions/mine/GEMINI.md", USERS_TEXT);
            let rule =
                "[[rule]]\nmcpName = 'mine'\ntoolName = '*'\ndecision = 'allow'\npriority = 9";
            home.write("home/.gemini/policies/mine.toml", rule);
        }
        "copilot" => {
            home.write("home/.copilot/copilot-instructions.md", USERS_TEXT);
            let server = json!({ "command": "python3", "args": [script], "tools": ["*"] });
            lab.set(".copilot/mcp-config.json", &["mcpServers", "mine"], server);
        }
        _ => {
            home.write("project/mine.md", USERS_TEXT);
            let file = ".config/opencode/opencode.json";
            lab.set(file, &["instructions"], json!([home.path("project/mine.md")]));
            lab.set(
                file,
                &["mcp", "mine"],
                json!({ "type": "local", "command": ["python3", script] }),
            );
        }
    }
}

/// All that the user has set. The agents keep counters and caches in other files.
fn users_settings(home: &Home) -> String {
    let codex = home.file("home/.codex/config.toml").split("\n[tui").next().unwrap().to_owned();
    let claude: Value = home.file("home/.claude.json").parse().unwrap();
    let others = "cd ../home; cat .claude/settings.json .config/opencode/opencode.json
        cat .gemini/settings.json .copilot/settings.json
        find .gemini/extensions .gemini/policies .copilot/mcp-config.json \
            -type f -exec cat {} + || :";
    format!("{codex}{}{}", claude["mcpServers"], home.shell(others))
}

/// The largest request that has these words is the agent's main one.
pub fn request_with(lab: &Lab, words: &str) -> String {
    let requests = lab.home.file("requests");
    let found = requests.lines().filter(|line| line.contains(words)).max_by_key(|line| line.len());
    found.expect(words).into()
}

#[track_caller]
fn assert_has_once(lab: &Lab, prompt: &str, words: &[&str]) {
    let request = request_with(lab, prompt);
    let counts = Vec::from_iter(words.iter().map(|word| (*word, request.matches(word).count())));
    assert_eq!(counts, Vec::from_iter(words.iter().map(|word| (*word, 1))), "at `{prompt}`");
}

/// A prompt that has the mock call one of our tools.
pub fn calling(agent: &str, tool: &str, arguments: Value) -> String {
    let prefix = match agent {
        "claude" => "mcp__agents-team__",
        "codex" => "mcp__agents_team.",
        "gemini" => "mcp_agents-team_",
        "copilot" => "agents-team-",
        _ => "agents-team_",
    };
    format!("tool {prefix}{tool} {arguments}")
}

fn proposing(agent: &str, text: &str) -> String {
    calling(agent, "propose_knowledge", json!({ "type": "bug", "text": text }))
}

/// Returns its id.
#[track_caller]
fn the_proposal(home: &Home) -> String {
    let proposals = super::json(home, &["knowledge", "ls", "--state", "proposed"]);
    assert_eq!(proposals.as_array().unwrap().len(), 1, "{proposals}");
    proposals[0]["id"].as_str().unwrap().into()
}

fn has_everything_once_at_launch_and_after_a_restart(lab: &Lab) {
    let home = &lab.home;
    set_up_team(home);
    set_up_user(lab);
    launch_and_restart(lab, &[]);
}

fn launch_and_restart(lab: &Lab, flags: &[&str]) {
    let home = &lab.home;
    let before = users_settings(home);
    let all = [RULE, PERSONA, FACT, CONTEXT, USERS_TEXT];
    lab.start("it", &[&["--persona", "kind"], flags].concat());
    lab.send("it", "say first-prompt", 0);
    assert_has_once(lab, "say first-prompt", &all);
    assert_has(&request_with(lab, "say first-prompt"), r#"@types/node and \"{text}\""#);

    home.ok(&["restart", "it"]);
    lab.send("it", "say second-prompt", 0);
    assert_has_once(lab, "say second-prompt", &all);
    assert_eq!(home.session("it")["turns"], 2);

    lab.send("it", &proposing(lab.agent, "It leaks."), 0);
    assert_has(&request_with(lab, "It leaks."), USERS_TOOL);
    let id = the_proposal(home);
    assert_eq!(entry(home, &id)["author"], format!("{} in session it", lab.agent));
    add(home, "bug", "Mind LATERWORD.");
    home.ok(&["team", "commit"]);
    home.ok(&["restart", "it"]);
    home.ok(&["wait", "it", "--state", "idle"]);
    lab.send("it", "say third-prompt", 0);
    assert_has_once(lab, "say third-prompt", &[&all[..], &["LATERWORD"]].concat());

    let captured = || super::json(home, &["history", "third-prompt"])[0].clone();
    until_equal(|| captured()["persona"].clone(), "kind");
    assert_has(&home.file("project/AGENTS.md"), captured()["rules_version"].as_str().unwrap());
    home.ok(&["rm", "-f", "it"]);
    assert_eq!(users_settings(home), before);
}

/// Its commands run as an ordinary user, who sees the real CLIs in a sandbox too.
pub fn users_lab(agent: &'static str, kind: &str) -> Lab {
    let home = users_home(kind);
    home.write("home/.agent-home", "");
    let clis = format!("{}/clis", tools());
    let settings = format!("mount = [{{ path = '{clis}' }}]\nvariables = ['MOCK_API_KEY']\n");
    configure(&home, &format!("{settings}allow = ['127.0.0.1:8099']\nnetwork = 'allowlist'\n"));
    let command = format!("command = ['{clis}/node_modules/.bin/{agent}']");
    home.write(&format!("state/agents/{agent}.toml"), command);
    let lab = Lab::at(home, agent);
    set_up_user(&lab);
    hand_over(&lab.home, kind);
    set_up_team(&lab.home);
    lab.home.ok(&["team", "commit"]);
    lab
}

#[test]
#[ignore = "needs the real CLI, and root for a network namespace"]
fn gemini_has_everything_once_for_a_user_who_is_not_root() {
    launch_and_restart(&users_lab("gemini", "none"), &[]);
}

macro_rules! in_a_sandbox {
    ($($agent:ident),*) => {
        mod has_everything_once_in_a_sandbox {$(
            #[test]
            #[ignore = "needs the real CLI, bubblewrap and root"]
            fn $agent() {
                super::launch_and_restart(&super::users_lab(stringify!($agent), "bwrap"), &[]);
            }
        )*}
    };
}
in_a_sandbox!(claude, codex, gemini, copilot, opencode);

fn has_everything_once_in_headless_turns(lab: &Lab) {
    let home = &lab.home;
    set_up_team(home);
    set_up_user(lab);
    let ask =
        |prompt: &str| home.ok(&["ask", "-n", "it", "-a", lab.agent, "--persona", "kind", prompt]);
    let all = [RULE, PERSONA, FACT, CONTEXT, USERS_TEXT];
    ask("say first-prompt");
    assert_has_once(lab, "say first-prompt", &all);
    add(home, "bug", "Mind LATERWORD.");
    for prompt in ["say second-prompt", "say third-prompt"] {
        ask(prompt);
        assert_has_once(lab, prompt, &[&all[..], &["LATERWORD"]].concat());
    }
    assert_has(&ask(&calling(lab.agent, "search_knowledge", json!({ "query": "chose" }))), FACT);
    ask(&proposing(lab.agent, "It leaks."));
    the_proposal(home);
}

fn has_the_rules_once_wherever_it_starts(lab: &Lab) {
    let home = &lab.home;
    set_up_team(home);
    home.shell("mkdir -p src/deep; touch src/deep/a; git add src; git commit -qm first");
    let check = |name: &str, flags: &[&str], words: &[&str]| {
        let prompt = format!("say from-{name}");
        home.ok(&[&["ask", "-n", name, "-a", lab.agent], flags, &[&prompt]].concat());
        assert_has_once(lab, &prompt, words);
    };
    check("subfolder", &["-C", "src/deep"], &[RULE]);
    check("worktree-without-them", &["--worktree"], &[RULE]);

    // The text of the user's own files must arrive as it did before.
    let own = home.file("project/AGENTS.md") + "\nMind OWNWORD.\n";
    home.write("project/AGENTS.md", own);
    home.ok(&["rules"]);
    check("own-text", &[], &[RULE, "OWNWORD"]);
    for (name, folder) in [("below", "project/src"), ("above", ".")] {
        for file in ["CLAUDE.md", "AGENTS.md"] {
            home.write(&format!("{folder}/{file}"), "For this folder.\n");
            check(&format!("{file}-{name}"), &["-C", "src/deep"], &[RULE]);
            std::fs::remove_file(home.path(folder).join(file)).unwrap();
        }
    }
    home.write("home/.claude/CLAUDE.md", "For me.\n");
    home.shell("git add -A; git commit -qm rules; git worktree add -q ../home/linked");
    if lab.agent == "claude" {
        check("in-the-home", &["-C", "~/linked"], &[RULE]);
    }
    home.write("project/CLAUDE.md", "For Claude.\n");
    home.ok(&["rules"]);
    check("own-file", &[], &[RULE]);
}

fn distils_with_no_tools_and_leaves_no_conversation(lab: &Lab) {
    let home = &lab.home;
    configure(home, "\ncapture.outside = true\n");
    set_up_team(home);
    set_up_user(lab);
    let found = json!([
        { "type": "bug", "text": "Port 5433 is taken.", "quote": "say the port is in use" },
        { "type": "bug", "text": "Invented.", "quote": "nobody".repeat(3) },
    ]);
    // The quotation that is invented must not be in the conversation.
    let script = found.to_string().replace("nobodynobody", r"nobod\u0079nobody");
    home.ok(&[
        "ask",
        "-n",
        "it",
        "-a",
        lab.agent,
        &format!("aside {script}\nsay the port is in use"),
    ]);

    assert_has(&home.exits(0, &["knowledge", "distil", "it"]), "does not have its quotation");
    let proposal = entry(home, &the_proposal(home));
    assert_eq!(
        [&proposal["text"], &proposal["quote"]],
        ["Port 5433 is taken.", "say the port is in use"]
    );
    let request: Value = request_with(lab, "That was the record").parse().unwrap();
    let names = offered_tools(&request["tools"]);
    assert_eq!(names, if lab.agent == "codex" { &["message_user"][..] } else { &[] });
    assert!(!request.to_string().contains(RULE));
    assert_eq!(super::json(home, &["history"]).as_array().unwrap().len(), 1);
    assert_eq!(home.shell("ls ../state/questions; ls ../state/sessions | wc -l"), "1\n");
}

fn offered_tools(tools: &Value) -> Vec<&str> {
    match tools {
        Value::Array(items) => items.iter().flat_map(offered_tools).collect(),
        Value::Object(_) if tools["name"].is_string() => Vec::from_iter(tools["name"].as_str()),
        Value::Object(fields) if fields.len() == 1 && tools["type"].is_string() => {
            Vec::from_iter(tools["type"].as_str())
        }
        Value::Object(fields) => fields.values().flat_map(offered_tools).collect(),
        _ => Vec::new(),
    }
}

fn from_sandboxed_claude_to_codex_in_a_clone(kind: &str) {
    let mut lab = users_lab("claude", kind);
    lab.start("it", &[]);
    lab.send("it", &proposing("claude", "The staging database is QUOLLDB."), 0);
    lab.home.ok(&["knowledge", "accept", &the_proposal(&lab.home)]);
    lab.home.ok(&["team", "commit"]);
    as_user(&lab.home, "git clone -q . ../clone");

    lab.agent = "codex";
    let home = &lab.home;
    let ask = ["ask", "-a", "codex", "-C", "../clone", "--sandbox", "none", "-n"];
    let output = home.run(&[&ask[..], &["before", "recall QUOLLDB"]].concat());
    assert_has(&String::from_utf8_lossy(&output.stderr), "agents team trust");
    assert_eq!(succeeded(output), "missing\n");
    home.ok(&["team", "trust", "-C", "../clone"]);
    assert_eq!(home.ok(&[&ask[..], &["after", "recall QUOLLDB"]].concat()), "found\n");
    let search = calling("codex", "search_knowledge", json!({ "query": "staging database" }));
    assert_has(&home.ok(&[&ask[..], &["after", &search]].concat()), "QUOLLDB");
    home.ok(&["rm", "-f", "it"]);
}

#[test]
#[ignore = "needs the real CLIs, bubblewrap and root"]
fn a_fact_goes_from_claude_in_bubblewrap_to_codex_in_a_clone() {
    from_sandboxed_claude_to_codex_in_a_clone("bwrap");
}

#[test]
#[ignore = "needs the real CLIs, Podman and root"]
fn a_fact_goes_from_claude_in_podman_to_codex_in_a_clone() {
    from_sandboxed_claude_to_codex_in_a_clone("podman");
}

#[test]
#[ignore = "needs the real CLIs, and root for a network namespace"]
fn a_persona_goes_along_when_a_conversation_moves_to_another_agent() {
    let lab = Lab::new("claude");
    set_up_team(&lab.home);
    lab.home.ok(&["ask", "-n", "it", "-a", "claude", "--persona", "kind", "say begun"]);
    lab.home.ok(&["resume", "it", "-n", "moved", "-a", "codex"]);
    lab.send("moved", "say after-the-move", 0);
    assert_has_once(&lab, "say after-the-move", &[RULE, PERSONA, FACT]);
    assert_eq!(lab.home.session("moved")["persona"], "kind");

    // A copy of an open conversation keeps its text, and hears only of what is new.
    add(&lab.home, "bug", "Mind LATERWORD.");
    lab.home.ok(&["resume", "moved", "-n", "copy", "--prompt", "say in-the-copy"]);
    until_equal(|| lab.home.session("copy")["turns"].clone(), 1);
    assert_has_once(&lab, "say in-the-copy", &[RULE, PERSONA, FACT, "LATERWORD"]);
}
