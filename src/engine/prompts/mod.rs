//! Delivers prompts to a program on a PTY: when it can take one, exactly once, and never into a
//! dialog or a draft.

mod courier;
mod queue;

use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep, timeout_at};

use super::session::{Command, Handle, Readiness};
use super::{Error, Result};
use crate::agent::Composer;
pub use courier::Courier;
pub use queue::{Queue, QueuedPrompt};

const MAX_PROMPT: usize = 1 << 20;
/// Sooner after a paste, agents take Enter for a part of it.
const PASTE_PAUSE: Duration = Duration::from_millis(150);
/// How long an agent may take to react to Enter, or to show an input box that we know.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long it may take to show a paste, or to begin a turn.
const LONG_PATIENCE: Duration = Duration::from_secs(15);
/// A screen that is just being redrawn may look like a draft for this long.
const DRAFT_PATIENCE: Duration = Duration::from_millis(500);
/// A command, such as `/clear`, that has left the input box and begun no turn in this time is not
/// going to.
const COMMAND_PATIENCE: Duration = Duration::from_millis(1500);
const MAX_ENTERS: usize = 3;

/// The number of the turn that a prompt began. `None` if it began none.
pub type Delivery = Option<u64>;

/// Text stays text: no control character in it can act as a key.
pub fn clean(text: &str) -> Result<String> {
    if text.len() > MAX_PROMPT {
        let refusal = "a prompt has at most 1 MiB; put the text in a file and name that";
        return Err(Error::Invalid(refusal.into()));
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let is_key = |c: char| c.is_control() && c != '\n' && c != '\t';
    Ok(text.trim_end_matches('\n').replace(is_key, "\u{fffd}"))
}

async fn readiness(handle: &Handle) -> Result<Readiness> {
    let readiness = handle.ask(Command::CheckReadiness).await?;
    if readiness.session.state.has_ended() {
        return Err(Error::Ended(readiness.session.name.clone()));
    }
    Ok(readiness)
}

/// Looks again after each change, until `holds` or the time is over. Returns the last look.
async fn until(
    handle: &Handle,
    limit: Option<Duration>,
    holds: impl Fn(&Readiness) -> bool,
) -> Result<Readiness> {
    let deadline = limit.map(|limit| Instant::now() + limit);
    let mut observed = handle.observed.clone();
    loop {
        observed.mark_unchanged();
        let readiness = readiness(handle).await?;
        if holds(&readiness) {
            return Ok(readiness);
        }
        // If the session has gone meanwhile, the next look tells.
        let changed = observed.changed();
        match deadline {
            None => _ = changed.await,
            Some(deadline) if timeout_at(deadline, changed).await.is_err() => return Ok(readiness),
            Some(_) => {}
        }
    }
}

/// What to do about a dialog.
#[derive(Clone, Copy, PartialEq)]
pub enum AtDialog {
    Refuse,
    Wait,
}

/// A session that can take a prompt now. It cannot be stopped or restarted while this is kept.
pub struct Ready {
    handle: Handle,
    pub readiness: Readiness,
    _operation: OwnedMutexGuard<()>,
}

/// Waits until the session can take a prompt. The caller holds its prompt lock.
pub async fn wait_until_ready(handle: &Handle, at_dialog: AtDialog) -> Result<Ready> {
    let must_wait =
        |now: &Readiness| now.is_busy() || (at_dialog == AtDialog::Wait && now.is_in_dialog());
    let is_clear = |now: &Readiness| now.can_take_prompt() || now.is_in_dialog() || now.is_busy();
    loop {
        let first = until(handle, None, |now| !must_wait(now)).await?;
        let patience = if first.composer == Composer::Draft { DRAFT_PATIENCE } else { PATIENCE };
        let seen = until(handle, Some(patience), is_clear).await?;
        if must_wait(&seen) && !seen.can_take_prompt() {
            continue;
        } else if !seen.can_take_prompt() {
            return Err(seen.refusal());
        }
        // A restart may have had the lock, and then what we saw was of the program before it.
        let operation = handle.operation_lock.clone().lock_owned().await;
        let now = readiness(handle).await?;
        if seen.has_turns && !now.has_turns {
            let why = "was restarted, and has not said yet that it is ready".into();
            return Err(Error::PromptRefused { name: now.session.name.clone(), why });
        } else if now.can_take_prompt() {
            return Ok(Ready { handle: handle.clone(), readiness: now, _operation: operation });
        }
    }
}

/// Keeps what people type out of a prompt, for as long as it lives.
struct HeldTyping<'a>(&'a Handle);

impl HeldTyping<'_> {
    fn new(handle: &Handle) -> HeldTyping<'_> {
        handle.tell(Command::HoldTyping(true));
        HeldTyping(handle)
    }
}

impl Drop for HeldTyping<'_> {
    fn drop(&mut self) {
        self.0.tell(Command::HoldTyping(false));
    }
}

impl Ready {
    /// Pastes the text, sees it in the input box, presses Enter and sees it taken. `before_enter`
    /// runs between the second step and the third.
    pub async fn deliver(
        self,
        text: String,
        before_enter: impl Future<Output = ()>,
    ) -> Result<Delivery> {
        let Ready { handle, readiness: before, .. } = &self;
        if before.has_turns && text.trim().is_empty() {
            return Err(Error::Invalid("the prompt is empty".into()));
        }
        let is_command = text.trim_start().starts_with(['/', '!']);
        let _held = HeldTyping::new(handle);
        handle.ask(|reply| Command::Paste(text, reply)).await??;
        if before.has_turns && before.composer != Composer::NotDescribed {
            let shows_draft = |now: &Readiness| now.composer == Composer::Draft;
            if !shows_draft(&until(handle, Some(LONG_PATIENCE), shows_draft).await?) {
                let what = "did not show the prompt in its input box, so it was not submitted";
                return Err(interrupted(before, what));
            }
        }
        before_enter.await;
        if !before.has_turns {
            handle.ask(Command::Submit).await??;
            return Ok(None);
        }
        submit(handle, before, if is_command { COMMAND_PATIENCE } else { LONG_PATIENCE }).await
    }
}

/// Presses Enter until the prompt has left the input box. `turn_patience` is how long a turn may
/// then take to begin.
async fn submit(handle: &Handle, before: &Readiness, turn_patience: Duration) -> Result<Delivery> {
    let is_box_known = before.composer != Composer::NotDescribed;
    let has_begun = |now: &Readiness| now.turns_begun > before.turns_begun;
    let has_reacted =
        |now: &Readiness| has_begun(now) || (is_box_known && now.composer != Composer::Draft);
    for _ in 0..MAX_ENTERS {
        sleep(PASTE_PAUSE).await;
        handle.ask(Command::Submit).await??;
        let patience = if is_box_known { PATIENCE } else { LONG_PATIENCE };
        let mut now = until(handle, Some(patience), has_reacted).await?;
        if now.composer != Composer::Draft {
            now = until(handle, Some(turn_patience), has_begun).await?;
        }
        match now.composer {
            _ if has_begun(&now) => return Ok(Some(before.session.turns + 1)),
            // Enter again is safe only while the text is still in the box.
            Composer::Draft => {}
            Composer::NotDescribed => break,
            Composer::Empty | Composer::Hidden => return Ok(None),
        }
    }
    Err(interrupted(before, "did not take the prompt"))
}

pub fn interrupted(readiness: &Readiness, what: &'static str) -> Error {
    Error::PromptInterrupted { name: readiness.session.name.clone(), what }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cleaned_prompt_holds_no_key() {
        assert_eq!(clean("\u{feff}one\r\ntwo\rthree\n\n").unwrap(), "one\ntwo\nthree");
        assert_eq!(clean("a\tb\x1b[201~\x03").unwrap(), "a\tb\u{fffd}[201~\u{fffd}");
        assert!(matches!(clean(&"x".repeat(MAX_PROMPT + 1)), Err(Error::Invalid(_))));
    }
}
