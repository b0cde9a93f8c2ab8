//! The pieces of JSON that most tools share: texts, blocks, usage and roles.

use serde_json::Value;

use crate::conversation::{Block, Message, Role, Usage, timestamp};

/// A string as it is, the texts of a list or of an object, and anything else as JSON.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().map(text).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
        }
        _ if value["type"].as_str().is_some_and(|kind| kind.contains("image")) => "[image]".into(),
        _ => ["text", "output", "content"]
            .iter()
            .find_map(|key| value.get(key))
            .map_or_else(|| value.to_string(), text),
    }
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The first of these JSON pointers that leads somewhere.
pub fn first<'a>(value: &'a Value, pointers: &[&str]) -> &'a Value {
    // `Value::pointer` allocates for each step, which is felt in a gigabyte.
    let step = |value: &'a Value, key: &str| {
        value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?))
    };
    pointers
        .iter()
        .filter_map(|pointer| pointer.split('/').skip(1).try_fold(value, step))
        .find(|found| !found.is_null())
        .unwrap_or(&Value::Null)
}

pub(super) fn set(field: &mut String, value: &Value) {
    if let Some(text) = value.as_str().filter(|text| !text.is_empty()) {
        text.clone_into(field);
    }
}

pub fn call(id: &Value, name: &Value, input: &Value) -> Block {
    let parsed = input.as_str().and_then(|json| serde_json::from_str::<Value>(json).ok());
    let input = parsed
        .as_ref()
        .unwrap_or(input)
        .as_object()
        .cloned()
        .unwrap_or_else(|| [("input".into(), input.clone())].into_iter().collect());
    Block::ToolUse { tool_use_id: text(id), name: text(name), input }
}

pub fn result(id: &Value, content: &Value, is_error: bool) -> Block {
    Block::ToolResult { tool_use_id: text(id), content: text(content), is_error }
}

/// Blocks in Anthropic's style, which most tools follow with small changes.
pub fn blocks(content: &Value) -> Vec<Block> {
    let block = |part: &Value| {
        Some(match part["type"].as_str().unwrap_or("text") {
            "text" | "input_text" | "output_text" | "image" | "input_image" => {
                Block::Text { text: text(part) }
            }
            "summary" => Block::Summary { text: text(part) },
            "thinking" | "reasoning" => {
                Block::Thinking { text: text(first(part, &["/thinking", "/text"])) }
            }
            "tool_use" => {
                call(first(part, &["/tool_use_id", "/id"]), &part["name"], &part["input"])
            }
            "tool_result" => {
                let failed = part["is_error"] == true
                    || part["run"]["status"].as_str().is_some_and(|status| status != "done");
                result(
                    first(part, &["/tool_use_id", "/toolUseID"]),
                    first(part, &["/content", "/run/result", "/run/error"]),
                    failed,
                )
            }
            _ => return None,
        })
    };
    if content.is_array() {
        items(content).filter_map(block).collect()
    } else {
        vec![Block::Text { text: text(content) }]
    }
}

pub fn usage(counts: &Value) -> Option<Usage> {
    let count = |pointers: &[&str]| first(counts, pointers).as_u64().unwrap_or(0);
    let usage = Usage {
        input_tokens: count(&["/input_tokens", "/inputTokens", "/input", "/prompt_tokens"]),
        output_tokens: count(&["/output_tokens", "/outputTokens", "/output", "/completion_tokens"]),
        cache_read_tokens: count(&[
            "/cache_read_tokens",
            "/cache_read_input_tokens",
            "/cached_input_tokens",
            "/cacheReadTokens",
            "/cacheReadInputTokens",
            "/cached",
            "/cache/read",
        ]),
        cache_write_tokens: count(&[
            "/cache_write_tokens",
            "/cache_creation_input_tokens",
            "/cacheWriteTokens",
            "/cacheCreationInputTokens",
            "/cache/write",
        ]),
    };
    (usage != Usage::default()).then_some(usage)
}

/// Context that tools put in as if the user had typed it.
const INJECTED: [&str; 10] = [
    "<user_info>",
    "<environment_",
    "<session_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<system-reminder>",
    "<command-name>",
    "<local-command-",
    "<turn_aborted>",
    "[Request interrupted",
];

/// The messages for some blocks: results go in one of their own, and empty text goes nowhere.
pub fn say(
    role: Role,
    time: &Value,
    blocks: Vec<Block>,
    usage: Option<Usage>,
    model: &Value,
) -> Vec<Message> {
    let time = time.as_i64().map_or_else(|| text(time), timestamp);
    let is_empty = |block: &Block| matches!(block, Block::Text { text } | Block::Thinking { text } if text.is_empty());
    let (results, mut content): (Vec<Block>, Vec<Block>) = blocks
        .into_iter()
        .filter(|block| !is_empty(block))
        .partition(|block| matches!(block, Block::ToolResult { .. }));
    let is_injected = |block: &Block| matches!(block, Block::Text { text } if INJECTED.iter().any(|start| text.trim_start().starts_with(start)));
    let is_meta = content.iter().all(is_injected);
    if role == Role::User && !is_meta {
        content.retain(|block| !is_injected(block));
    }
    if content.is_empty() && usage.is_some() {
        content.push(Block::Text { text: String::new() });
    }
    let own = Message {
        timestamp: time.clone(),
        role,
        content,
        usage,
        is_meta,
        model: model.as_str().map(String::from),
        ..Message::default()
    };
    [own, Message { timestamp: time, role: Role::Tool, content: results, ..Message::default() }]
        .into_iter()
        .filter(|message| !message.content.is_empty())
        .collect()
}

pub fn role(name: &Value) -> Role {
    serde_json::from_value(name.clone()).unwrap_or(Role::System)
}

/// A prompt without the tags that an editor puts around it.
pub(super) fn unwrapped(mut blocks: Vec<Block>) -> Vec<Block> {
    for block in &mut blocks {
        if let Block::Text { text } = block
            && let Some(inner) = ["user_query", "user_message", "task"].iter().find_map(|tag| {
                Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0)
            })
        {
            *text = inner.trim().into();
        }
    }
    blocks
}
