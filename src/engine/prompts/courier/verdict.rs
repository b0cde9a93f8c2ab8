//! Decides what is to happen to the next prompt of a queue, from one look at its session.

use std::time::Duration;

use crate::agent::Composer;
use crate::engine::prompts::queue::QueuedPrompt;
use crate::engine::prompts::shared::QueueStatus;
use crate::engine::prompts::{DRAFT_PATIENCE, PATIENCE};
use crate::engine::session::Readiness;

/// What somebody has just typed may not show yet, or they may be about to go on.
const TYPING_PAUSE: Duration = Duration::from_secs(1);
pub const BEING_EDITED: &str = "the next prompt is being edited";

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Type,
    RunTurn,
    /// An earlier server died while it typed the prompt.
    Finish,
    /// For a turn or a dialog to end, or for this long. Other prompts stay behind the queue.
    Wait(Option<Duration>),
    /// Only a person can clear the way, if this lasts so long. Then other prompts may go ahead.
    Obstacle(&'static str, Duration),
    Pause(String),
}

pub fn on(next: &QueuedPrompt, status: &QueueStatus, now: &Readiness) -> Verdict {
    let session = &now.session;
    let queue = &status.queue;
    let obstacle = |what| Verdict::Obstacle(what, Duration::ZERO);
    if next.is_on_its_way() && !session.headless {
        Verdict::Finish
    } else if session.state.has_ended() {
        obstacle("it has ended, and needs a restart")
    } else if next.is_on_its_way() {
        Verdict::RunTurn
    } else if session.failed && session.turns > queue.known_turns {
        Verdict::Pause(format!("a turn failed: {}", session.reason))
    } else if now.is_at_limit() && !queue.defies_limit {
        Verdict::Pause(session.reason.clone())
    } else if now.is_busy() || now.is_in_dialog() {
        Verdict::Wait(None)
    } else if status.held.contains(&next.id) {
        obstacle(BEING_EDITED)
    } else if session.headless {
        Verdict::RunTurn
    } else if next.needs_agent && !now.has_turns {
        obstacle("its agent is not running")
    } else if now.can_take_prompt() {
        match now.typed_within(TYPING_PAUSE) {
            Some(left) => Verdict::Wait(Some(left)),
            None => Verdict::Type,
        }
    } else if now.composer == Composer::Draft {
        Verdict::Obstacle("its input box holds unsent text", DRAFT_PATIENCE)
    } else {
        Verdict::Obstacle("it shows no input box that its rules know", PATIENCE)
    }
}
