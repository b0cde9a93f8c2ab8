//! The CLIs that keep a conversation as JSON lines. A record of an unknown kind is skipped.

use serde_json::Value::{self, Null};

use super::values::set_if_given;
use super::{
    blocks, first, items, role, stem, text, to_messages, tool_call, tool_result, usage, without_bom,
};
use crate::conversation::{Block, Message, Meta, Role, TranscriptFile};

const MAX_PATH_BYTES: u64 = 4096;
/// Codex gives a command's exit code in this many first lines of its output.
const CODEX_HEADER_LINES: usize = 5;

pub fn named_by_file(file: &TranscriptFile) -> Meta {
    Meta { native: stem(file.path()), ..Meta::default() }
}

pub fn named_by_folder(file: &TranscriptFile) -> Meta {
    Meta { native: stem(file.folder_above(1)), ..Meta::default() }
}

/// Gemini keeps a project's path in a file beside the folder of its chats.
pub fn in_gemini_project(file: &TranscriptFile) -> Meta {
    let marker = file.related(file.folder_above(2).join(".project_root"));
    let dir = marker.read(MAX_PATH_BYTES).unwrap_or_default();
    Meta { dir: String::from_utf8_lossy(without_bom(&dir)).trim().into(), ..named_by_file(file) }
}

pub fn claude(record: &Value, meta: &mut Meta) -> Vec<Message> {
    set_if_given(&mut meta.title, first(record, &["/customTitle", "/aiTitle"]));
    if record["type"] != "user" && record["type"] != "assistant" {
        return Vec::new();
    }
    if meta.dir.is_empty() {
        set_if_given(&mut meta.dir, &record["cwd"]);
    }
    set_if_given(&mut meta.branch, &record["gitBranch"]);
    let message = &record["message"];
    // Each block of a reply is a record that repeats the reply's usage.
    let usage = usage(&message["usage"]).filter(|_| meta.is_new(text(&message["id"])));
    let content = if record["isCompactSummary"] == true {
        vec![Block::Summary { text: text(&message["content"]) }]
    } else {
        blocks(&message["content"])
    };
    let role = role(&record["type"]);
    let mut messages = to_messages(role, &record["timestamp"], content, usage, &message["model"]);
    for message in &mut messages {
        message.is_meta |= record["isMeta"] == true;
        message.is_sidechain = record["isSidechain"] == true;
    }
    messages
}

pub fn codex(record: &Value, meta: &mut Meta) -> Vec<Message> {
    let item = &record["payload"];
    let time = &record["timestamp"];
    match record["type"].as_str().unwrap_or_default() {
        "session_meta" if meta.is_new("session_meta".into()) => {
            set_if_given(&mut meta.native, &item["id"]);
            set_if_given(&mut meta.dir, &item["cwd"]);
            set_if_given(&mut meta.branch, &item["git"]["branch"]);
            set_if_given(&mut meta.commit, &item["git"]["commit_hash"]);
        }
        "turn_context" => set_if_given(&mut meta.model, &item["model"]),
        "response_item" => {
            let is_message = item["type"] == "message";
            let role = if is_message { role(&item["role"]) } else { Role::Assistant };
            return to_messages(role, time, codex_blocks(item), None, &Null);
        }
        "event_msg" if item["type"] == "token_count" => {
            let info = &item["info"];
            // Codex repeats a count until the total grows.
            if meta.is_new(text(&info["total_token_usage"]["total_tokens"])) {
                let usage = usage(&info["last_token_usage"]);
                return to_messages(Role::Assistant, time, Vec::new(), usage, &Null);
            }
        }
        _ => {}
    }
    Vec::new()
}

fn codex_blocks(item: &Value) -> Vec<Block> {
    let id = &item["call_id"];
    match item["type"].as_str().unwrap_or_default() {
        "message" if item["role"] != "developer" => blocks(&item["content"]),
        "reasoning" => vec![Block::Thinking { text: text(&item["summary"]) }],
        "function_call" | "custom_tool_call" => {
            vec![tool_call(id, &item["name"], first(item, &["/arguments", "/input"]))]
        }
        "function_call_output" | "custom_tool_call_output" => {
            let output = text(&item["output"]);
            let code = output.lines().take(CODEX_HEADER_LINES).find_map(|line| {
                line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))
            });
            vec![tool_result(id, &item["output"], code.is_some_and(|code| code != "0"))]
        }
        _ => Vec::new(),
    }
}

/// Gemini repeats a message each time it grows, so each part is taken when it first shows.
pub fn gemini(record: &Value, meta: &mut Meta) -> Vec<Message> {
    set_if_given(&mut meta.native, &record["sessionId"]);
    set_if_given(&mut meta.title, &record["$set"]["summary"]);
    let role = match record["type"].as_str() {
        Some("user") => Role::User,
        Some("gemini") => Role::Assistant,
        _ => return Vec::new(),
    };
    let mut is_new = |part: &str| meta.is_new(format!("{}/{part}", text(&record["id"])));
    let mut content = Vec::new();

    let thought =
        |item: &Value| format!("{}: {}", text(&item["subject"]), text(&item["description"]));
    let thoughts = items(&record["thoughts"]).map(thought).collect::<Vec<_>>().join("\n");
    if !thoughts.is_empty() && is_new("thoughts") {
        content.push(Block::Thinking { text: thoughts });
    }
    let said: String = match &record["content"] {
        Value::String(said) => said.clone(),
        parts => items(parts).filter_map(|part| part["text"].as_str()).collect(),
    };
    if !said.is_empty() && is_new("text") {
        content.push(Block::Text { text: said });
    }
    for call in items(&record["toolCalls"]) {
        let id = &call["id"];
        if is_new(&text(id)) {
            content.push(tool_call(id, &call["name"], &call["args"]));
        }
        let response = &call["result"][0]["functionResponse"]["response"];
        if !response.is_null() && is_new(&format!("{id}/result")) {
            let failed = call["status"] != "success" || text(response).contains("\nExit Code: ");
            content.push(tool_result(id, response, failed));
        }
    }
    let usage = usage(&record["tokens"]).filter(|_| is_new("tokens"));
    to_messages(role, &record["timestamp"], content, usage, &record["model"])
}

pub fn copilot(record: &Value, meta: &mut Meta) -> Vec<Message> {
    let data = &record["data"];
    let context = &data["context"];
    set_if_given(&mut meta.dir, &context["cwd"]);
    set_if_given(&mut meta.branch, &context["branch"]);
    set_if_given(&mut meta.commit, &context["headCommit"]);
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
    to_messages(role, &record["timestamp"], content, usage(&data["usage"]), &data["model"])
}
