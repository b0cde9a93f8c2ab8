//! The way off the event loop.

use super::{Error, Result};
use crate::base::tasks;

/// Runs work that may block, or that grows with its input, on a thread of low priority.
pub async fn on_worker<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let joined = tasks::on_thread(work).await;
    // A panic's message may quote terminal content, so it is not passed on.
    joined
        .map_err(|_| Error::Internal("an internal error; the server's log has its place".into()))?
}

/// Like [`on_worker`], for work on a value that the caller needs back whatever the outcome.
pub async fn lend_to_worker<V: Send + 'static, T: Send + 'static>(
    mut value: V,
    work: impl FnOnce(&mut V) -> T + Send + 'static,
) -> Result<(V, T)> {
    on_worker(move || {
        let outcome = work(&mut value);
        Ok((value, outcome))
    })
    .await
}
