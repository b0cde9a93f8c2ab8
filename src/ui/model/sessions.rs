//! The sessions of all hosts, and the screens of those on show.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;

use crate::api::{self, State};
use crate::terminal::Frame;
use crate::ui::ids::{HostId, SessionKey};

/// Bounds the walk from a helper up to its leads, should their records form a cycle.
const MAX_LINEAGE: usize = 8;

/// A session as its server describes it, with the key that says which server that is.
pub struct Session {
    pub key: SessionKey,
    /// Stands in the place of its state while its host is away.
    pub absence: Option<&'static str>,
    info: api::Session,
}

impl Deref for Session {
    type Target = api::Session;

    fn deref(&self) -> &api::Session {
        &self.info
    }
}

impl Session {
    pub fn new(host: &HostId, info: api::Session) -> Session {
        Session { key: SessionKey::new(host, &*info.id), absence: None, info }
    }

    /// With its host, unless that is the main one.
    pub fn full_name(&self) -> String {
        self.key.host.qualify(&self.name)
    }

    pub fn state_label(&self) -> String {
        self.absence.map_or_else(|| self.info.state_label(), String::from)
    }

    /// There is evidence for its state, or its host is away.
    pub fn has_known_state(&self) -> bool {
        self.state() != State::Unknown || self.absence.is_some()
    }

    pub fn is_blocked(&self) -> bool {
        self.state() == State::Blocked
    }

    pub fn has_ended(&self) -> bool {
        self.state().has_ended()
    }

    /// Its state in words, or nothing where there is no evidence.
    pub fn known_state(&self) -> String {
        if self.has_known_state() { self.state_label() } else { String::new() }
    }
}

const MAX_OF_JOINED_HOST: usize = 1000;

#[derive(Default)]
pub struct Sessions {
    by_key: HashMap<SessionKey, Session>,
    /// The reply that tells of a session's start may come after its removal.
    removed: HashSet<SessionKey>,
    pub frames: HashMap<SessionKey, Frame>,
}

impl Sessions {
    pub fn get(&self, key: &SessionKey) -> Option<&Session> {
        self.by_key.get(key)
    }

    pub fn contains(&self, key: &SessionKey) -> bool {
        self.by_key.contains_key(key)
    }

    pub fn was_removed(&self, key: &SessionKey) -> bool {
        self.removed.contains(key)
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.by_key.values()
    }

    pub fn count(&self) -> usize {
        self.by_key.len()
    }

    pub fn count_blocked(&self) -> usize {
        self.iter().filter(|session| session.is_blocked()).count()
    }

    /// Each host numbers its sessions from 1, so here a session gets a number that none other has,
    /// and keeps it. On the main host that is its own, if it is free.
    pub fn insert(&mut self, mut session: Session) {
        let own = Some(session.number).filter(|_| session.key.host == HostId::Main);
        let kept = self.get(&session.key).map(|before| before.number);
        let free = || {
            let taken: HashSet<u32> = self.iter().map(|other| other.number).collect();
            own.into_iter().chain(1..).find(|number| !taken.contains(number))
        };
        session.info.number = kept.or_else(free).unwrap_or_default();
        self.by_key.insert(session.key.clone(), session);
    }

    /// Keeps of `told` those that are listed, and as many more as a joined host may have.
    pub fn leave_out_excess(&self, host: &HostId, told: &mut Vec<api::Session>) {
        let mut count = self.iter().filter(|session| session.key.host == *host).count();
        told.retain(|session| {
            let is_listed = self.contains(&SessionKey::new(host, session.id.as_str()));
            count += usize::from(!is_listed);
            is_listed || count <= MAX_OF_JOINED_HOST
        });
    }

    /// Returns those that had a state until now.
    pub fn mark_absent(
        &mut self,
        host: &HostId,
        absence: &'static str,
        now: i64,
    ) -> Vec<SessionKey> {
        let mut changed = Vec::new();
        for session in self.by_key.values_mut().filter(|session| session.key.host == *host) {
            if session.absence.replace(absence).is_none() {
                let info = &mut session.info;
                info.set_state(State::Unknown);
                info.state_since = now;
                info.dialog = None;
                info.reason.clear();
                info.refused_hosts.clear();
                info.unseen = false;
                info.failed = false;
                changed.push(session.key.clone());
            }
        }
        changed
    }

    pub fn remove(&mut self, key: SessionKey) {
        self.by_key.remove(&key);
        self.removed.insert(key);
    }

    /// Drops the sessions that are not in a host's whole list.
    pub fn keep_only(&mut self, host: &HostId, all: &[api::Session]) {
        let ids: HashSet<&str> = all.iter().map(|session| session.id.as_str()).collect();
        self.by_key.retain(|key, _| key.host != *host || ids.contains(key.id.as_str()));
    }

    /// Empty if there is no such session.
    pub fn name(&self, key: &SessionKey) -> String {
        self.get(key).map(Session::full_name).unwrap_or_default()
    }

    pub fn names(&self, keys: &[SessionKey]) -> String {
        let sessions = keys.iter().filter_map(|key| self.get(key));
        sessions.map(Session::full_name).collect::<Vec<_>>().join(", ")
    }

    /// As the list shows them: by host, then by project, the project of the lowest number first.
    /// Helpers follow their leads.
    pub fn listed(&self) -> Vec<&Session> {
        let mut sessions: Vec<&Session> = self.iter().collect();
        sessions.sort_unstable_by_key(|session| session.number);
        let mut lowest_numbers = HashMap::new();
        sessions.sort_by_cached_key(|&session| {
            let project = (&session.key.host, &session.project);
            let lowest = *lowest_numbers.entry(project).or_insert(session.number);
            (&session.key.host, lowest, self.lineage(session))
        });
        sessions
    }

    /// The numbers of its lead's lead, its lead and itself, as far as it has those.
    pub fn lineage(&self, session: &Session) -> Vec<u32> {
        let line = std::iter::successors(Some(session), |helper| self.lead_of(helper));
        let mut numbers: Vec<u32> = line.take(MAX_LINEAGE).map(|session| session.number).collect();
        numbers.reverse();
        numbers
    }

    fn lead_of(&self, helper: &Session) -> Option<&Session> {
        if helper.parent.is_empty() {
            return None;
        }
        self.get(&SessionKey::new(&helper.key.host, &*helper.parent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::testing::session;

    #[test]
    fn the_list_goes_by_host_and_project_with_helpers_under_their_leads() {
        let build = HostId::Named("build".into());
        let mut sessions = Sessions::default();
        let elsewhere = api::Session { project: "/other".into(), ..session(2, "elsewhere") };
        let helper = api::Session { parent: "lead".into(), ..session(4, "helper") };
        for info in [session(1, "lead"), elsewhere, session(3, "peer"), helper] {
            sessions.insert(Session::new(&HostId::Main, info));
        }
        sessions.insert(Session::new(&build, session(1, "remote")));
        let names: Vec<&str> = sessions.listed().iter().map(|session| &*session.name).collect();
        assert_eq!(names, ["lead", "helper", "peer", "elsewhere", "remote"]);
    }
}
