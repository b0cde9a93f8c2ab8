//! Writes cells, and keeps track of the terminal's cursor and style so as to write little.

use std::fmt::{self, Write};

use super::depth::Depth;
use crate::terminal::{Cell, Style, sgr};
use crate::ui::canvas::BLANK;

/// Writing a gap shorter than this again takes fewer bytes than moving over it.
const MOVE_BYTES: usize = 4;

pub struct Pen {
    pub out: String,
    /// Column and row, if known.
    pub at: Option<(usize, usize)>,
    style: Style,
    depth: Depth,
}

impl Pen {
    pub fn new(depth: Depth) -> Pen {
        Pen { out: String::new(), at: None, style: Style::default(), depth }
    }

    pub fn write(&mut self, text: fmt::Arguments) {
        self.out.write_fmt(text).expect("a string takes any text");
    }

    pub fn move_to(&mut self, col: usize, row: usize) {
        match self.at.replace((col, row)) {
            Some(at) if at == (col, row) => {}
            Some((from, line)) if line == row && from < col => {
                self.write(format_args!("\x1b[{}C", col - from));
            }
            Some((_, line)) if line == row => self.write(format_args!("\x1b[{}G", col + 1)),
            _ => self.write(format_args!("\x1b[{};{}H", row + 1, col + 1)),
        }
    }

    pub fn set_style(&mut self, style: &Style) {
        if self.style != *style {
            let from = self.depth.reduce(&self.style);
            sgr::transition(&mut self.out, &from, &self.depth.reduce(style));
            self.style = style.clone();
        }
    }

    fn put(&mut self, cell: Cell, col: usize, row: usize, cols: usize) {
        self.move_to(col, row);
        self.set_style(cell.style);
        self.out += cell.text;
        let next = col + cell.width;
        self.at = (next < cols && !is_doubtful(&cell)).then_some((next, row));
    }

    /// Takes one row of the terminal from `old` to `new`.
    pub fn update_row(&mut self, row: usize, old: &[Cell], new: &[Cell]) {
        let cols = new.len();
        let changed = |col: usize| !same(&old[col], &new[col]);
        // A terminal that has drawn a doubtful cell wider than we did has spoilt its neighbour.
        let spoils =
            |col: usize| changed(col) && (is_doubtful(&old[col]) || is_doubtful(&new[col]));
        let is_stale = |col: usize| changed(col) || (col > 0 && spoils(col - 1));

        let end = new.iter().rposition(|cell| !same(cell, &BLANK)).map_or(0, |last| last + 1);
        if (end..cols).any(is_stale) {
            self.move_to(end, row);
            self.set_style(BLANK.style);
            self.out += "\x1b[K";
        }
        for (col, &cell) in new[..end].iter().enumerate() {
            if cell.width == 0 || !is_stale(col) {
                continue;
            }
            self.bridge_gap(new, col, row);
            // Its second column must be clean in case the terminal draws it narrow.
            if cell.width == 2 && is_doubtful(&cell) {
                let blank = Cell { style: cell.style, ..BLANK };
                self.put(blank, col, row, cols);
                self.put(blank, col + 1, row, cols);
            }
            self.put(cell, col, row, cols);
        }
    }

    /// Writes the cells between the cursor and `to` again, where that is shorter than a move.
    fn bridge_gap(&mut self, cells: &[Cell], to: usize, row: usize) {
        let Some((from, line)) = self.at else { return };
        if line != row || from >= to || to - from >= MOVE_BYTES {
            return;
        }
        let gap = &cells[from..to];
        if gap.iter().all(|cell| cell.text.len() == 1 && *cell.style == self.style) {
            for (col, &cell) in (from..).zip(gap) {
                self.put(cell, col, row, cells.len());
            }
        }
    }
}

/// Most cells of a changed line lie in strips that stayed, so their addresses tell.
fn same(a: &Cell, b: &Cell) -> bool {
    let is_identical =
        std::ptr::eq(a.text, b.text) && std::ptr::eq(a.style, b.style) && a.width == b.width;
    is_identical || a == b
}

/// Terminals disagree on the width of emoji and of clusters.
fn is_doubtful(cell: &Cell) -> bool {
    let mut chars = cell.text.chars();
    let Some(first) = chars.next() else { return false };
    let is_emoji = matches!(first, '\u{1f000}'..='\u{1faff}');
    let is_wide_symbol = cell.width == 2 && matches!(first, '\u{2300}'..='\u{2bff}');
    is_emoji || is_wide_symbol || chars.next().is_some()
}
