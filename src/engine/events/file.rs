//! The event log's files. Each is named after its first number, begins with a line that has the
//! format's version, and has one line of JSON for each event. Everything here blocks.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Entry;
use crate::base::files::private_dir;
use crate::engine::store;

const HEADER: &[u8] = b"{\"version\":1}\n";
const FILE_BYTES: u64 = 256 << 10;
/// The oldest file goes when there are more, which bounds the log at about 16 MiB.
const MAX_FILES: usize = 64;

#[derive(Clone)]
pub struct LogFiles {
    dir: PathBuf,
}

impl LogFiles {
    pub fn new(dir: PathBuf) -> LogFiles {
        LogFiles { dir }
    }

    /// Each with its first number, oldest first.
    fn list(&self) -> Vec<(u64, PathBuf)> {
        let with_number = |entry: fs::DirEntry| {
            let first = entry.file_name().to_str()?.strip_suffix(".jsonl")?.parse().ok()?;
            Some((first, entry.path()))
        };
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(with_number).collect();
        files.sort();
        files
    }

    pub fn last_number(&self) -> u64 {
        let Some((first, path)) = self.list().pop() else { return 0 };
        let bytes = fs::read(&path).unwrap_or_default();
        let mut lines = bytes.rsplit(|&byte| byte == b'\n');
        // No line is shorter than a byte, so a damaged file cannot hold a higher number than this.
        let beyond_the_file = first + bytes.len() as u64;
        lines.find_map(parse).map_or(beyond_the_file, |entry| entry.number)
    }

    pub fn append(&self, entries: &[Entry]) -> Result<()> {
        let Some(first) = entries.first() else { return Ok(()) };
        let mut lines = Vec::new();
        let mut file = match self.open_newest() {
            Some(file) => file,
            None => {
                lines.extend(HEADER);
                self.begin_file(first.number)?
            }
        };
        for entry in entries {
            serde_json::to_writer(&mut lines, entry)?;
            lines.push(b'\n');
        }
        file.write_all(&lines).with_context(|| format!("cannot write in {}", self.dir.display()))
    }

    /// `None` unless it has room, is of our version, and ends in a whole line.
    fn open_newest(&self) -> Option<File> {
        let (_, path) = self.list().pop()?;
        let file = File::options().read(true).append(true).open(path).ok()?;
        let len = file.metadata().ok()?.len();
        let mut header = [0; HEADER.len()];
        let mut last = [0];
        file.read_exact_at(&mut header, 0).ok()?;
        file.read_exact_at(&mut last, len - 1).ok()?;
        (len < FILE_BYTES && header == HEADER && last == *b"\n").then_some(file)
    }

    fn begin_file(&self, first_number: u64) -> Result<File> {
        private_dir(&self.dir)?;
        let mut kept = 1;
        for (_, path) in self.list().iter().rev() {
            // A full disk leaves empty ones, which must not push out those that hold events.
            if kept >= MAX_FILES || is_empty(path) {
                store::remove(path);
            } else {
                kept += 1;
            }
        }
        let path = self.dir.join(format!("{first_number:012}.jsonl"));
        let file = File::options().append(true).create(true).mode(0o600).open(path);
        file.with_context(|| format!("cannot write in {}", self.dir.display()))
    }

    /// The entries after `number`, from the first file that has any.
    pub fn read_after(&self, number: u64) -> Result<Vec<Entry>> {
        let files = self.list();
        let wanted = number.saturating_add(1);
        let start = files.iter().rposition(|(first, _)| *first <= wanted).unwrap_or(0);
        for (_, path) in &files[start..] {
            let bytes =
                fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let entries = bytes.split(|&byte| byte == b'\n').filter_map(parse);
            let later: Vec<Entry> = entries.filter(|entry| entry.number > number).collect();
            if !later.is_empty() {
                return Ok(later);
            }
        }
        Ok(Vec::new())
    }
}

/// `None` for the header, and for a line that was torn.
fn parse(line: &[u8]) -> Option<Entry> {
    serde_json::from_slice(line).ok()
}

fn is_empty(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() == 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::events::Subject;

    fn entry(number: u64, name: &str) -> Entry {
        let subject = Subject {
            id: "id".into(),
            name: name.into(),
            project: String::new(),
            state: Default::default(),
        };
        Entry { number, session: Some(subject), ..Entry::default() }
    }

    fn numbers_after(files: &LogFiles, mut number: u64) -> Vec<u64> {
        let mut numbers = Vec::new();
        loop {
            let entries = files.read_after(number).unwrap();
            let Some(last) = entries.last() else { return numbers };
            number = last.number;
            numbers.extend(entries.iter().map(|entry| entry.number));
        }
    }

    #[test]
    fn a_torn_line_costs_only_itself() {
        let dir = tempfile::tempdir().unwrap();
        let files = LogFiles::new(dir.path().join("events"));
        files.append(&[entry(1, "a"), entry(2, "b"), entry(3, "c")]).unwrap();
        let file = File::options().write(true).open(&files.list()[0].1).unwrap();
        file.set_len(file.metadata().unwrap().len() - 5).unwrap();
        assert_eq!(files.last_number(), 2);
        files.append(&[entry(3, "d")]).unwrap();
        assert_eq!(numbers_after(&files, 0), [1, 2, 3]);
        assert_eq!(numbers_after(&files, 2), [3]);
    }

    #[test]
    fn the_oldest_files_go() {
        let dir = tempfile::tempdir().unwrap();
        let files = LogFiles::new(dir.path().join("events"));
        let filling = "x".repeat(FILE_BYTES as usize);
        let last = MAX_FILES as u64 + 2;
        for number in 1..=last {
            files.append(&[entry(number, &filling)]).unwrap();
        }
        assert_eq!(files.list().len(), MAX_FILES);
        assert_eq!(files.read_after(0).unwrap()[0].number, 3);
        assert_eq!(files.last_number(), last);
    }
}
