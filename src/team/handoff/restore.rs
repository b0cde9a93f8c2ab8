//! Applies a handoff's patches to a checkout, and takes them back if the launch then fails.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Handoff, MAX_PATH_CHARS, TIME_AND_SUBJECT};
use crate::base::text::printable;
use crate::repo::{Git, is_hash};

/// A launch runs it through direnv, whichever the agent.
const DIRENV_FILE: &str = ".envrc";
const MAX_GIT_OUTPUT: u64 = 1 << 20;
/// How far back a handoff's last commit is looked for.
const MAX_COMMITS_SEARCHED: &str = "--max-count=500";
const SHORT_HASH_CHARS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Checkout {
    Existing,
    /// It was made for this pickup, so it may be moved to the commit that the patches need.
    NewWorktree,
}

/// What a restore did to a checkout. It is stored, so that a later server can undo it too.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "undo it if the launch fails"]
pub struct Restored {
    pub warnings: Vec<String>,
    /// The commit that a new worktree was moved to, if the handoff did not apply where it stood.
    pub new_base: Option<String>,
    head_before: String,
    head_after: String,
    /// Empty if no uncommitted work was applied.
    #[serde(with = "as_base64")]
    applied_work: Vec<u8>,
    protected: ProtectedPaths,
}

impl Restored {
    /// Puts the checkout back as it was. The user's own changes stay.
    pub fn undo(self, git: &Git) -> Result<()> {
        let git = git.uncancellable().without_hooks();
        self.take_back(&git).context("the handoff's changes are still in the checkout")
    }

    fn take_back(&self, git: &Git) -> Result<()> {
        ensure!(git.head()? == self.head_after, "it has moved to another commit meanwhile");
        if !self.applied_work.is_empty() {
            let reverse = ["apply", "--reverse", "--whitespace=nowarn"];
            self.protected.apply(git, &reverse, &self.applied_work)?;
        }
        // A reset also unstages the user's files, so there is none without need.
        if self.head_after != self.head_before {
            git.run(&["reset", "--quiet", "--keep", &self.head_before])?;
        }
        Ok(())
    }
}

/// What would be run as soon as the agent starts. A pickup leaves it as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct ProtectedPaths(Vec<String>);

impl ProtectedPaths {
    fn new(runs_at_start: &[String]) -> ProtectedPaths {
        ProtectedPaths([runs_at_start, &[DIRENV_FILE.into()]].concat())
    }

    fn contains(&self, path: &str) -> bool {
        self.0.iter().any(|protected| Path::new(path).starts_with(protected))
    }

    /// Runs `git apply` or `git am` on all of a patch but these paths.
    fn apply(&self, git: &Git, command: &[&str], patch: &[u8]) -> Result<()> {
        let exclude = |path| [format!("--exclude={path}"), format!("--exclude={path}/*")];
        let excluded: Vec<String> = self.0.iter().flat_map(exclude).collect();
        let mut args = command.to_vec();
        args.extend(excluded.iter().map(String::as_str));
        git.bytes(&args, patch, MAX_GIT_OUTPUT)?;
        Ok(())
    }
}

impl Handoff {
    /// Applies what the checkout lacks, except to the paths that agents run at their start: all of
    /// it, or nothing.
    pub fn restore(
        &self,
        git: &Git,
        runs_at_start: &[String],
        checkout: Checkout,
    ) -> Result<Restored> {
        let error = match self.restore_here(git, runs_at_start) {
            Err(error) if checkout == Checkout::NewWorktree => error,
            outcome => return outcome,
        };
        let Some(start) = self.own_commit(git) else { return Err(error) };
        let head_before = git.head()?;
        git.run(&["reset", "--quiet", "--keep", start])?;
        let mut restored = self.restore_here(git, runs_at_start)?;
        restored.head_before = head_before;
        restored.new_base = Some(start.into());
        restored.warnings.push(format!(
            "the handoff does not apply to your last commit, so the worktree starts from \
             {start:.SHORT_HASH_CHARS$}"
        ));
        Ok(restored)
    }

    /// The commit that it was made on, else that its commits were, if the repository has that.
    fn own_commit(&self, git: &Git) -> Option<&str> {
        let is_here = |hash: &&str| is_hash(hash) && matches!(git.commit(hash), Ok(Some(_)));
        [self.position.head.as_str(), &self.position.base].into_iter().find(is_here)
    }

    fn restore_here(&self, git: &Git, runs_at_start: &[String]) -> Result<Restored> {
        let protected = ProtectedPaths::new(runs_at_start);
        let has_commits = self.commits_are_in(git)?;
        let check = ["apply", "--reverse", "--check"];
        let has_work = self.work.is_empty()
            || (has_commits && protected.apply(git, &check, &self.work).is_ok());
        let commits: &[u8] = if has_commits { &[] } else { &self.commits };
        let work: &[u8] = if has_work { &[] } else { &self.work };

        let touched = &paths_in(git, commits)? | &paths_in(git, work)?;
        let mut clashes = git.uncommitted()?;
        clashes.retain(|path| touched.contains(path));
        ensure!(
            clashes.is_empty(),
            "you have changes in {}, which the handoff changes too; add --worktree, or commit them",
            clashes.join(", ")
        );
        let warning = |path| {
            format!("{path} was not restored, as agents run it; review it in the handoff's patch")
        };
        let warnings =
            touched.iter().filter(|path| protected.contains(path)).map(warning).collect();

        let head_before = git.head()?;
        if !commits.is_empty() {
            self.apply_commits(git, &protected)?;
        }
        // From here on the checkout has changed, so a cancellation must not cut the steps short.
        let git = &git.uncancellable();
        let mut restored = Restored {
            warnings,
            new_base: None,
            head_before,
            head_after: git.head()?,
            applied_work: Vec::new(),
            protected,
        };
        if !work.is_empty()
            && let Err(error) =
                restored.protected.apply(git, &["apply", "--whitespace=nowarn"], work)
        {
            restored.undo(git)?;
            bail!(
                "the handoff's work does not apply here, so nothing was changed; it was made on \
                 branch {}, and --worktree starts from there. {error}",
                printable(&self.position.branch, MAX_PATH_CHARS)
            );
        }
        restored.applied_work = work.to_vec();
        Ok(restored)
    }

    /// Whether the checkout has its commits: as they were made, or from an earlier pickup.
    fn commits_are_in(&self, git: &Git) -> Result<bool> {
        let head = &self.position.head;
        if self.commits.is_empty()
            || (is_hash(head) && git.holds(&["merge-base", "--is-ancestor", head, "HEAD"])?)
        {
            return Ok(true);
        }
        let recent = git.run(&["log", MAX_COMMITS_SEARCHED, TIME_AND_SUBJECT])?;
        Ok(recent.lines().any(|commit| commit == self.position.last))
    }

    fn apply_commits(&self, git: &Git, protected: &ProtectedPaths) -> Result<()> {
        let is_in_am = |git: &Git| git.holds(&["am", "--show-current-patch=raw"]);
        ensure!(!is_in_am(git)?, "the checkout is in the middle of `git am`");
        let am = ["am", "--quiet", "--keep-cr", "--whitespace=nowarn", "--3way"];
        let Err(error) = protected.apply(git, &am, &self.commits) else { return Ok(()) };
        // This fails too if `am` never began, and then there is nothing to take back.
        let git = &git.uncancellable();
        if let Err(abort) = git.run(&["am", "--abort"])
            && is_in_am(git)?
        {
            bail!("the handoff's commits do not apply here; run `git am --abort`. {abort}");
        }
        bail!(
            "the handoff's commits do not apply here, so nothing was changed; they start from {}, \
             as --worktree would. {error}",
            printable(&self.position.base, SHORT_HASH_CHARS)
        );
    }
}

/// The files that a patch changes.
fn paths_in(git: &Git, patch: &[u8]) -> Result<BTreeSet<String>> {
    if patch.is_empty() {
        return Ok(BTreeSet::new());
    }
    let listed = git
        .bytes(&["apply", "--numstat", "-z"], patch, MAX_GIT_OUTPUT)
        .context("the handoff's patch is damaged")?;
    // Each entry is the lines added, the lines removed and the path, with tabs between.
    let path = |entry: &str| entry.splitn(3, '\t').nth(2).map(String::from);
    Ok(String::from_utf8_lossy(&listed).split_terminator('\0').filter_map(path).collect())
}

/// A patch need not be UTF-8.
mod as_base64 {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        STANDARD.decode(String::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}
