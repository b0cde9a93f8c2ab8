//! Captures a database or a JSON file, in which earlier records can change too.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::bookmark::Bookmark;
use super::capture::{Capture, Step};
use super::mark::Mark;
use super::requests::Extent;
use crate::conversation::readers::{DatabaseReader, DocumentReader, Records, Sink};
use crate::conversation::{Meta, database};

/// The last records of a conversation may still be growing, so they are read again each time.
const OPEN_RECORDS: usize = 2;

/// A conversation as it stood after its first `records`, whose keys have the checksum `sum`. While
/// those stay the same, reading goes on from there.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    records: usize,
    /// With the open ones.
    all_records: usize,
    sum: u32,
    meta: Meta,
}

fn checksum(keys: &[String]) -> u32 {
    crc32fast::hash(keys.join("\n").as_bytes())
}

impl Capture<'_> {
    pub(super) fn read_document(
        &mut self,
        read: DocumentReader,
        before: &Bookmark,
    ) -> Result<Step> {
        let file = self.file;
        let document = file.read_document();
        self.store.begin()?;
        if self.store.bookmark(file)? != *before {
            return Ok(Step::Overtaken);
        }
        let is_damaged = document.as_ref().is_ok_and(|document| document.is_damaged);
        self.store_conversations(is_damaged, |sink| {
            read(&document?.value, file, sink);
            ensure!(!is_damaged, "a part of it is not JSON, and cannot be read");
            Ok(())
        })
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
        self.store_conversations(false, |sink| read(&database?, file, sink))
    }

    /// An error of `read` is the file's problem. Only our own failure to store is an error.
    fn store_conversations(
        &mut self,
        is_damaged: bool,
        read: impl FnOnce(&mut dyn Sink) -> Result<()>,
    ) -> Result<Step> {
        let mut sink = StoringSink { capture: self, is_damaged, stored: Ok(()) };
        let problem = read(&mut sink).err().map(|error| format!("{error:#}"));
        sink.stored?;
        let id = self.only().map(|native| self.id_of(native)).unwrap_or_default();
        self.end_with(Bookmark { id, problem: problem.unwrap_or_default(), ..Bookmark::default() })
    }

    fn id_of(&self, native: &str) -> String {
        Meta::id_of(self.file.tool(), native)
    }

    fn checkpoint(&self, native: &str) -> Option<Checkpoint> {
        self.store.mark_in(&self.id_of(native), self.file)?.checkpoint
    }

    fn store_records(&mut self, records: Records) -> Result<()> {
        let Records { meta: current, keys, read, requests } = records;
        self.store.begin()?;
        // The time that an editor gives can lag, and only a sandbox's home is ever copied.
        let changed = self.file.private_home().map(|_| current.updated);
        let (from, mut meta) = self.starting_point(current, &keys);
        if keys.is_empty()
            || !self.complete_and_admit(&mut meta)
            || self.store.has_better_than(&meta.id, self.file, changed)
        {
            return Ok(());
        }
        let settled = keys.len().saturating_sub(OPEN_RECORDS).max(from);
        self.store.append(&mut meta, (from..settled).flat_map(&mut *read).collect())?;
        let mut mark = Mark::of(self.file);
        mark.checkpoint = Some(Checkpoint {
            records: settled,
            all_records: keys.len(),
            sum: checksum(&keys[..settled]),
            meta: meta.clone(),
        });
        self.store.append(&mut meta, (settled..keys.len()).flat_map(read).collect())?;
        self.store.count(&mut meta, requests, Extent::Anew)?;
        self.store.save_meta(&meta, Some(&mark))?;
        self.store.end()
    }

    /// The first record to read, and the conversation as it stood before that.
    fn starting_point(&self, current: Meta, keys: &[String]) -> (usize, Meta) {
        let still_holds = |checkpoint: &Checkpoint| {
            keys.get(..checkpoint.records).map(checksum) == Some(checkpoint.sum)
                && self.store.has_files_of(&checkpoint.meta)
        };
        let Some(checkpoint) = self.checkpoint(&current.native).filter(still_holds) else {
            return (0, current);
        };
        let mut meta = checkpoint.meta;
        meta.updated = current.updated;
        // The files beside a transcript, which give these, can come later than it does.
        for (field, now) in [(&mut meta.title, current.title), (&mut meta.dir, current.dir)] {
            if !now.is_empty() {
                *field = now;
            }
        }
        (checkpoint.records, meta)
    }
}

struct StoringSink<'a, 'b> {
    capture: &'a mut Capture<'b>,
    is_damaged: bool,
    /// The first failure to store. Nothing is stored after it.
    stored: Result<()>,
}

impl Sink for StoringSink<'_, '_> {
    fn wants(&self, native: &str, updated: i64) -> bool {
        if let Some(only) = self.capture.only() {
            return native == only;
        }
        let known = self.capture.store.meta(&self.capture.id_of(native));
        known.is_none_or(|known| known.updated < updated)
            || self.capture.checkpoint(native).is_none()
    }

    fn has(&self, native: &str) -> bool {
        self.capture.store.meta(&self.capture.id_of(native)).is_some()
    }

    fn take(&mut self, records: Records) {
        // A file that is damaged, or half written, replaces a capture only by a longer one.
        let native = &records.meta.native;
        let is_longer = |known: Checkpoint| records.keys.len() > known.all_records;
        if self.is_damaged
            && self.has(native)
            && !self.capture.checkpoint(native).is_some_and(is_longer)
        {
            return;
        }
        if self.stored.is_ok() {
            self.stored = self.capture.store_records(records);
        }
    }
}
