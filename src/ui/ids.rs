//! How the cockpit names hosts and sessions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::ids::SessionId;

/// A machine that runs a server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HostId {
    /// The host that the cockpit was opened on, be it this machine or that of `--host`. Its server
    /// keeps the layout.
    Main,
    Named(Arc<str>),
}

/// A session among those of all hosts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "StoredKey", into = "StoredKey")]
pub struct SessionKey {
    pub host: HostId,
    pub id: SessionId,
}

impl SessionKey {
    pub fn new(host: &HostId, id: impl Into<SessionId>) -> SessionKey {
        SessionKey { host: host.clone(), id: id.into() }
    }
}

/// A session of the main host is stored as its bare id, which is all that older clients read.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredKey {
    OnMain(SessionId),
    Elsewhere { host: Arc<str>, id: SessionId },
}

impl From<StoredKey> for SessionKey {
    fn from(stored: StoredKey) -> SessionKey {
        match stored {
            StoredKey::OnMain(id) => SessionKey { host: HostId::Main, id },
            StoredKey::Elsewhere { host, id } => SessionKey { host: HostId::Named(host), id },
        }
    }
}

impl From<SessionKey> for StoredKey {
    fn from(key: SessionKey) -> StoredKey {
        match key.host {
            HostId::Main => StoredKey::OnMain(key.id),
            HostId::Named(host) => StoredKey::Elsewhere { host, id: key.id },
        }
    }
}
