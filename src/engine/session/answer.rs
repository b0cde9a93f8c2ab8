//! A session's part in answering its dialog: one step at a time, each checked against the screen.
//! A headless turn is simply told the answer.

use std::time::{Duration, Instant};

use super::Session;
use crate::agent::ScreenView;
use crate::agent::dialog::{Answer, Dialog, Step, may_answer};
use crate::agent::headless::acp::{self, control::Order};
use crate::engine::driver::TurnFolder;
use crate::engine::store::record::Answered;
use crate::engine::{Error, Result};
use crate::terminal::input::Input;

pub struct AnswerAttempt {
    pub dialog_id: String,
    pub answer: Answer,
    /// Such as `at the desk`.
    pub whence: String,
    /// The choice that the last step has moved away from. The screen may not show that yet.
    pub moved_from: Option<usize>,
}

pub enum AnswerProgress {
    /// Nothing was pressed. Try again after a change, or after this long.
    NotYet(Option<Duration>),
    MovedFrom(usize),
    /// The last key has been pressed, in the dialog that appeared with this id.
    Pressed {
        first_id: String,
    },
}

impl Session {
    /// The check and the key are one step, so nothing can come between them.
    pub(super) fn answer_dialog(&mut self, attempt: AnswerAttempt) -> Result<AnswerProgress> {
        self.update_state();
        let name = self.record.status.name.clone();
        let dialog = self.record.status.progress.dialog.clone();
        let Some(dialog) = dialog.filter(|dialog| dialog.id == attempt.dialog_id) else {
            return Err(Error::DialogGone(name));
        };
        let progress = match self.record.status.lifecycle.is_headless() {
            true => self.answer_turn(dialog, attempt.answer),
            false => self.press_next_key(dialog, &attempt),
        };
        let progress = progress
            .map_err(|why| Error::failed(format!("nothing was answered: `{name}` {why}")))?;
        if let AnswerProgress::Pressed { first_id } = &progress {
            let outcome = match attempt.answer {
                Answer::Allow => format!("Allowed once {}", attempt.whence),
                Answer::Deny => format!("Denied {}", attempt.whence),
                Answer::Choice(number) => format!("Answered with {number} {}", attempt.whence),
            };
            let status = &mut self.record.status;
            let denied_in = (attempt.answer == Answer::Deny).then_some(status.progress.turns_begun);
            status.answered = Some(Answered { dialog: first_id.clone(), outcome, denied_in });
            self.remember();
        }
        Ok(progress)
    }

    /// Fails with words that follow the session's name. Blocks.
    fn answer_turn(&self, dialog: Dialog, answer: Answer) -> Result<AnswerProgress, String> {
        let choice = acp::choice_for(&dialog, answer).map_err(|refusal| refusal.to_string())?;
        let sent =
            Order::Answer { dialog: dialog.id, choice }.send(&TurnFolder::of(&self.dir()).socket());
        sent.map_err(|error| format!("cannot be reached: {error}"))?;
        Ok(AnswerProgress::Pressed { first_id: dialog.first_id })
    }

    /// Fails with words that follow the session's name.
    fn press_next_key(
        &mut self,
        dialog: Dialog,
        attempt: &AnswerAttempt,
    ) -> Result<AnswerProgress, String> {
        let frame = self.screen.frame();
        let view = ScreenView::new(self.screen.terminal(), &frame);
        let step = self.tracker.answer_step(&view, &dialog, attempt.answer, Instant::now());
        let (keys, progress) = match step.map_err(|refusal| refusal.to_string())? {
            Step::Wait(time) => return Ok(AnswerProgress::NotYet(Some(time))),
            Step::Move { from, .. } if attempt.moved_from == Some(from) => {
                return Ok(AnswerProgress::NotYet(None));
            }
            Step::Move { key, from } => (vec![key], AnswerProgress::MovedFrom(from)),
            Step::Press(keys) => (keys, AnswerProgress::Pressed { first_id: dialog.first_id }),
        };
        let inputs: Vec<Input> = keys.into_iter().map(Input::Key).collect();
        if !self.send(&inputs) {
            return Err("is not reading its input".into());
        }
        Ok(progress)
    }

    /// Whoever saw the dialog before this input has not seen what shows after it.
    pub(super) fn note_input_to_dialog(&mut self, inputs: &[Input]) {
        if let Some(dialog) = &mut self.record.status.progress.dialog
            && inputs.iter().any(may_answer)
        {
            self.tracker.dialogs.touch(dialog);
            self.remember();
        }
    }

    /// Blocks.
    pub(super) fn read_open_commands(&mut self) {
        let spec = &self.record.spec;
        let agent = spec.agent.as_ref().and_then(|name| self.catalog.get(name.as_str()));
        let id = &self.record.status.conversation.id;
        let mut commands = Vec::new();
        if let Some(agent) = agent.filter(|_| !id.is_empty()) {
            match agent.open_commands(id, &spec.tool_home(&self.dir())) {
                Ok(open) => commands = open,
                Err(error) => tracing::warn!("cannot read a dialog's command: {error}"),
            }
        }
        self.tracker.dialogs.transcript_told(&commands);
        self.observe();
    }
}
