//! Makes untrusted text safe to show.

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
