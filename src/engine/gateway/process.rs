//! A gateway's process, and what the keeper holds for it. Everything here blocks.
//!
//! The keeper holds any port, so nobody else can take it while the gateway is being replaced. It
//! also holds one end of a lifeline, which ends the gateway if both keeper and server have died.

use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Launch, Settings};
use crate::base::files::{private_dir, private_file};
use crate::base::text::printable;
use crate::config::Paths;
use crate::engine::keeper_link::KeeperLink;
use crate::keeper::protocol::{Io, Program};
use crate::platform;

const PROCESS: &str = "process";
const LISTENER: &str = "listener";
const LIFELINE: &str = "lifeline";
const EXIT_LIMIT: Duration = Duration::from_secs(5);
const PRIVATE_UMASK: u32 = 0o077;
const MAX_CAUSE_CHARS: usize = 500;

#[derive(Clone)]
pub struct Process {
    /// [`Settings::NAME`] and [`Settings::TITLE`].
    pub name: &'static str,
    pub title: &'static str,
    pub paths: Arc<Paths>,
    pub keeper: KeeperLink,
}

impl Process {
    /// Under which the keeper holds something for this gateway.
    pub fn key(&self, what: &str) -> String {
        format!("{}/{what}", self.name)
    }

    pub fn socket(&self) -> PathBuf {
        self.paths.gateway_socket(self.name)
    }

    /// While it lives. The kernel is asked, for the keeper's word of an end comes later. Does not
    /// block.
    pub fn pid(&self) -> Option<u32> {
        let held = self.keeper.get(&self.key(PROCESS))?;
        let notice = held.fds.first()?;
        held.entry.pid.filter(|_| !platform::has_ended(notice))
    }

    /// Does not block.
    pub fn holds_anything(&self) -> bool {
        [PROCESS, LISTENER].iter().any(|key| self.keeper.get(&self.key(key)).is_some())
    }

    /// Becomes readable when it ends.
    pub fn exit_notice(&self) -> Result<OwnedFd> {
        self.keeper.descriptor(&self.key(PROCESS)).context("the keeper has lost it")
    }

    /// Whether it runs with these settings, and is the same program as this server.
    pub fn is_current(&self, launch: &Launch<impl Settings>) -> bool {
        self.pid().is_some_and(|pid| {
            platform::runs_own_image(pid)
                && platform::command_line(pid).ends_with(&self.arguments(launch))
        })
    }

    fn arguments(&self, launch: &Launch<impl Settings>) -> [String; 3] {
        let settings = serde_json::to_string(&launch.settings).unwrap_or_default();
        [format!("{}-gateway", self.name), self.socket().to_string_lossy().into(), settings]
    }

    /// The one that is held, if it has this address.
    pub fn listen(&self, address: SocketAddr) -> Result<TcpListener> {
        let held = self.keeper.descriptor(&self.key(LISTENER)).map(TcpListener::from);
        if let Some(held) = held.filter(|held| held.local_addr().is_ok_and(|own| own == address)) {
            return Ok(held);
        }
        self.close_port();
        let listener =
            TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        self.keeper.hold_descriptor(&self.key(LISTENER), listener.try_clone()?.into());
        Ok(listener)
    }

    pub fn close_port(&self) {
        self.keeper.release(&self.key(LISTENER));
        self.keeper.flush_blocking();
    }

    pub fn spawn(&self, launch: &Launch<impl Settings>) -> Result<()> {
        let input: OwnedFd = match launch.settings.port() {
            Some(address) => self.listen(address)?.into(),
            None => File::open("/dev/null")?.into(),
        };
        let (ours, theirs) = UnixStream::pair()?;
        // A full disk is no reason not to serve.
        let log =
            private_dir(&self.paths.logs()).and_then(|()| Ok(private_file(&self.log(), true)?));
        let log = log.or_else(|_| platform::memory_file())?;
        let image = platform::own_image_path().to_string_lossy().into();
        let words = [image].into_iter().chain(self.arguments(launch));
        let program = Program {
            argv: words.map(String::into_bytes).collect(),
            env: launch.env.to_bytes(),
            dir: "/".into(),
            umask: PRIVATE_UMASK,
            file_limit: platform::file_limit(),
            io: Io::Files,
        };
        self.keeper.hold_descriptor(&self.key(LIFELINE), ours.into());
        self.keeper.spawn(&self.key(PROCESS), program, vec![input, theirs.into(), log.into()])?;
        Ok(())
    }

    fn log(&self) -> PathBuf {
        self.paths.logs().join(format!("{}.log", self.name))
    }

    /// Why it has ended: in its own last words, if it had any.
    pub fn cause_of_end(&self) -> String {
        let exit = self.keeper.exit_of(&self.key(PROCESS));
        let log = std::fs::read_to_string(self.log()).unwrap_or_default();
        match (exit.signal, log.lines().last()) {
            (Some(signal), _) => format!("it was killed by {}", platform::signal_name(signal)),
            (None, Some(words)) => printable(words.trim_start_matches("agents: "), MAX_CAUSE_CHARS),
            (None, None) => "it has ended".into(),
        }
    }

    /// Returns once it has gone. The port stays open.
    pub fn end(&self) {
        if let Ok(notice) = self.exit_notice() {
            platform::kill_and_wait(&notice, EXIT_LIMIT);
        }
        self.keeper.release(&self.key(PROCESS));
        self.keeper.release(&self.key(LIFELINE));
    }
}
