//! The rows that have scrolled off, packed into blocks that copies of a scrollback share.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Row;

const BLOCK_ROWS: usize = 256;
/// A scrollback may average this many bytes a line, which bounds it against a line that never
/// ends.
const BYTES_PER_LINE: usize = 1024;
/// Even a short scrollback has room for one large row.
const MIN_BYTE_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Block {
    /// The rows one after another, each encoded with postcard.
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    /// Where each row ends in `bytes`.
    ends: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scrollback {
    /// In lines.
    limit: usize,
    blocks: VecDeque<Arc<Block>>,
    /// Rows at the start of the first block that are no longer part of the scrollback.
    skipped: usize,
    /// Position of the oldest row, counted from the first that ever scrolled off.
    start: u64,
    rows: usize,
    /// Lines are counted as the program wrote them, so narrowing a pane drops none.
    lines: usize,
    bytes: usize,
}

impl Scrollback {
    pub fn new(limit: usize) -> Scrollback {
        Scrollback {
            limit,
            blocks: VecDeque::new(),
            skipped: 0,
            start: 0,
            rows: 0,
            lines: 0,
            bytes: 0,
        }
    }

    /// The position after the newest row.
    pub fn end(&self) -> u64 {
        self.start + self.rows as u64
    }

    /// The rows before position `end`, oldest first.
    pub fn rows_before(&self, end: u64) -> impl DoubleEndedIterator<Item = Row> {
        let count = end.saturating_sub(self.start).min(self.rows as u64) as usize;
        (0..count).map(|index| self.get(index))
    }

    fn stored(&self, index: usize) -> &[u8] {
        let block = &self.blocks[(self.skipped + index) / BLOCK_ROWS];
        let index = (self.skipped + index) % BLOCK_ROWS;
        let start = index.checked_sub(1).map_or(0, |before| block.ends[before]);
        &block.bytes[start as usize..block.ends[index] as usize]
    }

    fn get(&self, index: usize) -> Row {
        postcard::from_bytes(self.stored(index)).unwrap_or_default()
    }

    pub(super) fn push(&mut self, row: &Row) {
        if self.blocks.back().is_none_or(|block| block.ends.len() == BLOCK_ROWS) {
            if let Some(full) = self.blocks.back_mut().and_then(Arc::get_mut) {
                full.bytes.shrink_to_fit();
            }
            self.blocks.push_back(Arc::default());
        }
        let last = self.blocks.len() - 1;
        let block = Arc::make_mut(&mut self.blocks[last]);
        let before = block.bytes.len();
        // Writing plain data to a vector cannot fail.
        _ = postcard::to_io(row, &mut block.bytes);
        block.ends.push(block.bytes.len() as u32);
        self.bytes += block.bytes.len() - before;
        self.rows += 1;
        self.lines += usize::from(!row.wrapped);
        let byte_limit = (self.limit * BYTES_PER_LINE).max(MIN_BYTE_LIMIT);
        while self.lines > self.limit || self.bytes > byte_limit {
            self.drop_oldest();
        }
    }

    fn drop_oldest(&mut self) {
        self.uncount(0);
        self.start += 1;
        self.skipped = (self.skipped + 1) % BLOCK_ROWS;
        if self.skipped == 0 {
            self.blocks.pop_front();
        }
    }

    /// Takes a row out of the totals, and returns its size.
    fn uncount(&mut self, index: usize) -> usize {
        let stored = self.stored(index);
        let len = stored.len();
        let wrapped = stored.first() == Some(&u8::from(true));
        self.lines -= usize::from(!wrapped);
        self.bytes -= len;
        self.rows -= 1;
        len
    }

    /// Takes back the newest row, if `wanted` agrees.
    pub(super) fn pop_if(&mut self, wanted: impl Fn(&Row) -> bool) -> Option<Row> {
        let newest = self.rows.checked_sub(1)?;
        let row = self.get(newest);
        if !wanted(&row) {
            return None;
        }
        let len = self.uncount(newest);
        let block = Arc::make_mut(self.blocks.back_mut()?);
        block.ends.pop();
        block.bytes.truncate(block.bytes.len() - len);
        if block.ends.is_empty() {
            self.blocks.pop_back();
        }
        Some(row)
    }

    pub(super) fn clear(&mut self) {
        *self = Scrollback { start: self.end(), ..Scrollback::new(self.limit) };
    }

    pub(super) fn rewrap(&mut self, cols: usize) {
        let empty = Scrollback { start: self.start, ..Scrollback::new(self.limit) };
        let old = std::mem::replace(self, empty);
        super::wrap::rewrap(old.rows_before(u64::MAX), cols, |row| self.push(&row));
    }
}
