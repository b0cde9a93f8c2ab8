//! Remembers the rows as they were last read from the grid, so that a frame reads only those that
//! changed. Whatever changes a cell must say so with one of the `touch` methods.

use std::collections::VecDeque;
use std::sync::Arc;

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;

use super::{Row, grid};

#[derive(Default)]
pub struct Cache {
    /// The rows as last read; `None` where the grid has changed since.
    rows: Vec<Option<Arc<Row>>>,
    /// If not, any of them may have changed.
    is_current: bool,
    /// For the lines that came in blank at the bottom, the lowest first: the column from which
    /// they still are.
    blank_from: VecDeque<usize>,
    /// The height of the screen when it last scrolled.
    lines: usize,
    /// The row that was read last. Its buffers are used again.
    scratch: Row,
}

impl Cache {
    pub fn touch_all(&mut self) {
        self.is_current = false;
        self.blank_from.clear();
    }

    pub fn touch_row(&mut self, line: usize) {
        self.touch_cells(line, usize::MAX);
    }

    /// Cells before column `end` have changed.
    pub fn touch_cells(&mut self, line: usize, end: usize) {
        if self.is_current {
            self.rows[line] = None;
        }
        if let Some(blank) = self.blank_from.get_mut(self.lines_below(line)) {
            *blank = end.max(*blank);
        }
    }

    /// All `lines` of the screen have moved up, and a blank one has come in.
    pub fn scroll(&mut self, lines: usize) {
        self.is_current = false;
        self.lines = lines;
        self.blank_from.truncate(lines - 1);
        self.blank_from.push_front(0);
    }

    /// A line's index in `blank_from`. One that is past the last height has none, and wraps.
    fn lines_below(&self, line: usize) -> usize {
        self.lines.wrapping_sub(line + 1)
    }

    pub fn read(&mut self, term: &Term<VoidListener>, line: usize) -> &Row {
        let end = self.blank_from.get(self.lines_below(line)).copied();
        grid::read_row(term, line, end.unwrap_or(usize::MAX), &mut self.scratch);
        &self.scratch
    }

    /// All rows. Those that did not change share their allocation with the ones given before.
    pub fn rows(&mut self, term: &Term<VoidListener>) -> Vec<Arc<Row>> {
        let was_current = std::mem::replace(&mut self.is_current, true);
        self.rows.resize(term.screen_lines(), None);
        for line in 0..self.rows.len() {
            if !was_current || self.rows[line].is_none() {
                self.read(term, line);
                if self.rows[line].as_deref() != Some(&self.scratch) {
                    self.rows[line] = Some(Arc::new(self.scratch.clone()));
                }
            }
        }
        self.rows.iter().flatten().cloned().collect()
    }
}
