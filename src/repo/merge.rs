//! Merges a worktree's branch into the checkout that it was made from: whole, or not at all.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::half_written::Changes;
use super::{Git, Worktree, raw, submodules};

/// Makes a commit and spares the user's files, whatever the settings.
const CAREFUL_MERGE: &str =
    "merge --commit --no-squash --no-edit --no-autostash --no-overwrite-ignore";
/// `git merge-tree` exits with this if there are conflicts.
const CONFLICTS: i32 = 1;
const MAX_NAMES_BYTES: u64 = 1 << 20;
const MAX_NAMED_CONFLICTS: usize = 20;

/// A merge that is known to have no conflict. It holds all that is needed to undo it halfway.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Merge {
    pub branch: String,
    /// The branch that it goes into.
    pub target: String,
    /// The commits at the tips of the two.
    theirs: String,
    ours: String,
    /// The files as they will be.
    tree: String,
    /// Those of the files that it changes in which the user had changes.
    changed_before: BTreeSet<String>,
}

impl Merge {
    /// Tries the merge without touching any file.
    pub fn plan(worktree: &Worktree, main: &Git, own: &Git) -> Result<Merge> {
        let branch = worktree.branch.clone();
        let theirs = worktree.collect(main, own)?;
        let target = main.branch()?.context("the main checkout is on no branch")?;
        let target = target.strip_prefix("refs/heads/").unwrap_or(&target).to_owned();
        match main.unfinished_command()? {
            Some("merge") => bail!("the main checkout is in the middle of another merge"),
            Some(command) => bail!("the main checkout is in the middle of `git {command}`"),
            None => {}
        }
        let ours = main.head()?;
        let is_merged = main.holds(&["merge-base", "--is-ancestor", &theirs, &ours])?;
        ensure!(!is_merged, "{target} already has all of {branch}");

        let args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", &ours, &theirs];
        let trial = main.finish(&args, &[], MAX_NAMES_BYTES)?;
        let printed = String::from_utf8_lossy(&trial.stdout);
        let mut lines = printed.lines();
        let tree = lines.next().unwrap_or_default().to_owned();
        if trial.status.code() == Some(CONFLICTS) && super::is_hash(&tree) {
            let files: Vec<&str> = lines.take(MAX_NAMED_CONFLICTS).collect();
            let name_there = worktree.offer(own, &target, &ours)?;
            bail!(
                "{branch} conflicts with {target} in {}; nothing was changed. Ask the agent to \
                 merge {name_there} first",
                files.join(" ")
            );
        }
        ensure!(trial.status.success(), super::git::complaint(&args, &trial));
        let changed_before = Changes::between(main, &ours, &tree)?.uncommitted(main)?;
        Ok(Merge { branch, target, theirs, ours, tree, changed_before })
    }

    pub fn carry_out(&self, main: &Git) -> Result<()> {
        let message = format!("Merge branch '{}'", self.branch);
        let mut args = Vec::new();
        if raw::between(main, &self.ours, &self.tree)?.iter().any(|file| file.path == ".lfsconfig")
        {
            // Git LFS would ask a server of the agent's choice for any content that it lacks.
            args.extend(["-c", "lfs.url=file:///dev/null"]);
        }
        args.extend(CAREFUL_MERGE.split_whitespace().chain(["-m", &message, &self.theirs]));
        let error = match main.run(&args) {
            Ok(_) if self.is_complete(&main.uncancellable())? => return Ok(()),
            Ok(_) => anyhow!("git made no merge commit"),
            Err(error) => error,
        };
        match self.settle(&main.uncancellable()) {
            // Only what follows the commit was cut off, such as a `post-merge` hook.
            Ok(true) => Ok(()),
            Ok(false) => Err(error.context("nothing was merged")),
            Err(stuck) => Err(error.context(format!("the merge is left halfway ({stuck:#})"))),
        }
    }

    /// After the merge. Returns what the user has yet to do.
    pub fn update_submodules(&self, main: &Git) -> Vec<String> {
        submodules::follow(&main.uncancellable(), &self.ours, &self.tree)
    }

    /// Like [`Self::settle`], where the user may have worked in the checkout since.
    pub fn settle_later(&self, main: &Git) -> Result<bool> {
        let main = &main.uncancellable();
        ensure!(
            !self.is_noted(main)? || self.is_staged(main)?,
            "{} is in the middle of the merge of {}, and has other changes staged; commit them, or \
             drop them with `git merge --abort`",
            main.dir.display(),
            self.branch
        );
        self.settle(main)
    }

    /// Undoes the merge if it stands halfway. Returns whether it is complete.
    fn settle(&self, main: &Git) -> Result<bool> {
        if self.is_noted(main)? {
            main.run(&["merge", "--abort"])?;
        } else if main.head()? == self.ours {
            if self.is_staged(main)? {
                // Git was ended in the `pre-merge-commit` hook, before it had noted the merge.
                main.run(&["reset", "--quiet", "--merge"])?;
            }
            let changes = Changes::between(main, &self.ours, &self.tree)?;
            changes.take_back(main, &self.changed_before)?;
        }
        self.is_complete(main)
    }

    fn is_complete(&self, main: &Git) -> Result<bool> {
        main.holds(&["merge-base", "--is-ancestor", &self.theirs, "HEAD"])
    }

    fn is_noted(&self, main: &Git) -> Result<bool> {
        Ok(main.commit("MERGE_HEAD")?.as_ref() == Some(&self.theirs))
    }

    fn is_staged(&self, main: &Git) -> Result<bool> {
        main.holds(&["diff-index", "--quiet", "--cached", &self.tree, "--"])
    }
}
