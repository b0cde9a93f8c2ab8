//! Cuts a stored conversation into pages, and finds the page that holds a text.

use std::io;

use anyhow::{Result, ensure};
use regex::bytes::{Regex, RegexBuilder};

use super::messages::{Direction, MessageFile, StoredLine};
use crate::base::secrets::Scanner;
use crate::conversation::{Entry, Message};

/// A page ends with the message that takes it beyond this.
const PAGE_BYTES: usize = 128 << 10;
const MAX_PHRASE_CHARS: usize = 200;
/// What Markdown or JSON may have between two letters that a reader sees side by side.
const MARKUP: &str = r"[*_`~\\]*";
/// What they may have for a space.
const GAP: &str = r"(?:\s|\\[nrt]|[*_`~>\\])+";

/// The entries from one position to another.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    pub start: u64,
    pub end: u64,
    pub entries: Vec<Entry>,
}

/// A text as the user sees it on the screen, to be found in the Markdown behind that.
pub struct Phrase(Regex);

impl Phrase {
    /// Lower case matches either case.
    pub fn new(text: &str) -> Result<Phrase> {
        let is_short = text.chars().count() <= MAX_PHRASE_CHARS;
        ensure!(is_short, "a search has at most {MAX_PHRASE_CHARS} characters");
        let word = |word: &str| {
            let letters = word.split_inclusive(|_| true).map(regex::escape);
            letters.collect::<Vec<_>>().join(MARKUP)
        };
        let pattern = text.split_whitespace().map(word).collect::<Vec<_>>().join(GAP);
        let any_case = !text.contains(char::is_uppercase);
        Ok(Phrase(RegexBuilder::new(&pattern).case_insensitive(any_case).build()?))
    }

    fn is_in(&self, line: &StoredLine) -> bool {
        let is_shown = |entry: &Entry| {
            [&entry.text, &entry.tool].iter().any(|text| self.0.is_match(text.as_bytes()))
        };
        // Few lines pass the first test, so few are parsed.
        self.0.is_match(&line.bytes) && entries_of(line).iter().any(is_shown)
    }
}

fn entries_of(line: &StoredLine) -> Vec<Entry> {
    line.messages().iter().flat_map(|message| message.entries(line.span.start)).collect()
}

impl MessageFile {
    /// The page on one side of a position.
    pub fn page(&self, from: u64, direction: Direction) -> io::Result<Page> {
        self.page_of(from, direction, entries_of)
    }

    /// The same, after the secret scan.
    pub fn redacted_page(
        &self,
        from: u64,
        direction: Direction,
        scanner: &mut Scanner,
    ) -> io::Result<Page> {
        self.page_of(from, direction, |line| {
            let messages = line.messages().into_iter();
            messages
                .flat_map(|message| message.redacted_entries(line.span.start, scanner))
                .collect()
        })
    }

    fn page_of(
        &self,
        from: u64,
        direction: Direction,
        entries_of: impl FnMut(&StoredLine) -> Vec<Entry>,
    ) -> io::Result<Page> {
        let from = from.min(self.end);
        let lines = self.lines_of_page(from, direction)?;
        Ok(Page {
            start: lines.first().map_or(from, |first| first.span.start),
            end: lines.last().map_or(from, |last| last.span.end),
            entries: lines.iter().flat_map(entries_of).collect(),
        })
    }

    /// The messages of that page.
    pub fn messages_of_page(&self, from: u64, direction: Direction) -> io::Result<Vec<Message>> {
        Ok(self.lines_of_page(from, direction)?.iter().flat_map(StoredLine::messages).collect())
    }

    /// The oldest first.
    fn lines_of_page(&self, from: u64, direction: Direction) -> io::Result<Vec<StoredLine>> {
        let mut lines = Vec::new();
        let mut bytes = 0;
        for line in self.lines(from, direction) {
            let line = line?;
            bytes += line.bytes.len();
            lines.push(line);
            if bytes >= PAGE_BYTES {
                break;
            }
        }
        lines.sort_by_key(|line| line.span.start);
        Ok(lines)
    }

    /// The position from which [`Self::page`] begins with the nearest message that has the phrase.
    pub fn find(
        &self,
        phrase: &Phrase,
        from: u64,
        direction: Direction,
    ) -> io::Result<Option<u64>> {
        for line in self.lines(from, direction) {
            let line = line?;
            if phrase.is_in(&line) {
                return Ok(Some(match direction {
                    Direction::Older => line.span.end,
                    Direction::Newer => line.span.start,
                }));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::{Block, Role};

    fn reply(text: &str) -> Message {
        let content = vec![Block::Text { text: text.into() }];
        Message { role: Role::Assistant, content, ..Message::default() }
    }

    #[test]
    fn pages_in_either_direction_give_every_message_once() {
        let texts: Vec<String> = (0..300).map(|n| format!("{n} {}", "x".repeat(n * 10))).collect();
        let file = MessageFile::of(&texts.iter().map(|text| reply(text)).collect::<Vec<_>>());
        let mut newer = vec![file.page(0, Direction::Newer).unwrap()];
        while let Some(last) = newer.last().filter(|last| last.end < file.end) {
            newer.push(file.page(last.end, Direction::Newer).unwrap());
        }
        let mut older = vec![file.page(u64::MAX, Direction::Older).unwrap()];
        while older[0].start > 0 {
            older.insert(0, file.page(older[0].start, Direction::Older).unwrap());
        }
        for pages in [newer, older] {
            assert!(pages.len() > 2);
            assert!(pages.iter().flat_map(|page| &page.entries).map(|it| &it.text).eq(&texts));
        }
    }

    #[test]
    fn a_phrase_is_found_as_it_shows_and_only_where_it_shows() {
        let hidden = Message { is_sidechain: true, ..reply("subagent") };
        let file = MessageFile::of(&[reply("Run **cargo**\n`test` in \"C:\\Été\""), hidden]);
        let is_found =
            |text| file.find(&Phrase::new(text).unwrap(), 0, Direction::Newer).unwrap().is_some();
        for text in ["run cargo test", "Run", "in \"c:\\été\""] {
            assert!(is_found(text), "{text}");
        }
        for text in ["RUN", "cargo run", "assistant", "subagent", "r.n"] {
            assert!(!is_found(text), "{text}");
        }
        assert!(Phrase::new(&"é ".repeat(MAX_PHRASE_CHARS / 2)).is_ok());
        assert!(Phrase::new(&"x".repeat(MAX_PHRASE_CHARS + 1)).is_err());
    }
}
