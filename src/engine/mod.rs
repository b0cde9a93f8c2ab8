//! The server: it owns the sessions and every fact about them, and serves the API.

mod access;
mod artifacts;
mod attach;
mod capture;
mod choices;
mod create;
#[cfg(debug_assertions)]
mod fault;
mod file_watch;
mod headless;
mod history;
mod keeper_link;
mod launch;
mod lifecycle;
mod listen;
mod names;
mod notify;
mod prompt;
mod reading;
mod review;
mod service;
mod session;
mod ssh_agents;
mod startup;
mod store;
mod takeover;
mod watching;
mod workplace;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};
use tonic::Status;

use crate::agent::Catalog;
use crate::api::{self, event};
use crate::base::text::printable;
use crate::config::{Config, Paths};
use session::{ClientId, Handle};
pub use startup::{check, run};
use store::Memory;

const MAX_PROBLEMS: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Serving,
    Upgrading,
    Stopping,
}

struct Server {
    paths: Paths,
    keeper: keeper_link::Keeper,
    writer: store::Writer,
    files: file_watch::FileWatcher,
    ssh_agents: ssh_agents::SshAgents,
    /// By id.
    sessions: Mutex<BTreeMap<String, Handle>>,
    /// Held while a name or number is being given out.
    naming: tokio::sync::Mutex<()>,
    memory: Mutex<Memory>,
    memory_save_queued: AtomicBool,
    /// The agents as last read from the user's files.
    catalog: Mutex<Option<Arc<Catalog>>>,
    problems: Mutex<Vec<String>>,
    upgrade_failed: bool,
    /// The user has answered the question on capture.
    consent: tokio::sync::Notify,
    transitions: broadcast::Sender<api::SessionEvent>,
    /// Changes whenever the list of sessions does.
    changed: watch::Sender<()>,
    /// Each for one client, or for all.
    events: broadcast::Sender<(Option<ClientId>, api::Event)>,
    phase: watch::Sender<Phase>,
}

impl Server {
    fn info(&self) -> api::ServerInfo {
        api::ServerInfo {
            pid: std::process::id(),
            keeper_pid: self.keeper.pid(),
            socket: self.paths.socket().to_string_lossy().into(),
            version: crate::VERSION.into(),
            outdated: startup::is_outdated(),
            problems: self.problems.lock().clone(),
            upgrade_failed: self.upgrade_failed,
        }
    }

    /// In the order of their numbers.
    fn sessions(&self) -> Vec<Handle> {
        let mut sessions: Vec<Handle> = self.sessions.lock().values().cloned().collect();
        sessions.sort_by_key(|handle| handle.info.borrow().number);
        sessions
    }

    fn find(&self, name_or_id: &str) -> Result<Handle, Status> {
        let sessions = self.sessions.lock();
        let found = sessions
            .get(name_or_id)
            .or_else(|| sessions.values().find(|handle| handle.info.borrow().name == name_or_id));
        found.cloned().ok_or_else(|| {
            Status::not_found(format!(
                "no session is named `{}`; `agents ls` lists them",
                printable(name_or_id, 200)
            ))
        })
    }

    fn session_dir(&self, id: &str) -> PathBuf {
        self.paths.sessions().join(id)
    }

    /// The settings as they are now. Mistakes in them are reported where a client asks for its choices.
    fn config(&self) -> Config {
        Config::load(&self.paths, &mut Vec::new())
    }

    fn catalog(&self) -> Arc<Catalog> {
        let known = self.catalog.lock().clone();
        known.unwrap_or_else(|| self.reload_catalog())
    }

    fn reload_catalog(&self) -> Arc<Catalog> {
        let fresh = Arc::new(Catalog::load(&self.paths));
        // An unchanged catalog is shared, with the rules that it has compiled.
        let mut known = self.catalog.lock();
        known.take_if(|known| **known != *fresh);
        known.get_or_insert(fresh).clone()
    }

    fn memory(&self) -> Memory {
        self.memory.lock().clone()
    }

    fn update_memory(self: &Arc<Self>, change: impl FnOnce(&mut Memory)) {
        let before = self.memory();
        change(&mut self.memory.lock());
        if self.memory() != before && !self.memory_save_queued.swap(true, Ordering::SeqCst) {
            let server = self.clone();
            self.writer.queue(move || {
                server.memory_save_queued.store(false, Ordering::SeqCst);
                server.write(
                    &store::memory_path(&server.paths.state),
                    &store::to_json(&server.memory()),
                );
            });
        }
    }

    fn save(self: &Arc<Self>, path: PathBuf, content: String) {
        let server = self.clone();
        self.writer.queue(move || server.write(&path, &content));
    }

    fn write(&self, path: &std::path::Path, content: &str) {
        if let Err(error) = store::replace(path, content) {
            self.problem(format!(
                "{error:#}; sessions run on, but a reboot would lose this change"
            ));
        }
    }

    /// Tells the user of a fault: in the cockpit, in `ls`, `doctor` and `server status`, and in the log.
    fn problem(&self, message: String) {
        let mut problems = self.problems.lock();
        if !problems.contains(&message) {
            tracing::warn!("{message}");
            if problems.len() == MAX_PROBLEMS {
                problems.remove(0);
            }
            problems.push(message.clone());
            _ = self.events.send((
                None,
                api::Event { session: String::new(), kind: Some(event::Kind::Problem(message)) },
            ));
        }
    }

    /// Runs a call that may take long, giving up when its time is over or the server leaves.
    async fn bounded<T>(
        &self,
        timeout_ms: Option<u64>,
        call: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Status> {
        let mut phase = self.phase.subscribe();
        let limit = timeout_ms.map_or(std::time::Duration::MAX, std::time::Duration::from_millis);
        tokio::select! {
            biased;
            outcome = call => outcome,
            _ = phase.wait_for(|phase| *phase != Phase::Serving) => Err(Status::unavailable("the server is leaving")),
            // A condition that already holds needs a moment to be seen, even with no time to wait.
            () = tokio::time::sleep(limit.max(std::time::Duration::from_millis(50))) => Err(Status::deadline_exceeded("timed out")),
        }
    }
}

/// Runs file or process work off the event loop.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Status> + Send + 'static,
) -> Result<T, Status> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Status::internal(error.to_string()))?
}

/// Sees an operation through even if its client goes away, so that nothing is left half made.
async fn detached<T: Send + 'static>(
    operation: impl Future<Output = Result<T, Status>> + Send + 'static,
) -> Result<T, Status> {
    tokio::spawn(operation).await.map_err(|error| Status::internal(error.to_string()))?
}

/// A failure that the user can mend.
fn refusal(error: impl Into<anyhow::Error>) -> Status {
    let error: anyhow::Error = error.into();
    error.downcast().unwrap_or_else(|error| Status::failed_precondition(format!("{error:#}")))
}

/// A setting as the config and the API spell it.
fn word(setting: impl std::fmt::Debug) -> String {
    format!("{setting:?}").to_lowercase()
}
