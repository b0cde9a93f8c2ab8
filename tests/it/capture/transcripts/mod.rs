//! A capture is what the tool itself would resume: whole across files, without what was undone,
//! with what was typed during a turn, and with the subagents' usage.

pub mod claude;
mod codex;
mod earlier_release;
mod editors;
mod gemini;
mod opencode_and_copilot;
mod real;
mod trees;

use std::io::Write;

use serde_json::Value;

use crate::capture::search;
use crate::harness::*;

/// A home that captures every conversation.
fn capturing() -> Home {
    let home = Home::new();
    home.write("state/config.toml", "capture.outside = true\n");
    home
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn append(home: &Home, path: &str, records: &[Value]) {
    let mut file = std::fs::File::options().append(true).open(home.path(path)).unwrap();
    file.write_all(lines(records).as_bytes()).unwrap();
}

/// The one conversation that has these words.
#[track_caller]
fn only(home: &Home, words: &str) -> Value {
    let found = search(home, words);
    assert_eq!(found.len(), 1, "{found:#?}");
    found[0].clone()
}

fn id(conversation: &Value) -> &str {
    conversation["id"].as_str().unwrap()
}

/// The Markdown of a conversation or a session, as one `Label: text` for each block.
#[track_caller]
fn turns(home: &Home, name: &str) -> Vec<String> {
    let markdown = home.ok(&["export", name, "-o", "-"]);
    let turn = |block: &str| {
        let (label, quoted) = block.split_once("**\n").unwrap();
        let text: Vec<&str> = quoted.lines().filter_map(|line| line.strip_prefix("> ")).collect();
        format!("{label}: {}", text.join("\n"))
    };
    markdown.split("\n**").skip(1).map(turn).collect()
}

#[track_caller]
pub fn prompts(home: &Home, name: &str) -> Vec<String> {
    let turns = turns(home, name);
    turns.iter().filter_map(|turn| turn.strip_prefix("User: ")).map(String::from).collect()
}

fn stored(home: &Home, conversation: &Value, file: &str) -> String {
    home.file(&format!("state/history/{}.sfs/{file}", id(conversation)))
}

/// For each model: `MODEL INPUT OUTPUT CACHE_READS CACHE_WRITES`.
#[track_caller]
fn usage(home: &Home, conversation: &Value) -> Vec<String> {
    let manifest: Value = stored(home, conversation, "manifest.json").parse().unwrap();
    let line = |(model, usage): (&String, &Value)| {
        let count = |kind| usage[format!("{kind}_tokens")].to_string();
        format!("{model} {}", ["input", "output", "cache_read", "cache_write"].map(count).join(" "))
    };
    manifest["metadata"]["usage_by_model"].as_object().into_iter().flatten().map(line).collect()
}

/// The latest line of each, by id.
fn requests(home: &Home, conversation: &Value) -> serde_json::Map<String, Value> {
    let file = stored(home, conversation, "requests.jsonl");
    let all = file.lines().skip(1).map(|line| line.parse::<Value>().unwrap());
    all.map(|request| (id(&request).to_owned(), request)).collect()
}

#[test]
fn an_sfs_file_has_sessionfss_name_for_its_tool_and_json_has_ours() {
    for (ours, theirs) in [
        ("claude", "claude-code"),
        ("roo", "roo-code"),
        ("kilo", "kilo-code"),
        ("gemini", "gemini-cli"),
        ("copilot", "copilot-cli"),
        ("codex", "codex"),
        ("my-cli", "my-cli"),
    ] {
        let home = Home::new();
        for name in [theirs, ours] {
            let manifest = serde_json::json!({ "source": { "tool": name } });
            home.write("project/in/manifest.json", manifest.to_string());
            home.write("project/in/messages.jsonl", r#"{"role": "user", "content": "hello"}"#);
            let id = home.ok(&["import", "in"]);
            assert!(search(&home, "").iter().all(|found| found["tool"] == ours), "{name}");
            home.shell("rm -rf out");
            home.ok(&["export", id.trim(), "-o", "out"]);
            let written: Value = home.file("project/out/manifest.json").parse().unwrap();
            assert_eq!(written["source"]["tool"], theirs);
        }
    }
}
