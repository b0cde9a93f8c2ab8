//! Markdown as each service takes it: in its formatting, and in messages that fit.

pub mod alert;
mod render;
mod split;

pub use render::{matrix_body, render};
pub use split::split;

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(test, derive(strum::EnumIter))]
pub enum Dialect {
    Telegram,
    Slack,
    Discord,
    Matrix,
    /// As it is.
    Markdown,
    /// With no formatting, for Telegram.
    Plain,
}

impl Dialect {
    /// The most that one message holds, by [`Self::size`].
    fn limit(self) -> usize {
        match self {
            Dialect::Telegram | Dialect::Plain => 4096,
            Dialect::Slack | Dialect::Markdown => 4000,
            Dialect::Discord => 2000,
            // Of an event's 65,536 bytes, the rest is for what the homeserver adds.
            Dialect::Matrix => 60_000,
        }
    }

    /// As the service counts it, or a little more.
    fn size(self, markdown: &str) -> usize {
        let in_json = |text: &str| serde_json::Value::from(text).to_string().len();
        match self {
            Dialect::Matrix => in_json(&matrix_body(markdown)) + in_json(&render(markdown, self)),
            // It counts what is left without the tags.
            Dialect::Telegram => Dialect::Plain.size(markdown),
            _ => render(markdown, self).encode_utf16().count(),
        }
    }

    fn fits(self, markdown: &str, limit: usize) -> bool {
        // No character takes more bytes than this, so a far longer text need not be rendered.
        const MAX_CHAR_BYTES: usize = 4;
        markdown.len() <= MAX_CHAR_BYTES * limit && self.size(markdown) <= limit
    }
}

/// The longest start of `text` that `fits`, which ends with a line or a word if it can. It has at
/// least one character.
fn longest_start(text: &str, fits: impl Fn(&str) -> bool) -> &str {
    let first = text.ceil_char_boundary(1);
    let mut fitting = first;
    let mut too_long = text.len() + 1;
    while too_long - fitting > 1 {
        let middle = fitting.midpoint(too_long);
        if fits(&text[..text.floor_char_boundary(middle)]) {
            fitting = middle;
        } else {
            too_long = middle;
        }
    }
    let start = &text[..text.floor_char_boundary(fitting)];
    if start.len() == text.len() {
        return text;
    }
    // A shorter text can be larger, if it ends within some formatting.
    let ends = ['\n', ' '].map(|gap| start.rfind(gap).filter(|at| *at >= start.len() / 2));
    let mut shorter = ends.into_iter().flatten().map(|at| &start[..=at]);
    shorter.find(|shorter| fits(shorter)).unwrap_or(start)
}
