//! Keeps `SSH_AUTH_SOCK` working in running sessions. Each is given a link, which follows the newest attached client.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::session::ClientId;

pub const VARIABLE: &str = "SSH_AUTH_SOCK";

pub struct SshAgents {
    dir: PathBuf,
    attached: Mutex<BTreeMap<ClientId, PathBuf>>,
}

/// The socket itself, since a client inside a session has only our link.
fn resolve(socket: &Path) -> Option<PathBuf> {
    socket
        .canonicalize()
        .ok()
        .filter(|socket| socket.metadata().is_ok_and(|file| file.file_type().is_socket()))
}

impl SshAgents {
    pub fn new(dir: PathBuf) -> SshAgents {
        SshAgents { dir, attached: Mutex::default() }
    }

    pub fn link(&self, session: &str) -> PathBuf {
        self.dir.join(format!("ssh-{}", session.get(..13).unwrap_or(session)))
    }

    /// Points a session's link at `socket`, if that is one.
    pub fn point(&self, session: &str, socket: &Path) -> Option<PathBuf> {
        let (link, draft) = (self.link(session), self.link(session).with_extension("n"));
        _ = fs::remove_file(&draft);
        symlink(resolve(socket)?, &draft)
            .and_then(|()| fs::rename(&draft, &link))
            .ok()
            .map(|()| link)
    }

    /// Notes a client's agent, or with `None` that it has left.
    pub fn set(&self, client: ClientId, socket: Option<&Path>) {
        match socket.and_then(resolve) {
            Some(socket) => self.attached.lock().insert(client, socket),
            None => self.attached.lock().remove(&client),
        };
    }

    /// Points a session's link at the newest client's agent, else back at the one that it started with.
    pub fn refresh(&self, session: &str, original: &Path) {
        let attached = self.attached.lock();
        attached
            .values()
            .rev()
            .map(PathBuf::as_path)
            .chain([original])
            .find_map(|socket| self.point(session, socket));
    }
}
