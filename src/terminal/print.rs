//! Writes text and control characters into the grid, and saves the rows that scroll off.
//!
//! Alacritty's own `input` is bypassed: it gives emoji sequences the width of their parts, lets a
//! cell gather marks without limit, and would scroll rows away before they are saved.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, StandardCharset};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Effect, Terminal};
use crate::base::text::is_unsafe;

/// Further combining marks on one cell are dropped.
const MAX_MARKS: usize = 16;

const WIDE: Flags = Flags::WIDE_CHAR.union(Flags::WIDE_CHAR_SPACER);
const ROW_END: Flags = Flags::WRAPLINE.union(Flags::LEADING_WIDE_CHAR_SPACER);
const ZERO_WIDTH_JOINER: char = '\u{200d}';
/// No character below this one joins the one before it.
const FIRST_COMBINING: char = '\u{300}';

const BELL: char = '\x07';
const BACKSPACE: char = '\x08';
const VERTICAL_TAB: char = '\x0b';
const FORM_FEED: char = '\x0c';
const SHIFT_OUT: char = '\x0e';
const SHIFT_IN: char = '\x0f';

impl Terminal {
    pub(super) fn print(&mut self, mut text: &str) {
        while let Some(c) = text.chars().next() {
            let mut used = self.print_ascii(text.as_bytes());
            if used == 0 {
                used = c.len_utf8();
                if is_unsafe(c) { self.control(c) } else { self.print_char(self.charset().map(c)) }
            }
            text = &text[used..];
        }
    }

    fn charset(&self) -> StandardCharset {
        let index = if self.state.shifted_out { CharsetIndex::G1 } else { CharsetIndex::G0 };
        self.term.grid().cursor.charsets[index]
    }

    /// The fast path: plain characters over plain cells, short of the last column. Returns how many
    /// it wrote.
    fn print_ascii(&mut self, bytes: &[u8]) -> usize {
        if !is_plain(bytes[0])
            || self.state.modes.insert
            || self.charset() != StandardCharset::Ascii
        {
            return 0;
        }
        let (line, col) = self.position();
        let end = (col + bytes.len()).min(self.term.columns() - 1);
        let grid = self.term.grid_mut();
        let template = grid.cursor.template.clone();
        let mut written = 0;
        let cells = &mut grid[Line(line as i32)][Column(col)..Column(end)];
        for (cell, &byte) in cells.iter_mut().zip(bytes) {
            if !is_plain(byte) || cell.flags.intersects(WIDE) {
                break;
            }
            *cell = Cell { c: byte.into(), ..template.clone() };
            written += 1;
        }
        if written > 0 {
            grid.cursor.point.column += written;
            self.state.last_char = Some(bytes[written - 1].into());
            self.cache.touch_cells(line, col + written);
        }
        written
    }

    pub(super) fn print_char(&mut self, c: char) {
        let width = c.width().unwrap_or(0).min(2);
        let has_joined = c >= FIRST_COMBINING && self.join_previous(c, width);
        if !has_joined && width > 0 {
            self.state.last_char = Some(c);
            self.place(Cell { c, ..self.term.grid().cursor.template.clone() }, width);
        }
    }

    /// Adds `c` to the cell before the cursor if the two form one character, widening that cell
    /// when it must. Returns whether it did.
    fn join_previous(&mut self, c: char, width: usize) -> bool {
        let (line, col) = self.position();
        let grid = self.term.grid_mut();
        let next_col = col + usize::from(grid.cursor.input_needs_wrap);
        let Some(mut col) = next_col.checked_sub(1) else { return false };
        let row = &mut grid[Line(line as i32)];
        col -= usize::from(row[Column(col)].flags.contains(Flags::WIDE_CHAR_SPACER));
        let cell = &mut row[Column(col)];
        let marks = cell.zerowidth().unwrap_or_default();
        let may_join = width == 0
            || marks.last() == Some(&ZERO_WIDTH_JOINER)
            || is_skin_tone(c)
            || (is_flag_half(c) && is_flag_half(cell.c) && marks.is_empty());
        if !may_join
            || marks.len() >= MAX_MARKS
            || cell.flags.contains(Flags::LEADING_WIDE_CHAR_SPACER)
        {
            return false;
        }
        let joined_width = [cell.c].iter().chain(marks).chain([&c]).collect::<String>().width();
        if width > 0 && joined_width > 2 {
            return false;
        }
        cell.push_zerowidth(c);
        if joined_width >= 2 && !cell.flags.contains(Flags::WIDE_CHAR) {
            let mut cell = cell.clone();
            cell.flags.remove(ROW_END);
            self.move_to(line, col);
            self.place(cell, 2);
        }
        self.cache.touch_row(line);
        true
    }

    /// Writes one character at the cursor, and moves past it.
    fn place(&mut self, mut cell: Cell, width: usize) {
        let cols = self.term.columns();
        if self.term.grid().cursor.input_needs_wrap || self.position().1 + width > cols {
            if self.state.modes.autowrap {
                self.wrap_to_next_row();
            } else {
                self.move_to(self.position().0, cols - width);
            }
        }
        if self.state.modes.insert {
            self.term.insert_blank(width);
            self.mend_row();
        }
        let (line, col) = self.position();
        if width == 2 {
            let spacer =
                Cell { c: ' ', flags: cell.flags | Flags::WIDE_CHAR_SPACER, extra: None, ..cell };
            self.overwrite(Cell::default(), col + 1);
            cell.flags |= Flags::WIDE_CHAR;
            self.overwrite(cell, col);
            self.term.grid_mut()[Line(line as i32)][Column(col + 1)] = spacer;
        } else {
            self.overwrite(cell, col);
        }
        self.move_to(line, col + width);
        self.term.grid_mut().cursor.input_needs_wrap = col + width == cols;
        self.cache.touch_cells(line, col + width);
    }

    fn wrap_to_next_row(&mut self) {
        // A wide character that does not fit leaves the last cell empty.
        if !self.term.grid().cursor.input_needs_wrap {
            let gap = Cell { flags: Flags::LEADING_WIDE_CHAR_SPACER, ..Cell::default() };
            self.overwrite(gap, self.term.columns() - 1);
        }
        self.term.grid_mut().cursor_cell().flags |= Flags::WRAPLINE;
        self.cache.touch_row(self.position().0);
        self.linefeed();
        self.term.carriage_return();
    }

    /// Replaces a cell of the cursor's row, blanking the other half of a wide character that was
    /// there.
    fn overwrite(&mut self, cell: Cell, col: usize) {
        let line = self.term.grid().cursor.point.line;
        let row = &mut self.term.grid_mut()[line];
        let old = std::mem::replace(&mut row[Column(col)], cell);
        if old.flags.intersects(WIDE) {
            let other_half = if old.flags.contains(Flags::WIDE_CHAR) { col + 1 } else { col - 1 };
            row[Column(other_half)] = Cell::default();
        }
    }

    /// Blanks the halves of wide characters that an edit of the cursor's row has parted, and
    /// stray wrap marks.
    pub(super) fn mend_row(&mut self) {
        let line = self.position().0;
        self.cache.touch_row(line);
        // Borrowing the row to change it would make alacritty treat all of it as used.
        let cells = &self.term.grid()[Line(line as i32)][..];
        if !cells.iter().any(|cell| cell.flags.intersects(WIDE | ROW_END)) {
            return;
        }
        let cells = &mut self.term.grid_mut()[Line(line as i32)][..];
        for col in 0..cells.len() {
            let has =
                |col: usize, flag| cells.get(col).is_some_and(|cell| cell.flags.contains(flag));
            let is_parted = (has(col, Flags::WIDE_CHAR) && !has(col + 1, Flags::WIDE_CHAR_SPACER))
                || (has(col, Flags::WIDE_CHAR_SPACER)
                    && !has(col.wrapping_sub(1), Flags::WIDE_CHAR));
            if is_parted {
                cells[col] = Cell::default();
            } else if col + 1 < cells.len() {
                cells[col].flags.remove(ROW_END);
            }
        }
    }

    fn control(&mut self, c: char) {
        let (line, col) = self.position();
        match c {
            BELL if self.effects.last() != Some(&Effect::Bell) => self.effects.push(Effect::Bell),
            BACKSPACE => self.move_to(line, col.saturating_sub(1)),
            '\t' => self.tab_forward(1),
            '\n' | VERTICAL_TAB | FORM_FEED => {
                self.linefeed();
                if self.state.modes.newline {
                    self.term.carriage_return();
                }
            }
            '\r' => self.term.carriage_return(),
            SHIFT_OUT => self.state.shifted_out = true,
            SHIFT_IN => self.state.shifted_out = false,
            _ => {}
        }
    }

    /// Puts the cursor at a place on the screen, or as near as there is.
    pub(super) fn move_to(&mut self, line: usize, col: usize) {
        let size = self.state.size;
        let cursor = &mut self.term.grid_mut().cursor;
        cursor.point.line = Line(line.min(size.screen_lines() - 1) as i32);
        cursor.point.column = Column(col.min(size.columns() - 1));
        cursor.input_needs_wrap = false;
    }

    pub(super) fn tab_forward(&mut self, count: usize) {
        let (line, col) = self.position();
        let stop =
            (col + 1..self.state.tabs.len()).filter(|&col| self.state.tabs[col]).nth(count - 1);
        if !self.term.grid().cursor.input_needs_wrap {
            self.move_to(line, stop.unwrap_or(usize::MAX));
        }
    }

    pub(super) fn linefeed(&mut self) {
        let (line, col) = self.position();
        if line + 1 == usize::from(self.state.region.1) {
            self.scroll_up(1);
            self.move_to(line, col);
        } else {
            self.move_to(line + 1, col);
        }
    }

    pub(super) fn scroll_up(&mut self, count: usize) {
        let (top, bottom) = self.state.region;
        let count = count.min(usize::from(bottom - top));
        if top == 0 {
            self.save_to_scrollback(count);
        }
        self.term.scroll_up(count);
        let is_whole_screen = top == 0 && bottom == self.state.size.rows;
        let comes_in_blank = self.term.grid().cursor.template.bg == Cell::default().bg;
        if count == 1 && is_whole_screen && comes_in_blank {
            self.cache.scroll(bottom.into());
        } else {
            self.cache.touch_all();
        }
    }

    pub(super) fn save_screen_to_scrollback(&mut self) {
        let grid = self.term.grid();
        let last = (0..grid.screen_lines())
            .rfind(|&line| grid[Line(line as i32)][..].iter().any(|cell| cell.c != ' '));
        self.save_to_scrollback(last.map_or(0, |last| last + 1));
    }

    /// Saves the first `count` rows. The alternate screen has no scrollback.
    fn save_to_scrollback(&mut self, count: usize) {
        if self.state.primary.is_none() {
            for line in 0..count {
                self.scrollback.push(self.cache.read(&self.term, line));
            }
        }
    }
}

fn is_plain(byte: u8) -> bool {
    matches!(byte, b' '..=b'~')
}

/// Two regional indicators make a country's flag.
fn is_flag_half(c: char) -> bool {
    matches!(c, '\u{1f1e6}'..='\u{1f1ff}')
}

fn is_skin_tone(c: char) -> bool {
    matches!(c, '\u{1f3fb}'..='\u{1f3ff}')
}
