//! A text that the user edits, with the usual keys of a shell.

use unicode_segmentation::UnicodeSegmentation;

use crate::terminal::input::Key;

#[derive(Clone, Default)]
pub struct Field {
    pub text: String,
    /// In bytes.
    pub cursor: usize,
    pub multiline: bool,
}

impl Field {
    pub fn new(text: &str) -> Field {
        Field { text: text.into(), cursor: text.len(), multiline: false }
    }

    /// Returns whether the key is one that edits.
    pub fn key(&mut self, key: &Key) -> bool {
        let (before, after) = self.text.split_at(self.cursor);
        let left = self.cursor - before.graphemes(true).next_back().map_or(0, str::len);
        let right = self.cursor + after.graphemes(true).next().map_or(0, str::len);
        let is_gap = |c: char| c.is_whitespace() || c == '/';
        let word_left = before.trim_end_matches(is_gap).trim_end_matches(|c| !is_gap(c)).len();
        let word_right = self.text.len()
            - after.trim_start_matches(is_gap).trim_start_matches(|c| !is_gap(c)).len();
        let (here, end) = (self.cursor, self.text.len());
        let (range, new) = match &*key.canonical().to_string() {
            "left" | "ctrl-b" => (left..left, String::new()),
            "right" | "ctrl-f" => (right..right, String::new()),
            "ctrl-left" | "alt-left" | "alt-b" => (word_left..word_left, String::new()),
            "ctrl-right" | "alt-right" | "alt-f" => (word_right..word_right, String::new()),
            "home" | "ctrl-a" => (0..0, String::new()),
            "end" | "ctrl-e" => (end..end, String::new()),
            "backspace" | "shift-backspace" | "ctrl-h" => (left..here, String::new()),
            "delete" | "ctrl-d" => (here..right, String::new()),
            "ctrl-w" | "alt-backspace" | "ctrl-backspace" => (word_left..here, String::new()),
            "ctrl-u" => (0..here, String::new()),
            "ctrl-k" => (here..end, String::new()),
            "shift-enter" | "alt-enter" | "ctrl-j" if self.multiline => (here..here, "\n".into()),
            _ => match key.typed().map(|text| text.replace("\r\n", "\n").replace('\r', "\n")) {
                Some(text) if self.multiline => (here..here, text),
                Some(text) => (here..here, text.trim_matches('\n').replace('\n', " ")),
                None => return false,
            },
        };
        self.cursor = range.start + new.len();
        self.text.replace_range(range, &new);
        true
    }
}
