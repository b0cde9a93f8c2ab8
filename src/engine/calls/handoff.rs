//! Writes a handoff into a session's checkout.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::{Call, Caller};
use crate::conversation::{Conversation, sfs};
use crate::engine::capture::Found;
use crate::engine::launch::{ClientProcess, Origin};
use crate::engine::projects::Checkout;
use crate::engine::store::record::Record;
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Result};
use crate::repo::Worktree;
use crate::team::handoff::{self, Draft, DraftRequest};

pub struct HandoffRequest {
    pub note: String,
    /// Add the whole conversation.
    pub transcript: bool,
    /// Commit the new folder, and nothing else.
    pub commit: bool,
    /// Write nothing.
    pub preview: bool,
    pub client: ClientProcess,
}

pub struct WrittenHandoff {
    /// Only the handoff's text has its content.
    pub files: sfs::Files,
    pub warnings: Vec<String>,
    /// `None` for a preview.
    pub dir: Option<PathBuf>,
}

impl Caller {
    pub async fn hand_off(&self, session: &str, request: HandoffRequest) -> Result<WrittenHandoff> {
        let permit = self.permit(Call::HandOff)?;
        let handle = permit.session(session)?;
        let record = handle.record().await?;
        let found = self.find_conversation(&permit, handle.id.as_str()).await?;
        let worktree = self.engine.worktree_around(&record.spec).await;
        let engine = self.engine.clone();
        if request.preview {
            return on_worker(move || Ok(hand_off(&engine, &record, worktree, &found, request)?))
                .await;
        }
        self.engine.shutdown.check()?;
        let root = handle.info().project.root.clone();
        self.carry_out(permit, Some(handle), async move {
            let _project_lock = engine.projects.lock(&root).await;
            on_worker(move || Ok(hand_off(&engine, &record, worktree, &found, request)?)).await
        })
        .await
    }
}

/// Blocks.
fn hand_off(
    engine: &Engine,
    Record { spec, status }: &Record,
    worktree: Option<Worktree>,
    found: &Found,
    request: HandoffRequest,
) -> anyhow::Result<WrittenHandoff> {
    let catalog = engine.settings.catalog();
    let project = spec.find_project();
    let env = Origin::of(request.client, &catalog).env;
    let mut scanner = engine.teams.scanner(Some(&engine.launcher.team_root(spec)), &env)?;
    let checkout = engine.projects.checkout(spec, worktree, &env)?;
    let git = checkout.as_ref().map(|checkout| checkout.git.clone());
    ensure!(
        git.is_some() || !request.commit,
        "{} is not in a git repository, so nothing can be committed",
        spec.dir.display()
    );
    let conversation = if found.is_captured() || request.transcript {
        engine.capture.load(found)?
    } else {
        Conversation::default()
    };
    let draft_request = DraftRequest {
        git: git.clone(),
        root: &project.checkout,
        name: &status.name,
        author: handoff::user_name(git.as_ref(), &env),
        persona: spec.persona.as_deref().unwrap_or_default(),
        branch: &project.branch,
        began: &checkout.as_ref().map(Checkout::base).transpose()?.unwrap_or_default(),
        pushed: &checkout.as_ref().map(Checkout::pushed).transpose()?.unwrap_or_default(),
        note: request.note,
        conversation,
        transcript: request.transcript,
        runs_later: catalog.runs_later(),
    };
    let Draft { mut files, mut warnings } = handoff::draft(draft_request, &mut scanner)?;
    if !found.is_captured() {
        let name = &status.name;
        warnings.push(format!("`{name}` has no captured conversation, so the handoff has no goal"));
    }

    let mut dir = None;
    if !request.preview {
        let folder = handoff::write(&project.checkout, &status.name, &files)?;
        if let Some(git) = git.filter(|_| request.commit) {
            handoff::commit(&git, &folder, &format!("Hand off {}", status.name))
                .with_context(|| format!("{folder} is written, but not committed"))?;
        }
        dir = Some(project.checkout.join(folder));
    }
    for (_, content) in files.iter_mut().filter(|(name, _)| *name != handoff::TEXT_FILE) {
        content.clear();
    }
    Ok(WrittenHandoff { files, warnings, dir })
}
