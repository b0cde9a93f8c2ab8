//! opencode's database and Copilot's events, written as they write them.

use rusqlite::{Connection, params};
use serde_json::json;

use super::*;

const EVENTS: &str = "home/.copilot/session-state/chat/events.jsonl";

fn opencode_turn(database: &Connection, session: &str, time: i64, text: &str) {
    let tokens = json!({ "input": 40, "output": 6, "reasoning": 4, "cache": { "read": 60 } });
    let reply = json!({ "role": "assistant", "modelID": "big", "tokens": tokens });
    for (time, mut info) in [(time, json!({ "role": "user" })), (time + 1, reply)] {
        info["time"] = json!({ "created": time });
        let id = format!("{session}{time}");
        let row = params![id, session, time, info.to_string()];
        database.execute("INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", row).unwrap();
        let part = json!({ "type": "text", "text": text }).to_string();
        database.execute("INSERT INTO part VALUES (?1, ?1, ?2)", [id, part]).unwrap();
    }
}

#[test]
fn opencodes_undo_and_redo_are_followed_and_its_subagents_count() {
    let home = capturing();
    let path = "home/.local/share/opencode/opencode.db";
    home.write(path, "");
    let database = Connection::open(home.path(path)).unwrap();
    let tables = "
        CREATE TABLE session (id, parent_id, directory, title, time_updated, revert);
        CREATE TABLE message (id, session_id, time_created, time_updated, data);
        CREATE TABLE part (id, message_id, data);
        INSERT INTO session VALUES ('s', NULL, '/srv', '', 100, NULL);
        INSERT INTO session VALUES ('t', 's', '/srv', '', 0, NULL)";
    database.execute_batch(tables).unwrap();
    opencode_turn(&database, "s", 10, "one");
    opencode_turn(&database, "s", 20, "two");
    opencode_turn(&database, "t", 30, "help");
    let chat = only(&home, "");
    assert_eq!(usage(&home, &chat), ["big 120 30 180 0"]);

    let revert = |to: Option<&str>| {
        let update =
            "UPDATE session SET revert = ?, time_updated = time_updated + 1 WHERE id = 's'";
        database.execute(update, [to.map(|id| json!({ "messageID": id }).to_string())]).unwrap();
        (only(&home, "")["tokens"].as_u64().unwrap(), prompts(&home, id(&chat)).join(" "))
    };
    assert_eq!(revert(Some("s20")), (50, "one".into()));
    assert_eq!(revert(None), (150, "one two".into()));
    assert_eq!(revert(Some("s10")), (0, String::new()));
}

fn copilot_turn(text: &str) -> [Value; 2] {
    let usage = json!({
        "model": "big",
        "inputTokens": 100,
        "cacheReadTokens": 60,
        "outputTokens": 10,
        "accounting": { "usageId": text },
    });
    [
        json!({ "type": "user.message", "data": { "content": text } }),
        json!({ "type": "session.usage_record", "data": { "usage": usage } }),
    ]
}

#[test]
fn copilots_rewind_is_seen_though_the_file_has_grown_again() {
    let home = capturing();
    home.write(EVENTS, lines(&["one", "two"].map(copilot_turn).concat()));
    let chat = only(&home, "two");
    home.write(EVENTS, lines(&["one", "six", "ten"].map(copilot_turn).concat()));
    assert_eq!(only(&home, "")["tokens"], 150);
    assert_eq!(prompts(&home, id(&chat)), ["one", "six", "ten"]);
    assert_eq!(requests(&home, &chat)["two"]["is_undone"], true);
}

#[test]
fn what_copilot_tells_a_subagent_is_no_prompt_but_its_usage_counts() {
    let home = capturing();
    let mut subagent = copilot_turn("help");
    for event in &mut subagent {
        event["agentId"] = "helper".into();
    }
    home.write(EVENTS, lines(&[copilot_turn("one"), subagent].concat()));
    let chat = only(&home, "");
    assert_eq!(prompts(&home, id(&chat)), ["one"]);
    assert_eq!(usage(&home, &chat), ["big 80 20 120 0"]);
}
