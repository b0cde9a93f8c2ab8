//! Shows where the words of a query occur in a conversation. The index holds no positions, so the
//! conversation is read until a match is found.

use std::cmp::Reverse;
use std::io;
use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

use super::messages::{Direction, MessageFile};
use super::words::{is_ideograph, is_prefix, query_words, searchable_texts};
use crate::base::text::{one_line, plain};

/// Little comes before the match, so that it shows in a narrow window too.
const CHARS_BEFORE: usize = 24;
const CHARS_AFTER: usize = 100;
/// One search reads no more than this, however many conversations it has found.
const MAX_READ_BYTES: u64 = 512 << 20;
/// A text with all the words is looked for this far beyond the first with the longest.
const LOOK_AHEAD_BYTES: u64 = 256 << 10;

/// One line that is safe to print.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snippet {
    pub text: String,
    /// The bytes of `text` that match, in order.
    pub matches: Vec<Range<usize>>,
}

pub struct Hit {
    /// Of the message.
    pub position: u64,
    /// As the message has it.
    pub word: String,
    pub snippet: Snippet,
}

pub struct SnippetFinder {
    /// The longest first, since that tends to say most.
    words: Vec<Word>,
    bytes_left: u64,
}

struct Word {
    pattern: Regex,
    is_prefix: bool,
}

impl Word {
    /// As the index matches it: at the start of a word, and a short one only as a whole word.
    fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let is_letter = |c: char| c.is_alphanumeric() && !is_ideograph(c);
        let is_within_word =
            move |at: usize| text[..at].ends_with(is_letter) && text[at..].starts_with(is_letter);
        self.pattern.find_iter(text.as_bytes()).map(|found| found.range()).filter(move |found| {
            !is_within_word(found.start) && (self.is_prefix || !is_within_word(found.end))
        })
    }
}

impl SnippetFinder {
    pub fn new(query: &str) -> SnippetFinder {
        let mut words: Vec<&str> = query_words(query).collect();
        words.sort_by_key(|word| Reverse(word.len()));
        let word = |word: &str| {
            let pattern = RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build();
            Some(Word { pattern: pattern.ok()?, is_prefix: is_prefix(word) })
        };
        SnippetFinder {
            words: words.into_iter().filter_map(word).collect(),
            bytes_left: MAX_READ_BYTES,
        }
    }

    /// In the first text that has all the words, else at the longest word that occurs. `None` if
    /// they are only in the conversation's title, folder or tool. Blocks.
    pub fn find(&mut self, file: &MessageFile) -> io::Result<Option<Hit>> {
        for word in &self.words {
            let mut first = None;
            for line in file.lines(0, Direction::Newer) {
                let line = line?;
                self.bytes_left = self.bytes_left.saturating_sub(line.bytes.len() as u64);
                if self.bytes_left == 0 {
                    return Ok(first);
                }
                if !word.pattern.is_match(&line.bytes) {
                    continue;
                }
                for text in searchable_texts(&line.messages()) {
                    let text = plain(&text);
                    let Some(found) = word.matches(&text).next() else { continue };
                    let hit = || Hit {
                        position: line.span.start,
                        word: text[found.clone()].to_owned(),
                        snippet: self.snippet(&text, found.clone()),
                    };
                    if self.words.iter().all(|word| word.matches(&text).next().is_some()) {
                        return Ok(Some(hit()));
                    }
                    first.get_or_insert_with(hit);
                }
                let is_far = |hit: &Hit| line.span.start > hit.position + LOOK_AHEAD_BYTES;
                if first.as_ref().is_some_and(is_far) {
                    break;
                }
            }
            if first.is_some() {
                return Ok(first);
            }
        }
        Ok(None)
    }

    fn snippet(&self, text: &str, found: Range<usize>) -> Snippet {
        let text = surroundings(text, found);
        let mut matches: Vec<_> = self.words.iter().flat_map(|word| word.matches(&text)).collect();
        matches.sort_by_key(|found| (found.start, Reverse(found.end)));
        matches.dedup_by(|later, earlier| later.start < earlier.end);
        Snippet { text, matches }
    }
}

/// The match with some words on each side, on one line.
fn surroundings(text: &str, found: Range<usize>) -> String {
    let before = &text[..found.start];
    let after = &text[found.end..];
    let start = before
        .char_indices()
        .nth_back(CHARS_BEFORE)
        .map(|(cut, _)| before[cut..].find(char::is_whitespace).map_or(cut, |gap| cut + gap));
    let end = after
        .char_indices()
        .nth(CHARS_AFTER)
        .map(|(cut, _)| found.end + after[..cut].rfind(char::is_whitespace).unwrap_or(cut));
    let kept = &text[start.unwrap_or(0)..end.unwrap_or(text.len())];
    let mark = |cut: Option<usize>| if cut.is_some() { "…" } else { "" };
    format!("{}{}{}", mark(start), one_line(kept), mark(end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::{Block, Message};

    /// With the matches in brackets.
    fn snippet(texts: &[&str], query: &str) -> Option<String> {
        let message = |text: &&str| Message {
            content: vec![Block::Text { text: text.to_string() }],
            ..Message::default()
        };
        let file = MessageFile::of(&texts.iter().map(message).collect::<Vec<_>>());
        let Snippet { mut text, matches } = SnippetFinder::new(query).find(&file).unwrap()?.snippet;
        for found in matches.into_iter().rev() {
            text.insert(found.end, ']');
            text.insert(found.start, '[');
        }
        Some(text)
    }

    #[test]
    fn a_snippet_is_around_the_longest_word_and_marks_all() {
        let texts = ["fix it", "The long and winding story of how we fix\nthe \x1b[1mCheckouts."];
        assert_eq!(
            snippet(&texts, "fix checkout").unwrap(),
            "…story of how we [fix] the [Checkout]s."
        );
    }

    #[test]
    fn a_text_with_all_the_words_comes_before_one_with_the_longest() {
        assert_eq!(snippet(&["third-cart", "K3-cart"], "K3-cart").unwrap(), "[K3]-[cart]");
    }

    #[test]
    fn words_match_as_the_index_has_them() {
        assert_eq!(snippet(&["scart it", "item cart"], "cart it").unwrap(), "item [cart]");
        assert_eq!(snippet(&["これは日本語"], "日本").unwrap(), "これは[日][本]語");
        assert_eq!(snippet(&["a cart"], "cart elsewhere").unwrap(), "a [cart]");
        assert_eq!(snippet(&["hello"], "user"), None);
    }

    #[test]
    fn any_text_gives_a_short_line_with_its_match() {
        let parts = ["word", " ", "\n", "é", "日本", "İ", "\x07", "longlonglonglonglonglonglong"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let mut some = || (0..30).map(|_| random.choice(parts).unwrap()).collect::<String>();
            let text = snippet(&[&format!("{} needle{}", some(), some())], "NEEDLE").unwrap();
            assert!(text.contains("[needle]") && !text.contains(char::is_control), "{text:?}");
            assert!(text.chars().count() < CHARS_BEFORE + CHARS_AFTER + 12, "{text:?}");
        }
    }
}
