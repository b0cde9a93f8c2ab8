//! What of the host's files a sandbox sees.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Sandbox;
use crate::base::files;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub writable: bool,
}

impl Mount {
    /// At its own path.
    pub fn same(path: impl Into<PathBuf>, writable: bool) -> Mount {
        let source = path.into();
        Mount { target: source.clone(), source, writable }
    }
}

fn is_real(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// A checkout, with the parts of its repository that make git run programs kept read-only.
pub fn project_mounts(root: &Path) -> Vec<Mount> {
    // A folder that does not exist cannot be made read-only.
    let repositories =
        project_mounts_unchanged(root).into_iter().skip(1).filter(|mount| mount.writable);
    repositories.for_each(|repository| _ = std::fs::create_dir(repository.source.join("hooks")));
    project_mounts_unchanged(root)
}

/// The same, of just what exists.
pub fn project_mounts_unchanged(root: &Path) -> Vec<Mount> {
    let (dot_git, mut mounts) = (root.join(".git"), vec![Mount::same(root, true)]);
    let linked = linked_repository(&dot_git);
    if linked.is_some() {
        mounts.push(Mount::same(&dot_git, false));
    }
    // A mount of its own, so that it cannot be renamed away from under the read-only parts.
    if let Some(repository) =
        linked.or(Some(dot_git).filter(|dot_git| dot_git.is_dir() && is_real(dot_git)))
    {
        let guarded = ["hooks", "config"]
            .map(|name| repository.join(name))
            .into_iter()
            .filter(|path| is_real(path));
        mounts.extend(
            [Mount::same(&repository, true)]
                .into_iter()
                .chain(guarded.map(|path| Mount::same(path, false))),
        );
    }
    mounts
}

/// The repository of a linked worktree. An earlier sandbox may have written `.git`, so the repository must point back.
fn linked_repository(dot_git: &Path) -> Option<PathBuf> {
    let follow = |dir: &Path, name: &str, prefix: &str| {
        let (text, _) = files::read_beneath(dir, name).ok()?;
        dir.join(text.strip_prefix(prefix)?.trim_end()).canonicalize().ok()
    };
    let own = follow(dot_git.parent()?, ".git", "gitdir: ")?;
    let repository = own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
    (follow(&own, "gitdir", "")? == dot_git).then(|| repository.into())
}

/// A mount follows links, and an earlier run may have put one where a folder was.
pub fn check(sandbox: &Sandbox) -> Result<()> {
    for mount in &sandbox.mounts {
        ensure!(
            is_real(&mount.source),
            "the sandbox needs {}, which is gone or has become a link",
            mount.source.display()
        );
    }
    Ok(())
}

/// Makes the places in a private home where other things are mounted, so that no link of the sandbox's is followed there.
pub fn prepare_targets(private: &Path, home: &Path, mounts: &[Mount]) -> std::io::Result<()> {
    for (mount, rest) in
        mounts.iter().filter_map(|mount| Some((mount, mount.target.strip_prefix(home).ok()?)))
    {
        let mut path = private.to_owned();
        for part in rest {
            path.push(part);
            if path.is_symlink() {
                std::fs::remove_file(&path)?;
            }
        }
        std::fs::create_dir_all(if mount.source.is_dir() {
            &path
        } else {
            path.parent().unwrap_or(private)
        })?;
    }
    Ok(())
}
