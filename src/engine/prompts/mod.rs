//! Delivers prompts to a program on a PTY: when it can take one, exactly once, and never into a
//! dialog or a draft.

mod as_written;
mod courier;
mod queue;
mod receipts;
mod shared;
mod typing;

use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, timeout_at};

use super::session::{Command, Handle, Readiness};
use super::{Error, Result};
use crate::agent::Composer;
pub use as_written::check;
pub use courier::Courier;
pub use courier::reset::without_note;
pub use queue::{PromptKind, Queue, QueuedPrompt};
pub use receipts::Fate;
pub use shared::{QueueStatus, Queues, SharedQueue};
pub use typing::Ready;

const MAX_PROMPT: usize = 1 << 20;
/// How long an agent may take to react to Enter, or to show an input box that we know.
const PATIENCE: Duration = Duration::from_secs(5);
/// A screen that is just being redrawn may look like a draft for this long.
const DRAFT_PATIENCE: Duration = Duration::from_millis(500);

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

/// Takes the session's prompt lock, behind the prompts that wait already. Those that are queued
/// would wait out a dialog, but this one is refused there.
pub async fn take_place(handle: &Handle) -> Result<OwnedMutexGuard<()>> {
    let lasting_dialog = async {
        loop {
            let seen = until(handle, None, Readiness::is_in_dialog).await?;
            // It may just have been answered.
            let patience = seen.typed_within(PATIENCE).unwrap_or_default();
            let now = until(handle, Some(patience), |now| !now.is_in_dialog()).await?;
            if now.is_in_dialog() {
                return Err(now.refusal());
            }
        }
    };
    tokio::select! {
        biased;
        place = handle.prompt_lock.clone().lock_owned() => Ok(place),
        refusal = lasting_dialog => refusal,
    }
}

/// Waits until the session can take a prompt. The caller holds its prompt lock.
pub async fn wait_until_ready(handle: &Handle) -> Result<Ready> {
    handle.tell(Command::Wake);
    let is_clear = |now: &Readiness| now.can_take_prompt() || now.is_in_dialog() || now.is_busy();
    loop {
        let first = until(handle, None, |now| !now.is_busy()).await?;
        let patience = if first.composer == Composer::Draft { DRAFT_PATIENCE } else { PATIENCE };
        let seen = until(handle, Some(patience), is_clear).await?;
        if seen.is_busy() && !seen.can_take_prompt() {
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
            return Ok(Ready::new(handle.clone(), now, operation));
        }
    }
}

pub fn interrupted(readiness: &Readiness, what: impl Into<String>) -> Error {
    Error::PromptInterrupted { name: readiness.session.name.clone(), what: what.into() }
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
