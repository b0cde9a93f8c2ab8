//! Joins the config's `[[host]]`s to the main host, and keeps their sessions listed while they
//! cannot be reached.

use super::Cockpit;
use crate::api;
use crate::api::hosts::LastSeen;
use crate::config;
use crate::ui::ids::HostId;
use crate::ui::layout::{Content, Tab};
use crate::ui::message::Reply;
use crate::ui::model::{Host, Session};
use crate::ui::request::Request;

#[derive(Default)]
pub struct Joined {
    tables: Vec<config::Host>,
    /// Those that turned out to be this machine.
    own: Vec<config::Host>,
    main_server: api::ServerInfo,
    /// The stored layout has panes that this cockpit cannot show and a later one can, so it is not
    /// written over.
    pub has_hidden_panes: bool,
}

impl Cockpit {
    /// Follows the config. A cockpit that was opened with `--host` shows only that host.
    pub(super) fn join_hosts(&mut self) {
        if !self.is_open() || self.model.hosts.remote(&HostId::Main).is_some() {
            return;
        }
        let settings = &self.model.settings;
        let mut wanted = settings.config.hosts.clone();
        if !settings.problems.is_empty() {
            // A table that is being edited must not cost its panes.
            let mut missing = self.joined.tables.clone();
            missing.retain(|old| wanted.iter().all(|new| new.name != old.name));
            wanted.extend(missing);
        }
        wanted.retain(|table| !self.joined.own.contains(table));
        if wanted == self.joined.tables {
            return;
        }

        let before = std::mem::replace(&mut self.joined.tables, wanted.clone());
        for table in before.iter().filter(|table| !wanted.contains(table)) {
            let id = HostId::named(&table.name);
            self.model.hosts.remove(&id);
            self.model.sessions.keep_only(&id, &[]);
        }
        for table in wanted.iter().filter(|table| !before.contains(table)) {
            self.model.hosts.insert(HostId::named(&table.name), Host::connecting(&table.name));
        }
        self.requests.push(Request::Hosts(wanted));
        if !before.is_empty() {
            self.forget_gone_sessions(&HostId::Main);
        }
    }

    /// A host is not known to be gone while the config has a mistake, or is another machine's.
    pub(super) fn note_hidden_panes(&mut self) {
        let model = &self.model;
        let knows_all_hosts =
            model.settings.problems.is_empty() && model.hosts.remote(&HostId::Main).is_none();
        let contents = model.workspace.layout.tabs.iter().flat_map(Tab::contents);
        let mut subjects = contents.filter_map(Content::subject);
        self.joined.has_hidden_panes =
            !knows_all_hosts && subjects.any(|key| model.hosts.get(&key.host).is_none());
    }

    /// Returns whether the host's sessions are to be listed.
    pub(super) fn greet(&mut self, host: &HostId, server: &api::ServerInfo) -> bool {
        self.model.hosts.note_server(host, server);
        let Some(name) = host.name() else {
            self.joined.main_server = server.clone();
            return true;
        };
        if !server.is_same_server(&self.joined.main_server) {
            return true;
        }
        let table = self.joined.tables.iter().find(|table| table.name == name).cloned();
        self.joined.own.extend(table);
        self.join_hosts();
        false
    }

    pub(super) fn recall_sessions(&mut self, host: &HostId, seen: &LastSeen) {
        self.model.hosts.recall_home(host, &seen.home);
        for info in seen.sessions() {
            self.model.sessions.insert(Session::new(host, info));
        }
        self.mark_absent(host);
        if self.model.selection.recent().is_empty() {
            self.recall_latest();
        }
    }

    pub(super) fn on_linked(&mut self, host: &HostId, caller: &api::Caller) {
        self.model.hosts.link(host, caller);
        self.on_reply(host, Reply::Linked);
    }

    pub(super) fn lose_link(&mut self, host: &HostId, cause: String) {
        self.model.hosts.lose(host, cause, self.model.now.instant);
        if *host != HostId::Main {
            self.mark_absent(host);
        }
    }

    /// What they asked may have been answered by now, so nothing of their state is kept.
    fn mark_absent(&mut self, host: &HostId) {
        let Some(absence) = self.model.hosts.get(host).and_then(Host::absence) else { return };
        for key in self.model.sessions.mark_absent(host, absence, self.model.now.millis) {
            self.model.notices.dismiss_about(&key);
            self.alerts.withdraw(&key);
        }
    }
}
