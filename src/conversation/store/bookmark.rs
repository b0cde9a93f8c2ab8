//! Which state of each of the tools' files has been read, and what was wrong with it.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use rusqlite::{OptionalExtension, Row, params};

use super::Store;
use super::mark::READERS_VERSION;
use crate::conversation::TranscriptFile;
use crate::conversation::readers::Method;
use crate::conversation::source::WAL_SUFFIX;

const MAX_PROBLEMS: usize = 20;

/// A row of the table `sources`.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Bookmark {
    /// Of the conversation in the file, if there is one that it stands for.
    pub id: String,
    /// The file's [`stamp`] once it has been read to its end.
    pub stamp: String,
    pub problem: String,
}

/// Changes whenever the file does, or what is to be captured of it. `None` if the file has gone.
pub(super) fn stamp(file: &TranscriptFile, revision: u32, only: &str) -> Option<String> {
    let version = |file: Metadata| {
        format!("{} {} {}.{}", file.ino(), file.len(), file.mtime(), file.mtime_nsec())
    };
    let own = version(file.metadata().ok()?);
    let others = match file.method() {
        Method::Database(_) => vec![file.with_suffix(WAL_SUFFIX)],
        Method::Lines(_) | Method::Document(_) => file.companions(),
    };
    let others: Vec<String> =
        others.iter().flat_map(TranscriptFile::metadata).map(version).collect();
    let others = crc32fast::hash(others.join(" ").as_bytes());
    Some(format!("{own} {others} {READERS_VERSION} {revision} {only}"))
}

impl Store {
    pub(super) fn bookmark(&self, file: &TranscriptFile) -> Result<Bookmark> {
        let read =
            |row: &Row| Ok(Bookmark { id: row.get(0)?, stamp: row.get(1)?, problem: row.get(2)? });
        let query = "SELECT id, stamp, problem FROM sources WHERE path = ?";
        let bookmark = self.index.prepare_cached(query)?.query_row([file.key()], read);
        Ok(bookmark.optional()?.unwrap_or_default())
    }

    pub(super) fn save_bookmark(&self, file: &TranscriptFile, bookmark: &Bookmark) -> Result<()> {
        let Bookmark { id, stamp, problem } = bookmark;
        // The offset is for the first release, should it come back: 0 has it read all again.
        let mut replace =
            self.index.prepare_cached("REPLACE INTO sources VALUES (?, ?, ?, 0, ?)")?;
        replace.execute(params![file.key(), id, stamp, problem])?;
        Ok(())
    }

    /// Those of all bookmarks, by their files' keys.
    pub(super) fn stamps(&self) -> Result<HashMap<String, String>> {
        let mut select = self.index.prepare("SELECT path, stamp FROM sources")?;
        Ok(select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// The files that could not be read whole, each with the reason.
    pub fn problems(&self) -> Result<Vec<String>> {
        self.select_problems(None)
    }

    /// With an id, only those of that conversation. A file that has gone is no problem any more.
    pub(super) fn select_problems(&self, id: Option<&str>) -> Result<Vec<String>> {
        let query =
            "SELECT path, problem FROM sources WHERE problem != '' AND (?1 IS NULL OR id = ?1)";
        let mut select = self.index.prepare(query)?;
        let problems = select
            .query_map([id], |row| <(String, String)>::try_from(row))?
            .flatten()
            .filter(|(path, _)| Path::new(path).symlink_metadata().is_ok())
            .map(|(path, problem)| format!("{path}: {problem}"));
        Ok(problems.take(MAX_PROBLEMS).collect())
    }
}
