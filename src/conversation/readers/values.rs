//! The pieces of JSON that most tools share: texts, blocks and roles.

use serde_json::{Map, Value};

use crate::conversation::{Block, IMAGE, Message, Role, Usage, timestamp};

/// How context begins that tools put in as if the user had typed it.
const INJECTED_STARTS: [&str; 18] = [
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
    "<task-notification>",
    "<agent-notification>",
    "<subagent_notification>",
    "<ide_opened_file>",
    "<ide_selection>",
    "<hook_context",
    "[TASK RESUMPTION]",
    "[ERROR] You did not use a tool",
];

/// A string as it is, the texts of a list or of an object, and anything else as JSON.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            let texts = parts.iter().map(text).filter(|part| !part.is_empty());
            texts.collect::<Vec<_>>().join("\n")
        }
        _ if value["type"].as_str().is_some_and(|kind| kind.contains("image")) => IMAGE.into(),
        _ => match ["text", "output", "content"].iter().find_map(|key| value.get(key)) {
            Some(inner) => text(inner),
            None => value.to_string(),
        },
    }
}

/// The items of a list. Anything else has none.
pub fn items(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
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

/// Sets `field` if the value is a text that is not empty.
pub(super) fn set_if_given(field: &mut String, value: &Value) {
    if let Some(text) = value.as_str().filter(|text| !text.is_empty()) {
        text.clone_into(field);
    }
}

/// `input` is an object, or the JSON of one. Anything else goes under the key `input`.
pub fn tool_call(id: &Value, name: &Value, input: &Value) -> Block {
    let parsed = input.as_str().and_then(|json| serde_json::from_str::<Value>(json).ok());
    let input = match parsed.as_ref().unwrap_or(input) {
        Value::Object(fields) => fields.clone(),
        _ => Map::from_iter([("input".into(), input.clone())]),
    };
    Block::ToolUse { tool_use_id: text(id), name: text(name), input }
}

pub fn tool_result(id: &Value, content: &Value, is_error: bool) -> Block {
    Block::ToolResult { tool_use_id: text(id), content: text(content), is_error }
}

/// Blocks in Anthropic's style, which most tools follow with small changes.
pub fn blocks(content: &Value) -> Vec<Block> {
    match content {
        Value::Array(parts) => parts.iter().filter_map(block).collect(),
        _ => vec![Block::Text { text: text(content) }],
    }
}

/// `None` for a kind that we do not know.
pub(super) fn block(part: &Value) -> Option<Block> {
    Some(match part["type"].as_str().unwrap_or("text") {
        "text" | "input_text" | "output_text" | "image" | "input_image" => {
            Block::Text { text: text(part) }
        }
        "summary" => Block::Summary { text: text(part) },
        "thinking" | "reasoning" => {
            Block::Thinking { text: text(first(part, &["/thinking", "/text"])) }
        }
        "tool_use" => {
            tool_call(first(part, &["/tool_use_id", "/id"]), &part["name"], &part["input"])
        }
        "tool_result" => {
            let id = first(part, &["/tool_use_id", "/toolUseID"]);
            let content = first(part, &["/content", "/run/result", "/run/error"]);
            let failed = part["is_error"] == true
                || part["run"]["status"].as_str().is_some_and(|status| status != "done");
            tool_result(id, content, failed)
        }
        _ => return None,
    })
}

fn is_empty(block: &Block) -> bool {
    matches!(block, Block::Text { text } | Block::Thinking { text } if text.is_empty())
}

pub(super) fn is_injected(block: &Block) -> bool {
    let Block::Text { text } = block else { return false };
    INJECTED_STARTS.iter().any(|start| text.trim_start().starts_with(start))
}

/// The messages for some blocks: results go in one of their own, and empty text goes nowhere.
/// `time` is in RFC 3339, or in milliseconds since 1970.
pub fn to_messages(
    role: Role,
    time: &Value,
    blocks: Vec<Block>,
    usage: Option<Usage>,
    model: &Value,
) -> Vec<Message> {
    let time = time.as_i64().map_or_else(|| text(time), timestamp);
    let (results, mut content): (Vec<Block>, Vec<Block>) = blocks
        .into_iter()
        .filter(|block| !is_empty(block))
        .partition(|block| matches!(block, Block::ToolResult { .. }));
    let is_meta = content.iter().all(is_injected);
    if role == Role::User && !is_meta {
        content.retain(|block| !is_injected(block));
    }
    if content.is_empty() && usage.is_some() {
        content.push(Block::Text { text: String::new() });
    }

    let mut messages = Vec::new();
    if !content.is_empty() {
        messages.push(Message {
            timestamp: time.clone(),
            role,
            content,
            usage,
            is_meta,
            model: model.as_str().map(String::from),
            ..Message::default()
        });
    }
    if !results.is_empty() {
        let role = Role::Tool;
        messages.push(Message { timestamp: time, role, content: results, ..Message::default() });
    }
    messages
}

pub fn role(name: &Value) -> Role {
    serde_json::from_value(name.clone()).unwrap_or(Role::System)
}
