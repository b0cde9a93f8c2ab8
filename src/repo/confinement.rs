//! What a git may see in a repository that a sandbox could have written.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::settings::{IDENTITY_VARIABLES, UserSettings};
use crate::base::Environment;
use crate::config::Image;
use crate::sandbox::{self, Mount};

/// A confined git's `XDG_CONFIG_HOME`.
const CONFIG_HOME: &str = "/run/agents/config";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
}

#[derive(Clone)]
pub struct Confinement {
    pub(super) mounts: Vec<Mount>,
    /// To run git in, where there is no bubblewrap.
    image: Image,
    /// Holds the copies of the user's settings.
    settings_store: PathBuf,
    /// The copy for this repository, once a command has needed it.
    settings: Arc<OnceLock<PathBuf>>,
}

impl Confinement {
    pub fn new(mounts: Vec<Mount>, image: Image, settings_store: PathBuf) -> Confinement {
        Confinement { mounts, image, settings_store, settings: Arc::default() }
    }

    /// The outermost mount that holds a path. A sandbox cannot have swapped that one for a link.
    pub(super) fn root_of(&self, path: &Path, access: Access) -> Option<&Path> {
        let usable = self.mounts.iter().filter(|mount| mount.writable || access == Access::Read);
        let roots = usable.map(|mount| mount.source.as_path());
        roots.filter(|root| path.starts_with(root)).min_by_key(|root| root.components().count())
    }

    /// The command that runs git in `dir`, up to its arguments.
    pub(super) fn command(&self, dir: &Path, env: &Environment) -> Result<Command> {
        let mut mounts = self.mounts.clone();
        let target = Path::new(CONFIG_HOME).join("git");
        mounts.push(Mount { source: self.settings(dir, env)?.clone(), target, writable: false });
        mounts.sort_by_key(|mount| mount.target.components().count());
        let words = sandbox::confine(&mounts, dir, &self.image, env)?;
        let (program, args) = words.split_first().context("the sandbox has no command")?;

        // Bubblewrap passes its whole environment on. Podman needs the user's, and passes `GIT_*`.
        let mut passed = if program == "bwrap" { env.only(&["PATH"]) } else { env.clone() };
        passed.remove_all(&["GIT_"]);
        passed.extend(&env.only(&IDENTITY_VARIABLES));
        let mut command = passed.command(program);
        let home = format!("HOME={}", env.home().display());
        command.args(args).args(["env", &home, &format!("XDG_CONFIG_HOME={CONFIG_HOME}"), "git"]);
        Ok(command)
    }

    fn settings(&self, dir: &Path, env: &Environment) -> Result<&PathBuf> {
        if let Some(folder) = self.settings.get() {
            return Ok(folder);
        }
        let folder = UserSettings::read(dir, env)?.store(&self.settings_store)?;
        Ok(self.settings.get_or_init(|| folder))
    }
}
