//! Makes untrusted text safe to show.

/// A character that could start an escape sequence or reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    let sets_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let breaks_line = matches!(c, '\u{2028}' | '\u{2029}');
    c.is_control() || sets_direction || breaks_line
}

/// One line that is safe to print, of at most `limit` characters.
pub fn printable(text: &str, limit: usize) -> String {
    let make_safe = |c: char| match c {
        c if !is_unsafe(c) => c,
        c if c.is_whitespace() => ' ',
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.chars().take(limit).map(make_safe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_replaced_and_the_limit_counts_characters() {
        assert_eq!(printable("a\nb\x1b[2J\u{202e}", 99), "a b\u{fffd}[2J\u{fffd}");
        assert_eq!(printable("日本語", 2), "日本");
    }
}
