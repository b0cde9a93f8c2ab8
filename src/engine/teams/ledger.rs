//! `teams.json`: the projects whose team files the user has agreed to on this machine.
//!
//! If it is lost, no project is trusted. Everything here blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::base::ids::SessionId;
use crate::engine::problems::Problems;
use crate::engine::startup::report_unusable;
use crate::engine::store::{self, Unusable};
use crate::team::knowledge::Review;

/// Of a file's hash.
const VOUCHED_DIGITS: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trust {
    /// The user has not agreed yet. The project is on record only for its guard.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_pending: bool,
    pub guard: Option<Guard>,
    /// How many messages of each conversation have been distilled.
    pub distilled: BTreeMap<String, u64>,
}

/// A sandbox that can write the main checkout can also commit there. So from its start, an
/// acceptance, a ticket or a person's step counts only if it was there before, was made through us,
/// or the user has confirmed it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Guard {
    /// The sessions of those sandboxes.
    pub writers: BTreeSet<SessionId>,
    vouched: BTreeSet<String>,
}

impl Guard {
    fn key(review: &Review) -> String {
        format!("{} {} {:.VOUCHED_DIGITS$}", review.entry, review.time, review.hash)
    }

    pub fn vouch_for(&mut self, review: &Review) {
        if review.accepts() {
            self.vouched.insert(Guard::key(review));
        }
    }

    pub fn believes(&self, review: &Review) -> bool {
        !review.accepts() || self.vouched.contains(&Guard::key(review))
    }

    /// For a ticket's text, or a person's step.
    pub fn vouch_for_file(&mut self, ticket: &str, hash: &str) {
        self.vouched.insert(format!("{ticket} {hash:.VOUCHED_DIGITS$}"));
    }

    pub fn believes_file(&self, ticket: &str, hash: &str) -> bool {
        self.vouched.contains(&format!("{ticket} {hash:.VOUCHED_DIGITS$}"))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Stored {
    /// By their main checkouts.
    projects: BTreeMap<PathBuf, Arc<Trust>>,
}

impl Stored {
    fn agreed(&self) -> Vec<PathBuf> {
        let agreed = self.projects.iter().filter(|(_, trust)| !trust.is_pending);
        agreed.map(|(root, _)| root.clone()).collect()
    }
}

#[derive(Clone)]
pub struct Ledger {
    path: PathBuf,
    /// `None` if the file is of a later release, and must stay as it is.
    stored: Arc<Mutex<Option<Stored>>>,
    pub changed: watch::Sender<()>,
    /// The projects that the user has agreed to. Reading this never waits for the disk.
    pub agreed: watch::Sender<Vec<PathBuf>>,
}

impl Ledger {
    pub fn load(state: &Path, problems: &Problems) -> Ledger {
        let path = state.join("teams.json");
        let stored = store::read(&path).map(Some).unwrap_or_else(|cause| {
            report_unusable(problems, &path, &cause);
            (!matches!(cause, Unusable::Newer { .. })).then(Stored::default)
        });
        let agreed = watch::Sender::new(stored.as_ref().map(Stored::agreed).unwrap_or_default());
        Ledger { path, stored: Arc::new(Mutex::new(stored)), changed: <_>::default(), agreed }
    }

    pub fn get(&self, root: &Path) -> Option<Arc<Trust>> {
        self.stored.lock().as_ref()?.projects.get(root).cloned()
    }

    pub fn is_agreed(&self, root: &Path) -> bool {
        self.get(root).is_some_and(|trust| !trust.is_pending)
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        self.stored.lock().iter().flat_map(|stored| stored.projects.keys()).cloned().collect()
    }

    /// A project that is new here is pending. If the change cannot be stored, it is not made.
    pub fn update(&self, root: &Path, change: impl FnOnce(&mut Trust)) -> Result<()> {
        let mut current = self.stored.lock();
        let Some(mut stored) = current.clone() else {
            bail!("{} is of a later release; install the newer agents", self.path.display());
        };
        let pending = || Arc::new(Trust { is_pending: true, ..Trust::default() });
        change(Arc::make_mut(stored.projects.entry(root.into()).or_insert_with(pending)));
        store::replace(&self.path, store::to_json(&stored))?;
        self.agreed.send_replace(stored.agreed());
        *current = Some(stored);
        self.changed.send_replace(());
        Ok(())
    }
}
