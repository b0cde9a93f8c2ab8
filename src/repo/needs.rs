//! What git in a sandbox needs from outside of its checkout.
//!
//! A repository names these paths itself. Once a sandbox could write it, only those count that its
//! confined git already sees: the ones that it named before.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::settings::{ATTRIBUTES_KEY, IGNORE_KEY};
use super::storage::Storage;
use super::{Git, submodules};
use crate::base::text::printable;
use crate::sandbox::Mount;

const MAX_WARNING_CHARS: usize = 500;

#[derive(Debug, Default)]
pub struct Needs {
    /// All are read-only.
    pub mounts: Vec<Mount>,
    /// On what cannot come along.
    pub warnings: Vec<String>,
}

impl Needs {
    /// For a sandbox that works in the user's own checkout, and sees `mounted` already.
    pub fn of_checkout(git: &Git, mounted: &[Mount]) -> Result<Needs> {
        let is_mounted = |path: &Path| mounted.iter().any(|mount| path.starts_with(&mount.source));
        let mut needs = Needs::default();
        let common = Storage::of(git)?.common;
        if !is_mounted(&common) {
            let folder = common.display();
            needs.warn(format!(
                "git does not work in the sandbox, as the repository is in {folder}; add --worktree"
            ));
            return Ok(needs);
        }
        needs.add_checkout(git)?;
        needs.mounts.retain(|mount| !is_mounted(&mount.target));
        Ok(needs)
    }

    fn add_checkout(&mut self, git: &Git) -> Result<()> {
        let storage = Storage::of(git)?;
        self.add_objects(&storage)?;
        for key in [IGNORE_KEY, ATTRIBUTES_KEY] {
            let setting = storage.setting(key).filter(|setting| setting.is_local);
            if let Some(target) = setting.and_then(|setting| setting.outside_file(&git.home()))
                && let Some(source) = self.trusted_file(git, &target)
            {
                self.add(Mount { source, target, writable: false });
            }
        }
        submodules::checked_out(git)?.iter().try_for_each(|(_, git)| self.add_checkout(git))
    }

    pub(super) fn add_objects(&mut self, storage: &Storage) -> Result<()> {
        let folders = storage.object_folders()?;
        for folder in folders.usable.into_iter().chain(storage.lfs_object_folders()?) {
            self.add(Mount::same(folder, false));
        }
        for folder in &folders.hidden {
            self.warn_of_hidden(folder);
        }
        if storage.is_partial() {
            self.warn(
                "git in the sandbox has only those files of a partial clone that you fetched",
            );
        }
        Ok(())
    }

    /// The real path of a file that the repository names, if there is one that may be read.
    pub(super) fn trusted_file(&mut self, git: &Git, file: &Path) -> Option<PathBuf> {
        let real = file.canonicalize().ok().filter(|real| real.is_file())?;
        if !git.may_see(&real) {
            self.warn_of_hidden(file);
            return None;
        }
        Some(real)
    }

    fn add(&mut self, mount: Mount) {
        if !self.mounts.contains(&mount) {
            self.mounts.push(mount);
        }
    }

    fn warn_of_hidden(&mut self, path: &Path) {
        self.warn(format!(
            "git does without {}, since an earlier sandbox may have named it in the repository",
            path.display()
        ));
    }

    pub(super) fn warn(&mut self, warning: impl AsRef<str>) {
        let warning = printable(warning.as_ref(), MAX_WARNING_CHARS);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
