//! Carries the user's trust in a project over to its worktree. Nothing else is ever trusted.

use std::path::PathBuf;

use super::command::Step;
use super::place::Place;
use crate::agent::{TrustSpec, Verdict};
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

/// The trust that the user has given to the folder that a session came from.
struct Granted {
    folder: PathBuf,
    /// The agent trusts the project's root, and so by itself every worktree of that.
    covers_worktrees: bool,
}

impl Step<'_> {
    /// Whether the user has told the agent to trust the project.
    pub fn is_trusted(&self) -> bool {
        self.agent.trust.as_ref().is_none_or(|trust| self.granted(trust).is_some())
    }

    fn granted(&self, trust: &TrustSpec) -> Option<Granted> {
        let spec = &self.record.spec;
        let Place { source, source_dir, root, .. } = self.place;
        let moved = self.agent.moved_folders(&spec.users_tool_home());
        let answers = trust.read_answers(&spec.env.home(), &moved).without_planted(self.exposed);
        let covers_worktrees =
            trust.follows_worktrees && matches!(answers.about(root, root), Verdict::Trusted(_));
        let folder = match answers.about(source, source_dir) {
            Verdict::Trusted(folder) => folder,
            // The user's checkout may itself be a linked worktree.
            Verdict::Unasked if covers_worktrees => source.clone(),
            Verdict::Unasked | Verdict::Refused => return None,
        };
        Some(Granted { folder, covers_worktrees })
    }

    /// `env` is what the agent will have, and gains what it needs.
    pub fn carry_trust(&self, env: &mut Environment) -> Trust {
        let Some(trust) = &self.agent.trust else { return Trust::default() };
        let spec = &self.record.spec;
        let place = self.place;
        if !place.is_our_worktree() && !trust.restarts {
            return Trust::default();
        }
        let Some(Granted { folder, covers_worktrees }) = self.granted(trust) else {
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
        let warning = (!covers_worktrees).then(|| {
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
