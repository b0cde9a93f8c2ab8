//! A session's pane held still over its scrollback: scrolling, searching, selecting and copying.

mod keys;
mod moves;
mod text;
mod view;

use std::sync::LazyLock;

use ratatui::layout::{Position, Rect};
use regex::Regex;

use crate::base::text::counted;
use crate::terminal::Frame;
use crate::ui::effect::{Effect, Effects};
use crate::ui::message::ScrollbackPage;
use crate::ui::request::Request;
use crate::ui::widgets::{Field, screen};
pub use keys::Verdict;
pub use text::Direction;
use text::{Point, Stretch, Text};

/// What a double click selects: a path or a URL, without the quotes or brackets around it.
pub static CLICKED_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[^\s"'`()<>\[\]{}│┃]+"#).expect("a valid pattern"));

pub struct Scrollback {
    text: Text,
    is_loading: bool,
    height: isize,
    /// The row at the top of the pane. While rows load, it may be above those that have come.
    wanted_top: isize,
    /// The last move was to the top, which rises while rows load.
    follows_top: bool,
    /// Keys steer it. Otherwise a key returns to the program.
    pub has_keys: bool,
    cursor: Point,
    /// Where the selection began.
    anchor: Option<Point>,
    whole_lines: bool,
    /// The search that is being typed.
    pub search: Option<Field>,
    pattern: Option<Regex>,
    /// The way that the last search went.
    direction: Direction,
}

impl Scrollback {
    pub fn new(frame: &Frame, area: Rect) -> Scrollback {
        Scrollback {
            text: Text { frame: frame.clone(), above: Vec::new() },
            is_loading: true,
            height: area.height.max(1) as isize,
            wanted_top: screen::crop(frame, area).y as isize,
            follows_top: false,
            has_keys: false,
            cursor: Point { row: frame.cursor.row as isize, col: frame.cursor.col.into() },
            anchor: None,
            whole_lines: false,
            search: None,
            pattern: None,
            direction: Direction::Older,
        }
    }

    pub fn fit(&mut self, area: Rect) {
        self.height = area.height.max(1) as isize;
    }

    pub fn take_keys(&mut self) {
        self.has_keys = true;
        self.scroll(0);
    }

    /// The position above which rows are still to be read, if any are.
    pub fn end_to_load(&self) -> Option<u64> {
        self.is_loading.then_some(self.text.frame.scrollback_end)
    }

    pub fn add_page(&mut self, page: &ScrollbackPage) {
        if Some(page.end) == self.end_to_load() && page.offset == self.text.above.len() {
            self.text.above.extend_from_slice(&page.rows);
            self.is_loading = !page.rows.is_empty();
            if self.follows_top {
                self.go_to_top();
            } else if self.has_keys {
                self.scroll(0);
            }
        }
    }

    fn go_to_top(&mut self) {
        self.go(self.text.first_row(), 0);
        self.follows_top = true;
    }

    fn top(&self) -> isize {
        self.wanted_top.max(self.text.first_row())
    }

    /// The top row when it is scrolled all the way down.
    fn lowest_top(&self) -> isize {
        (self.text.last_row() + 1 - self.height).max(0)
    }

    /// Whether it shows only what the live screen would, and takes no keys.
    pub fn rests_at_bottom(&self) -> bool {
        !self.has_keys && self.wanted_top >= self.lowest_top()
    }

    /// Whether to stay when the program has drawn `frame`. A mere highlight follows the screen for
    /// as long as its own text stays.
    pub fn outlasts(&mut self, frame: &Frame) -> bool {
        let Some(selection) = self.selection() else { return true };
        if self.has_keys || self.wanted_top < 0 {
            return true;
        }
        let mut rows = selection.start().row.max(0)..=selection.end().row;
        let is_unchanged = frame.scrollback_end == self.text.frame.scrollback_end
            && rows.all(|at| frame.rows.get(at as usize) == self.text.row(at));
        self.text.frame = frame.clone();
        is_unchanged
    }

    fn selection(&self) -> Option<Stretch> {
        let anchor = self.anchor?;
        let mut from = anchor.min(self.cursor);
        let mut to = anchor.max(self.cursor);
        if self.whole_lines {
            from = Point { row: *self.text.line_of(from.row).start(), col: 0 };
            to = Point { row: *self.text.line_of(to.row).end(), col: usize::MAX };
        }
        Some(from..=to)
    }

    pub fn copy_selection(&self) -> Effects {
        let text = self.selection().map(|stretch| self.text.copy(&stretch)).unwrap_or_default();
        if text.is_empty() {
            return Vec::new();
        }
        let news = Effect::say(format!("copied {}", counted(text.chars().count(), "character")));
        vec![news, Effect::Request(Request::Copy(text.into()))]
    }

    /// Moves the cursor, and scrolls to keep it in view.
    fn go(&mut self, row: isize, col: usize) {
        let row = row.clamp(self.text.first_row(), self.text.last_row());
        let col = col.min(usize::from(self.text.frame.size.cols) - 1);
        self.cursor = Point { row, col };
        self.follows_top = false;
        self.wanted_top = self.top().clamp(row + 1 - self.height, row);
    }

    pub fn scroll(&mut self, rows: isize) {
        self.follows_top = false;
        self.wanted_top = (self.wanted_top + rows).min(self.lowest_top());
        if !self.is_loading {
            self.wanted_top = self.top();
        }
        // The end of a selection made with the mouse stays where it was put.
        if self.anchor.is_none() || self.has_keys {
            self.cursor.row = self.cursor.row.clamp(self.top(), self.top() + self.height - 1);
        }
    }

    /// `at` is relative to the pane.
    pub fn click(&mut self, at: Position) {
        self.go(self.top() + at.y as isize, at.x.into());
        self.anchor = None;
        self.whole_lines = false;
    }

    /// Returns whether there is a word under the cursor.
    pub fn select_word(&mut self) -> bool {
        let words = self.text.matches(&CLICKED_WORD, self.cursor.row);
        let Some(word) = words.iter().find(|word| word.contains(&self.cursor)) else {
            return false;
        };
        self.anchor = Some(*word.start());
        self.cursor = *word.end();
        true
    }

    /// All are relative to the pane. Beyond its edge, the pane scrolls.
    pub fn drag(&mut self, from: Position, row: isize, col: usize) {
        let top = self.top();
        self.anchor.get_or_insert(Point { row: top + from.y as isize, col: from.x.into() });
        self.go(top + row, col);
    }
}
