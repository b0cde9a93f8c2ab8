//! One small reader for each format of transcript. Where a tool keeps its files is in its TOML.

mod cursor;
mod editors;
mod lines;
mod opencode;
mod values;

use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;
use serde::Deserialize;
use serde_json::Value;

use super::{Message, Meta, TranscriptFile};
pub use lines::{claude, copilot};
pub use opencode::part as opencode_part;
pub use values::{blocks, first, items, role, text, to_messages, tool_call, tool_result, usage};

/// A format of transcript, as `reader` names it in an agent's file.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reader {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
    Amp,
    Cline,
    /// A task of the editor extensions Cline, Roo Code and Kilo Code.
    EditorTask,
    CursorEditor,
    CursorCli,
    CursorLines,
}

/// How a format is read.
#[derive(Clone, Copy)]
pub(super) enum Method {
    /// A file of JSON lines that only grows.
    Lines(LineReader),
    /// A JSON file that is rewritten.
    Document(fn(&TranscriptFile, &mut dyn Sink) -> Result<()>),
    Database(DatabaseReader),
}

pub(super) type DatabaseReader = fn(&Connection, &TranscriptFile, &mut dyn Sink) -> Result<()>;

#[derive(Clone, Copy)]
pub(super) struct LineReader {
    /// What is known of a conversation before its first line.
    pub identify: fn(&TranscriptFile) -> Meta,
    pub read: fn(&Value, &mut Meta) -> Vec<Message>,
}

impl Reader {
    pub(super) fn method(self) -> Method {
        let of_lines = |identify, read| Method::Lines(LineReader { identify, read });
        match self {
            Reader::Claude => of_lines(lines::named_by_file, lines::claude),
            Reader::Codex => of_lines(lines::named_by_file, lines::codex),
            Reader::Gemini => of_lines(lines::in_gemini_project, lines::gemini),
            Reader::Copilot => of_lines(lines::named_by_folder, lines::copilot),
            Reader::Opencode => Method::Database(opencode::read),
            Reader::Amp => Method::Document(editors::amp),
            Reader::Cline => Method::Document(editors::cline),
            Reader::EditorTask => Method::Document(editors::task),
            Reader::CursorEditor => Method::Database(cursor::editor),
            Reader::CursorCli => Method::Database(cursor::cli),
            Reader::CursorLines => of_lines(lines::named_by_file, cursor::line),
        }
    }

    /// Whether one file holds many conversations, so that its path names none.
    pub(super) fn has_many_in_a_file(self) -> bool {
        matches!(self, Reader::Opencode | Reader::CursorEditor)
    }
}

/// A conversation whose records can be read one by one.
pub(super) struct Records<'a> {
    pub meta: Meta,
    /// One for each record, in order. It changes when its record does.
    pub keys: Vec<String>,
    /// Reads the record at an index of `keys`.
    pub read: &'a mut dyn FnMut(usize) -> Vec<Message>,
}

/// Takes the conversations that a reader finds.
pub(super) trait Sink {
    /// Whether one, given by its own id and the time of its last change, is to be read.
    fn wants(&self, native: &str, updated: i64) -> bool;
    fn take(&mut self, records: Records);
}

/// Without the byte order mark that some editors write first.
pub(super) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// A file's name up to its first dot.
fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').next().unwrap_or_default().into()
}

/// A column of JSON, stored as text or as bytes. Anything else is null.
fn json_column(row: &rusqlite::Row, index: usize) -> rusqlite::Result<Value> {
    let bytes = row.get_ref(index)?.as_bytes().unwrap_or_default();
    Ok(serde_json::from_slice(bytes).unwrap_or_default())
}

fn path_in_uri(uri: &str) -> String {
    let encoded = uri.trim_start_matches("file://");
    percent_encoding::percent_decode_str(encoded).decode_utf8_lossy().into()
}
