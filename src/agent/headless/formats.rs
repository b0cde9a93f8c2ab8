//! Reads what each CLI prints during a headless turn.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Event;
use crate::conversation::readers::{
    self, counts, first, items, text, tool_call, tool_result, usage,
};
use crate::conversation::{Block, Message, Role};

/// Where the CLIs give their conversation's id.
const ID_POINTERS: [&str; 5] =
    ["/session_id", "/thread_id", "/sessionID", "/sessionId", "/meta/agentMeta/sessionId"];
/// The errors by which Gemini says that a call was not allowed.
const GEMINI_DENIALS: [&str; 2] = ["policy_violation", "tool_not_registered"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// All of the output is the reply.
    #[default]
    Text,
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
    Openclaw,
    /// The lines of [`Event`]. Its input is the turns so far, as JSON.
    Events,
    /// The Agent Client Protocol. Our own client reads and prints as for `Events`.
    Acp,
}

impl Format {
    /// Whether its output means something only once it is complete.
    pub fn is_whole(self) -> bool {
        matches!(self, Format::Text | Format::Openclaw)
    }

    /// What the agent reads: the prompt, after `earlier` prompts and their replies.
    pub fn input(self, earlier: &[(String, String)], prompt: &str) -> String {
        let mut messages = Vec::new();
        for (prompt, reply) in earlier {
            messages.push(("User", prompt.as_str()));
            messages.push(("Assistant", reply));
        }
        messages.push(("User", prompt));
        let as_json =
            |(role, text): (&str, &str)| json!({ "role": role.to_lowercase(), "content": text });
        if matches!(self, Format::Events | Format::Acp) {
            Value::from_iter(messages.into_iter().map(as_json)).to_string()
        } else if earlier.is_empty() {
            prompt.into()
        } else {
            messages.into_iter().map(|(role, text)| format!("{role}: {text}\n\n")).collect()
        }
    }

    /// Reads a line, or the whole output. What is not understood gives no event.
    pub fn read(self, output: &str) -> Vec<Event> {
        let read_record = match self {
            Format::Text => return vec![said(output.trim().into())],
            Format::Claude => claude,
            Format::Codex => codex,
            Format::Gemini => gemini,
            Format::Copilot => copilot,
            Format::Opencode => opencode,
            Format::Openclaw => openclaw,
            Format::Events | Format::Acp => own_event,
        };
        let record: Value = serde_json::from_str(output).unwrap_or_default();
        let mut events = Vec::new();
        if let Some(id) = first(&record, &ID_POINTERS).as_str() {
            events.push(Event::Conversation(id.into()));
        }
        read_record(&record, &mut events);
        events
    }
}

fn said(text: String) -> Event {
    Event::Block(Block::Text { text })
}

fn kind(record: &Value) -> &str {
    record["type"].as_str().unwrap_or_default()
}

/// The blocks of all messages but the user's own and the subagents'.
fn replies(messages: Vec<Message>) -> impl Iterator<Item = Event> {
    let is_reply = |message: &Message| message.role != Role::User && !message.is_sidechain;
    let replies = messages.into_iter().filter(is_reply);
    replies.flat_map(|message| message.content).map(Event::Block)
}

fn own_event(record: &Value, events: &mut Vec<Event>) {
    events.extend(Event::deserialize(record).ok());
}

fn claude(record: &Value, events: &mut Vec<Event>) {
    let is_subagent = !record["parent_tool_use_id"].is_null();
    match kind(record) {
        "assistant" | "user" if !is_subagent => {
            events.extend(replies(readers::claude_messages(record)));
        }
        "result" => {
            events.extend(usage(&record["usage"]).map(Event::Usage));
            for denial in items(&record["permission_denials"]) {
                events.push(Event::Denied(text(&denial["tool_use_id"])));
            }
            if record["is_error"] == true {
                let cause = first(record, &["/result", "/errors", "/subtype"]);
                events.push(Event::Failed(text(cause)));
            }
        }
        _ => {}
    }
}

fn codex(record: &Value, events: &mut Vec<Event>) {
    match kind(record) {
        "item.completed" => codex_item(&record["item"], events),
        "turn.completed" => {
            events.extend(counts::with_cache_in_input(&record["usage"]).map(Event::Total));
        }
        "turn.failed" => events.push(Event::Failed(text(&record["error"]["message"]))),
        _ => {}
    }
}

fn codex_item(item: &Value, events: &mut Vec<Event>) {
    let id = &item["id"];
    let failed = item["status"] != "completed";
    let call = |name: &Value, input: &Value, output: &Value| {
        [tool_call(id, name, input), tool_result(id, output, failed)].map(Event::Block)
    };
    match kind(item) {
        "agent_message" => events.push(said(text(&item["text"]))),
        "reasoning" => events.push(Event::Block(Block::Thinking { text: text(&item["text"]) })),
        "command_execution" => {
            let input = json!({ "command": item["command"] });
            events.extend(call(&"shell".into(), &input, &item["aggregated_output"]));
            // A command that was rejected never ran, so it has no exit code.
            if failed && item["exit_code"].is_null() {
                events.push(Event::Denied(text(id)));
            }
        }
        "file_change" => {
            events.extend(call(&"apply_patch".into(), &item["changes"], &item["status"]));
        }
        "mcp_tool_call" => {
            let output = first(item, &["/result", "/error/message"]);
            events.extend(call(&item["tool"], &item["arguments"], output));
        }
        _ => {}
    }
}

fn gemini(record: &Value, events: &mut Vec<Event>) {
    let id = &record["tool_id"];
    match kind(record) {
        "message" if record["role"] == "assistant" => {
            events.push(Event::Delta(text(&record["content"])));
        }
        "tool_use" => {
            events.push(Event::Block(tool_call(id, &record["tool_name"], &record["parameters"])));
        }
        "tool_result" => {
            let output = first(record, &["/output", "/error/message"]);
            events.push(Event::Block(tool_result(id, output, record["status"] != "success")));
            if GEMINI_DENIALS.contains(&kind(&record["error"])) {
                events.push(Event::Denied(text(id)));
            }
        }
        "result" => {
            events.extend(counts::gemini(&record["stats"]).map(Event::Usage));
            if record["status"] == "error" {
                events.push(Event::Failed(text(&record["error"]["message"])));
            }
        }
        _ => {}
    }
}

fn copilot(record: &Value, events: &mut Vec<Event>) {
    let data = &record["data"];
    if kind(record) == "session.error" {
        return events.push(Event::Failed(text(&data["message"])));
    }
    events.extend(replies(readers::copilot_messages(record)));
    if data["error"]["code"] == "denied" {
        events.push(Event::Denied(text(&data["toolCallId"])));
    }
}

fn opencode(record: &Value, events: &mut Vec<Event>) {
    if kind(record) == "error" {
        let cause = first(&record["error"], &["/data/message", "/name"]);
        return events.push(Event::Failed(text(cause)));
    }
    let part = &record["part"];
    events.extend(readers::opencode_part(part).into_iter().map(Event::Block));
    events.extend(counts::opencode(&part["tokens"]).map(Event::Usage));
    if text(&part["state"]["error"]).contains("rejected permission") {
        events.push(Event::Denied(text(&part["callID"])));
    }
}

fn openclaw(record: &Value, events: &mut Vec<Event>) {
    let about = &record["meta"]["agentMeta"];
    if about["contextBudgetStatus"]["messageCount"] == 0 {
        events.push(Event::Fresh);
    }
    events.push(said(text(&record["payloads"])));
    events.extend(usage(&about["usage"]).map(Event::Usage));
    if let Some(cause) = first(record, &["/meta/error/message", "/error/message"]).as_str() {
        events.push(Event::Failed(cause.into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::Usage;

    #[test]
    fn cached_input_and_reasoning_count_alike_in_every_format() {
        let claude =
            json!({ "input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 10 });
        let codex = json!({ "input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 10 });
        let gemini =
            json!({ "total_tokens": 110, "input_tokens": 100, "cached": 60, "output_tokens": 6 });
        let opencode = json!({ "input": 40, "cache": { "read": 60 }, "output": 6, "reasoning": 4 });
        let openclaw = json!({ "input": 40, "cacheRead": 60, "output": 10 });
        let expected = Usage {
            input_tokens: 40,
            output_tokens: 10,
            cache_read_tokens: 60,
            ..Usage::default()
        };
        for (format, record) in [
            (Format::Claude, json!({ "type": "result", "usage": claude })),
            (Format::Codex, json!({ "type": "turn.completed", "usage": codex })),
            (Format::Gemini, json!({ "type": "result", "stats": gemini })),
            (Format::Opencode, json!({ "part": { "tokens": opencode } })),
            (Format::Openclaw, json!({ "meta": { "agentMeta": { "usage": openclaw } } })),
        ] {
            let events = format.read(&record.to_string());
            let counted = [Event::Usage(expected), Event::Total(expected)];
            assert!(counted.iter().any(|event| events.contains(event)), "{format:?}: {events:?}");
        }
    }
}
