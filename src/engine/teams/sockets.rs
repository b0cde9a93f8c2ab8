//! Each session's own socket, through which its agent reaches the team operations and nothing else.
//!
//! It lies in the session's channel, so a sandbox sees it, and sees the one that the next server
//! puts in its place.

use std::collections::HashMap;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::base::ids::SessionId;
use crate::base::rate::RateLimit;
use crate::engine::{Error, Identity};
use crate::{platform, sandbox};

/// A session may make this many calls at once, and then one for each interval.
const BURST: u32 = 100;
const CALL_INTERVAL: Duration = Duration::from_millis(500);

/// For the server to serve.
pub struct TeamSocket {
    pub listener: UnixListener,
    /// Of whoever connects, whatever they say.
    pub identity: Identity,
    /// Cancelled when the session is removed.
    pub closed: CancellationToken,
}

struct Open {
    _closes: DropGuard,
    calls: RateLimit,
}

#[derive(Clone)]
pub struct Sockets {
    sessions_dir: PathBuf,
    open: Arc<Mutex<HashMap<SessionId, Open>>>,
    opened: mpsc::UnboundedSender<TeamSocket>,
    to_serve: Arc<Mutex<Option<mpsc::UnboundedReceiver<TeamSocket>>>>,
}

impl Sockets {
    pub(super) fn new(sessions_dir: PathBuf) -> Sockets {
        let (opened, to_serve) = mpsc::unbounded_channel();
        let to_serve = Arc::new(Mutex::new(Some(to_serve)));
        Sockets { sessions_dir, open: Arc::default(), opened, to_serve }
    }

    /// Each socket as it is opened. Only the first call gets them.
    pub fn take_opened(&self) -> Option<mpsc::UnboundedReceiver<TeamSocket>> {
        self.to_serve.lock().take()
    }

    fn path(&self, id: &SessionId) -> PathBuf {
        sandbox::channel(&self.sessions_dir.join(id.as_str())).join(sandbox::TEAM_SOCKET)
    }

    /// Whether an earlier server has given the session one. Blocks.
    pub fn was_open(&self, id: &SessionId) -> bool {
        self.path(id).exists()
    }

    /// Takes the place of one that the session has, since its project may have moved. Blocks.
    pub fn open(&self, id: &SessionId, project: &Path) -> Result<()> {
        let listener = platform::listen_at(&self.path(id)).context("cannot open its socket")?;
        let closed = CancellationToken::new();
        let calls = RateLimit::new(BURST, CALL_INTERVAL);
        let open = Open { _closes: closed.clone().drop_guard(), calls };
        self.open.lock().insert(id.clone(), open);
        let identity = Identity::Channel { session: id.clone(), project: project.into() };
        // Nobody listens once the server is leaving.
        _ = self.opened.send(TeamSocket { listener, identity, closed });
        Ok(())
    }

    pub fn close(&self, id: &SessionId) {
        self.open.lock().remove(id);
    }

    /// Counts a call, and refuses one that is over the limit.
    pub fn admit(&self, id: &SessionId) -> Result<(), Error> {
        let mut all = self.open.lock();
        let open = all.get_mut(id).ok_or_else(|| Error::Denied("its session has gone".into()))?;
        if !open.calls.allows(Instant::now()) {
            return Err(Error::Limit("too many calls; wait a moment".into()));
        }
        Ok(())
    }
}
