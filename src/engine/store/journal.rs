//! A session's screen as a file: a snapshot, then everything that has happened to the terminal
//! since.
//!
//! The file is `agents-journal` and a 16-bit version, then entries: a kind, a 32-bit length, a
//! CRC-32 and the bytes, numbers little-endian. Each new snapshot begins a file `screen.N`, and
//! older ones go once it is safely written.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Unusable;
use crate::base::files::private_file;

const MAGIC: &[u8] = b"agents-journal";
const VERSION: u16 = 1;
const ENTRY_HEADER: usize = 9;
/// After this many bytes of entries, a new snapshot is due.
const MAX_TAIL: u64 = 4 << 20;
/// The same for a session that has gone quiet, which keeps its recovery short.
const MAX_QUIET_TAIL: u64 = 128 << 10;

/// Stored as its number, so new ones go at the end.
#[derive(Clone, Copy, Debug, PartialEq, strum::FromRepr)]
#[repr(u8)]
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

pub struct Journal {
    pub file: Arc<File>,
    /// `None` for one in memory.
    pub path: Option<PathBuf>,
    len: u64,
    snapshot_len: u64,
}

/// What reading a journal has found.
pub struct Extent {
    /// Up to the end of the last whole entry.
    len: u64,
    snapshot_len: u64,
    /// What follows is more than a write that was cut short.
    pub is_damaged: bool,
}

impl Journal {
    /// Begins the next journal in `dir`.
    pub fn create(dir: &Path, snapshot: &[u8]) -> io::Result<Journal> {
        let number = numbered(dir).first().map_or(0, |(newest, _)| newest + 1);
        let path = dir.join(format!("screen.{number}"));
        let draft = dir.join("screen.new");
        let write = || {
            let journal = Journal::begin(private_file(&draft, true)?, snapshot)?;
            fs::rename(&draft, &path)?;
            Ok(journal)
        };
        match write() {
            Ok(journal) => Ok(Journal { path: Some(path), ..journal }),
            Err(error) => {
                super::remove(&draft);
                Err(error)
            }
        }
    }

    pub fn create_in_memory(snapshot: &[u8]) -> io::Result<Journal> {
        Journal::begin(crate::platform::memory_file()?, snapshot)
    }

    fn begin(file: File, snapshot: &[u8]) -> io::Result<Journal> {
        let snapshot_len = snapshot.len() as u64;
        let mut journal = Journal { file: Arc::new(file), path: None, len: 0, snapshot_len };
        journal.write(&[MAGIC, &VERSION.to_le_bytes()].concat())?;
        journal.append(Kind::Snapshot, snapshot)?;
        Ok(journal)
    }

    /// Readies a file that has been [`read`] for more entries. A torn one at its end is cut off.
    pub fn resume(file: File, path: Option<PathBuf>, extent: &Extent) -> io::Result<Journal> {
        file.set_len(extent.len)?;
        let Extent { len, snapshot_len, .. } = *extent;
        Ok(Journal { file: Arc::new(file), path, len, snapshot_len })
    }

    pub fn append(&mut self, kind: Kind, body: &[u8]) -> io::Result<()> {
        let len = (body.len() as u32).to_le_bytes();
        let checksum = crc32fast::hash(body).to_le_bytes();
        self.write(&[&[kind as u8][..], &len, &checksum, body].concat())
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

/// Hands each whole entry to `replay`, and changes nothing. `path` is for messages.
pub fn read(
    file: &File,
    path: &Path,
    mut replay: impl FnMut(Kind, &[u8]) -> Result<(), Unusable>,
) -> Result<Extent, Unusable> {
    let mut bytes = vec![0; file.metadata()?.len() as usize];
    file.read_exact_at(&mut bytes, 0)?;
    let header = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
    let (version, mut rest) = header.ok_or(Unusable::Damaged("it is not a journal".into()))?;
    let version = u16::from_le_bytes(*version);
    if version > VERSION {
        return Err(Unusable::newer(path, version.into(), VERSION.into()));
    }
    let Some((Kind::Snapshot, snapshot)) = first_entry(rest) else {
        return Err(Unusable::Damaged("its snapshot is torn".into()));
    };
    while let Some((kind, body)) = first_entry(rest) {
        replay(kind, body)?;
        rest = &rest[ENTRY_HEADER + body.len()..];
    }
    Ok(Extent {
        len: (bytes.len() - rest.len()) as u64,
        snapshot_len: snapshot.len() as u64,
        is_damaged: Header::split(rest).is_some_and(|(header, after)| header.len <= after.len()),
    })
}

struct Header {
    kind: u8,
    len: usize,
    checksum: u32,
}

impl Header {
    fn split(bytes: &[u8]) -> Option<(Header, &[u8])> {
        let (kind, rest) = bytes.split_first()?;
        let (len, rest) = rest.split_first_chunk()?;
        let (checksum, rest) = rest.split_first_chunk()?;
        let len = u32::from_le_bytes(*len) as usize;
        Some((Header { kind: *kind, len, checksum: u32::from_le_bytes(*checksum) }, rest))
    }
}

fn first_entry(bytes: &[u8]) -> Option<(Kind, &[u8])> {
    let (header, rest) = Header::split(bytes)?;
    let body = rest.get(..header.len)?;
    let kind = Kind::from_repr(header.kind)?;
    // Zeros, as a power cut leaves them, would pass for an empty snapshot.
    let is_zeros = kind == Kind::Snapshot && body.is_empty();
    (header.checksum == crc32fast::hash(body) && !is_zeros).then_some((kind, body))
}

/// The journals in a session's folder, newest first.
pub fn generations(dir: &Path) -> Vec<PathBuf> {
    numbered(dir).into_iter().map(|(_, path)| path).collect()
}

fn numbered(dir: &Path) -> Vec<(u64, PathBuf)> {
    let with_number = |entry: fs::DirEntry| {
        let number = entry.file_name().to_str()?.strip_prefix("screen.")?.parse().ok()?;
        Some((number, entry.path()))
    };
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries.filter_map(with_number).collect();
    found.sort_by(|a, b| b.cmp(a));
    found
}

pub fn remove_older_than(journal: &Path) {
    let all = journal.parent().map(generations).unwrap_or_default();
    for older in all.iter().skip_while(|other| *other != journal).skip(1) {
        super::remove(older);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries_of(file: &File) -> (Vec<Vec<u8>>, Extent) {
        let mut entries = Vec::new();
        let collect = |_, body: &[u8]| {
            entries.push(body.to_vec());
            Ok(())
        };
        let extent = read(file, Path::new("journal"), collect).unwrap();
        (entries, extent)
    }

    #[test]
    fn a_journal_that_is_cut_anywhere_gives_its_whole_entries() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut journal = Journal::create_in_memory(b"snapshot").unwrap();
            let mut written = vec![(journal.len, b"snapshot".to_vec())];
            for _ in 0..rng.usize(..10) {
                let body: Vec<u8> = (0..rng.usize(..40)).map(|_| rng.u8(..)).collect();
                journal.append(Kind::Output, &body).unwrap();
                written.push((journal.len, body));
            }
            let cut = rng.u64(written[0].0..=journal.len);
            journal.file.set_len(cut).unwrap();
            written.retain(|(end, _)| *end <= cut);
            let (entries, extent) = entries_of(&journal.file);
            assert_eq!(extent.len, written.last().unwrap().0);
            assert!(!extent.is_damaged);
            assert_eq!(entries, Vec::from_iter(written.into_iter().map(|(_, body)| body)));
        }
    }

    #[test]
    fn a_changed_byte_counts_as_damage() {
        let mut journal = Journal::create_in_memory(b"snapshot").unwrap();
        journal.append(Kind::Output, b"text").unwrap();
        journal.file.write_all_at(b"!", journal.len - 1).unwrap();
        let (entries, extent) = entries_of(&journal.file);
        assert_eq!(entries, [b"snapshot"]);
        assert!(extent.is_damaged);
    }
}
