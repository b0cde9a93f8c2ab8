//! The engine's way to repositories: a git that is confined where it must be, and a lock for each.

mod checkout;
mod exposure;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

use super::settings::Settings;
use crate::base::Environment;
use crate::repo::{Confinement, Git};
use crate::sandbox;
pub use checkout::Checkout;
pub use exposure::Exposure;

/// Held by whoever changes a repository's branches, worktrees or main checkout.
pub type ProjectLock = OwnedMutexGuard<()>;

#[derive(Clone)]
pub struct Projects {
    pub exposure: Exposure,
    /// Holds the copies of the user's git settings that sandboxes get.
    pub git_settings: PathBuf,
    settings: Settings,
    /// Ends the git that still runs when the server leaves.
    cut_off: CancellationToken,
    /// By the project's root.
    locks: Arc<Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>>,
}

impl Projects {
    pub fn new(
        state: &Path,
        exposure: Exposure,
        settings: Settings,
        cut_off: CancellationToken,
    ) -> Projects {
        let git_settings = state.join("git");
        Projects { exposure, git_settings, settings, cut_off, locks: Arc::default() }
    }

    /// Git for a checkout. Once a sandbox could write any part of its repository, it is confined
    /// for good. Blocks.
    pub fn git(&self, checkout: &Path, env: &Environment) -> Git {
        let git = Git::new(checkout, env).cancelled_by(self.cut_off.clone());
        let Some(mut mounts) = self.exposure.confinement(checkout) else { return git };
        mounts.extend(sandbox::git_lfs_mount(&mounts, env));
        let image = self.settings.config().sandbox.image;
        git.confined(Confinement::new(mounts, image, self.git_settings.clone()))
    }

    /// Waits for the project's turn. Those who wait get it in order.
    pub async fn lock(&self, root: &Path) -> ProjectLock {
        self.mutex_of(root).lock_owned().await
    }

    fn mutex_of(&self, root: &Path) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.locks.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let mutex = locks.get(root).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(root.into(), Arc::downgrade(&mutex));
        mutex
    }
}
