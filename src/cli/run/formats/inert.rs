//! Makes an agent's text harmless wherever a report may end up: a terminal, a job's log, a page.
//!
//! GitHub's runner obeys `::` at the start of a line, and `##[` anywhere in it. Azure's obeys
//! `##vso[`. GitLab's sections need an escape sequence.

use serde_json::Value;

use crate::base::text::{is_unsafe, one_line, printable, shortened};

const COMMAND_STARTS: [&str; 2] = ["##[", "##vso["];

fn with_commands_broken(text: &str, first_sign: &str) -> String {
    let broken =
        |text: String, start: &str| text.replace(start, &[first_sign, &start[1..]].concat());
    COMMAND_STARTS.into_iter().fold(text.into(), broken)
}

/// A whole line of a log.
pub fn log_line(text: &str) -> String {
    let text = with_commands_broken(&printable(text, usize::MAX), "# ");
    // A runner skips more kinds of space than Rust knows of.
    let start = text.find(|c: char| c.is_ascii_graphic() || c.is_alphanumeric()).unwrap_or(0);
    if text[start..].starts_with("::") {
        format!("{}\\{}", &text[..start], &text[start..])
    } else {
        text
    }
}

/// On one line, and cut to `limit` characters.
pub fn phrase(text: &str, limit: usize) -> String {
    let text = shortened(&one_line(text), limit, "…");
    with_commands_broken(&printable(&text, usize::MAX), "# ")
}

/// A code span is the one place in GitHub's Markdown where no address or name becomes a link.
pub fn markdown(text: &str, limit: usize) -> String {
    match phrase(text, limit).replace('`', "'") {
        empty if empty.is_empty() => empty,
        text => format!("`{text}`"),
    }
}

/// It reads back as the same value. No line of it begins within a string.
pub fn json(value: &Value) -> String {
    let mut text = String::new();
    for c in with_commands_broken(&format!("{value:#}\n"), r"\u0023").chars() {
        match c {
            c if c != '\n' && is_unsafe(c) => text += &format!(r"\u{:04x}", u32::from(c)),
            c => text.push(c),
        }
    }
    text
}
