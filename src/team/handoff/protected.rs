//! What a pickup leaves as it is: whatever would be run as soon as the agent starts, the team files
//! that every launch goes by, and LFS files that would have no content.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::repo::Git;
use crate::team::files::Role;
use crate::team::tickets;

/// A launch runs it through direnv, whichever the agent.
const DIRENV_FILE: &str = ".envrc";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ProtectedPaths(Vec<String>);

impl ProtectedPaths {
    /// An agent may start in any subfolder, so such names count at any depth of `paths`.
    pub fn among<'a>(paths: impl Iterator<Item = &'a String>, runs_at_start: &[String]) -> Self {
        let names = [runs_at_start, &[DIRENV_FILE.into()]].concat();
        let is_named = |part: &&Path| names.iter().any(|name| part.ends_with(name));
        let deeper = paths.filter_map(|path| match steers_launches(path) {
            true => Some(path.as_str()),
            false => Path::new(path).ancestors().find(is_named)?.to_str(),
        });
        let all: BTreeSet<&str> = deeper.chain(names.iter().map(String::as_str)).collect();
        ProtectedPaths(all.into_iter().map(String::from).collect())
    }

    pub fn add(&mut self, paths: &BTreeSet<String>) {
        self.0.extend(paths.iter().cloned());
    }

    pub fn contains(&self, path: &str) -> bool {
        self.0.iter().any(|protected| Path::new(path).starts_with(protected))
    }

    /// Runs `git apply` or `git am` on all of a patch but these paths.
    pub fn apply(&self, git: &Git, command: &[&str], patch: &[u8]) -> Result<()> {
        let exclude = |path: &String| {
            let pattern = escape_glob(path);
            [format!("--exclude={pattern}"), format!("--exclude={pattern}/*")]
        };
        let excluded: Vec<String> = self.0.iter().flat_map(exclude).collect();
        let mut args = command.to_vec();
        args.extend(excluded.iter().map(String::as_str));
        git.feed(&args, patch)?;
        Ok(())
    }
}

/// A patch that brought an acceptance would have accepted its own entry or ticket.
pub(super) fn steers_launches(path: &str) -> bool {
    Role::of(path).is_some_and(|(role, _)| ![Role::Entry, Role::Page].contains(&role))
        || tickets::is_file(path)
}

fn escape_glob(path: &str) -> String {
    let mut pattern = String::new();
    for c in path.chars() {
        if matches!(c, '*' | '?' | '[' | '\\') {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}
