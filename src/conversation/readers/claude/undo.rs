//! Finds the turns that a rewind has undone.
//!
//! They stay in the file, and the next record names an earlier parent. Claude Code resumes the
//! chain of parents that ends at the latest message. Calls that run side by side branch off that
//! chain too, so only a branch with a prompt on it counts as undone.

use std::collections::VecDeque;
use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::messages;
use crate::conversation::lines::Lines;
use crate::conversation::readers::Undone;
use crate::conversation::readers::tree::{Placement, Tree};
use crate::conversation::{Message, Role};

const MAX_REMEMBERED_IDS: usize = 64;

/// What a record follows.
enum Parent<'a> {
    Named(&'a str),
    /// It begins the conversation anew.
    Nothing,
    /// It does not say.
    Previous,
}

fn parent_of(record: &Value, is_prompt: bool) -> Parent<'_> {
    // Where only a part was summarized, the parent that is named need not be the latest message.
    let is_compacted_whole = record["compactMetadata"]["messagesSummarized"].is_null();
    match (record.get("parentUuid"), record["logicalParentUuid"].as_str()) {
        (Some(Value::String(id)), _) => Parent::Named(id),
        (_, Some(id)) if is_compacted_whole => Parent::Named(id),
        (Some(Value::Null), _) if is_prompt && record["isCompactSummary"] != true => {
            Parent::Nothing
        }
        _ => Parent::Previous,
    }
}

/// `None` for a record that is on no chain of the conversation itself.
fn id_of(record: &Value) -> Option<&str> {
    record["uuid"].as_str().filter(|_| record["isSidechain"] != true)
}

/// The latest records since the latest prompt. A record that follows one of them undoes nothing.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct LatestTurn {
    /// Checksums of their ids. It is empty until the first prompt.
    ids: VecDeque<u32>,
}

impl LatestTurn {
    /// Follows a record, whose messages are `own`. Returns whether it may go on from elsewhere.
    pub fn is_left_by(&mut self, record: &Value, own: &[Message]) -> bool {
        let Some(id) = id_of(record) else { return false };
        let is_prompt = own.iter().any(Message::is_prompt);
        if self.ids.is_empty() && !is_prompt {
            return false;
        }
        let checksum = |id: &str| crc32fast::hash(id.as_bytes());
        let is_in_turn = match parent_of(record, is_prompt) {
            Parent::Named(parent) => self.ids.contains(&checksum(parent)),
            Parent::Nothing => false,
            Parent::Previous => true,
        };
        let is_left = !is_in_turn && !self.ids.is_empty() && !follows_a_call(record, own);
        // Only a message makes its branch the one that is resumed.
        if is_left && own.is_empty() {
            return true;
        }
        if is_prompt {
            self.ids.clear();
        } else if self.ids.len() == MAX_REMEMBERED_IDS {
            self.ids.pop_front();
        }
        self.ids.push_back(checksum(id));
        is_left
    }
}

/// Such a record names its call as its parent, however long ago that was.
fn follows_a_call(record: &Value, own: &[Message]) -> bool {
    record["type"] == "progress" || own.iter().any(|message| message.role == Role::Tool)
}

pub fn find_undone(lines: &mut Lines) -> io::Result<Undone> {
    Ok(Tree::read(lines, place)?.undone())
}

/// Each record with a message is a leaf.
fn place<'a>(record: &'a Value, tree: &Tree) -> Option<Placement<'a>> {
    let id = id_of(record)?;
    let own = messages(record);
    let is_prompt = own.iter().any(Message::is_prompt);
    let latest_message = tree.latest_leaf;
    let parent = match parent_of(record, is_prompt) {
        _ if follows_a_call(record, &own) => latest_message,
        // A parent that is not there was damaged, which must undo nothing.
        Parent::Named(id) => tree.index_of(id).or(latest_message),
        Parent::Nothing => None,
        Parent::Previous => latest_message,
    };
    Some(Placement { id, parent, is_leaf: !own.is_empty(), begins_undone: is_prompt })
}
