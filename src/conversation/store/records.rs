//! Captures a database or a JSON file, in which earlier records can change too.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use super::bookmark::Bookmark;
use super::capture::{Capture, Step};
use crate::conversation::readers::{DatabaseReader, Records, Sink};
use crate::conversation::{Meta, TranscriptFile, database};

/// The last records of a conversation may still be growing, so they are read again each time.
const OPEN_RECORDS: usize = 2;

/// A conversation as it stood after its first `records`, whose keys have the checksum `sum`. While
/// those stay the same, reading goes on from there. It is stored in the column `mark`.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    records: usize,
    sum: u32,
    meta: Meta,
}

fn checksum(keys: &[String]) -> u32 {
    crc32fast::hash(keys.join("\n").as_bytes())
}

impl Store {
    pub(super) fn checkpoint(&self, id: &str) -> Option<Checkpoint> {
        self.select_json("SELECT mark FROM conversations WHERE id = ?", id)
    }
}

impl Capture<'_> {
    pub(super) fn read_document(
        &mut self,
        read: fn(&TranscriptFile, &mut dyn Sink) -> Result<()>,
    ) -> Result<Step> {
        let file = self.file;
        self.store.begin()?;
        self.store_conversations(|sink| read(file, sink))
    }

    pub(super) fn read_database(
        &mut self,
        read: DatabaseReader,
        before: &Bookmark,
    ) -> Result<Step> {
        // Opening can wait for the database's owner, so a lock that a sweep holds is given up.
        self.store.commit()?;
        let file = self.file;
        let database = database::open(file);
        self.store.begin()?;
        if self.store.bookmark(file)? != *before {
            return Ok(Step::Overtaken);
        }
        self.store_conversations(|sink| read(&database?, file, sink))
    }

    /// An error of `read` is the file's problem. Only our own failure to store is an error.
    fn store_conversations(
        &mut self,
        read: impl FnOnce(&mut dyn Sink) -> Result<()>,
    ) -> Result<Step> {
        let mut sink = StoringSink { capture: self, stored: Ok(()) };
        let problem = read(&mut sink).err().map(|error| format!("{error:#}"));
        sink.stored?;
        self.store.begin()?;
        let id = self.only().map(|native| Meta::id_of(self.file.tool(), native));
        Ok(Step::Reached(Bookmark {
            id: id.unwrap_or_default(),
            stamp: self.stamp.clone(),
            offset: 0,
            problem: problem.unwrap_or_default(),
        }))
    }

    fn store_records(&mut self, Records { meta: current, keys, read }: Records) -> Result<()> {
        self.store.begin()?;
        let (from, mut meta) = self.starting_point(current, &keys);
        if keys.is_empty() || !self.complete_and_admit(&mut meta) {
            return Ok(());
        }
        let settled = keys.len().saturating_sub(OPEN_RECORDS).max(from);
        self.store.append(&mut meta, (from..settled).flat_map(&mut *read).collect())?;
        let checkpoint =
            Checkpoint { records: settled, sum: checksum(&keys[..settled]), meta: meta.clone() };
        self.store.append(&mut meta, (settled..keys.len()).flat_map(read).collect())?;
        self.store.save_meta(&meta, Some(&checkpoint))?;
        self.store.end()
    }

    /// The first record to read, and the conversation as it stood before that.
    fn starting_point(&self, current: Meta, keys: &[String]) -> (usize, Meta) {
        let still_holds = |checkpoint: &Checkpoint| {
            keys.get(..checkpoint.records).map(checksum) == Some(checkpoint.sum)
                && self.store.has_messages_of(&checkpoint.meta)
        };
        let id = Meta::id_of(self.file.tool(), &current.native);
        let Some(checkpoint) = self.store.checkpoint(&id).filter(still_holds) else {
            return (0, current);
        };
        let mut meta = checkpoint.meta;
        meta.updated = current.updated;
        if !current.title.is_empty() {
            meta.title = current.title;
        }
        (checkpoint.records, meta)
    }
}

struct StoringSink<'a, 'b> {
    capture: &'a mut Capture<'b>,
    /// The first failure to store. Nothing is stored after it.
    stored: Result<()>,
}

impl Sink for StoringSink<'_, '_> {
    fn wants(&self, native: &str, updated: i64) -> bool {
        if let Some(only) = self.capture.only() {
            return native == only;
        }
        let known = self.capture.store.meta(&Meta::id_of(self.capture.file.tool(), native));
        known.is_none_or(|known| known.updated < updated)
    }

    fn take(&mut self, records: Records) {
        if self.stored.is_ok() {
            self.stored = self.capture.store_records(records);
        }
    }
}
