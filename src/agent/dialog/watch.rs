//! Tells one dialog from the next, so that an answer never reaches another than it was meant for.
//!
//! A new id too many costs the user a second key press, and one too few approves what they did not
//! see. So any sign of another dialog gives a new id, and so does any key that could be an answer.

use std::time::{Duration, Instant};

use super::commands::{Command, Commands};
use super::form::{Form, OnScreen};
use super::text::squashed;
use super::{Answer, Dialog, Refusal, Step};
use crate::agent::{Agent, ScreenView};
use crate::terminal::Size;

/// Agents ignore keys in a dialog's first moments, and report one shortly before or after they draw
/// it.
const SETTLE: Duration = Duration::from_millis(500);
/// A dialog that is closing can look like one that no form knows, for this long.
const CLOSING: Duration = Duration::from_millis(300);

/// What the screen of a blocked agent shows.
pub enum Reading {
    /// It has no id yet.
    Known {
        dialog: Dialog,
        line: u64,
    },
    /// It asks about a command that the transcript has not been read for.
    AwaitsTranscript,
    Unknown,
}

/// What was so when the present dialog was last seen.
#[derive(Clone, Copy)]
struct Sighting {
    since: Instant,
    /// The count of questions in the program's own reports.
    reported: u64,
    place: (Size, u64),
    /// It has had a key that may have answered it.
    is_touched: bool,
}

#[derive(Default)]
pub struct DialogWatch {
    commands: Commands,
    sighting: Option<Sighting>,
    /// A hook has told of an answer, or of the same question again.
    hook_saw_end: bool,
    /// When a dialog that a form knows was last lost from sight.
    lost_at: Option<Instant>,
    /// The command of the last dialog, which is forgotten once it is sure to have had its answer.
    last_command: String,
    /// What the transcript is wanted for, and has been read for: the part of a command that is on
    /// the screen, with the count of reported questions.
    wanted: Option<(String, u64)>,
    looked_up: Option<(String, u64)>,
}

impl DialogWatch {
    /// `current` is the dialog that shows now.
    pub fn hook_told(&mut self, command: &str, current: Option<&Dialog>) {
        self.commands.add(command);
        self.hook_saw_end |= current.is_some_and(|dialog| dialog.command == command)
            && self.sighting.is_some_and(|sighting| sighting.is_touched);
    }

    pub fn hook_saw_answer(&mut self) {
        self.hook_saw_end = true;
    }

    pub fn wants_transcript(&self) -> bool {
        self.wanted.is_some()
    }

    pub fn transcript_told(&mut self, commands: &[String]) {
        self.looked_up = self.wanted.take();
        self.commands.clear();
        for command in commands {
            self.commands.add(command);
        }
    }

    pub fn end_turn(&mut self) {
        self.commands.clear();
    }

    /// Takes over the dialog that an earlier server saw, whose hooks will not come again.
    pub fn recover(&mut self, dialog: &Dialog) {
        if dialog.is_whole && !dialog.command.is_empty() {
            self.commands.add(&dialog.command);
        }
    }

    pub fn read(&mut self, agent: &Agent, view: &ScreenView) -> Reading {
        let Some(on_screen) = Form::first_on_screen(&agent.dialogs, view) else {
            return Reading::Unknown;
        };
        let part = on_screen.command.as_ref().map(|part| (squashed(part), view.status.questions));
        if agent.conversation.open_calls.is_some() && part.is_some() && part != self.looked_up {
            self.wanted = part;
            return Reading::AwaitsTranscript;
        }
        Reading::Known { dialog: self.describe(&on_screen), line: on_screen.line }
    }

    fn describe(&self, on_screen: &OnScreen) -> Dialog {
        let Command { text: command, is_whole } = match &on_screen.command {
            Some(shown) => self.commands.complete(shown, on_screen.is_cut),
            None => Command { text: String::new(), is_whole: !on_screen.is_cut },
        };
        let mut parts = vec![on_screen.heading.as_str(), &command, &on_screen.question];
        parts.retain(|part| !part.is_empty());
        let form = on_screen.form;
        let manual = (0..on_screen.choices.len()).filter(|index| on_screen.is_manual(*index));
        Dialog {
            question: parts.join("\n"),
            command,
            choices: on_screen.choices.clone(),
            manual: manual.map(|index| index as u32 + 1).collect(),
            is_whole,
            is_permission: form.allow.is_some(),
            can_allow: is_whole && on_screen.offers(form.allow.as_ref()),
            can_deny: on_screen.offers(form.deny.as_ref()),
            ..Dialog::default()
        }
    }

    /// Brings the `current` dialog of a blocked agent up to date. One that no form knows has just
    /// the `reason` for a question. Returns when to look again even if nothing happens.
    pub fn follow(
        &mut self,
        current: &mut Option<Dialog>,
        reading: Reading,
        reason: &str,
        view: &ScreenView,
        now: Instant,
    ) -> Duration {
        let (dialog, line) = match reading {
            Reading::Known { dialog, line } => {
                self.lost_at = None;
                (dialog, line)
            }
            // The transcript is read at once.
            Reading::AwaitsTranscript => return Duration::ZERO,
            Reading::Unknown => {
                if current.as_ref().is_some_and(|dialog| dialog.question != reason) {
                    self.lost_at = Some(now);
                    self.lose(current);
                }
                let closed_at = self.lost_at.map_or(now, |lost_at| lost_at + CLOSING);
                if closed_at > now {
                    return closed_at - now;
                }
                (Dialog { question: reason.into(), ..Dialog::default() }, 0)
            }
        };
        self.adopt(current, dialog, (view.frame.size, line), view.status.questions, now);
        Duration::ZERO
    }

    fn adopt(
        &mut self,
        current: &mut Option<Dialog>,
        mut dialog: Dialog,
        place: (Size, u64),
        reported: u64,
        now: Instant,
    ) {
        let fresh = Sighting { since: now, reported, place, is_touched: false };
        let before = self.sighting.unwrap_or(fresh);
        let has_moved = before.place.0 == place.0 && before.place.1 != place.1;
        let is_own_report = !before.is_touched && now < before.since + SETTLE;
        let has_ended = std::mem::take(&mut self.hook_saw_end)
            || (before.reported != reported && !is_own_report)
            || (before.is_touched && has_moved);
        match current.take().filter(|old| !has_ended && old.has_same_words(&dialog)) {
            Some(old) => {
                dialog.id = old.id;
                dialog.first_id = old.first_id;
                self.sighting = Some(Sighting { place, reported, ..before });
            }
            None => {
                dialog.id = new_id();
                dialog.first_id.clone_from(&dialog.id);
                self.sighting = Some(fresh);
            }
        }
        if before.is_touched && dialog.command != self.last_command {
            self.commands.remove(&self.last_command);
        }
        self.last_command.clone_from(&dialog.command);
        *current = Some(dialog);
    }

    /// No dialog shows at this moment.
    pub fn lose(&mut self, current: &mut Option<Dialog>) {
        *current = None;
        self.looked_up = None;
    }

    /// The agent has gone on.
    pub fn unblock(&mut self) {
        self.commands.remove(&std::mem::take(&mut self.last_command));
        self.sighting = None;
        self.lost_at = None;
    }

    /// The dialog has been sent a key that may answer it.
    pub fn touch(&mut self, dialog: &mut Dialog) {
        dialog.id = new_id();
        if let Some(sighting) = &mut self.sighting {
            sighting.is_touched = true;
        }
    }

    pub fn step(
        &self,
        agent: &Agent,
        view: &ScreenView,
        dialog: &Dialog,
        answer: Answer,
        now: Instant,
    ) -> Result<Step, Refusal> {
        let on_screen = Form::first_on_screen(&agent.dialogs, view).ok_or(Refusal::Unknown)?;
        let step = on_screen.step(dialog, answer)?;
        let settle = SETTLE.max(Duration::from_millis(on_screen.form.deaf_ms.into()));
        let settled_at = self.sighting.map_or(now, |sighting| sighting.since) + settle;
        if self.wants_transcript() {
            Ok(Step::Wait(SETTLE))
        } else if settled_at > now {
            Ok(Step::Wait(settled_at - now))
        } else {
            Ok(step)
        }
    }
}

/// Short enough to type, and long enough never to come again.
fn new_id() -> String {
    const HEX_DIGITS: usize = 12;
    uuid::Uuid::new_v4().simple().to_string()[..HEX_DIGITS].into()
}
