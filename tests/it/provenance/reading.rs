//! What `blame` prints, and the traces of other tools, of old releases and of nobody.

use std::time::{Duration, Instant};

use serde_json::json;

use super::*;

const STORED: &str = include_str!("../../stored/trace-v1/trace.json");

/// The file that the stored trace speaks of, and that trace, in one commit.
fn with_stored_trace() -> Home {
    let home = Home::new();
    repository(&home);
    home.write("project/.agents/traces/stored.json", STORED);
    home.shell("sed -i '1a let sum = 0;' app.txt; git add -A; git commit -qm sum");
    home
}

#[test]
fn a_line_is_told_with_all_that_its_trace_knows() {
    let home = with_stored_trace();
    let guide = include_str!("../../../docs/provenance.md");
    assert_has(
        guide,
        &format!("$ agents blame app.txt:2\n{}```", home.ok(&["blame", "app.txt:2"])),
    );
    assert_eq!(
        home.ok(&["blame", "app.txt:1"]),
        "app.txt:1: one\nunknown: no trace accounts for this line\n"
    );
    let expected = [
        "unknown",
        "  1 | one",
        "claude, model claude-opus-4-5, conversation ses_5d41402abc4b2a76, persona tester, \
         ticket k3v9x2ma, rules 9c56cc51b374",
        "  2 | let sum = 0;",
        "unknown",
        "  3 | let total = old_sum(items);",
        "  4 | three",
    ];
    assert_eq!(Vec::from_iter(home.ok(&["blame", "app.txt"]).lines()), expected);
    let ranges = blame(&home, &["app.txt"]);
    assert_eq!([&ranges[0]["known"], &ranges[1]["known"]], [false, true]);
    assert_eq!([&ranges[1]["ticket"], &ranges[1]["rules_version"]], ["k3v9x2ma", "9c56cc51b374"]);
    assert_eq!([&ranges[2]["start_line"], &ranges[2]["end_line"]], [3, 4]);
}

#[test]
fn a_bad_file_or_line_is_named() {
    let home = with_stored_trace();
    home.shell("mkdir folder; mkfifo pipe; touch ../home/loose; echo x >odd:1");
    for (target, error) in [
        ("missing", "cannot read missing"),
        ("folder", "folder is a folder"),
        ("pipe", "not a regular file"),
        ("../home/loose", "in no git repository"),
        ("app.txt:5", "app.txt has 4 lines, and no line 5"),
        ("app.txt:0", "no line 0"),
    ] {
        assert_has(&home.exits(1, &["blame", target]), error);
    }
    assert_eq!(marks(&home, "odd:1:"), ".");
}

#[test]
fn neither_a_file_nor_a_trace_reaches_the_terminal_live() {
    let home = with_stored_trace();
    home.write("project/.agents/traces/stored.json", STORED.replace("tester", r"\u001b[2J\n"));
    home.shell(r"printf '\033]0;title\007\n' >>app.txt");
    for target in ["app.txt", "app.txt:2", "app.txt:5"] {
        assert!(!home.ok(&["blame", target]).contains(['\x1b', '\x07']));
    }
}

#[test]
fn a_broken_trace_is_named_and_costs_only_itself() {
    let home = with_stored_trace();
    home.write("project/.agents/traces/cut.json", &STORED[..100]);
    home.write("project/.agents/traces/other.json", "[]");
    home.write("project/.agents/traces/README.md", "Not a trace.");
    home.shell("cd .agents/traces; ln -s stored.json link.json; mkfifo pipe.json");
    let warnings = home.exits(0, &["blame", "app.txt"]);
    for name in ["cut.json:3: it is no Agent Trace record", "other.json", "link.json", "pipe.json"]
    {
        assert_has(&warnings, name);
    }
    assert_eq!(warnings.lines().count(), 4);
    assert_eq!(marks(&home, "app.txt"), ".+..");

    home.shell("mv .agents/traces elsewhere; ln -s ../elsewhere .agents/traces");
    assert_has(&home.exits(0, &["blame", "app.txt"]), ".agents/traces: it is a link");
    assert_eq!(marks(&home, "app.txt"), "....");
}

#[test]
fn another_tools_trace_counts_in_the_commit_that_it_describes() {
    let home = Home::new();
    repository(&home);
    let trace = |first: u32, last: u32| {
        let human = json!({ "start_line": 6, "end_line": 6, "contributor": { "type": "human" } });
        let model = json!({ "start_line": first, "end_line": last, "content_hash": "murmur3:9f" });
        let conversation = json!({
            "url": "https://tool.example/conversations/7",
            "contributor": { "type": "ai", "model_id": "acme/small" },
            "ranges": [model, human],
        });
        json!({
            "version": "0.1.0",
            "id": "550e8400-e29b-41d4-a716-446655440000",
            "timestamp": "2026-01-23T14:30:00+01:00",
            "tool": { "name": "acme" },
            "files": [{ "path": "app.txt", "conversations": [conversation] }],
            "metadata": { "agents": ["its own"] },
        })
    };
    home.shell("seq 3 >>app.txt; git commit -qam three");
    let mut named = trace(1, u32::MAX);
    named["vcs"] = json!({ "type": "git", "revision": home.shell("git rev-parse HEAD").trim() });
    home.write("project/.agents/traces/named.json", named.to_string());
    home.shell("git add -A; git commit -qm trace");
    home.write("project/.agents/traces/along.json", trace(7, 7).to_string());
    home.shell("seq 8 9 >>app.txt; git add -A; git commit -qm two; sed -i '1i top' app.txt");

    assert_eq!(marks(&home, "app.txt"), "....++.+.");
    let found = &blame(&home, &["app.txt:5"])[0];
    assert_eq!([&found["tool"], &found["model"]], ["acme", "acme/small"]);
    assert_eq!(found["conversation_id"], "https://tool.example/conversations/7");
    home.shell("git commit -qam top; git clone -q --depth 1 file://$PWD ../shallow");
    assert_eq!(marks(&home, "../shallow/app.txt"), ".........");
}

#[test]
fn ten_thousand_traces_take_no_long_time() {
    let home = with_stored_trace();
    for number in 0..10_000 {
        let trace = STORED.replace("app.txt", &format!("src/{number}.txt"));
        home.write(&format!("project/.agents/traces/{number}.json"), trace);
    }
    let began = Instant::now();
    assert_eq!(marks(&home, "app.txt"), ".+..");
    assert!(began.elapsed() < Duration::from_secs(10), "{:?}", began.elapsed());
}
