//! The server's process: its start and its end, its socket, and the translation of gRPC to the
//! engine. The rules of the product are all in the engine.

mod attach;
mod blame;
mod chat;
mod checks;
mod conversations;
mod errors;
mod gateway_socket;
mod listen;
mod queue;
mod replies;
mod requests;
mod review;
mod service;
mod team;
mod team_socket;
mod tickets;
mod upgrade;
mod usage;
mod web;

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing_appender::rolling::{RollingFileAppender, Rotation};

use crate::base::files::private_dir;
use crate::base::tasks;
use crate::config::Paths;
use crate::engine::{self, Engine, KeeperLink, Leaving};
use crate::keeper::protocol::Request;
use crate::{keeper, platform};
pub use engine::try_replay;
use service::{Service, Socket};
pub use upgrade::check;

/// An idle worker ends soon, so that a quiet server has no thread that wakes.
const WORKER_KEEP_ALIVE: Duration = Duration::from_millis(500);
/// At the end, replies get this long to go out, and attached clients to send their last keys.
const LAST_CALLS: Duration = Duration::from_millis(1500);
const DAYS_OF_LOGS: usize = 7;
const PRIVATE_UMASK: u32 = 0o077;

pub fn run(paths: Paths) -> Result<()> {
    platform::become_service(c"agents-server");
    platform::tune_allocator();
    platform::answer_promptly();
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(PRIVATE_UMASK));
    let link = platform::take_stdin()?;
    // The keeper kills a server whose link has closed, so it stays open until any error is told.
    std::mem::forget(link.try_clone()?);
    let keeper = KeeperLink::connect(link.into())?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .on_thread_start(platform::yield_to_others)
        .thread_keep_alive(WORKER_KEEP_ALIVE)
        .build()?;
    let _within_runtime = runtime.enter();

    engine::check_stored_version(&paths)?;
    let terminate = signal(SignalKind::terminate())?;
    let incoming = listen::start(&paths, &keeper)?;
    start_logging(&paths);
    write_pid_to_lock(&keeper);
    let upgrade_failed = upgrade::take_stock(&keeper)?;
    // Nothing stored is changed before this, so an older server can still take over if this one
    // has failed.
    keeper.tell(Request::Ready, Vec::new());
    keeper.flush_blocking();
    platform::close_stderr();
    tracing::info!(version = crate::VERSION, pid = std::process::id(), "serving");

    let engine = Engine::start(paths.clone(), keeper.clone(), replies::session_json)?;
    upgrade::follow_up(&engine, &keeper, upgrade_failed);
    let service =
        Service { engine, keeper, paths: Arc::new(paths), upgrade_failed, socket: Socket::Main };
    runtime.block_on(serve(service, incoming, terminate))?;
    // Workers are not waited for: everything that matters has been stored.
    std::process::exit(0)
}

async fn serve(service: Service, incoming: listen::Incoming, mut terminate: Signal) -> Result<()> {
    let Service { engine, keeper, paths, .. } = service.clone();
    tasks::spawn(team_socket::serve_all(service.clone()));
    for (socket, opened) in
        [(Socket::Web, engine.web_sockets()), (Socket::Chat, engine.chat_sockets())]
    {
        tasks::spawn(gateway_socket::serve(Service { socket, ..service.clone() }, opened));
    }
    let mut serving = tokio::spawn(listen::serve(service, incoming));
    tokio::select! {
        biased;
        _ = engine.leaving() => {}
        _ = terminate.recv() => engine.leave(Leaving::Stop).await,
        ended = &mut serving => bail!("the service ended: {ended:?}"),
    }
    engine.finish_operations().await;
    // A client that stays longer finds its link closed, and attaches again.
    _ = tokio::time::timeout(LAST_CALLS, serving).await;
    engine.close().await;
    if engine.leaving().await == Leaving::Stop {
        keeper.tell(Request::Finish, Vec::new());
        keeper.flush().await;
        remove_run_files(&paths);
    }
    Ok(())
}

fn start_logging(paths: &Paths) {
    let appender = RollingFileAppender::builder()
        .rotation(Rotation::DAILY)
        .filename_prefix("server")
        .filename_suffix("log")
        .max_log_files(DAYS_OF_LOGS);
    // A full disk is no reason not to serve.
    if private_dir(&paths.logs()).is_ok()
        && let Ok(appender) = appender.build(paths.logs())
    {
        tracing_subscriber::fmt().with_writer(appender).with_max_level(tracing::Level::INFO).init();
    }
    // A panic's message may quote terminal content, so only its place is logged.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "panic");
    }));
}

/// A client that cannot find the socket signals the process that the lock names.
fn write_pid_to_lock(keeper: &KeeperLink) {
    let Some(lock) = keeper.descriptor(keeper::LOCK) else { return };
    // Padded, so that it covers a longer one.
    let line = format!("{:<10}\n", std::process::id());
    if let Err(error) = File::from(lock).write_all_at(line.as_bytes(), 0) {
        tracing::warn!("cannot write the server's pid: {error}");
    }
}

fn remove_run_files(paths: &Paths) {
    let removed = if paths.run.starts_with(&paths.state) {
        fs::remove_file(paths.socket())
    } else {
        fs::remove_dir_all(&paths.run)
    };
    if let Err(error) = removed {
        tracing::warn!("cannot remove the socket: {error}");
    }
}
