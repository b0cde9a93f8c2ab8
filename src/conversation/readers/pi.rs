//! pi's sessions: a header, and then a tree of entries. A fork copies those with their ids.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value::{self, Null};

use super::counts::{request, usage};
use super::tags::{shell_escape, shell_output};
use super::tree::{Link, Tip};
use super::values::{block, set_if_given};
use super::{Reading, blocks, first, items, stem, text, to_messages, tool_call, tool_result};
use crate::conversation::lines::first_record;
use crate::conversation::{Block, Message, Meta, Request, Role, TranscriptFile, Usage};

/// Its file is named `TIME_ID.jsonl`.
pub(super) fn identify(file: &TranscriptFile) -> io::Result<Meta> {
    let name = stem(file.path());
    let native = name.split_once('_').map_or(name.as_str(), |(_, id)| id).into();
    Ok(Meta { native, dir: text(&first_record(file)?["cwd"]), ..Meta::default() })
}

pub(super) fn link(entry: &Value) -> Option<Link<'_>> {
    let is_leaf = entry["type"] == "message" || entry["type"] == "branch_summary";
    Some(Link { id: entry["id"].as_str()?, parent: entry.get("parentId")?, is_leaf })
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reader {
    tip: Tip,
    /// The one that is selected, for a summary, whose entry names none.
    model: String,
}

impl Reader {
    pub fn read(&mut self, entry: &Value, meta: &mut Meta) -> Reading {
        if entry["type"] == "session_info" {
            set_if_given(&mut meta.title, &entry["name"]);
        }
        set_if_given(&mut self.model, first(entry, &["/modelId", "/message/model"]));
        let request = self.request_in(entry);
        let messages = messages(entry, request.as_ref().map(|request| request.usage));
        Reading { messages, request, may_undo: self.tip.follow(link(entry)) }
    }

    fn request_in(&self, entry: &Value) -> Option<Request> {
        let counts = first(entry, &["/message/usage", "/usage"]);
        let time = &entry["timestamp"];
        // An entry's id is short, and unique only within its file.
        let id = format!("{}/{}", text(time), text(&entry["id"]));
        let mut request = request(id, time, &self.model.as_str().into(), usage(counts)?);
        set_if_given(&mut request.model, first(entry, &["/message/responseModel", "/model"]));
        request.cache_write_1h_tokens = counts["cacheWrite1h"].as_u64().unwrap_or(0);
        request.is_subagent = entry["message"]["role"] == "toolResult";
        Some(request)
    }
}

fn messages(entry: &Value, usage: Option<Usage>) -> Vec<Message> {
    let message = &entry["message"];
    let time = &entry["timestamp"];
    let of_user = |content| to_messages(Role::User, time, content, None, &Null);
    match first(entry, &["/message/role", "/type"]).as_str().unwrap_or_default() {
        "user" => of_user(blocks(&message["content"])),
        "assistant" => {
            let content = items(&message["content"]).filter_map(reply_block).collect();
            to_messages(Role::Assistant, time, content, usage, &message["model"])
        }
        "toolResult" => {
            let failed = message["isError"] == true;
            of_user(vec![tool_result(&message["toolCallId"], &message["content"], failed)])
        }
        "bashExecution" => {
            let mut content = shell_escape(&entry["id"], &text(&message["command"]));
            let failed = message["exitCode"] != 0;
            content.push(shell_output(&entry["id"], &text(&message["output"]), failed));
            of_user(content)
        }
        "compaction" | "branch_summary" => {
            of_user(vec![Block::Summary { text: text(&entry["summary"]) }])
        }
        _ => Vec::new(),
    }
}

fn reply_block(part: &Value) -> Option<Block> {
    if part["type"] == "toolCall" {
        return Some(tool_call(&part["id"], &part["name"], &part["arguments"]));
    }
    block(part)
}
