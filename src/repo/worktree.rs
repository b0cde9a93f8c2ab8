//! A branch and checkout of a session's own: making it, bringing its work home, and removing it.

use std::fs;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Git;
use crate::base::files;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    /// The checkout that it was made from.
    pub main: PathBuf,
    pub dir: PathBuf,
    pub branch: String,
    /// A clone that shares only objects, read-only. A sandbox gets this, so that it cannot write the main repository.
    pub private: bool,
}

impl Worktree {
    /// `main` must be allowed to write in the parent of `dir`.
    pub fn create(main: &Git, dir: PathBuf, name: &str, private: bool) -> Result<Worktree> {
        let base = main.head().context("a worktree needs a git repository with a commit")?;
        let stem = format!("agents/{}", super::slug(name));
        let taken =
            main.run(&["for-each-ref", "--format=%(refname:short)", "refs/heads/agents/"])?;
        let branch = [stem.clone()]
            .into_iter()
            .chain((2..).map(|n| format!("{stem}-{n}")))
            .find(|branch| taken.lines().all(|other| other != branch))
            .unwrap_or(stem);
        // In a private clone's main repository, the branch keeps the objects that they share from being pruned.
        main.run(&["branch", &branch, &base])?;
        let path = dir.to_string_lossy();
        let made = match private {
            true => {
                main.run(&["clone", "--quiet", "--shared", "--branch", &branch, "--", ".", &path])
            }
            false => main.run(&["worktree", "add", "--quiet", "--", &path, &branch]),
        };
        made.inspect_err(|_| _ = main.run(&["branch", "-D", &branch]))?;
        Ok(Worktree { main: main.dir.clone(), dir, branch, private })
    }

    /// Copies files that git does not carry, such as `.env`.
    pub fn copy_in(&self, main: &Git, globs: &[globset::Glob]) -> Result<()> {
        let globs = globset::GlobSet::new(globs)?;
        let found = if globs.is_empty() {
            Vec::new()
        } else {
            main.paths(&["ls-files", "--others", "-z"])?
        };
        for path in found.iter().filter(|path| globs.is_match(path)) {
            let (Ok(mut source), target) =
                (files::open_beneath(&self.main, path.as_ref()), self.dir.join(path))
            else {
                continue;
            };
            ensure!(
                !target.ancestors().take_while(|part| *part != self.dir).any(Path::is_symlink),
                "cannot copy {path} through a link"
            );
            fs::create_dir_all(target.parent().unwrap_or(&self.dir))?;
            let mut copy = fs::File::options()
                .write(true)
                .create_new(true)
                .mode(source.metadata()?.permissions().mode())
                .open(target)?;
            std::io::copy(&mut source, &mut copy)?;
        }
        Ok(())
    }

    /// Commits that no other branch of the main repository has, and files that are not committed.
    pub fn unsaved(&self, main: &Git, own: &Git) -> Result<(usize, usize)> {
        let others = main.run(&[
            "for-each-ref",
            "--format=^%(objectname) %(refname)",
            "refs/heads",
            "refs/remotes",
        ])?;
        let is_own = |line: &&str| line.ends_with(&format!(" refs/heads/{}", self.branch));
        let others: String = others
            .lines()
            .filter(|line| !is_own(line))
            .flat_map(|line| [line.split(' ').next().unwrap_or_default(), "\n"])
            .collect();
        let branch = format!("refs/heads/{}", self.branch);
        let (git, tips): (_, &[&str]) = match (self.dir.exists(), self.private) {
            (false, _) => (main, &[&branch]),
            (true, true) => (own, &["HEAD", "--branches", "refs/stash"]),
            (true, false) => (own, &["HEAD", &branch]),
        };
        let commits = git.bytes(
            &[&["rev-list", "--count", "--ignore-missing", "--stdin"], tips].concat(),
            others.as_bytes(),
            100,
        )?;
        let files = if self.dir.exists() { own.uncommitted()?.len() } else { 0 };
        Ok((String::from_utf8_lossy(&commits).trim().parse()?, files))
    }

    /// The commit that the session has reached, made known to the main repository.
    fn collect(&self, main: &Git, own: &Git) -> Result<String> {
        let (head, files) = (own.head()?, own.uncommitted()?.len());
        ensure!(
            files == 0,
            "its work is not committed (changed or untracked files: {files}); commit it first"
        );
        if self.private && main.run(&["merge-base", "--is-ancestor", &head, &self.branch]).is_err()
        {
            // A bundle is plain data, where a fetch would run git on the host in the sandbox's repository.
            let known = main
                .run(&["for-each-ref", "--format=^%(objectname)", "refs/heads"])?
                .lines()
                .filter(|line| line[1..] != head)
                .flat_map(|line| [line, "\n"])
                .collect::<String>();
            let file = self.dir.with_file_name("work.bundle");
            if main.run(&["cat-file", "-e", &head]).is_err() {
                fs::write(
                    &file,
                    own.bytes(
                        &[
                            "bundle",
                            "create",
                            "--quiet",
                            "-",
                            "--ignore-missing",
                            "--stdin",
                            "HEAD",
                        ],
                        known.as_bytes(),
                        2 << 30,
                    )?,
                )?;
                main.clone().also(&file, false).run(&[
                    "-c",
                    "transfer.fsckObjects=true",
                    "fetch",
                    "--quiet",
                    "--no-tags",
                    "--no-recurse-submodules",
                    &file.to_string_lossy(),
                    "HEAD",
                ])?;
            }
            main.run(&["branch", "--force", &self.branch, &head])?;
        }
        Ok(head)
    }

    /// Returns the branch that it was merged into.
    pub fn merge(&self, main: &Git, own: &Git) -> Result<String> {
        let head = self.collect(main, own)?;
        let target = main
            .run(&["symbolic-ref", "--quiet", "--short", "HEAD"])
            .context("the main checkout is on no branch")?;
        ensure!(
            main.run(&["rev-parse", "--quiet", "--verify", "MERGE_HEAD"]).is_err(),
            "the main checkout is in the middle of another merge"
        );
        ensure!(
            main.run(&["merge-base", "--is-ancestor", &head, "HEAD"]).is_err(),
            "{target} already has all of {}",
            self.branch
        );
        // Tried without touching any file first.
        if let Err(conflict) =
            main.run(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "HEAD", &head])
        {
            let files: Vec<String> =
                conflict.to_string().split(' ').skip(3).map(String::from).collect();
            let mut theirs = target.clone();
            if self.private {
                // The clone cannot fetch, but it shares the objects.
                theirs = format!("origin/{target}");
                own.run(&["update-ref", &format!("refs/remotes/{theirs}"), &main.head()?])?;
            }
            bail!(
                "{} conflicts with {target} in {}; nothing was changed. Ask the agent to merge {theirs} first",
                self.branch,
                files.join(" ")
            );
        }
        let merged = main.run(&[
            "merge",
            "--no-edit",
            "--no-autostash",
            "--no-overwrite-ignore",
            "-m",
            &format!("Merge branch '{}'", self.branch),
            &head,
        ]);
        merged.inspect_err(|_| _ = main.run(&["merge", "--abort"])).map(|_| target)
    }

    /// Returns the remote.
    pub fn push(&self, main: &Git, own: &Git) -> Result<String> {
        let head = self.collect(main, own)?;
        ensure!(
            !main.is_confined(),
            "a sandbox could write the main repository's settings, so check them and push {} yourself",
            self.branch
        );
        let remotes = main.run(&["remote"])?;
        let remote = remotes
            .lines()
            .find(|remote| *remote == "origin")
            .or(remotes.lines().next())
            .context("the repository has no remote")?;
        main.run(&["push", "--quiet", "--", remote, &format!("{head}:refs/heads/{}", self.branch)])
            .map(|_| remote.into())
    }

    pub fn remove(&self, main: &Git) -> Result<()> {
        let folder = self.dir.parent().unwrap_or(&self.dir);
        if !self.private {
            _ = main.clone().also(folder, true).run(&[
                "worktree",
                "remove",
                "--force",
                "--force",
                &self.dir.to_string_lossy(),
            ]);
        }
        crate::base::files::remove_tree(folder)
            .with_context(|| format!("cannot delete {}", folder.display()))?;
        _ = main.run(&["branch", "-D", &self.branch]);
        Ok(())
    }
}
