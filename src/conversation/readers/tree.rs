//! Finds what was undone in a transcript whose records each name the one that they follow. Nothing
//! leaves such a file: the tool resumes the chain of parents that ends at its latest leaf.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Undone;
use crate::conversation::lines::{Lines, Position};

const MAX_RECORDS: usize = 2_000_000;

/// A record's place in the tree.
pub(super) struct Link<'a> {
    pub id: &'a str,
    /// Null for a root.
    pub parent: &'a Value,
    /// The conversation goes on from here. Other records may only hang off its chain.
    pub is_leaf: bool,
}

/// The end of the records that have been read.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tip {
    /// Of the latest record's id.
    checksum: Option<u32>,
    /// A record since the latest leaf has not followed the one before it.
    has_branched: bool,
}

impl Tip {
    /// Returns whether the record may undo earlier ones.
    pub fn follow(&mut self, link: Option<Link>) -> bool {
        let Some(link) = link else { return false };
        let checksum = |id: &str| crc32fast::hash(id.as_bytes());
        let before = self.checksum.replace(checksum(link.id));
        self.has_branched |= before.is_some() && before != link.parent.as_str().map(checksum);
        link.is_leaf && std::mem::take(&mut self.has_branched)
    }
}

struct Node {
    position: Position,
    /// The index of the record that it follows.
    parent: Option<usize>,
}

pub(super) fn find_undone(
    lines: &mut Lines,
    link_of: fn(&Value) -> Option<Link>,
) -> io::Result<Undone> {
    let hasher = foldhash::quality::RandomState::default();
    let mut indexes = HashMap::new();
    let mut nodes: Vec<Node> = Vec::new();
    let mut leaf = None;
    lines.for_each(|position, record| {
        let Some(link) = link_of(record).filter(|_| nodes.len() <= MAX_RECORDS) else { return };
        let named = link.parent.as_str().and_then(|id| indexes.get(&hasher.hash_one(id)).copied());
        let is_further_part = indexes.insert(hasher.hash_one(link.id), nodes.len()).is_some();
        let previous = nodes.len().checked_sub(1);
        let parent = match link.parent {
            _ if is_further_part => previous,
            Value::Null => None,
            // A parent that is not there was damaged, which must undo nothing.
            _ => named.or(previous),
        };
        if link.is_leaf {
            leaf = Some(nodes.len());
        }
        nodes.push(Node { position, parent });
    })?;
    if nodes.len() > MAX_RECORDS {
        return Err(io::Error::other(format!("it has a rewind and over {MAX_RECORDS} records")));
    }

    let mut undone = Undone::new();
    let mut next = leaf;
    while let Some(index) = next {
        let node = &nodes[index];
        let after_parent = node.parent.map_or(0, |parent| parent + 1);
        if after_parent < index {
            undone.push(nodes[after_parent].position..node.position);
        }
        next = node.parent;
    }
    undone.reverse();
    Ok(undone)
}
