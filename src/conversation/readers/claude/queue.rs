//! The prompts that were typed while Claude Code worked.
//!
//! Such a prompt is put in a queue. One that is still there when the turn ends is taken out with
//! `dequeue`, and gets a record like any other. One that the turn takes up is taken out with
//! `remove`. Newer versions then write it as an attachment, but older ones never write it again.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::prompts;
use crate::conversation::{Message, Role};

const MAX_QUEUED: usize = 100;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Queue {
    waiting: VecDeque<Message>,
    /// Taken up by the turn, and in no attachment so far.
    removed: Vec<Message>,
    /// The next prompt comes out of the queue.
    is_dequeuing: bool,
}

pub(super) fn is_delivery(record: &Value) -> bool {
    record["attachment"]["type"] == "queued_command"
}

impl Queue {
    /// Follows a record, whose messages are `own`. Returns the prompts that belong before those.
    pub fn due_before(&mut self, record: &Value, own: &[Message]) -> Vec<Message> {
        if record["type"] == "queue-operation" {
            self.apply(record);
        }
        let is_said = |message: &&Message| message.role != Role::Tool && !message.is_sidechain;
        let Some(message) = own.iter().find(is_said) else { return Vec::new() };
        if is_delivery(record) {
            if message.is_prompt() && !self.removed.is_empty() {
                self.removed.remove(0);
            }
            return Vec::new();
        }
        // A prompt that did not wait shows that the queue is empty, as it is after a restart.
        if message.is_prompt() && !self.is_dequeuing {
            self.waiting.clear();
        }
        self.is_dequeuing &= message.role != Role::Assistant;
        std::mem::take(&mut self.removed)
    }

    fn apply(&mut self, record: &Value) {
        // Notices to the model wait in the same queue, but behind every prompt.
        let named = prompts::read(&record["content"], record).into_iter().find(Message::is_prompt);
        match record["operation"].as_str().unwrap_or_default() {
            "enqueue" if self.waiting.len() < MAX_QUEUED => self.waiting.extend(named),
            "dequeue" => {
                self.waiting.pop_front();
                self.is_dequeuing = true;
            }
            "remove" if record["content"].is_null() && self.removed.len() < MAX_QUEUED => {
                self.removed.extend(self.waiting.pop_front());
            }
            // A version that names what it removes also writes the attachment.
            "remove" => {
                let named = named.map(|prompt| prompt.content);
                self.waiting.retain(|prompt| Some(&prompt.content) != named.as_ref());
            }
            // The user has taken them back to edit them.
            "popAll" => self.waiting.clear(),
            _ => {}
        }
    }
}
