//! A session's project: its repository, and the files in it that carry memory.

pub mod artifacts;
pub mod changes;
mod git;
pub mod gsd;
mod worktree;

use std::path::{Path, PathBuf};

pub use git::{Git, is_hash};
pub use worktree::Worktree;

use crate::base::files;
use crate::base::text::printable;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    /// The repository's main folder, which its worktrees share. Without a repository, the folder itself.
    pub root: PathBuf,
    /// The top of this checkout.
    pub checkout: PathBuf,
    pub git_dir: Option<PathBuf>,
    /// A branch, or the start of a commit's hash.
    pub branch: String,
}

impl Project {
    /// Reads git's own files and runs nothing, so it is quick, and safe in a folder that others can write.
    pub fn discover(dir: &Path) -> Project {
        let found = dir.ancestors().find_map(|checkout| {
            let dot_git = checkout.join(".git");
            let linked = first_line(checkout, ".git")
                .and_then(|line| checkout.join(line.strip_prefix("gitdir: ")?).canonicalize().ok());
            let git_dir = linked.unwrap_or(dot_git);
            Some((checkout, first_line(&git_dir, "HEAD")?, git_dir))
        });
        let Some((checkout, head, git_dir)) = found else {
            return Project { root: dir.into(), checkout: dir.into(), ..Project::default() };
        };
        let common = first_line(&git_dir, "commondir")
            .and_then(|common| git_dir.join(common).canonicalize().ok());
        let root = common.map(|common| {
            if common.ends_with(".git") {
                common.parent().unwrap_or(&common).into()
            } else {
                common
            }
        });
        let branch = match head.strip_prefix("ref: refs/heads/") {
            // A repository that keeps its refs in a reftable has only this placeholder here.
            Some(".invalid") => String::new(),
            Some(branch) => printable(branch, 200),
            None => printable(&head, 8),
        };
        Project {
            root: root.unwrap_or(checkout.into()),
            checkout: checkout.into(),
            git_dir: Some(git_dir),
            branch,
        }
    }
}

fn first_line(dir: &Path, name: &str) -> Option<String> {
    Some(files::read_beneath(dir, name).ok()?.0.lines().next()?.to_owned())
}

/// A name as part of a branch or a path: its letters and digits, joined by dashes.
pub fn slug(name: &str) -> String {
    let words: Vec<&str> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "work".into() } else { words.join("-") }
}
