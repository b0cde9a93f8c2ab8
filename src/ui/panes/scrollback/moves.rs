//! The moves of the scrollback's cursor that tmux's copy mode has beyond the usual ones.

use std::sync::LazyLock;

use regex::Regex;

use super::Scrollback;
use super::text::{Direction, Point};
use crate::ui::keys::Action;

static WORD_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\S(?:\s|$)").expect("a valid pattern"));

impl Scrollback {
    /// Returns `None` if the action is no such move.
    pub(super) fn jump(&mut self, action: Action) -> Option<()> {
        let last_shown = (self.top() + self.height - 1).min(self.text.last_row());
        match action {
            Action::ScrollUp => self.scroll(-1),
            Action::ScrollDown => self.scroll(1),
            Action::TopRow => self.go(self.top(), 0),
            Action::MiddleRow => self.go(self.top().midpoint(last_shown), 0),
            Action::BottomRow => self.go(last_shown, 0),
            Action::PreviousParagraph => self.go_past_paragraph(-1),
            Action::NextParagraph => self.go_past_paragraph(1),
            Action::WordEnd => {
                if let Some(end) = self.text.find(&WORD_END, self.cursor, Direction::Newer) {
                    self.go(end.row, end.col);
                }
            }
            Action::OtherEnd => {
                if let Some(Point { row, col }) = self.anchor {
                    self.anchor = Some(self.cursor);
                    self.go(row, col);
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// To the first blank row beyond some text, going by `step`.
    fn go_past_paragraph(&mut self, step: isize) {
        let is_blank = |at| self.text.row(at).map(|row| row.text.trim().is_empty());
        let mut row = self.cursor.row;
        for skips_blank in [true, false] {
            while is_blank(row) == Some(skips_blank) {
                row += step;
            }
        }
        self.go(row, 0);
    }

    /// Goes to the next match that way, and at the end begins again from the other. Returns false
    /// if there is none at all.
    pub(super) fn find_around(&mut self, direction: Direction) -> bool {
        let Some(pattern) = &self.pattern else { return false };
        let goes_up = direction == Direction::Older;
        let edge = if goes_up { self.text.last_row() } else { self.text.first_row() };
        let from_edge = || {
            let mut starts = self.text.matches(pattern, edge).into_iter().map(|it| *it.start());
            let on_edge = if goes_up { starts.next_back() } else { starts.next() };
            on_edge.or_else(|| self.text.find(pattern, Point { row: edge, col: 0 }, direction))
        };
        let Some(start) = self.text.find(pattern, self.cursor, direction).or_else(from_edge) else {
            return false;
        };
        self.go(start.row, start.col);
        true
    }
}
