//! Carries the user's trust in a project over to its worktree. Nothing else is ever trusted.

use super::command::Step;
use super::place::Place;
use crate::agent::{Answers, TrustSpec, Verdict};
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
    /// Whether the user has told the agent to trust the project.
    pub fn is_trusted(&self) -> bool {
        let Some(trust) = &self.agent.trust else { return true };
        let Place { source, source_dir, root, .. } = self.place;
        match self.answers(trust).about(source, source_dir) {
            Verdict::Unasked if trust.follows_worktrees => {
                matches!(self.answers(trust).about(root, root), Verdict::Trusted(_))
            }
            verdict => matches!(verdict, Verdict::Trusted(_)),
        }
    }

    fn answers(&self, trust: &TrustSpec) -> Answers {
        let spec = &self.record.spec;
        let moved = self.agent.moved_folders(&spec.users_tool_home());
        trust.read_answers(&spec.env.home(), &moved).without_planted(self.exposed)
    }

    /// `env` is what the agent will have, and gains what it needs.
    pub fn carry_trust(&self, env: &mut Environment) -> Trust {
        let Some(trust) = &self.agent.trust else { return Trust::default() };
        let spec = &self.record.spec;
        let place = self.place;
        if !place.is_our_worktree() && !trust.restarts {
            return Trust::default();
        }
        let answers = self.answers(trust);
        let is_trusted_by_root = trust.follows_worktrees
            && matches!(answers.about(&place.root, &place.root), Verdict::Trusted(_));
        let folder = match answers.about(&place.source, &place.source_dir) {
            Verdict::Trusted(folder) => folder,
            // The user's checkout may itself be a linked worktree.
            Verdict::Unasked if is_trusted_by_root => place.source.clone(),
            Verdict::Unasked | Verdict::Refused => {
                return Trust { will_restart: trust.restarts, ..Trust::default() };
            }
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
        let warning = (!is_trusted_by_root).then(|| {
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
