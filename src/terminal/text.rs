//! Turns rows and untrusted strings into plain text.

use super::{Row, sgr};

/// A character that could start an escape sequence or reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// One line that is safe to print, of at most `limit` characters.
pub fn printable(text: &str, limit: usize) -> String {
    let safe = |c: char| {
        if c.is_whitespace() && is_unsafe(c) {
            ' '
        } else if is_unsafe(c) {
            '\u{fffd}'
        } else {
            c
        }
    };
    text.chars().take(limit).map(safe).collect()
}

/// A line for each row, without trailing blanks. `join` undoes soft wraps and `ansi` keeps the styles.
pub fn lines<'a>(rows: impl IntoIterator<Item = &'a Row>, join: bool, ansi: bool) -> String {
    let mut out = String::new();
    for row in rows {
        if ansi {
            out += &sgr::styled(row)
        } else {
            out += &row.text
        }
        if !(join && row.wrapped) {
            out.truncate(out.trim_end_matches(' ').len());
            out.push('\n');
        }
    }
    out
}
