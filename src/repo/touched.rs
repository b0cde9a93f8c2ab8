//! The files that a patch touches: whether they are free to be written, and putting them back.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Git, names, submodules};
use crate::base::files;

/// So many paths fit on one command line.
const PATHS_PER_COMMAND: usize = 200;

/// Those of `paths` that hold something that no commit has, ignored files included.
pub fn in_use(git: &Git, paths: &BTreeSet<String>) -> Result<BTreeSet<String>> {
    let changed = git.status(&["--ignore-submodules=dirty"])?;
    let mut used: BTreeSet<String> =
        changed.into_iter().filter(|path| paths.contains(path)).collect();
    used.extend(untracked_among(git, paths)?);
    for (folder, submodule) in submodules::checked_out(git)? {
        let inside = within(&folder, paths);
        if !inside.is_empty() {
            used.extend(in_use(&submodule, &inside)?.iter().map(|path| format!("{folder}/{path}")));
        }
    }
    Ok(used)
}

/// Makes the files what the index has. Git deletes each file before it writes it, and leaves it so
/// if that fails. None of `paths` may have been [`in_use`] before.
pub fn put_back(git: &Git, paths: &BTreeSet<String>) -> Result<()> {
    for path in untracked_among(git, paths)? {
        files::open_root(&git.dir)?.remove_file(names::to_os(&path))?;
    }
    let differing = |kinds: &str| -> Result<BTreeSet<String>> {
        let args = ["diff-files", "--name-only", "-z", "--ignore-submodules", kinds];
        Ok(git.paths(&args)?.into_iter().filter(|path| paths.contains(path)).collect())
    };
    // A file with a conflict is for the command that made it to take back.
    let written = &differing("--diff-filter=DMT")? - &differing("--diff-filter=U")?;
    let restore = ["checkout-index", "--force", "--index", "-z", "--stdin"];
    git.feed(&restore, &names::to_list(&written))?;
    for (folder, submodule) in submodules::checked_out(git)? {
        put_back(&submodule, &within(&folder, paths))?;
    }
    Ok(())
}

/// A submodule that has some of `paths`, but is not checked out.
pub fn missing_submodule(git: &Git, paths: &BTreeSet<String>) -> Result<Option<String>> {
    for folder in submodules::pointers(git)?.into_keys() {
        let inside = within(&folder, paths);
        if inside.is_empty() {
            continue;
        }
        let Some(submodule) = submodules::open(git, &folder) else { return Ok(Some(folder)) };
        if let Some(inner) = missing_submodule(&submodule, &inside)? {
            return Ok(Some(format!("{folder}/{inner}")));
        }
    }
    Ok(None)
}

fn within(folder: &str, paths: &BTreeSet<String>) -> BTreeSet<String> {
    let inside = |path: &String| Some(path.strip_prefix(folder)?.strip_prefix('/')?.to_owned());
    paths.iter().filter_map(inside).collect()
}

fn untracked_among(git: &Git, paths: &BTreeSet<String>) -> Result<Vec<String>> {
    let is_there = |path: &&str| Path::symlink_metadata(&git.path(path)).is_ok();
    let present: Vec<&str> = paths.iter().map(String::as_str).filter(is_there).collect();
    let mut untracked = Vec::new();
    for some in present.chunks(PATHS_PER_COMMAND) {
        untracked.extend(git.paths(&[&["ls-files", "--others", "-z", "--"], some].concat())?);
    }
    untracked.retain(|path| paths.contains(path));
    Ok(untracked)
}
