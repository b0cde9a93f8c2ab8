//! How the engine leaves: calls that wait give up, and operations under way get time to finish.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{Error, Result};
use crate::base::tasks;

/// How long operations under way may delay an upgrade or a stop, before their git is ended.
const GRACE: Duration = Duration::from_secs(4);
/// How long they then have to undo their steps and to tell their client.
const CLEAN_UP_TIME: Duration = Duration::from_secs(6);
/// A condition that already holds needs a moment to be seen, even with no time to wait.
const SHORTEST_WAIT: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leaving {
    /// Another server takes over.
    Upgrade,
    Stop,
}

#[derive(Clone, Default)]
pub struct Shutdown {
    has_begun: Arc<AtomicBool>,
    is_stop_wanted: Arc<AtomicBool>,
    reason: Arc<OnceLock<Leaving>>,
    announced: CancellationToken,
    /// Ends the operations that have outlasted their grace.
    cut_off: CancellationToken,
    operations: TaskTracker,
}

impl Shutdown {
    /// From now on, [`Self::check`] refuses.
    pub fn begin(&self, reason: Leaving) {
        self.has_begun.store(true, Ordering::SeqCst);
        self.is_stop_wanted.fetch_or(reason == Leaving::Stop, Ordering::SeqCst);
    }

    /// Ends the calls that wait, and tells attached clients. An upgrade gives way to a stop.
    pub fn announce(&self, reason: Leaving) {
        if reason == Leaving::Upgrade && self.is_stop_wanted.load(Ordering::SeqCst) {
            return;
        }
        self.reason.get_or_init(|| reason);
        self.announced.cancel();
    }

    pub fn reason(&self) -> Option<Leaving> {
        self.reason.get().copied()
    }

    pub async fn announced(&self) {
        self.announced.cancelled().await;
    }

    pub fn cut_off(&self) -> &CancellationToken {
        &self.cut_off
    }

    /// Refuses to begin what this server could not see through.
    pub fn check(&self) -> Result<()> {
        if self.has_begun.load(Ordering::SeqCst) { Err(Error::Leaving) } else { Ok(()) }
    }

    /// Like [`Self::check`], but refuses only once no more clients are accepted. So one that
    /// connects again reaches the next server.
    pub async fn check_or_wait(&self, limit: Option<Duration>) -> Result<()> {
        match self.check() {
            Ok(()) => Ok(()),
            Err(_) => self.wait(limit, std::future::pending()).await,
        }
    }

    /// Waits for something, until its time is over or the engine leaves.
    pub async fn wait<T>(
        &self,
        limit: Option<Duration>,
        awaited: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            outcome = awaited => outcome,
            () = self.announced() => Err(Error::Leaving),
            () = sleep(limit.unwrap_or(Duration::MAX).max(SHORTEST_WAIT)) => Err(Error::TimedOut),
        }
    }

    /// Gives up a step of an operation once its grace is over.
    pub async fn unless_cut_off<T>(&self, step: impl Future<Output = T>) -> Result<T> {
        self.cut_off.run_until_cancelled(step).await.ok_or(Error::Leaving)
    }

    /// Sees an operation through even if its client goes away, so that nothing is left half made.
    pub async fn see_through<T: Send + 'static>(
        &self,
        operation: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let joined = tasks::tracked(&self.operations, operation).await;
        joined.map_err(|_| Error::Internal("the operation ended in an internal error".into()))?
    }

    /// Counts as an operation under way for as long as it is kept.
    pub fn operation(&self) -> TaskTrackerToken {
        self.operations.token()
    }

    /// Returns once no operation is under way. One that does not end even when it is cut off is
    /// left to the next server, which has its intent.
    pub async fn finish_operations(&self) {
        self.operations.close();
        if timeout(GRACE, self.operations.wait()).await.is_ok() {
            return;
        }
        self.cut_off.cancel();
        if timeout(CLEAN_UP_TIME, self.operations.wait()).await.is_err() {
            tracing::warn!(count = self.operations.len(), "leaving with operations under way");
        }
    }
}
