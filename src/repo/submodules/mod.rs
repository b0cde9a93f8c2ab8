//! The repositories within a checkout. A *pointer* is the commit that the outer one records.

mod elsewhere;
mod follow;
mod uncommitted;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::raw::{self, Difference, GITLINK};
use super::{Git, Project, is_hash};
pub(super) use elsewhere::{Counterparts, Names, put_away};
pub(super) use follow::check_out;
pub use follow::follow;
pub use uncommitted::{Ignored, added_or_removed, lags, stray_folders, uncommitted};

/// How many commits are searched for the pointers that they set.
const MAX_COMMITS: &str = "--max-count=10000";

/// Git in the submodule at `path`, if that is checked out.
pub fn open(git: &Git, path: &str) -> Option<Git> {
    let dir = git.path(path);
    // Paths would also be equal with a `.` in one, which leads to the same repository for ever.
    let is_real = dir.canonicalize().is_ok_and(|real| real.as_os_str() == dir.as_os_str());
    let is_real = is_real && dir.starts_with(&git.dir) && dir != git.dir;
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

/// The commits that came from a remote, as far as this repository knows. A tag may be its own.
pub(super) fn published_tips(git: &Git) -> Result<Vec<String>> {
    let mut tips = git.tips(&["refs/remotes"])?;
    tips.extend(shallow_ends(git)?);
    Ok(tips)
}

/// The commits that were fetched without their parents.
pub(super) fn shallow_ends(git: &Git) -> Result<Vec<String>> {
    let file = git.path(&git.run(&["rev-parse", "--git-path", "shallow"])?);
    let listed = git.open(&file).and_then(std::io::read_to_string).unwrap_or_default();
    Ok(listed.lines().filter(|line| is_hash(line)).map(String::from).collect())
}

pub fn is_published(git: &Git, commit: &str) -> Result<bool> {
    Ok(git.list_new(&["--max-count=1", commit], &published_tips(git)?)?.is_empty())
}
