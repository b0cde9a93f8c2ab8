//! The full-text index. It holds no positions, only which conversations have a word.

use std::collections::HashSet;
use std::hash::BuildHasher;

use anyhow::Result;
use rusqlite::{Connection, params};

use crate::conversation::readers::text;
use crate::conversation::{Block, Message};

/// `parts` says which conversation each row of `words` belongs to.
pub const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS parts (row INTEGER PRIMARY KEY, conversation INTEGER);
    CREATE INDEX IF NOT EXISTS parts_of ON parts (conversation);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, content='', contentless_delete=1, detail=none);
    INSERT INTO words (words, rank) VALUES ('hashsize', 67108864), ('automerge', 16), ('crisismerge', 64);";
/// FTS5 keeps the words of a transaction in a hash table far larger than the processor's cache. So a text of more
/// distinct words than `SMALL` is cut into rows by first letter, and the rows of one letter go in together.
const LETTERS: usize = 32;
const SMALL: usize = 2000;
/// Each write sorts all its distinct words, so there are few.
const FULL_BYTES: usize = 32 << 20;
const MAX_QUERY_WORDS: usize = 32;

/// The words of the open transaction, as rows by letter, each with its conversation's number.
#[derive(Default)]
pub struct Pending([Vec<(i64, Vec<u8>)>; LETTERS]);

/// Letters and digits in runs. Scripts that are written without spaces give a word for each character.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_ideograph = |c: char| matches!(c, '\u{2e80}'..='\u{9fff}');
    text.split(|c: char| !c.is_alphanumeric())
        .flat_map(move |run| run.split_inclusive(is_ideograph))
        .flat_map(move |run| {
            let (head, last) = run.split_at(
                run.len()
                    - run
                        .chars()
                        .next_back()
                        .filter(|&c| is_ideograph(c))
                        .map_or(0, char::len_utf8),
            );
            [head, last].into_iter().filter(|word| (1..=64).contains(&word.len()))
        })
}

impl Pending {
    pub fn add(&mut self, conversation: i64, messages: &[Message], labels: &[&str]) {
        let (mut texts, mut inputs) = (labels.to_vec(), Vec::new());
        for block in
            messages.iter().filter(|message| !message.is_meta).flat_map(|message| &message.content)
        {
            match block {
                Block::Text { text }
                | Block::Thinking { text }
                | Block::Summary { text }
                | Block::ToolResult { content: text, .. } => texts.push(text),
                Block::ToolUse { name, input, .. } => {
                    inputs.extend(input.values().map(text).chain([name.clone()]))
                }
            }
        }
        texts.extend(inputs.iter().map(String::as_str));
        // Most words are repeats, so those are dropped before any is decoded. Their hashes alone stay in the cache.
        let (mut seen, hasher) =
            (foldhash::HashSet::<u64>::default(), foldhash::quality::RandomState::default());
        seen.reserve(texts.iter().map(|text| text.len()).sum::<usize>().min(1 << 20) / 20);
        let mut rows = <[Vec<u8>; LETTERS]>::default();
        let mut put = |word: &[u8]| {
            let row = &mut rows[usize::from(word[0]) % LETTERS];
            row.extend_from_slice(word);
            row.push(b' ');
        };
        for text in texts {
            let runs =
                text.as_bytes().split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
            for run in runs.filter(|run| seen.insert(hasher.hash_one(run))) {
                match run.is_ascii() && (1..=64).contains(&run.len()) {
                    true => put(run),
                    false => {
                        words(&String::from_utf8_lossy(run)).for_each(|word| put(word.as_bytes()))
                    }
                }
            }
        }
        let rows = if seen.len() > SMALL { rows.into() } else { vec![rows.concat()] };
        for (pending, row) in self.0.iter_mut().zip(rows).filter(|(_, row)| !row.is_empty()) {
            pending.push((conversation, row));
        }
    }

    pub fn is_full(&self) -> bool {
        self.0.iter().flatten().map(|(_, row)| row.len()).sum::<usize>() >= FULL_BYTES
    }

    pub fn write(&mut self, index: &Connection) -> Result<()> {
        let mut part = index.prepare_cached("INSERT INTO parts (conversation) VALUES (?)")?;
        let mut insert =
            index.prepare_cached("INSERT INTO words (rowid, text) VALUES (?, CAST(? AS TEXT))")?;
        for (conversation, row) in std::mem::take(&mut self.0).into_iter().flatten() {
            insert.execute(params![part.insert([conversation])?, row])?;
        }
        Ok(())
    }

    /// Takes a conversation's words out, both those that wait here and those in the index.
    pub fn remove(&mut self, index: &Connection, conversation: i64) -> Result<()> {
        self.0.iter_mut().for_each(|rows| rows.retain(|(other, _)| *other != conversation));
        index.execute(
            "DELETE FROM words WHERE rowid IN (SELECT row FROM parts WHERE conversation = ?)",
            [conversation],
        )?;
        Ok(index.execute("DELETE FROM parts WHERE conversation = ?", [conversation]).map(drop)?)
    }
}

/// The conversations that hold a word beginning with each word of `query`. `None` if it has no words.
pub fn find(index: &Connection, query: &str) -> Result<Option<HashSet<i64>>> {
    let mut found: Option<HashSet<i64>> = None;
    let mut matching = index.prepare(
        "SELECT conversation FROM words JOIN parts ON row = words.rowid WHERE words MATCH ?",
    )?;
    for word in words(query).take(MAX_QUERY_WORDS) {
        let term = format!("\"{word}\"{}", if word.len() > 2 { "*" } else { "" });
        let numbers = matching.query_map([term], |row| row.get(0))?.flatten();
        found = Some(
            numbers
                .filter(|number| found.as_ref().is_none_or(|found| found.contains(number)))
                .collect(),
        );
    }
    Ok(found)
}
