//! Makes text fit to show: untrusted text safe, and counts grammatical.

use std::fmt::Display;
use std::sync::LazyLock;

use regex::Regex;

/// A character that could start an escape sequence or reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    let sets_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let breaks_line = matches!(c, '\u{2028}' | '\u{2029}');
    c.is_control() || sets_direction || breaks_line
}

/// The same in a text of several lines, which may hold line breaks and tabs.
pub fn is_unsafe_in_lines(c: char) -> bool {
    is_unsafe(c) && c != '\n' && c != '\t'
}

/// Lines that are safe to print, with a mark in the place of each character that was not.
pub fn printable_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace(is_unsafe_in_lines, "\u{fffd}")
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

/// Without the byte order mark that some editors write first.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// The words of a text, with one space between them.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters of a text, and then `mark` if it had more.
pub fn shortened(text: &str, limit: usize, mark: &str) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => [&text[..end], mark].concat(),
        None => text.into(),
    }
}

/// Text without escape sequences, or any control character but line breaks and tabs.
pub fn plain(text: &str) -> String {
    static SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
        let csi_or_osc = r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))";
        Regex::new(csi_or_osc).expect("a valid pattern")
    });
    SEQUENCE.replace_all(text, "").replace(is_unsafe_in_lines, "")
}

/// A number with its noun, which is given in the singular: `1 file`, `0 files`, `2 matches`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    if count == "1" {
        return format!("1 {noun}");
    }
    let hisses = ["s", "x", "ch", "sh"].iter().any(|ending| noun.ends_with(ending));
    match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{count} {stem}ies"),
        None if hisses => format!("{count} {noun}es"),
        None => format!("{count} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_replaced_and_the_limit_counts_characters() {
        assert_eq!(printable("a\nb\x1b[2J\u{202e}", 99), "a b\u{fffd}[2J\u{fffd}");
        assert_eq!(printable("日本語", 2), "日本");
    }

    #[test]
    fn only_one_of_a_thing_is_singular() {
        let files = [0, 1, 2, 11].map(|count| counted(count, "more file"));
        assert_eq!(files, ["0 more files", "1 more file", "2 more files", "11 more files"]);
        let others = ["match", "reply", "key"].map(|noun| counted(2, noun));
        assert_eq!(others, ["2 matches", "2 replies", "2 keys"]);
    }
}
