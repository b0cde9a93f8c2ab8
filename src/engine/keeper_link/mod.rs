//! The server's end of its link to the keeper.
//!
//! It keeps a mirror of all that the keeper holds. Reads come from the mirror, and changes go to
//! the keeper in order on a thread of their own, so neither blocks. The mirror is also what a new
//! keeper is filled from, if the old one dies.

mod connection;

use std::collections::{BTreeMap, HashSet};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::io::Interest;
use tokio::sync::oneshot;

use crate::base::ids::SessionId;
use crate::keeper::protocol::{Entry, Exit, Program, Request};
use crate::platform;
use connection::{Connection, Job};

/// A keeper that takes longer to answer is not waited for.
const FLUSH_LIMIT: Duration = Duration::from_secs(5);
const REPLACE_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// What the keeper holds for a session.
#[derive(Clone, Copy, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Holding {
    /// The newest record. It is there even when the disk is full.
    Record,
    /// The program on its PTY.
    Process,
    /// The program of a headless turn.
    Turn,
    /// A journal in memory.
    Journal,
    /// Input that the program had not read when the last server left.
    Outbox,
    /// How many servers have died while they replayed its journal.
    Replay,
    Credentials,
}

impl Holding {
    pub fn key(self, id: &SessionId) -> String {
        format!("{}/{id}", <&str>::from(self))
    }

    /// The session that `key` is this holding of.
    pub fn session_of(self, key: &str) -> Option<SessionId> {
        Some(key.strip_prefix(<&str>::from(self))?.strip_prefix('/')?.into())
    }
}

#[derive(Clone, Default)]
pub struct Held {
    pub entry: Entry,
    pub fds: Vec<Arc<OwnedFd>>,
}

#[derive(Default)]
struct Mirror {
    pid: u32,
    version: u32,
    held: BTreeMap<String, Held>,
    /// The keys whose change is queued. Later changes to them go along with that one.
    unsent: HashSet<String>,
}

#[derive(Clone)]
pub struct KeeperLink {
    mirror: Arc<Mutex<Mirror>>,
    jobs: mpsc::Sender<Job>,
}

impl KeeperLink {
    /// Must be called at normal priority, which the link's thread passes on to a new keeper, and so
    /// to every later agent.
    pub fn connect(stream: UnixStream) -> Result<KeeperLink> {
        let mirror = Arc::<Mutex<Mirror>>::default();
        let connection = Connection::open(stream, mirror.clone())?;
        let (jobs, queue) = mpsc::channel();
        std::thread::Builder::new().name("keeper-link".into()).spawn(|| connection.serve(queue))?;
        Ok(KeeperLink { mirror, jobs })
    }

    pub fn pid(&self) -> u32 {
        self.mirror.lock().pid
    }

    pub fn version(&self) -> u32 {
        self.mirror.lock().version
    }

    pub fn keys(&self) -> Vec<String> {
        self.mirror.lock().held.keys().cloned().collect()
    }

    pub fn get(&self, key: &str) -> Option<Held> {
        self.mirror.lock().held.get(key).cloned()
    }

    pub fn note(&self, key: &str) -> Option<String> {
        self.get(key).map(|held| held.entry.note)
    }

    /// A copy of the first descriptor.
    pub fn descriptor(&self, key: &str) -> Option<OwnedFd> {
        self.get(key)?.fds.first()?.try_clone().ok()
    }

    pub fn hold_note(&self, key: &str, note: String) {
        let held = Held { entry: Entry { note, ..Entry::default() }, fds: Vec::new() };
        self.change(key, Some(held));
    }

    pub fn hold_descriptor(&self, key: &str, fd: OwnedFd) {
        self.change(key, Some(Held { entry: Entry::default(), fds: vec![Arc::new(fd)] }));
    }

    pub fn release(&self, key: &str) {
        self.change(key, None);
    }

    fn change(&self, key: &str, held: Option<Held>) {
        let mut mirror = self.mirror.lock();
        match held {
            Some(held) => _ = mirror.held.insert(key.into(), held),
            None if mirror.held.remove(key).is_some() => {}
            None => return,
        }
        if mirror.unsent.insert(key.into()) {
            self.queue(Job::Sync(key.into()));
        }
    }

    /// Sends a request that has no answer.
    pub fn tell(&self, request: Request, fds: Vec<OwnedFd>) {
        self.queue(Job::Tell(request, fds));
    }

    /// Returns once the keeper has all that was sent before.
    pub async fn flush(&self) {
        if tokio::time::timeout(FLUSH_LIMIT, self.flushed()).await.is_err() {
            tracing::warn!("the keeper does not answer");
        }
    }

    /// Like [`Self::flush`], for a worker.
    pub fn flush_blocking(&self) {
        // The link's thread lives as long as the process.
        _ = self.flushed().blocking_recv();
    }

    fn flushed(&self) -> oneshot::Receiver<()> {
        let (done, flushed) = oneshot::channel();
        self.queue(Job::Flush(done));
        flushed
    }

    /// Starts a program as the keeper's child. Blocks.
    pub fn spawn(&self, key: &str, program: Program, files: Vec<OwnedFd>) -> Result<Held> {
        let (reply, answer) = oneshot::channel();
        self.queue(Job::Spawn { key: key.into(), program, files, reply });
        answer.blocking_recv().context("the link to the keeper has failed")?
    }

    /// How a program ended. Empty for an orphan, whose parent was an earlier keeper. Blocks.
    pub fn exit_of(&self, key: &str) -> Exit {
        let (reply, answer) = oneshot::channel();
        self.queue(Job::CollectExit { key: key.into(), reply });
        answer.blocking_recv().unwrap_or_default()
    }

    fn queue(&self, job: Job) {
        if self.jobs.send(job).is_err() {
            tracing::error!("the link to the keeper has failed");
        }
    }

    /// Replaces the keeper as soon as it dies, for as long as the server runs.
    pub async fn keep_alive(self) {
        loop {
            let pid = self.pid();
            let notice = platform::exit_notice(pid);
            if let Ok(exit) = notice.and_then(|fd| platform::watched(fd, Interest::READABLE)) {
                _ = exit.readable().await;
            }
            // Any request replaces a keeper that has gone.
            self.tell(Request::Hello, Vec::new());
            self.flush().await;
            if self.pid() == pid {
                tokio::time::sleep(REPLACE_AGAIN_AFTER).await;
            }
        }
    }
}
