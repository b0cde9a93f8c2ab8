//! How a worktree's branch stands to the branch that a merge would put it into.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::fork::Fork;
use super::{Git, Project, Worktree, markers};
use crate::base::text::printable;

const MAX_NAMED_FILES: usize = 20;
const MAX_LABEL_CHARS: usize = 200;
/// How a reflog tells of a commit that was made there, and not fetched or merged in.
const OWN_COMMIT: &str = "--grep-reflog=^(commit|cherry-pick|revert|am)";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BranchMark {
    Merged,
    Behind,
    Conflicting,
}

/// Only commits count. `Standing` in `assets/agents.proto` describes the fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    pub mark: Option<BranchMark>,
    pub target: String,
    pub ahead: usize,
    pub behind: usize,
    pub conflicts: Vec<String>,
    pub title: String,
}

/// The commits on which a [`Standing`] depends.
#[derive(Clone, PartialEq)]
pub struct Tips {
    head: String,
    target_name: String,
    target: String,
    /// Of the branch that it came from, and that one's upstream.
    origins: Vec<String>,
}

fn short_name(reference: &str) -> &str {
    let prefixes = ["refs/heads/", "refs/remotes/", "refs/tags/"];
    prefixes.iter().find_map(|prefix| reference.strip_prefix(prefix)).unwrap_or(reference)
}

/// The last commit that `head` shares with `began` or any of `others`.
pub(super) fn last_shared(git: &Git, head: &str, began: &str, others: &[String]) -> Result<String> {
    let mut args = vec!["merge-base", head, began];
    args.extend(others.iter().map(String::as_str));
    Ok(git.answer(&args)?.unwrap_or(began.into()))
}

impl Worktree {
    /// The tips of the branch that it came from and of that one's upstream, if they still exist.
    pub(super) fn origins(&self, main: &Git) -> Result<Vec<String>> {
        let mut args = vec!["rev-list", "--no-walk", "--ignore-missing"];
        args.extend(self.from.iter().map(String::as_str));
        args.extend(self.from.is_empty().then_some("HEAD"));
        args.push("--");
        Ok(main.run(&args)?.lines().map(String::from).collect())
    }

    /// The paths that `commit` has neither as the session `began` nor from where it came.
    pub fn own_paths(&self, main: &Git, began: &str, commit: &str) -> Result<Vec<String>> {
        let mut bases = Vec::from_iter(main.commit(began)?);
        for origin in self.origins(main)? {
            bases.extend(main.answer(&["merge-base", &origin, commit])?);
        }
        let mut own: Option<BTreeSet<String>> = None;
        for base in bases {
            let diff = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", &base, commit];
            let changed = BTreeSet::from_iter(main.paths(&diff)?);
            own = Some(own.map(|own| &own & &changed).unwrap_or(changed));
        }
        Ok(own.into_iter().flatten().collect())
    }

    pub fn tips(&self, main: &Git, own: &Git) -> Result<Tips> {
        self.require_main()?;
        self.require_checkout()?;
        let target = main.branch()?.or(self.from.first().cloned()).unwrap_or("HEAD".into());
        let target_name = short_name(&target).to_owned();
        let target = main.commit(&target)?;
        let target = target.with_context(|| format!("{target_name} has no commit"))?;
        Ok(Tips { head: own.head()?, target, target_name, origins: self.origins(main)? })
    }

    /// It is all worked out in `own`, since a private clone has commits that `main` lacks.
    pub fn standing(&self, own: &Git, tips: &Tips) -> Result<Standing> {
        let Tips { head, target, .. } = tips;
        let fork = Fork::of(own, head, target)?;
        let trial = fork.trial()?;
        let behind = own.list_new(&["--count", target], std::slice::from_ref(head))?.parse()?;
        let target_name = printable(&tips.target_name, MAX_LABEL_CHARS);
        let mut standing = Standing { target: target_name, behind, ..Standing::default() };

        // It may have gone into the upstream, which the user has only fetched.
        let mut is_in = trial.is_needless;
        for origin in tips.origins.iter().filter(|origin| *origin != target) {
            is_in = is_in || Fork::of(own, head, origin)?.trial()?.is_needless;
        }
        if !is_in {
            standing.ahead = fork.commits().len();
            standing.title = printable(&fork.summary(&self.branch)?.title, MAX_LABEL_CHARS);
            standing.conflicts = trial.conflicts;
            if standing.conflicts.is_empty() {
                standing.conflicts = markers::added(own, target, &trial.tree)?;
            }
            standing.conflicts.truncate(MAX_NAMED_FILES);
        }
        standing.mark = if is_in && self.has_committed(own)? {
            Some(BranchMark::Merged)
        } else if !standing.conflicts.is_empty() {
            Some(BranchMark::Conflicting)
        } else {
            (behind > 0).then_some(BranchMark::Behind)
        };
        Ok(standing)
    }

    /// After a fast-forward, only the reflog tells a merged branch from one that did nothing.
    fn has_committed(&self, own: &Git) -> Result<bool> {
        let args = ["rev-list", "--walk-reflogs", "--ignore-missing", "--max-count=1"];
        let search = ["--extended-regexp", OWN_COMMIT, "HEAD", &self.reference(), "--"];
        Ok(!own.run(&[&args[..], &search].concat())?.is_empty())
    }

    /// Like [`Self::merge_base`], but what has gone home in a squash is left out too, and so is
    /// what a merge that is under way brings in.
    pub fn review_base(&self, main: &Git, own: &Git, began: &str) -> Result<String> {
        let origins = self.origins(main)?;
        let shared_by = |head: &str, others: &[String]| last_shared(own, head, began, others);
        let mut base = shared_by("HEAD", &origins)?;
        if origins.iter().all(|origin| *origin == base) {
            return Ok(base);
        }
        let head = own.head()?;
        let mut known = origins.clone();
        for origin in origins.iter().filter(|origin| **origin != base && head != base) {
            // An old git, or a partial clone, may be unable to try a merge.
            known.extend(Fork::taken(own, &head, origin).unwrap_or_default());
        }
        if known.len() > origins.len() {
            base = shared_by(&head, &known)?;
        }
        if let Some(incoming) = own.commit("MERGE_HEAD")? {
            let newer = shared_by(&incoming, &origins)?;
            if !own.holds(&["merge-base", "--is-ancestor", &newer, &base])? {
                return Ok(newer);
            }
        }
        Ok(base)
    }

    /// The files of git's that change when either side moves, and the folders on the way to them.
    /// Git makes and deletes such folders as it needs them. Runs nothing.
    pub fn reference_files(&self) -> BTreeSet<PathBuf> {
        let mut files = BTreeSet::new();
        for (checkout, more) in [(&self.main, &self.from[..]), (&self.dir, &[])] {
            let Some(project) = Project::at(checkout) else { continue };
            let (Some(git_dir), Some(common)) = (&project.git_dir, project.common_dir()) else {
                continue;
            };
            let mut add = |root: &Path, name: &str| {
                let way = Path::new(name).ancestors().filter(|part| *part != Path::new(""));
                files.extend(way.map(|part| root.join(part)));
            };
            add(git_dir, "HEAD");
            add(git_dir, "reftable/tables.list");
            add(&common, "reftable/tables.list");
            add(&common, "packed-refs");
            add(&common, &format!("refs/heads/{}", project.branch));
            for reference in more {
                add(&common, reference);
            }
        }
        files
    }

    /// Words that ask the agent to resolve the conflict that it has. `unresolved` are the files of
    /// its checkout that have one now. A private clone gets the branch that it is to merge.
    pub fn resolution_prompt(
        &self,
        main: &Git,
        own: &Git,
        unresolved: &[String],
    ) -> Result<String> {
        const CARE: &str = "Keep what both sides intended, and leave no conflict markers.";
        if let Some(command) = own.unfinished_command()? {
            let place = match unresolved {
                [] => String::new(),
                files => format!(", with conflicts in {}", quoted(files)),
            };
            return Ok(format!(
                "Your checkout is in the middle of git {command}{place}. Resolve any conflicts. \
                 {CARE} Then finish the {command}."
            ));
        }
        let tips = self.tips(main, own)?;
        let trial = Fork::of(own, &tips.head, &tips.target)?.trial()?;
        if !trial.conflicts.is_empty() {
            let name = quoted(&[self.offer(own, &tips.target_name, &tips.target)?]);
            return Ok(format!(
                "Your branch conflicts with {name} in {}. Commit your work, run git merge {name} \
                 without fetching, and resolve the conflicts. {CARE} Then commit the merge.",
                quoted(&trial.conflicts)
            ));
        }
        let mut marked = BTreeSet::from_iter(markers::added(own, &tips.target, &trial.tree)?);
        marked.extend(unresolved.iter().cloned());
        if marked.is_empty() {
            bail!("{} has no conflict with {}", self.branch, tips.target_name);
        }
        let files = quoted(&Vec::from_iter(marked));
        Ok(format!("Conflicts are left in {files}. Resolve them. {CARE} Then commit."))
    }
}

/// The agent may well paste these names into a command.
fn quoted(names: &[String]) -> String {
    let quote = |name: &String| {
        let name = printable(name, MAX_LABEL_CHARS);
        shlex::try_quote(&name).map(String::from).unwrap_or_default()
    };
    names.iter().take(MAX_NAMED_FILES).map(quote).collect::<Vec<_>>().join(", ")
}
