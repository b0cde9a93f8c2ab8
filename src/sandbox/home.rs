//! Prepares a sandbox's private home, with the user's preferences and login for its agent.
//!
//! The host writes no file into that home, where any name may be a link. Copies are staged in the
//! channel's seed folder, and put in place from inside.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::channel::SEED;
use super::{Mount, Run};
use crate::base::files::{self, private_dir};

/// Where a sandbox sees the folders among the preferences.
const PREFERENCES: &str = "/run/agents/preferences";
const COPY_MODE: u32 = 0o600;

/// The `[sandbox]` table of an agent's file. Paths are relative to the home.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Needs {
    /// Its full-permission flags.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The variables that go in. Those that hold a URL also name a host to allow.
    pub variables: Vec<String>,
    pub hosts: Vec<String>,
    /// Files are copied in, and folders mounted read-only.
    preferences: Vec<String>,
    /// JSON files that are copied in, and whose refreshed tokens come back.
    pub(super) logins: Vec<String>,
    /// What a shared home mounts instead.
    folders: Vec<String>,
    /// Where its installer keeps its programs. Every bubblewrap sandbox sees these, read-only.
    pub tools: Vec<String>,
    /// For a JSON file among the preferences, the key of its table of projects by path.
    /// The copy keeps only the entries of the sandbox's own project.
    pub project_tables: BTreeMap<String, String>,
}

impl Needs {
    pub fn has_files(&self) -> bool {
        !(self.preferences.is_empty() && self.logins.is_empty() && self.folders.is_empty())
    }
}

/// Where a session's private home is on the host.
pub fn private_home(session_dir: &Path) -> PathBuf {
    session_dir.join("home")
}

impl Run {
    /// The user's own file or folder for a path of the agent's, with its links resolved.
    pub(super) fn host_path(&self, path: &str) -> Option<PathBuf> {
        self.moved.locate(&self.job.home(), path).canonicalize().ok()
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
        let mut mounts = vec![Mount { source, target: self.job.home(), writable: true }];
        if self.sandbox.shared_home {
            mounts.extend(self.shared_folders());
        } else {
            mounts.extend(self.stage_preferences()?);
        }
        Ok(mounts)
    }

    fn shared_folders(&self) -> impl Iterator<Item = Mount> {
        self.needs.folders.iter().filter_map(|path| {
            let source = self.host_path(path)?;
            Some(Mount { source, target: self.job.home().join(path), writable: true })
        })
    }

    fn stage_preferences(&mut self) -> Result<Vec<Mount>> {
        private_dir(&self.seed_dir())?;
        let mut mounts = Vec::new();
        for path in self.needs.preferences.iter().chain(&self.needs.logins) {
            let Some(source) = self.host_path(path) else { continue };
            if source.is_dir() {
                let target = Path::new(PREFERENCES).join(path);
                self.job.links.push((self.job.home().join(path), target.clone()));
                mounts.push(Mount { source, target, writable: false });
            } else if source.is_file() && !self.seed_dir().join(path).exists() {
                self.stage_copy(path, &source)
                    .with_context(|| format!("cannot copy {}", source.display()))?;
            }
        }
        Ok(mounts)
    }

    /// The copy keeps the time of the original, which tells the sandbox whether its own is newer.
    fn stage_copy(&self, path: &str, source: &Path) -> io::Result<()> {
        let mut original = open_host_file(source)?;
        let mut content = Vec::new();
        original.read_to_end(&mut content)?;
        if let Some(key) = self.project_tables.get(path) {
            content = without_other_projects(content, key, &self.job.dir);
        }
        let mut copy = files::create_beneath(&self.seed_dir(), path.as_ref(), COPY_MODE)?;
        copy.write_all(&content)?;
        copy.set_modified(original.metadata()?.modified()?)
    }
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

/// An agent may keep what it knows of every project, with their MCP servers' keys, in one file.
fn without_other_projects(content: Vec<u8>, key: &str, dir: &Path) -> Vec<u8> {
    let Ok(mut json) = serde_json::from_slice::<Value>(&content) else { return content };
    let Some(projects) = json.get_mut(key).and_then(Value::as_object_mut) else { return content };
    projects.retain(|path, _| dir.starts_with(path));
    json.to_string().into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
        let target = PathBuf::from("/run/agents/preferences/.bot/rules");
        assert_eq!(
            mounts[1..],
            [Mount { source: scene.path("moved/rules"), target, writable: false }]
        );
        assert_eq!(scene.read("session/channel/seed/.bot/a"), "settings");
        assert!(!scene.path("session/channel/seed/fifo").exists());
    }

    #[test]
    fn a_copy_keeps_only_this_project_in_its_table_of_projects() {
        let mut scene = Scene::new("preferences = ['state.json', 'other.json']");
        scene.run.project_tables.insert("state.json".into(), "dirs".into());
        let project = scene.path("project").display().to_string();
        let state = json!({ "theme": "dark", "dirs": { &project: 1, "/other": 2 } }).to_string();
        scene.write("home/state.json", &state);
        scene.write("home/other.json", &state);

        scene.run.prepare_home().unwrap();
        let expected = json!({ "theme": "dark", "dirs": { project: 1 } }).to_string();
        assert_eq!(scene.read("session/channel/seed/state.json"), expected);
        assert_eq!(scene.read("session/channel/seed/other.json"), state);
    }
}
