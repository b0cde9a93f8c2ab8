//! The part of a session's tracking that is stored.

use serde::{Deserialize, Serialize};

use crate::agent::State;
use crate::agent::dialog::Dialog;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub state: State,
    /// Why it is blocked, or why the last turn of one that is at rest failed.
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialog: Option<Dialog>,
    /// Why the last turn failed. It is the reason again after a menu has closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failure: Option<String>,
    /// What it is doing, or last did.
    pub activity: String,
    /// One more than `turns_ended` while a turn runs.
    pub turns_begun: u64,
    pub turns_ended: u64,
    /// The count of turns in the program's own reports, as last seen.
    pub(super) reported_turns: u64,
    /// It has not yet been ready for input.
    pub(super) launching: bool,
    /// It was given a first prompt that it has not begun on.
    pub(super) prompted: bool,
}

impl Progress {
    /// `prompted` says that a first prompt is among the program's arguments.
    pub fn at_launch(before: &Progress, has_rules: bool, prompted: bool) -> Progress {
        Progress {
            state: if has_rules { State::Starting } else { State::Unknown },
            turns_begun: before.turns_ended,
            turns_ended: before.turns_ended,
            reported_turns: before.reported_turns,
            launching: has_rules,
            prompted: prompted && has_rules,
            ..Progress::default()
        }
    }

    pub fn differs_beyond_activity(&self, other: &Progress) -> bool {
        *self != Progress { activity: self.activity.clone(), ..other.clone() }
    }

    /// Takes out all that quotes the screen or a prompt.
    pub fn clear_words(&mut self) {
        self.activity.clear();
        self.reason.clear();
        self.dialog = None;
        self.failure = None;
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, State::Idle | State::Background) && !self.reason.is_empty()
    }

    pub(super) fn is_in_turn(&self) -> bool {
        self.turns_begun > self.turns_ended
    }

    /// Changes nothing while a turn runs.
    pub(super) fn begin_turn(&mut self) {
        self.failure = None;
        self.turns_begun = self.turns_ended + 1;
        self.end_launch();
    }

    pub(super) fn end_turn(&mut self) {
        self.turns_ended = self.turns_begun;
        self.end_launch();
    }

    /// The turn never counts as ended.
    pub(super) fn drop_turn(&mut self) {
        self.turns_begun = self.turns_ended;
    }

    fn end_launch(&mut self) {
        self.launching = false;
        self.prompted = false;
    }
}
