//! What the cockpit knows of each host, apart from its sessions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::api;
use crate::base::files::{abbreviate_home, expand_home};
use crate::ui::ids::HostId;

/// How long a local server may take to be replaced. Until then its loss is not shown, and keys
/// wait for the next server.
pub const LINK_GRACE: Duration = Duration::from_secs(2);
/// What this machine is called beside the other hosts.
const THIS_MACHINE: &str = "this machine";

pub struct Host {
    /// Its name or SSH destination, unless it is this machine.
    pub remote: Option<String>,
    /// The user's working folder there.
    dir: String,
    home: PathBuf,
    pub link: LinkState,
    /// Its server is of a release that has no queues, dialogs or team files.
    pub is_old: bool,
}

pub enum LinkState {
    /// The first try is under way.
    Connecting,
    Up,
    Down {
        since: Instant,
        cause: String,
    },
}

impl Host {
    pub fn new(remote: Option<String>, caller: &api::Caller) -> Host {
        let home = caller.var("HOME").unwrap_or("/").into();
        Host { remote, dir: caller.dir.clone(), home, link: LinkState::Up, is_old: false }
    }

    pub fn connecting(name: &str) -> Host {
        let caller = api::Caller { dir: "/".into(), ..Default::default() };
        Host { link: LinkState::Connecting, ..Host::new(Some(name.into()), &caller) }
    }

    /// The cause of its outage, once that is worth telling of.
    pub fn shown_outage(&self, now: Instant) -> Option<&str> {
        let LinkState::Down { since, cause } = &self.link else { return None };
        (self.remote.is_some() || now >= *since + LINK_GRACE).then_some(cause)
    }

    /// What stands in the place of a state, unless the link is up.
    pub fn absence(&self) -> Option<&'static str> {
        match self.link {
            LinkState::Connecting => Some("connecting"),
            LinkState::Up => None,
            LinkState::Down { .. } => Some("unreachable"),
        }
    }
}

#[derive(Default)]
pub struct Hosts(BTreeMap<HostId, Host>);

impl Hosts {
    pub fn insert(&mut self, id: HostId, host: Host) {
        self.0.insert(id, host);
    }

    pub fn remove(&mut self, id: &HostId) {
        self.0.remove(id);
    }

    pub fn get(&self, id: &HostId) -> Option<&Host> {
        self.0.get(id)
    }

    /// The main one comes first.
    pub fn iter(&self) -> impl Iterator<Item = (&HostId, &Host)> {
        self.0.iter()
    }

    pub fn are_several(&self) -> bool {
        self.0.len() > 1
    }

    /// The next one, or the first after the last.
    pub fn after(&self, id: &HostId) -> HostId {
        self.0.keys().find(|other| *other > id).cloned().unwrap_or(HostId::Main)
    }

    pub fn remote(&self, id: &HostId) -> Option<&str> {
        self.0.get(id)?.remote.as_deref()
    }

    pub fn label(&self, id: &HostId) -> &str {
        self.remote(id).unwrap_or(THIS_MACHINE)
    }

    pub fn is_linked(&self, id: &HostId) -> bool {
        self.0.get(id).is_some_and(|host| matches!(host.link, LinkState::Up))
    }

    /// Why nothing can be asked of one of the other hosts, if that is so.
    pub fn refusal(&self, id: &HostId) -> Option<String> {
        let name = id.name()?;
        match &self.0.get(id)?.link {
            LinkState::Connecting => Some(format!("connecting to {name}…")),
            LinkState::Up => None,
            LinkState::Down { cause, .. } if cause.is_empty() => {
                Some(format!("{name} is unreachable"))
            }
            LinkState::Down { cause, .. } => Some(format!("{name} is unreachable: {cause}")),
        }
    }

    pub fn link(&mut self, id: &HostId, caller: &api::Caller) {
        if let Some(host) = self.0.get_mut(id) {
            *host = Host::new(host.remote.take(), caller);
        }
    }

    pub fn note_server(&mut self, id: &HostId, server: &api::ServerInfo) {
        if let Some(host) = self.0.get_mut(id) {
            host.is_old = !server.has_later_fields;
        }
    }

    /// For a host that has not said yet where the user's home is.
    pub fn recall_home(&mut self, id: &HostId, home: &str) {
        if let Some(host) = self.0.get_mut(id).filter(|_| !home.is_empty()) {
            host.dir = home.into();
            host.home = home.into();
        }
    }

    pub fn lose(&mut self, id: &HostId, cause: String, now: Instant) {
        if let Some(host) = self.0.get_mut(id) {
            let since = if let LinkState::Down { since, .. } = host.link { since } else { now };
            host.link = LinkState::Down { since, cause };
        }
    }

    /// When the main host's outage comes to be shown.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        let LinkState::Down { since, .. } = self.0.get(&HostId::Main)?.link else { return None };
        Some(since + LINK_GRACE).filter(|time| *time > now)
    }

    pub fn dir(&self, id: &HostId) -> &str {
        self.0.get(id).map_or("/", |host| &host.dir)
    }

    fn home(&self, id: &HostId) -> &Path {
        self.0.get(id).map_or(Path::new("/"), |host| &host.home)
    }

    /// A path of that host, with `~` for the home.
    pub fn abbreviate(&self, id: &HostId, path: &str) -> String {
        abbreviate_home(path, self.home(id))
    }

    /// The absolute path on that host for one that the user typed.
    pub fn resolve(&self, id: &HostId, typed: &str) -> String {
        let path = Path::new(self.dir(id)).join(expand_home(typed, self.home(id)));
        path.to_string_lossy().into()
    }
}
