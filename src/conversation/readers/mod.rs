//! One small reader for each tool's format, and where its files lie.

mod cursor;
mod editors;
mod lines;
mod opencode;
mod values;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Message, Meta};
use crate::base::Environment;
pub use lines::{claude, copilot};
pub use opencode::part as opencode_part;
pub use values::{blocks, call, first, items, result, role, say, text, usage};
use values::{set, unwrapped};

#[derive(Clone, Copy)]
pub enum Reader {
    /// A file of JSON lines that only grows.
    Lines(Lines),
    /// A database, or a file that is rewritten.
    Records(fn(&Path, &mut dyn Sink) -> Result<()>),
}

#[derive(Clone, Copy)]
pub struct Lines {
    /// Names a conversation from its path.
    pub open: fn(&Path) -> Meta,
    pub read: fn(&Value, &mut Meta) -> Vec<Message>,
}

/// A conversation whose records can be read one by one.
pub struct Records<'a> {
    pub meta: Meta,
    /// One for each record, in order. It changes when its record does.
    pub keys: Vec<String>,
    pub read: &'a mut dyn FnMut(usize) -> Vec<Message>,
}

/// Takes the conversations that a reader finds.
pub trait Sink {
    /// Whether one, given by its own id and the time of its last change, is to be read.
    fn wants(&self, native: &str, updated: i64) -> bool;
    fn take(&mut self, records: Records);
}

pub struct Format {
    pub tool: &'static str,
    /// The variable that moves its folder, the folder's usual place in the home, and the part of it to look in.
    place: (&'static str, &'static str, &'static str),
    files: &'static str,
    pub reader: Reader,
}

const DATA: (&str, &str) = ("XDG_DATA_HOME", ".local/share");
const CONFIG: (&str, &str) = ("XDG_CONFIG_HOME", ".config");
const TASK: &str = "*/api_conversation_history.json";

const fn format(
    tool: &'static str,
    (variable, usual): (&'static str, &'static str),
    part: &'static str,
    files: &'static str,
    reader: Reader,
) -> Format {
    Format { tool, place: (variable, usual, part), files, reader }
}

const fn of_lines(open: fn(&Path) -> Meta, read: fn(&Value, &mut Meta) -> Vec<Message>) -> Reader {
    Reader::Lines(Lines { open, read })
}

pub static FORMATS: [Format; 16] = [
    format(
        "claude",
        ("CLAUDE_CONFIG_DIR", ".claude"),
        "projects",
        "*/*.jsonl",
        of_lines(lines::by_file, lines::claude),
    ),
    format(
        "codex",
        ("CODEX_HOME", ".codex"),
        "sessions",
        "*/*/*/rollout-*.jsonl",
        of_lines(lines::by_file, lines::codex),
    ),
    format(
        "gemini",
        ("GEMINI_CLI_HOME", ""),
        ".gemini/tmp",
        "*/chats/session-*.jsonl",
        of_lines(lines::by_project, lines::gemini),
    ),
    format(
        "copilot",
        ("COPILOT_HOME", ".copilot"),
        "session-state",
        "*/events.jsonl",
        of_lines(lines::by_folder, lines::copilot),
    ),
    format("opencode", DATA, "opencode", "opencode*.db", Reader::Records(opencode::read)),
    format("kilo", DATA, "kilo", "kilo*.db", Reader::Records(opencode::read)),
    format(
        "kilo",
        CONFIG,
        "Code/User/globalStorage/kilocode.kilo-code/tasks",
        TASK,
        Reader::Records(editors::task),
    ),
    format(
        "cursor",
        CONFIG,
        "Cursor/User/globalStorage",
        "state.vscdb",
        Reader::Records(cursor::editor),
    ),
    format("cursor", ("", ".cursor"), "chats", "*/*/store.db", Reader::Records(cursor::cli)),
    format("cursor", CONFIG, "cursor/chats", "*/*/store.db", Reader::Records(cursor::cli)),
    format(
        "cursor",
        ("", ".cursor"),
        "projects",
        "*/agent-transcripts/{*,*/*}.jsonl",
        of_lines(lines::by_file, cursor::line),
    ),
    format("amp", DATA, "amp/threads", "*.json", Reader::Records(editors::amp)),
    format(
        "cline",
        ("CLINE_DIR", ".cline"),
        "data/sessions",
        "*/*.messages.json",
        Reader::Records(editors::cline),
    ),
    format("cline", ("CLINE_DIR", ".cline"), "data/tasks", TASK, Reader::Records(editors::task)),
    format(
        "cline",
        CONFIG,
        "Code/User/globalStorage/saoudrizwan.claude-dev/tasks",
        TASK,
        Reader::Records(editors::task),
    ),
    format(
        "roo",
        CONFIG,
        "Code/User/globalStorage/rooveterinaryinc.roo-cline/tasks",
        TASK,
        Reader::Records(editors::task),
    ),
];

impl Format {
    pub fn root(&self, env: &Environment) -> PathBuf {
        let (variable, usual, part) = self.place;
        env.get(variable)
            .filter(|moved| !moved.is_empty())
            .map_or(env.home().join(usual), PathBuf::from)
            .join(part)
    }

    /// How many levels below its root its files can lie.
    fn depth(&self) -> usize {
        self.files.matches('/').count() + 1
    }

    /// Whether a path is one of its files.
    pub fn matcher(&self, root: &Path) -> impl Fn(&Path) -> bool {
        let glob = globset::GlobBuilder::new(self.files)
            .literal_separator(true)
            .build()
            .expect("a valid glob");
        let glob = std::cell::LazyCell::new(move || glob.compile_matcher());
        move |path| path.strip_prefix(root).is_ok_and(|rest| glob.is_match(rest))
    }

    /// Its files, and the folders that can hold them. No link is followed.
    pub fn walk(&self, root: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let (mut files, mut folders, is_ours) = (Vec::new(), Vec::new(), self.matcher(root));
        for entry in walkdir::WalkDir::new(root).max_depth(self.depth()).into_iter().flatten() {
            if entry.file_type().is_file() && is_ours(entry.path()) {
                files.push(entry.into_path());
            } else if entry.file_type().is_dir() && entry.depth() < self.depth() {
                folders.push(entry.into_path());
            }
        }
        (files, folders)
    }
}

fn json_file(path: &Path) -> Result<Value> {
    let bytes = std::fs::read(path)?;
    Ok(serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))?)
}

fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .split('.')
        .next()
        .unwrap_or_default()
        .into()
}

fn database(path: &Path) -> Result<rusqlite::Connection> {
    let database =
        rusqlite::Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    database.pragma_update(None, "trusted_schema", false)?;
    Ok(database)
}

/// A column of JSON, stored as text or as bytes.
fn json_column(row: &rusqlite::Row, index: usize) -> rusqlite::Result<Value> {
    Ok(serde_json::from_slice(row.get_ref(index)?.as_bytes().unwrap_or_default())
        .unwrap_or_default())
}

/// The path in a `file:` URI.
fn path_of(uri: &Value) -> String {
    percent_encoding::percent_decode_str(text(uri).trim_start_matches("file://"))
        .decode_utf8_lossy()
        .into()
}

fn modified(path: &Path) -> Result<i64> {
    Ok(jiff::Timestamp::try_from(path.metadata()?.modified()?)?.as_millisecond())
}
