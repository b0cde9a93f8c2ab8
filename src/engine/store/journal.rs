//! A session's screen as a file: a snapshot, then everything that has happened to the terminal since.
//!
//! The file is `agents-journal` and a 16-bit version, then entries: a kind, a 32-bit length, a CRC-32 and the bytes,
//! numbers little-endian. Each new snapshot begins a file `screen.N`, and older ones go once it is safely written.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::Unusable;
use crate::base::files::private_file;

const MAGIC: &[u8] = b"agents-journal";
const VERSION: u16 = 1;
const ENTRY_HEADER: usize = 9;
/// After this many bytes of entries, a new snapshot is due.
const MAX_TAIL: u64 = 4 << 20;
/// The same for a session that has gone quiet, which keeps its recovery short.
const MAX_QUIET_TAIL: u64 = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Snapshot,
    Output,
    Resize,
    Colors,
    /// A synchronized frame was ended by its time limit.
    EndFrame,
    /// The replies, bells and clipboard writes so far have been carried out.
    EffectsDone,
    /// The program that was reporting its status has gone.
    ClearStatus,
}

const KINDS: [Kind; 7] = [
    Kind::Snapshot,
    Kind::Output,
    Kind::Resize,
    Kind::Colors,
    Kind::EndFrame,
    Kind::EffectsDone,
    Kind::ClearStatus,
];

pub struct Journal {
    pub file: File,
    /// `None` for one in memory.
    pub path: Option<PathBuf>,
    len: u64,
    snapshot_len: u64,
}

impl Journal {
    /// Begins the next journal in `dir`, or one in memory.
    pub fn create(dir: Option<&Path>, snapshot: &[u8]) -> io::Result<Journal> {
        let path = dir.map(|dir| {
            dir.join(format!(
                "screen.{}",
                generations(dir).first().map_or(0, |(newest, _)| newest + 1)
            ))
        });
        let draft = dir.map(|dir| dir.join("screen.new"));
        let file = draft
            .as_ref()
            .map_or_else(crate::platform::memory_file, |draft| private_file(draft, true))?;
        let mut journal = Journal { file, path, len: 0, snapshot_len: snapshot.len() as u64 };
        let written = journal
            .write(&[MAGIC, &VERSION.to_le_bytes()].concat())
            .and_then(|()| journal.append(Kind::Snapshot, snapshot));
        match draft.zip(journal.path.as_ref()) {
            Some((draft, path)) => written
                .and_then(|()| fs::rename(&draft, path))
                .inspect_err(|_| _ = fs::remove_file(&draft))?,
            None => written?,
        }
        Ok(journal)
    }

    /// Hands each whole entry to `replay`, and readies the file for more. A torn entry at the end is cut off.
    pub fn open(
        file: File,
        path: Option<PathBuf>,
        mut replay: impl FnMut(Kind, &[u8]),
    ) -> Result<Journal, Unusable> {
        let mut bytes = vec![0; file.metadata()?.len() as usize];
        file.read_exact_at(&mut bytes, 0)?;
        let header = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let (version, mut rest) = header.ok_or(Unusable::Damaged("it is not a journal".into()))?;
        if u16::from_le_bytes(*version) > VERSION {
            return Err(Unusable::newer(
                &path.unwrap_or_default(),
                u16::from_le_bytes(*version).into(),
                VERSION.into(),
            ));
        }
        let Some((Kind::Snapshot, snapshot)) = entry(rest) else {
            return Err(Unusable::Damaged("its snapshot is torn".into()));
        };
        while let Some((kind, body)) = entry(rest) {
            replay(kind, body);
            rest = &rest[ENTRY_HEADER + body.len()..];
        }
        let len = (bytes.len() - rest.len()) as u64;
        if let Some(path) =
            path.as_ref().filter(|_| claimed_len(rest).is_some_and(|claimed| claimed <= rest.len()))
        {
            // Not a write that was cut short: what follows the damage is kept for the user.
            fs::copy(path, path.with_added_extension("damaged"))?;
        }
        file.set_len(len)?;
        Ok(Journal { file, path, len, snapshot_len: snapshot.len() as u64 })
    }

    pub fn append(&mut self, kind: Kind, body: &[u8]) -> io::Result<()> {
        self.write(
            &[
                &[kind as u8][..],
                &(body.len() as u32).to_le_bytes(),
                &crc32fast::hash(body).to_le_bytes(),
                body,
            ]
            .concat(),
        )
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.len)?;
        self.len += bytes.len() as u64;
        Ok(())
    }

    /// Whether replaying it has come to cost more than a new snapshot would.
    pub fn is_full(&self) -> bool {
        self.len - self.snapshot_len > MAX_TAIL.max(self.snapshot_len)
    }

    pub fn is_slow_to_replay(&self) -> bool {
        self.len - self.snapshot_len > MAX_QUIET_TAIL
    }
}

fn claimed_len(bytes: &[u8]) -> Option<usize> {
    Some(ENTRY_HEADER + u32::from_le_bytes(*bytes.get(1..)?.first_chunk()?) as usize)
}

fn entry(bytes: &[u8]) -> Option<(Kind, &[u8])> {
    let body = bytes.get(ENTRY_HEADER..claimed_len(bytes)?)?;
    let kind = *KINDS.get(usize::from(bytes[0]))?;
    // Zeros, as a power cut leaves them, would pass for an empty snapshot.
    (bytes[5..ENTRY_HEADER] == crc32fast::hash(body).to_le_bytes()
        && (kind != Kind::Snapshot || !body.is_empty()))
    .then_some((kind, body))
}

/// The journals in a session's folder, newest first.
pub fn generations(dir: &Path) -> Vec<(u64, PathBuf)> {
    let numbered = |entry: fs::DirEntry| {
        Some((entry.file_name().to_str()?.strip_prefix("screen.")?.parse().ok()?, entry.path()))
    };
    let mut found: Vec<_> =
        fs::read_dir(dir).into_iter().flatten().flatten().filter_map(numbered).collect();
    found.sort_by(|a, b| b.cmp(a));
    found
}
