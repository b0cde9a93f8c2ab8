//! A project's repository: git, worktrees, diffs, and the files in it that carry notes and plans.

pub mod artifacts;
pub mod blame;
pub mod blobs;
pub mod changes;
pub mod claims;
mod clone;
mod commit;
mod confinement;
mod fork;
mod git;
pub mod gsd;
mod half_written;
pub mod lfs;
mod markers;
mod merge;
pub mod names;
mod nearby;
mod needs;
mod own_commit;
mod own_work;
pub mod patch;
mod project;
pub mod proposal;
mod pull_request;
mod push;
mod raw;
mod settings;
mod standing;
mod start;
mod storage;
pub mod submodules;
pub mod touched;
pub mod trace_commit;
mod transfer;
mod unmerged;
mod worktree;

pub use commit::commit_all;
pub use confinement::Confinement;
pub use git::{Git, is_hash};
pub use merge::{Merge, MergeKind, Obstacle};
pub use nearby::repositories_near;
pub use needs::Needs;
pub use own_work::{Beginning, Changed, OwnWork};
pub use project::Project;
pub use pull_request::PullRequest;
pub use push::Pushed;
pub use settings::{IDENTITY_VARIABLES, UserSettings};
pub use standing::{BranchMark, Standing, Tips};
pub use start::{Start, StartRequest, branches};
pub use unmerged::UnmergedWork;
pub use worktree::Worktree;

pub const MAX_NAMED_PATHS: usize = 20;

/// The first few of some paths, for a message.
pub fn name_some<'a>(paths: impl IntoIterator<Item = &'a String>) -> String {
    const MAX_PATH_CHARS: usize = 200;
    let named = paths.into_iter().take(MAX_NAMED_PATHS);
    named
        .map(|path| crate::base::text::printable(path, MAX_PATH_CHARS))
        .collect::<Vec<_>>()
        .join(", ")
}

/// A name as part of a branch or a path: its letters and digits, joined by dashes.
pub fn slug(name: &str) -> String {
    let parts = name.split(|c: char| !c.is_alphanumeric());
    let words: Vec<&str> = parts.filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "work".into() } else { words.join("-") }
}
