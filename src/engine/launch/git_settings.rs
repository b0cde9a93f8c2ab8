//! Shows a sandbox the user's git settings, as its `~/.config/git`.

use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use anyhow::Result;

use super::Launcher;
use crate::base::Environment;
use crate::base::files::{self, private_dir};
use crate::engine::store::record::Spec;
use crate::repo::UserSettings;
use crate::sandbox::{self, Mount, Run};

const PRIVATE_FILE_MODE: u32 = 0o600;

impl Launcher {
    /// `None` if the user has no git, or has mounted something in that place.
    pub(super) fn git_settings_mount(
        &self,
        spec: &Spec,
        run: &Run,
        host_env: &Environment,
    ) -> Result<Option<Mount>> {
        let moved = run.job.env.get("XDG_CONFIG_HOME").map(PathBuf::from);
        let moved = moved.filter(|folder| folder.is_absolute());
        let target = moved.unwrap_or(host_env.home().join(".config")).join("git");
        let main = spec.worktree.as_ref().map(|worktree| &worktree.main);
        let checkout = main.filter(|main| main.is_dir()).unwrap_or(&run.sandbox.root);
        let is_taken = run.sandbox.mounts.iter().any(|mount| mount.target == target);
        if is_taken || host_env.find_program("git", checkout).is_none() {
            return Ok(None);
        }
        let source = UserSettings::read(checkout, host_env)?.store(&self.projects.git_settings)?;

        // Without this file, `git config --global` would try to write the read-only one. It is old,
        // so that a copy of the user's own, among an agent's preferences, replaces it.
        let home = sandbox::private_home(&run.session_dir);
        private_dir(&home)?;
        if let Ok(new) = files::create_beneath(&home, ".gitconfig".as_ref(), PRIVATE_FILE_MODE) {
            new.set_modified(UNIX_EPOCH)?;
        }
        Ok(Some(Mount { source, target, writable: false }))
    }
}
