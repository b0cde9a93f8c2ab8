//! The database of opencode, and of its fork Kilo Code.

use anyhow::Result;
use rusqlite::{Connection, Row, Statement};
use serde_json::Value;

use super::counts::{self, id_from, request};
use super::{Records, Sink, first, json_column, role, text, to_messages, tool_call, tool_result};
use crate::conversation::{Block, Meta, Request, TranscriptFile};

/// All but the subagents', each with the time of its last change.
const SESSIONS: &str = "
    SELECT id, directory, title, max(
        time_updated,
        coalesce((SELECT max(time_updated) FROM message WHERE session_id = session.id), 0))
    FROM session WHERE parent_id IS NULL";
const MESSAGES: &str =
    "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id";
const PARTS: &str = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id";
/// Those of a session's subagents, and of theirs.
const SUBAGENT_MESSAGES: &str = "
    WITH RECURSIVE family(id) AS (
        SELECT id FROM session WHERE parent_id = ?
        UNION SELECT session.id FROM session JOIN family ON parent_id = family.id)
    SELECT data FROM message WHERE session_id IN family";

pub fn read(database: &Connection, _: &TranscriptFile, sink: &mut dyn Sink) -> Result<()> {
    let mut sessions = database.prepare(SESSIONS)?;
    let sessions: Vec<Meta> = sessions.query_map([], read_session)?.flatten().collect();
    for meta in sessions {
        if sink.wants(&meta.native, meta.updated) {
            read_conversation(database, meta, sink)?;
        }
    }
    Ok(())
}

fn read_conversation(database: &Connection, meta: Meta, sink: &mut dyn Sink) -> Result<()> {
    let listed: Vec<(String, Value)> = database
        .prepare_cached(MESSAGES)?
        .query_map([&meta.native], |row| Ok((row.get(0)?, json_column(row, 1)?)))?
        .flatten()
        .collect();
    // What is undone stays until the next prompt, so that it can be redone. It begins at a message,
    // or at a part of one.
    let query = "SELECT revert FROM session WHERE id = ?";
    let undo = database.query_row(query, [&meta.native], |row| json_column(row, 0));
    let undo = undo.unwrap_or_default();
    let undone_from = listed.iter().position(|(id, _)| undo["messageID"] == **id);
    let is_undone = |index: usize| undone_from.is_some_and(|from| index >= from);

    let mut keys = Vec::new();
    let mut requests = Vec::new();
    for (index, (id, info)) in listed.iter().enumerate() {
        let is_undone = is_undone(index);
        let undo = if is_undone { &undo["partID"] } else { &Value::Null };
        keys.push(format!("{id} {} {is_undone} {undo}", info["time"]));
        requests.extend(request_in(info).map(|request| Request { is_undone, ..request }));
    }
    let mut of_subagents = database.prepare_cached(SUBAGENT_MESSAGES)?;
    for info in of_subagents.query_map([&meta.native], |row| json_column(row, 0))?.flatten() {
        requests.extend(request_in(&info).map(|own| Request { is_subagent: true, ..own }));
    }

    let mut parts = database.prepare_cached(PARTS)?;
    let read = &mut |index: usize| {
        let (id, info) = &listed[index];
        let end = undo["partID"].as_str().filter(|_| undone_from == Some(index));
        if is_undone(index) && end.is_none() {
            return Vec::new();
        }
        let content = blocks_of_message(&mut parts, id, end);
        let usage = counts::opencode(&info["tokens"]);
        to_messages(role(&info["role"]), &info["time"]["created"], content, usage, &info["modelID"])
    };
    sink.take(Records { meta, keys, read, requests });
    Ok(())
}

/// A fork's copy of a message has a new id, but the same time.
fn request_in(info: &Value) -> Option<Request> {
    let usage = counts::opencode(&info["tokens"])?;
    let time = &info["time"]["created"];
    Some(request(id_from(&text(time), usage), time, &info["modelID"], usage))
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

/// Those before the part `end`. A part that cannot be read costs only itself.
fn blocks_of_message(parts: &mut Statement, id: &str, end: Option<&str>) -> Vec<Block> {
    let read = |row: &Row| Ok((row.get::<_, String>(0)?, json_column(row, 1)?));
    let Ok(rows) = parts.query_map([id], read) else { return Vec::new() };
    let kept = rows.flatten().take_while(|(id, _)| Some(id.as_str()) != end);
    kept.flat_map(|(_, data)| part(&data)).collect()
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
