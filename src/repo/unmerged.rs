//! Counts the work that would go with a worktree.

use std::collections::BTreeSet;

use anyhow::Result;

use super::fork::Fork;
use super::submodules::{self, Counterparts, Ignored, Names};
use super::{Git, Worktree};

/// Where a clone can have commits that go with it.
const WORK_OF_A_CLONE: [&str; 4] = ["HEAD", "--branches", "--tags", "refs/stash"];

/// What removing a worktree would destroy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UnmergedWork {
    /// Those that no other branch or tag of the main repository has, not even in a squash.
    /// Submodules count too.
    pub commits: usize,
    /// Those that are changed or untracked.
    pub files: usize,
}

impl Worktree {
    pub fn unmerged_work(&self, main: &Git, own: &Git) -> Result<UnmergedWork> {
        self.require_main()?;
        let reference = self.reference();
        let list = ["for-each-ref", "--format=%(objectname) %(refname)"];
        let listed =
            main.run(&[&list[..], &["refs/heads", "refs/remotes", "refs/tags"]].concat())?;
        let (ours, others): (Vec<_>, Vec<_>) = (listed.lines())
            .filter_map(|line| line.split_once(' '))
            .partition(|(_, name)| *name == reference && !self.keeps_branch());
        let mut tips: Vec<&str> = ours.into_iter().map(|(hash, _)| hash).collect();
        let mut kept: Vec<String> = others.into_iter().map(|(hash, _)| hash.into()).collect();
        if !self.dir.exists() {
            kept.extend(self.squashed(main, main, tips.first().copied())?);
            return Ok(UnmergedWork { commits: count_new(main, &tips, &kept)?, files: 0 });
        }
        self.require_checkout()?;
        kept.extend(self.squashed(main, own, own.commit("HEAD")?.as_deref())?);
        tips.extend(if self.private { &WORK_OF_A_CLONE[..] } else { &["HEAD"] });
        Ok(UnmergedWork {
            commits: count_new(own, &tips, &kept)? + unmerged_in_submodules(Some(main), own)?,
            files: submodules::uncommitted(own, Ignored::Count)?.len(),
        })
    }

    /// The commits up to `head` whose work a branch of the user's has in other commits.
    fn squashed(&self, main: &Git, own: &Git, head: Option<&str>) -> Result<Vec<String>> {
        let Some(head) = head else { return Ok(Vec::new()) };
        let mut targets = BTreeSet::from_iter(self.origins(main)?);
        targets.extend(main.commit("HEAD")?);
        // The branch itself is about to go, and a detached commit is kept by nothing.
        let has_branch = |target: &String| {
            let holders = ["for-each-ref", "--format=%(refname)", "--points-at", target];
            main.run(&holders).is_ok_and(|all| all.lines().any(|name| name != self.reference()))
        };
        let mut squashed = Vec::new();
        for target in targets.into_iter().filter(has_branch) {
            // What cannot be compared counts as unmerged.
            squashed.extend(Fork::taken(own, head, &target).unwrap_or_default());
        }
        Ok(squashed)
    }
}

fn count_new(git: &Git, tips: &[&str], known: &[String]) -> Result<usize> {
    Ok(git.list_new(&[&["--count"], tips].concat(), known)?.parse()?)
}

/// The commits that neither a remote nor the same submodule of the main checkout has.
fn unmerged_in_submodules(main: Option<&Git>, own: &Git) -> Result<usize> {
    let names = Names::at(own, "HEAD")?;
    let checked_out = submodules::checked_out(own)?;
    let named = checked_out.into_iter().map(|(path, git)| (names.of(&path).to_owned(), git));
    let counterparts = main.map(Counterparts::in_checkout).transpose()?.unwrap_or_default();
    let mut commits = 0;
    for (name, own) in named.chain(submodules::put_away(own)?) {
        let main = counterparts.get(&name);
        let mut kept = submodules::published_tips(&own)?;
        if let Some(main) = main {
            kept.extend(main.tips(&[])?);
            kept.extend(main.commit("HEAD")?);
        }
        commits += count_new(&own, &WORK_OF_A_CLONE, &kept)?;
        commits += unmerged_in_submodules(main, &own)?;
    }
    Ok(commits)
}
