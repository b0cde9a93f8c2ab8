//! Brings the store up to date with one of a tool's files, reading only what has been added.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::conversation::readers::{Format, Lines, Reader, Records, Sink};
use crate::conversation::{Message, Meta, sfs};

/// Of a file of lines, this much is in memory at a time.
const BATCH_BYTES: u64 = 4 << 20;
/// A longer line is skipped.
const MAX_LINE: u64 = 32 << 20;
/// The last records of a conversation may still be growing, so they are read again each time.
const OPEN_RECORDS: usize = 2;

/// What is to be captured.
pub struct Terms<'a> {
    /// The start of one conversation's own id; empty for all.
    pub only: &'a str,
    /// Sees a conversation before it is kept. It may add to it, and says whether to keep it.
    pub admit: &'a dyn Fn(&mut Meta) -> bool,
    /// Changes when the answers of `admit` may, so that a file is looked at again.
    pub revision: u32,
}

/// How far a file has been read.
#[derive(Default)]
struct Source {
    /// Of the conversation in a file of lines.
    id: String,
    /// Begins with the file's inode. The rest is there once it has been read to its end.
    stamp: String,
    offset: u64,
    problem: String,
}

/// A conversation as it stood after its first `records`, whose keys have the checksum `sum`.
#[derive(Serialize, Deserialize)]
struct Mark {
    records: usize,
    sum: u32,
    meta: Meta,
}

fn checksum(keys: &[String]) -> u32 {
    crc32fast::hash(keys.join("\n").as_bytes())
}

/// Changes whenever the file or the terms do. `None` if the file has gone.
fn stamp(format: &Format, path: &Path, terms: &Terms) -> Option<String> {
    let state = |file: fs::Metadata| {
        format!("{} {} {}.{}", file.ino(), file.len(), file.mtime(), file.mtime_nsec())
    };
    let log = matches!(format.reader, Reader::Records(_))
        .then(|| fs::metadata(format!("{}-wal", path.display())).map(state).ok());
    Some(format!(
        "{} {} {} {}",
        state(path.metadata().ok()?),
        log.flatten().unwrap_or_default(),
        terms.revision,
        terms.only
    ))
}

fn inode(stamp: &str) -> &str {
    stamp.split(' ').next().unwrap_or_default()
}

struct Capture<'a> {
    store: &'a mut Store,
    format: &'a Format,
    path: &'a Path,
    terms: &'a Terms<'a>,
    /// Our own failure to store, as against the file's damage.
    stored: Result<()>,
}

impl Store {
    /// Leaves out the files that have not changed since they were captured.
    pub fn drop_unchanged(&self, files: &mut Vec<(&Format, PathBuf)>, terms: &Terms) -> Result<()> {
        let mut select = self.index.prepare("SELECT path, stamp FROM sources")?;
        let known: HashMap<String, String> =
            select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        files.retain(|(format, path)| {
            known.get(&*path.to_string_lossy()) != stamp(format, path, terms).as_ref()
        });
        Ok(())
    }

    /// A damaged file is noted and costs only itself.
    pub fn capture(&mut self, format: &Format, path: &Path, terms: &Terms) -> Result<()> {
        let mut capture = Capture { store: self, format, path, terms, stored: Ok(()) };
        let Some(stamp) = stamp(format, path, terms) else { return Ok(()) };
        while capture.source()?.stamp != stamp {
            // Another capture may have read on since that look.
            capture.store.begin()?;
            let source = match format.reader {
                Reader::Lines(lines) => capture.read_lines(lines, &stamp)?,
                Reader::Records(read) => {
                    let problem = read(path, &mut capture)
                        .err()
                        .map(|error| error.to_string())
                        .unwrap_or_default();
                    std::mem::replace(&mut capture.stored, Ok(()))?;
                    Source { stamp: stamp.clone(), problem, ..Source::default() }
                }
            };
            capture.store.begin()?;
            let values = params![
                path.to_string_lossy(),
                source.id,
                source.stamp,
                source.offset as i64,
                source.problem
            ];
            capture
                .store
                .index
                .prepare_cached("REPLACE INTO sources VALUES (?, ?, ?, ?, ?)")?
                .execute(values)?;
            capture.store.end()?;
            if source.stamp == stamp {
                break;
            }
        }
        Ok(())
    }

    /// Whether the messages that `meta` counts are all there, as they may not be after a power cut.
    fn holds(&self, meta: &Meta) -> bool {
        self.folder(&meta.id)
            .join(sfs::MESSAGES)
            .metadata()
            .is_ok_and(|file| file.len() >= meta.bytes)
    }

    fn mark(&self, id: &str) -> Option<Mark> {
        let mut select =
            self.index.prepare_cached("SELECT mark FROM conversations WHERE id = ?").ok()?;
        serde_json::from_str(&select.query_row([id], |row| row.get::<_, String>(0)).ok()?).ok()
    }
}

impl Capture<'_> {
    fn source(&self) -> Result<Source> {
        let mut select = self
            .store
            .index
            .prepare_cached("SELECT id, stamp, offset, problem FROM sources WHERE path = ?")?;
        let source = |row: &rusqlite::Row| {
            Ok(Source {
                id: row.get(0)?,
                stamp: row.get(1)?,
                offset: row.get::<_, i64>(2)? as u64,
                problem: row.get(3)?,
            })
        };
        Ok(select.query_row([self.path.to_string_lossy()], source).optional()?.unwrap_or_default())
    }

    fn admits(&self, meta: &mut Meta) -> bool {
        (meta.id, meta.tool) =
            (Meta::id_of(self.format.tool, &meta.native), self.format.tool.into());
        let forgotten = self.store.index.query_row(
            "SELECT forgotten FROM conversations WHERE id = ?",
            [&meta.id],
            |row| row.get(0),
        );
        meta.native.starts_with(self.terms.only)
            && forgotten != Ok(true)
            && (self.terms.admit)(meta)
    }

    /// Stores the next batch, and returns where that leaves the file.
    fn read_lines(&mut self, reader: Lines, stamp: &str) -> Result<Source> {
        let unread = Source { stamp: stamp.into(), ..Source::default() };
        let (before, file) = match File::open(self.path) {
            Ok(file) => (self.source()?, file),
            Err(error) => return Ok(Source { problem: error.to_string(), ..unread }),
        };
        let facts = file.metadata()?;
        let is_same_file = inode(&before.stamp) == inode(stamp) && before.offset <= facts.len();
        let known =
            self.store.meta(&before.id).filter(|meta| is_same_file && self.store.holds(meta));
        let Source { mut offset, mut problem, .. } =
            if known.is_some() { before } else { Source::default() };
        let mut meta = known
            .clone()
            .unwrap_or_else(|| Meta { created: facts.mtime() * 1000, ..(reader.open)(self.path) });

        let (mut lines, mut line, mut messages) =
            (BufReader::with_capacity(1 << 16, file), Vec::new(), Vec::<Message>::new());
        let (mut end, mut has_prompt) =
            (lines.seek(SeekFrom::Start(offset))? + BATCH_BYTES, known.is_some());
        // A line without its end is still being written.
        while offset < end
            && (&mut lines).take(MAX_LINE).read_until(b'\n', &mut line)? > 0
            && (line.ends_with(b"\n") || line.len() as u64 == MAX_LINE)
        {
            match serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line))
            {
                Ok(record) => messages.extend(
                    (reader.read)(&record, &mut meta)
                        .into_iter()
                        .inspect(|message| has_prompt |= message.is_prompt()),
                ),
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(_) => problem = format!("the record at byte {offset} cannot be read"),
            }
            offset += line.len() as u64;
            line.clear();
            if offset >= end && !has_prompt {
                (messages, end) = (Vec::new(), offset + BATCH_BYTES);
            }
        }
        if let Some(time) = messages
            .first()
            .filter(|_| known.is_none())
            .and_then(|first| first.timestamp.parse::<jiff::Timestamp>().ok())
        {
            meta.created = time.as_millisecond();
        }
        // Cursor writes a conversation both as lines and to a database, which has more of it.
        if !has_prompt || !self.admits(&mut meta) || self.store.mark(&meta.id).is_some() {
            let kept = if known.is_some() {
                self.source()?
            } else {
                Source { problem, ..Source::default() }
            };
            return Ok(Source { stamp: unread.stamp, ..kept });
        }
        if !messages.is_empty() || known.as_ref() != Some(&meta) {
            self.store.append(&mut meta, messages)?;
            self.store.describe(&meta, None)?;
        }
        Ok(Source {
            id: meta.id,
            stamp: if offset < end { stamp } else { inode(stamp) }.into(),
            offset,
            problem,
        })
    }

    fn store_records(&mut self, Records { meta: now, keys, read }: Records) -> Result<()> {
        self.store.begin()?;
        let still_holds = |mark: &Mark| {
            keys.get(..mark.records).map(checksum) == Some(mark.sum) && self.store.holds(&mark.meta)
        };
        let (from, mut meta) = match self
            .store
            .mark(&Meta::id_of(self.format.tool, &now.native))
            .filter(still_holds)
        {
            Some(Mark { records, meta, .. }) if now.title.is_empty() => {
                (records, Meta { updated: now.updated, ..meta })
            }
            Some(Mark { records, meta, .. }) => {
                (records, Meta { updated: now.updated, title: now.title, ..meta })
            }
            None => (0, now),
        };
        if keys.is_empty() || !self.admits(&mut meta) {
            return Ok(());
        }
        let settled = keys.len().saturating_sub(OPEN_RECORDS).max(from);
        self.store.append(&mut meta, (from..settled).flat_map(&mut *read).collect())?;
        let mark = serde_json::to_string(&Mark {
            records: settled,
            sum: checksum(&keys[..settled]),
            meta: meta.clone(),
        })?;
        self.store.append(&mut meta, (settled..keys.len()).flat_map(read).collect())?;
        self.store.describe(&meta, Some(mark))?;
        self.store.end()
    }
}

impl Sink for Capture<'_> {
    fn wants(&self, native: &str, updated: i64) -> bool {
        match self.terms.only {
            "" => self
                .store
                .meta(&Meta::id_of(self.format.tool, native))
                .is_none_or(|known| known.updated < updated),
            only => native == only,
        }
    }

    fn take(&mut self, records: Records) {
        if self.stored.is_ok() {
            self.stored = self.store_records(records);
        }
    }
}
