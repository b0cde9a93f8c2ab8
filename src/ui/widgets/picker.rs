//! A list of choices that narrows as the user types.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{Field, below, first_shown, line_at, vertical_step};
use crate::terminal::input::Key;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::keys::Action;
use crate::ui::theme::Theme;

const PAGE: isize = 10;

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

    /// Its label, with what matched picked out.
    pub fn highlighted(&self, theme: &Theme) -> Line<'_> {
        let mut line = Line::from(" ");
        for (index, grapheme) in (0..).zip(self.label.graphemes(true)) {
            let style = if self.hits.contains(&index) { theme.matched } else { Style::new() };
            line.push_span(Span::styled(grapheme, style));
        }
        if self.muted { line.style(theme.muted) } else { line }
    }
}

/// The choices that match, best first, and otherwise in their order. Muted ones come last.
pub fn narrow<T>(query: &str, choices: impl IntoIterator<Item = Choice<T>>) -> Vec<Choice<T>> {
    let mut config = Config::DEFAULT;
    config.prefer_prefix = true;
    let mut matcher = Matcher::new(config);
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let mut buffer = Vec::new();
    let mut scored = Vec::new();
    for mut choice in choices {
        let label = Utf32Str::new(&choice.label, &mut buffer);
        if let Some(score) = pattern.indices(label, &mut matcher, &mut choice.hits) {
            scored.push((score, choice));
        }
    }
    // A word that begins a label is meant for it, muted or not.
    let first_word = query.split_whitespace().next().map(str::to_lowercase);
    let is_named = |choice: &Choice<T>| {
        first_word.as_ref().is_some_and(|word| choice.label.to_lowercase().starts_with(word))
    };
    scored.sort_by_cached_key(|(score, choice)| (!is_named(choice), choice.muted, Reverse(*score)));
    scored.into_iter().map(|(_, choice)| choice).collect()
}

/// A query, and the choices that it leaves.
pub struct Picker<T> {
    pub query: Field,
    pub shown: Vec<Choice<T>>,
    pub selected: usize,
}

impl<T> Picker<T> {
    pub fn new(placeholder: &'static str) -> Picker<T> {
        Picker { query: Field::new(placeholder), shown: Vec::new(), selected: 0 }
    }

    pub fn chosen(&self) -> Option<&T> {
        self.shown.get(self.selected).map(|choice| &choice.value)
    }

    /// Shows those of `choices` that match the query.
    pub fn offer(&mut self, choices: impl IntoIterator<Item = Choice<T>>) {
        self.shown = narrow(&self.query.text, choices);
    }

    /// Moves the selection. Returns `None` if the action is no move.
    pub fn steer(&mut self, action: Action) -> Option<()> {
        let step = vertical_step(action, 1, PAGE)?;
        let last = self.shown.len().saturating_sub(1);
        self.selected = self.selected.saturating_add_signed(step).min(last);
        Some(())
    }

    /// Returns whether the query has changed, so that `shown` needs renewing.
    pub fn edit(&mut self, key: &Key) -> bool {
        let changed = self.query.edit(key);
        if changed {
            self.selected = 0;
        }
        changed
    }

    /// The choices that fit in `area`, each with its line and its index.
    pub fn rows(&self, area: Rect) -> impl Iterator<Item = (Rect, (usize, &Choice<T>))> {
        let first = first_shown(self.selected, self.shown.len(), area.height);
        area.rows().zip(self.shown.iter().enumerate().skip(first))
    }

    /// Draws the query with the choices below it, or else `if_empty`, as a dialog has them.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        theme: &Theme,
        area: Rect,
        focused: bool,
        if_empty: &str,
    ) {
        self.query.draw(canvas, theme, line_at(area, 0), focused);
        let area = below(area, 1);
        if self.shown.is_empty() {
            canvas.text(area, Span::styled(format!(" {if_empty}"), theme.muted), theme.base);
        }
        for (line, (index, choice)) in self.rows(area) {
            let is_selected = index == self.selected;
            let note_fits = choice.note.width() * 2 < usize::from(area.width);
            let note = if note_fits { format!(" {} ", choice.note) } else { String::new() };
            let note = Span::styled(note, if is_selected { Style::new() } else { theme.muted });
            canvas.spread(line, choice.highlighted(theme), note, theme.row(is_selected), " ");
            canvas.hotspot(line, Hotspot::Choice(index));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn muted_choices_come_last_unless_they_are_named() {
        let labels = |query| {
            let codex = Choice { muted: true, ..Choice::new("codex", "", ()) };
            let choices = narrow(query, [codex, Choice::new("opencode", "", ())]);
            choices.into_iter().map(|choice| choice.label).collect::<Vec<_>>()
        };
        assert_eq!(labels(""), ["opencode", "codex"]);
        assert_eq!(labels("cod"), ["codex", "opencode"]);
        assert_eq!(labels("x"), ["codex"]);
    }
}
