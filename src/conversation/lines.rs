//! The records of a transcript in JSON lines, which may be compressed, and may go on from the start
//! of other files.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use ruzstd::decoding::StreamingDecoder;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TranscriptFile;
use super::json::records_in;
use super::source::MAX_SANDBOX_FILE_BYTES;

/// A longer line is skipped.
const MAX_LINE_BYTES: u64 = 32 << 20;
const READ_BUFFER_BYTES: usize = 64 << 10;
/// So many bytes before a [`Place`] must be unchanged for reading to go on from there.
const WITNESS_BYTES: usize = 1024;
const OWN_FILE: usize = usize::MAX;

/// The first `bytes` of a file, with which a later file's conversation begins.
#[derive(Clone)]
pub(super) struct Base {
    pub file: TranscriptFile,
    pub bytes: u64,
}

/// Of a record. Those of later records are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Position {
    /// The index of a base, or [`OWN_FILE`].
    part: usize,
    offset: u64,
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.part {
            OWN_FILE => write!(out, "{}", self.offset),
            part => write!(out, "{part}:{}", self.offset),
        }
    }
}

/// Where reading stopped. It tells a file that has grown from one that was written anew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Place {
    pub position: Position,
    witness_bytes: u64,
    witness_sum: u32,
}

impl Place {
    pub fn needs_bases(&self) -> bool {
        self.position.part != OWN_FILE
    }
}

pub(super) struct Lines {
    /// The parts that are yet to be read, the one that is open first.
    parts: VecDeque<(usize, Base)>,
    reader: Box<dyn BufRead>,
    line: Vec<u8>,
    place: Place,
    /// In all parts, since it was opened.
    pub bytes_read: u64,
    /// Says where the latest damage was.
    pub problem: Option<String>,
}

impl Lines {
    pub fn open(file: &TranscriptFile, bases: Vec<Base>) -> io::Result<Lines> {
        Lines::open_at(file, bases, Position::default())
    }

    /// `None` if what came before `place` has changed.
    pub fn reopen(
        file: &TranscriptFile,
        bases: Vec<Base>,
        place: Place,
    ) -> io::Result<Option<Lines>> {
        let Position { part, offset } = place.position;
        let start = Position { part, offset: offset.saturating_sub(place.witness_bytes) };
        let mut lines = Lines::open_at(file, bases, start)?;
        let mut witness = Vec::new();
        (&mut lines.reader).take(place.witness_bytes).read_to_end(&mut witness)?;
        let is_unchanged =
            lines.place.position == start && crc32fast::hash(&witness) == place.witness_sum;
        lines.place = place;
        Ok(is_unchanged.then_some(lines))
    }

    fn open_at(file: &TranscriptFile, bases: Vec<Base>, start: Position) -> io::Result<Lines> {
        let own = (OWN_FILE, Base { file: file.clone(), bytes: u64::MAX });
        let parts = bases.into_iter().enumerate().chain([own]);
        let mut lines = Lines {
            parts: parts.filter(|(part, _)| *part >= start.part).collect(),
            reader: Box::new(io::empty()),
            line: Vec::new(),
            place: Place::default(),
            bytes_read: 0,
            problem: None,
        };
        lines.open_part(start.offset)?;
        Ok(lines)
    }

    fn open_part(&mut self, offset: u64) -> io::Result<()> {
        let (part, Base { file, bytes }) = &self.parts[0];
        let content = open_from(file, offset)?.take(bytes.saturating_sub(offset));
        self.reader = Box::new(BufReader::with_capacity(READ_BUFFER_BYTES, content));
        self.place = Place { position: Position { part: *part, offset }, ..Place::default() };
        Ok(())
    }

    /// That of the next line.
    pub fn place(&self) -> Place {
        self.place
    }

    /// The records of the next line. `None` at the end, after which it must not be called again.
    pub fn next_line(&mut self) -> io::Result<Option<Vec<(Position, Value)>>> {
        self.line.clear();
        let length = (&mut self.reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)?;
        let is_own = self.place.position.part == OWN_FILE;
        if length == 0 && !is_own {
            if let Some((_, Base { file, bytes })) = self.parts.pop_front()
                && self.place.position.offset < bytes
            {
                self.problem = Some(format!("{} has been cut short", file.path().display()));
            }
            self.open_part(0)?;
            return Ok(Some(Vec::new()));
        }
        self.bytes_read += length as u64;
        let file = &self.parts[0].1.file;
        // Compression and bases can make much more of small files.
        let is_limited = file.private_home().is_some() || file.is_compressed();
        if is_limited && self.bytes_read > MAX_SANDBOX_FILE_BYTES {
            let limit = MAX_SANDBOX_FILE_BYTES >> 30;
            return Err(io::Error::other(format!("it unpacks to over {limit} GiB")));
        }

        let records = records_in(&self.line);
        let has_no_end = !self.line.ends_with(b"\n") && (length as u64) < MAX_LINE_BYTES;
        // A power cut leaves zeros, which no tool writes.
        let is_being_written =
            has_no_end && is_own && records.is_damaged && !self.line.contains(&0);
        if length == 0 || is_being_written {
            return Ok(None);
        }
        let Position { part, offset } = self.place.position;
        if records.is_damaged {
            let of = if is_own { String::new() } else { format!(" of {}", file.path().display()) };
            self.problem = Some(format!("the record at byte {offset}{of} cannot be read"));
        }
        let witness = &self.line[length.saturating_sub(WITNESS_BYTES)..];
        self.place = Place {
            position: Position { part, offset: offset + length as u64 },
            witness_bytes: witness.len() as u64,
            witness_sum: crc32fast::hash(witness),
        };
        let positions = (offset..).map(|offset| Position { part, offset });
        Ok(Some(positions.zip(records.value).collect()))
    }

    /// Reads to the end.
    pub fn for_each(&mut self, mut take: impl FnMut(Position, &Value)) -> io::Result<()> {
        while let Some(records) = self.next_line()? {
            for (position, record) in records {
                take(position, &record);
            }
        }
        Ok(())
    }
}

/// Null if the first line has none.
pub(super) fn first_record(file: &TranscriptFile) -> io::Result<Value> {
    let records = Lines::open(file, Vec::new())?.next_line()?.unwrap_or_default();
    Ok(records.into_iter().next().map(|(_, record)| record).unwrap_or_default())
}

/// A file's content from `offset` on, unpacked.
fn open_from(file: &TranscriptFile, offset: u64) -> io::Result<Box<dyn Read>> {
    let mut opened = file.open()?;
    if !file.is_compressed() {
        opened.seek(SeekFrom::Start(offset))?;
        return Ok(Box::new(opened));
    }
    let mut unpacked = Unpacked(StreamingDecoder::new(BufReader::new(opened)).map_err(bad_zstd)?);
    io::copy(&mut (&mut unpacked).take(offset), &mut io::sink())?;
    Ok(Box::new(unpacked))
}

/// Gives the decoder's errors in words that a user can act on.
struct Unpacked<R>(R);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(bad_zstd)
    }
}

fn bad_zstd(cause: impl fmt::Display) -> io::Error {
    io::Error::other(format!("its zstd data is damaged or cut short ({cause})"))
}
