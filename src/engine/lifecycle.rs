//! Renaming, stopping, restarting and removing sessions.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tonic::Status;

use super::launch;
use super::session::{Handle, Session};
use super::store::record::Record;
use super::{Server, blocking, names, refusal, workplace};
use crate::api;
use crate::platform::{self, Signal};

pub async fn rename(
    server: Arc<Server>,
    request: api::RenameRequest,
) -> Result<api::Session, Status> {
    let _naming = server.naming.lock().await;
    let handle = server.find(&request.session)?;
    if handle.info.borrow().name != request.name {
        names::check(&server, &request.name)?;
    }
    handle.tell(|session| {
        session.record.name = request.name;
        session.save();
    });
    saved(&server, &handle).await
}

async fn saved(server: &Server, handle: &Handle) -> Result<api::Session, Status> {
    let session = handle.current().await;
    server.writer.flush().await;
    session
}

pub async fn stop_as_asked(
    server: Arc<Server>,
    request: api::StopRequest,
) -> Result<api::Session, Status> {
    let handle = server.find(&request.session)?;
    let mut info = handle.info.clone();
    server
        .bounded(None, async {
            info.wait_for(|session| !request.after_turn || session.state() != api::State::Working)
                .await
                .map(drop)
                .map_err(|_| handle.gone())
        })
        .await?;
    super::detached(stop(server, handle)).await
}

pub async fn stop(server: Arc<Server>, handle: Handle) -> Result<api::Session, Status> {
    let _turn = handle.lifecycle.lock().await;
    end_processes(&server, &handle).await?;
    saved(&server, &handle).await
}

async fn end_processes(server: &Arc<Server>, handle: &Handle) -> Result<(), Status> {
    let (leader, record) = handle
        .ask(|session| {
            let leader = session.describe().pid;
            session.record.stopping = leader.is_some() || session.record.headless.is_some();
            session.stop_resting();
            session.save();
            (leader, session.record.clone())
        })
        .await?;
    end_tree_of(server, record, leader).await?;
    let mut info = handle.info.clone();
    let ended = tokio::time::timeout(
        Duration::from_secs(5),
        info.wait_for(|session| session.state().has_ended()),
    )
    .await
    .map(drop);
    ended.map_err(|_| {
        Status::internal(
            "the program did not end even after SIGKILL; it may be stuck on a disk or mount",
        )
    })
}

pub async fn end_tree_of(
    server: &Arc<Server>,
    record: Record,
    leader: Option<u32>,
) -> Result<(), Status> {
    let (mark, server) = (format!("{}={}", crate::SESSION_VARIABLE, record.id), server.clone());
    blocking(move || {
        end_tree(
            leader,
            &mark,
            server.catalog().get(&record.agent).is_some_and(|agent| agent.shell),
        );
        record
            .sandbox
            .iter()
            .try_for_each(|sandbox| {
                crate::sandbox::release(sandbox, &record.id, false, &record.env)
            })
            .map_err(refusal)
    })
    .await
}

/// An interactive shell ignores the asking, so it is hung up on at once.
fn end_tree(leader: Option<u32>, mark: &str, shell: bool) {
    let first_signal = if shell { Signal::HUP } else { Signal::TERM };
    platform::end_trees(&[platform::Tree { leader, mark: mark.into(), first_signal }]);
}

pub async fn restart(
    server: Arc<Server>,
    request: api::RestartRequest,
) -> Result<api::Started, Status> {
    let handle = server.find(&request.session)?;
    let _turn = handle.lifecycle.lock().await;
    let origin = server.origin(request.caller);
    let mut record = handle.record().await?;
    if record.headless.is_some() && !request.interactive {
        end_processes(&server, &handle).await?;
        let (history, exchanges) = (
            server.config().scrollback,
            server.session_dir(&handle.id).join("turns/exchanges.json"),
        );
        handle.tell(move |session| {
            if request.fresh {
                (session.record.conversation, _) =
                    (Default::default(), std::fs::remove_file(exchanges));
            }
            session.rest(history);
        });
        return Ok(api::Started {
            session: Some(saved(&server, &handle).await?),
            warnings: Vec::new(),
        });
    }
    let preparing = server.clone();
    // Planned first, so that a session that could not start again is not stopped.
    let (record, plan) = blocking(move || {
        if request.fresh {
            record.conversation = Default::default();
        }
        let plan = launch::plan_again(&preparing, &mut record, &origin.env).map_err(refusal)?;
        Ok((record, plan))
    })
    .await?;
    end_processes(&server, &handle).await?;
    let started = handle.ask(move |session| {
        (session.record.conversation, session.record.env) = (record.conversation, record.env);
        session.start(plan.launch)
    });
    started.await?.map_err(refusal)?;
    Ok(api::Started { session: Some(saved(&server, &handle).await?), warnings: plan.warnings })
}

pub async fn remove(
    server: Arc<Server>,
    request: api::RemoveRequest,
) -> Result<api::Empty, Status> {
    let handle = server.find(&request.session)?;
    let _turn = handle.lifecycle.lock().await;
    let session = handle.current().await?;
    let is_resting = session.headless && session.state() == api::State::Idle;
    if !session.state().has_ended() && !is_resting && !request.force {
        return Err(Status::failed_precondition(format!(
            "`{}` is still running; stop it first, or add --force",
            session.name
        )));
    }
    let record = handle.record().await?;
    let is_guest = |other: &&Handle| {
        other.id != handle.id
            && record.worktree.as_ref().is_some_and(|worktree| {
                Path::new(&other.info.borrow().dir).starts_with(&worktree.dir)
            })
    };
    if let Some(guest) = server.sessions().iter().find(is_guest) {
        return Err(Status::failed_precondition(format!(
            "`{}` works in the worktree of `{}`; remove that first",
            guest.info.borrow().name,
            session.name
        )));
    }
    let on_worker = |work: fn(&Server, &Record) -> anyhow::Result<()>| {
        let (server, record) = (server.clone(), record.clone());
        blocking(move || work(&server, &record).map_err(refusal))
    };
    // Before the stop, so that a refusal leaves it running, and after, for what it wrote last.
    for stopped in [false, true] {
        if stopped {
            end_processes(&server, &handle).await?;
        }
        if !request.discard {
            on_worker(workplace::check_nothing_is_lost).await?;
        }
    }
    // A sandbox's transcripts go with its home.
    _ = on_worker(|server, record| super::capture::own(server, record).map(drop)).await;
    on_worker(workplace::vacate).await?;
    // An editor's session may have removed itself meanwhile.
    _ = handle.ask(Session::delete).await;
    server.writer.flush().await;
    Ok(api::Empty {})
}
