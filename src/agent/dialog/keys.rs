//! Works out the next key of an answer. Enter comes only once the screen shows the right choice
//! selected.

use std::time::Duration;

use super::form::{OnScreen, Pick, Way};
use super::{Answer, Dialog};
use crate::terminal::input::{Input, Key, MouseAction, Phase, code};

#[derive(Debug, PartialEq)]
pub enum Step {
    /// The dialog is too new to take keys.
    Wait(Duration),
    /// Brings the selection nearer, from the choice of this index.
    Move { key: Key, from: usize },
    /// These give the answer.
    Press(Vec<Key>),
}

/// Why a dialog cannot be given an answer. Each follows the session's name in a message.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("shows a dialog that can be answered only in its pane, or with `agents keys`")]
    Unknown,
    #[error("may be hiding a part of its question; read it in its pane")]
    Cut,
    #[error("takes the number of a choice, from 1 to {0}")]
    TakesNumber(usize),
    #[error("has no choice that allows just this once")]
    NotOnce,
    #[error(
        "asks for a permission, which takes `allow` or `deny`; pick any other choice in its pane"
    )]
    Lasting,
    #[error("needs more than a key for that choice; pick it in its pane")]
    Manual,
}

impl OnScreen<'_> {
    fn index_of(&self, way: &Way) -> Option<usize> {
        let pattern = way.choice.as_ref()?;
        self.choices.iter().position(|label| pattern.is_match(label))
    }

    pub(super) fn offers(&self, way: Option<&Way>) -> bool {
        way.is_some_and(|way| !way.keys.is_empty() || self.index_of(way).is_some())
    }

    /// Whether this choice is picked only in the pane.
    pub(super) fn is_manual(&self, index: usize) -> bool {
        self.needs_typing(index) || self.may_last(index)
    }

    fn needs_typing(&self, index: usize) -> bool {
        self.form.manual.as_ref().is_some_and(|manual| manual.is_match(&self.choices[index]))
    }

    /// Any choice of a permission but the two that the agent's file names may allow for good.
    fn may_last(&self, index: usize) -> bool {
        let mut ways = self.form.allow.iter().chain(&self.form.deny);
        self.form.allow.is_some() && ways.all(|way| self.index_of(way) != Some(index))
    }

    /// `dialog` is what was made of this screen.
    pub(super) fn step(&self, dialog: &Dialog, answer: Answer) -> Result<Step, Refusal> {
        let allow = self.form.allow.as_ref();
        let deny = self.form.deny.as_ref();
        let denying_choice = deny.and_then(|way| self.index_of(way)).map(|index| index + 1);
        match (answer, allow, deny) {
            (Answer::Deny, _, Some(way)) => self.follow(way),
            (Answer::Choice(number), _, Some(way)) if denying_choice == Some(number) => {
                self.follow(way)
            }
            _ if !dialog.is_whole => Err(Refusal::Cut),
            (Answer::Allow, Some(way), _) if dialog.can_allow => self.follow(way),
            (Answer::Allow, Some(_), _) => Err(Refusal::NotOnce),
            _ if self.choices.is_empty() => Err(Refusal::Unknown),
            (Answer::Choice(number), Some(way), _) => {
                match self.index_of(way).filter(|index| index + 1 == number) {
                    Some(_) => self.follow(way),
                    None => Err(Refusal::Lasting),
                }
            }
            (Answer::Choice(number), ..) if (1..=self.choices.len()).contains(&number) => {
                self.pick(number - 1)
            }
            _ => Err(Refusal::TakesNumber(self.choices.len())),
        }
    }

    fn follow(&self, way: &Way) -> Result<Step, Refusal> {
        if !way.keys.is_empty() {
            return Ok(Step::Press(way.keys.clone()));
        }
        self.pick(self.index_of(way).ok_or(Refusal::Unknown)?)
    }

    fn pick(&self, index: usize) -> Result<Step, Refusal> {
        if self.needs_typing(index) {
            return Err(Refusal::Manual);
        }
        let (back, on) = match self.form.pick {
            Pick::Down => (code::UP, code::DOWN),
            Pick::Right => (code::LEFT, code::RIGHT),
            Pick::Number => {
                let digit = char::from_digit(index as u32 + 1, 10).ok_or(Refusal::Manual)?;
                return Ok(Step::Press(vec![Key::typing(digit)]));
            }
        };
        let from = self.selected.ok_or(Refusal::Unknown)?;
        if from == index {
            return Ok(Step::Press(vec![Key::new(code::ENTER, 0)]));
        }
        Ok(Step::Move { key: Key::new(if from < index { on } else { back }, 0), from })
    }
}

/// Whether input could close a dialog, and not just move about in it.
pub fn may_answer(input: &Input) -> bool {
    match input {
        Input::Key(key) => {
            let is_arrow = [code::UP, code::DOWN, code::LEFT, code::RIGHT].contains(&key.code);
            key.phase != Phase::Release && !key.is_modifier() && !is_arrow
        }
        Input::Mouse(mouse) => mouse.action != MouseAction::Move && mouse.wheel().is_none(),
        Input::Paste(_) => true,
        Input::Focus(_) => false,
    }
}
