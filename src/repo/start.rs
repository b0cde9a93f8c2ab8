//! Where a new worktree starts: on which branch and commit, and what its work is measured against.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{Git, Project};
use crate::base::text::{is_unsafe, printable};

const LOCAL: &str = "refs/heads/";
const REMOTE: &str = "refs/remotes/";
const MAX_QUOTED: usize = 200;
const MAX_LISTED_BRANCHES: usize = 1000;

/// What the user has chosen. Without either, a new branch begins at the checkout's last commit.
#[derive(Clone, Debug, Default)]
pub struct StartRequest {
    /// A branch, tag or commit to measure the work against. A new branch begins there.
    pub base: Option<String>,
    /// A branch to work on, which the repository or one of its remotes has.
    pub branch: Option<String>,
}

/// A [`StartRequest`], as the repository has it.
pub struct Start {
    pub(super) branch: String,
    pub(super) source: Source,
    /// The commit to check out.
    pub(super) commit: String,
    /// What differs from this commit is the branch's work.
    pub fork_point: String,
    /// The references that the work is measured against as they move on.
    pub(super) from: Vec<String>,
    pub(super) base: Option<String>,
}

/// Where a worktree's branch comes from.
#[derive(PartialEq)]
pub(super) enum Source {
    New,
    /// It is made to follow this whole reference of a remote.
    Remote(String),
    /// The user has it already.
    Existing,
}

struct Base {
    commit: String,
    /// Empty unless it is a branch.
    references: Vec<String>,
}

impl StartRequest {
    pub fn is_empty(&self) -> bool {
        self.base.is_none() && self.branch.is_none()
    }

    /// Changes nothing. A new branch is named after `name`.
    pub fn resolve(&self, main: &Git, name: &str) -> Result<Start> {
        let head = Project::at(&main.dir).map(|_| main.commit("HEAD")).transpose()?.flatten();
        let head = head.context("a worktree needs a git repository with a commit")?;
        let current = match main.branch()? {
            Some(current) => with_upstream(main, &current)?,
            None => Vec::new(),
        };
        let base = match &self.base {
            Some(base) => find_base(main, base)?,
            None => Base { commit: head, references: current.clone() },
        };
        let mut from = base.references;
        let Some(wanted) = &self.branch else {
            // What the agent merges in from the branch that takes its work is not its work either.
            if self.base.is_some()
                && main.holds(&["merge-base", "--is-ancestor", &base.commit, "HEAD"])?
            {
                from.extend(current);
            }
            let taken = main.run(&["for-each-ref", "--format=%(refname:lstrip=2)", LOCAL])?;
            return Ok(Start {
                branch: free_branch(&taken.lines().collect::<Vec<_>>(), name),
                source: Source::New,
                fork_point: base.commit.clone(),
                commit: base.commit,
                from,
                base: self.base.clone(),
            });
        };

        let (branch, source) = find_branch(main, wanted)?;
        let own = format!("{LOCAL}{branch}");
        let reference = if let Source::Remote(remote) = &source { remote } else { &own };
        let commit = main.commit(reference)?.with_context(|| format!("{branch} has no commit"))?;
        let shared = main.answer(&["merge-base", &commit, &base.commit])?;
        let fork_point = shared.unwrap_or(commit.clone());
        if self.base.is_some() && (from.is_empty() || from.contains(&own)) {
            from = vec![base.commit];
        }
        Ok(Start { branch, source, commit, fork_point, from, base: self.base.clone() })
    }
}

/// The names that a launch may be given: local branches, then those of remotes, each newest first.
pub fn branches(git: &Git) -> Result<Vec<String>> {
    let count = format!("--count={MAX_LISTED_BRANCHES}");
    let format = "--format=%(if)%(symref)%(then)%(else)%(refname:lstrip=2)%(end)";
    let mut names = Vec::new();
    for prefix in [LOCAL, REMOTE] {
        let listed = git.run(&["for-each-ref", "--sort=-committerdate", &count, format, prefix])?;
        names.extend(listed.lines().filter(|name| is_name(name)).map(String::from));
    }
    Ok(names)
}

/// Git would take one with a leading dash for a flag.
fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('-') && !name.contains(is_unsafe)
}

/// A branch and its upstream, as whole references.
fn with_upstream(main: &Git, reference: &str) -> Result<Vec<String>> {
    let both = main.run(&["for-each-ref", "--format=%(refname)%0a%(upstream)", reference])?;
    Ok(both.lines().map(String::from).collect())
}

fn find_base(main: &Git, name: &str) -> Result<Base> {
    let shown = printable(name, MAX_QUOTED);
    ensure!(is_name(name), "`{shown}` cannot be the name of a branch, tag or commit");
    let known = match main.commit(name)? {
        Some(_) => Some(name.to_owned()),
        None => on_a_remote(main, name)?,
    };
    let missing = || format!("there is no branch, tag or commit `{shown}` to start from");
    let known = known.with_context(missing)?;
    let commit = main.commit(&known)?.with_context(missing)?;
    let whole =
        main.answer(&["rev-parse", "--verify", "--quiet", "--symbolic-full-name", &known])?;
    let references = match whole.filter(|it| it.starts_with(LOCAL) || it.starts_with(REMOTE)) {
        Some(reference) => with_upstream(main, &reference)?,
        None => Vec::new(),
    };
    Ok(Base { commit, references })
}

/// Takes `fix` or `origin/fix`. Returns the name of the local branch.
fn find_branch(main: &Git, name: &str) -> Result<(String, Source)> {
    let shown = printable(name, MAX_QUOTED);
    ensure!(is_name(name), "`{shown}` cannot be the name of a branch");
    let listed =
        main.run(&["for-each-ref", "--format=%(refname:lstrip=2) %(worktreepath)", LOCAL])?;
    let checkout_of = |wanted: &str| {
        let mut branches = listed.lines().filter_map(|line| line.split_once(' '));
        branches.find(|(branch, _)| *branch == wanted).map(|(_, checkout)| checkout)
    };
    match checkout_of(name) {
        Some("") => return Ok((name.into(), Source::Existing)),
        Some(checkout) => bail!(
            "{shown} is checked out in {}, and git allows that in one place only; start there, or \
             make it the base of a new branch",
            printable(checkout, MAX_QUOTED)
        ),
        None => {}
    }
    let Some(remote) = on_a_remote(main, name)? else {
        bail!("there is no branch `{shown}`, here or among those fetched from a remote");
    };
    let local = without_remote(&remote).unwrap_or_default();
    ensure!(is_name(local), "`{shown}` cannot be the name of a branch");
    ensure!(
        checkout_of(local).is_none(),
        "you have your own branch {local}; choose that, or make {shown} the base of a new one"
    );
    Ok((local.into(), Source::Remote(remote)))
}

/// `fix` for `refs/remotes/origin/fix`.
pub(super) fn without_remote(reference: &str) -> Option<&str> {
    Some(reference.strip_prefix(REMOTE)?.split_once('/')?.1)
}

/// The whole reference of a remote's branch, which `name` gives with or without the remote.
fn on_a_remote(main: &Git, name: &str) -> Result<Option<String>> {
    let format = "--format=%(if)%(symref)%(then)%(else)%(refname)%(end)";
    let listed = main.run(&["for-each-ref", format, REMOTE])?;
    if let Some(exact) = listed.lines().find(|line| line.strip_prefix(REMOTE) == Some(name)) {
        return Ok(Some(exact.into()));
    }
    let found: Vec<&str> = listed.lines().filter(|it| without_remote(it) == Some(name)).collect();
    if let [first, _, ..] = found[..] {
        bail!("several remotes have {name}; name one, as in {}", &first[REMOTE.len()..]);
    }
    Ok(found.first().map(|reference| reference.to_string()))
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
