//! The database of opencode, and of its fork Kilo Code.

use anyhow::Result;
use rusqlite::{Connection, Row, Statement};
use serde_json::Value;

use super::{
    Records, Sink, first, json_column, role, text, to_messages, tool_call, tool_result, usage,
};
use crate::conversation::{Block, Meta, TranscriptFile};

/// All but the subagents', each with the time of its last change.
const SESSIONS: &str = "
    SELECT id, directory, title, max(
        time_updated,
        coalesce((SELECT max(time_updated) FROM message WHERE session_id = session.id), 0))
    FROM session WHERE parent_id IS NULL";
const MESSAGES: &str =
    "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id";
const PARTS: &str = "SELECT data FROM part WHERE message_id = ? ORDER BY id";

pub fn read(database: &Connection, _: &TranscriptFile, sink: &mut dyn Sink) -> Result<()> {
    let mut sessions = database.prepare(SESSIONS)?;
    let sessions: Vec<Meta> = sessions.query_map([], read_session)?.flatten().collect();
    let mut messages = database.prepare(MESSAGES)?;
    let mut parts = database.prepare(PARTS)?;
    for meta in sessions {
        if !sink.wants(&meta.native, meta.updated) {
            continue;
        }
        let listed: Vec<(String, Value)> = messages
            .query_map([&meta.native], |row| Ok((row.get(0)?, json_column(row, 1)?)))?
            .flatten()
            .collect();
        let keys = listed.iter().map(|(id, info)| format!("{id} {}", info["time"])).collect();
        let read = &mut |index: usize| {
            let (id, info) = &listed[index];
            let content = blocks_of_message(&mut parts, id);
            let time = &info["time"]["created"];
            let usage = usage(&info["tokens"]);
            to_messages(role(&info["role"]), time, content, usage, &info["modelID"])
        };
        sink.take(Records { meta, keys, read });
    }
    Ok(())
}

fn read_session(row: &Row) -> rusqlite::Result<Meta> {
    Ok(Meta {
        native: row.get(0)?,
        dir: row.get(1)?,
        title: row.get(2)?,
        updated: row.get(3)?,
        ..Meta::default()
    })
}

/// A part that cannot be read costs only itself.
fn blocks_of_message(parts: &mut Statement, id: &str) -> Vec<Block> {
    let Ok(rows) = parts.query_map([id], |row| json_column(row, 0)) else { return Vec::new() };
    rows.flatten().flat_map(|data| part(&data)).collect()
}

/// The blocks in one part of a message.
pub fn part(part: &Value) -> Vec<Block> {
    match part["type"].as_str() {
        Some("text") if part["synthetic"] != true => {
            vec![Block::Text { text: text(&part["text"]) }]
        }
        Some("reasoning") => vec![Block::Thinking { text: text(&part["text"]) }],
        Some("tool") => {
            let state = &part["state"];
            let mut blocks = vec![tool_call(&part["callID"], &part["tool"], &state["input"])];
            let outcome = first(state, &["/output", "/error"]);
            if !outcome.is_null() {
                let exit_code = state["metadata"]["exit"].as_i64().unwrap_or(0);
                let failed = state["status"] == "error" || exit_code != 0;
                blocks.push(tool_result(&part["callID"], outcome, failed));
            }
            blocks
        }
        _ => Vec::new(),
    }
}
