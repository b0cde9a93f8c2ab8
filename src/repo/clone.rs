//! A repository that borrows another's objects, and sees the same files as that does.
//!
//! `git clone --shared` borrows nothing from a shallow repository, cannot check a partial one out,
//! and leaves the ignore rules and the sparse patterns behind. So we put the clone together.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::settings::{self, IGNORE_KEY, Setting, UserSettings};
use super::storage::Storage;
use super::{Git, Needs, names, submodules};
use crate::base::files;

const COMMIT_HOOKS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];
const SPARSE_KEYS: [&str; 3] = ["core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse"];
const EXECUTABLE: u32 = 0o111;
const FILE_MODE: u32 = 0o666;

/// The making of one worktree's clones.
pub(super) struct Cloning {
    /// They are for a sandbox.
    pub private: bool,
    pub needs: Needs,
}

/// One clone.
struct Target<'a> {
    source: Storage<'a>,
    git: Git,
    /// Its path in the worktree. Empty for the outermost.
    path: &'a str,
}

impl Cloning {
    /// Clones `main` into `dir`, on a branch of `main`'s. As after `git clone`, the branches of
    /// `main` are those of the remote `origin`.
    pub fn outermost(&mut self, main: &Git, dir: PathBuf, branch: &str) -> Result<()> {
        let target = Target { source: Storage::of(main)?, git: main.at(dir), path: "" };
        let reference = format!("refs/heads/{branch}");
        let tracking = vec![
            Setting::new(format!("branch.{branch}.remote"), "origin"),
            Setting::new(format!("branch.{branch}.merge"), &reference),
        ];
        self.init(&target, tracking)?;
        target.copy_references("refs/heads/", "refs/remotes/origin/")?;
        let git = &target.git;
        if let Some(current) = main.branch()? {
            let current = current.replacen("refs/heads/", "refs/remotes/origin/", 1);
            git.run(&["symbolic-ref", "refs/remotes/origin/HEAD", &current])?;
        }
        git.run(&["symbolic-ref", "HEAD", &reference])?;
        git.run(&["update-ref", &reference, &format!("refs/remotes/origin/{branch}")])?;
        target.check_out()
    }

    /// Fills the submodules of a new checkout from those that `main` has checked out. `top` is as
    /// in [`Target::path`].
    pub fn submodules(&mut self, main: &Git, own: &Git, top: &str) -> Result<()> {
        let pointers = submodules::pointers(own)?;
        let sources = if pointers.is_empty() { Vec::new() } else { submodules::checked_out(main)? };
        for (path, source) in sources {
            let Some(pointer) = pointers.get(&path) else { continue };
            let dir = own.path(&path);
            // A sparse checkout may leave its folder out, and a hook may have filled it.
            let is_real = dir.canonicalize().is_ok_and(|real| real == dir);
            let is_empty = is_real && dir.read_dir().is_ok_and(|mut files| files.next().is_none());
            if !is_empty {
                continue;
            }
            let name = Path::new(top).join(&path).display().to_string();
            if source.commit(pointer)?.is_none() {
                self.needs.warnings.push(format!(
                    "the submodule {name} stays empty, as yours lacks its commit; run `git \
                     submodule update`"
                ));
                continue;
            }
            let target = Target { source: Storage::of(&source)?, git: own.at(dir), path: &name };
            self.init(&target, Vec::new())?;
            target.copy_references("refs/remotes/", "refs/remotes/")?;
            target.git.run(&["update-ref", "--no-deref", "HEAD", pointer])?;
            target.check_out()?;
            // A linked worktree shares its settings with the user's checkout.
            if own.dir.join(".git").is_dir() {
                own.run(&["config", "--add", "submodule.active", &format!(":(literal){path}")])?;
            }
            self.submodules(&source, &target.git, &name)?;
        }
        Ok(())
    }

    /// Makes the repository, with no commit checked out.
    fn init(&mut self, target: &Target, more_settings: Vec<Setting>) -> Result<()> {
        let Target { source, git, .. } = target;
        let format = source.git.run(&["rev-parse", "--show-object-format"])?;
        git.run(&["init", "--quiet", "--template=", &format!("--object-format={format}")])?;
        // Tools that install a hook expect its folder.
        files::create_dir_beneath(&git.dir, ".git/hooks".as_ref())?;

        if self.private {
            self.needs.add_repository(source)?;
        }
        let mut borrowed = Vec::new();
        for folder in source.object_folders()?.usable {
            borrowed.extend([folder.as_os_str().as_bytes(), b"\n"].concat());
        }
        ensure!(
            !borrowed.is_empty(),
            "a sandbox may have changed where {} keeps its objects",
            source.git.dir.display()
        );
        target.add_file("objects/info/alternates", &borrowed)?;
        target.add_file("shallow", &source.read(&source.common.join("shallow"))?)?;
        let sparse = source.read(&source.git_dir.join("info/sparse-checkout"))?;
        target.add_file("info/sparse-checkout", &sparse)?;
        target
            .add_file("info/attributes", &source.read(&source.common.join("info/attributes"))?)?;
        // The user's file may depend on where the repository is, so its rules come along.
        let own_rules = source.read(&source.common.join("info/exclude"))?;
        target.add_file("info/exclude", &[self.ignore_rules(source)?, own_rules].join(&b'\n'))?;

        let settings = [self.settings(target), self.remotes(source), more_settings].concat();
        let config = [source.read(&git.dir.join(".git/config"))?, settings::to_config(&settings)];
        files::replace_beneath(&git.dir, ".git/config".as_ref(), &config.concat())?;
        target.copy_references("refs/tags/", "refs/tags/")
    }

    fn ignore_rules(&mut self, source: &Storage) -> Result<Vec<u8>> {
        let git = source.git;
        let Some(setting) = source.setting(IGNORE_KEY).filter(|setting| setting.is_local) else {
            return Ok(UserSettings::read(&git.dir, git.env())?.ignore);
        };
        let file = setting.outside_file(&git.home()).unwrap_or(git.path(&setting.value));
        self.needs.trusted_file(git, &file).map_or(Ok(Vec::new()), |file| source.read(&file))
    }

    fn settings(&mut self, Target { source, path, .. }: &Target) -> Vec<Setting> {
        let place = if path.is_empty() { String::new() } else { format!(" of {path}") };
        // A file whose content was never downloaded stays a pointer, as it is in the source.
        let mut settings = vec![Setting::new("lfs.skipDownloadErrors", "true")];
        for setting in &source.settings {
            // Such a filter has its keys or its program where a clone does not.
            match setting.filter().filter(|(name, _)| setting.is_local && *name != "lfs") {
                Some((name, _)) => self.needs.warn(format!(
                    "the filter {name}{place} does not run in the worktree, so its files are \
                     committed as they are"
                )),
                None if setting.is_carried() || SPARSE_KEYS.contains(&setting.key.as_str()) => {
                    settings.push(setting.clone());
                }
                None => {}
            }
        }
        let hooks = source.hooks_folder();
        if !self.private {
            settings.push(Setting::new("core.hooksPath", names::of_path(&hooks)));
            return settings;
        }
        for hook in COMMIT_HOOKS {
            let mode = hooks.join(hook).metadata().map_or(0, |file| file.permissions().mode());
            if mode & EXECUTABLE != 0 {
                self.needs
                    .warn(format!("the hook {hook}{place} does not run in the sandbox's clone"));
            }
        }
        settings
    }

    /// A sandbox does not get the addresses of the remotes, which may hold credentials.
    fn remotes(&self, source: &Storage) -> Vec<Setting> {
        if !self.private {
            let is_remote =
                |setting: &&Setting| setting.is_local && setting.key.starts_with("remote.");
            return source.settings.iter().filter(is_remote).cloned().collect();
        }
        let mut settings = vec![
            Setting::new("remote.origin.url", names::of_path(&source.git.dir)),
            Setting::new("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"),
        ];
        settings
            .extend(source.is_partial().then(|| Setting::new("remote.origin.promisor", "true")));
        settings
    }
}

impl Target<'_> {
    /// To the repository's own folder. Git takes an empty `shallow` for a shallow repository.
    fn add_file(&self, name: &str, content: &[u8]) -> Result<()> {
        if !content.is_empty() {
            let path = Path::new(".git").join(name);
            files::create_beneath(&self.git.dir, &path, FILE_MODE)?.write_all(content)?;
        }
        Ok(())
    }

    fn copy_references(&self, from: &str, to: &str) -> Result<()> {
        let listed =
            self.source.git.run(&["for-each-ref", "--format=%(refname) %(objectname)", from])?;
        let create = |line: &str| Some(format!("create {to}{}\n", line.strip_prefix(from)?));
        let commands: String = listed.lines().filter_map(create).collect();
        let git = self.git.clone().without_hooks();
        git.feed(&["update-ref", "--stdin"], names::to_os(&commands).as_bytes())?;
        Ok(())
    }

    fn check_out(&self) -> Result<()> {
        // With its own folder, Git LFS would link to the source's objects, and so share them.
        let folder = names::of_path(&self.source.lfs_folder());
        let reset = ["-c", &format!("lfs.storage={folder}"), "reset", "--quiet", "--hard"];
        self.git.clone().without_hooks().run(&reset)?;
        Ok(())
    }
}
