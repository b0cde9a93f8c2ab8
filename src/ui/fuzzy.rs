//! Narrows a list of choices as the user types.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::field::Field;
use crate::terminal::input::Key;

#[derive(Clone)]
pub struct Choice<T> {
    /// What is matched.
    pub label: String,
    /// Shown at the right.
    pub note: String,
    pub muted: bool,
    pub value: T,
    /// The graphemes of the label that matched.
    pub hits: Vec<u32>,
}

impl<T> Choice<T> {
    pub fn new(label: impl Into<String>, note: impl Into<String>, value: T) -> Choice<T> {
        Choice { label: label.into(), note: note.into(), muted: false, value, hits: Vec::new() }
    }
}

/// The choices that match, best first, and otherwise in their order. Muted ones come last.
pub fn narrow<T>(query: &str, choices: impl IntoIterator<Item = Choice<T>>) -> Vec<Choice<T>> {
    let mut config = Config::DEFAULT;
    config.prefer_prefix = true;
    let (mut matcher, mut buffer) = (Matcher::new(config), Vec::new());
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let score = |mut choice: Choice<T>| {
        Some((
            pattern.indices(
                Utf32Str::new(&choice.label, &mut buffer),
                &mut matcher,
                &mut choice.hits,
            )?,
            choice,
        ))
    };
    let mut scored: Vec<(u32, Choice<T>)> = choices.into_iter().filter_map(score).collect();
    // A word that begins a label is meant for it, muted or not.
    let first_word = query.split_whitespace().next().map(str::to_lowercase);
    let is_named = |choice: &Choice<T>| {
        first_word.as_ref().is_some_and(|word| choice.label.to_lowercase().starts_with(word))
    };
    scored.sort_by_cached_key(|(score, choice)| {
        (!is_named(choice), choice.muted, std::cmp::Reverse(*score))
    });
    scored.into_iter().map(|(_, choice)| choice).collect()
}

/// A query, and the choices that it leaves.
pub struct Picker<T> {
    pub query: Field,
    pub shown: Vec<Choice<T>>,
    pub selected: usize,
}

impl<T> Default for Picker<T> {
    fn default() -> Picker<T> {
        Picker { query: Field::default(), shown: Vec::new(), selected: 0 }
    }
}

impl<T> Picker<T> {
    /// Returns whether the query has changed, so that `shown` needs renewing.
    pub fn key(&mut self, key: &Key) -> bool {
        let step = match &*key.canonical().to_string() {
            "down" | "ctrl-n" => 1,
            "up" | "ctrl-p" => -1,
            "pagedown" => 10,
            "pageup" => -10,
            _ => 0,
        };
        self.selected =
            self.selected.saturating_add_signed(step).min(self.shown.len().saturating_sub(1));
        let before = self.query.text.clone();
        let changed = step == 0 && self.query.key(key) && self.query.text != before;
        if changed {
            self.selected = 0;
        }
        changed
    }

    pub fn chosen(&self) -> Option<&T> {
        self.shown.get(self.selected).map(|choice| &choice.value)
    }
}
