//! A branch and checkout of a session's own: making it, collecting its work, and removing it.

use std::fs;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::clone::Cloning;
use super::submodules::{self, Ignored};
use super::{Git, Needs, Project, names, transfer};
use crate::base::files::{self, remove_tree};
use crate::sandbox::Mount;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    /// The checkout that it was made from.
    pub main: PathBuf,
    pub dir: PathBuf,
    pub branch: String,
    /// A clone that shares only objects, read-only. A sandbox gets this, so that it cannot write
    /// the main repository.
    pub private: bool,
    /// The branch that it was made from and that branch's upstream, as whole references.
    #[serde(default)]
    from: Vec<String>,
}

impl Worktree {
    /// Chooses a free branch, and changes nothing. `dir` must be alone in its parent folder.
    pub fn plan(main: &Git, dir: PathBuf, name: &str, private: bool) -> Result<Worktree> {
        let has_commit = Project::at(&main.dir).is_some() && main.commit("HEAD")?.is_some();
        ensure!(has_commit, "a worktree needs a git repository with a commit");
        let taken = main.run(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?;
        let branch = free_branch(&taken.lines().collect::<Vec<_>>(), name);
        let mut from = Vec::new();
        if let Some(current) = main.branch()? {
            let both =
                main.run(&["for-each-ref", "--format=%(refname)%0a%(upstream)", &current])?;
            from.extend(both.lines().map(String::from));
        }
        Ok(Worktree { main: main.dir.clone(), dir, branch, private, from })
    }

    /// The folder that holds the checkout, and goes with it.
    fn folder(&self) -> &Path {
        self.dir.parent().unwrap_or(&self.dir)
    }

    pub(super) fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// Makes the branch and the checkout. After a failure, [`Self::remove`] takes back what exists.
    /// Returns what a sandbox in it needs.
    pub fn create(&self, main: &Git) -> Result<Needs> {
        files::private_dir(self.folder())?;
        let main = main.with_mount(Mount::same(self.folder(), true));
        // For a private clone, this branch keeps the objects that they share from being pruned.
        main.run(&["branch", "--no-track", "--create-reflog", &self.branch, &main.head()?])?;
        let mut cloning = Cloning { private: self.private, needs: Needs::default() };
        if self.private {
            fs::create_dir(&self.dir)?;
            cloning.outermost(&main, self.dir.clone(), &self.branch)?;
        } else {
            let path = self.dir.to_string_lossy();
            main.run(&["worktree", "add", "--quiet", "--", &path, &self.branch])?;
        }
        cloning.submodules(&main, &main.at(self.dir.clone()), "")?;
        Ok(cloning.needs)
    }

    pub(super) fn require_main(&self) -> Result<()> {
        let main = self.main.display();
        let is_there = Project::at(&self.main).is_some();
        ensure!(is_there, "the repository in {main} was moved or deleted; put it back to go on");
        Ok(())
    }

    /// Fails, with the cause, if git cannot work in it.
    pub fn require_checkout(&self) -> Result<()> {
        let is_there = Project::at(&self.dir).is_some();
        if self.private || !is_there {
            self.require_main()?;
        }
        let Worktree { dir, branch, .. } = self;
        let dir = dir.display();
        match (is_there, self.dir.exists(), self.private) {
            (true, ..) => Ok(()),
            (_, true, _) => bail!("the worktree {dir} has lost its `.git`"),
            (_, _, true) => bail!("the worktree {dir} was deleted, with what was not on {branch}"),
            _ => bail!("the worktree {dir} was deleted; its commits are on {branch}"),
        }
    }

    /// The last commit that it shares with where it came from. `began` is the one that it began on.
    pub fn merge_base(&self, main: &Git, own: &Git, began: &str) -> Result<String> {
        let mut args = vec!["rev-list", "--no-walk", "--ignore-missing"];
        args.extend(self.from.iter().map(String::as_str));
        args.extend(self.from.is_empty().then_some("HEAD"));
        args.push("--");
        let tips = main.run(&args)?;
        let mut args = vec!["merge-base", "HEAD", began];
        args.extend(tips.lines());
        Ok(own.answer(&args)?.unwrap_or(began.into()))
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
        let name = names::to_os(path);
        let Ok(mut source) = files::open_beneath(&self.main, name.as_ref()) else { return Ok(()) };
        let target = self.dir.join(name);
        let mut way_there = target.ancestors().take_while(|part| *part != self.dir);
        ensure!(!way_there.any(Path::is_symlink), "cannot copy {path} through a link");
        fs::create_dir_all(target.parent().unwrap_or(&self.dir))?;
        let mode = source.metadata()?.permissions().mode();
        let mut copy = fs::File::options().write(true).create_new(true).mode(mode).open(target)?;
        std::io::copy(&mut source, &mut copy)?;
        Ok(())
    }

    /// The commit that the session has reached, made known to the main repository.
    pub fn collect(&self, main: &Git, own: &Git) -> Result<String> {
        self.require_main()?;
        self.require_checkout()?;
        let head = own.head()?;
        if let Some(command) = own.unfinished_command()? {
            bail!(
                "its worktree is in the middle of `git {command}`; have the agent finish that first"
            );
        }
        let files = submodules::uncommitted(own, Ignored::Skip)?.len();
        ensure!(
            files == 0,
            "its work is not committed (changed or untracked files: {files}); commit it first"
        );
        transfer::commits(own, main, &[&head], "")?;
        let reference = self.reference();
        if self.private && !main.holds(&["merge-base", "--is-ancestor", &head, &reference])? {
            self.check_branch_is_its_own(main, own)?;
            main.run(&["branch", "--force", "--no-track", &self.branch, &head])?;
        }
        Ok(head)
    }

    /// The user may have committed on the main repository's branch of a private clone.
    fn check_branch_is_its_own(&self, main: &Git, own: &Git) -> Result<()> {
        let Some(tip) = main.commit(&self.reference())? else { return Ok(()) };
        let unseen = ["--max-count=1", &tip, "--not", "HEAD", "--branches"];
        let visited = own.run(&["rev-list", "--walk-reflogs", "HEAD", "--"])?;
        let visited: Vec<String> = visited.lines().map(String::from).collect();
        if own.list_new(&unseen, &visited)?.is_empty() {
            return Ok(());
        }
        let branch = &self.branch;
        let name_there = self.offer(own, branch, &tip)?;
        bail!(
            "{branch} has commits that its clone lacks. Ask the agent to merge {name_there} first"
        )
    }

    /// Returns the name by which the agent can merge a branch of the main repository.
    pub(super) fn offer(&self, own: &Git, branch: &str, tip: &str) -> Result<String> {
        if !self.private {
            return Ok(branch.into());
        }
        // The clone cannot fetch, but it shares the objects.
        own.run(&["update-ref", &format!("refs/remotes/origin/{branch}"), tip])?;
        Ok(format!("origin/{branch}"))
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
        if !self.private {
            // A confined git needs the folder, even to forget a worktree that is gone.
            _ = fs::create_dir(folder);
            let args = ["worktree", "remove", "--force", "--force", &self.dir.to_string_lossy()];
            try_git(&main.with_mount(Mount::same(folder, true)), &args);
        }
        // A look at its changes may still be under way, for which Git LFS writes files.
        let retry = |_| remove_tree(folder);
        remove_tree(folder)
            .or_else(retry)
            .or_else(retry)
            .with_context(|| format!("cannot delete {}", folder.display()))?;
        try_git(&main, &["branch", "-D", &self.branch]);
        Ok(())
    }
}

/// Git keeps branches as files, so none can have the name of a folder of others.
fn free_branch(taken: &[&str], name: &str) -> String {
    let separator = if taken.contains(&"agents") { '-' } else { '/' };
    let stem = format!("agents{separator}{}", super::slug(name));
    let mut branch = stem.clone();
    for number in 2.. {
        if !taken.iter().any(|other| Path::new(other).starts_with(&branch)) {
            break;
        }
        branch = format!("{stem}-{number}");
    }
    branch
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_free_branch_is_neither_a_file_nor_a_folder_of_git() {
        assert_eq!(free_branch(&["main", "agents/fixed"], "fix"), "agents/fix");
        assert_eq!(free_branch(&["agents/fix", "agents/fix-2/old"], "fix"), "agents/fix-3");
        assert_eq!(free_branch(&["agents", "agents-fix"], "fix"), "agents-fix-2");
    }
}
