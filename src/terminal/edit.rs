//! The control sequences that move the cursor, and erase, insert and scroll.

use alacritty_terminal::index::Line;
use alacritty_terminal::vte::ansi::{ClearMode, Handler};

use super::Terminal;
use super::sequence::{Csi, ESC};

/// REP is cut to this many repeats.
const MAX_REPEAT: usize = 2000;

/// The parameters of `CSI J` and `CSI K`.
const ERASE_AFTER: u16 = 0;
const ERASE_BEFORE: u16 = 1;
pub const ERASE_ALL: u16 = 2;
const ERASE_SCROLLBACK: u16 = 3;

/// The parameters of `CSI g`.
const CLEAR_THIS_TAB: u16 = 0;
const CLEAR_ALL_TABS: u16 = 3;

impl Terminal {
    /// `bytes` are the sequence that `csi` was parsed from.
    pub(super) fn edit(&mut self, csi: &Csi, bytes: &[u8]) {
        let (line, col) = self.position();
        let count = csi.count(0);
        match csi.action {
            b'A' => self.move_to(self.line_above(line, count), col),
            b'B' | b'e' => self.move_to(self.line_below(line, count), col),
            b'C' | b'a' => self.move_to(line, col + count),
            b'D' => self.move_to(line, col.saturating_sub(count)),
            b'E' => self.move_to(self.line_below(line, count), 0),
            b'F' => self.move_to(self.line_above(line, count), 0),
            b'G' | b'`' => self.move_to(line, count - 1),
            b'd' => self.move_from_origin(count - 1, col),
            b'H' | b'f' => self.move_from_origin(count - 1, csi.count(1) - 1),
            b'I' => self.tab_forward(count),
            b'Z' => self.tab_backward(count),
            b'g' if csi.param(0) == CLEAR_THIS_TAB => self.state.tabs[col] = false,
            b'g' if csi.param(0) == CLEAR_ALL_TABS => self.state.tabs.fill(false),
            b'S' => self.scroll_up(count),
            b'b' => self.repeat_last_char(count),
            b'r' => self.choose_region(count, csi.param(1)),
            b'P' => self.delete_chars(count),
            // Insert and erase characters.
            b'@' | b'X' => {
                self.forward(bytes);
                self.mend_row();
            }
            // Insert and delete lines, and scroll down.
            b'L' | b'M' | b'T' => {
                self.forward(bytes);
                self.cache.touch_all();
            }
            b's' => self.save_cursor(),
            b'u' => self.restore_cursor(),
            _ => {}
        }
    }

    /// The top of the scroll region stops a cursor that is not already above it.
    fn line_above(&self, line: usize, count: usize) -> usize {
        let top = usize::from(self.state.region.0);
        let limit = if line >= top { top } else { 0 };
        line.saturating_sub(count).max(limit)
    }

    /// The bottom of the scroll region stops a cursor that is not already below it.
    fn line_below(&self, line: usize, count: usize) -> usize {
        let last = usize::from(self.state.region.1) - 1;
        let limit = if line <= last { last } else { usize::MAX };
        (line + count).min(limit)
    }

    /// Moves to a place as a program numbers it: from the top of the scroll region, in origin mode.
    pub(super) fn move_from_origin(&mut self, line: usize, col: usize) {
        let (top, bottom) =
            if self.state.modes.origin { self.state.region } else { (0, self.state.size.rows) };
        self.move_to((usize::from(top) + line).min(usize::from(bottom) - 1), col);
    }

    fn tab_backward(&mut self, count: usize) {
        let (line, col) = self.position();
        let stop = (0..col).rev().filter(|&col| self.state.tabs[col]).nth(count - 1);
        self.move_to(line, stop.unwrap_or(0));
    }

    fn repeat_last_char(&mut self, count: usize) {
        let Some(c) = self.state.last_char else { return };
        for _ in 0..count.min(MAX_REPEAT) {
            self.print_char(c);
        }
    }

    /// The rows are numbered from 1, and a `last` of 0 is the screen's last.
    fn choose_region(&mut self, first: usize, last: u16) {
        let rows = self.state.size.rows;
        let last = if last == 0 { rows } else { last.min(rows) };
        if first < usize::from(last) {
            self.set_region(first as u16 - 1, last);
            self.move_from_origin(0, 0);
        }
    }

    /// Leaves the cursor where it is, which alacritty alone would not.
    pub(super) fn set_region(&mut self, top: u16, bottom: u16) {
        let cursor = self.term.grid().cursor.clone();
        self.state.region = (top, bottom);
        self.term.set_scrolling_region(usize::from(top) + 1, Some(bottom.into()));
        self.term.grid_mut().cursor = cursor;
    }

    /// Alacritty's version erases to the left of the cursor when asked for more than remains.
    fn delete_chars(&mut self, count: usize) {
        let (line, col) = self.position();
        let blank = self.term.grid().cursor.template.bg.into();
        let cells = &mut self.term.grid_mut()[Line(line as i32)][..][col..];
        let kept = cells.len().saturating_sub(count);
        cells.rotate_left(cells.len() - kept);
        cells[kept..].fill(blank);
        self.mend_row();
    }

    pub(super) fn erase_in_line(&mut self, part: u16) {
        if part <= ERASE_ALL {
            // Spelled anew, since alacritty ignores the selective form, `CSI ? K`.
            self.forward(&[ESC, b'[', b'0' + part as u8, b'K']);
        }
        self.mend_row();
    }

    pub(super) fn erase_in_screen(&mut self, part: u16) {
        match part {
            ERASE_AFTER => self.term.clear_screen(ClearMode::Below),
            ERASE_BEFORE => {
                // Alacritty misses the first row when the cursor is on the second.
                if self.position().0 == 1 {
                    self.term.grid_mut().reset_region(..Line(1));
                }
                self.term.clear_screen(ClearMode::Above);
            }
            ERASE_ALL => {
                self.save_screen_to_scrollback();
                self.term.grid_mut().reset_region(..);
            }
            ERASE_SCROLLBACK => self.scrollback.clear(),
            _ => {}
        }
        self.cache.touch_all();
        self.mend_row();
    }
}
