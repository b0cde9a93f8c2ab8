//! The names that the launcher offers on a line: branches, or personas.

use crate::ui::keys::Action;
use crate::ui::widgets::vertical_step;

const PAGE: isize = 10;

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum NameKind {
    Branch,
    Persona,
}

pub struct Names {
    pub kind: NameKind,
    /// As the launcher shows it.
    pub folder: String,
    /// `None` until the server has said.
    pub names: Option<Vec<String>>,
    /// What the user has typed, as against what they have picked since.
    filter: String,
    pub picked: Option<usize>,
}

impl Names {
    pub fn new(kind: NameKind, folder: &str, typed: &str) -> Names {
        Names {
            kind,
            folder: folder.into(),
            names: None,
            filter: typed.to_lowercase(),
            picked: None,
        }
    }

    pub fn narrow(&mut self, typed: &str) {
        self.filter = typed.to_lowercase();
        self.picked = None;
    }

    pub fn shown(&self) -> Vec<&str> {
        let names = self.names.iter().flatten().map(String::as_str);
        names.filter(|name| name.to_lowercase().contains(&self.filter)).collect()
    }

    /// Returns the name that the move has picked.
    pub fn steer(&mut self, action: Action) -> Option<String> {
        let step = vertical_step(action, 1, PAGE)?;
        self.pick(self.picked.map_or(0, |index| index.saturating_add_signed(step)))
    }

    pub fn pick(&mut self, index: usize) -> Option<String> {
        let index = index.min(self.shown().len().checked_sub(1)?);
        self.picked = Some(index);
        Some(self.shown()[index].into())
    }

    /// The first name that matches, unless what is typed is whole already.
    pub fn completion(&self) -> Option<String> {
        let shown = self.shown();
        let is_whole = self.filter.is_empty()
            || self.picked.is_some()
            || shown.iter().any(|name| name.to_lowercase() == self.filter);
        shown.first().filter(|_| !is_whole).map(|name| name.to_string())
    }
}
