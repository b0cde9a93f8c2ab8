//! Remembers which traces this machine has written, to tell them from those that an agent makes up.
//! One file has its version, and then the identity of each on a line.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use super::Teams;
use crate::base::files::replace_beneath;

const FILE: &str = "traces-written";
const HEADER: &str = "version 1";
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
    let text = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let mut lines = text.lines();
    ensure!(
        lines.next() == Some(HEADER),
        "{} does not begin with `{HEADER}`; install the newer agents, or delete it",
        path.display()
    );
    Ok(lines.map(String::from).collect())
}

fn add(state: &Path, identity: &str) -> Result<()> {
    /// Projects have locks of their own, and share the file.
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = WRITING.lock();
    let mut lines = read(state)?;
    lines.push(identity.into());
    let newest = &lines[lines.len().saturating_sub(MAX_LINES)..];
    let text = format!("{HEADER}\n{}\n", newest.join("\n"));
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
        std::fs::write(dir.path().join(FILE), format!("{HEADER}\n{full}")).unwrap();
        add(dir.path(), "new").unwrap();
        let kept = read(dir.path()).unwrap();
        assert_eq!((kept.len(), &*kept[0], &*kept[MAX_LINES - 1]), (MAX_LINES, "1", "new"));
    }

    #[test]
    fn version_1_opens_and_a_later_one_is_left_as_it_is() {
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/trace-v1");
        assert_eq!(read(&stored).unwrap().len(), 1);
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join(FILE), "version 2\n").unwrap();
        assert!(add(dir.path(), "new").unwrap_err().to_string().contains("newer agents"));
    }
}
