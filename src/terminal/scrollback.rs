//! The rows that have scrolled off, in blocks that copies of a scrollback share.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Row;
use super::block::{Block, Rows};

const BLOCK_ROWS: usize = 256;
/// So many blocks take a few milliseconds to compress, while keys for the session wait.
const PACKED_AT_ONCE: usize = 4;
/// A scrollback may average this many bytes a line, which bounds it against a line that never
/// ends.
const BYTES_PER_LINE: usize = 1024;
/// Even a short scrollback has room for one large row.
const MIN_BYTE_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scrollback {
    /// In lines.
    limit: usize,
    blocks: VecDeque<Block>,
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
        let places = self.skipped..self.skipped + count;
        (0..places.end.div_ceil(BLOCK_ROWS)).flat_map(move |number| {
            let rows = self.blocks[number].rows();
            let first = number * BLOCK_ROWS;
            let within = places.start.max(first)..places.end.min(first + BLOCK_ROWS);
            within.map(move |place| rows.get(place - first))
        })
    }

    /// The block that has a row, and the row's index there.
    fn locate(&mut self, index: usize) -> (&mut Arc<Rows>, usize) {
        let place = self.skipped + index;
        (self.blocks[place / BLOCK_ROWS].unpack(), place % BLOCK_ROWS)
    }

    pub(super) fn push(&mut self, row: &Row) {
        if (self.skipped + self.rows).is_multiple_of(BLOCK_ROWS) {
            if let Some(Block::Plain(full)) = self.blocks.back_mut()
                && let Some(full) = Arc::get_mut(full)
            {
                full.shrink();
            }
            self.blocks.push_back(Block::Plain(Arc::default()));
        }
        let (newest, _) = self.locate(self.rows);
        self.bytes += Arc::make_mut(newest).push(row);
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

    /// Takes a row out of the totals.
    fn uncount(&mut self, index: usize) {
        let (rows, index) = self.locate(index);
        let encoded = rows.encoded(index);
        let len = encoded.len();
        let wrapped = encoded.first() == Some(&u8::from(true));
        self.lines -= usize::from(!wrapped);
        self.bytes -= len;
        self.rows -= 1;
    }

    /// Takes back the newest row, if `wanted` agrees.
    pub(super) fn pop_if(&mut self, wanted: impl Fn(&Row) -> bool) -> Option<Row> {
        let newest = self.rows.checked_sub(1)?;
        let (rows, index) = self.locate(newest);
        let row = rows.get(index);
        if !wanted(&row) {
            return None;
        }
        self.uncount(newest);
        let rows = Arc::make_mut(self.locate(newest).0);
        rows.pop();
        if rows.count() == 0 {
            self.blocks.pop_back();
        }
        Some(row)
    }

    /// Whether [`Self::pack`] has anything to do. Blocks are added plain, and at the end.
    pub fn is_loose(&self) -> bool {
        let count = self.blocks.len();
        count > 2 && matches!(self.blocks[count - 2], Block::Plain(_))
    }

    /// Compresses a few more blocks, oldest first. It leaves the last, where rows come.
    pub(super) fn pack(&mut self) {
        let full = self.blocks.iter_mut().rev().skip(1).rev();
        for block in full.filter(|block| matches!(block, Block::Plain(_))).take(PACKED_AT_ONCE) {
            block.pack();
        }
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

#[cfg(test)]
mod tests {
    use super::super::{Cell, Style};
    use super::*;

    fn row(number: usize) -> Row {
        let mut row = Row { wrapped: number.is_multiple_of(7), ..Row::default() };
        row.push(Cell { text: &format!("line {number}"), width: 1, style: &Style::default() });
        row
    }

    #[test]
    fn packing_changes_neither_its_rows_nor_its_snapshot() {
        let mut random = fastrand::Rng::with_seed(19);
        let [mut plain, mut packed] = [0; 2].map(|_| Scrollback::new(4 * BLOCK_ROWS));
        let mut packings = 0;
        for _ in 0..60 {
            for _ in 0..random.usize(..2 * BLOCK_ROWS) {
                let row = row(random.usize(..1000));
                plain.push(&row);
                packed.push(&row);
            }
            packings += usize::from(packed.is_loose());
            while packed.is_loose() {
                packed.pack();
            }
            for _ in 0..random.usize(..BLOCK_ROWS + 50) {
                assert_eq!(packed.pop_if(|_| true), plain.pop_if(|_| true));
            }
            let end = random.u64(..=plain.end());
            assert!(packed.rows_before(end).eq(plain.rows_before(end)));
            assert!(packed.rows_before(end).rev().eq(plain.rows_before(end).rev()));
            assert_eq!(packed.rows_before(u64::MAX).count(), plain.rows);
            assert_eq!(postcard::to_stdvec(&packed), postcard::to_stdvec(&plain));
        }
        assert!(packings > 20, "{packings}");
    }
}
