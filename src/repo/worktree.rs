//! A branch and checkout of a session's own: making it, collecting its work, and removing it.

use std::fs;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Git;
use crate::base::files::{self, remove_tree};
use crate::sandbox::Mount;

const MAX_BUNDLE: u64 = 2 << 30;
const MAX_NUMBER_BYTES: u64 = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    /// The checkout that it was made from.
    pub main: PathBuf,
    pub dir: PathBuf,
    pub branch: String,
    /// A clone that shares only objects, read-only. A sandbox gets this, so that it cannot write
    /// the main repository.
    pub private: bool,
}

/// What removing a worktree would destroy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UnmergedWork {
    /// Those that no other branch of the main repository has.
    pub commits: usize,
    /// Those that are changed or untracked.
    pub files: usize,
}

impl Worktree {
    /// Chooses a free branch, and changes nothing. `dir` must be alone in its parent folder.
    pub fn plan(main: &Git, dir: PathBuf, name: &str, private: bool) -> Result<Worktree> {
        let has_commit = main.commit("HEAD")?.is_some();
        ensure!(has_commit, "a worktree needs a git repository with a commit");
        let taken = main.run(&["for-each-ref", "--format=%(refname)", "refs/heads/agents/"])?;
        let stem = format!("agents/{}", super::slug(name));
        let mut branch = stem.clone();
        for number in 2.. {
            if taken.lines().all(|other| other.strip_prefix("refs/heads/") != Some(&branch)) {
                break;
            }
            branch = format!("{stem}-{number}");
        }
        Ok(Worktree { main: main.dir.clone(), dir, branch, private })
    }

    /// The folder that holds the checkout, and goes with it.
    fn folder(&self) -> &Path {
        self.dir.parent().unwrap_or(&self.dir)
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// Makes the branch and the checkout. After a failure, [`Self::remove`] takes back what exists.
    pub fn create(&self, main: &Git) -> Result<()> {
        files::private_dir(self.folder())?;
        let main = main.with_mount(Mount::same(self.folder(), true));
        // For a private clone, this branch keeps the objects that they share from being pruned.
        main.run(&["branch", &self.branch, "HEAD"])?;
        let path = self.dir.to_string_lossy();
        if self.private {
            main.run(&[
                "clone",
                "--quiet",
                "--shared",
                "--branch",
                &self.branch,
                "--",
                ".",
                &path,
            ])?;
        } else {
            main.run(&["worktree", "add", "--quiet", "--", &path, &self.branch])?;
        }
        Ok(())
    }

    /// Copies files that git does not carry, such as `.env`.
    pub fn copy_in(&self, main: &Git, globs: &[globset::Glob]) -> Result<()> {
        if globs.is_empty() {
            return Ok(());
        }
        let globs = globset::GlobSet::new(globs)?;
        for path in main.paths(&["ls-files", "--others", "-z"])? {
            if globs.is_match(&path) {
                self.copy_file(&path)?;
            }
        }
        Ok(())
    }

    fn copy_file(&self, path: &str) -> Result<()> {
        // A link that leads out of the checkout is left behind.
        let Ok(mut source) = files::open_beneath(&self.main, path.as_ref()) else { return Ok(()) };
        let target = self.dir.join(path);
        let mut way_there = target.ancestors().take_while(|part| *part != self.dir);
        ensure!(!way_there.any(Path::is_symlink), "cannot copy {path} through a link");
        fs::create_dir_all(target.parent().unwrap_or(&self.dir))?;
        let mode = source.metadata()?.permissions().mode();
        let mut copy = fs::File::options().write(true).create_new(true).mode(mode).open(target)?;
        std::io::copy(&mut source, &mut copy)?;
        Ok(())
    }

    pub fn unmerged_work(&self, main: &Git, own: &Git) -> Result<UnmergedWork> {
        let reference = self.reference();
        let format = "--format=^%(objectname) %(refname)";
        let mut other_tips = String::new();
        for line in main.run(&["for-each-ref", format, "refs/heads", "refs/remotes"])?.lines() {
            if let Some((excluded, name)) = line.split_once(' ')
                && name != reference
            {
                other_tips += &format!("{excluded}\n");
            }
        }
        let count_commits = |git: &Git, tips: &[&str]| -> Result<usize> {
            let args = [&["rev-list", "--count", "--ignore-missing", "--stdin"], tips].concat();
            let count = git.bytes(&args, other_tips.as_bytes(), MAX_NUMBER_BYTES)?;
            Ok(String::from_utf8_lossy(&count).trim().parse()?)
        };
        if !self.dir.exists() {
            return Ok(UnmergedWork { commits: count_commits(main, &[&reference])?, files: 0 });
        }
        let commits = if self.private {
            count_commits(own, &["HEAD", "--branches", "refs/stash"])?
        } else {
            count_commits(own, &["HEAD", &reference])?
        };
        Ok(UnmergedWork { commits, files: own.uncommitted()?.len() })
    }

    /// The commit that the session has reached, made known to the main repository.
    pub fn collect(&self, main: &Git, own: &Git) -> Result<String> {
        let head = own.head()?;
        let files = own.uncommitted()?.len();
        ensure!(
            files == 0,
            "its work is not committed (changed or untracked files: {files}); commit it first"
        );
        if self.private && !main.holds(&["merge-base", "--is-ancestor", &head, &self.branch])? {
            if !main.holds(&["cat-file", "-e", &head])? {
                self.fetch_by_bundle(main, own)?;
            }
            main.run(&["branch", "--force", &self.branch, &head])?;
        }
        Ok(head)
    }

    /// A bundle is plain data, where a fetch would run git on the host in the sandbox's repository.
    fn fetch_by_bundle(&self, main: &Git, own: &Git) -> Result<()> {
        let known = main.run(&["for-each-ref", "--format=^%(objectname)", "refs/heads"])? + "\n";
        let create = ["bundle", "create", "--quiet", "-", "--ignore-missing", "--stdin", "HEAD"];
        let file = self.folder().join("work.bundle");
        fs::write(&file, own.bytes(&create, known.as_bytes(), MAX_BUNDLE)?)?;
        let checked_fetch = ["-c", "transfer.fsckObjects=true", "fetch", "--quiet", "--no-tags"];
        let source = ["--no-recurse-submodules", &file.to_string_lossy(), "HEAD"];
        main.with_mount(Mount::same(&file, false)).run(&[&checked_fetch[..], &source].concat())?;
        Ok(())
    }

    /// Pushes a commit from [`Self::collect`] as the worktree's branch. Returns the remote.
    pub fn push(&self, main: &Git, commit: &str) -> Result<String> {
        ensure!(
            !main.is_confined(),
            "a sandbox could write the main repository's settings, so check them and push {} \
             yourself",
            self.branch
        );
        let remotes = main.run(&["remote"])?;
        let origin = remotes.lines().find(|remote| *remote == "origin");
        let remote = origin.or(remotes.lines().next()).context("the repository has no remote")?;
        let refspec = format!("{commit}:{}", self.reference());
        let args = ["push", "--quiet", "--", remote, &refspec];
        let finished = main.finish(&args, &[], u64::MAX).with_context(|| {
            format!("the push did not finish, so {remote} may lack {}; push again", self.branch)
        })?;
        ensure!(finished.status.success(), super::git::complaint(&args, &finished));
        Ok(remote.into())
    }

    /// Deletes the checkout and the branch, or as much of them as exists.
    pub fn remove(&self, main: &Git) -> Result<()> {
        let main = main.uncancellable();
        let folder = self.folder();
        // Git may have forgotten the worktree, or the main repository may be gone. Neither keeps
        // the files from being deleted.
        let try_git = |git: &Git, args: &[&str]| {
            if let Err(error) = git.run(args) {
                tracing::info!("while removing a worktree: {error:#}");
            }
        };
        if !self.private && folder.exists() {
            let args = ["worktree", "remove", "--force", "--force", &self.dir.to_string_lossy()];
            try_git(&main.with_mount(Mount::same(folder, true)), &args);
        }
        remove_tree(folder).with_context(|| format!("cannot delete {}", folder.display()))?;
        try_git(&main, &["branch", "-D", &self.branch]);
        Ok(())
    }
}
