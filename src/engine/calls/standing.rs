//! Keeps it current whether a worktree's branch is merged, behind or conflicting.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::review;
use crate::engine::file_watch::Watch;
use crate::engine::session::{Command, Handle};
use crate::engine::worker::{lend_to_worker, on_worker};
use crate::engine::{Engine, Result};
use crate::repo::{Tips, Worktree};

/// References move in bursts, as in a rebase.
const PAUSE: Duration = Duration::from_millis(200);

/// Runs git only when a reference of either side has changed. It ends with the session.
pub(super) async fn follow(engine: Arc<Engine>, handle: Handle) {
    if handle.info().has_worktree {
        tokio::select! {
            _ = follow_references(&engine, &handle) => {}
            () = handle.closed() => {}
        }
    }
}

async fn follow_references(engine: &Arc<Engine>, handle: &Handle) -> Result<()> {
    let Some(worktree) = handle.record().await?.spec.worktree else { return Ok(()) };
    let mut watch = engine.files.watch();
    let mut compared = None;
    loop {
        let began = Instant::now();
        let worktree = worktree.clone();
        let files;
        (watch, files) = lend_to_worker(watch, move |watch| aim(watch, &worktree)).await?;
        refresh(engine, handle, &mut compared).await?;
        let took = began.elapsed();
        loop {
            watch.changed().await;
            if watch.take_paths().is_none_or(|paths| !paths.is_disjoint(&files)) {
                break;
            }
        }
        sleep(PAUSE.max(took)).await;
        watch.take_paths();
    }
}

/// Returns the files that matter among those in the watched folders. Blocks.
fn aim(watch: &mut Watch, worktree: &Worktree) -> BTreeSet<PathBuf> {
    let mut files = worktree.reference_files();
    loop {
        watch.set(files.iter().filter_map(|file| Some(file.parent()?.into())).collect());
        // A checkout may have gone to another branch before it was watched.
        let now = worktree.reference_files();
        if now == files {
            return files;
        }
        files = now;
    }
}

/// Gives the session its standing, unless the tips are still those that were `compared`.
pub(super) async fn refresh(
    engine: &Arc<Engine>,
    handle: &Handle,
    compared: &mut Option<Tips>,
) -> Result<()> {
    let spec = handle.record().await?.spec;
    let Some(worktree) = spec.worktree else { return Ok(()) };
    let projects = engine.projects.clone();
    let before = compared.take();
    let found = on_worker(move || {
        let own = projects.git(&worktree.dir, &spec.env);
        let tips = worktree.tips(&projects.git(&worktree.main, &spec.env), &own)?;
        let has_moved = before.as_ref() != Some(&tips);
        Ok((has_moved.then(|| worktree.standing(&own, &tips)).transpose()?, tips))
    });
    match found.await {
        Ok((standing, tips)) => {
            *compared = Some(tips);
            if standing.is_some() {
                handle.tell(Command::SetStanding(standing));
                // The lines that count as the session's own depend on the same commits.
                _ = review::look(engine, handle).await;
            }
        }
        Err(error) => {
            // A merge or the diff tells the user of the cause.
            tracing::info!("cannot compare a worktree's branch: {error}");
            handle.tell(Command::SetStanding(None));
        }
    }
    Ok(())
}
