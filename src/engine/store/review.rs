//! `review.json`: the user's unsent comments on a session's changes, and the files that they have
//! marked as viewed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    pub comments: Vec<Comment>,
    /// By path, the version that was viewed.
    pub viewed: BTreeMap<String, String>,
}

/// `Comment` in `assets/agents.proto` describes the fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub path: String,
    pub line: u32,
    pub removed: bool,
    pub quote: String,
    pub text: String,
}

impl Comment {
    fn place(&self) -> (&str, u32, bool, &str) {
        (&self.path, self.line, self.removed, &self.quote)
    }
}

impl Review {
    pub fn path(session_dir: &Path) -> PathBuf {
        session_dir.join("review.json")
    }

    /// Each entry of `changes` takes the place of its like. A blank one deletes that.
    pub fn apply(&mut self, changes: Review) {
        for comment in changes.comments {
            self.comments.retain(|other| other.place() != comment.place());
            if !comment.text.trim().is_empty() {
                self.comments.push(comment);
            }
        }
        self.viewed.extend(changes.viewed);
        self.viewed.retain(|_, version| !version.is_empty());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_sample_of_version_1_opens() {
        let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/review-v1");
        let review: Review = super::super::read(&Review::path(&dir)).unwrap();
        assert_eq!(review.comments[0].place(), ("app.txt", 2, false, "let total = 1;"));
        assert_eq!(review.comments[0].text, "why?");
        assert_eq!(review.viewed["app.txt"], "0badf00d");
    }
}
