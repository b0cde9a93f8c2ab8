//! Searches the whole diff. Only one file is loaded, so the others are read one after another.

use regex::Regex;

use super::hunks::{Direction, Hunks};
use super::{DiffPane, patch};
use crate::api;
use crate::ui::effect::{Effect, Effects};
use crate::ui::message::Outcome;
use crate::ui::widgets::{Field, search_pattern};

#[derive(Default)]
pub struct Search {
    /// While the text is typed.
    pub field: Option<Field>,
    pub pattern: Option<Regex>,
    /// While other files are read.
    pub walk: Option<Walk>,
}

pub struct Walk {
    direction: Direction,
    awaited: api::Change,
    /// Those still to be read, the next one last.
    files: Vec<api::Change>,
}

impl DiffPane {
    /// Lower case matches either case.
    pub(super) fn search_for(&mut self, text: &str) -> Effects {
        let pattern = search_pattern(&regex::escape(text), text);
        self.search.pattern = pattern.filter(|_| !text.is_empty());
        self.find(self.hunks.cursor.checked_sub(1), Direction::Forward)
    }

    /// Goes to the first match beyond the row `from`. After the last file comes the first.
    pub(super) fn find(&mut self, from: Option<usize>, direction: Direction) -> Effects {
        let Some(pattern) = &self.search.pattern else { return Vec::new() };
        if self.hunks.go_to_match(pattern, from, direction) {
            return Vec::new();
        }
        let (before, after) = self.files().split_at(self.file.min(self.files().len()));
        let mut files = [after, before].concat();
        if direction == Direction::Forward && !files.is_empty() {
            files[1..].reverse();
        }
        self.walk_on(direction, files)
    }

    fn walk_on(&mut self, direction: Direction, mut files: Vec<api::Change>) -> Effects {
        let Some(awaited) = files.pop() else { return vec![Effect::say("no match")] };
        let read = self.read(awaited.clone());
        self.search.walk = Some(Walk { direction, awaited, files });
        read
    }

    /// Takes a file's patch, if the search waits for it.
    pub(super) fn search_in(
        &mut self,
        change: &api::Change,
        outcome: &Outcome<api::ArtifactText>,
    ) -> Option<Effects> {
        let walk = self.search.walk.take_if(|walk| walk.awaited == *change)?;
        let pattern = self.search.pattern.clone()?;
        let has_match = outcome.as_ref().is_ok_and(|patch| {
            patch::parse(&patch.text).iter().any(|line| !line.matches(&pattern).is_empty())
        });
        let index = self.files().iter().position(|file| file.path == change.path);
        let Some(index) = index.filter(|_| has_match) else {
            return Some(self.walk_on(walk.direction, walk.files));
        };
        self.file = index;
        self.hunks = Hunks::default();
        self.hunks.change = Some(change.clone());
        self.hunks.set_shape(self.shape());
        self.hunks.set_patch(outcome);
        self.hunks.go_to_match(&pattern, None, walk.direction);
        Some(Vec::new())
    }
}
