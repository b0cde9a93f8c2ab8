//! Around a pickup: listing a checkout's handoffs, a preview of one, and committing one's folder.

use std::path::PathBuf;

use anyhow::ensure;

use super::{Call, Caller, Excerpt};
use crate::base::Environment;
use crate::engine::launch::ClientProcess;
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Result};
use crate::repo::{Project, Worktree};
use crate::team::handoff::{self, Handoff, Listing, Repository};

/// `HandoffRef` in `assets/agents.proto` describes the fields.
pub struct HandoffRef {
    pub dir: String,
    pub handoff: String,
    pub client: ClientProcess,
}

pub struct HandoffList {
    pub checkout: PathBuf,
    pub listing: Listing,
    /// The caller's own name. Empty if there is no handoff.
    pub you: String,
}

impl Caller {
    pub async fn list_handoffs(&self, wanted: HandoffRef) -> Result<HandoffList> {
        self.permit(Call::ListHandoffs)?;
        let (project, env) = self.find_checkout(wanted.dir, wanted.client).await?;
        let clone = self.engine.private_clone_at(&project).await;
        let projects = self.engine.projects.clone();
        on_worker(move || {
            let git = || projects.git(&project.checkout, &env);
            let repository = || {
                project.git_dir.as_ref()?;
                let main = clone.map(|clone| projects.git(&clone.main, &env));
                Some(Repository { own: git(), with_remotes: main.unwrap_or_else(git) })
            };
            let listing = handoff::list(&project.checkout, &wanted.handoff, repository)?;
            let has_any = !listing.handoffs.is_empty();
            let you = if has_any { handoff::user_name(Some(&git()), &env) } else { String::new() };
            Ok(HandoffList { checkout: project.checkout, listing, you })
        })
        .await
    }

    pub async fn preview_handoff(&self, wanted: HandoffRef) -> Result<Excerpt> {
        self.permit(Call::PreviewHandoff)?;
        let (project, env) = self.find_checkout(wanted.dir, wanted.client).await?;
        let projects = self.engine.projects.clone();
        on_worker(move || {
            let git = projects.git(&project.checkout, &env);
            let (text, is_truncated) = handoff::preview(&git, &wanted.handoff)?;
            Ok(Excerpt { text, is_truncated })
        })
        .await
    }

    /// Returns what was done, in words for the user.
    pub async fn commit_handoff(&self, wanted: HandoffRef) -> Result<String> {
        let permit = self.permit(Call::CommitHandoff)?;
        let (project, env) = self.find_checkout(wanted.dir, wanted.client).await?;
        self.engine.shutdown.check()?;
        let projects = self.engine.projects.clone();
        self.carry_out(permit, None, async move {
            let _project_lock = projects.lock(&project.root).await;
            let commit = move || {
                let checkout = project.checkout.display();
                ensure!(project.git_dir.is_some(), "{checkout} is not in a git repository");
                // A pickup may have changed the files that the repository's hooks run.
                let git = projects.git(&project.checkout, &env).without_hooks();
                handoff::commit_news(&git, &wanted.handoff)
            };
            on_worker(move || Ok(commit()?)).await
        })
        .await
    }
}

impl Engine {
    /// For a pickup whose session has started. Returns a warning if it fails. Blocks.
    pub(super) fn record_pickup(&self, handoff: &Handoff, env: &Environment) -> Option<String> {
        let by = handoff::user_name(Some(&self.projects.git(&handoff.root, env)), env);
        let error = handoff.record_pickup(&by).err()?;
        Some(format!("your team will not see that the handoff is picked up: {error:#}"))
    }

    async fn private_clone_at(&self, project: &Project) -> Option<Worktree> {
        let owner = self.registry.all().into_iter().find(|handle| {
            let info = handle.info();
            info.has_worktree && info.project.checkout == project.checkout
        })?;
        owner.record().await.ok()?.spec.worktree.filter(|worktree| worktree.private)
    }
}
