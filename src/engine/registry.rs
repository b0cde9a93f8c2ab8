//! The sessions that are listed, and their names and numbers.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::MutexGuard;

use super::session::Handle;
use super::signals::Signals;
use super::{Error, Result};
use crate::base::ids::SessionId;
use crate::base::text::{is_unsafe, printable};

const MAX_NAME: usize = 64;
/// Of a name that we make up, this much is left for its number.
const NUMBER_ROOM: usize = 8;
const MAX_QUOTED_NAME: usize = 200;
const MAX_HELPERS: usize = 8;
const MAX_HELPER_DEPTH: usize = 2;
/// Bounds the walk up a chain of leads, which a client could make a circle.
const MAX_LEADS: usize = 100;

#[derive(Clone)]
pub struct Registry {
    sessions: Arc<Mutex<BTreeMap<SessionId, Handle>>>,
    naming: Arc<tokio::sync::Mutex<()>>,
    signals: Signals,
}

impl Registry {
    pub fn new(signals: Signals) -> Registry {
        Registry { sessions: Arc::default(), naming: Arc::default(), signals }
    }

    pub fn insert(&self, handle: Handle) {
        self.sessions.lock().insert(handle.id.clone(), handle);
        self.signals.list_changed();
    }

    pub fn remove(&self, id: &SessionId) {
        self.sessions.lock().remove(id);
        self.signals.list_changed();
    }

    /// In the order of their numbers.
    pub fn all(&self) -> Vec<Handle> {
        let mut sessions: Vec<Handle> = self.sessions.lock().values().cloned().collect();
        sessions.sort_by_cached_key(|handle| handle.info().number);
        sessions
    }

    pub fn get(&self, id: &SessionId) -> Option<Handle> {
        self.sessions.lock().get(id).cloned()
    }

    pub fn find(&self, name_or_id: &str) -> Result<Handle> {
        let sessions = self.sessions.lock();
        let by_name = || sessions.values().find(|handle| handle.info().name == name_or_id);
        let found = sessions.get(name_or_id).or_else(by_name).cloned();
        found.ok_or_else(|| Error::NoSuchSession(printable(name_or_id, MAX_QUOTED_NAME)))
    }

    /// Held from the check of a name, a number or a helper's place until it is taken.
    pub async fn lock_naming(&self) -> MutexGuard<'_, ()> {
        self.naming.lock().await
    }

    /// A program starts a moment before its session is listed, and may call at once.
    pub async fn await_starts(&self) {
        drop(self.naming.lock().await);
    }

    /// Like [`Self::find`], for a session whose own program is calling.
    pub async fn find_caller(&self, session: &str) -> Result<Handle> {
        if self.find(session).is_err() {
            self.await_starts().await;
        }
        self.find(session)
    }

    /// Whether a session may take this name.
    pub fn check_name(&self, name: &str) -> Result<()> {
        if !is_well_formed(name) {
            return Err(Error::Invalid(format!(
                "`{}` cannot be a name: a name has 1 to {MAX_NAME} characters, no control \
                 characters, no space at either end and no leading dash",
                printable(name, MAX_NAME + 1)
            )));
        }
        if self.find(name).is_ok() { Err(Error::NameTaken(name.into())) } else { Ok(()) }
    }

    /// `stem`, numbered if that is taken. `None` if no name can be made of it.
    pub fn free_name(&self, stem: &str) -> Option<String> {
        let stem = printable(stem.trim_start_matches(['-', ' ']), MAX_NAME - NUMBER_ROOM);
        let stem = Some(stem.trim()).filter(|stem| is_well_formed(stem))?;
        let taken: HashSet<String> =
            self.sessions.lock().values().map(|handle| handle.info().name.clone()).collect();
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        [stem.to_owned()].into_iter().chain(numbered).find(|name| !taken.contains(name))
    }

    pub fn free_number(&self) -> u32 {
        let taken: HashSet<u32> =
            self.sessions.lock().values().map(|handle| handle.info().number).collect();
        (1..).find(|number| !taken.contains(number)).unwrap_or_default()
    }

    /// The sessions above one, nearest first.
    pub fn leads_of(&self, id: &SessionId) -> Vec<SessionId> {
        let lead_of = |id: &SessionId| self.get(id)?.info().parent.clone();
        std::iter::successors(lead_of(id), lead_of).take(MAX_LEADS).collect()
    }

    /// Whether `lead` may have one more helper.
    pub fn check_room_under(&self, lead: &SessionId) -> Result<()> {
        let above = self.leads_of(lead);
        if above.len() >= MAX_HELPER_DEPTH {
            return Err(Error::Limit(format!("helpers go at most {MAX_HELPER_DEPTH} levels deep")));
        }
        let top = above.last().unwrap_or(lead);
        let is_its_helper = |handle: &Handle| {
            !handle.info().state.has_ended() && self.leads_of(&handle.id).last() == Some(top)
        };
        if self.all().into_iter().filter(is_its_helper).count() >= MAX_HELPERS {
            return Err(Error::Limit(format!(
                "a lead has at most {MAX_HELPERS} helpers at once; stop one first"
            )));
        }
        Ok(())
    }
}

fn is_well_formed(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.chars().count())
        && !name.contains(is_unsafe)
        && name.trim() == name
        && !name.starts_with('-')
}
