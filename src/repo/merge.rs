//! Merges a worktree's branch into the checkout that it was made from: whole, or not at all.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::fork::{self, Fork, Summary};
use super::half_written::Changes;
use super::{Git, Worktree, markers, name_some, names, raw, submodules};

/// Makes a commit and spares the user's files, whatever the settings.
const CAREFUL_MERGE: &str =
    "merge --commit --no-squash --no-edit --no-autostash --no-overwrite-ignore";
/// Stages the files, with the same care.
const CAREFUL_SQUASH: &str = "merge --squash --no-commit --ff --no-autostash --no-overwrite-ignore";

/// What keeps a commit, merge or push from happening, where a client can offer the way out.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("its work is not committed (changed or untracked files: {files}); commit it first")]
    Uncommitted { files: usize },
    #[error("{0}")]
    Conflict(String),
}

pub enum MergeKind {
    Plain,
    /// As one commit. An empty message is made from those of the branch.
    Squash(String),
}

/// A merge that is known to have no conflict. It holds all that is needed to undo it halfway.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Merge {
    pub branch: String,
    /// The branch that it goes into.
    pub target: String,
    /// The commit that git is to merge, and the one at the tip of the target.
    theirs: String,
    ours: String,
    /// The files as they will be.
    tree: String,
    /// Those of the files that it changes in which the user had changes.
    changed_before: BTreeSet<String>,
    #[serde(default)]
    squash: Option<Squash>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Squash {
    message: String,
    /// The last of the commits in it.
    last: String,
}

impl Squash {
    /// A message of one line takes the place of the title alone.
    fn new(message: &str, Summary { title, body }: Summary, last: &str) -> Squash {
        let trailer = fork::trailer(last);
        let mut parts = match message.trim() {
            "" => vec![title.as_str(), &body],
            whole if whole.contains('\n') => vec![whole],
            title => vec![title, &body],
        };
        parts.retain(|part| !part.is_empty());
        parts.push(&trailer);
        Squash { message: parts.join("\n\n") + "\n", last: last.into() }
    }
}

impl Merge {
    /// Tries the merge without touching any file. `theirs` is from [`Worktree::collect`].
    pub fn plan(
        worktree: &Worktree,
        main: &Git,
        own: &Git,
        theirs: &str,
        kind: &MergeKind,
    ) -> Result<Merge> {
        let branch = worktree.branch.clone();
        let theirs = theirs.to_owned();
        let target = main.branch()?.context("the main checkout is on no branch")?;
        let target = target.strip_prefix("refs/heads/").unwrap_or(&target).to_owned();
        match main.unfinished_command()? {
            Some("merge") => bail!("the main checkout is in the middle of another merge"),
            Some(command) => bail!("the main checkout is in the middle of `git {command}`"),
            None => {}
        }
        let ours = main.head()?;
        let fork = Fork::of(main, &theirs, &ours)?;
        let trial = fork.trial()?;
        ensure!(!trial.is_needless, "{target} already has all of {branch}");
        worktree.check_target(main, own, &target)?;
        if !trial.conflicts.is_empty() {
            let name_there = worktree.offer(own, &target, &ours)?;
            bail!(Obstacle::Conflict(format!(
                "{branch} conflicts with {target} in {}; nothing was changed. Ask the agent to \
                 merge {name_there} first",
                name_some(&trial.conflicts)
            )));
        }
        let tree = trial.tree;
        let marked = markers::added(main, &ours, &tree)?;
        if !marked.is_empty() {
            bail!(Obstacle::Conflict(format!(
                "{branch} adds conflict markers to {}; nothing was changed. Ask the agent to \
                 resolve them first",
                name_some(&marked)
            )));
        }

        let changed_before = Changes::between(main, &ours, &tree)?.uncommitted(main)?;
        let mut merge = Merge { branch, target, theirs, ours, tree, changed_before, squash: None };
        if let MergeKind::Squash(message) = kind {
            merge.check_can_squash(main)?;
            merge.squash = Some(Squash::new(message, fork.summary(&merge.branch)?, &merge.theirs));
        }
        if fork.follows_a_squash() {
            merge.theirs = merge.commit_as_tried(main)?;
        }
        Ok(merge)
    }

    fn check_can_squash(&self, main: &Git) -> Result<()> {
        let is_empty = raw::between(main, &self.ours, &self.tree)?.is_empty();
        ensure!(!is_empty, "{} changes no file, so there is nothing to squash", self.branch);
        let staged: Vec<String> = raw::staged(main)?.into_iter().map(|file| file.path).collect();
        ensure!(
            staged.is_empty(),
            "the main checkout has staged changes to {}, which the squash would take along; commit \
             or unstage them first",
            name_some(&staged)
        );
        Ok(())
    }

    /// The merge commit, for git to fast-forward to where it would not find these files itself.
    fn commit_as_tried(&self, main: &Git) -> Result<String> {
        let message = self.message();
        let mut args = vec!["commit-tree", "-p", &self.ours, "-p", &self.theirs, "-m", &message];
        let signs = main.answer(&["config", "--type=bool", "commit.gpgSign"])?;
        if signs.as_deref() == Some("true") && self.squash.is_none() {
            args.push("--gpg-sign");
        }
        args.push(&self.tree);
        main.run(&args)
    }

    fn message(&self) -> String {
        format!("Merge branch '{}'", self.branch)
    }

    pub fn is_squash(&self) -> bool {
        self.squash.is_some()
    }

    pub fn carry_out(&self, main: &Git) -> Result<()> {
        let error = match self.run_git(main) {
            Ok(()) if self.is_complete(&main.uncancellable())? => return Ok(()),
            Ok(()) => anyhow!("git made no merge commit"),
            Err(error) => error,
        };
        match self.settle(&main.uncancellable()) {
            // Only what follows the commit was cut off, such as a `post-merge` hook.
            Ok(true) => Ok(()),
            Ok(false) => Err(error.context("nothing was merged")),
            Err(stuck) => Err(error.context(format!("the merge is left halfway ({stuck:#})"))),
        }
    }

    fn run_git(&self, main: &Git) -> Result<()> {
        let message = self.message();
        let mut args = Vec::new();
        if raw::between(main, &self.ours, &self.tree)?.iter().any(|file| file.path == ".lfsconfig")
        {
            // Git LFS would ask a server of the agent's choice for any content that it lacks.
            args.extend(["-c", "lfs.url=file:///dev/null"]);
        }
        let Some(squash) = &self.squash else {
            args.extend(CAREFUL_MERGE.split_whitespace().chain(["-m", &message, &self.theirs]));
            return main.run(&args).map(drop);
        };
        args.extend(CAREFUL_SQUASH.split_whitespace().chain([self.theirs.as_str()]));
        main.run(&args)?;
        let commit = ["commit", "--quiet", "--cleanup=whitespace", "--file=-"];
        main.feed(&commit, &names::to_os(&squash.message).into_encoded_bytes()).map(drop)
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
                // Git notes no squash, and a merge only after the `pre-merge-commit` hook.
                main.run(&["reset", "--quiet", "--merge"])?;
            } else if self.is_squash() {
                self.check_is_not_staged_in_part(main)?;
            }
            let changes = Changes::between(main, &self.ours, &self.tree)?;
            changes.take_back(main, &self.changed_before)?;
        }
        self.is_complete(main)
    }

    fn is_complete(&self, main: &Git) -> Result<bool> {
        let Some(Squash { last, .. }) = &self.squash else {
            return main.holds(&["merge-base", "--is-ancestor", &self.theirs, "HEAD"]);
        };
        // A hook may have changed either the message or the files.
        let is_named = fork::squashes(main, "HEAD", &self.ours)?.iter().any(|(_, it)| it == last);
        let args = ["--no-commit-header", "--format=%T", "HEAD"];
        let trees = main.list_new(&args, std::slice::from_ref(&self.ours))?;
        Ok(is_named || trees.lines().any(|tree| tree == self.tree))
    }

    /// The user or a hook may have staged more since, which a reset would destroy.
    fn check_is_not_staged_in_part(&self, main: &Git) -> Result<()> {
        let staged = raw::staged(main)?;
        let squashed = raw::between(main, &self.ours, &self.tree)?;
        let paths: BTreeSet<&String> = squashed.iter().map(|file| &file.path).collect();
        ensure!(
            !staged.iter().any(|file| paths.contains(&file.path)),
            "{} has the squash of {} staged, and has other changes staged too; commit them, or \
             drop them with `git reset --merge`",
            main.dir.display(),
            self.branch
        );
        Ok(())
    }

    fn is_noted(&self, main: &Git) -> Result<bool> {
        Ok(main.commit("MERGE_HEAD")?.as_ref() == Some(&self.theirs))
    }

    fn is_staged(&self, main: &Git) -> Result<bool> {
        main.holds(&["diff-index", "--quiet", "--cached", &self.tree, "--"])
    }
}
