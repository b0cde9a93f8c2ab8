//! What keys do in the scrollback.

use std::sync::LazyLock;

use regex::Regex;

use super::Scrollback;
use super::text::{Direction, Point};
use crate::terminal::input::Key;
use crate::ui::effect::{Effect, Effects};
use crate::ui::keys::{Action, Context};
use crate::ui::widgets::{Field, search_pattern};

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\S+").expect("a valid pattern"));

/// Whether the pane goes on showing the scrollback after an action.
pub enum Verdict {
    Stay(Effects),
    Leave(Effects),
}

impl Scrollback {
    pub fn contexts(&self) -> &'static [Context] {
        if self.search.is_some() { &[Context::Search] } else { &[Context::Scrollback] }
    }

    pub fn on_text(&mut self, key: &Key) {
        if let Some(search) = &mut self.search {
            search.edit(key);
        }
    }

    /// Returns `None` for an action that is not the scrollback's.
    pub fn on_action(&mut self, action: Action) -> Option<Verdict> {
        let miss =
            if self.is_loading { "no match yet; older lines are loading" } else { "no match" };
        let stay_after_search = |is_found: bool| {
            Verdict::Stay(if is_found { Vec::new() } else { vec![Effect::say(miss)] })
        };
        if matches!(action, Action::Accept | Action::Close)
            && let Some(search) = self.search.take()
        {
            let is_found = action == Action::Close || self.search_for(&search.text);
            return Some(stay_after_search(is_found));
        }
        match action {
            Action::Search => self.begin_search(Direction::Older, " search "),
            Action::SearchDown => self.begin_search(Direction::Newer, " search down "),
            Action::SearchAgain => {
                return Some(stay_after_search(self.find_around(self.direction)));
            }
            Action::SearchReverse => {
                return Some(stay_after_search(self.find_around(self.direction.reversed())));
            }
            Action::OlderMatch => return Some(stay_after_search(self.find(Direction::Older))),
            Action::NewerMatch => return Some(stay_after_search(self.find(Direction::Newer))),
            Action::Select | Action::SelectLines => {
                self.anchor = if self.anchor.is_some() { None } else { Some(self.cursor) };
                self.whole_lines = action == Action::SelectLines;
            }
            Action::Cancel if self.anchor.is_some() => self.anchor = None,
            Action::Cancel | Action::Close => return Some(Verdict::Leave(Vec::new())),
            Action::Copy if self.anchor.is_none() => {
                self.anchor = Some(self.cursor);
                self.whole_lines = true;
                return Some(Verdict::Leave(self.copy_selection()));
            }
            Action::Copy | Action::Accept => return Some(Verdict::Leave(self.copy_selection())),
            Action::EditScrollback => return Some(Verdict::Leave(vec![Effect::Perform(action)])),
            _ => self.steer(action)?,
        }
        Some(Verdict::Stay(Vec::new()))
    }

    /// Returns `None` if the action is no move.
    fn steer(&mut self, action: Action) -> Option<()> {
        let Point { row, col } = self.cursor;
        match action {
            Action::PageUp => self.page(-self.height),
            Action::PageDown => self.page(self.height),
            Action::HalfPageUp => self.page(-self.height / 2),
            Action::HalfPageDown => self.page(self.height / 2),
            Action::Up => self.go(row - 1, col),
            Action::Down => self.go(row + 1, col),
            Action::Left => self.go(row, col.saturating_sub(1)),
            Action::Right => self.go(row, col + 1),
            Action::LineStart => self.go(row, 0),
            Action::LineEnd => {
                let width = self.text.row(row).map_or(0, |row| row.width());
                self.go(row, width.saturating_sub(1));
            }
            Action::Top => self.go_to_top(),
            Action::Bottom => self.go(self.text.last_row(), 0),
            Action::NextWord => self.go_to_word(Direction::Newer),
            Action::PreviousWord => self.go_to_word(Direction::Older),
            _ => self.jump(action)?,
        }
        Some(())
    }

    fn page(&mut self, rows: isize) {
        let Point { row, col } = self.cursor;
        self.scroll(rows);
        // Rows that have yet to come are shown once they have.
        if !self.is_loading || self.wanted_top >= self.text.first_row() {
            self.go(row + rows, col);
        }
    }

    fn go_to_word(&mut self, direction: Direction) {
        if let Some(start) = self.text.find(&WORD, self.cursor, direction) {
            self.go(start.row, start.col);
        }
    }

    fn begin_search(&mut self, direction: Direction, label: &'static str) {
        self.direction = direction;
        self.search = Some(Field::new("").labelled(label));
    }

    /// Lower case matches either case. Returns false if the text is nowhere.
    fn search_for(&mut self, text: &str) -> bool {
        if text.is_empty() {
            self.pattern = None;
            return true;
        }
        self.pattern = search_pattern(&regex::escape(text), text);
        self.find_around(self.direction)
    }

    /// Goes to the next match. Returns false if there is none that way.
    fn find(&mut self, direction: Direction) -> bool {
        let Some(pattern) = &self.pattern else { return false };
        let Some(start) = self.text.find(pattern, self.cursor, direction) else { return false };
        self.go(start.row, start.col);
        true
    }
}
