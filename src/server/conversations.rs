//! Translates the calls that read a conversation page by page.

use super::{replies, requests};
use crate::api::{self, conversation_entry::Kind};
use crate::conversation::store::Direction;
use crate::conversation::{Entry, EntryKind};
use crate::engine::{ConversationPage, PageRequest};

pub fn page_request(request: api::PageRequest) -> (String, PageRequest) {
    let (direction, far_end) = match request.newer {
        true => (Direction::Newer, 0),
        false => (Direction::Older, u64::MAX),
    };
    let from = request.from.unwrap_or(far_end);
    (request.conversation, PageRequest { from, direction, find: requests::given(request.find) })
}

pub fn page(ConversationPage { meta, length, page }: ConversationPage) -> api::ConversationPage {
    api::ConversationPage {
        conversation: meta.map(replies::conversation),
        entries: page.entries.into_iter().map(entry).collect(),
        start: page.start,
        end: page.end,
        length,
    }
}

fn entry(entry: Entry) -> api::ConversationEntry {
    let Entry { position, time, kind, text, tool, subject, call_id, failed } = entry;
    let kind = match kind {
        EntryKind::Prompt => Kind::Prompt,
        EntryKind::Reply => Kind::Reply,
        EntryKind::Thinking => Kind::Thinking,
        EntryKind::Summary => Kind::Summary,
        EntryKind::ToolCall => Kind::ToolCall,
        EntryKind::ToolResult => Kind::ToolResult,
    };
    let kind = kind.into();
    api::ConversationEntry { kind, position, time, text, tool, subject, call_id, failed }
}
