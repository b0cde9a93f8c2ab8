//! The full-text index. It holds no positions, only which conversations have a word.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use anyhow::Result;
use rusqlite::{Connection, params};

use crate::conversation::readers::text;
use crate::conversation::{Block, Message};

/// `parts` says which conversation each row of `words` belongs to.
pub const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS parts (row INTEGER PRIMARY KEY, conversation INTEGER);
    CREATE INDEX IF NOT EXISTS parts_of ON parts (conversation);
    CREATE VIRTUAL TABLE IF NOT EXISTS words
        USING fts5(text, content='', contentless_delete=1, detail=none);
    INSERT INTO words (words, rank)
        VALUES ('hashsize', 67108864), ('automerge', 16), ('crisismerge', 64);";

/// FTS5 keeps the words of a transaction in a hash table far larger than the processor's cache. So
/// a text of many words is cut into this many rows by first letter, and the rows of one letter go
/// in together.
const LETTER_GROUPS: usize = 32;
/// A text with no more distinct words than this stays one row.
const MAX_WORDS_IN_ONE_ROW: usize = 2000;
/// Each write sorts all its distinct words, so there are few, each of this size.
const FULL_BYTES: usize = 32 << 20;
const WORD_BYTES: RangeInclusive<usize> = 1..=64;
/// For a first guess at how many distinct words a text has.
const BYTES_PER_DISTINCT_WORD: usize = 20;
const MAX_GUESSED_BYTES: usize = 1 << 20;
const MAX_QUERY_WORDS: usize = 32;
/// A shorter word in a query matches only itself.
const MIN_PREFIX_BYTES: usize = 3;

/// The words of the open transaction, by letter group.
#[derive(Default)]
pub struct Pending([Vec<PendingRow>; LETTER_GROUPS]);

struct PendingRow {
    /// Its `number` in the index.
    conversation: i64,
    /// With a space after each.
    words: Vec<u8>,
}

pub fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{9fff}')
}

/// Runs of letters and digits. A script that is written without spaces has a word a character.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .flat_map(|run| run.split_inclusive(is_ideograph))
        .flat_map(|run| {
            let letters = run.strip_suffix(is_ideograph).unwrap_or(run);
            [letters, &run[letters.len()..]]
        })
        .filter(|word| WORD_BYTES.contains(&word.len()))
}

pub fn searchable_texts(messages: &[Message]) -> Vec<Cow<'_, str>> {
    let mut texts = Vec::new();
    let shown = messages.iter().filter(|message| !message.is_meta);
    for block in shown.flat_map(|message| &message.content) {
        match block {
            Block::Text { text }
            | Block::Thinking { text }
            | Block::Summary { text }
            | Block::ToolResult { content: text, .. } => texts.push(text.into()),
            Block::ToolUse { name, input, .. } => {
                texts.extend(input.values().map(|value| text(value).into()));
                texts.push(name.into());
            }
        }
    }
    texts
}

/// The distinct words of the texts: in one row if they are few, else in a row a letter group.
fn rows_of_words(texts: &[Cow<str>]) -> Vec<Vec<u8>> {
    let mut rows = <[Vec<u8>; LETTER_GROUPS]>::default();
    let mut put = |word: &[u8]| {
        let row = &mut rows[usize::from(word[0]) % LETTER_GROUPS];
        row.extend_from_slice(word);
        row.push(b' ');
    };
    // Most words are repeats, so those are dropped before any is decoded. Their hashes alone stay
    // in the cache.
    let hasher = foldhash::quality::RandomState::default();
    let mut seen = foldhash::HashSet::<u64>::default();
    let bytes: usize = texts.iter().map(|text| text.len()).sum();
    seen.reserve(bytes.min(MAX_GUESSED_BYTES) / BYTES_PER_DISTINCT_WORD);
    for text in texts {
        for run in text.as_bytes().split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()) {
            if !seen.insert(hasher.hash_one(run)) {
                continue;
            }
            if run.is_ascii() && WORD_BYTES.contains(&run.len()) {
                put(run);
                continue;
            }
            for word in words(&String::from_utf8_lossy(run)) {
                put(word.as_bytes());
            }
        }
    }
    if seen.len() > MAX_WORDS_IN_ONE_ROW { rows.into() } else { vec![rows.concat()] }
}

impl Pending {
    /// `labels` are more texts to find the conversation by, such as its title.
    pub fn add(&mut self, conversation: i64, messages: &[Message], labels: &[&str]) {
        let mut texts = searchable_texts(messages);
        texts.extend(labels.iter().map(|&label| Cow::from(label)));
        for (group, words) in self.0.iter_mut().zip(rows_of_words(&texts)) {
            if !words.is_empty() {
                group.push(PendingRow { conversation, words });
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.0.iter().flatten().map(|row| row.words.len()).sum::<usize>() >= FULL_BYTES
    }

    pub fn write(&mut self, index: &Connection) -> Result<()> {
        let mut insert_part =
            index.prepare_cached("INSERT INTO parts (conversation) VALUES (?)")?;
        let mut insert_words =
            index.prepare_cached("INSERT INTO words (rowid, text) VALUES (?, CAST(? AS TEXT))")?;
        for row in std::mem::take(&mut self.0).into_iter().flatten() {
            let row_id = insert_part.insert([row.conversation])?;
            insert_words.execute(params![row_id, row.words])?;
        }
        Ok(())
    }

    /// Takes a conversation's words out, both those that wait here and those in the index.
    pub fn remove(&mut self, index: &Connection, conversation: i64) -> Result<()> {
        for group in &mut self.0 {
            group.retain(|row| row.conversation != conversation);
        }
        index.execute(
            "DELETE FROM words WHERE rowid IN (SELECT row FROM parts WHERE conversation = ?)",
            [conversation],
        )?;
        index.execute("DELETE FROM parts WHERE conversation = ?", [conversation])?;
        Ok(())
    }
}

pub fn query_words(query: &str) -> impl Iterator<Item = &str> {
    words(query).take(MAX_QUERY_WORDS)
}

/// Whether a word of a query also matches the longer words that begin with it.
pub fn is_prefix(word: &str) -> bool {
    word.len() >= MIN_PREFIX_BYTES
}

/// The conversations that hold a word beginning with each word of `query`. `None` if it has none.
pub fn find(index: &Connection, query: &str) -> Result<Option<HashSet<i64>>> {
    let mut matching = index.prepare(
        "SELECT conversation FROM words JOIN parts ON row = words.rowid WHERE words MATCH ?",
    )?;
    let mut found: Option<HashSet<i64>> = None;
    for word in query_words(query) {
        let wildcard = if is_prefix(word) { "*" } else { "" };
        let term = format!("\"{word}\"{wildcard}");
        let mut numbers: HashSet<i64> =
            matching.query_map([term], |row| row.get(0))?.flatten().collect();
        if let Some(earlier) = &found {
            numbers.retain(|number| earlier.contains(number));
        }
        found = Some(numbers);
    }
    Ok(found)
}
