//! What is not committed in a checkout with submodules.

use anyhow::Result;

use super::{is_published, open, pointers};
use crate::repo::{Git, raw};

/// Whether a submodule has stayed behind while its pointer moved on, as it does in a merge. Git
/// shows that as a change, which would undo the move if it were committed.
pub fn lags(submodule: &Git, pointer: &str) -> Result<bool> {
    let head = submodule.head()?;
    match submodule.commit(pointer)? {
        _ if head == pointer => Ok(false),
        Some(_) => submodule.holds(&["merge-base", "--is-ancestor", &head, pointer]),
        None => is_published(submodule, &head),
    }
}

/// The submodules that are not checked out, but have files in their folders. Git sees none.
pub fn stray_folders(git: &Git) -> Result<Vec<String>> {
    let has_files =
        |path: &String| git.path(path).read_dir().is_ok_and(|mut all| all.next().is_some());
    let is_stray = |path: &String| open(git, path).is_none() && has_files(path);
    Ok(pointers(git)?.into_keys().filter(is_stray).collect())
}

/// The submodules that only one of the index and the last commit has.
pub fn added_or_removed(git: &Git) -> Result<Vec<String>> {
    let mut staged = raw::staged(git)?;
    staged.retain(|file| file.old.pointer().is_some() != file.new.pointer().is_some());
    Ok(staged.into_iter().map(|file| file.path).collect())
}

/// Whether the settings count by which git ignores the changes in a submodule.
#[derive(Clone, Copy, PartialEq)]
pub enum Ignored {
    Skip,
    Count,
}

/// Every path that is changed or untracked, in submodules too. One that only lags is no change.
pub fn uncommitted(git: &Git, ignored: Ignored) -> Result<Vec<String>> {
    let mut paths = git.status(&["--ignore-submodules=dirty"])?;
    let pointers = pointers(git)?;
    if pointers.is_empty() {
        return Ok(paths);
    }
    let shown = git.uncommitted()?;
    let staged = raw::staged(git)?;
    for (folder, pointer) in pointers {
        let Some(submodule) = open(git, &folder) else { continue };
        let is_skipped = ignored == Ignored::Skip && !shown.contains(&folder);
        let is_staged = staged.iter().any(|file| file.path == folder);
        if !is_staged && (is_skipped || lags(&submodule, &pointer)?) {
            paths.retain(|path| *path != folder);
        }
        if !is_skipped {
            let inside = uncommitted(&submodule, ignored)?;
            paths.extend(inside.iter().map(|path| format!("{folder}/{path}")));
        }
    }
    paths.extend(stray_folders(git)?);
    Ok(paths)
}
