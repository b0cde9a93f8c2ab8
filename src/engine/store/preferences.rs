//! `state.json`: what the user has chosen in the cockpit, apart from sessions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Unusable, Writer};
use crate::base::Environment;
use crate::base::ids::AgentName;
use crate::engine::keeper_link::KeeperLink;
use crate::sandbox::Mount;
use crate::terminal::TerminalColors;

const MAX_RECENT_DIRS: usize = 30;
const MAX_WRAPPER_ANSWERS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    /// The last client's layout, which only clients understand.
    pub layout: String,
    pub colors: TerminalColors,
    pub recent_dirs: Vec<String>,
    pub capture_outside: Option<bool>,
    /// A copy of `exposed.json`. A server of the first release reads and adds to this one.
    pub exposed: Option<Vec<Vec<Mount>>>,
    /// Newest first.
    pub wrapper_answers: Vec<WrapperAnswer>,
}

/// Where a wrapper moved an agent's folders when it was last run in a checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrapperAnswer {
    pub agent: Option<AgentName>,
    pub checkout: PathBuf,
    /// A hash of the wrapper's command, which may hold a secret.
    pub wrap: u32,
    pub changed: Environment,
}

impl WrapperAnswer {
    pub fn has_question_of(&self, other: &WrapperAnswer) -> bool {
        self.agent == other.agent && self.checkout == other.checkout && self.wrap == other.wrap
    }
}

impl Preferences {
    pub fn path(state: &Path) -> PathBuf {
        state.join("state.json")
    }

    pub fn read(state: &Path, keeper: &KeeperLink) -> Result<Preferences, Unusable> {
        super::read_latest(&Preferences::path(state), keeper)
    }

    pub fn add_recent_dir(&mut self, dir: &Path) {
        let dir = dir.to_string_lossy();
        self.recent_dirs.retain(|other| *other != dir);
        self.recent_dirs.insert(0, dir.into());
        self.recent_dirs.truncate(MAX_RECENT_DIRS);
    }

    pub fn add_wrapper_answer(&mut self, answer: WrapperAnswer) {
        self.wrapper_answers.retain(|other| !other.has_question_of(&answer));
        self.wrapper_answers.insert(0, answer);
        self.wrapper_answers.truncate(MAX_WRAPPER_ANSWERS);
    }
}

#[derive(Clone)]
pub struct PreferenceStore {
    preferences: Arc<Mutex<Preferences>>,
    path: PathBuf,
    writer: Writer,
}

impl PreferenceStore {
    pub fn new(state: &Path, preferences: Preferences, writer: Writer) -> PreferenceStore {
        let preferences = Arc::new(Mutex::new(preferences));
        PreferenceStore { preferences, path: Preferences::path(state), writer }
    }

    pub fn get(&self) -> Preferences {
        self.preferences.lock().clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut Preferences)) {
        let mut preferences = self.preferences.lock();
        let before = preferences.clone();
        change(&mut preferences);
        if *preferences != before {
            self.writer.save(self.path.clone(), super::to_json(&*preferences));
        }
    }
}
