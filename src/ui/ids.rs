//! How the cockpit names hosts, sessions and conversations.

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

impl HostId {
    pub fn named(name: &str) -> HostId {
        HostId::Named(name.into())
    }

    /// That of its `[[host]]`.
    pub fn name(&self) -> Option<&str> {
        match self {
            HostId::Main => None,
            HostId::Named(name) => Some(name),
        }
    }

    /// Says that some words come from this host.
    pub fn say(&self, words: &str) -> String {
        self.name().map_or_else(|| words.into(), |host| format!("{host}: {words}"))
    }

    /// Says that something is on this host, as in `build:api`.
    pub fn qualify(&self, text: &str) -> String {
        self.name().map_or_else(|| text.into(), |host| format!("{host}:{text}"))
    }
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

/// The conversation that a pane shows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reading {
    /// Whichever this session has.
    Session(SessionKey),
    /// The same, in the session's own pane, which it gets back afterwards.
    InPlaceOf(SessionKey),
    /// The key holds the id of a conversation.
    Past(SessionKey),
}

impl Reading {
    fn key(&self) -> &SessionKey {
        let (Reading::Session(key) | Reading::InPlaceOf(key) | Reading::Past(key)) = self;
        key
    }

    pub fn host(&self) -> &HostId {
        &self.key().host
    }

    /// What the API calls it.
    pub fn name(&self) -> &str {
        self.key().id.as_str()
    }

    pub fn session(&self) -> Option<&SessionKey> {
        (!matches!(self, Reading::Past(_))).then(|| self.key())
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
