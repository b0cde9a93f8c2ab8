//! Prepares a sandbox's private home, with the user's preferences for its agent.
//!
//! Any name in that home may be a link. So copies are staged in the channel's seed folder, and put
//! in place from inside.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::channel::SEED;
use super::{Mount, Run};
use crate::base::files::{self, private_dir};

/// Where a sandbox sees the folders among the preferences. Below it each has its whole path on the
/// host, so that a relative link in one leads to a place where its target can be mounted.
pub(super) const PREFERENCES: &str = "/run/agents/preferences";
/// How deep plugins lie in an agent's folders.
const MAX_PLUGIN_DEPTH: usize = 6;
const COPY_MODE: u32 = 0o600;

/// Where a session's private home is on the host.
pub fn private_home(session_dir: &Path) -> PathBuf {
    session_dir.join("home")
}

impl Run {
    /// Where the user has one of the agent's files or folders.
    pub(super) fn users_path(&self, name: &str) -> PathBuf {
        self.moved.locate(&self.job.home(), name)
    }

    /// The same with its links resolved, unless a sandbox could have chosen where one leads.
    pub(super) fn host_path(&self, name: &str) -> Option<PathBuf> {
        self.exposed.resolve(&self.users_path(name))
    }

    pub(super) fn seed_dir(&self) -> PathBuf {
        self.channel().join(SEED)
    }

    /// Stages the copies, notes the links in the job, and returns the mounts of the home.
    pub(super) fn prepare_home(&mut self) -> Result<Vec<Mount>> {
        let source = private_home(&self.session_dir);
        private_dir(&source)?;
        files::remove_tree(&self.seed_dir())?;
        self.job.private_home = !self.sandbox.shared_home;
        if self.job.private_home {
            self.stage_preferences()?;
        }
        let home = Mount { source, target: self.job.home(), writable: true };
        Ok([vec![home], self.home_mounts()].concat())
    }

    /// The folders of the agent's that the sandbox sees.
    pub(super) fn home_mounts(&self) -> Vec<Mount> {
        let names = match self.sandbox.shared_home {
            true => &self.needs.folders,
            false => &self.needs.preferences,
        };
        let mut mounts = Vec::new();
        for name in names {
            let Some(source) = self.host_path(name) else { continue };
            let usual = self.job.home().join(name);
            // Settings may name what is in a moved folder by its whole path.
            let moved = Some(self.users_path(name)).filter(|moved| *moved != usual);
            let moved = moved.filter(|moved| !self.is_mounted(moved) && source.is_dir());
            let first = if self.sandbox.shared_home {
                Some(usual)
            } else {
                source.is_dir().then(|| mirrored(&source))
            };
            for target in first.into_iter().chain(moved) {
                let writable = self.sandbox.shared_home;
                let mount = Mount { source: source.clone(), target, writable };
                if !mounts.contains(&mount) {
                    mounts.push(mount);
                }
            }
        }
        mounts
    }

    /// Those of the agent's real folders that the sandbox can write.
    pub fn shared_mounts(&self) -> Vec<Mount> {
        self.home_mounts().into_iter().filter(|mount| mount.writable).collect()
    }

    fn is_mounted(&self, path: &Path) -> bool {
        self.sandbox.mounts.iter().any(|mount| path.starts_with(&mount.target))
    }

    fn stage_preferences(&mut self) -> Result<()> {
        private_dir(&self.seed_dir())?;
        for name in &self.needs.preferences {
            let Some(source) = self.host_path(name) else { continue };
            if source.is_dir() {
                self.job.links.push((self.job.home().join(name), mirrored(&source)));
            } else if source.is_file() && !self.seed_dir().join(name).exists() {
                self.stage_copy(name, &source)
                    .with_context(|| format!("cannot copy {}", source.display()))?;
            }
        }
        Ok(())
    }

    /// The copy keeps the time of the original, which tells the sandbox whether its own is newer.
    fn stage_copy(&self, name: &str, source: &Path) -> io::Result<()> {
        let mut original = open_host_file(source)?;
        let mut content = Vec::new();
        original.read_to_end(&mut content)?;
        if let Ok(text) = str::from_utf8(&content) {
            content = self.for_this_project(name, text.into()).into();
        }
        let mut copy = files::create_beneath(&self.seed_dir(), name.as_ref(), COPY_MODE)?;
        copy.write_all(&content)?;
        // All files in a Nix store have one time, so there only the link tells of a change.
        let linked = self.users_path(name).symlink_metadata()?.modified()?;
        copy.set_modified(original.metadata()?.modified()?.max(linked))
    }
}

fn mirrored(real: &Path) -> PathBuf {
    Path::new(PREFERENCES).join(real.strip_prefix("/").unwrap_or(real))
}

/// What lies in one of an agent's folders, without its plugins' repositories and packages.
pub(super) fn entries_in(folder: PathBuf) -> impl Iterator<Item = walkdir::DirEntry> {
    let walk = walkdir::WalkDir::new(folder).min_depth(1).max_depth(MAX_PLUGIN_DEPTH);
    let is_of_interest = |entry: &walkdir::DirEntry| {
        entry.file_name() != ".git" && entry.file_name() != "node_modules"
    };
    walk.into_iter().filter_entry(is_of_interest).flatten()
}

/// Opens a path from [`Run::host_path`]. A sandbox with a shared home can swap it for a FIFO.
pub(super) fn open_host_file(path: &Path) -> io::Result<File> {
    let (folder, name) = folder_and_name(path)?;
    files::open_beneath(folder, name)
}

/// Opens one of the user's own files, wherever its links lead. It never waits on a FIFO.
pub fn open_users_file(path: &Path) -> io::Result<File> {
    open_host_file(&path.canonicalize()?)
}

pub(super) fn folder_and_name(path: &Path) -> io::Result<(&Path, &Path)> {
    let name = path.file_name().map(Path::new);
    path.parent().zip(name).ok_or(io::ErrorKind::IsADirectory.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::tests::Scene;

    #[test]
    fn files_are_copied_and_folders_mounted_read_only() {
        let mut scene = Scene::new("preferences = ['.bot/a', '.bot/rules', '.bot/gone', 'fifo']");
        scene.run.moved.insert(".bot", scene.path("moved"));
        scene.write("moved/a", "settings");
        scene.write("moved/rules/one", "");
        scene.fifo("home/fifo");

        let mounts = scene.run.prepare_home().unwrap();
        let rules = scene.path("moved/rules");
        let target = format!("/run/agents/preferences{}", rules.display()).into();
        let mirror = Mount { source: rules.clone(), target, writable: false };
        assert_eq!(mounts[1..], [mirror, Mount::same(rules, false)]);
        assert_eq!(scene.read("session/channel/seed/.bot/a"), "settings");
        assert!(!scene.path("session/channel/seed/fifo").exists());
    }
}
