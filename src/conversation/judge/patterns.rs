//! Helpers for the judge's patterns and lists of words.

use regex::Regex;

/// A regular expression that is compiled when it is first used.
macro_rules! lazy_pattern {
    ($name:ident = $($part:expr),+ $(,)?) => {
        static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            $crate::conversation::judge::patterns::compile(concat!($($part),+))
        });
    };
}
pub(super) use lazy_pattern;

pub fn compile(pattern: &str) -> Regex {
    Regex::new(&with_ascii_classes(pattern)).expect("a valid pattern")
}

/// Unicode's word boundaries would send every text with an emoji to a far slower engine.
pub fn with_ascii_classes(pattern: &str) -> String {
    pattern.replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]").replace(r"\w", "[0-9A-Za-z_]")
}

/// Words with spaces between them.
#[derive(Clone, Copy)]
pub struct Words(pub &'static str);

impl Words {
    pub fn has(self, word: &str) -> bool {
        let list = self.0.as_bytes();
        let is_gap = |index: usize| list.get(index).is_none_or(|byte| *byte == b' ');
        let is_whole = |start: usize| is_gap(start.wrapping_sub(1)) && is_gap(start + word.len());
        let first = word.bytes().next().unwrap_or_default();
        memchr::memchr_iter(first, list)
            .any(|start| is_whole(start) && list[start..].starts_with(word.as_bytes()))
            && !word.contains(' ')
    }
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_has_only_its_whole_words() {
        let list = Words("pretest test tests ✅");
        assert!(["pretest", "test", "tests", "✅"].iter().all(|word| list.has(word)));
        assert!(!["", "pre", "est", "test tests", " "].iter().any(|word| list.has(word)));
    }
}
