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

/// Where a record belongs among those before it.
pub(super) struct Placement<'a> {
    pub id: &'a str,
    /// The index of the record that it follows.
    pub parent: Option<usize>,
    /// As in [`Link`].
    pub is_leaf: bool,
    /// A branch that was left counts as undone from the first such record on it.
    pub begins_undone: bool,
}

struct Node {
    position: Position,
    parent: Option<usize>,
    begins_undone: bool,
}

/// The records that have been placed so far.
#[derive(Default)]
pub(super) struct Tree {
    hasher: foldhash::quality::RandomState,
    /// By a hash of the record's id.
    indexes: HashMap<u64, usize>,
    nodes: Vec<Node>,
    pub latest_leaf: Option<usize>,
}

impl Tree {
    /// `place` gives `None` for a record that is on no chain.
    pub fn read(
        lines: &mut Lines,
        place: impl for<'a> Fn(&'a Value, &Tree) -> Option<Placement<'a>>,
    ) -> io::Result<Tree> {
        let mut tree = Tree::default();
        lines.for_each(|position, record| {
            if !tree.is_too_large()
                && let Some(placement) = place(record, &tree)
            {
                tree.add(position, placement);
            }
        })?;
        if tree.is_too_large() {
            let cause = format!("it has a rewind and over {MAX_RECORDS} records");
            return Err(io::Error::other(cause));
        }
        Ok(tree)
    }

    fn is_too_large(&self) -> bool {
        self.nodes.len() > MAX_RECORDS
    }

    fn add(&mut self, position: Position, placement: Placement) {
        let Placement { id, parent, is_leaf, begins_undone } = placement;
        let index = self.nodes.len();
        self.indexes.insert(self.hasher.hash_one(id), index);
        self.nodes.push(Node { position, parent, begins_undone });
        if is_leaf {
            self.latest_leaf = Some(index);
        }
    }

    /// Of the latest record with this id.
    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.indexes.get(&self.hasher.hash_one(id)).copied()
    }

    /// What the chain that ends at the latest leaf passes over.
    pub fn undone(&self) -> Undone {
        let mut undone = Undone::new();
        let mut next = self.latest_leaf;
        while let Some(index) = next {
            let node = &self.nodes[index];
            let passed_over = &self.nodes[node.parent.map_or(0, |parent| parent + 1)..index];
            if let Some(first) = passed_over.iter().find(|other| other.begins_undone) {
                undone.push(first.position..node.position);
            }
            next = node.parent;
        }
        undone.reverse();
        undone
    }
}

/// For a format in which all of a branch that was left is undone.
pub(super) fn find_undone(
    lines: &mut Lines,
    link_of: fn(&Value) -> Option<Link>,
) -> io::Result<Undone> {
    Ok(Tree::read(lines, |record, tree| Some(place(link_of(record)?, tree)))?.undone())
}

fn place<'a>(Link { id, parent, is_leaf }: Link<'a>, tree: &Tree) -> Placement<'a> {
    let previous = tree.nodes.len().checked_sub(1);
    let is_further_part = tree.index_of(id).is_some();
    let parent = match parent {
        _ if is_further_part => previous,
        Value::Null => None,
        // A parent that is not there was damaged, which must undo nothing.
        named => named.as_str().and_then(|id| tree.index_of(id)).or(previous),
    };
    Placement { id, parent, is_leaf, begins_undone: true }
}
