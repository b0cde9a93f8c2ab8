//! Reads the hunks of one file, and marks the words that changed within lines.

use std::ops::Range;

use regex::Regex;
use similar::{ChangeTag, TextDiff};
use unicode_segmentation::UnicodeSegmentation;

use crate::ui::widgets::syntax::{Lexer, Token};

/// Longer lines, and pairs of lines beyond this many, get no marks.
const MAX_COMPARED_BYTES: usize = 1000;
const MAX_COMPARED_PAIRS: usize = 1000;
const MAX_COLOURED_LINES: usize = 10_000;
/// Lines that have less than this in common are clearer unmarked.
const MIN_LIKENESS: f32 = 0.4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Added,
    Removed,
    Unchanged,
    /// A hunk's header, or a remark.
    Other,
}

pub struct Line {
    pub kind: Kind,
    /// In the old file for a removed line, else in the new one.
    pub number: u32,
    pub text: String,
    /// The bytes that differ from the line's counterpart.
    pub words: Vec<Range<usize>>,
    pub tokens: Vec<(Range<usize>, Token)>,
}

impl Line {
    /// Whether it begins a hunk.
    pub fn is_header(&self) -> bool {
        self.kind == Kind::Other && self.text.starts_with("@@ ")
    }

    /// Only the file's own lines have any.
    pub fn matches(&self, pattern: &Regex) -> Vec<Range<usize>> {
        if self.kind == Kind::Other {
            return Vec::new();
        }
        pattern.find_iter(&self.text).map(|found| found.range()).collect()
    }
}

/// Finds the tokens of the file as it is now. Removed lines keep one colour, and so stand out.
pub fn colour(lines: &mut [Line], path: &str) {
    let Some(fresh) = Lexer::for_path(path) else { return };
    let mut lexer = fresh;
    for line in lines.iter_mut().take(MAX_COLOURED_LINES) {
        match line.kind {
            Kind::Other => lexer = fresh,
            Kind::Added | Kind::Unchanged => line.tokens = lexer.line(&line.text),
            Kind::Removed => {}
        }
    }
}

pub fn parse(patch: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut old_number = 0;
    let mut new_number = 0;
    for line in patch.lines() {
        if let Some(header) = line.strip_prefix("@@ ") {
            let mut ranges = header.split(' ');
            old_number = ranges.next().and_then(start_of).unwrap_or(0);
            new_number = ranges.next().and_then(start_of).unwrap_or(0);
        }
        let (kind, text) = match line.split_at_checked(1) {
            Some(("+", text)) => (Kind::Added, text),
            Some(("-", text)) => (Kind::Removed, text),
            Some((" ", text)) => (Kind::Unchanged, text),
            _ => (Kind::Other, line),
        };
        let number = if kind == Kind::Removed { old_number } else { new_number };
        let text = text.replace('\t', "    ");
        lines.push(Line { kind, number, text, words: Vec::new(), tokens: Vec::new() });
        if matches!(kind, Kind::Removed | Kind::Unchanged) {
            old_number = old_number.saturating_add(1);
        }
        if matches!(kind, Kind::Added | Kind::Unchanged) {
            new_number = new_number.saturating_add(1);
        }
    }
    mark_pairs(&mut lines);
    lines
}

/// The 12 of `-12,3`.
fn start_of(range: &str) -> Option<u32> {
    range.trim_start_matches(['-', '+']).split(',').next()?.parse().ok()
}

/// Compares each run of removed lines with the run of added lines after it.
fn mark_pairs(lines: &mut [Line]) {
    let mut runs = lines.chunk_by_mut(|a, b| a.kind == b.kind).peekable();
    let mut compared = 0;
    while let Some(removed) = runs.next() {
        if removed[0].kind != Kind::Removed {
            continue;
        }
        let Some(added) = runs.next_if(|run| run[0].kind == Kind::Added) else { continue };
        for (old, new) in removed.iter_mut().zip(added) {
            if compared == MAX_COMPARED_PAIRS {
                return;
            }
            if old.text.len().max(new.text.len()) < MAX_COMPARED_BYTES {
                mark_words(old, new);
                compared += 1;
            }
        }
    }
}

fn mark_words(old: &mut Line, new: &mut Line) {
    let before: Vec<&str> = old.text.split_word_bounds().collect();
    let after: Vec<&str> = new.text.split_word_bounds().collect();
    let diff = TextDiff::from_slices(&before, &after);
    if diff.ratio() <= MIN_LIKENESS {
        return;
    }
    let mut old_at = 0;
    let mut new_at = 0;
    for change in diff.iter_all_changes() {
        let len = change.value().len();
        match change.tag() {
            ChangeTag::Delete => {
                old.words.push(old_at..old_at + len);
                old_at += len;
            }
            ChangeTag::Insert => {
                new.words.push(new_at..new_at + len);
                new_at += len;
            }
            ChangeTag::Equal => {
                old_at += len;
                new_at += len;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_in_their_own_file_and_changed_words_are_marked() {
        let lines = parse("@@ -10,2 +20,2 @@\n same\n-let a = old;\n+let a = new;\n");
        let numbered: Vec<_> = lines[1..].iter().map(|line| (line.kind, line.number)).collect();
        assert_eq!(numbered, [(Kind::Unchanged, 20), (Kind::Removed, 11), (Kind::Added, 21)]);
        assert_eq!(&lines[3].text[lines[3].words[0].clone()], "new");
    }

    #[test]
    fn any_text_gives_a_line_for_each_line_with_marks_inside_it() {
        let parts = ["\n+", "\n-", "\n ", "\n@@ -4294967295,", "\n", "é", "\t", "word", " ", "+1"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let patch: String = (0..40).map(|_| random.choice(parts).unwrap()).collect();
            let lines = parse(&patch);
            assert_eq!(lines.len(), patch.lines().count());
            for line in lines {
                assert!(line.words.iter().all(|word| line.text.get(word.clone()).is_some()));
            }
        }
    }
}
