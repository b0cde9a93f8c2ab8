//! Keeps a gateway running, and knows how it stands.

use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::io::Interest;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::process::Process;
use super::{Launch, Settings};
use crate::base::files::private_dir;
use crate::base::rate::Backoff;
use crate::engine::Result;
use crate::engine::problems::Problems;
use crate::engine::worker::on_worker;
use crate::platform;

/// Of the keeper's note of the last report, and of the problem that tells of a bad one.
const HEALTH: &str = "health";
const FIRST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Health {
    #[default]
    Starting,
    Serving,
    /// It serves, but its tunnel is down for this reason.
    NoTunnel(String),
    Down(String),
}

impl Health {
    pub fn problem(&self, title: &str) -> Option<String> {
        match self {
            Health::Starting | Health::Serving => None,
            Health::NoTunnel(cause) => Some(format!("{title}'s tunnel is down: {cause}")),
            Health::Down(cause) => Some(format!("{title} is down: {cause}")),
        }
    }
}

#[derive(Clone)]
pub struct Supervisor {
    pub process: Process,
    pub problems: Problems,
    pub health: watch::Sender<Health>,
    /// For the server to serve. Each takes the place of the one before.
    pub sockets: mpsc::UnboundedSender<UnixListener>,
}

impl Supervisor {
    pub fn set_health(&self, health: Health) {
        if *self.health.borrow() == health {
            return;
        }
        let note = serde_json::to_string(&health).unwrap_or_default();
        self.process.keeper.hold_note(&self.process.key(HEALTH), note);
        self.health.send_replace(health);
    }

    /// As [`Self::set_health`], and the user is told of a problem until it is over.
    pub fn report(&self, health: Health) {
        if health == Health::Serving {
            self.problems.resolve(&self.process.key(HEALTH));
        } else if let Some(problem) = health.problem(self.process.title)
            && !self.problems.is_ongoing(&self.process.key(HEALTH))
        {
            let message = format!("{problem}; see `agents {} status`", self.process.name);
            self.problems.report_ongoing(&self.process.key(HEALTH), message);
        }
        self.set_health(health);
    }

    /// Goes on from what the gateway told the last server.
    pub fn recall_health(&self) {
        let note = self.process.keeper.note(&self.process.key(HEALTH)).unwrap_or_default();
        self.health.send_replace(serde_json::from_str(&note).unwrap_or_default());
    }

    pub fn forget_health(&self) {
        self.problems.resolve(&self.process.key(HEALTH));
        self.process.keeper.release(&self.process.key(HEALTH));
        self.health.send_replace(Health::Starting);
    }

    /// Starts the gateway, unless it runs as it should, and returns why it has ended. `None` if
    /// `stop` came first.
    pub async fn run_once(
        &self,
        launch: &Arc<Launch<impl Settings>>,
        stop: &CancellationToken,
    ) -> Option<String> {
        let running = async {
            let this = self.clone();
            let launch = launch.clone();
            // Never given up, so that whoever stops us finds all that it has started.
            let notice = on_worker(move || Ok(this.start(&launch)?)).await?;
            let exit = platform::watched(notice, Interest::READABLE).context("cannot watch it")?;
            if stop.run_until_cancelled(exit.readable()).await.is_none() {
                return Ok(None);
            }
            let process = self.process.clone();
            on_worker(move || Ok(Some(process.cause_of_end()))).await
        };
        let outcome: Result<Option<String>> = running.await;
        outcome.unwrap_or_else(|error| Some(error.to_string()))
    }

    /// Returns its exit notice. Blocks.
    fn start(&self, launch: &Launch<impl Settings>) -> anyhow::Result<std::os::fd::OwnedFd> {
        let is_current = self.process.is_current(launch);
        if !is_current {
            // Before the socket opens, or its last report could pass for its successor's.
            self.process.end();
            self.set_health(Health::Starting);
        }
        private_dir(&self.process.paths.run)?;
        let socket = platform::listen_at(&self.process.socket());
        // Nobody listens once the server is leaving.
        _ = self.sockets.send(socket.context("cannot open its socket")?);
        if !is_current {
            self.process.spawn(launch)?;
        }
        self.process.exit_notice()
    }

    pub async fn keep_running(self, launch: Arc<Launch<impl Settings>>, stop: CancellationToken) {
        let mut backoff = Backoff::new(FIRST_PAUSE);
        loop {
            let began = Instant::now();
            let Some(cause) = self.run_once(&launch, &stop).await else { return };
            self.report(Health::Down(cause));
            let pause = backoff.pause_after(began.elapsed());
            if stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return;
            }
        }
    }
}
