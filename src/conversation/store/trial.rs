//! Reading a transcript from its start replaces its capture, which may be the only whole copy. So
//! it is first read without storing anything.

use std::io;

use crate::conversation::lines::Lines;
use crate::conversation::model::parse_timestamp;
use crate::conversation::readers::{Identity, LineFormat};
use crate::conversation::{Meta, TranscriptFile};

/// What a transcript holds, undone turns included.
pub(super) struct Trial {
    messages: u64,
    /// The time of its latest record, if they have times.
    latest: Option<i64>,
    /// Says where the latest damage was.
    pub problem: Option<String>,
}

impl Trial {
    pub fn of(file: &TranscriptFile, format: LineFormat, identity: &Identity) -> io::Result<Trial> {
        let mut lines = Lines::open(file, identity.bases.clone())?;
        let mut reader = format.reader();
        let mut meta = identity.meta.clone();
        let mut messages = 0;
        let mut latest = None;
        lines.for_each(|_, record| {
            messages += reader.read(record, &mut meta).messages.len() as u64;
            latest = latest.max(record["timestamp"].as_str().and_then(parse_timestamp));
        })?;
        Ok(Trial { messages, latest, problem: lines.problem })
    }

    /// `is_its_source` says that the capture was read from this very file, by these readers. Then a
    /// sound file that is shorter was cut by its tool, in an undo.
    pub fn may_replace(&self, captured: &Meta, is_its_source: bool) -> bool {
        let has_fewer = self.messages < captured.messages;
        let ends_earlier = self.latest.map_or(has_fewer, |latest| latest < captured.updated);
        match self.problem {
            Some(_) => !has_fewer && !ends_earlier,
            None => is_its_source || !ends_earlier,
        }
    }
}
