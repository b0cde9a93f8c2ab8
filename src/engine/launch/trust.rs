//! Carries the user's trust in a project over to its worktree. Nothing else is ever trusted.

use std::path::PathBuf;

use super::command::Step;
use crate::base::Environment;

/// What a launch does about its agent's question whether to trust the folder.
#[derive(Default)]
pub struct Trust {
    /// For the agent's command.
    pub args: Vec<String>,
    /// A person will be asked, after which the agent starts anew.
    pub will_restart: bool,
    pub warning: Option<String>,
}

impl Step<'_> {
    /// `env` is what the agent will have, and gains what it needs.
    pub fn carry_trust(&self, env: &mut Environment) -> Trust {
        let Some(trust) = &self.agent.trust else { return Trust::default() };
        let spec = &self.record.spec;
        let place = self.place;
        if !place.is_our_worktree() && !trust.restarts {
            return Trust::default();
        }
        let moved = self.agent.moved_folders(&spec.users_tool_home());
        let answers = trust.read_answers(&spec.env.home(), &moved);
        // The worktree may have been made from another, which counts as its project's root.
        let by_root = || {
            let is_trusted = answers.trusted_folder(&place.root, &place.root).is_some();
            (is_trusted && trust.follows_worktrees).then(|| place.source.clone())
        };
        let folder: Option<PathBuf> =
            answers.trusted_folder(&place.source, &place.source_dir).or_else(by_root);
        let Some(folder) = folder else {
            return Trust { will_restart: trust.restarts, ..Trust::default() };
        };
        if !place.is_our_worktree() {
            return Trust::default();
        }
        if spec.sandbox.is_some() || !trust.sandbox_only {
            return Trust {
                args: trust.grant(&place.in_checkout(&folder), env),
                ..Trust::default()
            };
        }
        let warning = by_root().is_none().then(|| {
            format!(
                "{} will ask whether to trust the worktree, since you trust only {} and not {}",
                self.agent_name(),
                folder.display(),
                place.root.display()
            )
        });
        Trust { warning, ..Trust::default() }
    }
}
