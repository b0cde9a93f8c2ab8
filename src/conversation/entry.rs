//! A conversation as a person reads it: what was said and done on its main line, as safe text.

use serde_json::{Map, Value};

use super::brief::{clip, subject};
use super::model::parse_timestamp;
use super::{Block, Message, Role};
use crate::base::text::{plain, printable};

/// Of a longer text, the start and the end are given.
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_LABEL_CHARS: usize = 300;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum EntryKind {
    #[default]
    Prompt,
    Reply,
    Thinking,
    Summary,
    ToolCall,
    ToolResult,
}

/// `ConversationEntry` in `assets/agents.proto` describes the fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub position: u64,
    pub time: i64,
    pub kind: EntryKind,
    pub text: String,
    pub tool: String,
    pub subject: String,
    pub call_id: String,
    pub failed: bool,
}

impl Message {
    /// One for each block that has something to show. `position` is the message's.
    pub fn entries(&self, position: u64) -> Vec<Entry> {
        if !self.is_on_main_line() {
            return Vec::new();
        }
        let time = self.time();
        let entries = self.content.iter().map(|block| entry_of(block, self.role));
        entries
            .filter(|entry| entry.is_of_tool() || !entry.text.trim().is_empty())
            .map(|entry| Entry { position, time, ..entry })
            .collect()
    }

    /// In milliseconds since 1970.
    pub(super) fn time(&self) -> i64 {
        parse_timestamp(&self.timestamp).unwrap_or(0)
    }
}

impl Entry {
    fn new(kind: EntryKind, text: &str) -> Entry {
        Entry { kind, text: plain(&clip(text, MAX_TEXT_BYTES)), ..Entry::default() }
    }

    fn is_of_tool(&self) -> bool {
        matches!(self.kind, EntryKind::ToolCall | EntryKind::ToolResult)
    }
}

fn entry_of(block: &Block, role: Role) -> Entry {
    let label = |text: &str| printable(text.trim(), MAX_LABEL_CHARS);
    match block {
        Block::Text { text } if role == Role::User => Entry::new(EntryKind::Prompt, text),
        Block::Text { text } => Entry::new(EntryKind::Reply, text),
        Block::Thinking { text } => Entry::new(EntryKind::Thinking, text),
        Block::Summary { text } => Entry::new(EntryKind::Summary, text),
        Block::ToolUse { tool_use_id, name, input } => Entry {
            tool: label(name),
            subject: label(&subject(input)),
            call_id: label(tool_use_id),
            ..Entry::new(EntryKind::ToolCall, &arguments(input))
        },
        Block::ToolResult { tool_use_id, content, is_error } => Entry {
            call_id: label(tool_use_id),
            failed: *is_error,
            ..Entry::new(EntryKind::ToolResult, content)
        },
    }
}

/// Each as `name: value`. A value of several lines begins below its name.
fn arguments(input: &Map<String, Value>) -> String {
    let argument = |(name, value): (&String, &Value)| match value {
        Value::String(text) if text.contains('\n') => format!("{name}:\n{}\n", text.trim_end()),
        Value::String(text) => format!("{name}: {text}\n"),
        other => format!("{name}: {other}\n"),
    };
    input.iter().map(argument).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::is_unsafe;

    #[test]
    fn no_entry_holds_a_control_character_but_line_breaks_and_tabs() {
        let parts =
            ["\x1b", "[", "]", "52;c;", "2J", "\x07", "\u{9b}", "\u{202e}", "\r", "\n", "a"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let text: String = (0..12).map(|_| random.choice(parts).unwrap()).collect();
            let input = Map::from_iter([(text.clone(), text.clone().into())]);
            let content = vec![
                Block::Text { text: text.clone() },
                Block::ToolUse { tool_use_id: text.clone(), name: text.clone(), input },
                Block::ToolResult { tool_use_id: text.clone(), content: text, is_error: false },
            ];
            for entry in (Message { content, ..Message::default() }).entries(0) {
                assert!(!entry.text.contains(|c| is_unsafe(c) && c != '\n'), "{entry:?}");
                assert!(![entry.tool, entry.subject, entry.call_id].concat().contains(is_unsafe));
            }
        }
    }
}
