//! Faults that the user should know of. They show in the cockpit, in `ls`, `doctor` and
//! `server status`, and in the log.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::keeper_link::KeeperLink;
use super::signals::{Signal, Signals};
use crate::base::clock;

/// The keeper holds those that must outlast this server. That works on a full disk too.
const KEY: &str = "problems";
const MAX_PROBLEMS: usize = 20;
const LOSS_SHOWN_MILLIS: i64 = 24 * 60 * 60 * 1000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Lasts {
    /// For as long as this server.
    Briefly,
    Until(i64),
    /// Until what goes by this key works again.
    UntilResolved(String),
}

impl Lasts {
    fn has_key(&self, key: &str) -> bool {
        matches!(self, Lasts::UntilResolved(own) if own == key)
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Problem {
    message: String,
    lasts: Lasts,
}

#[derive(Clone)]
pub struct Problems {
    list: Arc<Mutex<Vec<Problem>>>,
    keeper: KeeperLink,
    signals: Signals,
}

impl Problems {
    /// Begins with those that the last server left.
    pub fn new(keeper: KeeperLink, signals: Signals) -> Problems {
        let inherited = keeper.note(KEY).and_then(|json| serde_json::from_str(&json).ok());
        Problems { list: Arc::new(Mutex::new(inherited.unwrap_or_default())), keeper, signals }
    }

    pub fn messages(&self) -> Vec<String> {
        let mut list = self.list.lock();
        list.retain(|problem| !matches!(problem.lasts, Lasts::Until(end) if end < clock::now()));
        list.iter().map(|problem| problem.message.clone()).collect()
    }

    /// For a fault that loses nothing, and that a later server would meet again.
    pub fn report(&self, message: String) {
        self.add(Problem { message, lasts: Lasts::Briefly });
    }

    /// For something that is gone. It is told for a day, whatever happens to the server.
    pub fn report_loss(&self, message: String) {
        self.add(Problem { message, lasts: Lasts::Until(clock::now() + LOSS_SHOWN_MILLIS) });
    }

    /// For something that is tried again, and is told until it is resolved under the same key.
    pub fn report_ongoing(&self, key: &str, message: String) {
        self.add(Problem { message, lasts: Lasts::UntilResolved(key.into()) });
    }

    pub fn is_ongoing(&self, key: &str) -> bool {
        self.list.lock().iter().any(|problem| problem.lasts.has_key(key))
    }

    pub fn resolve(&self, key: &str) {
        let mut list = self.list.lock();
        let before = list.len();
        list.retain(|problem| !problem.lasts.has_key(key));
        if list.len() < before {
            self.hand_to_keeper(&list);
        }
    }

    fn add(&self, problem: Problem) {
        let mut list = self.list.lock();
        if list.iter().any(|other| other.message == problem.message) {
            return;
        }
        if list.len() >= MAX_PROBLEMS {
            let oldest_brief = list.iter().position(|other| other.lasts == Lasts::Briefly);
            list.remove(oldest_brief.unwrap_or(0));
        }
        self.signals.send(None, Signal::Problem(problem.message.clone()));
        list.push(problem.clone());
        self.hand_to_keeper(&list);
        drop(list);
        tracing::warn!("{}", problem.message);
    }

    fn hand_to_keeper(&self, list: &[Problem]) {
        let lasting: Vec<_> =
            list.iter().filter(|problem| problem.lasts != Lasts::Briefly).collect();
        self.keeper.hold_note(KEY, serde_json::to_string(&lasting).unwrap_or_default());
    }
}
