//! Remembers which traces this machine has written, to tell them from those that an agent makes up.
//! One file has the identity of each on a line.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::Teams;
use crate::base::files::replace_beneath;

const FILE: &str = "traces-written";
/// A trace needs its line only until it is merged.
const MAX_LINES: usize = 20_000;

impl Teams {
    fn state_dir(&self) -> &Path {
        self.sessions_dir.parent().unwrap_or(&self.sessions_dir)
    }

    pub fn written_traces(&self) -> Result<HashSet<String>> {
        Ok(read(self.state_dir())?.into_iter().collect())
    }

    pub fn note_written_trace(&self, identity: &str) -> Result<()> {
        add(self.state_dir(), identity)
    }
}

/// Oldest first.
fn read(state: &Path) -> Result<Vec<String>> {
    let path = state.join(FILE);
    match std::fs::read(&path) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).lines().map(String::from).collect()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn add(state: &Path, identity: &str) -> Result<()> {
    /// Projects have locks of their own, and share the file.
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = WRITING.lock();
    let mut lines = read(state)?;
    lines.push(identity.into());
    let text = lines[lines.len().saturating_sub(MAX_LINES)..].join("\n") + "\n";
    replace_beneath(state, FILE.as_ref(), text.as_bytes())
        .with_context(|| format!("cannot write {}", state.join(FILE).display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_keeps_only_the_newest() {
        let dir = tempfile::tempdir().unwrap();
        let full: String = (0..MAX_LINES).map(|number| format!("{number}\n")).collect();
        std::fs::write(dir.path().join(FILE), full).unwrap();
        add(dir.path(), "new").unwrap();
        let kept = read(dir.path()).unwrap();
        assert_eq!((kept.len(), &*kept[0], &*kept[MAX_LINES - 1]), (MAX_LINES, "1", "new"));
    }
}
