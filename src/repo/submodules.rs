//! The repositories within a checkout. A *pointer* is the commit that the outer one records.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::raw::{self, Difference, GITLINK};
use super::{Git, Project};

/// How many commits are searched for the pointers that they set.
const MAX_COMMITS: &str = "--max-count=10000";

/// Git in the submodule at `path`, if that is checked out.
pub fn open(git: &Git, path: &str) -> Option<Git> {
    let dir = git.path(path);
    let is_real = dir.canonicalize().is_ok_and(|real| real == dir && real.starts_with(&git.dir));
    (is_real && Project::at(&dir).is_some()).then(|| git.at(dir))
}

/// Those of the index, by path, whether they are checked out or not.
pub fn pointers(git: &Git) -> Result<BTreeMap<String, String>> {
    // Each entry is a mode, a hash and a stage, and after a tab the path.
    let parse = |entry: &String| {
        let (summary, path) = entry.strip_prefix(GITLINK)?.split_once('\t')?;
        Some((path.to_owned(), summary.split_whitespace().next()?.to_owned()))
    };
    Ok(git.paths(&["ls-files", "--stage", "-z"])?.iter().filter_map(parse).collect())
}

pub fn checked_out(git: &Git) -> Result<Vec<(String, Git)>> {
    let with_git = |path: String| open(git, &path).map(|submodule| (path, submodule));
    Ok(pointers(git)?.into_keys().filter_map(with_git).collect())
}

/// Where a commit has a submodule, if it has one at `path`.
pub fn pointer(git: &Git, commit: &str, path: &str) -> Result<Option<String>> {
    let entry = git.run(&["ls-tree", commit, "--", path])?;
    // The kind of object stands before its hash.
    Ok(entry
        .strip_prefix(GITLINK)
        .and_then(|rest| rest.split_whitespace().nth(1))
        .map(String::from))
}

/// For each submodule, the pointers that are set by `tips` and their ancestors, other than those
/// that `known` leads to.
pub(super) fn pointers_set(
    git: &Git,
    tips: &[&str],
    known: &[String],
) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let commits = git.list_new(&[&[MAX_COMMITS], tips].concat(), known)? + "\n";
    let each_commit = ["diff-tree", "--stdin", "-r", "-m", "--root", "--no-commit-id"];
    let listed =
        git.feed(&[&each_commit[..], &raw::OPTIONS].concat(), commits.trim_start().as_bytes())?;
    let fields: Vec<String> = listed.split_terminator('\0').map(String::from).collect();
    let mut set: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for Difference { path, new, .. } in raw::parse(&fields).0 {
        if let Some(pointer) = new.pointer() {
            set.entry(path).or_default().insert(pointer.into());
        }
    }
    Ok(set)
}

/// Whether a remote has a commit, as far as this repository knows.
pub fn is_published(git: &Git, commit: &str) -> Result<bool> {
    Ok(git
        .list_new(&["--max-count=1", commit], &git.tips(&["refs/remotes", "refs/tags"])?)?
        .is_empty())
}

/// Every path that is changed or untracked, in submodules too, whatever git is told to ignore of
/// them.
pub fn all_uncommitted(git: &Git) -> Result<Vec<String>> {
    let mut paths = git.status(&["--ignore-submodules=dirty"])?;
    for (folder, submodule) in checked_out(git)? {
        paths.extend(all_uncommitted(&submodule)?.iter().map(|path| format!("{folder}/{path}")));
    }
    Ok(paths)
}

/// Commits all that has changed, first in the submodules.
pub fn commit_all(git: &Git, message: &str) -> Result<()> {
    let changed = git.uncommitted()?;
    for (path, submodule) in checked_out(git)? {
        if changed.contains(&path) && !submodule.uncommitted()?.is_empty() {
            commit_all(&submodule, message)?;
        }
    }
    git.run(&["add", "--all"])?;
    git.feed(&["commit", "--quiet", "--file=-"], message.as_bytes())?;
    Ok(())
}

/// After a checkout has gone from one commit to another, moves its submodules along, as
/// `git submodule update` would. Returns a line on each that could not follow.
pub fn follow(git: &Git, from: &str, to: &str) -> Vec<String> {
    let mut notes = Vec::new();
    if let Err(error) = follow_each(git, from, to, "", &mut notes) {
        notes.push(format!("run `git submodule update` ({error:#})"));
    }
    notes
}

fn follow_each(git: &Git, from: &str, to: &str, top: &str, notes: &mut Vec<String>) -> Result<()> {
    for Difference { path, old, new } in raw::between(git, from, to)? {
        let Some(pointer) = new.pointer() else { continue };
        let name = format!("{top}{path}");
        match (open(git, &path), old.pointer()) {
            (Some(submodule), Some(old)) => match move_to(&submodule, old, pointer) {
                Ok(()) => follow_each(&submodule, old, pointer, &format!("{name}/"), notes)?,
                Err(error) => {
                    notes.push(format!("the submodule {name} stays where it was ({error:#})"));
                }
            },
            (None, None) => {
                notes.push(format!(
                    "the submodule {name} is new; run `git submodule update --init`"
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

fn move_to(submodule: &Git, old: &str, new: &str) -> Result<()> {
    let head = submodule.head()?;
    if head == new {
        return Ok(());
    }
    ensure!(head == old, "you have it at another commit");
    if submodule.commit(new)?.is_none() {
        submodule.run(&["fetch", "--quiet", "--no-recurse-submodules"])?;
    }
    submodule.run(&["checkout", "--quiet", "--detach", "--no-overwrite-ignore", new, "--"])?;
    Ok(())
}
