//! The stretch of a conversation that has been loaded, as blocks of rows. A block is laid out when
//! it is first looked at, so the work grows with the pane and not with the stretch.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;

use regex::Regex;

use super::text::{Look, Text, can_fold};
use crate::api::{self, conversation_entry::Kind};
pub use crate::ui::panes::scrollback::Direction;

/// An offset in the text of the block with this index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub block: usize,
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowIndex {
    pub block: usize,
    pub row: usize,
}

/// The position of an entry's message, and its index there. It holds while pages come and go.
pub type BlockId = (u64, usize);

pub struct Block {
    pub id: BlockId,
    pub entry: api::ConversationEntry,
    pub is_folded: bool,
    /// A blank row follows it.
    has_gap: bool,
    /// What it is sorted by: a result follows its call.
    rank: (BlockId, BlockId),
    text: OnceCell<Text>,
}

#[derive(Default)]
pub struct Document {
    pub blocks: Vec<Block>,
    /// The positions of its two ends, and of the conversation's end.
    pub start: u64,
    pub end: u64,
    pub length: u64,
    look: Look,
}

impl Document {
    /// Another stretch of the same conversation.
    pub fn with_only(&self, page: &api::ConversationPage) -> Document {
        let mut other = Document {
            blocks: Vec::new(),
            start: page.start,
            end: page.end,
            length: page.length,
            look: self.look.clone(),
        };
        other.add(page);
        other
    }

    pub fn set_look(&mut self, look: Look) {
        if self.look != look {
            self.look = look;
            for block in &mut self.blocks {
                block.text.take();
            }
        }
    }

    /// The position beyond which there is more to load that way.
    pub fn edge(&self, direction: Direction) -> Option<u64> {
        match direction {
            Direction::Older => (self.start > 0).then_some(self.start),
            Direction::Newer => (self.end < self.length).then_some(self.end),
        }
    }

    /// Whether the conversation's last page goes on from this stretch. After an undo it may not.
    pub fn is_continued_by(&self, page: &api::ConversationPage) -> bool {
        let first = page.entries.first().map(|entry| entry.position);
        let shared = first.filter(|position| (self.start..self.end).contains(position));
        page.start <= self.end
            && shared.is_none_or(|position| self.blocks.iter().any(|it| it.id.0 == position))
    }

    /// Takes a page that touches or overlaps it. The last page replaces all from its start on.
    pub fn add(&mut self, page: &api::ConversationPage) {
        let is_last = page.end >= page.length;
        let covered = page.start..if is_last { u64::MAX } else { page.end };
        let replaced = self.blocks.extract_if(.., |block| covered.contains(&block.id.0));
        let mut replaced: HashMap<BlockId, Block> = replaced.map(|it| (it.id, it)).collect();
        for message in page.entries.chunk_by(|a, b| a.position == b.position) {
            for (index, entry) in message.iter().enumerate() {
                let id = (entry.position, index);
                self.blocks.push(Block::new(id, entry, replaced.remove(&id)));
            }
        }
        self.start = self.start.min(page.start);
        self.end = if is_last { page.end } else { self.end.max(page.end) };
        self.length = page.length;
        self.put_in_order();
    }

    fn put_in_order(&mut self) {
        self.blocks.sort_by_key(|block| block.id);
        let mut calls = HashMap::new();
        for Block { id, entry, rank, .. } in &mut self.blocks {
            if entry.kind() == Kind::ToolCall {
                calls.insert(entry.call_id.clone(), *id);
            }
            let call = calls.get(&entry.call_id).filter(|_| entry.kind() == Kind::ToolResult);
            *rank = (*call.unwrap_or(id), *id);
        }
        self.blocks.sort_by_key(|block| block.rank);

        let mut next_folds = None;
        for block in self.blocks.iter_mut().rev() {
            let folds = can_fold(&block.entry);
            let has_gap = next_folds.is_some_and(|next_folds: bool| !(folds && next_folds));
            if std::mem::replace(&mut block.has_gap, has_gap) != has_gap {
                block.text.take();
            }
            next_folds = Some(folds);
        }
    }

    pub fn text(&self, block: usize) -> &Text {
        let block = &self.blocks[block];
        block.text.get_or_init(|| {
            let mut text = Text::of(&block.entry, block.is_folded, &self.look);
            if block.has_gap {
                text.add_blank_row();
            }
            text
        })
    }

    pub fn set_folded(&mut self, block: usize, is_folded: bool) {
        let block = &mut self.blocks[block];
        if can_fold(&block.entry) && block.is_folded != is_folded {
            block.is_folded = is_folded;
            block.text.take();
        }
    }

    /// The blocks that fold together with this one: a call and its result.
    pub fn fold_around(&self, block: usize) -> Range<usize> {
        let (head, _) = self.blocks[block].rank;
        let start = self.blocks.partition_point(|other| other.rank.0 < head);
        start..self.blocks.partition_point(|other| other.rank.0 <= head)
    }

    /// The end of the text. Like all that follows, it needs a block.
    pub fn last_point(&self) -> Point {
        let block = self.blocks.len() - 1;
        Point { block, offset: self.text(block).plain.len() }
    }

    /// The nearest point that exists.
    pub fn clamp(&self, point: Point) -> Point {
        if point.block >= self.blocks.len() {
            return self.last_point();
        }
        Point { offset: self.text(point.block).plain.floor_char_boundary(point.offset), ..point }
    }

    pub fn row_of(&self, point: Point) -> RowIndex {
        RowIndex { block: point.block, row: self.text(point.block).row_of(point.offset) }
    }

    pub fn point_at(&self, RowIndex { block, row }: RowIndex, column: usize) -> Point {
        Point { block, offset: self.text(block).offset_at(row, column) }
    }

    /// This row, and then those beyond it.
    pub fn rows(&self, from: RowIndex, direction: Direction) -> impl Iterator<Item = RowIndex> {
        let last_row = move |block| self.text(block).rows.len() - 1;
        std::iter::successors(Some(from), move |&RowIndex { block, row }| match direction {
            Direction::Older if row > 0 => Some(RowIndex { block, row: row - 1 }),
            Direction::Older => {
                block.checked_sub(1).map(|block| RowIndex { block, row: last_row(block) })
            }
            Direction::Newer if row < last_row(block) => Some(RowIndex { block, row: row + 1 }),
            Direction::Newer => {
                (block + 1 < self.blocks.len()).then_some(RowIndex { block: block + 1, row: 0 })
            }
        })
    }

    /// That many rows down, or up, as far as there are any.
    pub fn step(&self, from: RowIndex, rows: isize) -> RowIndex {
        let direction = if rows < 0 { Direction::Older } else { Direction::Newer };
        self.rows(from, direction).take(rows.unsigned_abs() + 1).last().unwrap_or(from)
    }

    /// The nearest point beyond `from`, of those that `offsets` gives in order for each block.
    /// Without `from`, the whole stretch is gone through.
    pub fn nearest(
        &self,
        from: Option<Point>,
        direction: Direction,
        offsets: impl Fn(usize) -> Vec<usize>,
    ) -> Option<Point> {
        let points = |block| offsets(block).into_iter().map(move |offset| Point { block, offset });
        let count = self.blocks.len();
        match direction {
            Direction::Older => (0..from.map_or(count, |from| count.min(from.block + 1)))
                .flat_map(points)
                .rfind(|point| from.is_none_or(|from| *point < from)),
            Direction::Newer => (from.map_or(0, |from| from.block)..count)
                .flat_map(points)
                .find(|point| from.is_none_or(|from| *point > from)),
        }
    }

    /// Like [`Self::nearest`] for the matches of a pattern. It unfolds the block of the match.
    pub fn find(
        &mut self,
        pattern: &Regex,
        from: Option<Point>,
        direction: Direction,
    ) -> Option<Point> {
        // All that a fold hides lies beyond a cursor on it.
        let from = from.and_then(|from| match direction {
            _ if !self.blocks[from.block].is_folded => Some(from),
            Direction::Older => Some(Point { offset: usize::MAX, ..from }),
            Direction::Newer => {
                Some(Point { block: from.block.checked_sub(1)?, offset: usize::MAX })
            }
        });
        let found = self.nearest(from, direction, |index| {
            let Block { entry, is_folded, .. } = &self.blocks[index];
            if !is_folded {
                starts(pattern, self.text(index))
            } else if pattern.is_match(&entry.text) || pattern.is_match(&entry.tool) {
                starts(pattern, &Text::of(entry, false, &self.look))
            } else {
                Vec::new()
            }
        })?;
        self.set_folded(found.block, false);
        Some(found)
    }
}

/// The offsets at which a pattern matches.
pub fn starts(pattern: &Regex, text: &Text) -> Vec<usize> {
    pattern.find_iter(&text.plain).map(|found| found.start()).collect()
}

impl Block {
    /// `before` is the block that had this id until now.
    fn new(id: BlockId, entry: &api::ConversationEntry, before: Option<Block>) -> Block {
        match before {
            Some(before) if before.entry == *entry => before,
            _ => Block {
                id,
                entry: entry.clone(),
                is_folded: can_fold(entry)
                    && before.is_none_or(|it| it.is_folded || it.entry.kind != entry.kind),
                has_gap: false,
                rank: (id, id),
                text: OnceCell::new(),
            },
        }
    }
}
