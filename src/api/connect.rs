//! Finds the server, starting it if need be.

use std::fs::{File, TryLockError};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tonic::transport::{Channel, Endpoint};

use super::agents_client::AgentsClient;
use super::{Caller, ssh};
use crate::base::files;
use crate::base::files::{private_dir, private_file};
use crate::config::Paths;
use crate::platform;

pub type Client = AgentsClient<Channel>;

const START_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Target {
    pub paths: Paths,
    /// An SSH destination, for a server on another machine.
    pub host: Option<String>,
}

#[derive(Clone)]
pub struct Connection {
    pub client: Client,
    /// Whose environment new sessions get: ours, or that of a login on the other machine.
    pub caller: Caller,
}

impl Target {
    pub async fn connect(&self) -> Result<Connection> {
        self.open(true, true).await?.context("the server is not running")
    }

    /// `None` if no server runs and `start` is false. With `may_prompt`, `ssh` may ask on the terminal.
    pub async fn open(&self, start: bool, may_prompt: bool) -> Result<Option<Connection>> {
        Ok(match &self.host {
            Some(host) => match ssh::open(host, start, may_prompt).await? {
                Some((stream, caller)) => {
                    Some(Connection { client: client_on(stream).await?, caller })
                }
                None => None,
            },
            None => match socket(&self.paths, start).await? {
                Some(stream) => {
                    Some(Connection { client: client_on(stream).await?, caller: Caller::current() })
                }
                None => None,
            },
        })
    }

    /// Returns once neither the local server nor its keeper is left.
    pub async fn wait_until_stopped(&self) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        while self.host.is_none() && take_lock(&self.paths)?.is_none() && Instant::now() < deadline
        {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(())
    }
}

/// A client that lasts as long as `stream`. It never dials again, so a lost link always shows as an error.
async fn client_on(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Result<Client> {
    let mut stream = Some(stream);
    let connector = tower::service_fn(move |_| {
        std::future::ready(
            stream
                .take()
                .map(TokioIo::new)
                .ok_or(std::io::Error::from(std::io::ErrorKind::NotConnected)),
        )
    });
    let channel = Endpoint::from_static("http://agents")
        .connect_with_connector(connector)
        .await
        .context("cannot talk to the server")?;
    Ok(AgentsClient::new(channel).max_decoding_message_size(usize::MAX))
}

pub(super) async fn socket(paths: &Paths, start: bool) -> Result<Option<UnixStream>> {
    let deadline = Instant::now() + START_TIMEOUT;
    loop {
        let failure = match UnixStream::connect(paths.socket()).await {
            Ok(stream) => {
                private_dir(&paths.run)?;
                ensure!(
                    stream.peer_cred()?.uid() == files::uid(),
                    "another user is listening on {}",
                    paths.socket().display()
                );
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
                // A server is starting, or has lost its socket and binds it again on this signal. Other processes
                // ignore it, so a stale pid does no harm.
                if let Ok(pid) = std::fs::read_to_string(paths.lock())?.trim().parse() {
                    platform::signal(pid, platform::Signal::URG);
                }
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        }
    }
}

fn take_lock(paths: &Paths) -> Result<Option<File>> {
    private_dir(&paths.state)?;
    let lock = private_file(&paths.lock(), false)
        .with_context(|| format!("cannot open {}", paths.lock().display()))?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => {
            Err(error).with_context(|| format!("cannot lock {}", paths.lock().display()))
        }
    }
}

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
    drop(command);
    let errors = keeper.wait_with_output().await?.stderr;
    if !errors.is_empty() {
        bail!(
            "the server cannot start: {}",
            String::from_utf8_lossy(&errors).trim().trim_start_matches("agents: ")
        );
    }
    Ok(())
}
