//! Captures conversations in the background: those of our sessions, and with consent those that
//! were begun elsewhere. The methods that are not `async` block.

mod answer;
mod outdated;
mod outside;
mod own;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::sync::{Notify, watch};

use super::file_watch::FileWatcher;
use super::problems::Problems;
use super::projects::Projects;
use super::settings::Settings;
use super::store::PreferenceStore;
use super::store::record::Record;
use crate::base::files::expand_home;
use crate::config::{Config, Paths, Protection};
use crate::conversation::store::Store;
use crate::conversation::{Conversation, Meta};

/// Writes come in bursts.
const SETTLE: Duration = Duration::from_millis(700);
const DOUBT_PROBLEM: &str = "capture settings";
const NOT_CAPTURED: &str = "no captured conversation: it has had no prompt, its agent has no \
                            reader, capture is off for it, or it was forgotten";

#[derive(Clone)]
pub struct Capture {
    pub paths: Arc<Paths>,
    pub settings: Settings,
    pub preferences: PreferenceStore,
    pub projects: Projects,
    pub files: FileWatcher,
    pub problems: Problems,
    /// The user has answered the question on conversations from elsewhere.
    pub answered: Arc<Notify>,
    /// Changes whenever a captured conversation may have.
    pub captured: watch::Sender<()>,
}

/// What a name has led to: a captured conversation, the session that it is in, or both.
pub struct Found {
    /// Its id is empty for a session that has no captured conversation.
    pub meta: Meta,
    pub session: Option<Record>,
}

impl Found {
    pub fn is_captured(&self) -> bool {
        !self.meta.id.is_empty()
    }

    pub fn require_captured(&self) -> Result<&Meta> {
        ensure!(self.is_captured(), "this session has {NOT_CAPTURED}");
        Ok(&self.meta)
    }
}

impl Capture {
    pub fn store(&self) -> Result<Store> {
        Store::open(&self.paths.conversations())
    }

    pub fn load(&self, found: &Found) -> Result<Conversation> {
        self.store()?.load(found.require_captured()?.clone())
    }

    /// Whether conversations from elsewhere are captured. `None` until the user has said.
    pub fn captures_outside(&self) -> Option<bool> {
        self.settings.config().capture.outside.or(self.preferences.get().capture_outside)
    }

    /// `None`, and the user is told, while the settings for capture are in doubt.
    fn config(&self) -> Option<Config> {
        let config = self.settings.config_for(Protection::Capture);
        match &config {
            Ok(_) => self.problems.resolve(DOUBT_PROBLEM),
            Err(doubt) => self.problems.report_ongoing(DOUBT_PROBLEM, doubt.to_string()),
        }
        config.ok()
    }
}

fn allows_tool(config: &Config, tool: &str) -> bool {
    let is_skipped = config.capture.skip_tools.iter().any(|name| name.eq_ignore_ascii_case(tool));
    config.scrollback.disk && !is_skipped
}

/// A folder that is not known could be any of those that are skipped.
fn allows_folder(config: &Config, meta: &Meta, home: &Path) -> bool {
    let is_unknown = !Path::new(&meta.dir).is_absolute();
    let skips = |dir: &String| is_unknown || meta.is_within(&expand_home(dir, home));
    !config.capture.skip_dirs.iter().any(skips)
}

/// Stands for the settings that decide on a conversation once it has been read.
fn revision(config: &Config) -> u32 {
    let settings = format!("{:?}{:?}", config.capture.skip_dirs, config.capture.max_days);
    crc32fast::hash(settings.as_bytes())
}
