//! The server's life: taking over from the last one, and leaving for an upgrade or for good.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::Interest;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::broadcast;
use tokio::task::JoinSet;
use tracing_appender::rolling::{RollingFileAppender, Rotation};

use super::keeper_link::Keeper;
use super::session::{Session, record_key};
use super::store::record::Record;
use super::store::{self, Memory, Unusable};
use super::{Phase, Server, file_watch, lifecycle, listen, ssh_agents};
use crate::base::files::private_dir;
use crate::config::Paths;
use crate::keeper::protocol::Request;

use crate::base::text::printable;
use crate::platform;

/// The keeper's note of which program the last server asked to be replaced by.
const UPGRADE: &str = "upgrade";
const CHECK_PASSED: &str = "agents can serve this state";

pub fn run(paths: Paths) -> Result<()> {
    platform::become_service(c"agents-server");
    platform::tune_allocator();
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    let link = platform::take_stdin()?;
    // The keeper kills a server whose link has closed, so it stays open until any error has been told.
    std::mem::forget(link.try_clone()?);
    let keeper = Keeper::connect(link.into())?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .on_thread_start(platform::yield_to_others)
        .thread_keep_alive(Duration::from_millis(500))
        .build()?;
    runtime.block_on(serve(paths, keeper))?;
    // Worker threads are not waited for: everything that matters has been stored.
    std::process::exit(0)
}

/// Says whether this program could take over, changing nothing.
pub fn check(paths: &Paths) -> Result<()> {
    if let Err(Unusable::Newer(refusal)) = store::read::<Memory>(&store::memory_path(&paths.state))
    {
        bail!(refusal);
    }
    println!("{CHECK_PASSED}");
    Ok(())
}

fn start_logging(paths: &Paths) {
    let appender = RollingFileAppender::builder()
        .rotation(Rotation::DAILY)
        .filename_prefix("server")
        .filename_suffix("log")
        .max_log_files(7);
    // A full disk is no reason not to serve.
    if let (Ok(()), Ok(appender)) = (private_dir(&paths.logs()), appender.build(paths.logs())) {
        tracing_subscriber::fmt().with_writer(appender).with_max_level(tracing::Level::INFO).init();
    }
    // A panic's message may quote terminal content, so only its place is logged.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "panic")
    }));
}

async fn serve(paths: Paths, keeper: Keeper) -> Result<()> {
    let memory_path = store::memory_path(&paths.state);
    let memory = store::read::<Memory>(&memory_path);
    if let Err(Unusable::Newer(refusal)) = memory {
        bail!(refusal);
    }
    let mut terminate = signal(SignalKind::terminate())?;
    let incoming = listen::start(&paths, &keeper)?;
    start_logging(&paths);
    if let Some(lock) =
        keeper.get(crate::keeper::LOCK).and_then(|held| held.fds.first()?.try_clone().ok())
    {
        _ = File::from(lock).write_all_at(format!("{:<10}\n", std::process::id()).as_bytes(), 0);
    }
    let server = Arc::new(Server {
        upgrade_failed: keeper.note(UPGRADE).is_some_and(|wanted| {
            Some(wanted) != platform::own_image().ok().as_ref().and_then(identity)
        }),
        writer: store::Writer::start()?,
        files: file_watch::FileWatcher::start(),
        ssh_agents: ssh_agents::SshAgents::new(paths.run.clone()),
        sessions: Default::default(),
        naming: Default::default(),
        consent: Default::default(),
        transitions: broadcast::Sender::new(128),
        memory: memory.as_ref().cloned().unwrap_or_default().into(),
        memory_save_queued: false.into(),
        catalog: Default::default(),
        problems: Default::default(),
        changed: Default::default(),
        events: broadcast::Sender::new(64),
        phase: Default::default(),
        paths,
        keeper,
    });

    // Nothing stored is changed before this, so an older server can still take over if this one has failed.
    server.keeper.tell(Request::Ready);
    platform::close_stderr();
    tracing::info!(version = crate::VERSION, pid = std::process::id(), "serving");
    server.keeper.release(UPGRADE);
    if let Err(Unusable::Damaged(cause)) = &memory {
        server.problem(store::set_aside(&memory_path, cause));
    }
    if memory.is_err() {
        server.save(memory_path, store::to_json(&Memory::default()));
    }
    recover_sessions(&server);
    tokio::spawn(watch_keeper(server.clone()));
    tokio::spawn(super::capture::follow_outside(server.clone()));

    let mut service = tokio::spawn(listen::serve(server.clone(), incoming));
    let mut phase = server.phase.subscribe();
    tokio::select! {
        _ = phase.changed() => {}
        _ = terminate.recv() => stop(&server).await,
        ended = &mut service => bail!("the service ended: {ended:?}"),
    }
    // Calls under way get a moment to finish, and attached clients to send their last keys.
    _ = tokio::time::timeout(Duration::from_millis(1500), service).await;
    for handle in server.sessions() {
        let _turn = handle.lifecycle.lock().await;
        _ = handle.ask(Session::close).await;
    }
    server.writer.flush().await;
    if *server.phase.borrow() == Phase::Stopping {
        server.keeper.tell(Request::Finish);
        _ = fs::remove_file(server.paths.socket());
        if !server.paths.run.starts_with(&server.paths.state) {
            _ = fs::remove_dir_all(&server.paths.run);
        }
    }
    Ok(())
}

fn recover_sessions(server: &Arc<Server>) {
    let folders = fs::read_dir(server.paths.sessions())
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|entry| entry.file_name().into_string());
    let keys = server.keeper.keys();
    let ids: BTreeSet<String> = folders
        .chain(keys.iter().filter_map(|key| Some(key.strip_prefix(&record_key(""))?.to_owned())))
        .collect();
    let history = server.config().scrollback;
    for id in ids {
        let path = Record::path(&server.session_dir(&id));
        let stored = store::read::<Record>(&path);
        match &stored {
            Err(Unusable::Newer(refusal)) => {
                server.problem(refusal.clone());
                continue;
            }
            Err(Unusable::Damaged(cause)) => server.problem(store::set_aside(&path, cause)),
            _ => {}
        }
        let held = server
            .keeper
            .note(&record_key(&id))
            .and_then(|json| store::from_json::<Record>(&json, &path).ok());
        let outdated = held.as_ref().is_some_and(|held| {
            stored.as_ref().ok().map(Record::for_disk) != Some(held.for_disk())
        });
        let Some(record) = held.or(stored.ok()) else { continue };
        let (project, turn) =
            (record.project(), record.headless.as_ref().and_then(|headless| headless.turn.clone()));
        let handle = Session::spawn(
            server,
            Record { id: id.clone(), ..record },
            project,
            history.clone(),
            true,
        );
        if outdated {
            _ = private_dir(&server.session_dir(&id));
            handle.tell(Session::save);
        }
        turn.into_iter().for_each(|turn| super::headless::resume(server, &handle, turn));
        server.sessions.lock().insert(id, handle);
    }
}

async fn watch_keeper(server: Arc<Server>) {
    loop {
        let pid = server.keeper.pid();
        if let Ok(exit) = platform::exit_notice(pid)
            .and_then(|notice| platform::watched(notice, Interest::READABLE))
        {
            _ = exit.readable().await;
        }
        server.keeper.tell(Request::Hello);
        if server.keeper.pid() == pid {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

pub(super) async fn stop(server: &Arc<Server>) {
    let _no_new_sessions = server.naming.lock().await;
    let stops = server.sessions().into_iter().map(|handle| lifecycle::stop(server.clone(), handle));
    stops.collect::<JoinSet<_>>().join_all().await;
    server.phase.send_replace(Phase::Stopping);
}

pub(super) async fn upgrade(server: &Server, program: &str) -> Result<()> {
    let program =
        if program.is_empty() { platform::installed_path()? } else { PathBuf::from(program) };
    let image = preflight(&program).await.with_context(|| {
        format!("{} cannot take over, so the old server serves on", program.display())
    })?;
    let _no_new_sessions = server.naming.lock().await;
    server.keeper.hold(UPGRADE, identity(&image).unwrap_or_default(), Vec::new());
    server.keeper.replace_server_with(&image);
    server.phase.send_replace(Phase::Upgrading);
    Ok(())
}

async fn preflight(program: &Path) -> Result<File> {
    let image = File::open(program)?;
    let check = tokio::process::Command::new(program)
        .args(["server", "check"])
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output();
    let output = tokio::time::timeout(Duration::from_secs(10), check)
        .await
        .context("it did not answer")??;
    let errors = printable(String::from_utf8_lossy(&output.stderr).trim(), 500);
    ensure!(output.status.success(), "its check failed with {}: {errors}", output.status);
    ensure!(output.stdout.starts_with(CHECK_PASSED.as_bytes()), "it is not `agents`");
    Ok(image)
}

fn identity(file: &File) -> Option<String> {
    file.metadata().ok().map(|file| format!("{}:{}", file.dev(), file.ino()))
}

/// Whether another program has been installed in the place of this one.
pub(super) fn is_outdated() -> bool {
    let installed = platform::installed_path().and_then(File::open);
    installed
        .and_then(|installed| Ok(identity(&installed) != identity(&platform::own_image()?)))
        .unwrap_or(false)
}
