//! Finds the repository that a folder is in.

use std::path::{Path, PathBuf};

use crate::base::files;
use crate::base::text::printable;

const MAX_BRANCH_CHARS: usize = 200;
const SHORT_HASH_CHARS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    /// The repository's main folder, which its worktrees share. Without a repository, the folder
    /// itself.
    pub root: PathBuf,
    /// The top of this checkout.
    pub checkout: PathBuf,
    pub git_dir: Option<PathBuf>,
    /// A branch, or the start of a commit's hash.
    pub branch: String,
}

impl Project {
    /// Reads git's own files and runs nothing, so it is quick, and safe in a folder that others can
    /// write.
    pub fn discover(dir: &Path) -> Project {
        dir.ancestors().find_map(Project::at).unwrap_or_else(|| Project::without_repository(dir))
    }

    pub fn without_repository(dir: &Path) -> Project {
        Project { root: dir.into(), checkout: dir.into(), ..Project::default() }
    }

    /// The folder of git's that all the repository's checkouts share.
    pub(super) fn common_dir(&self) -> Option<PathBuf> {
        let git_dir = self.git_dir.as_ref()?;
        Some(linked_common_dir(git_dir).unwrap_or_else(|| git_dir.clone()))
    }

    /// `None` unless `checkout` is the top of one.
    pub(super) fn at(checkout: &Path) -> Option<Project> {
        let git_dir = linked_git_dir(checkout).unwrap_or_else(|| checkout.join(".git"));
        let head = first_line(&git_dir, "HEAD")?;
        let branch = match head.strip_prefix("ref: refs/heads/") {
            // A repository that keeps its refs in a reftable has only this placeholder here.
            Some(".invalid") => String::new(),
            Some(branch) => printable(branch, MAX_BRANCH_CHARS),
            None => printable(&head, SHORT_HASH_CHARS),
        };
        let root = main_folder(&git_dir).unwrap_or_else(|| checkout.into());
        Some(Project { root, checkout: checkout.into(), git_dir: Some(git_dir), branch })
    }
}

/// Where `.git` points, if it is a file.
fn linked_git_dir(checkout: &Path) -> Option<PathBuf> {
    let line = first_line(checkout, ".git")?;
    checkout.join(line.strip_prefix("gitdir: ")?).canonicalize().ok()
}

fn linked_common_dir(git_dir: &Path) -> Option<PathBuf> {
    git_dir.join(first_line(git_dir, "commondir")?).canonicalize().ok()
}

/// Of the repository that a linked worktree belongs to. A bare repository is its own.
fn main_folder(git_dir: &Path) -> Option<PathBuf> {
    let common = linked_common_dir(git_dir)?;
    if common.ends_with(".git") { common.parent().map(PathBuf::from) } else { Some(common) }
}

fn first_line(dir: &Path, name: &str) -> Option<String> {
    let (text, _) = files::read_beneath(dir, name).ok()?;
    text.lines().next().map(String::from)
}
