//! One small reader for each format of transcript. Where a tool keeps its files is in its TOML.

mod amp;
mod claude;
mod cline;
mod codex;
mod copilot;
pub mod counts;
mod cursor;
mod gemini;
mod line_format;
mod opencode;
mod pi;
mod qwen;
mod tags;
mod task;
mod tree;
mod values;

use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Message, Meta, Request, TranscriptFile, json};
pub use claude::messages as claude_messages;
pub use copilot::messages as copilot_messages;
pub use counts::usage;
pub(super) use line_format::{Identity, LineFormat, LineReader, Reading, Undone};
pub use opencode::part as opencode_part;
pub use values::{blocks, first, items, role, text, to_messages, tool_call, tool_result};

/// A format of transcript, as `reader` names it in an agent's file.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reader {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
    Pi,
    Qwen,
    Amp,
    Cline,
    /// A task of the editor extensions Cline, Roo Code and Kilo Code.
    EditorTask,
    CursorEditor,
    CursorCli,
    CursorLines,
}

/// How a file is read.
#[derive(Clone, Copy)]
pub(super) enum Method {
    /// A file of JSON lines that mostly only grows.
    Lines(LineFormat),
    /// A JSON file that is rewritten.
    Document(DocumentReader),
    Database(DatabaseReader),
}

pub(super) type DocumentReader = fn(&Value, &TranscriptFile, &mut dyn Sink);
pub(super) type DatabaseReader = fn(&Connection, &TranscriptFile, &mut dyn Sink) -> Result<()>;

/// Where several files hold one conversation, a capture is never replaced from a lesser file.
#[derive(Clone, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(super) enum Rank {
    ByName(String),
    #[default]
    Highest,
}

impl Reader {
    /// Whether one file holds many conversations, so that its path names none, and the one with this
    /// id could be among them.
    pub(super) fn may_hold_among_many(self, native: &str) -> bool {
        match self {
            // Only the tasks of Kilo Code's extension have such an id, and those are in no database.
            Reader::Opencode => uuid::Uuid::try_parse(native).is_err(),
            Reader::CursorEditor => true,
            _ => false,
        }
    }
}

impl TranscriptFile {
    pub(super) fn method(&self) -> Method {
        match self.reader() {
            Reader::Claude => Method::Lines(LineFormat::Claude),
            Reader::Codex => Method::Lines(LineFormat::Codex),
            Reader::Gemini if gemini::is_document(self) => Method::Document(gemini::document),
            Reader::Gemini => Method::Lines(LineFormat::Gemini),
            Reader::Copilot => Method::Lines(LineFormat::Copilot),
            Reader::Opencode => Method::Database(opencode::read),
            Reader::Pi => Method::Lines(LineFormat::Pi),
            Reader::Qwen => Method::Lines(LineFormat::Qwen),
            Reader::Amp => Method::Document(amp::read),
            Reader::Cline => Method::Document(cline::read),
            Reader::EditorTask => Method::Document(task::read),
            Reader::CursorEditor => Method::Database(cursor::editor),
            Reader::CursorCli => Method::Database(cursor::cli),
            Reader::CursorLines => Method::Lines(LineFormat::Cursor),
        }
    }

    pub(super) fn rank(&self) -> Rank {
        match self.reader() {
            Reader::Codex => Rank::ByName(codex::rollout_id(self.path())),
            Reader::Gemini => gemini::rank(self),
            // Cursor writes a conversation to a database too, which has more of it.
            Reader::CursorLines => Rank::ByName(String::new()),
            _ => Rank::Highest,
        }
    }

    /// The other files whose change alone can change what is captured of this one.
    pub(super) fn companions(&self) -> Vec<TranscriptFile> {
        match self.reader() {
            Reader::Claude => claude::subagent_files(self),
            Reader::Cline => cline::subagent_files(self),
            Reader::EditorTask => task::companions(self),
            _ => Vec::new(),
        }
    }
}

/// A conversation whose records can be read one by one.
pub(super) struct Records<'a> {
    pub meta: Meta,
    /// One for each record, in order. It changes when its record does.
    pub keys: Vec<String>,
    /// Reads the record at an index of `keys`.
    pub read: &'a mut dyn FnMut(usize) -> Vec<Message>,
    /// All of them, with the subagents'.
    pub requests: Vec<Request>,
}

/// Takes the conversations that a reader finds.
pub(super) trait Sink {
    /// Whether one, given by its own id and the time of its last change, is to be read.
    fn wants(&self, native: &str, updated: i64) -> bool;
    /// Whether one has been captured before.
    fn has(&self, native: &str) -> bool;
    fn take(&mut self, records: Records);
}

/// The messages of a document.
fn listed(document: &Value) -> Vec<&Value> {
    items(document.get("messages").unwrap_or(document)).collect()
}

/// The [`Records::keys`] of a document's messages.
fn checksums(records: &[&Value]) -> Vec<String> {
    let checksum = |record: &&Value| crc32fast::hash(record.to_string().as_bytes()).to_string();
    records.iter().map(checksum).collect()
}

/// A file's name up to its first dot.
fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').next().unwrap_or_default().into()
}

/// A column of JSON, stored as text or as bytes. Anything else is null.
fn json_column(row: &rusqlite::Row, index: usize) -> rusqlite::Result<Value> {
    let bytes = row.get_ref(index)?.as_bytes().unwrap_or_default();
    let parsed = json::records_in(bytes);
    let whole = parsed.value.into_iter().next().filter(|_| !parsed.is_damaged);
    Ok(whole.unwrap_or_default())
}

/// Without its scheme and host, as in `file:///srv` or `vscode-remote://ssh-remote+box/srv`.
fn path_in_uri(uri: &str) -> String {
    let encoded = match uri.split_once("://") {
        Some((_, rest)) => rest.trim_start_matches(|c| c != '/'),
        None => uri,
    };
    percent_encoding::percent_decode_str(encoded).decode_utf8_lossy().into()
}
