//! What of the host's files a sandbox sees.

use std::io;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use super::bwrap;
use crate::base::{Environment, files};

/// The parts of a repository that make git run programs.
const GUARDED: [&str; 2] = ["hooks", "config"];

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

    /// Its source is still there, and has not become a link.
    pub fn is_real(&self) -> bool {
        is_real(&self.source)
    }
}

/// It exists, and no part of its path is a link.
fn is_real(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// A checkout, with the parts of its repository that make git run programs kept read-only.
pub fn project_mounts(root: &Path) -> Vec<Mount> {
    // A folder that does not exist cannot be made read-only.
    let created = match linked_repository(root) {
        Some(repository) => files::create_dir_beneath(&repository, "hooks".as_ref()),
        None if own_repository(root).is_some() => {
            files::create_dir_beneath(root, ".git/hooks".as_ref())
        }
        None => Ok(()),
    };
    if let Err(error) = created {
        tracing::warn!("cannot create the hooks folder for {}: {error}", root.display());
    }
    project_mounts_unchanged(root)
}

/// Like [`project_mounts`], but creates nothing.
pub fn project_mounts_unchanged(root: &Path) -> Vec<Mount> {
    let mut mounts = vec![Mount::same(root, true)];
    let linked = linked_repository(root);
    if linked.is_some() {
        mounts.push(Mount::same(root.join(".git"), false));
    }
    if let Some(repository) = linked.or_else(|| own_repository(root)) {
        // A mount of its own, so that it cannot be renamed away from under the read-only parts.
        mounts.push(Mount::same(&repository, true));
        let guarded = GUARDED.iter().map(|name| repository.join(name));
        mounts.extend(guarded.filter(|path| is_real(path)).map(|path| Mount::same(path, false)));
    }
    mounts
}

fn own_repository(root: &Path) -> Option<PathBuf> {
    Some(root.join(".git")).filter(|dot_git| dot_git.is_dir() && is_real(dot_git))
}

/// The repository of a linked worktree or a submodule. An earlier sandbox may have written the
/// `.git` file, so the repository must point back.
fn linked_repository(root: &Path) -> Option<PathBuf> {
    let follow = |dir: &Path, name: &str, prefix: &str| {
        let (text, _) = files::read_beneath(dir, name).ok()?;
        let path = text.lines().find_map(|line| line.trim_start().strip_prefix(prefix))?;
        // Git quotes a setting that has a `#` or a `;` in it.
        dir.join(path.trim_end().trim_matches('"')).canonicalize().ok()
    };
    let git_dir = follow(root, ".git", "gitdir: ")?;
    if let Some(worktrees) = git_dir.parent().filter(|parent| parent.ends_with("worktrees"))
        && follow(&git_dir, "gitdir", "") == Some(root.join(".git"))
    {
        return worktrees.parent().map(PathBuf::from);
    }
    let points_back = follow(&git_dir, "config", "worktree = ")? == root;
    (points_back && !git_dir.starts_with(root) && !root.starts_with(&git_dir)).then_some(git_dir)
}

/// The user's `git-lfs`, if a git that sees only the system and `mounts` would not find it.
pub fn git_lfs_mount(mounts: &[Mount], env: &Environment) -> Option<Mount> {
    let target = env.find_program("git-lfs", "/".as_ref())?;
    // What a sandbox can write must not choose what is mounted.
    let is_seen = mounts.iter().any(|mount| target.starts_with(&mount.source));
    if is_seen || bwrap::is_in_system(&target) {
        return None;
    }
    Some(Mount { source: target.canonicalize().ok()?, target, writable: false })
}

/// A mount follows links, and an earlier run may have put one where a folder was.
pub fn check(mounts: &[Mount]) -> Result<()> {
    for mount in mounts {
        ensure!(
            mount.is_real(),
            "the sandbox needs {}, which is gone or has become a link",
            mount.source.display()
        );
    }
    Ok(())
}

/// Makes the places in a private home where other things are mounted, so that no link of the
/// sandbox's is followed there. `home` is where the sandbox sees `private_home`.
pub fn prepare_targets(private_home: &Path, home: &Path, mounts: &[Mount]) -> io::Result<()> {
    let private_home = files::open_root(private_home)?;
    for mount in mounts {
        if let Ok(target) = mount.target.strip_prefix(home) {
            prepare_target(&private_home, target, mount.source.is_dir())?;
        }
    }
    Ok(())
}

fn prepare_target(home: &Dir, target: &Path, is_dir: bool) -> io::Result<()> {
    let mut path = PathBuf::new();
    for part in target.components() {
        if part == Component::ParentDir {
            let leaves_home = !path.pop();
            if leaves_home {
                return Ok(());
            }
            continue;
        }
        path.push(part);
        let is_link_or_special =
            home.symlink_metadata(&path).is_ok_and(|found| !found.is_dir() && !found.is_file());
        if is_link_or_special {
            home.remove_file(&path)?;
        }
    }
    // What an earlier start mounted there may have been of the other kind.
    match home.symlink_metadata(&path) {
        Ok(found) if is_dir && found.is_file() && found.len() == 0 => home.remove_file(&path)?,
        Ok(found) if !is_dir && found.is_dir() => home.remove_dir(&path)?,
        _ => {}
    }
    if !is_dir {
        path.pop();
    }
    home.create_dir_all(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::tests::Scene;

    #[track_caller]
    fn assert_mounts(scene: &Scene, expected: &[(&str, bool)]) {
        let expected: Vec<Mount> = expected
            .iter()
            .map(|(path, writable)| Mount::same(scene.path(path), *writable))
            .collect();
        assert_eq!(project_mounts(&scene.path("project")), expected);
    }

    fn linked_worktree(points_back_to: &str) -> Scene {
        let scene = Scene::new("");
        scene.write("main/.git/config", "");
        scene.write("project/.git", "gitdir: ../main/.git/worktrees/one\n");
        scene.write("other/.git", "");
        scene.write("main/.git/worktrees/one/gitdir", &format!("../../../../{points_back_to}\n"));
        scene
    }

    #[test]
    fn hooks_and_config_are_read_only_even_if_there_were_no_hooks() {
        let scene = Scene::new("");
        assert_mounts(&scene, &[("project", true)]);
        scene.write("project/.git/config", "");
        assert_mounts(
            &scene,
            &[
                ("project", true),
                ("project/.git", true),
                ("project/.git/hooks", false),
                ("project/.git/config", false),
            ],
        );
    }

    #[test]
    fn a_linked_worktree_gets_its_repository_only_if_that_points_back() {
        assert_mounts(
            &linked_worktree("project/.git"),
            &[
                ("project", true),
                ("project/.git", false),
                ("main/.git", true),
                ("main/.git/hooks", false),
                ("main/.git/config", false),
            ],
        );
        assert_mounts(&linked_worktree("other/.git"), &[("project", true)]);
    }

    #[test]
    fn a_submodule_gets_its_repository_only_if_that_points_back() {
        let submodule = |config: &str| {
            let scene = Scene::new("");
            scene.write("project/.git", "gitdir: ../modules/lib\n");
            scene.write("modules/lib/config", config);
            project_mounts(&scene.path("project")).iter().any(|mount| mount.source.ends_with("lib"))
        };
        assert!(submodule("[core]\n\tworktree = ../../project\n"));
        assert!(!submodule("[core]\n\tworktree = ../../home\n"));
        assert!(!submodule("[core]\n"));
    }

    #[test]
    fn a_planted_git_folder_mounts_nothing_more() {
        let linked = Scene::new("");
        linked.write("other/.git/config", "");
        linked.link("project/.git", "other/.git");
        assert_mounts(&linked, &[("project", true)]);
        assert!(!linked.path("other/.git/hooks").exists());

        let piped = Scene::new("");
        piped.fifo("project/.git");
        assert_mounts(&piped, &[("project", true)]);

        let piped_root = Scene::new("");
        piped_root.write("project/.git", "gitdir: worktrees/one");
        piped_root.write("project/worktrees/other", "");
        piped_root.fifo("project/worktrees/one");
        assert_mounts(&piped_root, &[("project", true)]);
    }

    #[test]
    fn a_source_that_has_become_a_link_is_refused() {
        let scene = Scene::new("");
        scene.link("data", "home");
        assert!(check(&[Mount::same(scene.path("home"), false)]).is_ok());
        assert!(check(&[Mount::same(scene.path("data"), false)]).is_err());
    }

    #[test]
    fn targets_are_made_inside_the_private_home_whatever_was_planted_there() {
        let scene = Scene::new("");
        scene.link("session/home/src", "project");
        scene.fifo("session/home/file");
        scene.write("home/file", "");
        scene.write("session/home/was-file", "");
        let folder = |target: &str| Mount {
            source: scene.path("project"),
            target: scene.path(target),
            writable: false,
        };
        let file = Mount::same(scene.path("home/file"), false);
        let mounts = [
            folder("home"),
            folder("home/src/api"),
            folder("home/../beside"),
            folder("home/was-file"),
            file,
        ];

        prepare_targets(&scene.path("session/home"), &scene.path("home"), &mounts).unwrap();
        assert!(is_real(&scene.path("session/home/src/api")));
        assert!(scene.path("session/home/was-file").is_dir());
        for path in ["project/api", "session/beside", "session/home/file"] {
            assert!(!scene.path(path).exists(), "{path}");
        }
    }
}
