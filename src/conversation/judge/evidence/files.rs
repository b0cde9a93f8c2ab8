//! What the tools last showed of each file.

use std::collections::HashMap;

use super::run::Moment;
use crate::base::text::shortened;
use crate::conversation::judge::patterns::{file_name, lazy_pattern};

/// Of the files that share a name, only so many are remembered.
const MAX_NAMESAKES: usize = 20;
const MAX_ERROR_CHARS: usize = 200;
/// A longer output is a file's content, whatever it mentions.
const MAX_COMPLAINT_BYTES: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Written,
    /// With the tool's error.
    NotWritten(String),
    Missing(String),
}

pub struct Sighting {
    pub path: String,
    pub state: State,
    pub at: Moment,
}

/// By the last part of their paths, in lower case.
#[derive(Default)]
pub struct Files(HashMap<String, Vec<Sighting>>);

impl Files {
    pub fn note(&mut self, path: &str, state: State, at: Moment) {
        let namesakes = self.0.entry(file_name(path).to_lowercase()).or_default();
        // A failed edit leaves the file as it was.
        let exists = |known: &Sighting| known.path == path && known.state == State::Written;
        if state != State::Written && namesakes.iter().any(exists) {
            return;
        }
        namesakes.retain(|known| known.path != path);
        if namesakes.len() == MAX_NAMESAKES {
            namesakes.remove(0);
        }
        namesakes.push(Sighting { path: path.into(), state, at });
    }

    pub fn note_failed_write(&mut self, path: &str, error: &str, at: Moment) {
        self.note(path, State::NotWritten(shortened(error.trim(), MAX_ERROR_CHARS, "…")), at);
    }

    /// Notes those of `paths` that a tool did not find, or could not write.
    pub fn note_complaints(&mut self, paths: &[&str], output: &str, at: Moment) {
        lazy_pattern!(
            COMPLAINT = r"(?im)^.*(no such file|(file|path) (does not exist|not found)|",
            r"permission denied|read-only file system).*$",
        );
        if output.len() > MAX_COMPLAINT_BYTES {
            return;
        }
        for line in COMPLAINT.find_iter(output).map(|line| line.as_str()) {
            let is_meant = |path: &&&str| line.contains(**path) || paths.len() == 1;
            for path in paths.iter().filter(is_meant) {
                self.note(path, State::Missing(shortened(line, MAX_ERROR_CHARS, "…")), at);
            }
        }
    }

    /// `path` may be the end of a longer one. Any file that was written goes before the others.
    pub fn find(&self, path: &str) -> Option<&Sighting> {
        let comparable = |path: &str| path.trim_start_matches(['.', '~', '/']).to_lowercase();
        let wanted = comparable(path);
        let fits = |known: &&Sighting| {
            let known = comparable(&known.path);
            known.ends_with(&wanted) || wanted.ends_with(&known)
        };
        let namesakes = self.0.get(&file_name(path).to_lowercase())?.iter().filter(fits);
        namesakes.max_by_key(|known| (known.state == State::Written, known.at))
    }
}
