//! Cursor: the databases of its editor and its CLI, and their transcripts.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use serde_json::Value::{self, Null};

use super::counts::request;
use super::tags::unwrap_prompts;
use super::values::block;
use super::{
    Records, Sink, blocks, first, items, json_column, path_in_uri, role, stem, text, to_messages,
    tool_call, tool_result, usage,
};
use crate::base::ids::hex;
use crate::conversation::source::WAL_SUFFIX;
use crate::conversation::{Block, Message, Meta, Request, Role, TranscriptFile, database};

const EDITOR_CHATS: &str = "
    SELECT substr(key, length('composerData:') + 1), value
    FROM cursorDiskKV WHERE key GLOB 'composerData:*'";
/// The editor calls a message a bubble. This is the `type` of the user's.
const USER_BUBBLE: u64 = 1;
/// The fields of a bubble that [`request_in`] reads, without all the others being copied.
const BUBBLE_COUNTS: &str = "
    SELECT json_extract(CAST(value AS TEXT), '$.bubbleId', '$.createdAt', '$.tokenCount')
    FROM cursorDiskKV WHERE key = ?";

pub fn line(record: &Value) -> Vec<Message> {
    agent_messages(role(&record["role"]), blocks(&record["message"]["content"]))
}

fn agent_messages(role: Role, mut content: Vec<Block>) -> Vec<Message> {
    if role == Role::User {
        unwrap_prompts(&mut content, &["user_query"]);
    }
    to_messages(role, &Null, content, None, &Null)
}

/// The folder of a file of lines, which the CLI notes when the user trusts it.
pub fn folder_of(file: &TranscriptFile) -> String {
    let transcripts = file.path().ancestors().find(|folder| folder.ends_with("agent-transcripts"));
    let Some(transcripts) = transcripts else { return String::new() };
    let trust = file.related(transcripts.with_file_name(".workspace-trusted")).read_json();
    text(&trust.unwrap_or_default()["workspacePath"])
}

pub fn editor(database: &Connection, file: &TranscriptFile, sink: &mut dyn Sink) -> Result<()> {
    let folders = LazyCell::new(|| folders_by_chat(file));
    let mut chats = database.prepare(EDITOR_CHATS)?;
    let mut value = database.prepare("SELECT value FROM cursorDiskKV WHERE key = ?")?;
    let mut size =
        database.prepare("SELECT octet_length(value) FROM cursorDiskKV WHERE key = ?")?;
    let mut counts = database.prepare(BUBBLE_COUNTS)?;
    let chats = chats.query_map([], |row| Ok((row.get::<_, String>(0)?, json_column(row, 1)?)))?;
    for (native, chat) in chats.flatten() {
        let updated = first(&chat, &["/lastUpdatedAt", "/createdAt"]).as_i64().unwrap_or(0);
        if !sink.wants(&native, updated) {
            continue;
        }
        // An older chat holds its bubbles, and a newer one names them.
        let inline: Vec<&Value> = items(&chat["conversation"]).collect();
        let named: Vec<String> = items(&chat["fullConversationHeadersOnly"])
            .map(|header| format!("bubbleId:{native}:{}", text(&header["bubbleId"])))
            .collect();
        let mut keys: Vec<String> = inline.iter().map(|bubble| bubble.to_string()).collect();
        let model = &chat["modelConfig"]["modelName"];
        let mut requests = Vec::new();
        for bubble in &inline {
            let fields = ["bubbleId", "createdAt", "tokenCount"].map(|key| bubble[key].clone());
            requests.extend(request_in(&fields.to_vec().into(), model));
        }
        for name in &named {
            let fields = counts.query_row([name], |row| json_column(row, 0));
            requests.extend(request_in(&fields.unwrap_or_default(), model));
            let bytes: i32 = size.query_row([name], |row| row.get(0)).unwrap_or(0);
            keys.push(format!("{name} {bytes}"));
        }
        let read = &mut |index: usize| match inline.get(index) {
            Some(bubble) => read_bubble(bubble),
            None => {
                let name = &named[index - inline.len()];
                read_bubble(&value.query_row([name], |row| json_column(row, 0)).unwrap_or_default())
            }
        };
        let meta = Meta {
            dir: own_folder(&chat).or_else(|| folders.get(&native).cloned()).unwrap_or_default(),
            title: text(&chat["name"]),
            created: chat["createdAt"].as_i64().unwrap_or(0),
            updated,
            native,
            ..Meta::default()
        };
        sink.take(Records { meta, keys, read, requests });
    }
    Ok(())
}

/// Cursor 3 names it in the chat.
fn own_folder(chat: &Value) -> Option<String> {
    let uri = &chat["workspaceIdentifier"]["uri"];
    first(uri, &["/fsPath", "/path"]).as_str().map(String::from)
}

/// `fields` are a bubble's id, time and counts.
fn request_in(fields: &Value, model: &Value) -> Option<Request> {
    Some(request(text(&fields[0]), &fields[1], model, usage(&fields[2])?))
}

fn read_bubble(bubble: &Value) -> Vec<Message> {
    let mut content = vec![
        Block::Thinking { text: text(first(bubble, &["/thinking/text", "/allThinkingBlocks"])) },
        Block::Text { text: text(&bubble["text"]) },
    ];
    let call = &bubble["toolFormerData"];
    if call["name"].is_string() {
        let id = &call["toolCallId"];
        content.push(tool_call(id, &call["name"], first(call, &["/params", "/rawArgs"])));
        content.push(tool_result(id, &call["result"], call["status"] == "error"));
    }
    let role = if bubble["type"] == USER_BUBBLE { Role::User } else { Role::Assistant };
    to_messages(role, &bubble["createdAt"], content, usage(&bubble["tokenCount"]), &Null)
}

/// The folder of each chat, which before Cursor 3 only its workspace's own database knows.
fn folders_by_chat(global: &TranscriptFile) -> HashMap<String, String> {
    let Ok(workspaces) = global.folder_above(2).join("workspaceStorage").read_dir() else {
        return HashMap::new();
    };
    // A workspace that cannot be read costs its chats only their folder.
    let chats = workspaces.flatten().flat_map(|entry| workspace_chats(global, &entry.path()));
    chats.flatten().collect()
}

/// The id of each chat of a workspace, with the workspace's folder.
fn workspace_chats(global: &TranscriptFile, workspace: &Path) -> Result<Vec<(String, String)>> {
    let about = global.related(workspace.join("workspace.json")).read_json()?;
    let folder = path_in_uri(&text(&about["folder"]));
    let database = database::open(&global.related(workspace.join("state.vscdb")))?;
    let query = "SELECT value FROM ItemTable WHERE key = 'composer.composerData'";
    let list = database.query_row(query, [], |row| json_column(row, 0))?;
    let chats = items(&list["allComposers"]);
    Ok(chats.map(|chat| (text(&chat["composerId"]), folder.clone())).collect())
}

/// The blob that lists a conversation of the CLI.
#[derive(prost::Message)]
struct RootBlob {
    /// The ids of their blobs.
    #[prost(bytes = "vec", repeated, tag = "1")]
    messages: Vec<Vec<u8>>,
    #[prost(string, repeated, tag = "9")]
    workspaces: Vec<String>,
}

pub fn cli(database: &Connection, file: &TranscriptFile, sink: &mut dyn Sink) -> Result<()> {
    let query = "SELECT unhex(value) FROM meta WHERE key = '0'";
    let about = database.query_row(query, [], |row| json_column(row, 0))?;
    let mut blob = database.prepare("SELECT data FROM blobs WHERE id = ?")?;
    let root = blob.query_row([text(&about["latestRootBlobId"])], |row| row.get::<_, Vec<u8>>(0));
    let Some(root) = root.optional()? else { return Ok(()) };
    let root = <RootBlob as prost::Message>::decode(&root[..])?;

    let keys: Vec<String> = root.messages.iter().map(|id| hex(id)).collect();
    let read = &mut |index: usize| {
        let message = blob.query_row([&keys[index]], |row| json_column(row, 0));
        read_cli_message(&message.unwrap_or_default())
    };
    let meta = Meta {
        native: stem(file.folder_above(1)),
        title: text(&about["name"]),
        model: text(&about["lastUsedModel"]),
        dir: root.workspaces.first().map(|uri| path_in_uri(uri)).unwrap_or_default(),
        created: about["createdAt"].as_i64().unwrap_or(0),
        updated: file.with_suffix(WAL_SUFFIX).modified().or_else(|_| file.modified())?,
        ..Meta::default()
    };
    sink.take(Records { meta, keys: keys.clone(), read, requests: Vec::new() });
    Ok(())
}

fn read_cli_message(message: &Value) -> Vec<Message> {
    let read_part = |part: &Value| {
        let id = &part["toolCallId"];
        match part["type"].as_str() {
            Some("tool-call") => Some(tool_call(id, &part["toolName"], &part["args"])),
            Some("tool-result") => Some(tool_result(id, &part["result"], part["isError"] == true)),
            _ => block(part),
        }
    };
    let content = match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(read_part).collect(),
        other => blocks(other),
    };
    agent_messages(role(&message["role"]), content)
}
