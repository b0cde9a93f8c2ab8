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

pub struct Host {
    /// Its SSH destination, unless it is this machine.
    pub remote: Option<String>,
    /// The user's working folder there.
    dir: String,
    home: PathBuf,
    pub outage: Option<Outage>,
}

pub struct Outage {
    since: Instant,
    pub cause: String,
}

impl Host {
    pub fn new(remote: Option<String>, caller: &api::Caller) -> Host {
        let home = caller.var("HOME").unwrap_or("/").into();
        Host { remote, dir: caller.dir.clone(), home, outage: None }
    }

    /// Its outage, once that is worth telling of.
    pub fn shown_outage(&self, now: Instant) -> Option<&Outage> {
        let outage = self.outage.as_ref()?;
        (self.remote.is_some() || now >= outage.since + LINK_GRACE).then_some(outage)
    }
}

#[derive(Default)]
pub struct Hosts(BTreeMap<HostId, Host>);

impl Hosts {
    pub fn insert(&mut self, id: HostId, host: Host) {
        self.0.insert(id, host);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&HostId, &Host)> {
        self.0.iter()
    }

    pub fn remote(&self, id: &HostId) -> Option<&str> {
        self.0.get(id)?.remote.as_deref()
    }

    pub fn is_linked(&self, id: &HostId) -> bool {
        self.0.get(id).is_some_and(|host| host.outage.is_none())
    }

    pub fn link(&mut self, id: &HostId, caller: &api::Caller) {
        if let Some(host) = self.0.get_mut(id) {
            *host = Host::new(host.remote.take(), caller);
        }
    }

    pub fn lose(&mut self, id: &HostId, cause: String, now: Instant) {
        if let Some(host) = self.0.get_mut(id) {
            let since = host.outage.as_ref().map_or(now, |outage| outage.since);
            host.outage = Some(Outage { since, cause });
        }
    }

    /// When the next outage comes to be shown.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        let outages = self.0.values().filter_map(|host| host.outage.as_ref());
        outages.map(|outage| outage.since + LINK_GRACE).filter(|time| *time > now).min()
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
