//! Reads a stored conversation from any place and in either direction, so that the work does not
//! grow with its size. A message's *position* is where its line begins in the file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};

use super::Store;
use crate::conversation::{Message, Meta, sfs};

const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Older,
    Newer,
}

/// The messages of one conversation. Every method blocks.
pub struct MessageFile {
    file: File,
    /// The position after the last message.
    pub end: u64,
}

/// One line of the file, not yet parsed.
pub struct StoredLine {
    pub span: Range<u64>,
    pub bytes: Vec<u8>,
}

impl StoredLine {
    /// None if it is damaged.
    pub fn messages(&self) -> Vec<Message> {
        sfs::read_line(&String::from_utf8_lossy(&self.bytes)).unwrap_or_default()
    }
}

impl Store {
    pub fn messages(&self, meta: &Meta) -> Result<MessageFile> {
        let path = self.folder(&meta.id).join(sfs::MESSAGES);
        let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let end = file.metadata()?.len().min(meta.bytes);
        Ok(MessageFile { file, end })
    }
}

impl MessageFile {
    /// The lines on one side of a position, the nearest first.
    pub fn lines(&self, from: u64, direction: Direction) -> StoredLines<'_> {
        StoredLines {
            source: self,
            direction,
            edge: from.min(self.end),
            buffer: Vec::new(),
            used: 0,
        }
    }

    /// The newest first.
    pub fn messages_before(&self, end: u64) -> impl Iterator<Item = io::Result<Message>> {
        self.lines(end, Direction::Older).flat_map(|line| match line {
            Ok(line) => line.messages().into_iter().rev().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    /// The messages in about the last `bytes` of the file, oldest first.
    pub fn latest(&self, bytes: u64) -> io::Result<Vec<Message>> {
        let mut messages = Vec::new();
        for line in self.lines(self.end, Direction::Older) {
            let line = line?;
            if self.end - line.span.end > bytes {
                break;
            }
            messages.extend(line.messages().into_iter().rev());
        }
        messages.reverse();
        Ok(messages)
    }

    /// Nothing if a capture has just cut the file short.
    fn read(&self, span: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (span.end - span.start) as usize];
        match self.file.read_exact_at(&mut bytes, span.start) {
            Ok(()) => Ok(bytes),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }
}

pub struct StoredLines<'a> {
    source: &'a MessageFile,
    direction: Direction,
    /// Between the lines that have been given and the rest.
    edge: u64,
    /// What has been read beyond `edge`.
    buffer: Vec<u8>,
    /// Towards the newer, this many bytes at the buffer's start have been given.
    used: usize,
}

impl StoredLines<'_> {
    /// It doubles, so that a long line is not copied over and over.
    fn chunk(&self) -> u64 {
        CHUNK_BYTES.max(self.buffer.len()) as u64
    }

    fn older(&mut self) -> io::Result<Vec<u8>> {
        loop {
            let before_break = &self.buffer[..self.buffer.len().saturating_sub(1)];
            if let Some(index) = memchr::memrchr(b'\n', before_break) {
                return Ok(self.buffer.split_off(index + 1));
            }
            let start = self.edge - self.buffer.len() as u64;
            let mut more = self.source.read(start.saturating_sub(self.chunk())..start)?;
            if more.is_empty() {
                return Ok(std::mem::take(&mut self.buffer));
            }
            more.append(&mut self.buffer);
            self.buffer = more;
        }
    }

    fn newer(&mut self) -> io::Result<Vec<u8>> {
        loop {
            let rest = &self.buffer[self.used..];
            if let Some(index) = memchr::memchr(b'\n', rest) {
                self.used += index + 1;
                return Ok(rest[..=index].to_vec());
            }
            self.buffer.drain(..std::mem::take(&mut self.used));
            let end = self.edge + self.buffer.len() as u64;
            let more = self.source.read(end..(end + self.chunk()).min(self.source.end))?;
            if more.is_empty() {
                return Ok(std::mem::take(&mut self.buffer));
            }
            self.buffer.extend(more);
        }
    }
}

impl Iterator for StoredLines<'_> {
    type Item = io::Result<StoredLine>;

    fn next(&mut self) -> Option<io::Result<StoredLine>> {
        let read = match self.direction {
            Direction::Older => self.older(),
            Direction::Newer => self.newer(),
        };
        let bytes = match read {
            Ok(bytes) if bytes.is_empty() => return None,
            Ok(bytes) => bytes,
            Err(error) => return Some(Err(error)),
        };
        let from = self.edge;
        self.edge = match self.direction {
            Direction::Older => from - bytes.len() as u64,
            Direction::Newer => from + bytes.len() as u64,
        };
        Some(Ok(StoredLine { span: from.min(self.edge)..from.max(self.edge), bytes }))
    }
}

#[cfg(test)]
impl MessageFile {
    pub fn holding(bytes: &[u8]) -> MessageFile {
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(bytes, 0).unwrap();
        MessageFile { file, end: bytes.len() as u64 }
    }

    pub fn of(messages: &[Message]) -> MessageFile {
        let mut bytes = Vec::new();
        for message in messages {
            sfs::write_line(&mut bytes, message);
        }
        MessageFile::holding(&bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_on_both_sides_of_any_position_make_up_the_file() {
        let mut random = fastrand::Rng::with_seed(1);
        let lengths = [0, 1, 100, CHUNK_BYTES - 1, CHUNK_BYTES, 3 * CHUNK_BYTES];
        for _ in 0..60 {
            let mut bytes = Vec::new();
            for _ in 0..random.usize(..6) {
                bytes.extend(vec![random.u8(b'a'..=b'z'); random.choice(lengths).unwrap()]);
                bytes.push(b'\n');
            }
            bytes.truncate(bytes.len().saturating_sub(random.usize(..2)));
            let file = MessageFile::holding(&bytes);
            let from = random.usize(..=bytes.len());

            let read = |direction| file.lines(from as u64, direction).map(Result::unwrap);
            let mut lines: Vec<StoredLine> = read(Direction::Older).collect();
            lines.reverse();
            lines.extend(read(Direction::Newer));
            let (before, after) = bytes.split_at(from);
            let split = |part| <[u8]>::split_inclusive(part, |byte| *byte == b'\n');
            assert!(lines.iter().map(|line| &line.bytes).eq(split(before).chain(split(after))));
            for StoredLine { span, bytes: line } in lines {
                assert!(bytes[span.start as usize..span.end as usize] == line);
            }
        }
    }
}
