//! Finds the team files that are not committed, and commits those and nothing else.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail};

use super::files::{self, FOLDER, Role};
use super::rules::{self, Document, ToolFile};
use super::{Snapshot, runs, tickets};
use crate::base::files::read_beneath;
use crate::base::secrets::{Scanner, SecretsMode};
use crate::repo::Git;

#[derive(Debug, Default)]
pub struct Uncommitted {
    pub paths: Vec<String>,
    /// For each that is left out, why.
    pub left_out: Vec<String>,
}

/// A tool's file counts if nothing has changed in it but what compiling and adopting change.
pub fn uncommitted(git: &Git, files: &Snapshot) -> Result<Uncommitted> {
    let opened = rules::all_targets().filter_map(|name| ToolFile::open(&git.dir, name).ok());
    let mut tool_files: Vec<ToolFile> = opened.filter(|file| !file.is_source()).collect();
    let mut seen = HashSet::new();
    tool_files.retain(|file| seen.insert(file.path.clone()));
    let named = tool_files.iter().map(|file| file.path.as_str());
    let changed = git.uncommitted_among(&named.chain([FOLDER]).collect::<Vec<_>>())?;

    let mut found = Uncommitted::default();
    for path in BTreeSet::from_iter(changed) {
        match tool_files.iter().find(|file| file.path == path) {
            Some(file) if has_only_our_changes(git, file, &files.rules) => found.paths.push(path),
            Some(file) if file.document.has_block() => {
                found.left_out.push(format!("{path} has changes of your own; commit it yourself"));
            }
            None if Role::of(&path).is_some() || is_record(&path) => found.paths.push(path),
            _ => {}
        }
    }
    Ok(found)
}

/// Whether it is one of a ticket's files, or a run's record.
pub fn is_record(path: &str) -> bool {
    tickets::is_file(path) || runs::is_file(path)
}

fn has_only_our_changes(git: &Git, file: &ToolFile, rules: &str) -> bool {
    // It fails for a file that is new.
    let committed = git.run(&["cat-file", "blob", &format!("HEAD:{}", file.path)]);
    let Ok(before) = Document::parse(&committed.unwrap_or_default()) else { return false };
    let [old, new] = [&before, &file.document].map(Document::own_text);
    let is_adopted = |line: &str| {
        rules.contains(line.trim()) || new.contains(line) || rules::is_import_of_shared(line.trim())
    };
    let was_adopted = old.lines().all(is_adopted) && new.lines().all(|line| old.contains(line));
    was_adopted && !file.document.is_edited(rules) && !file.document.is_conflicted
}

impl Uncommitted {
    pub fn leave_out(&mut self, mut reason: impl FnMut(&str) -> Option<String>) {
        self.paths.retain(|path| match reason(path) {
            Some(reason) => {
                self.left_out.push(format!("{path} is not committed: {reason}"));
                false
            }
            None => true,
        });
    }

    pub fn leave_out_secrets(&mut self, git: &Git, scanner: &mut Scanner) {
        self.leave_out(|path| {
            // A file that was deleted has no content.
            let (text, _) = read_beneath(&git.dir, path).unwrap_or_default();
            let (_, kind) = *scanner.find(&text, path).first()?;
            (scanner.mode != SecretsMode::Warn).then(|| format!("it holds a secret ({kind})"))
        });
    }
}

pub fn commit(git: &Git, paths: &[String], message: &str) -> Result<()> {
    if let Some(command) = git.unfinished_command()? {
        bail!("git is in the middle of a {command}; finish that first");
    }
    const FROM_INPUT: [&str; 2] = ["--pathspec-from-file=-", "--pathspec-file-nul"];
    let present = paths.iter().filter(|path| git.path(path).symlink_metadata().is_ok());
    let present: String = present.map(|path| format!("{path}\0")).collect();
    if !present.is_empty() {
        git.feed(&[&["add", "--sparse"], &FROM_INPUT[..]].concat(), present.as_bytes())?;
    }
    let literal: String = paths.iter().map(|path| format!(":(literal){path}\0")).collect();
    let message = format!("--message={}", files::visible(message));
    let command = [&["commit", "--quiet", "--only", &message], &FROM_INPUT[..]].concat();
    git.feed(&command, literal.as_bytes())?;
    Ok(())
}
