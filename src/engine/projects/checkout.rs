//! The checkout that a session works in, and what its work there is measured against.

use anyhow::{Result, ensure};

use super::Projects;
use crate::base::Environment;
use crate::engine::store::record::Spec;
use crate::repo::{Git, Worktree};

/// Its methods block.
pub struct Checkout {
    pub git: Git,
    /// The commit that the session began on. Empty if there was none.
    began: String,
    /// The worktree that it is, with git in the checkout that this was made from.
    worktree: Option<(Worktree, Git)>,
}

impl Projects {
    /// `worktree` is the one that the session works in, which may be another session's. `None`
    /// outside of a repository. Blocks.
    pub fn checkout(
        &self,
        spec: &Spec,
        worktree: Option<Worktree>,
        env: &Environment,
    ) -> Result<Option<Checkout>> {
        if let Some(worktree) = &worktree {
            worktree.require_checkout()?;
        }
        let project = spec.find_project();
        if project.git_dir.is_none() {
            ensure!(spec.dir.is_dir(), "{} was moved or deleted", spec.dir.display());
            return Ok(None);
        }
        let with_main = |worktree: Worktree| {
            let main = self.git(&worktree.main, env);
            (worktree, main)
        };
        let git = self.git(&project.checkout, env);
        Ok(Some(Checkout { git, began: spec.base.clone(), worktree: worktree.map(with_main) }))
    }
}

impl Checkout {
    /// What differs from this commit is the session's work. In a worktree, what was merged in from
    /// its origin is not.
    pub fn base(&self) -> Result<String> {
        match &self.worktree {
            // With `git worktree repair`, a linked worktree outlasts a move of its origin.
            Some((worktree, main)) if main.dir.is_dir() => {
                worktree.merge_base(main, &self.git, &self.began)
            }
            _ => Ok(self.began.clone()),
        }
    }

    /// What the diff compares with. Work that has gone home in a squash is left out too.
    pub fn review_base(&self) -> Result<String> {
        match &self.worktree {
            Some((worktree, main)) if main.dir.is_dir() => {
                worktree.review_base(main, &self.git, &self.began)
            }
            _ => self.base(),
        }
    }

    /// The tips of the remotes' branches. A private clone's remote is only the user's checkout.
    pub fn pushed(&self) -> Result<Vec<String>> {
        let main = self.worktree.as_ref().filter(|(worktree, _)| worktree.private);
        main.map_or(&self.git, |(_, main)| main).tips(&["refs/remotes"])
    }
}
