//! The tracker's part in dialogs: a block is adopted together with its dialog.

use std::time::{Duration, Instant};

use super::{DIALOG_HOLD, IDLE_HOLD, Progress, Tracker};
use crate::agent::dialog::{Answer, Dialog, Reading, Refusal, Step};
use crate::agent::{ScreenView, State};

impl Tracker {
    pub(super) fn read_dialog(&mut self, view: &ScreenView) -> Reading {
        let name = self.detected.as_ref().or(self.launched.as_ref());
        match name.and_then(|name| self.catalog.get(name.as_str())) {
            Some(agent) => self.dialogs.read(agent, view),
            None => Reading::Unknown,
        }
    }

    /// Whoever waits for a block answers it next, so it waits a moment for its dialog to be drawn.
    pub(super) fn hold_for_dialog(
        &self,
        reading: Option<&Reading>,
        view: &ScreenView,
        progress: &Progress,
    ) -> Duration {
        let has_forms = self.agent().is_some_and(|agent| !agent.dialogs.is_empty());
        match reading {
            _ if progress.state == State::Blocked || !has_forms => Duration::ZERO,
            None | Some(Reading::Known { .. }) => Duration::ZERO,
            // That is a menu which the user has opened.
            Some(Reading::Unknown)
                if !progress.is_in_turn() && !self.composer(view.frame).is_showing() =>
            {
                IDLE_HOLD
            }
            Some(Reading::Unknown | Reading::AwaitsTranscript) => DIALOG_HOLD,
        }
    }

    /// `reading` is `None` if the evidence is not for a dialog. Returns when to look again.
    pub(super) fn follow_dialog(
        &mut self,
        reading: Option<Reading>,
        view: &ScreenView,
        progress: &mut Progress,
        now: Instant,
    ) -> Duration {
        match reading {
            Some(reading) if progress.state == State::Blocked => {
                self.dialogs.follow(&mut progress.dialog, reading, &progress.reason, view, now)
            }
            Some(_) => Duration::ZERO,
            None => {
                self.dialogs.lose(&mut progress.dialog);
                Duration::ZERO
            }
        }
    }

    /// What to do next to give `dialog`, which shows now, its answer.
    pub fn answer_step(
        &self,
        view: &ScreenView,
        dialog: &Dialog,
        answer: Answer,
        now: Instant,
    ) -> Result<Step, Refusal> {
        self.dialogs.step(self.agent().ok_or(Refusal::Unknown)?, view, dialog, answer, now)
    }
}
