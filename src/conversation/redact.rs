//! Takes secrets out of a conversation that is about to leave.

use super::{Block, Conversation};
use crate::base::secrets::Scanner;

impl Scanner {
    pub fn clean_conversation(&mut self, conversation: &mut Conversation) {
        self.clean(&mut conversation.meta.title, "the title");
        for (index, message) in conversation.messages.iter_mut().enumerate() {
            let place = format!("message {}", index + 1);
            for block in &mut message.content {
                match block {
                    Block::Text { text }
                    | Block::Thinking { text }
                    | Block::Summary { text }
                    | Block::ToolResult { content: text, .. } => self.clean(text, &place),
                    Block::ToolUse { input, .. } => input
                        .iter_mut()
                        .for_each(|(key, value)| self.clean_json(key, value, &place)),
                }
            }
        }
    }
}
