//! The delivery of one queued prompt. Each step is stored before it is taken, so that the next
//! server can go on from there. A prompt leaves the queue only once it was seen to arrive.
//!
//! These fail only if the session is removed or the server leaves.

use tokio::sync::mpsc;

use super::Courier;
use super::verdict::{self, Verdict};
use crate::agent::Composer;
use crate::engine::prompts::queue::{Queue, QueuedPrompt, Stage};
use crate::engine::prompts::typing::inputs_for;
use crate::engine::prompts::{self, Delivery, PATIENCE, Ready};
use crate::engine::session::{Command, Readiness};
use crate::engine::store::record::Turn;
use crate::engine::turns::TurnRequest;
use crate::engine::{Error, Result};

/// A terminal takes this much in one write. A server that dies may have pasted a part of more.
const WHOLE_PASTE: usize = 2048;

impl Courier {
    pub(super) async fn type_in(&self, prompt: &QueuedPrompt) -> Result<()> {
        // A restart may have had the lock, and then what we saw was of the program before it.
        let lock = self.handle.operation_lock.clone().lock_owned().await;
        let now = self.handle.ask(Command::CheckReadiness).await?;
        if verdict::on(prompt, &self.queue.status(), &now) != Verdict::Type {
            return Ok(());
        }
        self.shutdown.check()?;
        let _operation = self.shutdown.operation();
        if !self.claim(prompt, Stage::Pasting, now.session.pid).await {
            return Ok(());
        }
        if !prompt.is_raw()
            && let Err(refusal) = prompts::check(&prompt.text, &now).await
        {
            self.put_back_and_pause(refusal.to_string()).await;
            return Ok(());
        }
        let ready = Ready::new(self.handle.clone(), now, lock);
        let delivering =
            ready.deliver(&prompt.text, prompt.is_raw(), self.advance(Stage::Submitting));
        match self.shutdown.unless_cut_off(delivering).await? {
            Ok(turn) => self.take_out(turn).await,
            // Nothing was typed, or it went with the program.
            Err(Error::PromptRefused { .. } | Error::Ended(_)) if !self.was_submitted() => {
                self.advance(Stage::Waiting).await;
            }
            Err(error @ Error::Removed(_)) => return Err(error),
            Err(error) => self.doubt(prompt, error).await,
        }
        Ok(())
    }

    /// Goes on from where an earlier server died.
    pub(super) async fn finish_interrupted(&self, prompt: &QueuedPrompt) -> Result<()> {
        let shows_draft = |now: &Readiness| now.composer == Composer::Draft;
        let has_gone_on = |now: &Readiness| shows_draft(now) || !now.is_at_rest();
        let look = prompts::until(&self.handle, Some(PATIENCE), has_gone_on);
        let now = match self.shutdown.wait(None, look).await {
            Err(Error::Ended(_)) => None,
            now => Some(now?).filter(|now| now.session.pid == prompt.pid),
        };
        self.shutdown.check()?;
        let _operation = self.shutdown.operation();
        let can_see_box = now.as_ref().is_some_and(|now| now.composer != Composer::NotDescribed);
        let is_pasting = prompt.stage == Stage::Pasting;
        let is_long_paste = is_pasting && prompt.text.len() > WHOLE_PASTE;
        // An agent shows nothing of a paste before its end, but it does show the earlier pastes.
        let may_be_cut = match &now {
            Some(now) if is_long_paste => inputs_for(&prompt.text, now).await?.len() > 1,
            _ => false,
        };
        match now {
            Some(now) if shows_draft(&now) && !may_be_cut => {
                self.advance(Stage::Submitting).await;
                let lock = self.handle.operation_lock.clone().lock_owned().await;
                let ready = Ready::new(self.handle.clone(), now, lock);
                let submitting = ready.submit(&prompt.text, prompt.is_raw());
                match self.shutdown.unless_cut_off(submitting).await? {
                    Ok(turn) => self.take_out(turn).await,
                    Err(error) => self.doubt(prompt, error).await,
                }
            }
            None if is_pasting => self.advance(Stage::Waiting).await,
            _ if is_pasting && can_see_box && !is_long_paste => {
                self.advance(Stage::Waiting).await;
            }
            // It was in the box, and has left it.
            Some(now) if !is_pasting && can_see_box => self.take_out(Some(now.turns_begun)).await,
            _ => self.doubt(prompt, Error::failed("the server died as it was being typed")).await,
        }
        Ok(())
    }

    /// Runs a headless turn to its end. The turn has the prompt's id, so it cannot run twice.
    pub(super) async fn run_turn(&self, prompt: &QueuedPrompt) -> Result<()> {
        self.shutdown.check()?;
        if !prompt.is_on_its_way() && !self.claim(prompt, Stage::Submitting, None).await {
            return Ok(());
        }
        let request = TurnRequest {
            turn: Turn { id: prompt.id.as_str().into(), ..Turn::default() },
            prompt: prompt.text.to_string(),
            client: prompt.client.as_deref().cloned().unwrap_or_default(),
            is_attended: true,
            warnings: Vec::new(),
        };
        let (listener, _) = mpsc::unbounded_channel();
        match self.turns.begin(&self.handle, request, listener).await {
            Ok(follower) => {
                self.take_out(follower.as_ref().map(|_| self.handle.info().turns + 1)).await;
                if let Some(follower) = follower {
                    self.shutdown.wait(None, follower.follow()).await?;
                }
            }
            Err(error @ (Error::Leaving | Error::Removed(_))) => return Err(error),
            Err(error) => self.put_back_and_pause(format!("a turn could not begin: {error}")).await,
        }
        Ok(())
    }

    /// From here on the prompt cannot be changed. Returns false if a client was quicker.
    async fn claim(&self, prompt: &QueuedPrompt, stage: Stage, pid: Option<u32>) -> bool {
        let step = |queue: &mut Queue, held: &[_]| {
            let is_free = queue.paused.is_none() && !held.contains(&prompt.id);
            match queue.prompts.first_mut() {
                Some(next) if is_free && next.id == prompt.id && next.text == prompt.text => {
                    next.stage = stage;
                    next.pid = pid;
                    true
                }
                _ => false,
            }
        };
        self.queue.note(&self.problems, step).await
    }

    fn was_submitted(&self) -> bool {
        self.queue.status().queue.prompts[0].stage == Stage::Submitting
    }

    async fn advance(&self, stage: Stage) {
        self.queue.note(&self.problems, |queue, _| queue.prompts[0].stage = stage).await;
    }

    async fn take_out(&self, turn: Delivery) {
        self.queue.note(&self.problems, |queue, _| queue.take_out_delivered(turn)).await;
    }

    /// Only the user can tell whether to send it again.
    async fn doubt(&self, prompt: &QueuedPrompt, cause: Error) {
        let id = &prompt.id;
        let reason = match cause {
            Error::UnknownCommand(_) => cause.to_string(),
            _ => format!("prompt {id} may not have arrived (cancel it if it has): {cause}"),
        };
        self.put_back_and_pause(reason).await;
    }

    async fn put_back_and_pause(&self, reason: String) {
        self.pause(reason, |queue| queue.prompts[0].stage = Stage::Waiting).await;
    }
}
