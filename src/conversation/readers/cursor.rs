//! Cursor: the databases of its editor and its CLI, and their transcripts.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use rusqlite::OptionalExtension;
use serde_json::Value::{self, Null};

use super::{
    Records, Sink, blocks, call, database, first, items, json_column, json_file, modified, name_of,
    path_of, result, role, say, text, unwrapped, usage,
};
use crate::conversation::{Block, Message, Meta, Role};

pub fn line(record: &Value, _: &mut Meta) -> Vec<Message> {
    say(role(&record["role"]), &Null, unwrapped(blocks(&record["message"]["content"])), None, &Null)
}

/// The folder of each chat, which only its workspace's own database knows.
fn folders(global: &Path) -> HashMap<String, String> {
    let workspaces = global
        .ancestors()
        .nth(2)
        .and_then(|user| std::fs::read_dir(user.join("workspaceStorage")).ok());
    let chats = |workspace: std::path::PathBuf| {
        let folder = path_of(&json_file(&workspace.join("workspace.json")).ok()?["folder"]);
        let query = "SELECT value FROM ItemTable WHERE key = 'composer.composerData'";
        let list = database(&workspace.join("state.vscdb"))
            .ok()?
            .query_row(query, [], |row| json_column(row, 0))
            .ok()?;
        Some(
            items(&list["allComposers"])
                .map(|chat| (text(&chat["composerId"]), folder.clone()))
                .collect::<Vec<_>>(),
        )
    };
    workspaces
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| chats(entry.path()))
        .flatten()
        .collect()
}

fn bubble(bubble: &Value) -> Vec<Message> {
    let mut content = vec![
        Block::Thinking { text: text(first(bubble, &["/thinking/text", "/allThinkingBlocks"])) },
        Block::Text { text: text(&bubble["text"]) },
    ];
    let tool = &bubble["toolFormerData"];
    if tool["name"].is_string() {
        content.push(call(
            &tool["toolCallId"],
            &tool["name"],
            first(tool, &["/params", "/rawArgs"]),
        ));
        content.push(result(&tool["toolCallId"], &tool["result"], tool["status"] == "error"));
    }
    say(
        if bubble["type"] == 1 { Role::User } else { Role::Assistant },
        &bubble["createdAt"],
        content,
        usage(&bubble["tokenCount"]),
        &Null,
    )
}

pub fn editor(path: &Path, sink: &mut dyn Sink) -> Result<()> {
    let (database, folders) = (database(path)?, std::cell::LazyCell::new(|| folders(path)));
    let mut chats = database.prepare(
        "SELECT substr(key, 14), value FROM cursorDiskKV WHERE key GLOB 'composerData:*'",
    )?;
    let mut value = database.prepare("SELECT value FROM cursorDiskKV WHERE key = ?")?;
    let mut length =
        database.prepare("SELECT octet_length(value) FROM cursorDiskKV WHERE key = ?")?;
    for (native, chat) in
        chats.query_map([], |row| Ok((row.get::<_, String>(0)?, json_column(row, 1)?)))?.flatten()
    {
        let [created, updated] =
            [&chat["createdAt"], first(&chat, &["/lastUpdatedAt", "/createdAt"])]
                .map(|time| time.as_i64().unwrap_or(0));
        if !sink.wants(&native, updated) {
            continue;
        }
        // An older chat holds its bubbles, and a newer one names them.
        let inline: Vec<&Value> = items(&chat["conversation"]).collect();
        let named: Vec<String> = items(&chat["fullConversationHeadersOnly"])
            .map(|header| format!("bubbleId:{native}:{}", text(&header["bubbleId"])))
            .collect();
        let sized = named
            .iter()
            .map(|key| format!("{key} {}", length.query_row([key], |row| row.get(0)).unwrap_or(0)));
        let keys = inline.iter().map(|data| data.to_string()).chain(sized).collect();
        let read = &mut |index: usize| match inline.get(index) {
            Some(data) => bubble(data),
            None => bubble(
                &value
                    .query_row([&named[index - inline.len()]], |row| json_column(row, 0))
                    .unwrap_or_default(),
            ),
        };
        let (dir, title) = (folders.get(&native).cloned().unwrap_or_default(), text(&chat["name"]));
        sink.take(Records {
            meta: Meta { dir, title, native, created, updated, ..Meta::default() },
            keys,
            read,
        });
    }
    Ok(())
}

/// The blob that lists a conversation of the CLI.
#[derive(prost::Message)]
struct Root {
    /// The ids of their blobs.
    #[prost(bytes = "vec", repeated, tag = "1")]
    messages: Vec<Vec<u8>>,
    #[prost(string, repeated, tag = "9")]
    workspaces: Vec<String>,
}

pub fn cli(path: &Path, sink: &mut dyn Sink) -> Result<()> {
    let database = database(path)?;
    let about = database.query_row("SELECT unhex(value) FROM meta WHERE key = '0'", [], |row| {
        json_column(row, 0)
    })?;
    let mut blob = database.prepare("SELECT data FROM blobs WHERE id = ?")?;
    let Some(root) = blob
        .query_row([text(&about["latestRootBlobId"])], |row| row.get::<_, Vec<u8>>(0))
        .optional()?
    else {
        return Ok(());
    };
    let root = <Root as prost::Message>::decode(&root[..])?;
    let keys: Vec<String> = root
        .messages
        .iter()
        .map(|id| id.iter().map(|byte| format!("{byte:02x}")).collect())
        .collect();
    let block = |part: &Value| match part["type"].as_str() {
        Some("tool-call") => vec![call(&part["toolCallId"], &part["toolName"], &part["args"])],
        Some("tool-result") => {
            vec![result(&part["toolCallId"], &part["result"], part["isError"] == true)]
        }
        _ => blocks(&Value::Array(vec![part.clone()])),
    };
    let read = &mut |index: usize| {
        let message = blob.query_row([&keys[index]], |row| json_column(row, 0)).unwrap_or_default();
        let content = &message["content"];
        let content = if content.is_array() {
            items(content).flat_map(block).collect()
        } else {
            blocks(content)
        };
        say(role(&message["role"]), &Null, unwrapped(content), None, &Null)
    };
    let meta = Meta {
        native: name_of(path.parent().unwrap_or(path)),
        title: text(&about["name"]),
        model: text(&about["lastUsedModel"]),
        dir: path_of(&root.workspaces.first().map_or("", String::as_str).into()),
        created: about["createdAt"].as_i64().unwrap_or(0),
        updated: modified(&path.with_file_name("store.db-wal")).or_else(|_| modified(path))?,
        ..Meta::default()
    };
    sink.take(Records { meta, keys: keys.clone(), read });
    Ok(())
}
