//! Applies a handoff's patches to a checkout, and takes them back if the launch then fails.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::protected::ProtectedPaths;
use super::{Handoff, MAX_PATH_CHARS, TIME_AND_SUBJECT, lfs_pointers};
use crate::base::text::printable;
use crate::repo::{Git, is_hash, lfs, name_some, submodules, touched};

const APPLY: [&str; 2] = ["apply", "--whitespace=nowarn"];
/// Keeps each message and each file as it is, whatever the user's settings.
const AM: &str = "\
    am --quiet --3way --whitespace=nowarn --keep-cr --keep-non-patch --empty=keep --no-scissors \
    --no-message-id";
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
            let reverse = [&APPLY[..], &["--reverse"]].concat();
            self.protected.apply(git, &reverse, &self.applied_work)?;
        }
        // A reset also unstages the user's files, so there is none without need.
        if self.head_after != self.head_before {
            let stuck = move_to(git, &self.head_after, &self.head_before)?;
            ensure!(stuck.is_empty(), stuck.join("; "));
        }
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
        let outcome = self.restore_here(git, runs_at_start);
        if checkout == Checkout::Existing {
            return outcome;
        }
        let restored =
            outcome.or_else(|error| self.restore_on_own_commit(git, runs_at_start, error))?;
        lfs::copy_linked_objects(git)?;
        Ok(restored)
    }

    /// `error` says why it does not apply where the checkout stands.
    fn restore_on_own_commit(
        &self,
        git: &Git,
        runs_at_start: &[String],
        error: anyhow::Error,
    ) -> Result<Restored> {
        let Some(start) = self.own_commit(git) else { return Err(error) };
        let head_before = git.head()?;
        let notes = move_to(git, &head_before, start)?;
        let mut restored = self.restore_here(git, runs_at_start)?;
        restored.warnings.extend(notes);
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
        let without_content = self.provide_lfs_content(git)?;
        let in_commits = paths_in(git, &self.commits)?;
        let in_work = paths_in(git, &self.work)?;
        let mut protected = ProtectedPaths::among(in_commits.union(&in_work), runs_at_start);
        protected.add(&without_content);
        let has_commits = self.commits_are_in(git)?;
        let check = [&APPLY[..], &["--reverse", "--check"]].concat();
        let has_work = self.work.is_empty()
            || (has_commits && protected.apply(git, &check, &self.work).is_ok());
        let commits: &[u8] = if has_commits { &[] } else { &self.commits };
        let work: &[u8] = if has_work { &[] } else { &self.work };

        let touched = in_commits.into_iter().filter(|_| !has_commits);
        let touched = touched.chain(in_work.into_iter().filter(|_| !has_work));
        let (spared, written): (BTreeSet<_>, _) =
            touched.partition(|path| protected.contains(path));
        let clashes = touched::in_use(git, &written)?;
        ensure!(
            clashes.is_empty(),
            "you have changes in {}, which the handoff changes too; add --worktree, or commit them",
            name_some(&clashes)
        );
        let warning = |path: &String| {
            let reason = if without_content.contains(path) {
                "its content is in Git LFS, and neither the handoff nor you have it"
            } else if super::protected::steers_launches(path) {
                "every launch goes by it; review it in the handoff's patch"
            } else {
                "agents run it; review it in the handoff's patch"
            };
            format!("{} was not restored, as {reason}", printable(path, MAX_PATH_CHARS))
        };
        let mut warnings: Vec<String> = spared.iter().map(warning).collect();

        let head_before = git.head()?;
        if !commits.is_empty() {
            self.apply_commits(git, commits, &protected, &written)?;
        }
        // From here on the checkout has changed, so a cancellation must not cut the steps short.
        let git = &git.uncancellable();
        let head_after = git.head()?;
        warnings.extend(submodules::follow(git, &head_before, &head_after));
        let applied_work = Vec::new();
        let mut restored =
            Restored { warnings, new_base: None, head_before, head_after, applied_work, protected };
        if let Err(error) = apply_work(git, work, &restored.protected) {
            let stuck = format!("the handoff's work does not apply here ({error})");
            touched::put_back(git, &written)
                .with_context(|| format!("{stuck}; see `git status`"))?;
            restored.undo(git).context(stuck)?;
            bail!(
                "the handoff's work does not apply here, so nothing was changed; it was made on \
                 branch {}, and --worktree starts from there. {error}",
                printable(&self.position.branch, MAX_PATH_CHARS)
            );
        }
        restored.applied_work = work.to_vec();
        Ok(restored)
    }

    /// Gives Git LFS the content that came along. Returns the files for which it still has none.
    fn provide_lfs_content(&self, git: &Git) -> Result<BTreeSet<String>> {
        let pointers = lfs_pointers(&self.commits, &self.work);
        let mut without_content = BTreeSet::new();
        if pointers.is_empty() {
            return Ok(without_content);
        }
        let objects = lfs::Objects::of(git)?;
        for (path, pointer) in pointers {
            match (objects.open(&pointer), self.lfs.get(&pointer)) {
                (Some(_), _) => {}
                (None, Some(content)) => objects.add(&pointer, &content[..])?,
                (None, None) => _ = without_content.insert(path),
            }
        }
        Ok(without_content)
    }

    /// Whether the checkout has its commits: as they were made, or from an earlier pickup.
    fn commits_are_in(&self, git: &Git) -> Result<bool> {
        let head = &self.position.head;
        if self.commits.is_empty()
            || (is_hash(head) && git.holds(&["merge-base", "--is-ancestor", head, "HEAD"])?)
        {
            return Ok(true);
        }
        let recent = git.run(&["log", MAX_COMMITS_SEARCHED, TIME_AND_SUBJECT, "HEAD", "--"])?;
        Ok(recent.lines().any(|commit| commit == self.position.last))
    }

    fn apply_commits(
        &self,
        git: &Git,
        commits: &[u8],
        protected: &ProtectedPaths,
        written: &BTreeSet<String>,
    ) -> Result<()> {
        if let Some(command) = git.unfinished_command()? {
            bail!("the checkout is in the middle of `git {command}`");
        }
        let am: Vec<&str> = AM.split_whitespace().collect();
        let Err(error) = protected.apply(git, &am, commits) else { return Ok(()) };
        let git = &git.uncancellable();
        let taken_back = touched::put_back(git, written).and_then(|()| {
            // If `am` never began, there is nothing to take back.
            if git.unfinished_command()?.is_some() {
                git.run(&["am", "--abort"])?;
            }
            Ok(())
        });
        if let Err(stuck) = taken_back {
            bail!(
                "the handoff's commits do not apply here ({error}); run `git am --abort`. {stuck}"
            );
        }
        bail!(
            "the handoff's commits do not apply here, so nothing was changed; they start from {}, \
             as --worktree would. {error}",
            printable(&self.position.base, SHORT_HASH_CHARS)
        );
    }
}

fn apply_work(git: &Git, work: &[u8], protected: &ProtectedPaths) -> Result<()> {
    if work.is_empty() {
        return Ok(());
    }
    if let Some(folder) = touched::missing_submodule(git, &paths_in(git, work)?)? {
        let folder = printable(&folder, MAX_PATH_CHARS);
        bail!("It changes the submodule {folder}; run `git submodule update --init --recursive`");
    }
    protected.apply(git, &APPLY, work)
}

/// Returns a line on each submodule that could not follow.
fn move_to(git: &Git, head: &str, commit: &str) -> Result<Vec<String>> {
    git.run(&["reset", "--quiet", "--keep", commit, "--"])?;
    Ok(submodules::follow(git, head, commit))
}

/// The files that a patch changes. Git is asked, since it is git that will write them.
pub(super) fn paths_in(git: &Git, patch: &[u8]) -> Result<BTreeSet<String>> {
    if patch.is_empty() {
        return Ok(BTreeSet::new());
    }
    let args = [&APPLY[..], &["--numstat", "-z", "--allow-empty"]].concat();
    let listed = git.feed(&args, patch).context("the handoff's patch is damaged")?;
    // Each entry is the lines added, the lines removed and the path, with tabs between.
    let path = |entry: &str| entry.splitn(3, '\t').nth(2).map(String::from);
    Ok(listed.split_terminator('\0').filter_map(path).collect())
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
