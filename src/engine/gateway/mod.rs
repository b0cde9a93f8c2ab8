//! A gateway, as the server sees it: whether it is on, with which settings, and with whose
//! environment. `web.json` and `chat.json` keep that, so each comes back with the server.

mod process;
mod supervisor;
mod web;

use std::net::SocketAddr;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::keeper_link::KeeperLink;
use super::launch::{ClientProcess, Origin};
use super::problems::Problems;
use super::startup::read_or_report;
use super::store::{self, Writer};
use super::worker::on_worker;
use super::{Error, Result};
use crate::base::{Environment, tasks};
use crate::config::Paths;
use process::Process;
pub use supervisor::Health;
use supervisor::Supervisor;
pub use web::public_address;

const CREDENTIALS: &str = "credentials";
/// Longer than the tunnel takes to give up.
const START_LIMIT: Duration = Duration::from_secs(30);

/// What one kind of gateway is started with. Its process gets this as an argument.
pub trait Settings: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Names its command, its files and its socket.
    const NAME: &str;
    /// What messages call it.
    const TITLE: &str;
    /// The error for what needs it while it is off.
    const IS_OFF: fn() -> Error;

    /// Where it listens, if it does.
    fn port(&self) -> Option<SocketAddr> {
        None
    }

    fn set_port(&mut self, _: SocketAddr) {}
}

/// What the gateway was started with. As for a session, credentials are never on the disk.
#[derive(Clone, Serialize, Deserialize)]
struct Launch<S> {
    settings: S,
    env: Environment,
    /// The names of the credentials.
    withheld: Vec<String>,
    umask: u32,
    file_limit: u64,
}

#[derive(Serialize, Deserialize)]
struct Stored<S> {
    /// `None` while it is off.
    launch: Option<Launch<S>>,
}

pub struct GatewayStatus<S> {
    pub settings: S,
    pub pid: Option<u32>,
    pub is_serving: bool,
    pub problems: Vec<String>,
}

/// The task that keeps it running.
struct Supervision {
    stop: CancellationToken,
    task: JoinHandle<()>,
}

#[derive(Clone)]
pub struct Gateway<S> {
    path: PathBuf,
    /// The file is of a later release, and must stay as it is.
    is_newer: bool,
    launch: Arc<Mutex<Option<Arc<Launch<S>>>>>,
    /// Locked through a start or a stop.
    supervision: Arc<tokio::sync::Mutex<Option<Supervision>>>,
    supervisor: Supervisor,
    sockets: Arc<Mutex<Option<mpsc::UnboundedReceiver<UnixListener>>>>,
    writer: Writer,
}

impl<S: Settings> Gateway<S> {
    /// Takes over from the last server. Blocks.
    pub fn load(
        paths: Arc<Paths>,
        keeper: KeeperLink,
        writer: Writer,
        problems: Problems,
    ) -> Gateway<S> {
        let path = paths.state.join(format!("{}.json", S::NAME));
        let (stored, is_newer) = read_or_report::<Stored<S>>(&path, &keeper, &problems);
        let launch = stored.and_then(|stored| stored.launch).map(Arc::new);

        let (sockets, to_serve) = mpsc::unbounded_channel();
        let process = Process { name: S::NAME, title: S::TITLE, paths, keeper };
        let supervisor = Supervisor { process, problems, health: <_>::default(), sockets };
        supervisor.recall_health();
        if launch.is_none() && supervisor.process.holds_anything() {
            // The last server died in the middle of a start or a stop.
            supervisor.process.end();
            supervisor.process.close_port();
            supervisor.forget_health();
        }
        let supervision = launch.clone().map(|launch| supervise(&supervisor, launch));
        Gateway {
            path,
            is_newer,
            launch: Arc::new(Mutex::new(launch)),
            supervision: Arc::new(supervision.into()),
            supervisor,
            sockets: Arc::new(Mutex::new(Some(to_serve))),
            writer,
        }
    }

    /// Its socket, each time that is opened. Only the first call gets them.
    pub fn take_sockets(&self) -> Option<mpsc::UnboundedReceiver<UnixListener>> {
        self.sockets.lock().take()
    }

    fn keeper(&self) -> &KeeperLink {
        &self.supervisor.process.keeper
    }

    fn launch(&self) -> Option<Arc<Launch<S>>> {
        self.launch.lock().clone()
    }

    pub fn is_on(&self) -> bool {
        self.launch().is_some()
    }

    /// `None` while it is off.
    pub fn settings(&self) -> Option<S> {
        Some(self.launch()?.settings.clone())
    }

    /// `None` while it is off.
    pub fn status(&self) -> Option<GatewayStatus<S>> {
        let launch = self.launch()?;
        // In this order, a new process is never given the health of the one before it.
        let pid = self.supervisor.process.pid();
        let health = self.supervisor.health.borrow().clone();
        let mut problems = Vec::from_iter(health.problem(S::TITLE));
        let (_, missing) = self.environment(&launch);
        if !missing.is_empty() {
            problems.push(format!(
                "sessions from {} start without {}, as credentials are not stored; `agents {} \
                 start` supplies them again",
                S::TITLE,
                missing.join(", "),
                S::NAME
            ));
        }
        Some(GatewayStatus {
            settings: launch.settings.clone(),
            pid,
            is_serving: pid.is_some() && health == Health::Serving,
            problems,
        })
    }

    /// Whoever started it, as the client of what is asked for through it.
    pub fn client(&self) -> Result<ClientProcess> {
        let launch = self.launch().ok_or_else(S::IS_OFF)?;
        Ok(ClientProcess {
            env: Some(self.environment(&launch).0),
            dir: None,
            umask: Some(launch.umask),
            file_limit: Some(launch.file_limit),
            is_stand_in: true,
        })
    }

    /// With the credentials that the keeper or else the server has, and the names of the others.
    fn environment(&self, launch: &Launch<S>) -> (Environment, Vec<String>) {
        let note =
            self.keeper().note(&self.supervisor.process.key(CREDENTIALS)).unwrap_or_default();
        let held: Environment = serde_json::from_str(&note).unwrap_or_default();
        let own = Environment::current();
        let mut env = launch.env.clone();
        let mut missing = launch.withheld.clone();
        missing.retain(|name| !env.copy_from(&held, name) && !env.copy_from(&own, name));
        (env, missing)
    }

    /// The gateway's own word on how it stands.
    pub fn report(&self, health: Health) {
        // While it is being started, whoever starts it is told.
        match self.supervision.try_lock() {
            Ok(supervision) if supervision.is_some() => self.supervisor.report(health),
            Ok(_) => {}
            Err(_) => self.supervisor.set_health(health),
        }
    }

    /// Returns once it serves. If it cannot, all is as before.
    pub async fn start(&self, settings: S, origin: Origin) -> Result<()> {
        let mut supervision = self.supervision.lock().await;
        if self.is_newer {
            let path = self.path.display();
            return Err(Error::failed(format!("{path} is of a later release; install that")));
        }
        let (env, withheld) = origin.env.without_credentials();
        let Origin { umask, file_limit, .. } = origin;

        self.halt(&mut supervision).await;
        let tried = self.try_out(Launch { settings, env, withheld, umask, file_limit }).await;
        match &tried {
            Ok(launch) => {
                let mut credentials = Environment::default();
                for name in &launch.withheld {
                    credentials.copy_from(&origin.env, name);
                }
                let note = serde_json::to_string(&credentials).unwrap_or_default();
                self.keeper().hold_note(&self.supervisor.process.key(CREDENTIALS), note);
                self.store(Some(launch.clone()));
            }
            Err(_) => self.halt(&mut supervision).await,
        }
        match self.launch() {
            Some(launch) => *supervision = Some(supervise(&self.supervisor, launch)),
            None => self.close_port().await,
        }
        tried.map(drop)
    }

    async fn try_out(&self, mut launch: Launch<S>) -> Result<Arc<Launch<S>>> {
        if let Some(wanted) = launch.settings.port() {
            let process = self.supervisor.process.clone();
            // Port 0 becomes the one that the system has chosen, and stays that.
            let bind = move || anyhow::Ok(process.listen(wanted)?.local_addr()?);
            launch.settings.set_port(on_worker(move || Ok(bind()?)).await?);
        }
        let launch = Arc::new(launch);

        let mut health = self.supervisor.health.subscribe();
        let has_verdict = CancellationToken::new();
        let verdict = async {
            let reported = health.wait_for(|health| *health != Health::Starting);
            _ = has_verdict.run_until_cancelled(tokio::time::timeout(START_LIMIT, reported)).await;
            has_verdict.cancel();
        };
        let running = async {
            let cause = self.supervisor.run_once(&launch, &has_verdict).await;
            has_verdict.cancel();
            cause
        };
        let ((), ended) = tokio::join!(verdict, running);
        let cause = match (ended, self.supervisor.health.borrow().clone()) {
            (None, Health::Serving) => return Ok(launch),
            (None, Health::Starting) => "it did not become ready".into(),
            (None, Health::NoTunnel(cause)) => format!("its tunnel failed: {cause}"),
            (Some(cause), _) | (None, Health::Down(cause)) => cause,
        };
        Err(Error::failed(format!("{} cannot start: {cause}", S::TITLE)))
    }

    /// Turns it off.
    pub async fn stop(&self) -> Result<()> {
        let mut supervision = self.supervision.lock().await;
        if self.is_on() {
            self.store(None);
        }
        let is_saved = store::flush(&self.path, &self.writer, self.keeper()).await;
        self.halt(&mut supervision).await;
        self.keeper().release(&self.supervisor.process.key(CREDENTIALS));
        self.close_port().await;
        let unsaved = "it is off, but that could not be saved, so a reboot would bring it back";
        is_saved.then_some(()).ok_or_else(|| Error::failed(unsaved))
    }

    /// Ends it along with the server. The next server starts it again.
    pub async fn leave(&self) {
        self.halt(&mut *self.supervision.lock().await).await;
    }

    async fn halt(&self, supervision: &mut Option<Supervision>) {
        if let Some(Supervision { stop, task }) = supervision.take() {
            stop.cancel();
            _ = task.await;
        }
        let process = self.supervisor.process.clone();
        if process.holds_anything() {
            _ = tasks::on_thread(move || process.end()).await;
        }
        self.supervisor.forget_health();
    }

    async fn close_port(&self) {
        let process = self.supervisor.process.clone();
        _ = tasks::on_thread(move || process.close_port()).await;
    }

    fn store(&self, launch: Option<Arc<Launch<S>>>) {
        let stored = Stored { launch: launch.as_deref().cloned() };
        self.writer.save(self.path.clone(), store::to_json(&stored));
        *self.launch.lock() = launch;
    }
}

fn supervise(supervisor: &Supervisor, launch: Arc<Launch<impl Settings>>) -> Supervision {
    let stop = CancellationToken::new();
    let task = tasks::spawn(supervisor.clone().keep_running(launch, stop.clone()));
    Supervision { stop, task }
}
