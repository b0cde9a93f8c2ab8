//! What a chat's owner does with a session at the desk: prompts it through its queue, and stops it.

use super::prompts::Reply;
use crate::base::markdown;
use crate::engine::calls::queue::admit;
use crate::engine::calls::{Call, Caller, ChatProgress, ChatPrompt, Permit, RestartRequest, Sink};
use crate::engine::prompts::{Fate, PromptKind, QueueStatus, QueuedPrompt, SharedQueue};
use crate::engine::session::{Command, Handle};
use crate::engine::{Engine, Error, Result, SessionInfo, State, on_worker};

impl Caller {
    /// Others are not even told whether there is such a session.
    pub(super) fn check_is_owner(&self, permit: &Permit) -> Result<()> {
        match self.chat_member()?.is_owner {
            true => Ok(()),
            false => permit.deny(None, "only the owner reaches the sessions at the desk"),
        }
    }

    /// Queues the prompt unless an earlier try has, and waits for the end of its turn.
    pub(super) async fn prompt_at_desk(
        &self,
        permit: Permit,
        handle: Handle,
        prompt: ChatPrompt,
        sink: &Sink<ChatProgress>,
    ) -> Result<Reply> {
        let queue = self.engine.queues.of(&handle)?;
        let message = prompt.id.clone();
        if queue.status().queue.receipts.of(&message).is_none() {
            self.engine.shutdown.check_or_wait(None).await?;
            let caller = self.clone();
            let session = handle.clone();
            let queueing = async move { caller.queue_at_desk(&session, prompt).await };
            self.carry_out(permit, Some(handle.clone()), queueing).await?;
        }
        self.engine.await_reply(&handle, &queue, &message, sink).await
    }

    /// An agent that has ended is started again, as there is no other way on from a chat.
    async fn queue_at_desk(&self, handle: &Handle, prompt: ChatPrompt) -> Result<()> {
        let engine = &self.engine;
        let lock = handle.operation_lock.lock().await;
        let record = handle.record().await?;
        let catalog = engine.settings.catalog();
        let agent = record.spec.agent.as_ref().and_then(|name| catalog.get(name.as_str()));
        if record.status.lifecycle.ending().is_some() && agent.is_some_and(|agent| !agent.shell) {
            let client = engine.chat.gateway.client()?;
            let request = RestartRequest { client, fresh: false, interactive: false };
            engine.restart_on_pty(handle, record, request).await?;
        }
        drop(lock);

        let now = handle.ask(Command::CheckReadiness).await?;
        let name = &now.session.name;
        if now.session.state.has_ended() {
            return Err(Error::Ended(name.clone()));
        } else if !now.has_turns {
            return Err(Error::failed(format!("`{name}` runs no agent, so it takes no prompt")));
        }
        let queued = QueuedPrompt {
            needs_agent: true,
            grant: Some(self.chat_member()?.id.clone()),
            ..QueuedPrompt::new(admit(&prompt.text, false, &now).await?, PromptKind::Checked)
        };
        let queue = engine.queues.of(handle)?;
        queue
            .change(|queue| {
                // A try whose client has died may just have got here.
                if queue.receipts.of(&prompt.id).is_none() {
                    queue.receipts.add(prompt.id, queued.id.clone());
                    queue.add(queued, now.session.turns)?;
                    // From a chat, this is the only way to see whether a usage limit is over.
                    queue.defies_limit |= queue.prompts.len() == 1 && now.is_at_limit();
                }
                Ok(())
            })
            .await
    }

    /// Cancels the sender's prompts, and stops the session unless it is at rest. Returns what to
    /// say.
    pub async fn stop_at_desk(&self, session: &str) -> Result<String> {
        let permit = self.permit(Call::StopFromChat)?;
        self.check_is_owner(&permit)?;
        let handle = permit.session(session)?;
        let sender = self.chat_member()?.id.clone();
        let engine = self.engine.clone();
        self.carry_out(permit, Some(handle.clone()), async move {
            let had_prompts = engine.queues.of(&handle)?.withdraw(&sender, &engine.problems).await;
            let _lock = handle.operation_lock.lock().await;
            let state = handle.current().await?.state;
            if !matches!(state, State::Working | State::Blocked | State::Background) {
                return Ok(if had_prompts { "Cancelled." } else { "It was not working." }.into());
            }
            engine.stop_session(&handle).await?;
            Ok("Stopped. Your next message to it starts it again, with its memory.".into())
        })
        .await
    }
}

impl Engine {
    async fn await_reply(
        &self,
        handle: &Handle,
        queue: &SharedQueue,
        message: &str,
        sink: &Sink<ChatProgress>,
    ) -> Result<Reply> {
        let mut changes = queue.watch();
        let mut observed = handle.observed.clone();
        let mut told = None;
        loop {
            observed.mark_unchanged();
            let status = changes.borrow_and_update().clone();
            let info = handle.current().await?;
            let receipt = status.queue.receipts.of(message);
            let queued = status
                .queue
                .prompts
                .iter()
                .find(|it| receipt.is_some_and(|own| own.prompt == it.id));
            let progress = match receipt.map_or(Fate::Queued, |receipt| receipt.fate) {
                Fate::Queued if queued.is_some_and(QueuedPrompt::is_on_its_way) => {
                    ChatProgress::Working
                }
                Fate::Queued if queued.is_some() => progress_in_queue(status, &info),
                Fate::InTurn(_) if info.state == State::Blocked => {
                    ChatProgress::Waiting(String::new())
                }
                Fate::InTurn(_) => ChatProgress::Working,
                Fate::Ended(turn) => return Ok(self.reply_of(handle, &info, turn).await),
                Fate::Typed => return Ok(Reply::new("It was typed in, and began no turn.")),
                Fate::Queued => return Ok(Reply::failed("it was cancelled at the desk")),
                Fate::Dropped if info.is_at_usage_limit() => {
                    return Ok(Reply::failed(&info.reason));
                }
                Fate::Dropped => return Ok(Reply::failed("its agent ended before the turn did")),
            };
            if told.as_ref() != Some(&progress) {
                sink.send(self.censored(progress.clone(), handle).await?).await?;
                told = Some(progress);
            }
            tokio::select! {
                _ = changes.changed() => {}
                changed = observed.changed() => changed.map_err(|_| handle.removed())?,
            }
        }
    }

    async fn reply_of(&self, handle: &Handle, info: &SessionInfo, turn: u64) -> Reply {
        match self.answer_of(handle, Some(turn)).await {
            Ok(answer) => Reply::new(answer),
            Err(_) if info.turns == turn && info.failed => Reply::failed(&info.reason),
            Err(_) => Reply::new("It has finished, and left no answer to read."),
        }
    }

    async fn censored(&self, progress: ChatProgress, handle: &Handle) -> Result<ChatProgress> {
        let ChatProgress::Waiting(text) = progress else { return Ok(progress) };
        let mut censor = self.censor(Some(&handle.info().project.root)).await?;
        on_worker(move || Ok(ChatProgress::Waiting(censor.pass(&text)))).await
    }
}

fn progress_in_queue(status: QueueStatus, info: &SessionInfo) -> ChatProgress {
    let paused = status.queue.paused.map(|why| format!("its queue is paused ({why})"));
    let dialog = info
        .dialog
        .as_ref()
        .map(|_| "it does not answer the dialog, and is sent after that turn".into());
    match paused.or(status.obstacle).or(dialog) {
        Some(why) => {
            ChatProgress::Waiting(format!("That waits for {}: {why}.", markdown::code(&info.name)))
        }
        None => ChatProgress::Working,
    }
}
