//! Which file a capture was read from, and how far. It is stored in the column `mark`.

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::Store;
use super::pass::Progress;
use super::records::Checkpoint;
use crate::conversation::TranscriptFile;
use crate::conversation::readers::Rank;

/// Raise it when a reader gives another result for the same file. Every capture is then read again,
/// if its file is still there.
pub(super) const READERS_VERSION: u32 = 3;
/// A file's time can be coarser than that of the last message in it.
const CLOCK_SLACK_MILLIS: i64 = 2000;

/// That of the first release has none of these fields, and was only for databases and documents.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Mark {
    version: u32,
    file: String,
    rank: Rank,
    pub progress: Option<Progress>,
    pub checkpoint: Option<Checkpoint>,
}

impl Mark {
    pub fn of(file: &TranscriptFile) -> Mark {
        Mark { version: READERS_VERSION, file: file.key(), rank: file.rank(), ..Mark::default() }
    }
}

impl Store {
    fn mark(&self, id: &str) -> Option<Mark> {
        self.select_json("SELECT mark FROM conversations WHERE id = ?", id)
    }

    pub(super) fn save_mark(&self, id: &str, mark: Option<&Mark>) -> Result<()> {
        let mark = mark.map(serde_json::to_string).transpose()?;
        let update = "UPDATE conversations SET mark = ? WHERE id = ?";
        self.index.prepare_cached(update)?.execute(params![mark, id])?;
        Ok(())
    }

    /// `None` unless these readers took the conversation from this file.
    pub(super) fn mark_in(&self, id: &str, file: &TranscriptFile) -> Option<Mark> {
        self.mark(id).filter(|mark| mark.version == READERS_VERSION && mark.file == file.key())
    }

    /// Whether the conversation was taken from a file that has more of it, or a later state.
    /// `changed` is when this file's state was written, if that is known for sure.
    pub(super) fn has_better_than(
        &self,
        id: &str,
        file: &TranscriptFile,
        changed: Option<i64>,
    ) -> bool {
        match self.mark(id) {
            Some(mark) if mark.file == file.key() => false,
            Some(mark) if mark.rank != file.rank() => mark.rank > file.rank(),
            // A resume copies a sandbox's home, and the conversation goes on in the copy.
            _ => changed.zip(self.meta(id)).is_some_and(|(changed, captured)| {
                changed.saturating_add(CLOCK_SLACK_MILLIS) < captured.updated
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_sample_of_each_readers_mark_says_where_to_go_on() {
        for line in include_str!("../../../tests/stored/marks-v3/marks.jsonl").lines() {
            let mark: Mark = serde_json::from_str(line).unwrap();
            assert!(mark.file.starts_with("/tmp/marks/home/"), "{line}");
            assert!(mark.progress.is_some() || mark.checkpoint.is_some(), "{line}");
        }
    }
}
