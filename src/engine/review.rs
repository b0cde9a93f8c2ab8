//! Serves what a session has changed, and commits, merges or pushes it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tonic::Status;

use super::session::Handle;
use super::store::record::Record;
use super::{Server, blocking, refusal};
use crate::api::{self, integrate_request::Step};
use crate::base::clock;
use crate::repo::changes;

/// Between two looks. A repository that is slow to look at gets its own time with the diff open, else ten times that.
const PAUSE: Duration = Duration::from_millis(700);

fn survey(server: &Server, record: &Record) -> Result<api::ChangeList> {
    let project = record.project();
    project.git_dir.context("this session is not in a git repository")?;
    let catalog = server.catalog();
    let all = changes::list(
        &server.git(&project.checkout, &record.env),
        &record.base,
        catalog.runs_later(),
    )?;
    let file = |change: &changes::Change| api::Change {
        path: change.path.clone(),
        added: change.added,
        removed: change.removed,
        binary: change.binary,
        untracked: change.untracked,
        runs_later: change.runs_later(catalog.runs_later()),
        modified: project
            .checkout
            .join(&change.path)
            .symlink_metadata()
            .and_then(|file| file.modified())
            .map_or(0, clock::millis),
    };
    Ok(api::ChangeList {
        changes: all.iter().take(changes::MAX_FILES).map(file).collect(),
        files: all.len() as u32,
        added: all.iter().map(|change| u64::from(change.added)).sum(),
        removed: all.iter().map(|change| u64::from(change.removed)).sum(),
    })
}

/// Looks at the checkout, gives the list of sessions its figures, and returns how long that took.
async fn look(
    server: &Arc<Server>,
    handle: &Handle,
) -> Result<(api::ChangeList, Duration), Status> {
    let (record, server, began) = (handle.record().await?, server.clone(), Instant::now());
    let list = blocking(move || survey(&server, &record).map_err(refusal)).await?;
    handle.tell(move |session| session.set_lines(list.added, list.removed));
    Ok((list, began.elapsed()))
}

/// Keeps a session's figures current. It looks only after output, so a quiet session costs nothing.
pub async fn count_lines(server: Arc<Server>, handle: Handle) -> Option<()> {
    let mut observed = handle.observed.clone();
    handle.ask(|session| session.has_changes_to_count()).await.ok().filter(|wanted| *wanted)?;
    loop {
        tokio::time::sleep(PAUSE).await;
        observed.mark_unchanged();
        tokio::time::sleep(
            look(&server, &handle).await.map_or(PAUSE * 10, |(_, took)| PAUSE.max(took * 10)),
        )
        .await;
        observed.changed().await.ok()?;
    }
}

/// Edits need not make output, and watching every folder of a large repository is dear, so an open list looks again and again.
pub fn watch(
    server: Arc<Server>,
    handle: Handle,
) -> mpsc::Receiver<Result<api::ChangeList, Status>> {
    let (lists, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let mut sent = None;
        let follow = async {
            while !lists.is_closed() {
                let (list, took) = look(&server, &handle).await?;
                if sent.as_ref() != Some(&list) {
                    _ = lists.send(Ok(sent.insert(list).clone())).await;
                }
                tokio::time::sleep(PAUSE.max(took)).await;
            }
            Ok(())
        };
        if let Err(status) = server.bounded(None, follow).await {
            _ = lists.send(Err(status)).await;
        }
    });
    receiver
}

pub async fn read(
    server: Arc<Server>,
    request: api::ChangeRef,
) -> Result<api::ArtifactText, Status> {
    let record = server.find(&request.session)?.record().await?;
    let (text, truncated) = blocking(move || {
        changes::patch(
            &server.git(&record.project().checkout, &record.env),
            &record.base,
            &request.path,
        )
        .map_err(refusal)
    })
    .await?;
    Ok(api::ArtifactText { text, truncated })
}

pub async fn integrate(
    server: Arc<Server>,
    request: api::IntegrateRequest,
) -> Result<api::Outcome, Status> {
    let handle = server.find(&request.session)?;
    let (_turn, record, step) =
        (handle.lifecycle.lock().await, handle.record().await?, request.step());
    let work = move || -> Result<String> {
        let worktree = record
            .worktree
            .as_ref()
            .with_context(|| format!("`{}` has no worktree of its own", record.name))?;
        let env = server.origin(request.caller).env;
        let (mut main, own) = (server.git(&worktree.main, &env), server.git(&worktree.dir, &env));
        if worktree.private {
            main = main.without_hooks();
        }
        Ok(match step {
            Step::Commit => {
                own.run(&["add", "--all"])?;
                own.bytes(&["commit", "--quiet", "--file=-"], request.message.as_bytes(), 1 << 20)?;
                format!("committed on {}", worktree.branch)
            }
            Step::Merge => {
                format!("merged {} into {}", worktree.branch, {
                    let merge = crate::repo::Merge::plan(worktree, &main, &own)?;
                    merge.carry_out(&main)?;
                    merge.target
                })
            }
            Step::Push => format!(
                "pushed {} to {}",
                worktree.branch,
                worktree.push(&main, &worktree.collect(&main, &own)?)?
            ),
        })
    };
    Ok(api::Outcome { message: blocking(move || work().map_err(refusal)).await? })
}
