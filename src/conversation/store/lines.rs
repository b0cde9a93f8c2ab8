//! Captures a file of JSON lines, which only grows, a batch at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;

use anyhow::Result;

use super::bookmark::Bookmark;
use super::capture::{Capture, Step};
use crate::conversation::model::parse_timestamp;
use crate::conversation::readers::{LineReader, without_bom};
use crate::conversation::{Message, Meta};

/// This much of a file is in memory at a time.
const BATCH_BYTES: u64 = 4 << 20;
/// A longer line is skipped.
const MAX_LINE_BYTES: u64 = 32 << 20;
const READ_BUFFER_BYTES: usize = 64 << 10;

/// The lines that were read in one round.
struct Batch {
    meta: Meta,
    messages: Vec<Message>,
    inode: u64,
    /// Where the next batch begins.
    offset: u64,
    problem: String,
    /// It goes on from what the store has, and not from the file's start.
    is_continuation: bool,
    /// The conversation has a prompt, here or earlier. One without is not worth keeping.
    has_prompt: bool,
    is_last: bool,
}

impl Capture<'_> {
    /// Stores the next batch.
    pub(super) fn read_lines(&mut self, reader: LineReader, before: &Bookmark) -> Result<Step> {
        let stored = self.store.meta(&before.id);
        let batch = self.read_batch(reader, before, stored.as_ref());
        self.store.begin()?;
        if self.store.bookmark(self.file)? != *before || self.store.meta(&before.id) != stored {
            return Ok(Step::Overtaken);
        }
        let stamp = self.stamp.clone();
        let mut batch = match batch {
            Ok(batch) => batch,
            Err(error) => {
                let id = before.id.clone();
                let problem = error.to_string();
                return Ok(Step::Reached(Bookmark { id, stamp, offset: 0, problem }));
            }
        };

        let is_kept = batch.has_prompt
            && self.complete_and_admit(&mut batch.meta)
            // Cursor writes a conversation both as lines and to a database, which has more of it.
            && self.store.checkpoint(&batch.meta.id).is_none();
        if !is_kept && batch.is_continuation {
            return Ok(Step::Reached(Bookmark { stamp, ..before.clone() }));
        }
        if !is_kept {
            let problem = batch.problem;
            return Ok(Step::Reached(Bookmark { stamp, problem, ..Bookmark::default() }));
        }
        if !batch.messages.is_empty() || stored.as_ref() != Some(&batch.meta) {
            self.store.append(&mut batch.meta, batch.messages)?;
            self.store.save_meta(&batch.meta, None)?;
        }
        Ok(Step::Reached(Bookmark {
            id: batch.meta.id,
            stamp: if batch.is_last { stamp } else { batch.inode.to_string() },
            offset: batch.offset,
            problem: batch.problem,
        }))
    }

    fn read_batch(
        &self,
        reader: LineReader,
        before: &Bookmark,
        stored: Option<&Meta>,
    ) -> io::Result<Batch> {
        let file = self.file.open()?;
        let metadata = file.metadata()?;
        let is_same_file =
            before.is_of_inode(metadata.ino()) && (1..=metadata.len()).contains(&before.offset);
        let stored = stored.filter(|meta| is_same_file && self.store.has_messages_of(meta));
        let start = if stored.is_some() { before.clone() } else { Bookmark::default() };
        let meta = match stored {
            Some(meta) => meta.clone(),
            None => Meta { created: metadata.mtime() * 1000, ..(reader.identify)(self.file) },
        };
        let mut batch = Batch {
            meta,
            messages: Vec::new(),
            inode: metadata.ino(),
            offset: start.offset,
            problem: start.problem,
            is_continuation: stored.is_some(),
            has_prompt: stored.is_some(),
            is_last: false,
        };
        batch.fill(file, reader)?;
        if !batch.is_continuation
            && let Some(first) = batch.messages.first()
            && let Some(time) = parse_timestamp(&first.timestamp)
        {
            batch.meta.created = time;
        }
        Ok(batch)
    }
}

impl Batch {
    fn fill(&mut self, file: File, reader: LineReader) -> io::Result<()> {
        let mut lines = BufReader::with_capacity(READ_BUFFER_BYTES, file);
        lines.seek(SeekFrom::Start(self.offset))?;
        let mut end = self.offset + BATCH_BYTES;
        let mut line = Vec::new();
        while self.offset < end {
            line.clear();
            let length = (&mut lines).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            // A line without its end is still being written.
            if !line.ends_with(b"\n") && length < MAX_LINE_BYTES {
                self.is_last = true;
                break;
            }
            self.add_line(&line, reader);
            self.offset += length;
            // A full batch with no prompt is dropped, and the search for one goes on.
            if self.offset >= end && !self.has_prompt {
                self.messages.clear();
                end = self.offset + BATCH_BYTES;
            }
        }
        Ok(())
    }

    fn add_line(&mut self, line: &[u8], reader: LineReader) {
        match serde_json::from_slice(without_bom(line)) {
            Ok(record) => {
                let messages = (reader.read)(&record, &mut self.meta);
                self.has_prompt |= messages.iter().any(Message::is_prompt);
                self.messages.extend(messages);
            }
            Err(_) if line.trim_ascii().is_empty() => {}
            Err(_) => self.problem = format!("the record at byte {} cannot be read", self.offset),
        }
    }
}
