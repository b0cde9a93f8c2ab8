//! Tells what a session has committed on its branch from what it found there or merged in.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::blame::{COMMIT_FORMAT, Commit};
use super::blobs::Entry;
use super::standing::last_shared;
use super::{Git, Worktree, raw};

const MAX_COMMITS: &str = "--max-count=10000";
/// Each costs two runs of git.
const MAX_SOURCES: usize = 50;
/// How a reflog tells of a commit that was made there. A rebase also notes where it starts.
const MADE_HERE: &str = concat!(
    r"--grep-reflog=^(commit|cherry-pick|revert|am",
    r"|[^:]*\((pick|reword|edit|squash|fixup|continue)\):)"
);

/// Where and when a session began.
pub struct Beginning {
    pub commit: String,
    /// In seconds since 1970.
    pub time: i64,
}

/// A path at which a branch differs from its base.
#[derive(Debug)]
pub struct Changed {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

pub struct OwnWork {
    pub head: String,
    /// The last commit that it shares with where it came from.
    pub base: String,
    /// Those that the session made, newest first.
    pub commits: Vec<Commit>,
    /// The commits of others that it builds on.
    sources: Vec<String>,
}

impl Worktree {
    /// History is read in `git`, which has `head`. After [`Self::collect`] that can be `main`,
    /// whose view no sandbox can bend.
    pub fn own_work(
        &self,
        main: &Git,
        own: &Git,
        git: &Git,
        head: &str,
        began: &Beginning,
    ) -> Result<OwnWork> {
        let mut shared = self.origins(main)?;
        shared.extend(main.commit("HEAD")?);
        let base = last_shared(git, head, &began.commit, &shared)?;
        shared.push(began.commit.clone());
        shared.extend(self.found_at.clone());

        let listed = git.list_new(&[&COMMIT_FORMAT[..], &[MAX_COMMITS, head]].concat(), &shared)?;
        let new: Vec<Commit> = listed.split('\n').filter_map(Commit::parse).collect();
        shared.extend(self.other_branches(main)?);
        let only_here = git.list_new(&[MAX_COMMITS, head], &shared)?;
        let only_here: HashSet<&str> = only_here.lines().collect();
        let reflog = ["rev-list", "--walk-reflogs", "--ignore-missing", "--extended-regexp"];
        let made_here = own.run(&[&reflog[..], &[MADE_HERE, "HEAD", "--"]].concat())?;
        let made_here: HashSet<&str> = made_here.lines().collect();

        // A commit that was picked, or applied from a handoff, keeps the time of its author.
        let is_own = |commit: &&Commit| {
            let hash = commit.hash.as_str();
            commit.authored >= began.time && (only_here.contains(hash) || made_here.contains(hash))
        };
        let commits: Vec<Commit> = new.iter().filter(is_own).cloned().collect();
        // A sandbox can give a commit any time, and write any reflog.
        let sources = if self.private {
            sources_of(head, new.iter().filter(|it| only_here.contains(it.hash.as_str())))
        } else {
            sources_of(head, commits.iter())
        };
        Ok(OwnWork { head: head.into(), base, commits, sources })
    }

    /// Their tips. A private clone cannot fetch, so what a remote has of its branch is its own.
    fn other_branches(&self, main: &Git) -> Result<Vec<String>> {
        let list = ["for-each-ref", "--format=%(objectname) %(refname)"];
        let listed = main.run(&[&list[..], &["refs/heads", "refs/remotes"]].concat())?;
        let reference = self.reference();
        let ending = format!("/{}", self.branch);
        let is_own = |name: &str| name == reference || (self.private && name.ends_with(&ending));
        let references = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(references.filter(|(_, name)| !is_own(name)).map(|(hash, _)| hash.into()).collect())
    }
}

/// The commits just outside of some that lead up to `head`.
fn sources_of<'a>(head: &'a str, commits: impl Iterator<Item = &'a Commit> + Clone) -> Vec<String> {
    let mut seen: HashSet<&str> = commits.clone().map(|commit| commit.hash.as_str()).collect();
    let parents = commits.flat_map(|commit| &commit.parents).map(String::as_str);
    let outside = [head].into_iter().chain(parents).filter(|hash| seen.insert(hash));
    outside.take(MAX_SOURCES).map(String::from).collect()
}

impl OwnWork {
    pub fn changes(&self, git: &Git) -> Result<Vec<Changed>> {
        let changed = |raw::Difference { path, old, new }| Changed {
            path,
            old: Entry::of(old),
            new: Entry::of(new),
        };
        Ok(raw::between(git, &self.base, &self.head)?.into_iter().map(changed).collect())
    }

    /// The paths of those changes that came with the commits of others, just as they are.
    pub fn inherited(&self, git: &Git, changes: &[&Changed]) -> Result<BTreeSet<String>> {
        let mut inherited = BTreeSet::new();
        for source in self.sources.iter().filter(|it| **it != self.base && !changes.is_empty()) {
            let Some(fork) = git.answer(&["merge-base", &self.base, source])? else { continue };
            for raw::Difference { path, new, .. } in raw::between(git, &fork, source)? {
                let new = Entry::of(new);
                if changes.iter().any(|change| change.path == path && change.new == new) {
                    inherited.insert(path);
                }
            }
        }
        Ok(inherited)
    }
}
