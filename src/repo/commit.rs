//! Commits all that has changed in a checkout.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::submodules::{self, Ignored};
use super::{Git, Obstacle, changes, name_some};

/// Submodules get a commit of their own first, with the same message.
pub fn commit_all(git: &Git, message: &str) -> Result<()> {
    let mut conflicts = conflicts_since(git, "HEAD")?;
    if !conflicts.is_empty() && git.commit("MERGE_HEAD")?.is_some() {
        // The branch that is being merged in may have a file about markers.
        conflicts = &conflicts & &conflicts_since(git, "MERGE_HEAD")?;
    }
    ensure!(
        conflicts.is_empty(),
        Obstacle::Conflict(format!(
            "there are conflicts in {}; have the agent resolve them first",
            name_some(&conflicts)
        ))
    );
    if let Some(folder) = submodules::stray_folders(git)?.first() {
        bail!(
            "git cannot commit the files in {}, as that submodule is not checked out",
            name_some([folder])
        );
    }
    let shown = git.uncommitted()?;
    let mut lagging = Vec::new();
    for (path, pointer) in submodules::pointers(git)? {
        let Some(submodule) = submodules::open(git, &path) else { continue };
        let lags = submodules::lags(&submodule, &pointer)?;
        if shown.contains(&path) && !submodules::uncommitted(&submodule, Ignored::Skip)?.is_empty()
        {
            if lags {
                submodules::check_out(&submodule, &pointer)?;
            }
            commit_all(&submodule, message)?;
        } else if lags {
            lagging.push((path, pointer));
        }
    }
    git.run(&["add", "--all"])?;
    for (path, pointer) in lagging {
        git.run(&[
            "update-index",
            "--cacheinfo",
            &format!("{},{pointer},{path}", super::raw::GITLINK),
        ])?;
    }
    git.feed(&["commit", "--quiet", "--file=-"], message.as_bytes())?;
    Ok(())
}

fn conflicts_since(git: &Git, base: &str) -> Result<BTreeSet<String>> {
    let base = git.commit(base)?.unwrap_or_default();
    let changes = changes::list(git, &base, &[])?.into_iter();
    Ok(changes.filter(|change| change.conflict).map(|change| change.path).collect())
}
