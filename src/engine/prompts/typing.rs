//! Types one prompt into an agent's input box, submits it, and sees it taken.

use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tokio::time::{sleep, timeout};

use super::{Delivery, PATIENCE, interrupted, until};
use crate::agent::Composer;
use crate::engine::session::{Command, Handle, Readiness};
use crate::engine::worker::on_worker;
use crate::engine::{Error, Result};
use crate::terminal::input::{Input, Key};
use crate::terminal::text;

/// Sooner after a paste, agents take Enter for a part of it.
const PASTE_PAUSE: Duration = Duration::from_millis(150);
/// How long it may take to show a paste, or to begin a turn.
const LONG_PATIENCE: Duration = Duration::from_secs(15);
/// A command, such as `/clear`, that has left the input box and begun no turn in this time is not
/// going to.
const COMMAND_PATIENCE: Duration = Duration::from_millis(1500);
const MAX_SUBMITS: usize = 3;

/// A session that can take a prompt now. While this is kept, it cannot be stopped or restarted, and
/// what people type waits.
pub struct Ready {
    handle: Handle,
    pub readiness: Readiness,
    _operation: OwnedMutexGuard<()>,
}

impl Drop for Ready {
    fn drop(&mut self) {
        self.handle.tell(Command::HoldTyping(false));
    }
}

impl Ready {
    /// `operation` is the session's operation lock.
    pub(super) fn new(
        handle: Handle,
        readiness: Readiness,
        operation: OwnedMutexGuard<()>,
    ) -> Ready {
        handle.tell(Command::HoldTyping(true));
        Ready { handle, readiness, _operation: operation }
    }

    /// Pastes the text, sees it in the input box, submits it and sees it taken. `before_submit`
    /// runs between the second step and the third. A text that `is_raw` need begin no turn.
    pub async fn deliver(
        self,
        text: &str,
        is_raw: bool,
        before_submit: impl Future<Output = ()>,
    ) -> Result<Delivery> {
        let Ready { handle, readiness: before, .. } = &self;
        if before.has_turns && text.trim().is_empty() {
            return Err(Error::Invalid("the prompt is empty".into()));
        }
        self.leave_other_mode().await?;
        let inputs = inputs_for(text, before).await?;
        handle.ask(|reply| Command::Paste(inputs, reply)).await??;
        if before.has_turns && before.composer != Composer::NotDescribed {
            let shows = |now: &Readiness| now.composer == Composer::Draft && !now.has_unread_input;
            if !shows(&until(handle, Some(LONG_PATIENCE), shows).await?) {
                let what = "did not show the prompt in its input box, so it was not submitted";
                return Err(interrupted(before, what));
            }
        }
        before_submit.await;
        if !before.has_turns {
            self.press(before.input_rules.submit_key()).await?;
            return Ok(None);
        }
        self.submit(text, is_raw).await
    }

    /// Presses the submit key until the prompt has left the input box.
    pub(super) async fn submit(self, text: &str, is_raw: bool) -> Result<Delivery> {
        let Ready { handle, readiness: before, .. } = &self;
        let rules = &before.input_rules;
        let is_lenient = is_raw || !rules.knows_commands();
        let is_command =
            rules.is_command(text) || (is_lenient && text.trim_start().starts_with(['/', '!']));
        let turn_patience = if is_command { COMMAND_PATIENCE } else { LONG_PATIENCE };
        let is_box_known = before.composer != Composer::NotDescribed;
        let has_begun = |now: &Readiness| {
            // A turn that met a usage limit has not ended, so the next is not counted as begun.
            now.turns_begun > before.turns_begun || (before.is_at_limit() && now.is_busy())
        };
        let has_reacted =
            |now: &Readiness| has_begun(now) || (is_box_known && now.composer != Composer::Draft);
        for attempt in 0..MAX_SUBMITS {
            sleep(PASTE_PAUSE).await;
            let key =
                if attempt == 0 { rules.submit_key() } else { rules.key_to_submit_again(text) };
            self.press(key).await?;
            let patience = if is_box_known { PATIENCE } else { LONG_PATIENCE };
            let mut now = until(handle, Some(patience), has_reacted).await?;
            if now.composer != Composer::Draft {
                now = until(handle, Some(turn_patience), has_begun).await?;
            }
            if has_begun(&now) {
                // An agent may report a turn in which it only complains.
                let rest = until(handle, Some(COMMAND_PATIENCE), Readiness::is_at_rest);
                if rules.is_command(text)
                    && let Ok(after) = rest.await
                {
                    self.check_command_is_known(text, &after).await?;
                }
                return Ok(Some(now.turns_begun));
            }
            self.check_command_is_known(text, &now).await?;
            match now.composer {
                // The key is safe to press again only while the text is still in the box.
                Composer::Draft => {}
                Composer::NotDescribed => break,
                _ if is_command || is_lenient || now.is_at_limit() => return Ok(None),
                _ => return Err(interrupted(before, "took the prompt, but began no turn")),
            }
        }
        Err(interrupted(before, self.advice_on_submit_key()))
    }

    async fn press(&self, key: Key) -> Result<()> {
        self.handle.ask(|reply| Command::PressInBox(key, reply)).await?
    }

    async fn screen(&self) -> Result<String> {
        let read = |reply| Command::ReadScreen { scrollback_after: u64::MAX, reply };
        let (frame, _) = self.handle.ask(read).await?;
        Ok(text::lines(frame.rows.iter().map(|row| &**row), false, false).trim_end().into())
    }

    /// Has the input box take text, as vim's `i` does.
    async fn leave_other_mode(&self) -> Result<()> {
        let rules = &self.readiness.input_rules;
        let mut observed = self.handle.observed.clone();
        let Some(key) = rules.key_to_leave_mode(&self.screen().await?) else { return Ok(()) };
        self.press(key).await?;
        let left = async {
            while rules.key_to_leave_mode(&self.screen().await?).is_some() {
                observed.changed().await.map_err(|_| self.handle.removed())?;
            }
            Ok(())
        };
        let stuck = || interrupted(&self.readiness, "stays in a mode that takes no text");
        timeout(PATIENCE, left).await.map_err(|_| stuck())?
    }

    /// A text that stays in the input box is taken out, or it would hold up every later prompt.
    async fn check_command_is_known(&self, text: &str, now: &Readiness) -> Result<()> {
        let rules = &now.input_rules;
        if !rules.rejects_command(text, &self.screen().await?) {
            return Ok(());
        }
        if let Some(key) = rules.clear_key().filter(|_| now.composer == Composer::Draft) {
            self.press(key).await?;
            until(&self.handle, Some(PATIENCE), |now| now.composer != Composer::Draft).await?;
        }
        Err(Error::UnknownCommand(now.session.name.clone()))
    }

    fn advice_on_submit_key(&self) -> String {
        let Readiness { session, input_rules, .. } = &self.readiness;
        let Some(agent) = session.detected_agent.as_ref().or(session.agent.as_ref()) else {
            return "did not take the prompt".into();
        };
        format!(
            "did not take the prompt on {}. If another key submits there, name it as in \
             `input.submit = \"ctrl-s\"` in agents/{agent}.toml in your config folder, and restart \
             the session",
            input_rules.submit_key()
        )
    }
}

pub(super) async fn inputs_for(text: &str, now: &Readiness) -> Result<Vec<Input>> {
    let rules = now.input_rules.clone();
    let text = text.to_owned();
    on_worker(move || Ok(rules.inputs(&text))).await
}
