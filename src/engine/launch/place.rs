//! The folder that a session's settings go by. For one in a worktree of ours, that is the same
//! folder in the checkout that the worktree was made from.

use std::path::{Path, PathBuf};

use super::Launcher;
use crate::engine::store::record::Spec;

pub struct Place {
    /// The checkout that the session works in.
    pub checkout: PathBuf,
    /// The user's checkout that it stands for, which is itself unless we made it.
    pub source: PathBuf,
    /// The session's folder, in `source`.
    pub source_dir: PathBuf,
    /// The project's main checkout.
    pub root: PathBuf,
}

impl Place {
    pub fn is_our_worktree(&self) -> bool {
        self.checkout != self.source
    }

    /// `root`, unless a sandbox could have chosen that. One can make its own checkout look like a
    /// worktree of any other.
    pub fn known_root(&self, spec: &Spec) -> &Path {
        let repository = self.root.join(".git");
        let has_repository = (spec.sandbox.as_ref())
            .is_none_or(|sandbox| sandbox.mounts.iter().any(|mount| mount.source == repository));
        if self.is_our_worktree() || has_repository { &self.root } else { &self.source }
    }

    /// What a path in `source` is in `checkout`.
    pub fn in_checkout(&self, path: &Path) -> PathBuf {
        moved(path, &self.source, &self.checkout)
    }
}

fn moved(path: &Path, from: &Path, to: &Path) -> PathBuf {
    match path.strip_prefix(from) {
        Ok(rest) => to.components().chain(rest.components()).collect(),
        Err(_) => path.into(),
    }
}

impl Launcher {
    pub(super) fn place_of(&self, spec: &Spec) -> Place {
        let project = spec.find_project();
        let checkout = spec.worktree.as_ref().map_or(project.checkout, |own| own.dir.clone());
        let made_from = spec.worktree.as_ref().map_or(&checkout, |own| &own.main);
        let source =
            if self.stands_for_project(spec, made_from) { &project.root } else { made_from }
                .clone();
        let source_dir = moved(&spec.dir, &checkout, &source);
        Place { checkout, source, source_dir, root: project.root }
    }

    /// Whether a checkout is the worktree of another session, and may be taken for the project.
    /// What a sandbox has written there is the project only to another sandbox.
    fn stands_for_project(&self, spec: &Spec, checkout: &Path) -> bool {
        let worktrees = self.paths.state.join("worktrees").canonicalize();
        // Only a session that was put beside the other has the project from that one's record.
        let is_sandbox_beside =
            spec.sandbox.is_some() && spec.project.is_some() && spec.worktree.is_none();
        worktrees.is_ok_and(|ours| checkout.starts_with(ours))
            && (is_sandbox_beside || !self.was_exposed(checkout))
    }

    /// Whether a sandbox has been able to write any of it.
    pub(super) fn was_exposed(&self, checkout: &Path) -> bool {
        self.projects.exposure.confinement(checkout).is_some()
    }
}
