//! What a session has changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use tokio::time::sleep;

use super::{Call, Caller, Excerpt, Stream};
use crate::base::clock;
use crate::engine::projects::Checkout;
use crate::engine::session::{Command, Handle};
use crate::engine::store::record::Spec;
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Result};
use crate::repo::changes::{self, Change};
use crate::repo::{Git, Worktree, patch};

/// Between two looks at a checkout.
const PAUSE: Duration = Duration::from_millis(700);
/// While no diff is open, git gets at most one part in this many of the time.
const BACKGROUND_SHARE: u32 = 10;

#[derive(Clone, PartialEq)]
pub struct ChangeList {
    /// Up to a limit. The figures below count all.
    pub files: Vec<ChangedFile>,
    pub count: usize,
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, PartialEq)]
pub struct ChangedFile {
    pub change: Change,
    /// Some tool runs what this file says.
    pub runs_later: bool,
    pub instructs: bool,
    pub modified: i64,
}

pub enum DiffPart {
    File(ChangedFile, Vec<u8>),
    End,
}

impl Caller {
    /// Edits need not make output, and watching every folder of a large repository is dear, so this
    /// looks again and again.
    pub fn watch_changes(&self, session: &str) -> Result<Stream<ChangeList>> {
        let permit = self.permit(Call::WatchChanges)?;
        let handle = permit.session(session)?;
        let engine = self.engine.clone();
        Ok(self.stream(async move |lists| {
            let _watching = permit.watch(&handle);
            let mut sent = None;
            loop {
                let began = Instant::now();
                let list = look(&engine, &handle).await?;
                let pause = PAUSE.max(began.elapsed());
                lists.send_if_new(list, &mut sent).await?;
                sleep(pause).await;
            }
        }))
    }

    /// The hunks of one file.
    pub async fn read_change(
        &self,
        session: &str,
        path: String,
        renamed_from: Option<String>,
    ) -> Result<Excerpt> {
        let checkout =
            checkout_of(&self.engine, &self.permit(Call::ReadChange)?.session(session)?).await?;
        on_worker(move || {
            let base = checkout.review_base()?;
            let (text, is_truncated) = patch::hunks(&checkout.git, &base, &path, renamed_from)?;
            Ok(Excerpt { text, is_truncated })
        })
        .await
    }

    /// Every changed file with its whole patch, as they are now.
    pub fn stream_diff(&self, session: &str) -> Result<Stream<DiffPart>> {
        let handle = self.permit(Call::ReadChange)?.session(session)?;
        let engine = self.engine.clone();
        Ok(self.stream(async move |parts| {
            let checkout = checkout_of(&engine, &handle).await?;
            let git = checkout.git.clone();
            let (base, files) = on_worker(move || {
                let base = checkout.review_base()?;
                let files = changed_files(&engine, &checkout.git, &base)?;
                Ok((base, files))
            })
            .await?;
            for file in files {
                let git = git.clone();
                let base = base.clone();
                let part = on_worker(move || {
                    let patch = patch::whole(&git, &base, &file.change)?;
                    Ok(DiffPart::File(file, patch))
                });
                parts.send(part.await?).await?;
            }
            parts.send(DiffPart::End).await
        }))
    }
}

/// Keeps a session's figures current. It looks only after output, so a quiet session costs nothing.
/// It ends with the session.
pub(super) async fn count_lines(engine: Arc<Engine>, handle: Handle) {
    // A plain program in the user's own checkout is not worth running git for.
    let info = handle.info();
    if info.project.git_dir.is_none() || (info.agent.is_none() && !info.has_worktree) {
        return;
    }
    let mut observed = handle.observed.clone();
    loop {
        sleep(PAUSE).await;
        observed.mark_unchanged();
        let began = Instant::now();
        // A failure is told to whoever opens the diff.
        let took = look(&engine, &handle).await.map_or(PAUSE, |_| began.elapsed());
        sleep(PAUSE.max(took * BACKGROUND_SHARE)).await;
        if observed.changed().await.is_err() {
            return;
        }
    }
}

/// Looks at the checkout, and gives the session its figures.
pub(super) async fn look(engine: &Arc<Engine>, handle: &Handle) -> Result<ChangeList> {
    let checkout = checkout_of(engine, handle).await?;
    let engine = engine.clone();
    let list = on_worker(move || Ok(survey(&engine, &checkout)?)).await?;
    handle.tell(Command::SetLines { added: list.added, removed: list.removed });
    Ok(list)
}

async fn checkout_of(engine: &Engine, handle: &Handle) -> Result<Checkout> {
    let spec = handle.record().await?.spec;
    let worktree = engine.worktree_around(&spec).await;
    let projects = engine.projects.clone();
    on_worker(move || {
        let checkout = projects.checkout(&spec, worktree, &spec.env)?;
        Ok(checkout.context("this session is not in a git repository")?)
    })
    .await
}

impl Engine {
    /// The worktree that a session works in: its own, or that of a session that it stands beside.
    pub(super) async fn worktree_around(&self, spec: &Spec) -> Option<Worktree> {
        if spec.worktree.is_some() || spec.project.is_none() {
            return spec.worktree.clone();
        }
        let owns_it = |other: &Handle| {
            let info = other.info();
            info.has_worktree && spec.dir.starts_with(&info.project.checkout)
        };
        self.registry.all().into_iter().find(owns_it)?.record().await.ok()?.spec.worktree
    }
}

fn changed_files(engine: &Engine, git: &Git, base: &str) -> anyhow::Result<Vec<ChangedFile>> {
    let catalog = engine.settings.catalog();
    let describe = |change: Change| {
        let file = git.path(&change.path).symlink_metadata();
        ChangedFile {
            runs_later: change.runs_later(catalog.runs_later()),
            instructs: change.instructs(),
            modified: file.and_then(|file| file.modified()).map_or(0, clock::millis),
            change,
        }
    };
    Ok(changes::list(git, base, catalog.runs_later())?.into_iter().map(describe).collect())
}

fn survey(engine: &Engine, checkout: &Checkout) -> anyhow::Result<ChangeList> {
    let mut files = changed_files(engine, &checkout.git, &checkout.review_base()?)?;
    let count = files.len();
    let added = files.iter().map(|file| u64::from(file.change.added)).sum();
    let removed = files.iter().map(|file| u64::from(file.change.removed)).sum();
    files.truncate(changes::MAX_FILES);
    Ok(ChangeList { files, count, added, removed })
}
