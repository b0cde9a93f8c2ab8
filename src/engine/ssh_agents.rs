//! Keeps `SSH_AUTH_SOCK` working in running sessions. Each is given a link, which follows the
//! newest attached client. Everything here blocks.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::signals::ClientId;
use crate::base::ids::SessionId;

pub const VARIABLE: &str = "SSH_AUTH_SOCK";
/// This much of a session's id names its link, since a socket's path must be short.
const ID_CHARS: usize = 13;

#[derive(Default)]
struct Sockets {
    of_clients: BTreeMap<ClientId, PathBuf>,
    /// Those that the sessions started with.
    of_sessions: BTreeMap<SessionId, PathBuf>,
}

#[derive(Clone)]
pub struct SshAgents {
    dir: PathBuf,
    sockets: Arc<Mutex<Sockets>>,
}

impl SshAgents {
    pub fn new(dir: PathBuf) -> SshAgents {
        SshAgents { dir, sockets: Arc::default() }
    }

    /// Notes the socket that a session started with.
    pub fn add_session(&self, id: &SessionId, socket: &Path) {
        self.sockets.lock().of_sessions.insert(id.clone(), socket.into());
    }

    pub fn remove_session(&self, id: &SessionId) {
        if self.sockets.lock().of_sessions.remove(id).is_some() {
            // There is none if its socket never worked.
            _ = fs::remove_file(self.link(id));
        }
    }

    /// Notes a client's socket, or with `None` that it has left. Then points every session's link
    /// at the newest client's socket, else back at its own.
    pub fn set_client(&self, client: ClientId, socket: Option<&Path>) {
        let mut sockets = self.sockets.lock();
        match socket.and_then(resolve) {
            Some(socket) => sockets.of_clients.insert(client, socket),
            None => sockets.of_clients.remove(&client),
        };
        for (id, own) in &sockets.of_sessions {
            let mut candidates = sockets.of_clients.values().rev().chain([own]);
            candidates.find_map(|socket| self.point(id, socket));
        }
    }

    /// Points a session's link at `socket`, if that is one. Returns the link.
    pub fn point(&self, id: &SessionId, socket: &Path) -> Option<PathBuf> {
        let socket = resolve(socket)?;
        let link = self.link(id);
        let draft = link.with_extension("n");
        // One is left only by a crash.
        _ = fs::remove_file(&draft);
        match symlink(socket, &draft).and_then(|()| fs::rename(&draft, &link)) {
            Ok(()) => Some(link),
            Err(error) => {
                tracing::warn!("cannot link to an SSH agent: {error}");
                None
            }
        }
    }

    fn link(&self, id: &SessionId) -> PathBuf {
        let id = id.as_str();
        self.dir.join(format!("ssh-{}", id.get(..ID_CHARS).unwrap_or(id)))
    }
}

/// The socket itself, since a client inside a session has only our link.
pub fn resolve(socket: &Path) -> Option<PathBuf> {
    let real = socket.canonicalize().ok()?;
    real.metadata().ok()?.file_type().is_socket().then_some(real)
}
