//! Delivers a session's queued prompts. They wait through dialogs, restarts, and crashes and
//! upgrades of the server.

use std::path::PathBuf;

use tokio::sync::OwnedMutexGuard;

use super::queue::{Queue, Stage};
use super::{AtDialog, HeldTyping, LONG_PATIENCE, PATIENCE, Readiness};
use crate::agent::Composer;
use crate::engine::problems::Problems;
use crate::engine::session::Handle;
use crate::engine::shutdown::Shutdown;
use crate::engine::worker::on_worker;
use crate::engine::{Error, Result, store};

pub struct Courier {
    pub handle: Handle,
    pub session_dir: PathBuf,
    pub queue: Queue,
    pub problems: Problems,
    pub shutdown: Shutdown,
}

impl Courier {
    /// Takes its place before any other prompt, so it must be called before clients can send one.
    pub fn start(self) {
        if !self.queue.prompts.is_empty() {
            let place = self.handle.prompt_lock.clone().try_lock_owned().ok();
            tokio::spawn(self.run(place));
        }
    }

    async fn run(mut self, mut place: Option<OwnedMutexGuard<()>>) {
        while !self.queue.prompts.is_empty() {
            if place.is_none() {
                place = Some(self.handle.prompt_lock.clone().lock_owned().await);
            }
            match self.deliver_next().await {
                Ok(()) => {}
                Err(Error::Leaving | Error::Removed(_)) => return,
                // Other prompts may go ahead while this one waits for a person.
                Err(obstacle) => {
                    place = None;
                    if self.wait_out(obstacle).await.is_err() {
                        return;
                    }
                }
            }
        }
    }

    /// If this fails, the prompt is still in the queue.
    async fn deliver_next(&mut self) -> Result<()> {
        if self.queue.prompts[0].stage != Stage::Waiting && self.finish_interrupted().await? {
            return Ok(());
        }
        let ready = super::wait_until_ready(&self.handle, AtDialog::Wait);
        let ready = self.shutdown.wait(None, ready).await?;
        self.shutdown.check()?;
        let _operation = self.shutdown.operation();
        let text = self.queue.prompts[0].text.clone();
        self.queue.prompts[0].pid = ready.readiness.session.pid;
        self.advance(Stage::Pasting).await;
        // If it is cut off, the next server goes on from the stored stage.
        let shutdown = self.shutdown.clone();
        match shutdown.unless_cut_off(ready.deliver(text, self.advance(Stage::Submitting))).await? {
            Ok(_) => self.take_out(None).await,
            // Nothing was typed, or it went with the program.
            Err(obstacle @ (Error::PromptRefused { .. } | Error::Ended(_)))
                if self.queue.prompts[0].stage == Stage::Pasting =>
            {
                self.advance(Stage::Waiting).await;
                return Err(obstacle);
            }
            Err(error @ Error::Removed(_)) => return Err(error),
            Err(error) => self.take_out(Some(error)).await,
        }
        Ok(())
    }

    /// Goes on from where an earlier server died. Returns false if the prompt must be pasted anew.
    async fn finish_interrupted(&mut self) -> Result<bool> {
        let prompt = self.queue.prompts[0].clone();
        let is_same_program = self.handle.current().await?.pid == prompt.pid;
        let shows_draft = |now: &Readiness| now.composer == Composer::Draft;
        let has_gone_on = |now: &Readiness| shows_draft(now) || !now.is_at_rest();
        let mut now = None;
        if is_same_program {
            let look = super::until(&self.handle, Some(PATIENCE), has_gone_on);
            now = Some(self.shutdown.wait(None, look).await?);
        }
        self.shutdown.check()?;
        let _operation = self.shutdown.operation();
        let can_see_box = now.as_ref().is_some_and(|now| now.composer != Composer::NotDescribed);
        let failure = match now {
            Some(now) if shows_draft(&now) => {
                self.advance(Stage::Submitting).await;
                let _lock = self.handle.operation_lock.lock().await;
                let _held = HeldTyping::new(&self.handle);
                let submitting = super::submit(&self.handle, &now, LONG_PATIENCE);
                self.shutdown.unless_cut_off(submitting).await?.err()
            }
            _ if prompt.stage == Stage::Pasting && (can_see_box || !is_same_program) => {
                self.advance(Stage::Waiting).await;
                return Ok(false);
            }
            // It was in the box, and has left it.
            _ if can_see_box => None,
            _ => Some(Error::failed("the server died just as it was being typed")),
        };
        self.take_out(failure).await;
        Ok(true)
    }

    async fn wait_out(&self, obstacle: Error) -> Result<()> {
        self.problems.report(format!("a first prompt still waits: {obstacle}"));
        let until_free = async {
            loop {
                self.handle.until(|session| !session.state.has_ended()).await?;
                match super::until(&self.handle, None, Readiness::can_take_prompt).await {
                    Err(Error::Ended(_)) => {}
                    outcome => return outcome.map(drop),
                }
            }
        };
        self.shutdown.wait(None, until_free).await
    }

    async fn advance(&mut self, stage: Stage) {
        self.queue.prompts[0].stage = stage;
        self.store().await;
    }

    /// A prompt that may not have arrived is kept in a file, for the user to send again.
    async fn take_out(&mut self, failure: Option<Error>) {
        let prompt = self.queue.prompts.remove(0);
        if let Some(failure) = failure {
            let path = self.session_dir.join(format!("prompt-{}.txt", prompt.id));
            let kept = on_worker(move || {
                store::replace(&path, prompt.text)?;
                Ok(format!("its text is in {}", path.display()))
            });
            let whereabouts = kept.await.unwrap_or_else(|error| error.to_string());
            self.problems.report_loss(format!(
                "a first prompt may not have been delivered: {failure}; {whereabouts}"
            ));
        }
        self.store().await;
    }

    async fn store(&self) {
        let queue = self.queue.clone();
        let session_dir = self.session_dir.clone();
        if let Err(error) = on_worker(move || Ok(queue.write(&session_dir)?)).await {
            self.problems.report(format!("{error}; a crash now would lose a waiting prompt"));
        }
    }
}
