//! The files of a merge that was cut off while git wrote them. Git writes its index only after the
//! last file, so it cannot undo this itself.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::raw::{self, Difference};
use super::{Git, name_some, names};

/// What a merge does to one file.
struct Change {
    is_added: bool,
    /// The hash of what it writes there.
    content: String,
}

/// All that a merge changes, by path.
pub(super) struct Changes(BTreeMap<String, Change>);

impl Changes {
    pub fn between(git: &Git, from: &str, to: &str) -> Result<Changes> {
        let change = |Difference { path, old, new }| {
            (path, Change { is_added: !old.exists(), content: new.hash })
        };
        Ok(Changes(raw::between(git, from, to)?.into_iter().map(change).collect()))
    }

    /// Those of its paths where the checkout differs from its last commit.
    pub fn uncommitted(&self, git: &Git) -> Result<BTreeSet<String>> {
        Ok(git.uncommitted()?.into_iter().filter(|path| self.0.contains_key(path)).collect())
    }

    /// Puts back the files that are missing, or just as the merge writes them. Any other content
    /// may be the user's, so it stays, and is named in the error.
    pub fn take_back(&self, git: &Git, changed_before: &BTreeSet<String>) -> Result<()> {
        let changed = &self.uncommitted(git)? - changed_before;
        if changed.is_empty() {
            return Ok(());
        }
        let missing = BTreeSet::from_iter(git.paths(&["ls-files", "--deleted", "-z"])?);
        let mut to_restore = Vec::new();
        let mut doubtful = Vec::new();
        for path in &changed {
            let change = &self.0[path];
            if !missing.contains(path) && !is_as_written(git, path, change) {
                doubtful.push(path);
            } else if change.is_added {
                git.run(&["clean", "--quiet", "--force", "--", path])?;
            } else {
                to_restore.push(path);
            }
        }
        let restore = ["checkout-index", "--force", "--index", "-z", "--stdin"];
        git.feed(&restore, &names::to_list(to_restore))?;
        ensure!(doubtful.is_empty(), "it may have changed {}", name_some(doubtful));
        Ok(())
    }
}

fn is_as_written(git: &Git, path: &str, change: &Change) -> bool {
    git.run(&["hash-object", "--", path]).is_ok_and(|hash| hash == change.content)
}
