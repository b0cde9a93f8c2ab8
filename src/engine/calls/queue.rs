//! Queueing prompts, and looking at and changing a session's queue.

use std::sync::Arc;

use super::{Call, Caller, Permit, Stream};
use crate::base::ids::PromptId;
use crate::engine::launch::ClientProcess;
use crate::engine::prompts::{self, PromptKind, Queue, QueueStatus, QueuedPrompt, SharedQueue};
use crate::engine::session::{Command, Readiness};
use crate::engine::{Error, Result, access};

const PAUSED_BY_USER: &str = "you paused it";

pub struct QueueRequest {
    pub text: String,
    /// Type it even if the agent will change it, or act on it.
    pub is_raw: bool,
    pub client: ClientProcess,
}

/// An id may be given by its start.
pub enum QueueChange {
    Cancel(String),
    Edit {
        id: String,
        text: String,
    },
    /// The next prompt has the position 1.
    Move {
        id: String,
        position: usize,
    },
    /// Towards the front, if `steps` is negative.
    Shift {
        id: String,
        steps: isize,
    },
    Pause,
    Resume,
}

impl Caller {
    /// Returns once the prompt is on the disk.
    pub async fn queue_prompt(
        &self,
        session: &str,
        request: QueueRequest,
    ) -> Result<(PromptId, QueueStatus)> {
        let permit = self.permit(Call::QueuePrompt)?;
        if request.is_raw && !access::may(&self.principal, Call::SendInput) {
            // The agent may act on it, as on keys.
            return permit.deny(Some(&permit.session(session)?), "a link sends no raw prompt");
        }
        let request = QueueRequest { client: self.client(request.client)?, ..request };
        let granted = permit.clone();
        let queued = self.on_queue(permit.clone(), session, async move |queue, now| {
            if permit.is_for_guest()
                && now.input_rules.is_command(prompts::clean(&request.text)?.trim_start())
            {
                // It could end the session, or open another conversation in it.
                return Err(Error::Denied("a link may not give the agent's own commands".into()));
            }
            let kind = if request.is_raw { PromptKind::Raw } else { PromptKind::Checked };
            let text = admit(&request.text, request.is_raw, &now).await?;
            let prompt = QueuedPrompt {
                needs_agent: now.has_turns,
                grant: permit.principal().pass().map(|pass| pass.grant.id.clone()),
                client: now.session.headless.then(|| request.client.into()),
                ..QueuedPrompt::new(text, kind)
            };
            let id = prompt.id.clone();
            queue.change(|queue| queue.add(prompt, now.session.turns)).await?;
            // The other prompts have not passed the secret scan.
            let status =
                if permit.is_for_guest() { QueueStatus::default() } else { queue.status() };
            Ok((id, status))
        });
        queued.await.map_err(|error| granted.told(error))
    }

    pub async fn change_queue(
        &self,
        session: &str,
        mut change: QueueChange,
    ) -> Result<QueueStatus> {
        let permit = self.permit(Call::ChangeQueue)?;
        self.on_queue(permit, session, async move |queue, now| {
            if let QueueChange::Edit { id, text } = &mut change {
                let before = queue.status().queue;
                *text = admit(text, before.prompts[before.find(id)?].is_raw(), &now).await?;
            }
            queue.change(|queue| change.apply(queue, &now)).await?;
            Ok(queue.status())
        })
        .await
    }

    async fn on_queue<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        &self,
        permit: Permit,
        session: &str,
        operation: impl FnOnce(Arc<SharedQueue>, Readiness) -> F + Send + 'static,
    ) -> Result<T> {
        let handle = permit.session(session)?;
        let queue = self.engine.queues.of(&handle)?;
        self.engine.shutdown.check_or_wait(None).await?;
        self.carry_out(permit, Some(handle.clone()), async move {
            operation(queue, handle.ask(Command::CheckReadiness).await?).await
        })
        .await
    }

    pub fn get_queue(&self, session: &str) -> Result<QueueStatus> {
        let handle = self.permit(Call::GetQueue)?.session(session)?;
        Ok(self.engine.queues.of(&handle)?.status())
    }

    /// The prompt `hold` is not delivered while the stream is open.
    pub async fn watch_queue(
        &self,
        session: &str,
        hold: Option<String>,
    ) -> Result<Stream<QueueStatus>> {
        let handle = self.permit(Call::WatchQueue)?.session(session)?;
        let queue = self.engine.queues.of(&handle)?;
        let hold = match hold {
            // If it is too late for that, the stream shows it.
            Some(id) => queue.hold(&id).await.ok(),
            None => None,
        };
        let mut changes = queue.watch();
        Ok(self.stream(async move |sink| {
            let _hold = hold;
            loop {
                let status = changes.borrow_and_update().clone();
                sink.send(status).await?;
                tokio::select! {
                    Ok(()) = changes.changed() => {}
                    () = handle.closed() => return Err(handle.removed()),
                }
            }
        }))
    }
}

impl QueueChange {
    fn apply(self, queue: &mut Queue, now: &Readiness) -> Result<()> {
        match self {
            QueueChange::Cancel(id) => queue.remove(queue.find(&id)?),
            QueueChange::Edit { id, text } => queue.edit(queue.find(&id)?, text)?,
            QueueChange::Move { position: 0, .. } => {
                return Err(Error::Invalid("the first position in a queue is 1".into()));
            }
            QueueChange::Move { id, position } => queue.reorder(queue.find(&id)?, position - 1),
            QueueChange::Shift { id, steps } => {
                let index = queue.find(&id)?;
                queue.reorder(index, index.saturating_add_signed(steps));
            }
            QueueChange::Pause if queue.prompts.is_empty() => {
                return Err(Error::failed("the queue is empty, so there is nothing to pause"));
            }
            QueueChange::Pause => {
                let reason = queue.paused.as_deref().map_or(PAUSED_BY_USER, prompts::without_note);
                queue.paused = Some(reason.into());
                queue.limit = None;
            }
            QueueChange::Resume => queue.resume(now.session.turns, now.is_at_limit()),
        }
        Ok(())
    }
}

/// The text as it is to be stored. What would be refused later is refused now.
pub(super) async fn admit(text: &str, is_raw: bool, now: &Readiness) -> Result<String> {
    let text = prompts::clean(text)?;
    if text.trim().is_empty() {
        return Err(Error::Invalid("the prompt is empty".into()));
    }
    if !is_raw {
        prompts::check(&text, now).await?;
    }
    Ok(text)
}
