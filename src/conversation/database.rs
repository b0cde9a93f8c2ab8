//! Opens a tool's SQLite database for reading.
//!
//! SQLite opens a database and its side files by name. It would wait for ever on a FIFO, and follow
//! a link to a folder. So a sandbox's database is first copied, through descriptors, to a folder
//! that the sandbox cannot see.

use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::TranscriptFile;
use super::source::{MAX_SANDBOX_FILE_BYTES, WAL_SUFFIX};
use crate::base::files::{private_dir, private_file, remove_tree};

const SIDE_FILE_SUFFIXES: [&str; 3] = [WAL_SUFFIX, "-shm", "-journal"];
/// The header of a write-ahead log changes whenever the log starts over.
const WAL_HEADER_BYTES: u64 = 32;
const COPY_ATTEMPTS: usize = 3;
const COPY_NAME: &str = "copy.db";

/// A snapshot of the database. All its files are open by then, so no later query opens one.
pub(super) fn open(file: &TranscriptFile) -> Result<Connection> {
    match file.private_home() {
        Some(home) => open_copy(file, home),
        None => open_in_place(file),
    }
}

/// The user's own databases can have gigabytes, which is too much to copy at each change.
fn open_in_place(file: &TranscriptFile) -> Result<Connection> {
    ensure!(file.metadata()?.is_file(), "it is not a regular file");
    for suffix in SIDE_FILE_SUFFIXES {
        let is_special = file.with_suffix(suffix).metadata().is_ok_and(|side| !side.is_file());
        ensure!(!is_special, "its {suffix} file is not a regular file");
    }
    begin_reading(file.path())
}

fn open_copy(file: &TranscriptFile, home: &Path) -> Result<Connection> {
    // Beside the home, whatever a crash leaves is deleted with the session.
    let scratch = home.with_file_name(format!("database-{}", uuid::Uuid::new_v4()));
    private_dir(&scratch)?;
    let opened = copy_at_rest(file, &scratch);
    let opened = opened.and_then(|()| begin_reading(&scratch.join(COPY_NAME)));
    if let Err(error) = remove_tree(&scratch) {
        tracing::warn!("cannot delete {}: {error}", scratch.display());
    }
    opened
}

/// Copies the database and its log, and again if a checkpoint came between the two.
fn copy_at_rest(file: &TranscriptFile, scratch: &Path) -> Result<()> {
    let log = file.with_suffix(WAL_SUFFIX);
    let version = || -> io::Result<_> {
        let database = file.metadata()?;
        let log_header = log.read(WAL_HEADER_BYTES).ok();
        Ok((database.len(), database.mtime(), database.mtime_nsec(), log_header))
    };
    for _ in 0..COPY_ATTEMPTS {
        let before = version()?;
        copy(file, &scratch.join(COPY_NAME))?;
        match copy(&log, &scratch.join(format!("{COPY_NAME}{WAL_SUFFIX}"))) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            copied => copied.with_context(|| format!("cannot read its {WAL_SUFFIX} file"))?,
        }
        if version()? == before {
            return Ok(());
        }
    }
    bail!("it kept changing while it was read")
}

fn copy(file: &TranscriptFile, target: &Path) -> io::Result<()> {
    // Emptied first, so that no log of an earlier attempt stays if the log has gone since.
    let mut target = private_file(target, true)?;
    io::copy(&mut file.open()?.take(MAX_SANDBOX_FILE_BYTES), &mut target)?;
    Ok(())
}

fn begin_reading(path: &Path) -> Result<Connection> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    database.pragma_update(None, "trusted_schema", false)?;
    // A view in the place of a table could be a query that never ends.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    database.execute_batch("BEGIN")?;
    // A transaction takes its snapshot at its first read.
    database.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
    Ok(database)
}
