//! Writes conversations as each tool stores them.

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::CLAUDE;
use crate::harness::*;

const EXTENSIONS: &str = "home/.config/Code/User/globalStorage";
const CURSOR_PROMPT: &str = "<user_query>say hello</user_query>";

fn database(home: &Home, path: &str, schema: &str) -> Connection {
    home.write(path, "");
    let database = Connection::open(home.path(path)).unwrap();
    database.execute_batch(schema).unwrap();
    database
}

/// Writes a chat of Cursor's CLI as it stands now. Its blobs are named after their content.
pub fn cursor_chat(db: &Connection, messages: &[Value]) {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let put = |data: &[u8]| {
        let id = crc32fast::hash(data).to_be_bytes().repeat(8);
        db.execute("REPLACE INTO blobs VALUES (?, ?)", params![hex(&id), data]).unwrap();
        id
    };
    // The root is a protobuf, with the id of each message in field 1 and the folder in field 9.
    let mut root = Vec::new();
    for message in messages {
        root.extend([0x0a, 32]);
        root.extend(put(message.to_string().as_bytes()));
    }
    root.extend(b"\x4a\x0ffile:///srv/app");
    let about = json!({ "name": "title", "createdAt": 5, "latestRootBlobId": hex(&put(&root)) });
    db.execute("REPLACE INTO meta VALUES ('0', ?)", [hex(about.to_string().as_bytes())]).unwrap();
}

pub fn cursor_database(home: &Home) -> Connection {
    let tables =
        "CREATE TABLE blobs (id PRIMARY KEY, data); CREATE TABLE meta (key PRIMARY KEY, value)";
    database(home, "home/.cursor/chats/w/4/store.db", tables)
}

fn recorded(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("transcripts/{name}"))).unwrap()
}

fn command() -> Value {
    json!({ "command": "touch a.txt; echo made" })
}

fn text_blocks(text: &str) -> Value {
    json!([{ "type": "text", "text": text }])
}

fn tool_result() -> Value {
    json!({ "type": "tool_result", "tool_use_id": "t", "content": text_blocks("made") })
}

/// A prompt, a call and its result, as Anthropic's API has them.
fn messages(prompt: &str, result: Value) -> Vec<Value> {
    let call = json!([
        { "type": "thinking", "thinking": "hm\u{2028}" },
        { "type": "tool_use", "id": "t", "name": "Bash", "input": command() },
    ]);
    vec![
        json!({ "role": "user", "content": text_blocks(prompt) }),
        json!({ "role": "assistant", "usage": { "inputTokens": 7 }, "content": call }),
        json!({ "role": "user", "content": [result] }),
    ]
}

fn write_opencode_database(home: &Home, tool: &str) {
    let tables = "
        CREATE TABLE session (id, parent_id, directory, title, time_updated);
        INSERT INTO session VALUES ('s', NULL, '/srv/app', 'title', 5);
        CREATE TABLE message (id, session_id, time_created, time_updated, data);
        CREATE TABLE part (id, message_id, data)";
    let db = database(home, &format!("home/.local/share/{tool}/{tool}.db"), tables);
    let export: Value = recorded("opencode.json").parse().unwrap();
    for (index, message) in export["messages"].as_array().unwrap().iter().enumerate() {
        let id = index.to_string();
        let row = params![id, message["info"].to_string()];
        db.execute("INSERT INTO message VALUES (?1, 's', ?1, 5, ?2)", row).unwrap();
        for part in message["parts"].as_array().unwrap() {
            let row = params![part["id"].as_str(), id, part.to_string()];
            db.execute("INSERT INTO part VALUES (?, ?, ?)", row).unwrap();
        }
    }
}

fn write_amp_thread(home: &Home) {
    let result = json!({
        "type": "tool_result",
        "toolUseID": "t",
        "run": { "status": "done", "result": { "output": "made" } },
    });
    let thread = json!({
        "created": 5,
        "env": { "initial": { "trees": [{ "uri": "file:///srv/my%20app" }] } },
        "messages": messages("say hello", result),
    });
    home.write("home/.local/share/amp/threads/T-1.json", thread.to_string());
}

/// For Cline's CLI, and for its extension and the two forks of that.
fn write_cline_tasks(home: &Home) {
    let session = json!({ "messages": messages("say hello", tool_result()) });
    home.write("home/.cline/data/sessions/1/1.messages.json", session.to_string());
    let task = json!(messages("<task>\nsay hello\n</task>", tool_result()));
    for extension in ["saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline", "kilocode.kilo-code"]
    {
        let path = format!("{EXTENSIONS}/{extension}/tasks/2/api_conversation_history.json");
        home.write(&path, task.to_string());
    }
}

fn write_cursor_transcript(home: &Home) {
    let line =
        |message: &Value| format!("{}\n", json!({ "role": message["role"], "message": message }));
    let lines: String = messages(CURSOR_PROMPT, tool_result()).iter().map(line).collect();
    home.write("home/.cursor/projects/p/agent-transcripts/3/3.jsonl", lines);
}

fn write_cursor_editor_chat(home: &Home) {
    let tables = "
        CREATE TABLE cursorDiskKV (key, value);
        INSERT INTO cursorDiskKV VALUES ('composerData:null', NULL)";
    let db = database(home, "home/.config/Cursor/User/globalStorage/state.vscdb", tables);
    let headers = json!([{ "bubbleId": "z" }, { "bubbleId": "a" }]);
    let call = json!({
        "toolCallId": "t",
        "name": "run",
        "params": command().to_string(),
        "result": "made",
    });
    let rows = [
        ("composerData:c", json!({ "createdAt": 5, "fullConversationHeadersOnly": headers })),
        ("bubbleId:c:z", json!({ "type": 1, "text": "say hello" })),
        ("bubbleId:c:a", json!({ "type": 2, "toolFormerData": call })),
        ("bubbleId:other:b", json!({ "type": 1, "text": "say hello" })),
    ];
    for (key, value) in rows {
        let row = params![key, value.to_string()];
        db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", row).unwrap();
    }
}

fn write_cursor_cli_chat(home: &Home) {
    let call =
        json!({ "type": "tool-call", "toolCallId": "t", "toolName": "Shell", "args": command() });
    let result = json!({ "type": "tool-result", "toolCallId": "t", "result": "made" });
    let messages = [
        json!({ "role": "user", "content": CURSOR_PROMPT }),
        json!({ "role": "assistant", "content": [call] }),
        json!({ "role": "tool", "content": [result] }),
    ];
    cursor_chat(&cursor_database(home), &messages);
}

/// In each format, a conversation that says `say hello` and runs `touch a.txt; echo made`. The five
/// CLIs' are recorded; the others are written to their descriptions.
pub fn every_format() -> Home {
    let home = Home::new();
    home.write("state/config.toml", "capture.outside = true\n");
    home.write(CLAUDE, recorded("claude.jsonl"));
    home.write("home/.codex/sessions/2026/12/25/rollout-x.jsonl", recorded("codex.jsonl"));
    home.write("home/.gemini/tmp/p/chats/session-x.jsonl", recorded("gemini.jsonl"));
    home.write("home/.copilot/session-state/b548/events.jsonl", recorded("copilot.jsonl"));
    write_opencode_database(&home, "opencode");
    write_opencode_database(&home, "kilo");
    write_amp_thread(&home);
    write_cline_tasks(&home);
    write_cursor_transcript(&home);
    write_cursor_editor_chat(&home);
    write_cursor_cli_chat(&home);
    home
}
