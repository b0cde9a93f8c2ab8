//! The stories that every built-in agent shares. The list at the end says which agent is tested
//! for what, and `docs/agents.md` shows that list.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Lab, with_agents};
use crate::awkward::prompts_since;
use crate::capture::transcripts::prompts;
use crate::harness::*;

fn state(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &["--size", "60x24"]);
    assert_eq!(home.session("it")["state"], "starting");
    home.wait_until("it", "idle");
    let state = || {
        let session = home.session("it");
        json!([session["state"], session["turns"], session["failed"]])
    };
    assert_eq!(state(), json!(["idle", 0, false]));

    // The start of this reply leaves the screen, and a new server has to find out the state.
    home.ok(&["send", "it", "slow 600"]);
    // Qwen Code shows only that start, and the seconds.
    let is_cut = lab.agent == "qwen";
    home.wait_for("it", if is_cut { r"\(1\ds" } else { r"tick 2[2-9]\b" });
    kill(pid(&home.server()["pid"]));
    home.wait_for("it", if is_cut { r"\([2-5]\ds" } else { r"tick [4-9]\d\b" });
    assert_eq!(state(), json!(["working", 0, false]));
    lab.interrupt("it");
    assert_eq!(state(), json!(["idle", 1, false]));

    if lab.agent == "qwen" {
        // It has put the prompt back into its box.
        assert_has(&home.exits(1, &["send", "it", "say no"]), "has unsent text");
        home.ok(&["keys", "it", "ctrl-u"]);
    }
    lab.send("it", "fail 400", 1);
    assert_eq!(state(), json!(["idle", 2, true]));
    let words = if lab.agent == "vibe" { "400 Bad Request" } else { "the mock refuses" };
    assert_has(&home.session("it")["reason"].to_string(), words);
    lab.send("it", "say Do you want to proceed? 1. Yes", 0);
    assert_eq!(state(), json!(["idle", 3, false]));
}

fn prompts_arrive(lab: &Lab) {
    let home = &lab.home;
    let first = "-first\nsay @nobody";
    lab.start("it", &[&format!("--prompt={first}")]);
    until_equal(|| home.session("it")["turns"].clone(), 1);
    let many_lines = (0..300).map(|n| format!("line <{n}>,  x\n\n  ")).collect::<String>() + "end";
    let later = ["slow 2", "one\ntwo\nthree", &many_lines, "/etc/hosts is wrong", "thank @nobody"];
    for prompt in later {
        succeeded(home.pipe(&["send", "it", "--queue", "-"], prompt));
    }
    lab.send("it", "say 日本語", 0);
    assert_eq!(home.session("it")["turns"], 7);

    let sent = [&[first][..], &later, &["say 日本語"]].concat();
    let arrived = prompts_since(lab, 0).concat();
    let arrived = arrived.iter().map(|text| as_typed(text)).filter(|text| sent.contains(text));
    assert_eq!(arrived.collect::<Vec<_>>(), sent);
}

/// Without the tag that Cline puts around a prompt, and the space that may be added to its end.
pub fn as_typed(text: &str) -> &str {
    let inside = text.strip_prefix("<user_input mode=\"act\">");
    let text = inside.and_then(|rest| rest.strip_suffix("</user_input>")).unwrap_or(text);
    text.strip_suffix(' ').unwrap_or(text)
}

/// Cline asks only if it is told to.
pub fn start_asking(lab: &Lab, flags: &[&str]) {
    let asking: &[&str] = if lab.agent == "cline" { &["--", "--auto-approve=false"] } else { &[] };
    lab.start("it", &[flags, asking].concat());
}

fn approvals(lab: &Lab) {
    let home = &lab.home;
    start_asking(lab, &[]);
    // It is wider than the screen, and a wrap would lose some of its blanks.
    let command = format!("touch   once # {}end", "and so on ".repeat(24));
    for (answer, turns) in [("allow", 1), ("deny", 2)] {
        lab.send("it", &format!("run {command}"), 3);
        until_equal(|| home.session("it")["dialog"]["command"].clone(), command.as_str());
        assert_has(&home.exits(1, &["send", "it", "say no"]), "waiting for an answer");
        home.ok(&["answer", "it", answer]);
        home.wait_until("it", "idle");
        assert_eq!(std::fs::remove_file(home.path("project/once")).is_ok(), answer == "allow");
        assert_eq!(home.session("it")["turns"], turns);
    }
    lab.send("it", "say fine", 0);
}

fn resume(lab: &Lab) {
    let home = &lab.home;
    lab.start("one", &["--prompt", "say zebrafig"]);
    until_equal(|| home.session("one")["turns"].clone(), 1);
    lab.start("two", &[]);
    lab.send("two", "say oldmango", 0);
    lab.send("two", if lab.agent == "pi" { "/new" } else { "/clear" }, 0);
    lab.send("two", "say quollnut", 0);
    lab.start("unused", &[]);
    home.wait_until("unused", "idle");
    lab.cut_power();

    for (name, own) in [("one", "zebrafig"), ("two", "quollnut"), ("unused", "")] {
        home.ok(&["restart", name]);
        let prompt = format!("recall {own}-{name}");
        lab.send(name, &prompt, 0);
        let requests = home.file("requests");
        let request = requests.lines().filter(|line| line.contains(&prompt));
        let request = request.max_by_key(|line| line.len()).unwrap();
        for word in ["zebrafig", "oldmango", "quollnut"] {
            let count = request.matches(&format!("say {word}")).count();
            assert_eq!(count, usize::from(word == own), "{name} and {word}");
        }
        home.ok(&["stop", name]);
    }
}

fn start_in_sandbox(lab: &Lab) {
    lab.start("it", &["--sandbox", "bwrap", "--network", "allowlist"]);
    if lab.agent == "cline" {
        lab.home.ok(&["allow", "it", "127.0.0.2:8099"]);
    }
}

fn sandbox(lab: &Lab) {
    let home = &lab.home;
    home.write("home/private", "");
    start_in_sandbox(lab);
    lab.send("it", &format!("run touch made; cp {} seen", home.path("home/private").display()), 0);
    assert!(home.path("project/made").exists(), "{}", home.ok(&["read", "it"]));
    assert!(!home.path("project/seen").exists());
    home.ok(&["restart", "it"]);
    lab.send("it", "recall seen", 0);
    home.wait_for("it", r"\bfound\b");
}

fn capture(lab: &Lab) {
    let home = &lab.home;
    // Its requests for these have tools, but are in no transcript.
    lab.set(".qwen/settings.json", &["ui", "enableFollowupSuggestions"], false.into());
    // In a sandbox, the command runs unasked.
    start_in_sandbox(lab);
    let sent = ["run echo $((6 * 7))", "two lines\nsay zebrafig"];
    for prompt in sent {
        lab.send("it", prompt, 0);
    }
    assert_eq!(home.ok(&["read", "it", "--last"]).trim(), "zebrafig");
    until_equal(
        || prompts(home, "it").iter().map(|it| it.trim_end().into()).collect::<Vec<String>>(),
        sent,
    );
    let markdown = home.ok(&["export", "it", "-o", "-"]);
    let (_, result) = markdown.split_once("**Result").unwrap();
    assert_has(result.split("\n**").next().unwrap(), "42");
    // The mock counts 110 for each request. Those without tools, as for a title, are in no transcript.
    eventually(|| {
        let (tokens, requests) = (&home.session("it")["tokens"], prompts_since(lab, 0).len());
        if *tokens == 110 * requests { Ok(()) } else { Err(format!("{tokens} in {requests}")) }
    });
}

fn headless(lab: &Lab) {
    let ask = |name, text: &str| {
        let prompt = format!("Please\n{text}");
        let outcome = lab.home.ok(&["ask", "-n", name, "-a", lab.agent, "--json", &prompt]);
        outcome.parse::<Value>().unwrap()["reply"].clone()
    };
    assert_eq!(ask("one", "say zebrafig"), "zebrafig");
    lab.cut_power();
    assert_eq!(ask("one", "recall zebrafig"), "found");
    assert_eq!(ask("two", "recall zebrafig"), "missing");
}

/// Makes the tests, and `TESTED`: each column of the table in the docs, with its agents.
macro_rules! suite {
    ($($column:literal, $story:ident: $($agent:ident),*;)*) => {
        with_agents! { $($story: $($agent),*;)* }
        const TESTED: &[(&str, &[&str])] = &[$(($column, &[$(stringify!($agent)),*])),*];
    };
}

suite! {
    "State", state: claude, codex, gemini, copilot, opencode, pi, kilo, qwen, vibe, cline;
    "Prompts", prompts_arrive: claude, codex, gemini, copilot, opencode, pi, kilo, qwen, vibe, cline;
    "Approvals", approvals: claude, codex, gemini, copilot, opencode, kilo, qwen, vibe, cline;
    "Resume", resume: claude, codex, gemini, copilot, opencode, pi, kilo, qwen, vibe, cline;
    "Sandbox", sandbox: claude, codex, gemini, copilot, opencode, pi, kilo, qwen, vibe, cline;
    "Capture", capture: claude, codex, gemini, copilot, opencode, pi, kilo, qwen, cline;
    "Headless", headless: claude, codex, gemini, copilot, opencode, pi, kilo, qwen, vibe, cline,
        openclaw, kimi, hermes;
}

pub fn tested_agents() -> BTreeSet<&'static str> {
    TESTED.iter().flat_map(|(_, agents)| agents.iter().copied()).collect()
}

#[test]
fn the_table_in_the_docs_is_that_of_the_suite() {
    let catalog = super::built_in_agents();
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let columns = TESTED.iter().map(|(column, _)| column.to_string());
    let mut table = row(["Agent".into(), "Version".into()].into_iter().chain(columns).collect());
    table += &format!("{}|\n", "|---".repeat(TESTED.len() + 2));
    for name in tested_agents() {
        let mut cells = vec![format!("`{name}`"), catalog.get(name).unwrap().tested.join(", ")];
        let mark = |agents: &[&str]| if agents.contains(&name) { "yes" } else { "–" };
        cells.extend(TESTED.iter().map(|(_, agents)| mark(agents).into()));
        table += &row(cells);
    }
    let docs = std::fs::read_to_string(fixture("../docs/agents.md")).unwrap();
    assert!(docs.contains(&format!("\n\n{table}\n")), "docs/agents.md should have:\n{table}");
}
