//! Takes secrets out of a conversation that is about to leave.

use super::{Block, Conversation, Entry, Message, Meta};
use crate::base::secrets::Scanner;

impl Conversation {
    pub fn redact(&mut self, scanner: &mut Scanner) {
        self.meta.redact(scanner);
        for (index, message) in self.messages.iter_mut().enumerate() {
            message.redact(index + 1, scanner);
        }
    }
}

impl Meta {
    pub(super) fn redact(&mut self, scanner: &mut Scanner) {
        scanner.clean(&mut self.title, "the title");
    }
}

impl Message {
    /// It is scanned before its text is cut to size, which could split a secret, and again once its
    /// colours are gone, which could join one.
    pub(super) fn redacted_entries(mut self, position: u64, scanner: &mut Scanner) -> Vec<Entry> {
        self.redact(0, scanner);
        let mut entries = self.entries(position);
        for entry in &mut entries {
            scanner.clean(&mut entry.text, "");
            scanner.clean(&mut entry.subject, "");
        }
        entries
    }

    /// `number` counts from 1, and tells the user where a secret was found.
    pub(super) fn redact(&mut self, number: usize, scanner: &mut Scanner) {
        let place = format!("message {number}");
        for block in &mut self.content {
            match block {
                Block::Text { text }
                | Block::Thinking { text }
                | Block::Summary { text }
                | Block::ToolResult { content: text, .. } => scanner.clean(text, &place),
                Block::ToolUse { input, .. } => {
                    for (key, value) in input {
                        scanner.clean_json(key, value, &place);
                    }
                }
            }
        }
    }
}
