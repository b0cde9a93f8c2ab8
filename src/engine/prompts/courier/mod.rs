//! Delivers a session's queued prompts, each once the turn before it has ended. They wait through
//! dialogs, drafts and restarts, and through crashes and upgrades of the server.

pub mod reset;
mod steps;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep};

use super::queue::{LimitPause, PromptKind, Queue, QueuedPrompt};
use super::shared::SharedQueue;
use crate::base::tasks;
use crate::engine::problems::Problems;
use crate::engine::session::{Command, Handle};
use crate::engine::shutdown::Shutdown;
use crate::engine::signals::Signals;
use crate::engine::turns::Turns;
use crate::engine::{Error, Result};
use verdict::Verdict;

pub struct Courier {
    pub handle: Handle,
    pub queue: Arc<SharedQueue>,
    pub turns: Turns,
    pub problems: Problems,
    pub shutdown: Shutdown,
    pub signals: Signals,
}

/// What the courier keeps from one look at the session to the next.
#[derive(Default)]
struct Standing {
    /// The session's prompt lock. While the queue moves, other prompts go behind it.
    place: Option<OwnedMutexGuard<()>>,
    /// Since when the agent has been at rest, and yet unable to take a prompt.
    unready_since: Option<Instant>,
}

/// When to look again, besides when the queue changes.
enum Wake {
    Never,
    OnActivity,
    OnActivityOrAfter(Duration),
    AtOnce,
}

impl Courier {
    /// Takes its place before any other prompt, so it must be called before clients can send one.
    pub fn start(self) {
        let mut standing = Standing::default();
        if !self.queue.status().queue.prompts.is_empty() {
            standing.place = self.handle.prompt_lock.clone().try_lock_owned().ok();
        }
        // It ends only when the session is removed, or the server leaves.
        tasks::spawn(async move { _ = self.run(standing).await });
    }

    async fn run(&self, mut standing: Standing) -> Result<()> {
        let mut changes = self.queue.watch();
        let mut observed = self.handle.observed.clone();
        loop {
            changes.mark_unchanged();
            observed.mark_unchanged();
            // Boxed, so that a courier with nothing to do stays small.
            let (follows_activity, limit) = match Box::pin(self.look(&mut standing)).await? {
                Wake::AtOnce => continue,
                Wake::Never => (false, None),
                Wake::OnActivity => (true, None),
                Wake::OnActivityOrAfter(limit) => (true, Some(limit)),
            };
            tokio::select! {
                _ = changes.changed() => {}
                _ = observed.changed(), if follows_activity => {}
                () = sleep(limit.unwrap_or_default()), if limit.is_some() => {}
                () = self.handle.closed() => return Err(self.handle.removed()),
                () = self.shutdown.announced() => return Err(Error::Leaving),
            }
        }
    }

    /// Does what can be done now for the next prompt.
    async fn look(&self, standing: &mut Standing) -> Result<Wake> {
        self.settle_receipts().await?;
        let status = self.queue.status();
        let next = status.queue.prompts.first();
        let is_due = |next: &&QueuedPrompt| next.is_on_its_way() || status.queue.paused.is_none();
        let Some(next) = next.filter(is_due) else {
            *standing = Standing::default();
            self.queue.set_obstacle(None);
            if let Some(pause) = status.queue.limit {
                return self.await_reset(pause).await;
            }
            let follows_turn = status.queue.receipts.has_open_turn();
            return Ok(if follows_turn { Wake::OnActivity } else { Wake::Never });
        };
        let now = self.handle.ask(Command::CheckReadiness).await?;
        let unready_since = standing.unready_since.take().unwrap_or_else(Instant::now);
        let wake = match verdict::on(next, &status, &now) {
            Verdict::Pause(reason) => {
                let pause = LimitPause { since: now.session.state_since, resets_at: None };
                let limit = reset::is_at_limit(&now).then_some(pause);
                self.pause(reason, |queue| {
                    queue.limit = limit.filter(|_| !queue.prompts.is_empty())
                })
                .await;
                return Ok(Wake::AtOnce);
            }
            Verdict::Obstacle(obstacle, patience) => {
                if !patience.is_zero() {
                    standing.unready_since = Some(unready_since);
                }
                let left = patience.saturating_sub(unready_since.elapsed());
                if left.is_zero() {
                    standing.place = None;
                    self.tell_of(obstacle, next, &now.session.name);
                    return Ok(Wake::OnActivity);
                }
                return Ok(Wake::OnActivityOrAfter(left));
            }
            _ if standing.place.is_none() => {
                self.queue.set_obstacle(None);
                let place = async { Ok(self.handle.prompt_lock.clone().lock_owned().await) };
                standing.place = Some(self.shutdown.wait(None, place).await?);
                return Ok(Wake::AtOnce);
            }
            Verdict::Wait(None) => Wake::OnActivity,
            Verdict::Wait(Some(limit)) => Wake::OnActivityOrAfter(limit),
            Verdict::RunTurn => self.run_turn(next).await.map(|()| Wake::AtOnce)?,
            Verdict::Finish => self.finish_interrupted(next).await.map(|()| Wake::AtOnce)?,
            Verdict::Type => self.type_in(next).await.map(|()| Wake::AtOnce)?,
        };
        Ok(wake)
    }

    async fn settle_receipts(&self) -> Result<()> {
        let mut receipts = self.queue.status().queue.receipts;
        if receipts.has_open_turn() {
            let now = self.handle.ask(Command::CheckReadiness).await?;
            if receipts.settle(&now) {
                self.queue.note(&self.problems, |queue, _| queue.receipts.settle(&now)).await;
                // Its alert depends on them.
                self.signals.list_changed();
            }
        }
        Ok(())
    }

    /// Nobody has queued a first prompt, so nobody would look for it in the queue.
    fn tell_of(&self, obstacle: &str, prompt: &QueuedPrompt, name: &str) {
        let is_news = self.queue.status().obstacle.as_deref() != Some(obstacle);
        if is_news && prompt.kind == PromptKind::First && obstacle != verdict::BEING_EDITED {
            self.problems.report(format!("a first prompt still waits for `{name}`: {obstacle}"));
        }
        self.queue.set_obstacle(Some(obstacle.into()));
    }

    /// Pauses the queue and tells the user. `change` is stored in the same step.
    async fn pause(&self, reason: String, change: impl FnOnce(&mut Queue)) {
        let step = |queue: &mut Queue, _: &[_]| {
            change(queue);
            queue.paused = Some(reason.clone()).filter(|_| !queue.prompts.is_empty());
            queue.paused.is_some()
        };
        if self.queue.note(&self.problems, step).await {
            self.handle.tell(Command::CallForAttention(format!("queue paused: {reason}")));
        }
    }
}
