//! A branch beside the one that it is to go into: what it has that the other lacks, and what a
//! merge would come to.
//!
//! Git keeps no link from a squash to the commits in it. So our squashes name the last of those in
//! a trailer, which is stored at the same moment as the commit, and outlasts a rebase.

use anyhow::{Result, ensure};

use super::own_commit::OwnCommit;
use super::{Git, is_hash, names, trace_commit};

const TRAILER: &str = "Squashed-from: ";
/// `git merge-tree` exits with this if there are conflicts.
const CONFLICTS: i32 = 1;
const MAX_NAMES_BYTES: u64 = 1 << 20;
const MAX_LISTED_SUBJECTS: usize = 200;
/// Always the same, so that a second look adds no object. Git walks the newest commits first.
const TRIAL_UNIX_SECONDS: i64 = 4_102_444_800;

pub(super) struct Fork<'a> {
    git: &'a Git,
    head: String,
    target: String,
    /// Those that the target has neither as they are nor in a squash, newest first.
    commits: Vec<String>,
    /// The last commit in each squash that the target has and the branch has not merged in.
    squashed: Vec<String>,
}

/// A merge that has touched no file.
pub(super) struct Trial {
    pub tree: String,
    pub conflicts: Vec<String>,
    /// The target has all of the branch's work, in whatever commits.
    pub is_needless: bool,
}

/// What some commits are about, for a squash or a pull request.
pub(super) struct Summary {
    pub title: String,
    pub body: String,
}

pub(super) fn trailer(commit: &str) -> String {
    format!("{TRAILER}{commit}")
}

/// The squashes that `tip` has and `since` lacks, each with the last commit in it.
pub(super) fn squashes(git: &Git, tip: &str, since: &str) -> Result<Vec<(String, String)>> {
    let grep = format!("--grep={TRAILER}");
    let args = ["--fixed-strings", &grep, "--no-commit-header", "--format=%x00%H%n%B", tip];
    let mut found = Vec::new();
    for commit in git.list_new(&args, &[since.into()])?.split('\0') {
        let Some((squash, message)) = commit.split_once('\n') else { continue };
        let named = message.lines().filter_map(|line| line.strip_prefix(TRAILER));
        found.extend(named.filter(|hash| is_hash(hash)).map(|hash| (squash.into(), hash.into())));
    }
    Ok(found)
}

impl<'a> Fork<'a> {
    /// Both are hashes.
    pub fn of(git: &'a Git, head: &str, target: &str) -> Result<Fork<'a>> {
        let list = |known: &[String]| -> Result<Vec<String>> {
            Ok(git.list_new(&["--topo-order", head], known)?.lines().map(String::from).collect())
        };
        let mut known = vec![target.to_owned()];
        let mut commits = list(&known)?;
        let mut squashed = Vec::new();
        if let Some(oldest) = commits.last() {
            for (squash, last) in squashes(git, target, oldest)? {
                if !commits.contains(&last) {
                    continue;
                }
                if !git.holds(&["merge-base", "--is-ancestor", &squash, head])? {
                    squashed.push(last.clone());
                }
                known.push(last);
            }
        }
        if known.len() > 1 {
            commits = list(&known)?;
        }
        Ok(Fork { git, head: head.into(), target: target.into(), commits, squashed })
    }

    pub fn commits(&self) -> &[String] {
        &self.commits
    }

    /// Git's own merge would take the squashed work for new, and so find conflicts with it.
    pub fn follows_a_squash(&self) -> bool {
        !self.squashed.is_empty()
    }

    /// Commits of the branch whose work the target has, though it lacks the commits themselves.
    pub fn taken(git: &Git, head: &str, target: &str) -> Result<Vec<String>> {
        let fork = Fork::of(git, head, target)?;
        Ok(if fork.trial()?.is_needless { vec![fork.head] } else { fork.squashed })
    }

    pub fn trial(&self) -> Result<Trial> {
        let target_tree = self.tree_of(&self.target)?;
        if self.commits.is_empty() {
            return Ok(Trial { tree: target_tree, conflicts: Vec::new(), is_needless: true });
        }
        let ours = self.target_as_if_merged(&target_tree)?;
        let args =
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", &ours, &self.head];
        let finished = self.git.finish(&args, &[], MAX_NAMES_BYTES)?;
        let printed = names::to_text(&finished.stdout);
        let mut fields = printed.split_terminator('\0').map(String::from);
        let tree = fields.next().unwrap_or_default();
        if finished.status.code() == Some(CONFLICTS) && is_hash(&tree) {
            let mut conflicts: Vec<String> = fields.collect();
            if conflicts.is_empty() {
                // Git names no file where a folder was split.
                conflicts.push("a renamed folder".into());
            }
            return Ok(Trial { tree, conflicts, is_needless: false });
        }
        ensure!(finished.status.success(), super::git::complaint(&args, &finished));
        let is_needless = tree == target_tree && !self.undoes_itself(&ours)?;
        Ok(Trial { tree, conflicts: Vec::new(), is_needless })
    }

    fn tree_of(&self, commit: &str) -> Result<String> {
        self.git.run(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    /// A commit with the target's files that also descends from what was squashed.
    fn target_as_if_merged(&self, tree: &str) -> Result<String> {
        if self.squashed.is_empty() {
            return Ok(self.target.clone());
        }
        let mut parents = vec![self.target.as_str()];
        parents.extend(self.squashed.iter().map(String::as_str));
        OwnCommit { tree, parents, message: "A trial" }.write_dated(self.git, TRIAL_UNIX_SECONDS)
    }

    /// Work that was reverted changes nothing in a merge either, but only the branch has it.
    fn undoes_itself(&self, ours: &str) -> Result<bool> {
        let base = self.git.run(&["merge-base", ours, &self.head])?;
        Ok(self.tree_of(&base)? == self.tree_of(&self.head)? && !self.messages()?.is_empty())
    }

    /// Oldest first, and without those of merges and of traces.
    fn messages(&self) -> Result<Vec<String>> {
        if self.commits.is_empty() {
            return Ok(Vec::new());
        }
        let oldest_first = self.commits.iter().rev().take(MAX_LISTED_SUBJECTS);
        let input: String = oldest_first.map(|hash| format!("{hash}\n")).collect();
        let args = "rev-list --stdin --no-walk=unsorted --no-merges --no-commit-header";
        let args: Vec<&str> = args.split(' ').chain(["--format=%x00%B"]).collect();
        let printed = self.git.feed(&args, input.as_bytes())?;
        let messages = printed.split('\0').skip(1).map(str::trim);
        Ok(messages.filter(|message| *message != trace_commit::SUBJECT).map(String::from).collect())
    }

    /// One commit speaks for itself. Several are listed under the subject of the first.
    pub fn summary(&self, otherwise: &str) -> Result<Summary> {
        let messages = self.messages()?;
        let subject = |message: &String| message.lines().next().unwrap_or_default().to_owned();
        let title = messages.iter().map(subject).find(|subject| !subject.is_empty());
        let body = match &messages[..] {
            [only] => only.split_once('\n').unwrap_or_default().1.into(),
            all => {
                all.iter().map(|message| format!("- {}\n", subject(message))).collect::<String>()
            }
        };
        Ok(Summary { title: title.unwrap_or(otherwise.into()), body: body.trim().into() })
    }
}
