//! What git in a sandbox needs from outside of its checkout.
//!
//! A repository names these paths itself. Once a sandbox could write it, only those count that its
//! confined git already sees: the ones that it named before.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::settings::{self, ATTRIBUTES_KEY, IGNORE_KEY, Setting};
use super::storage::Storage;
use super::{Git, changes, submodules};
use crate::base::files::expand_home;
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
        self.add_repository(&storage)?;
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

    pub(super) fn add_repository(&mut self, storage: &Storage) -> Result<()> {
        let folders = storage.object_folders()?;
        // A folder that `lfs.storage` names has other projects' files too.
        let mut lfs = storage.lfs_object_folders()?;
        lfs.retain(|lfs| {
            folders.usable.iter().any(|git| git.with_file_name("lfs/objects") == *lfs)
        });
        for folder in folders.usable.into_iter().chain(lfs) {
            self.add(Mount::same(folder, false));
        }
        for (source, target) in folders.detours {
            let mount = Mount { source, target, writable: false };
            if storage.git.may_mount(&mount) && !mount.target.starts_with(&storage.git.dir) {
                // With only a `..` on the way, the two are one place, which takes one mount.
                let is_one_place = !mount.target.ancestors().any(Path::is_symlink);
                self.mounts.retain(|other| !is_one_place || other.target != mount.source);
                self.add(mount);
            }
        }
        self.warn_of_users_settings(storage)?;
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

    fn warn_of_users_settings(&mut self, storage: &Storage) -> Result<()> {
        let env = storage.git.env();
        // A confined git sees only the settings that were carried.
        let all = settings::list(&Git::new(&storage.git.dir, env))?;
        if let Some(Setting { value, .. }) = settings::last(&all, "lfs.storage")
            && changes::read(storage.git, ".gitattributes")
                .is_ok_and(|(text, _)| text.contains("=lfs"))
        {
            self.warn(format!(
                "Git LFS in the sandbox cannot reach your lfs.storage, {value}, so it lacks older \
                 content, and keeps new content in .git/lfs"
            ));
        }
        let home = env.home();
        for setting in all.iter().filter(|setting| !setting.is_local) {
            let Some((name, "clean" | "smudge" | "process")) = setting.filter() else { continue };
            let mut words =
                setting.value.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
            let program = words.next().and_then(|word| env.find_program(word, "/".as_ref()));
            let mut files = program.into_iter().chain(words.map(|word| expand_home(word, &home)));
            if name != "lfs" && files.any(|file| file.starts_with(&home)) {
                self.warn(format!(
                    "the filter {name} runs a program in your home, which a sandboxed git may lack"
                ));
            }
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
