//! The web gateway, as the server sees it: whether it is on, with which settings, and with whose
//! environment. `web.json` keeps that, so the gateway comes back with the server.

mod process;
mod supervisor;

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::keeper_link::KeeperLink;
use super::launch::{ClientProcess, Origin};
use super::problems::Problems;
use super::startup::report_unusable;
use super::store::{self, Unusable, Writer};
use super::worker::on_worker;
use super::{Error, Result};
use crate::base::Environment;
use crate::config::Paths;
use crate::config::web::WebSettings;
use process::Process;
pub use supervisor::Health;
use supervisor::Supervisor;

const CREDENTIALS: &str = "web/credentials";
/// Longer than the tunnel takes to give up.
const START_LIMIT: Duration = Duration::from_secs(30);
/// Reserved for documentation. Nothing is sent there: it only picks the default route.
const FAR_AWAY: (Ipv4Addr, u16) = (Ipv4Addr::new(192, 0, 2, 1), 9);

/// What the gateway was started with. As for a session, credentials are never on the disk.
#[derive(Clone, Serialize, Deserialize)]
struct Launch {
    settings: WebSettings,
    env: Environment,
    /// The names of the credentials.
    withheld: Vec<String>,
    umask: u32,
    file_limit: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// `None` while it is off.
    launch: Option<Launch>,
}

pub struct WebStatus {
    pub settings: WebSettings,
    /// What links begin with.
    pub address: String,
    pub pid: Option<u32>,
    pub health: Health,
    /// The credentials that it was started with, and that nobody can supply now.
    pub missing: Vec<String>,
}

/// The task that keeps it running.
struct Supervision {
    stop: CancellationToken,
    task: JoinHandle<()>,
}

#[derive(Clone)]
pub struct Gateway {
    path: PathBuf,
    /// The file is of a later release, and must stay as it is.
    is_newer: bool,
    launch: Arc<Mutex<Option<Arc<Launch>>>>,
    /// Locked through a start or a stop.
    supervision: Arc<tokio::sync::Mutex<Option<Supervision>>>,
    supervisor: Supervisor,
    sockets: Arc<Mutex<Option<mpsc::UnboundedReceiver<UnixListener>>>>,
    writer: Writer,
}

impl Gateway {
    /// Takes over from the last server. Blocks.
    pub fn load(
        paths: Arc<Paths>,
        keeper: KeeperLink,
        writer: Writer,
        problems: Problems,
    ) -> Gateway {
        let path = paths.state.join("web.json");
        let stored = store::read_latest::<Stored>(&path, &keeper);
        if let Err(cause) = &stored {
            report_unusable(&problems, &path, cause);
        }
        let is_newer = matches!(stored, Err(Unusable::Newer { .. }));
        let launch = stored.unwrap_or_default().launch.map(Arc::new);

        let (sockets, to_serve) = mpsc::unbounded_channel();
        let process = Process { paths, keeper };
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

    fn launch(&self) -> Option<Arc<Launch>> {
        self.launch.lock().clone()
    }

    pub fn is_on(&self) -> bool {
        self.launch().is_some()
    }

    /// `None` while it is off.
    pub fn status(&self) -> Option<WebStatus> {
        let launch = self.launch()?;
        Some(WebStatus {
            address: public_address(&launch.settings),
            settings: launch.settings.clone(),
            pid: self.supervisor.process.pid(),
            health: self.supervisor.health.borrow().clone(),
            missing: self.environment(&launch).1,
        })
    }

    /// Whoever started it, as the client of what devices and links ask for.
    pub fn client(&self) -> Result<ClientProcess> {
        let launch = self.launch().ok_or(Error::WebIsOff)?;
        Ok(ClientProcess {
            env: Some(self.environment(&launch).0),
            dir: None,
            umask: Some(launch.umask),
            file_limit: Some(launch.file_limit),
            is_stand_in: true,
        })
    }

    /// With the credentials that the keeper or else the server has, and the names of the others.
    fn environment(&self, launch: &Launch) -> (Environment, Vec<String>) {
        let note = self.keeper().note(CREDENTIALS).unwrap_or_default();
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

    /// Returns once it serves. If it cannot, all is as before. Without `settings`, a gateway that
    /// is on keeps its own.
    pub async fn start(&self, settings: Option<WebSettings>, origin: Origin) -> Result<()> {
        let mut supervision = self.supervision.lock().await;
        if self.is_newer {
            let path = self.path.display();
            return Err(Error::failed(format!("{path} is of a later release; install that")));
        }
        let settings = settings.or_else(|| Some(self.launch()?.settings.clone()));
        let settings = settings.unwrap_or_default();
        settings.check().map_err(|error| Error::Invalid(error.to_string()))?;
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
                self.keeper().hold_note(CREDENTIALS, note);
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

    async fn try_out(&self, mut launch: Launch) -> Result<Arc<Launch>> {
        let process = self.supervisor.process.clone();
        let wanted = launch.settings.listen;
        // Port 0 becomes the one that the system has chosen, and stays that.
        let bind = move || Ok(process.listen(wanted)?.local_addr().map_err(anyhow::Error::from)?);
        launch.settings.listen = on_worker(bind).await?;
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
        Err(Error::failed(format!("the web page cannot start: {cause}")))
    }

    /// Turns it off. Returns whether that is on the disk.
    pub async fn stop(&self) -> bool {
        let mut supervision = self.supervision.lock().await;
        if self.is_on() {
            self.store(None);
        }
        self.writer.flush().await;
        self.halt(&mut supervision).await;
        self.keeper().release(CREDENTIALS);
        self.close_port().await;
        !store::is_unsaved(&self.path, self.keeper())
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
            _ = tokio::task::spawn_blocking(move || process.end()).await;
        }
        self.supervisor.forget_health();
    }

    async fn close_port(&self) {
        let process = self.supervisor.process.clone();
        _ = tokio::task::spawn_blocking(move || process.close_port()).await;
    }

    fn store(&self, launch: Option<Arc<Launch>>) {
        let stored = Stored { launch: launch.as_deref().cloned() };
        self.writer.save(self.path.clone(), store::to_json(&stored));
        *self.launch.lock() = launch;
    }
}

fn supervise(supervisor: &Supervisor, launch: Arc<Launch>) -> Supervision {
    let stop = CancellationToken::new();
    let task = tokio::spawn(supervisor.clone().keep_running(launch, stop.clone()));
    Supervision { stop, task }
}

/// A listener on every interface is named by this machine's address on its network.
fn public_address(settings: &WebSettings) -> String {
    if let Some(url) = &settings.url {
        return url.clone();
    }
    let on_network = || {
        let probe = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).ok()?;
        probe.connect(FAR_AWAY).ok()?;
        Some(SocketAddr::new(probe.local_addr().ok()?.ip(), settings.listen.port()))
    };
    let address = settings.listen.ip().is_unspecified().then(on_network).flatten();
    format!("{}://{}", settings.scheme(), address.unwrap_or(settings.local_address()))
}
