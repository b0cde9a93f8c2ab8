//! Dialogs: the questions that an agent asks a person, and the keys that answer them.
//!
//! A [`Form`] of the agent's file reads one from the screen. Its command comes from the agent's
//! hooks or transcript where those tell it ([`commands`]). [`DialogWatch`] gives each its id.

mod commands;
mod form;
mod keys;
#[cfg(test)]
mod tests;
mod text;
mod watch;

use serde::{Deserialize, Serialize};

pub use commands::OpenCalls;
pub use form::Form;
pub use keys::{Refusal, Step, may_answer};
pub use watch::{DialogWatch, Reading};

/// `Dialog` in `assets/agents.proto` describes the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dialog {
    pub id: String,
    /// The id that it appeared with. A key that may have answered it changes only `id`.
    pub first_id: String,
    pub question: String,
    pub command: String,
    pub choices: Vec<String>,
    pub manual: Vec<u32>,
    pub is_whole: bool,
    pub is_permission: bool,
    pub can_allow: bool,
    pub can_deny: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    /// This once.
    Allow,
    Deny,
    /// Counted from 1.
    Choice(usize),
}

impl Dialog {
    /// Apart from how its lines are broken, which changes with the size of the screen.
    pub fn has_same_words(&self, other: &Dialog) -> bool {
        let choices =
            |dialog: &Dialog| dialog.choices.concat().replace(|c: char| !c.is_alphanumeric(), "");
        text::squashed(&self.question) == text::squashed(&other.question)
            && choices(self) == choices(other)
    }
}
