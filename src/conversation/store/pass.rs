//! One pass over a file of JSON lines, a batch at a time. Nothing here touches the store.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::requests::MAX_REQUESTS;
use crate::conversation::lines::{Lines, Place, Position};
use crate::conversation::model::parse_timestamp;
use crate::conversation::readers::{Identity, LineFormat, LineReader, Reading, Undone};
use crate::conversation::{Message, Meta, Request, TranscriptFile};

/// This much of a file is in memory at a time.
const BATCH_BYTES: u64 = 4 << 20;

/// All that a later pass needs in order to go on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    inode: u64,
    place: Place,
    reader: LineReader,
    undone: Undone,
    /// `undone` takes account of every record before this.
    searched_to: Position,
    /// The length of each subagent's file when it was read.
    subagents: BTreeMap<String, u64>,
    /// Says what could not be read.
    pub problem: String,
}

pub(super) struct Pass<'a> {
    file: &'a TranscriptFile,
    format: LineFormat,
    lines: Lines,
    pub meta: Meta,
    pub progress: Progress,
    /// Nothing of it is in the store yet.
    pub is_new: bool,
    /// It has had a prompt. A conversation without one is not worth keeping.
    pub has_prompt: bool,
}

#[derive(Default)]
pub(super) struct Batch {
    pub messages: Vec<Message>,
    pub requests: Vec<Request>,
    /// It tells of an undo, which can leave a conversation with no prompt.
    pub has_undo: bool,
    pub is_last: bool,
}

impl<'a> Pass<'a> {
    pub fn begin(
        file: &'a TranscriptFile,
        format: LineFormat,
        identity: Identity,
    ) -> io::Result<Pass<'a>> {
        let lines = Lines::open(file, identity.bases)?;
        let progress = Progress {
            inode: file.metadata()?.ino(),
            place: lines.place(),
            reader: format.reader(),
            undone: Undone::new(),
            searched_to: Position::default(),
            subagents: BTreeMap::new(),
            problem: identity.missing.unwrap_or_default(),
        };
        Ok(Pass {
            file,
            format,
            lines,
            meta: Meta { created: file.modified()?, ..identity.meta },
            progress,
            is_new: true,
            has_prompt: false,
        })
    }

    /// `None` if the file has changed in another way than by growing.
    pub fn resume(
        file: &'a TranscriptFile,
        format: LineFormat,
        meta: Meta,
        progress: Progress,
    ) -> io::Result<Option<Pass<'a>>> {
        if file.metadata()?.ino() != progress.inode {
            return Ok(None);
        }
        let place = progress.place;
        let bases = if place.needs_bases() { format.identify(file)?.bases } else { Vec::new() };
        let Some(lines) = Lines::reopen(file, bases, place)? else { return Ok(None) };
        Ok(Some(Pass { file, format, lines, meta, progress, is_new: false, has_prompt: true }))
    }

    pub fn next_batch(&mut self) -> io::Result<Batch> {
        let mut batch = Batch::default();
        let mut end = self.lines.bytes_read + BATCH_BYTES;
        while self.lines.bytes_read < end {
            let Some(records) = self.lines.next_line()? else {
                batch.is_last = true;
                break;
            };
            let mut may_undo = false;
            for (position, record) in records {
                may_undo |= self.read(position, &record, &mut batch);
            }
            if may_undo && self.begin_again_if_undone()? {
                batch = Batch { has_undo: true, ..Batch::default() };
                end = BATCH_BYTES;
            }
            // A full batch with no prompt is dropped, and the search for one goes on.
            if self.lines.bytes_read >= end && !self.has_prompt {
                batch.messages.clear();
                batch.requests.truncate(MAX_REQUESTS);
                end = self.lines.bytes_read + BATCH_BYTES;
            }
        }
        self.progress.place = self.lines.place();
        if let Some(problem) = self.lines.problem.take() {
            self.progress.problem = problem;
        }
        let first_time = batch.messages.first().and_then(|first| parse_timestamp(&first.timestamp));
        if let Some(time) = first_time.filter(|_| self.is_new) {
            self.meta.created = time;
        }
        if batch.is_last {
            self.read_subagents(&mut batch.requests);
        }
        Ok(batch)
    }

    /// Returns whether the record may undo more than is known.
    fn read(&mut self, position: Position, record: &Value, batch: &mut Batch) -> bool {
        let Reading { messages, request, may_undo } =
            self.progress.reader.read(record, &mut self.meta);
        let undone = &self.progress.undone;
        let next = undone.get(undone.partition_point(|stretch| stretch.end <= position));
        let is_undone = next.is_some_and(|stretch| stretch.contains(&position));
        if let Some(request) = request {
            let request = with_id(request, &self.meta.native, position);
            batch.requests.push(Request { is_undone, ..request });
        }
        if !is_undone {
            self.has_prompt |= messages.iter().any(Message::is_prompt);
            batch.messages.extend(messages);
        }
        batch.has_undo |= may_undo;
        may_undo && position >= self.progress.searched_to
    }

    /// Searches the whole transcript for what was undone. Returns whether that has changed.
    fn begin_again_if_undone(&mut self) -> io::Result<bool> {
        let identity = self.format.identify(self.file)?;
        let mut all = Lines::open(self.file, identity.bases.clone())?;
        let undone = self.format.find_undone(&mut all)?;
        let has_changed = undone != self.progress.undone;
        if has_changed {
            if let Some(missing) = identity.missing.clone().filter(|_| !self.is_new) {
                return Err(io::Error::other(missing));
            }
            *self = Pass::begin(self.file, self.format, identity)?;
        }
        self.progress.undone = undone;
        self.progress.searched_to = all.place().position;
        Ok(has_changed)
    }

    /// Only their usage is captured. A file that cannot be read costs only that.
    fn read_subagents(&mut self, requests: &mut Vec<Request>) {
        for file in self.progress.reader.subagent_files(self.file, &self.meta) {
            let Ok(length) = file.metadata().map(|file| file.len()) else { continue };
            if self.progress.subagents.insert(file.key(), length) == Some(length) {
                continue;
            }
            if let Err(error) = read_subagent(&file, self.format, requests) {
                self.progress.problem = format!("cannot read {}: {error}", file.path().display());
            }
        }
    }
}

fn read_subagent(
    file: &TranscriptFile,
    format: LineFormat,
    requests: &mut Vec<Request>,
) -> io::Result<()> {
    let name = file.path().file_name().unwrap_or_default().to_string_lossy();
    let mut reader = format.reader();
    let mut meta = Meta::default();
    Lines::open(file, Vec::new())?.for_each(|position, record| {
        let request = reader.read(record, &mut meta).request;
        if let Some(request) = request.filter(|_| requests.len() < MAX_REQUESTS) {
            requests.push(Request { is_subagent: true, ..with_id(request, &name, position) });
        }
    })
}

/// One that has no id of its own is known by where it is.
fn with_id(mut request: Request, file: &str, position: Position) -> Request {
    if request.id.is_empty() {
        request.id = format!("{file}/{position}");
    }
    request
}
