//! The formats that keep a conversation as JSON lines. A record of an unknown kind is skipped.

use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{claude, codex, copilot, cursor, gemini, pi, qwen, stem, tree};
use crate::conversation::lines::{Base, Lines, Position};
use crate::conversation::{Message, Meta, Request, TranscriptFile};

/// The stretches of a transcript that the user has undone, in order and apart.
pub type Undone = Vec<Range<Position>>;

#[derive(Clone, Copy)]
pub enum LineFormat {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Cursor,
    Pi,
    Qwen,
}

/// What is known of a file before its records are read.
#[derive(Default)]
pub struct Identity {
    pub meta: Meta,
    /// It is no conversation of its own: its usage counts towards another's.
    pub is_subagent: bool,
    /// The earlier files that hold the start of its conversation, the first first.
    pub bases: Vec<Base>,
    /// Says which part of that start cannot be found.
    pub missing: Option<String>,
}

/// What one record holds.
#[derive(Default)]
pub struct Reading {
    pub messages: Vec<Message>,
    /// It takes the place of an earlier one with its id.
    pub request: Option<Request>,
    /// Earlier records may have been undone. [`LineFormat::find_undone`] knows.
    pub may_undo: bool,
}

impl From<Vec<Message>> for Reading {
    fn from(messages: Vec<Message>) -> Reading {
        Reading { messages, ..Reading::default() }
    }
}

/// What a reader remembers from one record to the next. It is stored between captures.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum LineReader {
    Claude(claude::Reader),
    Codex(codex::Reader),
    Gemini(gemini::Reader),
    Copilot,
    Cursor,
    Pi(pi::Reader),
    Qwen(qwen::Reader),
}

impl LineFormat {
    pub fn identify(self, file: &TranscriptFile) -> io::Result<Identity> {
        let named = |path| Meta { native: stem(path), ..Meta::default() };
        let meta = match self {
            LineFormat::Codex => return codex::identify(file),
            LineFormat::Claude | LineFormat::Qwen => named(file.path()),
            LineFormat::Pi => pi::identify(file)?,
            LineFormat::Gemini => gemini::identify(file)?,
            LineFormat::Copilot => named(file.folder_above(1)),
            LineFormat::Cursor => Meta { dir: cursor::folder_of(file), ..named(file.path()) },
        };
        Ok(Identity { meta, ..Identity::default() })
    }

    pub fn reader(self) -> LineReader {
        match self {
            LineFormat::Claude => LineReader::Claude(Default::default()),
            LineFormat::Codex => LineReader::Codex(Default::default()),
            LineFormat::Gemini => LineReader::Gemini(Default::default()),
            LineFormat::Copilot => LineReader::Copilot,
            LineFormat::Cursor => LineReader::Cursor,
            LineFormat::Pi => LineReader::Pi(Default::default()),
            LineFormat::Qwen => LineReader::Qwen(Default::default()),
        }
    }

    /// Reads all of `lines`.
    pub fn find_undone(self, lines: &mut Lines) -> io::Result<Undone> {
        match self {
            LineFormat::Claude => claude::find_undone(lines),
            LineFormat::Codex => codex::find_undone(lines),
            LineFormat::Gemini => gemini::find_undone(lines),
            LineFormat::Pi => tree::find_undone(lines, pi::link),
            LineFormat::Qwen => tree::find_undone(lines, qwen::link),
            // They cut the file itself short.
            LineFormat::Copilot | LineFormat::Cursor => lines.for_each(|_, _| {}).map(|()| vec![]),
        }
    }
}

impl LineReader {
    pub fn read(&mut self, record: &Value, meta: &mut Meta) -> Reading {
        match self {
            LineReader::Claude(reader) => reader.read(record, meta),
            LineReader::Codex(reader) => reader.read(record, meta),
            LineReader::Gemini(reader) => reader.read(record, meta),
            LineReader::Copilot => copilot::read(record, meta),
            LineReader::Cursor => cursor::line(record).into(),
            LineReader::Pi(reader) => reader.read(record, meta),
            LineReader::Qwen(reader) => reader.read(record, meta),
        }
    }

    /// The files of the conversation's subagents, in the same format. `file` has been read.
    pub fn subagent_files(&self, file: &TranscriptFile, meta: &Meta) -> Vec<TranscriptFile> {
        match self {
            LineReader::Claude(_) => claude::subagent_files(file),
            LineReader::Codex(reader) => reader.subagent_files(file, &meta.native),
            LineReader::Gemini(_) => gemini::subagent_files(file, &meta.native),
            LineReader::Copilot | LineReader::Cursor | LineReader::Pi(_) | LineReader::Qwen(_) => {
                Vec::new()
            }
        }
    }
}

/// Adds a stretch that ends after all others. It may reach back over some.
pub(super) fn add_undone(undone: &mut Undone, stretch: Range<Position>) {
    undone.truncate(undone.partition_point(|earlier| earlier.start < stretch.start));
    undone.push(stretch);
}
