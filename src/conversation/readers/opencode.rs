//! The database of opencode, and of its fork Kilo Code.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::{Records, Sink, call, database, first, json_column, result, role, say, text, usage};
use crate::conversation::{Block, Meta};

const SESSIONS: &str = "SELECT id, directory, title, max(time_updated, coalesce((SELECT max(time_updated) FROM message WHERE session_id = session.id), 0)) FROM session WHERE parent_id IS NULL";

pub fn part(part: &Value) -> Vec<Block> {
    let state = &part["state"];
    match part["type"].as_str() {
        Some("text") if part["synthetic"] != true => {
            vec![Block::Text { text: text(&part["text"]) }]
        }
        Some("reasoning") => vec![Block::Thinking { text: text(&part["text"]) }],
        Some("tool") => {
            let failed = state["status"] == "error"
                || state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
            let outcome =
                Some(first(state, &["/output", "/error"])).filter(|outcome| !outcome.is_null());
            [call(&part["callID"], &part["tool"], &state["input"])]
                .into_iter()
                .chain(outcome.map(|outcome| result(&part["callID"], outcome, failed)))
                .collect()
        }
        _ => Vec::new(),
    }
}

pub fn read(path: &Path, sink: &mut dyn Sink) -> Result<()> {
    let database = database(path)?;
    let meta = |row: &rusqlite::Row| {
        Ok(Meta {
            native: row.get(0)?,
            dir: row.get(1)?,
            title: row.get(2)?,
            updated: row.get(3)?,
            ..Meta::default()
        })
    };
    let sessions: Vec<Meta> = database.prepare(SESSIONS)?.query_map([], meta)?.flatten().collect();
    let mut messages = database
        .prepare("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id")?;
    let mut parts = database.prepare("SELECT data FROM part WHERE message_id = ? ORDER BY id")?;
    for meta in sessions {
        if !sink.wants(&meta.native, meta.updated) {
            continue;
        }
        let listed: Vec<(String, Value)> = messages
            .query_map([&meta.native], |row| Ok((row.get(0)?, json_column(row, 1)?)))?
            .flatten()
            .collect();
        let read = &mut |index: usize| {
            let (id, info) = &listed[index];
            let content = parts
                .query_map([id], |row| json_column(row, 0))
                .into_iter()
                .flatten()
                .flatten()
                .flat_map(|data| part(&data))
                .collect();
            say(
                role(&info["role"]),
                &info["time"]["created"],
                content,
                usage(&info["tokens"]),
                &info["modelID"],
            )
        };
        sink.take(Records {
            meta,
            keys: listed.iter().map(|(id, info)| format!("{id} {}", info["time"])).collect(),
            read,
        });
    }
    Ok(())
}
