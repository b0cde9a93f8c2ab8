//! Starts tasks with their types erased. Tokio's code for a task is compiled anew for each type of
//! work, and with hundreds of callers that would be a twentieth of the binary.

use std::any::Any;
use std::pin::Pin;

use futures_util::FutureExt;
use tokio::task::{JoinError, JoinHandle};
use tokio_util::task::TaskTracker;

type Task<T> = Pin<Box<dyn Future<Output = T> + Send>>;
type Outcome = Box<dyn Any + Send>;

/// Starts a task whose outcome nobody needs.
pub fn spawn(task: impl Future + Send + 'static) -> JoinHandle<()> {
    tokio::spawn(Box::pin(task.map(drop)) as Task<()>)
}

/// Runs a task that `tracker` counts. It goes on if the caller stops waiting.
pub async fn tracked<T: Send + 'static>(
    tracker: &TaskTracker,
    task: impl Future<Output = T> + Send + 'static,
) -> Result<T, JoinError> {
    let task: Task<Outcome> = Box::pin(task.map(|outcome| Box::new(outcome) as Outcome));
    tracker.spawn(task).await.map(unboxed)
}

/// Starts work that may block on another thread, for a caller that need not wait for it.
pub fn start_on_thread(work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    tokio::task::spawn_blocking(Box::new(work) as Box<dyn FnOnce() + Send>)
}

/// Does work that may block on another thread. It fails if the work panics.
pub async fn on_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinError> {
    let work: Box<dyn FnOnce() -> Outcome + Send> = Box::new(|| Box::new(work()));
    tokio::task::spawn_blocking(work).await.map(unboxed)
}

fn unboxed<T: 'static>(outcome: Outcome) -> T {
    *outcome.downcast().expect("it was boxed as this type")
}
