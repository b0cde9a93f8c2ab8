//! Where a repository keeps its own files and its objects.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::settings::{self, Setting};
use super::{Git, names};

/// Git follows a chain of borrowing this far.
const MAX_BORROWING_DEPTH: usize = 5;
const MAX_FILE_BYTES: u64 = 16 << 20;

pub(super) struct Storage<'a> {
    pub git: &'a Git,
    /// The checkout's own folder, and the one that all worktrees share.
    pub git_dir: PathBuf,
    pub common: PathBuf,
    pub settings: Vec<Setting>,
}

/// The folders of objects that a repository reads: its own, and then those that it borrows.
#[derive(Default)]
pub(super) struct ObjectFolders {
    pub usable: Vec<PathBuf>,
    /// Those that a confined git cannot see. A sandbox may have named them.
    pub hidden: Vec<PathBuf>,
    /// Those of `usable` that are named with a link or a `..` on the way, each with that name.
    pub detours: Vec<(PathBuf, PathBuf)>,
}

impl Storage<'_> {
    pub fn of(git: &Git) -> Result<Storage<'_>> {
        let common =
            git.path(&git.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"])?);
        Ok(Storage { git, git_dir: git.git_dir()?, common, settings: settings::list(git)? })
    }

    pub fn setting(&self, key: &str) -> Option<&Setting> {
        settings::last(&self.settings, key)
    }

    /// One of git's small files. Empty if there is none.
    pub fn read(&self, file: &Path) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        let read = |file: std::fs::File| file.take(MAX_FILE_BYTES).read_to_end(&mut content);
        match self.git.open(file).and_then(read) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            outcome => _ = outcome.with_context(|| format!("cannot read {}", file.display()))?,
        }
        Ok(content)
    }

    pub fn object_folders(&self) -> Result<ObjectFolders> {
        let mut folders = ObjectFolders::default();
        let mut named = vec![self.common.join("objects")];
        for _ in 0..=MAX_BORROWING_DEPTH {
            // Git goes on without a folder that is gone.
            let with_real = |name: PathBuf| Some((name.canonicalize().ok()?, name));
            for (folder, name) in std::mem::take(&mut named).into_iter().filter_map(with_real) {
                if !self.git.may_see(&folder) {
                    folders.hidden.push(folder);
                } else if !folders.usable.contains(&folder) {
                    let list = names::to_text(&self.read(&folder.join("info/alternates"))?);
                    let lines =
                        list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
                    named.extend(lines.map(|line| folder.join(names::to_os(line))));
                    let is_relative = folders.usable.iter().any(|other| name.starts_with(other));
                    if name != folder && !is_relative {
                        folders.detours.push((folder.clone(), name));
                    }
                    folders.usable.push(folder);
                }
            }
        }
        Ok(folders)
    }

    /// The folder of Git LFS, which need not exist.
    pub fn lfs_folder(&self) -> PathBuf {
        self.common.join(self.setting("lfs.storage").map_or("lfs", |setting| &setting.value))
    }

    /// Git LFS looks for an object beside each folder of git's own objects too.
    pub fn lfs_object_folders(&self) -> Result<Vec<PathBuf>> {
        let beside = self.object_folders()?.usable.into_iter().map(|git| git.with_file_name("lfs"));
        let mut folders = Vec::new();
        for lfs in [self.lfs_folder()].into_iter().chain(beside) {
            if let Ok(folder) = lfs.join("objects").canonicalize()
                && self.git.may_see(&folder)
                && !folders.contains(&folder)
            {
                folders.push(folder);
            }
        }
        Ok(folders)
    }

    /// It fetches some objects only when they are needed.
    pub fn is_partial(&self) -> bool {
        let marks_it = |Setting { key, value, .. }: &Setting| {
            key == "extensions.partialclone" || (key.ends_with(".promisor") && value == "true")
        };
        self.settings.iter().any(marks_it)
    }

    pub fn hooks_folder(&self) -> PathBuf {
        let named = self.setting("core.hookspath").filter(|setting| setting.value != "/dev/null");
        named.map_or(self.common.join("hooks"), |setting| {
            setting.outside_file(&self.git.home()).unwrap_or(self.git.dir.join(&setting.value))
        })
    }
}
