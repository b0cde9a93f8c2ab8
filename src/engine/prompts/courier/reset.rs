//! Lets a queue that a usage limit has paused go on once that limit is over.

use std::time::Duration;

use super::{Courier, Wake};
use crate::base::clock;
use crate::conversation::usage::Limit;
use crate::engine::Result;
use crate::engine::prompts::queue::{LimitPause, Queue};
use crate::engine::session::{Command, Readiness};

/// The service's clock and ours may differ.
const MARGIN_MILLIS: i64 = 5000;
/// A timer stands still while the machine is suspended, so the clock is read this often.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const NOTE: &str = "; the queue goes on at the reset";

/// Whether that is why the queue is about to pause.
pub fn is_at_limit(now: &Readiness) -> bool {
    let reason = now.session.reason.to_lowercase();
    now.is_at_limit() || (now.session.failed && reason.contains("limit"))
}

/// When the last of the limits ends that were used up at `time`.
fn reset_after(time: i64, limits: &[Limit]) -> Option<i64> {
    let used_up = limits.iter().filter(|limit| limit.is_used_up() && limit.resets_at > time);
    used_up.map(|limit| limit.resets_at).max()
}

impl Courier {
    pub(super) async fn await_reset(&self, pause: LimitPause) -> Result<Wake> {
        let now = self.handle.ask(Command::CheckReadiness).await?;
        let Some(resets_at) = pause.resets_at else {
            // An agent may tell of the reset only after its screen has shown the limit.
            let Some(time) = reset_after(pause.since, &now.session.limits) else {
                return Ok(Wake::OnActivity);
            };
            self.change_unless_resumed(pause, |queue| {
                queue.limit = Some(LimitPause { resets_at: Some(time), ..pause });
                queue.paused = queue.paused.take().map(|reason| reason + NOTE);
            })
            .await;
            return Ok(Wake::AtOnce);
        };
        // A prompt would keep an agent from taking up the turn that met the limit.
        let has_gone_on = now.session.state_since >= resets_at && !now.session.failed;
        let patience = if has_gone_on { 0 } else { i64::from(now.continues_within) * 1000 };
        let left = resets_at.saturating_add(MARGIN_MILLIS.max(patience)) - clock::now();
        if left > 0 {
            return Ok(Wake::OnActivityOrAfter(
                Duration::from_millis(left as u64).min(LONGEST_WAIT),
            ));
        }
        let resume = |queue: &mut Queue| queue.resume(now.session.turns, now.is_at_limit());
        self.change_unless_resumed(pause, resume).await;
        Ok(Wake::AtOnce)
    }

    /// The user may have resumed or paused it meanwhile.
    async fn change_unless_resumed(&self, pause: LimitPause, change: impl FnOnce(&mut Queue)) {
        let step = |queue: &mut Queue, _: &[_]| {
            if queue.limit == Some(pause) {
                change(queue);
            }
        };
        self.queue.note(&self.problems, step).await;
    }
}

/// The reason for a pause that no longer ends by itself.
pub fn without_note(reason: &str) -> &str {
    reason.strip_suffix(NOTE).unwrap_or(reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reset_is_that_of_the_last_limit_that_was_used_up() {
        let limit = |percent, resets_at| Limit { minutes: 0, percent, resets_at };
        assert_eq!(reset_after(10, &[limit(100, 20), limit(100, 90), limit(99, 500)]), Some(90));
        assert_eq!(reset_after(10, &[limit(100, 10), limit(42, 20)]), None);
    }
}
