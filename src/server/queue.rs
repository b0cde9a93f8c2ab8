//! The messages about a session's queue, to the engine's types and from them.

use tonic::Status;

use super::requests;
use crate::api::{self, queue_change::Kind};
use crate::engine::{QueueChange, QueueRequest, QueueStatus};

pub fn request(request: api::QueueRequest) -> (String, QueueRequest) {
    let api::QueueRequest { session, text, raw, caller } = request;
    (session, QueueRequest { text, is_raw: raw, client: requests::client(caller) })
}

pub fn change(kind: Option<Kind>) -> Result<QueueChange, Status> {
    Ok(match kind.ok_or_else(|| Status::invalid_argument("the request names no change"))? {
        Kind::Cancel(id) => QueueChange::Cancel(id),
        Kind::Edit(api::PromptEdit { id, text }) => QueueChange::Edit { id, text },
        Kind::Move(api::PromptMove { id, position }) => {
            QueueChange::Move { id, position: position as usize }
        }
        Kind::Shift(api::PromptShift { id, steps }) => {
            QueueChange::Shift { id, steps: steps as isize }
        }
        Kind::Paused(true) => QueueChange::Pause,
        Kind::Paused(false) => QueueChange::Resume,
    })
}

pub fn reply(QueueStatus { queue, obstacle, .. }: QueueStatus) -> api::Queue {
    let prompts = queue.prompts.iter().map(|prompt| api::QueuedPrompt {
        id: prompt.id.to_string(),
        text: prompt.text.to_string(),
        created: prompt.created,
        sending: prompt.is_on_its_way(),
    });
    api::Queue {
        prompts: prompts.collect(),
        paused: queue.paused.unwrap_or_default(),
        obstacle: obstacle.filter(|_| !queue.prompts.is_empty()).unwrap_or_default(),
    }
}
