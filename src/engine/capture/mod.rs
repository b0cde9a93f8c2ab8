//! Captures conversations in the background: those of our sessions, and with consent those begun elsewhere.

mod outside;
mod own;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::Server;
use crate::base::files::expand_home;
use crate::config::{Config, Protection};
use crate::conversation::Meta;
use crate::conversation::store::Store;
pub use outside::{follow_outside, sweep};
pub use own::{caught_up, follow_session, is_in_tool, own};

/// Writes come in bursts.
const SETTLE: Duration = Duration::from_millis(700);

impl Server {
    pub(super) fn conversations(&self) -> Result<Store> {
        Store::open(&self.paths.conversations())
    }

    /// `None`, and the user is told, while the settings for capture are in doubt.
    fn capture_config(&self) -> Option<Config> {
        match Config::load_for(&self.paths, Protection::Capture) {
            Ok(config) => Some(config),
            Err(doubt) => {
                self.problem(doubt.to_string());
                None
            }
        }
    }

    /// Whether conversations from elsewhere are captured. `None` until the user has said.
    pub(super) fn captures_outside(&self) -> Option<bool> {
        self.config().capture.outside.or(self.memory().capture_outside)
    }
}

fn allows_tool(config: &Config, tool: &str) -> bool {
    config.scrollback.disk
        && !config.capture.skip_tools.iter().any(|skipped| skipped.eq_ignore_ascii_case(tool))
}

fn allows_folder(config: &Config, meta: &Meta, home: &Path) -> bool {
    !config.capture.skip_dirs.iter().any(|dir| meta.is_within(&expand_home(dir, home)))
}

/// Stands for the settings that decide on a conversation once it has been read.
fn revision(config: &Config) -> u32 {
    crc32fast::hash(
        format!("{:?}{:?}", config.capture.skip_dirs, config.capture.max_days).as_bytes(),
    )
}
