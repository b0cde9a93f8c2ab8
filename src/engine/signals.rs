//! What attached clients hear of at once, and that is never stored: bells, alerts and copies.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};

use crate::base::ids::SessionId;

/// A client that falls further behind than this loses the oldest.
const CAPACITY: usize = 64;

/// One attachment. A later one has a higher id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClientId(pub(super) u64);

#[derive(Clone, Debug)]
pub enum Signal {
    Bell(SessionId),
    Clipboard(SessionId, Vec<u8>),
    /// A session needs the user, or its program has sent a notification.
    Attention(SessionId, String),
    Problem(String),
}

#[derive(Clone)]
pub struct Addressed {
    /// `None` for every client.
    pub to: Option<ClientId>,
    pub signal: Signal,
}

#[derive(Clone)]
pub struct Signals {
    signals: broadcast::Sender<Addressed>,
    list: watch::Sender<()>,
    last_clipboard: Arc<Mutex<Arc<[u8]>>>,
}

impl Default for Signals {
    fn default() -> Signals {
        Signals {
            signals: broadcast::Sender::new(CAPACITY),
            list: watch::Sender::default(),
            last_clipboard: Arc::default(),
        }
    }
}

impl Signals {
    pub fn send(&self, to: Option<ClientId>, signal: Signal) {
        if let Signal::Clipboard(_, bytes) = &signal {
            *self.last_clipboard.lock() = bytes[..].into();
        }
        // It fails only while no client is attached.
        _ = self.signals.send(Addressed { to, signal });
    }

    /// What a session's program last put on a client's clipboard.
    pub fn last_clipboard(&self) -> Arc<[u8]> {
        self.last_clipboard.lock().clone()
    }

    /// Whether a client is attached.
    pub fn has_listeners(&self) -> bool {
        self.signals.receiver_count() > 0
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Addressed> {
        self.signals.subscribe()
    }

    /// A session has come or gone, or is listed differently.
    pub fn list_changed(&self) {
        self.list.send_replace(());
    }

    pub fn watch_list(&self) -> watch::Receiver<()> {
        self.list.subscribe()
    }
}
