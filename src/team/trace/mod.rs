//! Traces: which lines an agent wrote, as Agent Trace files that travel with the commits.
//!
//! Line numbers and commit hashes do not outlast a rebase. So a trace knows each line by its hash,
//! and `git blame` says which commits may have written it.

mod blame;
mod branch;
mod claims;
mod draft;
mod folder;
mod format;
mod kept;
mod lines;
mod matching;
mod rank;
mod runs;

pub use blame::{Attribution, Blamed, BlamedRange, blame};
pub use branch::{Branch, Tracing};
pub use format::{Author, identity};

use crate::repo::blame::Commit;
use lines::ShortHash;

pub const TRACES: &str = ".agents/traces";
const MAX_TRACE_BYTES: u64 = 16 << 20;

struct Trace {
    /// From the top of the checkout.
    path: String,
    record: format::Record,
    /// In milliseconds since 1970.
    time: i64,
}

impl Trace {
    fn parse(path: &str, bytes: &[u8]) -> Result<Trace, super::files::Mistake> {
        let record = format::Record::parse(bytes)?;
        Ok(Trace { path: path.into(), time: record.time(), record })
    }
}

/// Stands for a commit, and stays the same when that is rebased, picked or fixed up.
fn stamp(commit: &Commit) -> ShortHash {
    ShortHash::of(format!("{} {}", commit.authored, commit.subject).as_bytes())
}
