//! A branch and checkout of a session's own: making it, collecting its work, and removing it.

use std::fs;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::clone::Cloning;
use super::start::{Source, Start};
use super::submodules::{self, Ignored};
use super::{Git, Needs, Obstacle, Project, names, transfer};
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
    /// What its work is measured against: as a rule the branch that it was made from and that
    /// branch's upstream, as whole references.
    #[serde(default)]
    pub(super) from: Vec<String>,
    /// Set if the user chose one.
    #[serde(default)]
    base: Option<Base>,
    /// Where the branch stood, if the user had it before.
    #[serde(default)]
    pub(super) found_at: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Base {
    /// As the user wrote it.
    name: String,
    /// The last one that it shared with the branch when the worktree was made.
    commit: String,
}

impl Worktree {
    /// Changes nothing. `dir` must be alone in its parent folder.
    pub fn plan(main: &Git, dir: PathBuf, start: &Start, private: bool) -> Worktree {
        let with_commit = |name| Base { name, commit: start.fork_point.clone() };
        Worktree {
            main: main.dir.clone(),
            dir,
            branch: start.branch.clone(),
            private,
            from: start.from.clone(),
            base: start.base.clone().map(with_commit),
            found_at: (start.source == Source::Existing).then(|| start.commit.clone()),
        }
    }

    /// The branch is the user's own, and stays when the worktree goes.
    pub fn keeps_branch(&self) -> bool {
        self.found_at.is_some()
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
    pub fn create(&self, main: &Git, start: &Start) -> Result<Needs> {
        files::private_dir(self.folder())?;
        let main = main.with_mount(Mount::same(self.folder(), true));
        let mut cloning = Cloning { private: self.private, needs: Needs::default() };
        // For a private clone, this branch keeps the objects that they share from being pruned.
        if !self.keeps_branch() {
            main.run(&["branch", "--no-track", "--create-reflog", &self.branch, &start.commit])?;
        }
        if let Source::Remote(upstream) = &start.source
            && let Err(error) = main.run(&["branch", "--set-upstream-to", upstream, &self.branch])
        {
            cloning.needs.warnings.push(format!("{} has no upstream: {error:#}", self.branch));
        }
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
        super::standing::last_shared(own, "HEAD", began, &self.origins(main)?)
    }

    /// Refuses a merge into the main checkout that would bring more than the diff shows: commits
    /// of a base that the checkout's branch, `target`, lacks.
    pub(super) fn check_target(&self, main: &Git, own: &Git, target: &str) -> Result<()> {
        let Some(Base { name, commit }) = &self.base else { return Ok(()) };
        let shared = self.merge_base(main, own, commit)?;
        let is_in = |tip| main.holds(&["merge-base", "--is-ancestor", &shared, tip]);
        ensure!(
            is_in("HEAD")? || is_in("HEAD@{upstream}")?,
            "{} is based on {name}, which has commits that {target} lacks and the diff does not \
             show; nothing was merged. Check out {name} in {} first, or push the branch",
            self.branch,
            self.main.display()
        );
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
        let name = names::to_os(path);
        let Ok(mut source) = files::open_beneath(&self.main, name.as_ref()) else { return Ok(()) };
        let target = self.dir.join(name);
        let mut way_there = target.ancestors().take_while(|part| *part != self.dir);
        ensure!(!way_there.any(Path::is_symlink), "cannot copy {path} through a link");
        // Another branch may track a file that the main checkout does not.
        if target.exists() {
            return Ok(());
        }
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
            bail!(Obstacle::Conflict(format!(
                "its worktree is in the middle of `git {command}`; have the agent finish that first"
            )));
        }
        let files = submodules::uncommitted(own, Ignored::Skip)?.len();
        ensure!(files == 0, Obstacle::Uncommitted { files });
        transfer::commits(own, main, &[&head], "")?;
        let reference = self.reference();
        if self.private && !main.holds(&["merge-base", "--is-ancestor", &head, &reference])? {
            self.check_branch_is_its_own(main, own)?;
            self.check_users_commits_stay(main, own, &head)?;
            main.run(&["branch", "--force", "--no-track", "--create-reflog", &self.branch, &head])?;
        }
        Ok(head)
    }

    /// The commits that [`Self::collect`] has put on the branch.
    pub(super) fn collected(&self, main: &Git) -> Result<Vec<String>> {
        let tips = main.run(&["rev-list", "--walk-reflogs", &self.reference(), "--"])?;
        let mut tips: Vec<String> = tips.lines().map(String::from).collect();
        // The newest comes first, so the last is where a new branch began.
        let count = match &self.found_at {
            Some(found_at) => tips.iter().rposition(|tip| tip == found_at).unwrap_or(tips.len()),
            None => tips.len().saturating_sub(1),
        };
        tips.truncate(count);
        Ok(tips)
    }

    /// A sandbox may add to a branch of the user's, but not rewrite what was on it.
    fn check_users_commits_stay(&self, main: &Git, own: &Git, head: &str) -> Result<()> {
        let Some(found_at) = &self.found_at else { return Ok(()) };
        let Some(tip) = main.commit(&self.reference())? else { return Ok(()) };
        let is_in = |tip| main.holds(&["merge-base", "--is-ancestor", found_at, tip]);
        // The user may have rewritten it too.
        if is_in(head)? || !is_in(&tip)? {
            return Ok(());
        }
        let branch = &self.branch;
        let name_there = self.offer(own, branch, &tip)?;
        bail!(
            "its clone has dropped or rewritten commits that {branch} had before. Ask the agent \
             to merge {name_there} first"
        )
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

    /// Deletes the checkout and a branch that was made for it, or as much of them as exists.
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
        if !self.keeps_branch() {
            try_git(&main, &["branch", "-D", &self.branch]);
        }
        Ok(())
    }
}
