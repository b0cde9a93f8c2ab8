//! A text that the user edits, with the usual keys of a shell. These are no part of the keymap.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::theme::Theme;

/// The columns kept free at the right, for the cursor and an ellipsis.
const END_ROOM: usize = 2;

pub struct Field {
    pub text: String,
    /// In bytes.
    cursor: usize,
    multiline: bool,
    label: &'static str,
    /// Shown while there is no text.
    placeholder: &'static str,
}

fn is_gap(c: char) -> bool {
    c.is_whitespace() || c == '/'
}

impl Field {
    pub fn new(placeholder: &'static str) -> Field {
        Field { text: String::new(), cursor: 0, multiline: false, label: " › ", placeholder }
    }

    pub fn labelled(self, label: &'static str) -> Field {
        Field { label, ..self }
    }

    pub fn multiline(self) -> Field {
        Field { multiline: true, ..self }
    }

    pub fn with_text(mut self, text: &str) -> Field {
        self.set(text);
        self
    }

    pub fn is_multiline(&self) -> bool {
        self.multiline
    }

    pub fn set(&mut self, text: &str) {
        self.text = text.into();
        self.cursor = text.len();
    }

    /// Returns whether the text has changed.
    pub fn edit(&mut self, key: &Key) -> bool {
        let (before, after) = self.text.split_at(self.cursor);
        let here = self.cursor;
        let end = self.text.len();
        let left = here - before.graphemes(true).next_back().map_or(0, str::len);
        let right = here + after.graphemes(true).next().map_or(0, str::len);
        let word_left = before.trim_end_matches(is_gap).trim_end_matches(|c| !is_gap(c)).len();
        let word_right =
            end - after.trim_start_matches(is_gap).trim_start_matches(|c| !is_gap(c)).len();
        match &*key.placed().canonical().to_string() {
            "left" | "ctrl-b" => self.cursor = left,
            "right" | "ctrl-f" => self.cursor = right,
            "ctrl-left" | "alt-left" | "alt-b" => self.cursor = word_left,
            "ctrl-right" | "alt-right" | "alt-f" => self.cursor = word_right,
            "home" | "ctrl-a" => self.cursor = 0,
            "end" | "ctrl-e" => self.cursor = end,
            "backspace" | "shift-backspace" | "ctrl-h" => self.delete(left..here),
            "delete" | "ctrl-d" => self.delete(here..right),
            "ctrl-w" | "alt-backspace" | "ctrl-backspace" => self.delete(word_left..here),
            "ctrl-u" => self.delete(0..here),
            "ctrl-k" => self.delete(here..end),
            "shift-enter" | "alt-enter" | "ctrl-j" if self.multiline => self.insert("\n"),
            _ => self.insert(&key.typed().unwrap_or_default()),
        }
        self.text.len() != end
    }

    fn delete(&mut self, range: Range<usize>) {
        self.cursor = range.start;
        self.text.replace_range(range, "");
    }

    fn insert(&mut self, typed: &str) {
        let mut text = typed.replace("\r\n", "\n").replace('\r', "\n");
        if !self.multiline {
            text = text.trim_matches('\n').replace('\n', " ");
        }
        self.text.insert_str(self.cursor, &text);
        self.cursor += text.len();
    }

    /// Draws one line, which scrolls sideways to keep the cursor in view.
    pub fn draw(&self, canvas: &mut Canvas, theme: &Theme, area: Rect, focused: bool) {
        let room = usize::from(area.width).saturating_sub(self.label.width() + END_ROOM);
        let before = tail(&self.text[..self.cursor], room);
        if focused && !area.is_empty() {
            canvas.cursor_at(area.x + (self.label.width() + before.width()) as u16, area.y, 0);
        }
        let after = if self.text.is_empty() {
            Span::styled(self.placeholder, theme.muted)
        } else {
            let chars = self.text[self.cursor..].chars().take(area.width.into());
            Span::raw(chars.map(visible).collect::<String>())
        };
        let label = Span::styled(self.label, if focused { theme.accent } else { theme.muted });
        canvas.text(area, vec![label, Span::raw(before), after], theme.base);
    }
}

fn visible(c: char) -> char {
    match c {
        '\n' => '↵',
        '\t' => ' ',
        c if c.is_control() => '\u{fffd}',
        c => c,
    }
}

/// As much of the end of `text` as fits in `room` columns.
fn tail(text: &str, room: usize) -> String {
    let mut chars = Vec::new();
    let mut used = 0;
    for c in text.chars().rev().map(visible) {
        used += c.width().unwrap_or(0);
        if used > room {
            break;
        }
        chars.push(c);
    }
    chars.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(text: &str, keys: &str) -> String {
        let mut field = Field::new("").with_text(text);
        for key in keys.split(' ') {
            field.edit(&key.parse().unwrap());
        }
        field.text
    }

    #[test]
    fn it_edits_by_grapheme_word_and_line() {
        assert_eq!(after("ae\u{301}", "backspace"), "a");
        assert_eq!(after("~/src/api/", "ctrl-w"), "~/src/");
        assert_eq!(after("one two", "alt-b ctrl-k home x"), "xone ");
    }

    #[test]
    fn only_a_multiline_field_keeps_the_lines_of_a_paste() {
        let paste = Key { text: "a\r\nb\n".into(), ..Key::default() };
        let mut line = Field::new("");
        let mut lines = Field::new("").multiline();
        assert!(line.edit(&paste) && lines.edit(&paste));
        assert_eq!([line.text, lines.text], ["a b", "a\nb\n"]);
    }
}
