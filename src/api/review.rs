//! A branch and its changed files, in the words that every client shows.

use serde_json::{Value, json};

use super::json::or_null;
use super::standing::Mark;
use super::{Change, Session};

impl Session {
    /// A branch with changes that are not committed does not count as merged.
    pub fn branch_mark(&self) -> Mark {
        match self.standing.as_ref().map_or(Mark::None, |standing| standing.mark()) {
            Mark::Merged if self.lines_added + self.lines_removed > 0 => Mark::None,
            mark => mark,
        }
    }

    pub fn branch_state(&self) -> Option<&'static str> {
        match self.branch_mark() {
            Mark::None => None,
            Mark::Merged => Some("merged"),
            Mark::Behind => Some("behind"),
            Mark::Conflicting => Some("conflicting"),
        }
    }
}

impl Change {
    pub fn status(&self) -> &'static str {
        if !self.renamed_from.is_empty() {
            "renamed"
        } else if self.deleted {
            "deleted"
        } else if self.created || self.untracked {
            "new"
        } else {
            "modified"
        }
    }

    pub fn to_json(&self, patch: &[u8]) -> Value {
        json!({
            "path": self.path,
            "status": self.status(),
            "renamed_from": or_null(&self.renamed_from),
            "lines_added": self.added,
            "lines_removed": self.removed,
            "binary": self.binary,
            "untracked": self.untracked,
            "conflict": self.conflict,
            "runs_later": self.runs_later,
            "patch": String::from_utf8_lossy(patch),
        })
    }
}
