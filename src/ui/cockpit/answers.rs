//! Answers dialogs from the list and the inbox. A key answers only the dialog that the user has had
//! time to see, whole.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use super::Cockpit;
use crate::api::{self, answer_request::Answer};
use crate::terminal::input::{Key, Phase};
use crate::ui::effect::Effect;
use crate::ui::ids::SessionKey;
use crate::ui::keys::Context;
use crate::ui::message::Outcome;
use crate::ui::model::{Mode, Toast};
use crate::ui::panes::beside_list;
use crate::ui::request::Call;
use crate::ui::widgets::question::{self, Question};

/// Answer keys do nothing for this long after an answer, and after a dialog has come up by itself.
const REST: Duration = Duration::from_millis(300);
/// A key that is held down repeats faster than this, and so keeps the rest from ending.
const REPEAT_GAP: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Answers {
    /// The session under the cursor, with the id of its dialog.
    shown: Option<(SessionKey, Option<String>)>,
    /// That has reached the terminal.
    is_painted: bool,
    rests_until: Option<Instant>,
    /// The sessions whose answer the server has yet to confirm.
    under_way: HashSet<SessionKey>,
}

impl Cockpit {
    /// Notes which dialog is under the cursor now.
    pub(super) fn follow_question(&mut self) {
        let cursor = self.model.selection.mode.cursor();
        let session = cursor.and_then(|key| self.model.sessions.get(key));
        let id = session.and_then(|it| it.dialog.as_ref()).map(|dialog| dialog.id.clone());
        // Behind a dialog of the cockpit's own, the question has not been seen.
        let shown =
            cursor.cloned().filter(|_| self.components.dialog.is_none()).map(|key| (key, id));
        if shown == self.answers.shown {
            return;
        }
        if let (Some((before, _)), Some((now, _))) = (&self.answers.shown, &shown)
            && (before == now || !self.model.sessions.contains(before))
        {
            self.answers.rests_until = Some(self.model.now.instant + REST);
        }
        self.answers.shown = shown;
        self.answers.is_painted = false;
    }

    /// The whole picture has gone to the terminal.
    pub fn note_painted(&mut self) {
        self.answers.is_painted = true;
    }

    fn with_question<T>(&self, read: impl FnOnce(&Question, Rect) -> T) -> Option<T> {
        match &self.model.selection.mode {
            Mode::Panes => None,
            Mode::List(_) => beside_list::lay_out(&self.model).map(|(it, area)| read(&it, area)),
            Mode::Overview(cursor) => {
                self.components.overview.question_of(cursor).map(|(it, area)| read(it, area))
            }
        }
    }

    /// Where the question is that the next key may answer.
    pub(super) fn question_area(&self) -> Option<Rect> {
        self.with_question(|_, area| area)
    }

    fn is_resting(&self) -> bool {
        self.answers.rests_until.is_some_and(|until| self.model.now.instant < until)
    }

    /// Whether a key is to be dropped. After the last answer it would mean something else.
    pub(super) fn rests_after_answer(&mut self, key: &Key) -> bool {
        let keymap = self.model.keymap();
        let action = keymap.action(&[Context::List, Context::Answer, Context::Choice], key);
        let is_answer_key =
            self.answers.shown.is_some() && action.and_then(question::answer_of).is_some();
        if !is_answer_key || !(self.is_resting() || key.phase == Phase::Repeat) {
            return false;
        }
        let at_least = Some(self.model.now.instant + REPEAT_GAP);
        self.answers.rests_until = self.answers.rests_until.max(at_least);
        true
    }

    pub(super) fn answer(&mut self, answer: Answer) {
        let Some((key, Some(dialog))) = self.answers.shown.clone() else { return };
        if !self.answers.is_painted || self.is_resting() || self.answers.under_way.contains(&key) {
            return;
        }
        let Some(refusal) = self.with_question(|question, _| question.refusal(answer)) else {
            return;
        };
        if let Some(refusal) = refusal {
            let text = format!("{} {refusal}", self.model.sessions.name(&key));
            return self.model.toast(Toast::plain(text));
        }
        let session = key.id.to_string();
        let request =
            api::AnswerRequest { session, dialog, answer: Some(answer), ..Default::default() };
        self.apply_one(Effect::call(&key.host, Call::Answer(request)));
        self.answers.rests_until = Some(self.model.now.instant + REST);
        self.answers.under_way.insert(key.clone());
        if let Some(next) = self.next_dialog_after(&key) {
            self.model.selection.mode = self.model.selection.mode.with_cursor(next);
        }
    }

    /// In the order on the screen, and on from its start.
    fn next_dialog_after(&self, key: &SessionKey) -> Option<SessionKey> {
        let sessions = &self.model.sessions;
        let mut order = match self.model.selection.mode {
            Mode::Overview(_) => self.components.overview.order().to_vec(),
            _ => sessions.listed().iter().map(|session| session.key.clone()).collect(),
        };
        let index = order.iter().position(|other| other == key)?;
        order.rotate_left(index);
        order.retain(|key| !self.answers.under_way.contains(key));
        order.into_iter().find(|key| sessions.get(key).is_some_and(|it| it.dialog.is_some()))
    }

    pub(super) fn on_answered(&mut self, key: &SessionKey, outcome: Outcome<String>) {
        self.answers.under_way.remove(key);
        self.model.toast(match outcome {
            Ok(report) => Toast::plain(report),
            Err(failure) => Toast::problem(failure.message),
        });
    }
}
