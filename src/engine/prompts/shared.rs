//! A session's queue, as its courier and the clients share it. Changes take turns, and each is on
//! the disk before anybody sees it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{Mutex, watch};

use super::{Queue, QueuedPrompt};
use crate::base::ids::{GrantId, PromptId, SessionId};
use crate::engine::Result;
use crate::engine::info::QueueSummary;
use crate::engine::problems::Problems;
use crate::engine::session::{Command, Handle};
use crate::engine::worker::on_worker;

/// A queue, with what lasts only as long as this server.
#[derive(Clone, Default)]
pub struct QueueStatus {
    pub queue: Queue,
    /// What the next prompt waits for, if that is neither a turn nor a dialog.
    pub obstacle: Option<String>,
    /// The prompts that somebody is editing, once for each editor.
    pub held: Vec<PromptId>,
}

impl QueueStatus {
    fn summary(&self) -> QueueSummary {
        let count = self.queue.prompts.len();
        QueueSummary {
            count,
            paused: self.queue.paused.clone(),
            obstacle: self.obstacle.clone().filter(|_| count > 0),
        }
    }
}

pub struct SharedQueue {
    handle: Handle,
    session_dir: PathBuf,
    changing: Mutex<()>,
    status: watch::Sender<QueueStatus>,
}

/// Keeps a prompt from being delivered, for as long as it lives.
pub struct Hold(Arc<SharedQueue>, PromptId);

impl Drop for Hold {
    fn drop(&mut self) {
        let Hold(queue, id) = self;
        queue.publish(|status| {
            if let Some(index) = status.held.iter().position(|held| held == id) {
                status.held.remove(index);
            }
        });
    }
}

impl SharedQueue {
    pub fn new(handle: Handle, session_dir: PathBuf, queue: Queue) -> Arc<SharedQueue> {
        let shared =
            SharedQueue { handle, session_dir, changing: Mutex::new(()), status: <_>::default() };
        shared.publish(|status| status.queue = queue);
        Arc::new(shared)
    }

    pub fn status(&self) -> QueueStatus {
        self.status.borrow().clone()
    }

    pub fn watch(&self) -> watch::Receiver<QueueStatus> {
        self.status.subscribe()
    }

    fn publish(&self, change: impl FnOnce(&mut QueueStatus)) {
        self.status.send_modify(change);
        self.handle.tell(Command::SetQueue(self.status.borrow().summary()));
    }

    async fn store(&self, queue: Queue) -> Result<()> {
        let session_dir = self.session_dir.clone();
        on_worker(move || Ok(queue.write(&session_dir)?)).await
    }

    /// Makes a client's change. If that fails, or cannot be stored, nothing changes.
    pub async fn change(&self, change: impl FnOnce(&mut Queue) -> Result<()>) -> Result<()> {
        let _turn = self.changing.lock().await;
        let mut queue = self.status().queue;
        change(&mut queue)?;
        self.store(queue.clone()).await?;
        self.publish(|status| status.queue = queue);
        Ok(())
    }

    /// Notes a step of the courier's, which holds even if it cannot be stored. `step` is also given
    /// the prompts that are held.
    pub(super) async fn note<T>(
        &self,
        problems: &Problems,
        step: impl FnOnce(&mut Queue, &[PromptId]) -> T,
    ) -> T {
        let _turn = self.changing.lock().await;
        let QueueStatus { mut queue, held, .. } = self.status();
        let outcome = step(&mut queue, &held);
        if let Err(error) = self.store(queue.clone()).await {
            problems.report(format!("{error}; a crash now could lose or repeat a prompt"));
        }
        self.publish(|status| status.queue = queue);
        outcome
    }

    /// Drops the prompts of a device, link or chat user that still wait. Returns whether any did.
    pub async fn withdraw(&self, grant: &GrantId, problems: &Problems) -> bool {
        let is_meant = |it: &QueuedPrompt| it.grant.as_ref() == Some(grant) && !it.is_on_its_way();
        if !self.status().queue.prompts.iter().any(is_meant) {
            return false;
        }
        let withdraw = |queue: &mut Queue, _: &[PromptId]| {
            while let Some(index) = queue.prompts.iter().position(is_meant) {
                queue.remove(index);
            }
        };
        self.note(problems, withdraw).await;
        true
    }

    pub(super) fn set_obstacle(&self, obstacle: Option<String>) {
        if self.status.borrow().obstacle != obstacle {
            self.publish(|status| status.obstacle = obstacle);
        }
    }

    /// Fails if it is too late.
    pub async fn hold(self: &Arc<Self>, id: &str) -> Result<Hold> {
        let _turn = self.changing.lock().await;
        let queue = self.status().queue;
        let id = queue.prompts[queue.find(id)?].id.clone();
        self.publish(|status| status.held.push(id.clone()));
        Ok(Hold(self.clone(), id))
    }
}

/// The queue of each session that is listed.
#[derive(Default)]
pub struct Queues(parking_lot::Mutex<HashMap<SessionId, Arc<SharedQueue>>>);

impl Queues {
    pub fn insert(&self, queue: Arc<SharedQueue>) {
        self.0.lock().insert(queue.handle.id.clone(), queue);
    }

    pub fn remove(&self, id: &SessionId) {
        self.0.lock().remove(id);
    }

    pub fn of(&self, handle: &Handle) -> Result<Arc<SharedQueue>> {
        self.0.lock().get(&handle.id).cloned().ok_or_else(|| handle.removed())
    }
}
