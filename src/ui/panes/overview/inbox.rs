//! The sessions that need the user, one under another, each with its whole question.

use ratatui::layout::{Margin, Rect};

use super::cards::draw_title;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::ids::SessionKey;
use crate::ui::model::{Model, Session};
use crate::ui::widgets::below;
use crate::ui::widgets::question::Question;

const TITLE_ROWS: u16 = 1;
const MARGIN: u16 = 1;
/// A title, a line of the question, and the line that says that there is more.
const MIN_ENTRY_ROWS: u16 = 4;

#[derive(Default)]
pub struct Inbox {
    /// Whoever comes while it is open goes to the end.
    order: Vec<SessionKey>,
    entries: Vec<Entry>,
}

struct Entry {
    key: SessionKey,
    question: Question,
    area: Rect,
}

fn needs_user(session: &Session) -> bool {
    session.is_blocked() || (session.has_failed_turn() && session.unseen)
}

/// The dialogs first, and of each kind the longest wait first.
pub fn in_need(model: &Model) -> Vec<&Session> {
    let mut sessions = model.sessions.listed();
    sessions.retain(|session| needs_user(session));
    sessions.sort_by_key(|session| (session.dialog.is_none(), session.state_since));
    sessions
}

impl Inbox {
    pub fn order(&self) -> &[SessionKey] {
        &self.order
    }

    pub fn sessions(&self) -> impl Iterator<Item = &SessionKey> {
        self.entries.iter().map(|entry| &entry.key)
    }

    pub fn question_of(&self, key: &SessionKey) -> Option<(&Question, Rect)> {
        let entry = self.entries.iter().find(|entry| entry.key == *key)?;
        Some((&entry.question, entry.area))
    }

    /// One that no longer needs the user keeps its place for as long as the cursor is on it.
    pub fn follow(&mut self, cursor: &SessionKey, model: &Model) {
        let stays = |session: &Session| needs_user(session) || session.key == *cursor;
        self.order.retain(|key| model.sessions.get(key).is_some_and(stays));
        for session in in_need(model) {
            if !self.order.contains(&session.key) {
                self.order.push(session.key.clone());
            }
        }
    }

    /// Begins as far up as leaves room for all of the cursor's entry. Returns the rows used.
    pub fn lay_out(&mut self, area: Rect, cursor: &SessionKey, model: &Model) -> u16 {
        let question_in = |key: &SessionKey, rows: u16| {
            let width = area.width.saturating_sub(2 * MARGIN);
            let session = model.sessions.get(key)?;
            Some(Question::new(session, model, width, rows.saturating_sub(TITLE_ROWS)))
        };
        let height_of =
            |key| question_in(key, area.height).map_or(0, |it| it.height() + TITLE_ROWS);
        let mut first = self.order.iter().position(|key| key == cursor).unwrap_or(0);
        let mut needed = self.order.get(first).map_or(0, height_of);
        while first > 0 && needed + height_of(&self.order[first - 1]) <= area.height {
            first -= 1;
            needed += height_of(&self.order[first]);
        }

        self.entries.clear();
        let mut rest = area;
        for key in &self.order[first..] {
            let Some(question) = question_in(key, rest.height) else { continue };
            let height = question.height() + TITLE_ROWS;
            if height > rest.height || rest.height < MIN_ENTRY_ROWS.min(height_of(key)) {
                break;
            }
            self.entries.push(Entry { key: key.clone(), question, area: Rect { height, ..rest } });
            rest = below(rest, height);
        }
        area.height - rest.height
    }

    pub fn draw(&self, canvas: &mut Canvas, model: &Model) {
        for Entry { key, question, area } in &self.entries {
            let Some(session) = model.sessions.get(key) else { continue };
            canvas.fill(*area, " ", model.theme().base);
            canvas.hotspot(*area, Hotspot::Session(key.clone()));
            draw_title(canvas, *area, session, model);
            let inside = below(*area, TITLE_ROWS).inner(Margin::new(MARGIN, 0));
            question.draw(canvas, inside, model.is_current(key), model);
        }
    }
}
