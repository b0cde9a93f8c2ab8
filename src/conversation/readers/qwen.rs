//! Qwen Code's chats: a tree of records, whose messages have parts in Gemini's style.

use serde::{Deserialize, Serialize};
use serde_json::Value::{self, Null};

use super::counts::request;
use super::tree::{Link, Tip};
use super::values::set_if_given;
use super::{Reading, first, items, text, to_messages, tool_call, tool_result};
use crate::conversation::{Block, IMAGE, Message, Meta, Request, Role, Usage};

/// The names of the input, its cached part, the output and the total.
type CountNames = [&'static str; 4];
const IN_REPLY: CountNames =
    ["promptTokenCount", "cachedContentTokenCount", "candidatesTokenCount", "totalTokenCount"];
const IN_EVENT: CountNames =
    ["input_token_count", "cached_content_token_count", "output_token_count", "total_token_count"];

pub(super) fn link(record: &Value) -> Option<Link<'_>> {
    let is_leaf = record["type"] != "system" || record["subtype"] == "rewind";
    Some(Link { id: record["uuid"].as_str()?, parent: record.get("parentUuid")?, is_leaf })
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reader {
    tip: Tip,
}

impl Reader {
    pub fn read(&mut self, record: &Value, meta: &mut Meta) -> Reading {
        if meta.dir.is_empty() {
            set_if_given(&mut meta.dir, &record["cwd"]);
        }
        set_if_given(&mut meta.branch, &record["gitBranch"]);
        set_if_given(&mut meta.title, &record["systemPayload"]["customTitle"]);
        let may_undo = self.tip.follow(link(record));
        Reading { messages: messages(record), request: request_in(record), may_undo }
    }
}

/// Each request leaves an event, also a subagent's, which leaves no message here.
fn request_in(record: &Value) -> Option<Request> {
    let event = &record["systemPayload"]["uiEvent"];
    if event["event.name"] != "qwen-code.api_response" {
        return None;
    }
    let id = text(&record["uuid"]);
    Some(Request {
        is_subagent: event["subagent_name"].is_string(),
        ..request(id, &record["timestamp"], &event["model"], usage(event, IN_EVENT)?)
    })
}

/// Whether the count of output has the reasoning depends on the provider, but the total always has.
fn usage(counts: &Value, names: CountNames) -> Option<Usage> {
    let [input, cached, output, total] = names.map(|name| counts[name].as_u64().unwrap_or(0));
    let usage = Usage {
        input_tokens: input,
        output_tokens: output.max(total.saturating_sub(input)),
        cache_read_tokens: cached,
        cache_write_tokens: 0,
    };
    usage.without_cached_input().since(Usage::default())
}

fn messages(record: &Value) -> Vec<Message> {
    let payload = &record["systemPayload"];
    let parts = || items(&record["message"]["parts"]).filter_map(|part| block(part, record));
    let (role, content) = match record["type"].as_str().unwrap_or_default() {
        "assistant" => (Role::Assistant, parts().collect()),
        // The parts also hold what hooks and mentions have added to what was typed.
        "user" if payload["displayText"].as_str().is_some_and(|typed| !typed.is_empty()) => {
            (Role::User, vec![Block::Text { text: text(&payload["displayText"]) }])
        }
        "user" | "tool_result" => (Role::User, parts().collect()),
        "system" if record["subtype"] == "chat_compression" => {
            let summary = text(&payload["compressedHistory"][0]["parts"][0]);
            (Role::User, vec![Block::Summary { text: summary }])
        }
        _ => return Vec::new(),
    };
    let is_reply = role == Role::Assistant;
    let usage = usage(&record["usageMetadata"], IN_REPLY);
    let model = if is_reply { &record["model"] } else { &Null };
    let mut messages = to_messages(role, &record["timestamp"], content, usage, model);
    let is_injected = record["type"] == "user"
        && record["provenance"].as_str().is_some_and(|origin| origin != "real_user");
    for message in &mut messages {
        message.is_meta |= is_injected;
    }
    messages
}

fn block(part: &Value, record: &Value) -> Option<Block> {
    if let Some(call) = part.get("functionCall") {
        return Some(tool_call(&call["id"], &call["name"], &call["args"]));
    }
    if let Some(result) = part.get("functionResponse") {
        let exit_code = record["toolCallResult"]["resultDisplay"]["exitCode"].as_i64().unwrap_or(0);
        let failed = !result["response"]["error"].is_null() || exit_code != 0;
        let output = first(result, &["/response/output", "/response/error", "/response"]);
        return Some(tool_result(&result["id"], output, failed));
    }
    if part.get("inlineData").is_some() {
        return Some(Block::Text { text: IMAGE.into() });
    }
    let text = part["text"].as_str()?.into();
    Some(if part["thought"] == true { Block::Thinking { text } } else { Block::Text { text } })
}
