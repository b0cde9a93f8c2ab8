//! A sandbox's private home: the user's preferences go in, and only a refreshed login comes back.
//!
//! The host never writes into that home, where any name may be a link. Copies are staged in the channel, and put in
//! place from inside.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Mount, Run, private_home};
use crate::base::files;
use crate::base::files::{private_dir, private_file};

/// The `[sandbox]` table of an agent's file. Paths are relative to the home.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Needs {
    /// Its full-permission flags.
    pub args: Vec<String>,
    pub env: std::collections::BTreeMap<String, String>,
    /// The variables that go in. Those that hold a URL also name a host to allow.
    pub variables: Vec<String>,
    pub hosts: Vec<String>,
    /// Files are copied in, and folders mounted read-only.
    preferences: Vec<String>,
    logins: Vec<String>,
    /// What a shared home mounts instead.
    folders: Vec<String>,
    /// Where its installer keeps its programs. Every bubblewrap sandbox sees these, read-only.
    pub tools: Vec<String>,
    /// For a JSON file among the preferences, the key of its table of projects by path.
    /// The copy keeps only the entries of the sandbox's own project.
    pub project_tables: std::collections::BTreeMap<String, String>,
}

impl Run {
    /// Where a path of the agent's is on the host.
    fn real(&self, path: &str) -> PathBuf {
        let moved = self
            .moved
            .iter()
            .find_map(|(usual, now)| Some(now.join(Path::new(path).strip_prefix(usual).ok()?)));
        moved.unwrap_or(self.home().join(path))
    }

    /// Stages the copies, notes the links in the job, and returns the mounts.
    pub(super) fn furnish(&mut self) -> Result<Vec<Mount>> {
        let (home, seed) = (self.home(), self.channel().join("seed"));
        private_dir(&private_home(&self.session_dir))?;
        _ = fs::remove_dir_all(&seed);
        let mut mounts = vec![Mount {
            source: private_home(&self.session_dir),
            target: home.clone(),
            writable: true,
        }];
        self.job.private_home = !self.sandbox.shared_home;
        if self.sandbox.shared_home {
            let shared = self.needs.folders.iter().filter_map(|path| {
                Some(Mount {
                    source: self.real(path).canonicalize().ok()?,
                    target: home.join(path),
                    writable: true,
                })
            });
            return Ok(mounts.into_iter().chain(shared).collect());
        }
        for path in self.needs.preferences.iter().chain(&self.needs.logins) {
            let Ok(source) = self.real(path).canonicalize() else { continue };
            if source.is_dir() {
                let target = Path::new("/run/agents/preferences").join(path);
                self.job.links.push((home.join(path), target.clone()));
                mounts.push(Mount { source, target, writable: false });
            } else {
                private_dir(seed.join(path).parent().unwrap_or(&seed))?;
                let mut copy = private_file(&seed.join(path), true)?;
                std::io::Write::write_all(
                    &mut copy,
                    &self.without_other_projects(path, fs::read(&source)?),
                )?;
                copy.set_modified(source.metadata()?.modified()?)?;
            }
        }
        Ok(mounts)
    }

    /// An agent may keep what it knows of every project, with their MCP servers' keys, in one file of settings.
    fn without_other_projects(&self, path: &str, content: Vec<u8>) -> Vec<u8> {
        let Some(key) = self.project_tables.get(path) else { return content };
        let Ok(mut json) = serde_json::from_slice::<Value>(&content) else { return content };
        let Some(projects) = json.get_mut(key).and_then(Value::as_object_mut) else {
            return content;
        };
        projects.retain(|path, _| self.job.dir.starts_with(path));
        json.to_string().into()
    }

    /// Gives the host the tokens that the agent has refreshed, unless the host's have changed meanwhile.
    pub(super) fn return_logins(&self) {
        let seed = self.channel().join("seed");
        let read = |dir: &Path, path: &str| {
            serde_json::from_str::<Value>(&files::read_beneath(dir, path).ok()?.0).ok()
        };
        let give_back = |path: &str| -> Option<()> {
            let (seeded, theirs, real) = (
                read(&seed, path)?,
                read(&private_home(&self.session_dir), path)?,
                self.real(path).canonicalize().ok()?,
            );
            let mut merged = serde_json::from_slice::<Value>(&fs::read(&real).ok()?)
                .ok()
                .filter(|ours| *ours == seeded)?;
            take_tokens(&mut merged, &theirs);
            for file in [real, seed.join(path)].iter().filter(|_| merged != seeded) {
                let new = file.with_extension("agents-new");
                serde_json::to_writer(private_file(&new, true).ok()?, &merged).ok()?;
                fs::rename(new, file).ok()?;
            }
            Some(())
        };
        self.needs.logins.iter().for_each(|path| _ = give_back(path));
    }
}

/// Only values that a refresh changes are taken, and only in places that exist: a login file can also name servers and commands.
fn take_tokens(ours: &mut Value, theirs: &Value) {
    for (key, value) in ours.as_object_mut().into_iter().flatten() {
        let (key, new) = (key.to_lowercase(), &theirs[key]);
        let is_refreshed =
            ["token", "access", "refresh", "expir"].iter().any(|word| key.contains(word))
                && !["url", "uri", "endpoint"].iter().any(|word| key.contains(word));
        match (&*value, new) {
            (Value::Object(_), _) => take_tokens(value, new),
            (Value::String(_), Value::String(_)) | (Value::Number(_), Value::Number(_))
                if is_refreshed =>
            {
                *value = new.clone()
            }
            _ => {}
        }
    }
}
