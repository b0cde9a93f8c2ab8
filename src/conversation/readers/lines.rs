//! The CLIs that keep a conversation as JSON lines. A record of an unknown kind is skipped.

use std::path::Path;

use serde_json::Value::{self, Null};

use super::{blocks, call, first, items, name_of, result, role, say, set, text, usage};
use crate::base::files;
use crate::conversation::{Block, Message, Meta, Role};

pub fn by_file(path: &Path) -> Meta {
    Meta { native: name_of(path), ..Meta::default() }
}

pub fn by_folder(path: &Path) -> Meta {
    by_file(path.parent().unwrap_or(path))
}

pub fn by_project(path: &Path) -> Meta {
    let dir = path
        .ancestors()
        .nth(2)
        .and_then(|project| files::read_beneath(project, ".project_root").ok())
        .unwrap_or_default()
        .0;
    Meta { dir: dir.trim().into(), ..by_file(path) }
}

pub fn claude(record: &Value, meta: &mut Meta) -> Vec<Message> {
    set(&mut meta.title, first(record, &["/customTitle", "/aiTitle"]));
    if record["type"] != "user" && record["type"] != "assistant" {
        return Vec::new();
    }
    if meta.dir.is_empty() {
        set(&mut meta.dir, &record["cwd"]);
    }
    set(&mut meta.branch, &record["gitBranch"]);
    let message = &record["message"];
    // Each block of a reply is a record that repeats the reply's usage.
    let usage = usage(&message["usage"]).filter(|_| meta.is_new(text(&message["id"])));
    let content = if record["isCompactSummary"] == true {
        vec![Block::Summary { text: text(&message["content"]) }]
    } else {
        blocks(&message["content"])
    };
    let mark = |message: Message| Message {
        is_meta: message.is_meta || record["isMeta"] == true,
        is_sidechain: record["isSidechain"] == true,
        ..message
    };
    say(role(&record["type"]), &record["timestamp"], content, usage, &message["model"])
        .into_iter()
        .map(mark)
        .collect()
}

pub fn codex(record: &Value, meta: &mut Meta) -> Vec<Message> {
    let (item, mut counts, mut who) = (&record["payload"], None, Role::Assistant);
    let content = match (
        record["type"].as_str().unwrap_or_default(),
        item["type"].as_str().unwrap_or_default(),
    ) {
        ("session_meta", _) if meta.is_new("session_meta".into()) => {
            let fields = [
                (&mut meta.native, &item["id"]),
                (&mut meta.dir, &item["cwd"]),
                (&mut meta.branch, &item["git"]["branch"]),
                (&mut meta.commit, &item["git"]["commit_hash"]),
            ];
            fields.into_iter().for_each(|(field, value)| set(field, value));
            Vec::new()
        }
        ("turn_context", _) => {
            set(&mut meta.model, &item["model"]);
            Vec::new()
        }
        ("response_item", "message") if item["role"] != "developer" => {
            who = role(&item["role"]);
            blocks(&item["content"])
        }
        ("response_item", "reasoning") => vec![Block::Thinking { text: text(&item["summary"]) }],
        ("response_item", "function_call" | "custom_tool_call") => {
            vec![call(&item["call_id"], &item["name"], first(item, &["/arguments", "/input"]))]
        }
        ("response_item", "function_call_output" | "custom_tool_call_output") => {
            let output = text(&item["output"]);
            let code = output.lines().take(5).find_map(|line| {
                line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))
            });
            vec![result(&item["call_id"], &item["output"], code.is_some_and(|code| code != "0"))]
        }
        ("event_msg", "token_count")
            if meta.is_new(text(&item["info"]["total_token_usage"]["total_tokens"])) =>
        {
            counts = usage(&item["info"]["last_token_usage"]);
            Vec::new()
        }
        _ => Vec::new(),
    };
    say(who, &record["timestamp"], content, counts, &Null)
}

/// Gemini repeats a message each time it grows, so each part is taken when it first shows.
pub fn gemini(record: &Value, meta: &mut Meta) -> Vec<Message> {
    set(&mut meta.native, &record["sessionId"]);
    set(&mut meta.title, &record["$set"]["summary"]);
    let who = match record["type"].as_str() {
        Some("user") => Role::User,
        Some("gemini") => Role::Assistant,
        _ => return Vec::new(),
    };
    let thoughts = items(&record["thoughts"])
        .map(|thought| format!("{}: {}", text(&thought["subject"]), text(&thought["description"])))
        .collect::<Vec<_>>()
        .join("\n");
    let said = record["content"].as_str().map_or_else(
        || items(&record["content"]).filter_map(|part| part["text"].as_str()).collect(),
        String::from,
    );
    let mut is_new = |part: &str| meta.is_new(format!("{}/{part}", text(&record["id"])));
    let mut content = Vec::new();
    content.extend(
        (!thoughts.is_empty() && is_new("thoughts")).then_some(Block::Thinking { text: thoughts }),
    );
    content.extend((!said.is_empty() && is_new("text")).then_some(Block::Text { text: said }));
    for tool in items(&record["toolCalls"]) {
        let (id, response) = (&tool["id"], &tool["result"][0]["functionResponse"]["response"]);
        content.extend(is_new(&text(id)).then(|| call(id, &tool["name"], &tool["args"])));
        let failed = tool["status"] != "success" || text(response).contains("\nExit Code: ");
        content.extend(
            (!response.is_null() && is_new(&format!("{id}/result")))
                .then(|| result(id, response, failed)),
        );
    }
    say(
        who,
        &record["timestamp"],
        content,
        usage(&record["tokens"]).filter(|_| is_new("tokens")),
        &record["model"],
    )
}

pub fn copilot(record: &Value, meta: &mut Meta) -> Vec<Message> {
    let (data, context) = (&record["data"], &record["data"]["context"]);
    [
        (&mut meta.dir, &context["cwd"]),
        (&mut meta.branch, &context["branch"]),
        (&mut meta.commit, &context["headCommit"]),
    ]
    .into_iter()
    .for_each(|(field, value)| set(field, value));
    let (who, content) = match record["type"].as_str().unwrap_or_default() {
        "user.message" => (Role::User, blocks(&data["content"])),
        "assistant.message" => (
            Role::Assistant,
            vec![
                Block::Thinking { text: text(&data["reasoningText"]) },
                Block::Text { text: text(&data["content"]) },
            ],
        ),
        "tool.execution_start" => (
            Role::Assistant,
            vec![call(&data["toolCallId"], &data["toolName"], &data["arguments"])],
        ),
        "tool.execution_complete" => {
            let failed = data["success"] == false
                || data["shellExecution"]["exitCode"].as_i64().is_some_and(|code| code != 0);
            (
                Role::Assistant,
                vec![result(
                    &data["toolCallId"],
                    first(data, &["/result", "/error/message"]),
                    failed,
                )],
            )
        }
        "session.usage_record" => (Role::Assistant, Vec::new()),
        _ => return Vec::new(),
    };
    say(who, &record["timestamp"], content, usage(&data["usage"]), &data["model"])
}
