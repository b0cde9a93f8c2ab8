//! Finds the server on this machine, starting it if need be.
//!
//! The keeper and its server hold the lock file for as long as either runs. Whoever can take the
//! lock knows that there is no server, and may start one.

use std::fs::{File, TryLockError};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::net::UnixStream;

use crate::base::files::{self, private_dir, private_file};
use crate::config::Paths;
use crate::platform;

const START_TIMEOUT: Duration = Duration::from_secs(10);
const START_POLL_PAUSE: Duration = Duration::from_millis(10);
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const STOP_POLL_PAUSE: Duration = Duration::from_millis(5);

/// `None` if no server runs and `start` is false.
pub async fn connect(paths: &Paths, start: bool) -> Result<Option<UnixStream>> {
    let deadline = Instant::now() + START_TIMEOUT;
    loop {
        let failure = match UnixStream::connect(paths.socket()).await {
            Ok(stream) => {
                check_owner(paths, &stream)?;
                return Ok(Some(stream));
            }
            Err(failure) => failure,
        };
        if !start && !paths.lock().exists() {
            return Ok(None);
        }
        ensure!(
            Instant::now() < deadline,
            "the server holds {} but does not answer on {} ({failure}); its log is in {}",
            paths.lock().display(),
            paths.socket().display(),
            paths.logs().display()
        );
        match take_lock(paths)? {
            Some(lock) if start => start_keeper(paths, lock).await?,
            Some(_) => return Ok(None),
            None => {
                ask_to_bind_again(paths)?;
                tokio::time::sleep(START_POLL_PAUSE).await;
            }
        }
    }
}

pub async fn wait_until_stopped(paths: &Paths) -> Result<()> {
    let deadline = Instant::now() + STOP_TIMEOUT;
    while take_lock(paths)?.is_none() {
        ensure!(Instant::now() < deadline, "a server still runs; see `agents server status`");
        tokio::time::sleep(STOP_POLL_PAUSE).await;
    }
    Ok(())
}

/// We send the server our environment, so it and its folder must be this user's.
fn check_owner(paths: &Paths, stream: &UnixStream) -> Result<()> {
    private_dir(&paths.run)?;
    let is_ours = stream.peer_cred()?.uid() == files::uid();
    ensure!(is_ours, "another user is listening on {}", paths.socket().display());
    Ok(())
}

/// A server that holds the lock but does not answer is starting, or has lost its socket. It binds
/// that again on SIGURG, which other processes ignore, so a stale pid does no harm.
fn ask_to_bind_again(paths: &Paths) -> Result<()> {
    if let Ok(pid) = std::fs::read_to_string(paths.lock())?.trim().parse() {
        platform::signal(pid, platform::Signal::URG);
    }
    Ok(())
}

/// `None` if another process holds it.
fn take_lock(paths: &Paths) -> Result<Option<File>> {
    private_dir(&paths.state)?;
    let path = paths.lock();
    let lock =
        private_file(&path, false).with_context(|| format!("cannot open {}", path.display()))?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => {
            Err(error).with_context(|| format!("cannot lock {}", path.display()))
        }
    }
}

/// The keeper gets the lock as its standard input, and closes its standard error once the server
/// has started or failed.
async fn start_keeper(paths: &Paths, lock: File) -> Result<()> {
    private_dir(&paths.run)?;
    let image = platform::own_image()?;
    let mut command = tokio::process::Command::from(platform::command_from(&image));
    command.args(["keeper", "fresh"]).stdin(lock).stdout(Stdio::null()).stderr(Stdio::piped());
    // Stopping a session ends whatever carries its mark, and the server is not part of one.
    command.env_remove(crate::SESSION_VARIABLE);
    if paths.config == paths.state {
        command.env("AGENTS_HOME", &paths.state);
    }
    let keeper = command.spawn().context("cannot start the server")?;
    // This closes our copy of the lock.
    drop(command);
    let errors = keeper.wait_with_output().await?.stderr;
    let errors = String::from_utf8_lossy(&errors);
    let reason = errors.trim().trim_start_matches("agents: ");
    ensure!(errors.is_empty(), "the server cannot start: {reason}");
    Ok(())
}
