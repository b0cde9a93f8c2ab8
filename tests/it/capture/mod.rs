//! Capturing every tool's conversations, and searching them.

mod archives;
mod formats;
mod secrets;
pub mod transcripts;
mod usage;

use std::io::Write;

use serde_json::{Value, json};

use self::formats::{cursor_chat, cursor_database, every_format};
use crate::harness::*;

pub const CLAUDE: &str = "home/.claude/projects/p/629d7abe.jsonl";

/// A line of Claude Code's transcript.
pub fn prompt(text: &str) -> String {
    let record = json!({
        "type": "user",
        "cwd": "/srv/app",
        // Always of one length, so that a test can write a file again with more at its end.
        "timestamp": format!("{:.6}", jiff::Timestamp::now()),
        "message": { "role": "user", "content": text },
    });
    format!("{record}\n")
}

pub fn search(home: &Home, query: &str) -> Vec<Value> {
    serde_json::from_str(&home.ok(&["history", query, "--json"])).unwrap()
}

fn append(home: &Home, path: &str, text: &str) {
    let mut file = std::fs::File::options().append(true).open(home.path(path)).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

#[test]
fn every_reader_gives_the_prompt_the_call_and_its_result_once() {
    let home = every_format();
    let found = search(&home, "HELLO a.txt");
    let mut tools: Vec<&str> = found.iter().map(|found| found["tool"].as_str().unwrap()).collect();
    tools.sort();
    assert_eq!(
        tools.join(" "),
        "amp claude cline cline codex copilot cursor cursor cursor gemini kilo kilo opencode roo"
    );
    for conversation in &found {
        home.ok(&["export", conversation["id"].as_str().unwrap(), "-o", "out.md"]);
        let text = home.file("project/out.md");
        let counts = [
            "**User**\n> say hello\n",
            "**\n> touch a.txt; echo made\n",
            "**Result**",
            "_context>\n> This",
        ]
        .map(|part| text.matches(part).count());
        assert_eq!(counts, [1, 1, 1, 0], "{text}");
        assert_has(text.split_once("**Result**").unwrap().1, "made");
        if ["claude", "codex", "gemini", "copilot", "opencode"]
            .contains(&conversation["tool"].as_str().unwrap())
        {
            assert_eq!(conversation["tokens"], 440, "{conversation}");
        }
    }
    assert!(found.iter().any(|found| found["dir"] == "/srv/my app"));
    assert!(search(&home, "hello absent").is_empty());
}

#[test]
fn a_file_is_followed_and_damage_costs_only_itself() {
    let home = Home::new();
    home.write(CLAUDE, prompt("first words 日本語"));
    assert!(search(&home, "").is_empty());
    home.start("one", "exec cat");
    let window = home.attach("one");
    window
        .prefix("r")
        .wait_for("Also keep those")
        .send("y")
        .wait_for("app · claude")
        .send("firs")
        .wait_for("│ first words");

    let line = prompt("second thought");
    let stored = || home.shell("cat ../state/history/*/messages.jsonl");
    append(
        &home,
        CLAUDE,
        &format!("{{torn\n{{\"type\": \"novel\"}}\n{}{}", prompt("middle"), &line[..30]),
    );
    until_equal(|| stored().contains("middle"), true);
    append(&home, CLAUDE, &line[30..]);
    until_equal(|| stored().lines().count(), 3);
    home.write("home/.local/share/amp/threads/T-1.json", "{broken");
    assert_eq!(search(&home, "second 本語").len(), 1);
    let report = home.ok(&["doctor"]);
    for part in ["629d7abe.jsonl: the record at byte", "T-1.json", "captured conversations take"] {
        assert_has(&report, part);
    }

    home.ok(&["server", "stop"]);
    home.shell("rm -r ../home/.claude/projects/p/* ../state/history/index.db*");
    let id = search(&home, "thought")[0]["id"].as_str().unwrap().to_owned();
    home.ok(&["forget", &id]);
    home.write(CLAUDE, prompt("thought again"));
    assert!(search(&home, "").is_empty());
    assert_eq!(home.shell("grep -rla thought ../state/history || true"), "");
}

#[test]
fn a_database_is_read_on_from_where_it_stood_unless_it_was_rewound() {
    let home = Home::new();
    home.write("state/config.toml", "capture.outside = true\n");
    let db = cursor_database(&home);
    let holds = |words: &str| {
        let message = |word| json!({ "role": "user", "content": word });
        cursor_chat(&db, &words.split(' ').map(message).collect::<Vec<_>>());
        let stored = || {
            let lines = home.shell("cat ../state/history/*/messages.jsonl || true");
            let text = |line: &str| {
                line.parse::<Value>().ok()?["content"][0]["text"].as_str().map(String::from)
            };
            lines.lines().filter_map(text).collect::<Vec<_>>().join(" ")
        };
        until_equal(stored, words.to_owned());
    };
    home.ok(&["ls"]);
    holds("one two three four");
    // Only a second reading of the first record would meet this.
    let spoil = r#"
        CREATE TRIGGER spoil AFTER INSERT ON blobs WHEN instr(new.data, '"one"')
        BEGIN UPDATE blobs SET data = '' WHERE id = new.id; END"#;
    db.execute_batch(spoil).unwrap();
    holds("one two three four five six");
    holds("one two three four five changed");
    db.execute_batch("DROP TRIGGER spoil").unwrap();
    holds("one rewound");
    assert_eq!(search(&home, "rewound").len(), 1);
    assert!(search(&home, "three").is_empty());
}

#[test]
fn captures_at_the_same_time_double_nothing() {
    let home = Home::new();
    home.write("state/config.toml", "capture.outside = true\n");
    let lines: Vec<String> = (0..30).map(|n| prompt(&format!("line{n}"))).collect();
    home.write(CLAUDE, &lines[0]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for _ in 0..10 {
                    search(&home, "");
                }
            });
        }
        for line in &lines[1..] {
            append(&home, CLAUDE, line);
            search(&home, "");
        }
    });
    until_equal(|| search(&home, "line29").len(), 1);
    assert_eq!(home.shell("cat ../state/history/*/messages.jsonl").lines().count(), 30);
}

#[test]
fn capture_is_limited_by_tool_folder_and_age() {
    for (setting, left) in [
        ("skip_tools = ['Claude']", 0),
        ("skip_dirs = ['/srv']", 0),
        ("max_days = 30", 1),
        ("max_days = 99999", 2),
    ] {
        let home = Home::new();
        home.write("state/config.toml", format!("[capture]\noutside = true\n{setting}"));
        home.write(CLAUDE, prompt("new"));
        home.write(
            "home/.claude/projects/p/old.jsonl",
            prompt("old").replace("\"timestamp\":\"20", "\"timestamp\":\"19"),
        );
        assert_eq!(search(&home, "").len(), left, "{setting}");
    }
}
