//! Finishes or undoes the operations that an earlier server died in.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::base::files::remove_tree;
use crate::base::tasks;
use crate::engine::startup::report_unusable;
use crate::engine::store::intents::{Intent, Operation};
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Error, Result};
use crate::platform::{self, Signal, Tree};
use crate::repo::{Merge, Project, Worktree};
use crate::team::handoff::Restored;

/// The git that an operation ran may still be at work, and gets this long to finish.
const GIT_GRACE: Duration = Duration::from_secs(3);

impl Engine {
    /// For start-up, after the sessions have been listed. Blocks.
    pub(in crate::engine) fn settle_intents(self: &Arc<Self>) {
        for (path, intent) in self.intents.left_over() {
            match intent {
                Ok(intent) => self.settle_in_background(intent),
                Err(cause) => report_unusable(&self.problems, &path, &cause),
            }
        }
    }

    fn settle_in_background(self: &Arc<Self>, intent: Intent) {
        let root = match &intent.operation {
            Operation::CreateWorktree(worktree) => Some(Project::discover(&worktree.main).root),
            Operation::Merge { checkout, .. } | Operation::Pickup { checkout, .. } => {
                Some(Project::discover(checkout).root)
            }
            Operation::StartTicket { root, .. } => Some(root.clone()),
            Operation::RemoveSession => {
                self.registry.get(&intent.session).map(|handle| handle.info().project.root.clone())
            }
        };
        // Nobody may start a session again whose removal is being finished.
        let removed = self.registry.get(&intent.session);
        let removed = removed.filter(|_| matches!(intent.operation, Operation::RemoveSession));
        let session_lock = removed.map(|handle| handle.operation_lock.clone().try_lock_owned());
        let engine = self.clone();
        let operation = self.shutdown.operation();
        tasks::spawn(async move {
            let _held = (operation, session_lock);
            let _project_lock = engine.projects.lock(&root.unwrap_or_default()).await;
            if let Err(error) = engine.settle(intent).await {
                let loss = format!("what an earlier server began is left halfway: {error}");
                engine.problems.report_loss(loss);
            }
        });
    }

    async fn settle(self: &Arc<Self>, intent: Intent) -> Result<()> {
        let session = self.registry.get(&intent.session);
        let mut outcome = Ok(());
        if let (Operation::RemoveSession, Some(handle)) = (&intent.operation, &session) {
            outcome = self.delete_session(handle, handle.record().await?.spec).await;
        }
        let engine = self.clone();
        on_worker(move || {
            let settled = match &intent.operation {
                Operation::Merge { checkout, merge } => {
                    engine.settle_merge(&intent, checkout, merge)
                }
                _ if session.is_some() => Ok(()),
                Operation::CreateWorktree(worktree) => engine.undo_worktree(&intent, worktree),
                Operation::Pickup { checkout, restored } => {
                    engine.undo_pickup(&intent, checkout, restored.clone())
                }
                Operation::StartTicket { root, ticket } => {
                    let team = engine.teams.at(root, &intent.env);
                    team.undo_start(ticket, intent.session.as_str()).map_err(Error::from)
                }
                Operation::RemoveSession => engine.remove_session_dir(&intent),
            };
            engine.intents.end(&intent);
            outcome.and(settled)
        })
        .await
    }

    fn settle_merge(&self, intent: &Intent, checkout: &Path, merge: &Merge) -> Result<()> {
        end_its_git(intent);
        let git = self.projects.git(checkout, &intent.env).without_hooks();
        let fate = if merge.settle_later(&git)? { "is complete" } else { "was undone" };
        self.problems.report(format!(
            "the server died during the merge of {} into {}, which {fate}",
            merge.branch, merge.target
        ));
        Ok(())
    }

    fn undo_worktree(&self, intent: &Intent, worktree: &Worktree) -> Result<()> {
        end_its_git(intent);
        worktree.remove(&self.projects.git(&worktree.main, &intent.env).without_hooks())?;
        self.remove_session_dir(intent)
    }

    fn undo_pickup(
        &self,
        intent: &Intent,
        checkout: &Path,
        restored: Option<Restored>,
    ) -> Result<()> {
        end_its_git(intent);
        self.remove_session_dir(intent)?;
        let place = checkout.display();
        let Some(restored) = restored else {
            return Err(Error::failed(format!(
                "{place} may have a part of a handoff. If `git status` shows an `am` under way, \
                 run `git am --abort`. Then `agents pickup` applies the rest"
            )));
        };
        restored.undo(&self.projects.git(checkout, &intent.env))?;
        self.problems
            .report(format!("the server died during a pickup in {place}, which was undone"));
        Ok(())
    }

    fn remove_session_dir(&self, intent: &Intent) -> Result<()> {
        remove_tree(&self.session_dir(&intent.session)).map_err(anyhow::Error::from)?;
        Ok(())
    }
}

fn end_its_git(intent: &Intent) {
    let tree = Tree { leader: None, mark: intent.mark(), first_signal: Signal::TERM };
    platform::wait_for_tree(&tree, GIT_GRACE);
    platform::end_trees(&[tree]);
}
