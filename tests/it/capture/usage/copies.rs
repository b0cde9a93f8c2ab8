//! A request counts once, however many files repeat it.

use super::*;
use crate::real_agents::{Lab, with_agents};

const OPUS: &str = "claude-opus-4-5-20251101";
const THREAD: &str = "01900000-0000-7000-8000-000000000001";
const FORK: &str = "01900000-0000-7000-8000-000000000002";

fn claude_reply(id: &str, output_tokens: u64) -> Value {
    let usage = json!({
        "input_tokens": 3,
        "output_tokens": output_tokens,
        "cache_read_input_tokens": 5000,
        "cache_creation_input_tokens": 700,
        "cache_creation": { "ephemeral_5m_input_tokens": 300, "ephemeral_1h_input_tokens": 400 },
    });
    let mut record = reply(id, NOON, OPUS, usage);
    record["requestId"] = format!("for {id}").into();
    record
}

/// `main` has 1 + 10 tokens of output, its subagent 100, and its fork 1000 more.
fn write_claude(home: &Home) {
    let shared = [claude_reply("one", 1), claude_reply("two", 2), claude_reply("two", 10)];
    write_chat(home, "main", &shared);
    let mut aside = [claude_reply("two", 10), claude_reply("aside", 100)];
    aside[0]["requestId"] = "replayed".into();
    for record in &mut aside {
        record["isSidechain"] = true.into();
    }
    home.write(&format!("{PROJECT}/main/subagents/agent-a.jsonl"), lines(&aside));
    write_chat(home, "offshoot", &[&shared[..], &[claude_reply("three", 1000)]].concat());
}

fn codex_record(time: &str, kind: &str, payload: Value) -> Value {
    json!({ "type": kind, "timestamp": time, "payload": payload })
}

fn codex_header(time: &str, thread: &str, parent: Option<&str>) -> Value {
    let about = json!({ "id": thread, "cwd": "/srv/app", "forked_from_id": parent });
    codex_record(time, "session_meta", about)
}

/// As an older Codex writes it: with only running totals, each of them twice.
fn codex_turn(time: &str, number: u64) -> Vec<Value> {
    let counts = |turns: u64| {
        json!({
            "input_tokens": 100 * turns,
            "cached_input_tokens": 60 * turns,
            "output_tokens": 10 * turns,
            "total_tokens": 110 * turns,
        })
    };
    let info = json!({ "total_token_usage": counts(number), "last_token_usage": counts(1) });
    let count = codex_record(time, "event_msg", json!({ "type": "token_count", "info": info }));
    let prompt = json!({ "type": "message", "role": "user", "content": "go on" });
    let model = codex_record(time, "turn_context", json!({ "model": "gpt-5.2" }));
    vec![model, codex_record(time, "response_item", prompt), count.clone(), count]
}

/// Two turns, in the archive. A fork replays them a day later, and then has one of its own.
fn write_codex(home: &Home) {
    let forked = "2026-03-02T12:00:00Z";
    let start = |first, second| {
        let header = codex_header(first, THREAD, None);
        [vec![header], codex_turn(first, 1), codex_turn(second, 2)].concat()
    };
    let header = codex_header(forked, FORK, Some(THREAD));
    let own_turn = codex_turn("2026-03-02T12:05:00Z", 3);
    let fork = [vec![header], start(forked, forked), own_turn].concat();
    let path = format!("home/.codex/sessions/2026/03/02/rollout-2026-03-02T12-00-00-{FORK}.jsonl");
    home.write(&path, lines(&fork));
    let path = format!("home/.codex/archived_sessions/rollout-2026-03-01T12-00-00-{THREAD}.jsonl");
    home.write(&path, lines(&start(NOON, "2026-03-01T12:05:00Z")));
}

#[test]
fn a_fork_and_a_subagent_of_claude_add_only_their_own_requests() {
    let home = capturing();
    write_claude(&home);
    let sessions = || table(&home, &["--by", "session"], &["title", "requests", "output"]);
    assert_eq!(sessions(), ["offshoot 1 1000", "main 3 111"]);

    // A rewind takes the turn out of the conversation, but it was paid for.
    let path = format!("{PROJECT}/main.jsonl");
    let mut again = claude_reply("four", 10_000);
    again["parentUuid"] = "anew".into();
    home.write(&path, home.file(&path) + &lines(&[user("1>anew", "anew"), again]));
    assert_eq!(sessions(), ["main 4 10111", "offshoot 1 1000"]);

    // The tools delete their old files, and the index may go too.
    home.ok(&["server", "stop"]);
    home.shell("rm -r ../home/.claude ../state/history/index.db*");
    assert_eq!(table(&home, &["--by", "model"], &["requests", "output"]), ["5 11111"]);
}

#[test]
fn a_fork_of_codex_that_replays_its_parent_with_new_times_adds_only_its_own_turn() {
    let mut home = capturing();
    home.set("TZ", "UTC0");
    write_codex(&home);
    let days = |flags| table(&home, flags, &["key", "input", "cache_read", "output"]);
    assert_eq!(days(&[]), ["2026-03-01 80 120 20", "2026-03-02 40 60 10"]);
    assert_eq!(days(&["--since", "2026-03-02"]), ["2026-03-02 40 60 10"]);
}

#[test]
#[ignore = "needs ccusage, and a network namespace"]
fn tokens_and_cost_are_those_of_ccusage() {
    let mut home = Home::new();
    home.set("PATH", std::env::var("PATH").unwrap());
    write_claude(&home);
    write_codex(&home);
    let mut compare = home.tool("python3");
    compare.arg(fixture("../benches/usage.py")).arg(AGENTS).arg(home.path("home"));
    let output = compare.finish();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}{}", String::from_utf8_lossy(&output.stderr));
    assert_has(&report, "7 requests on 2 days");
}

fn a_resume_and_a_fork_count_once(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &[]);
    lab.send("it", "say one", 0);
    home.ok(&["restart", "it"]);
    lab.send("it", "say two", 0);
    until_equal(|| outputs(home, &["--by", "session"]), ["it 20"]);
    home.ok(&["resume", "it", "-n", "fork"]);
    lab.send("fork", "say three", 0);
    until_equal(|| outputs(home, &["--by", "session"]), ["it 20", "fork 10"]);
}

with_agents! {
    a_resume_and_a_fork_count_once: claude, codex;
}
