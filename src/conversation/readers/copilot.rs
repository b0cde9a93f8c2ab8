//! Copilot's log of events. Its subagents write to the same file, and a rewind cuts that short.

use serde_json::Value;

use super::counts::{request, with_cache_in_input};
use super::values::set_if_given;
use super::{Reading, blocks, first, text, to_messages, tool_call, tool_result};
use crate::conversation::{Block, Message, Meta, Request, Role};

pub(super) fn read(record: &Value, meta: &mut Meta) -> Reading {
    let context = &record["data"]["context"];
    if !is_subagents(record) {
        set_if_given(&mut meta.dir, &context["cwd"]);
        set_if_given(&mut meta.branch, &context["branch"]);
        set_if_given(&mut meta.commit, &context["headCommit"]);
    }
    let may_undo = record["data"]["infoType"] == "rewind";
    Reading { messages: messages(record), request: request_in(record), may_undo }
}

fn is_subagents(record: &Value) -> bool {
    !first(record, &["/agentId", "/data/parentToolCallId"]).is_null()
}

fn request_in(record: &Value) -> Option<Request> {
    if record["type"] != "session.usage_record" {
        return None;
    }
    let counts = &record["data"]["usage"];
    let id = first(record, &["/data/usage/accounting/usageId", "/data/usage/apiCallId", "/id"]);
    Some(Request {
        is_subagent: is_subagents(record),
        ..request(text(id), &record["timestamp"], &counts["model"], with_cache_in_input(counts)?)
    })
}

pub fn messages(record: &Value) -> Vec<Message> {
    let data = &record["data"];
    let kind = record["type"].as_str().unwrap_or_default();
    let content = match kind {
        "user.message" => blocks(&data["content"]),
        "assistant.message" => vec![
            Block::Thinking { text: text(&data["reasoningText"]) },
            Block::Text { text: text(&data["content"]) },
        ],
        "tool.execution_start" => {
            vec![tool_call(&data["toolCallId"], &data["toolName"], &data["arguments"])]
        }
        "tool.execution_complete" => {
            let exit_code = data["shellExecution"]["exitCode"].as_i64().unwrap_or(0);
            let failed = data["success"] == false || exit_code != 0;
            let output = first(data, &["/result", "/error/message"]);
            vec![tool_result(&data["toolCallId"], output, failed)]
        }
        "session.usage_record" => Vec::new(),
        _ => return Vec::new(),
    };
    let role = if kind == "user.message" { Role::User } else { Role::Assistant };
    let usage = request_in(record).map(|request| request.usage);
    let model = first(data, &["/model", "/usage/model"]);
    let is_injected =
        data["isAutopilotContinuation"] == true || text(&data["source"]).starts_with("skill-");
    let mut messages = to_messages(role, &record["timestamp"], content, usage, model);
    for message in &mut messages {
        message.is_meta |= is_injected;
        message.is_sidechain = is_subagents(record);
    }
    messages
}
