//! Sends a message, and tries again for as long as that could help.

use std::time::Duration;

use super::{Part, Task};
use crate::base::rate::Backoff;
use crate::chat::service::{Fault, Outgoing, Place, Result};
use crate::chat::{Channel, FIRST_PAUSE};

/// Of the note on the last fault. The next success takes it back.
const NOTE: &str = "sending";

pub async fn send(channel: &Channel, task: &Task, part: &Part) {
    let service = &channel.service;
    let sent = channel
        .persist(async || {
            let mut place = task.place.clone();
            if let Some(owner) = &part.owner {
                // Somebody may have joined since the owner wrote.
                let chat = service.private_chat(owner, Some(&place.chat)).await?;
                if chat != place.chat {
                    place = Place::of_chat(chat);
                }
            }
            let message =
                Outgoing { key: &task.key, place: &place, text: &part.text, buttons: &[] };
            Ok((service.send(message).await?, place.chat))
        })
        .await;
    channel
        .finish(task, |book| {
            if let (Some((message, chat)), Some(session)) = (&sent, &part.session) {
                book.note_topic(chat, message, session);
            }
        })
        .await;
}

impl Channel {
    /// `None` if the service has refused it for good.
    pub(super) async fn persist<T>(
        &self,
        mut attempt: impl AsyncFnMut() -> Result<T>,
    ) -> Option<T> {
        let mut backoff = Backoff::new(FIRST_PAUSE);
        loop {
            match attempt().await {
                Ok(done) => {
                    self.health.note(NOTE, None);
                    return Some(done);
                }
                Err(Fault::Refused(cause)) => {
                    self.health.note("refused", Some(format!("a message was not sent: {cause}")));
                    return None;
                }
                Err(Fault::Passing(cause) | Fault::Setup(cause)) => {
                    self.health.note(NOTE, Some(format!("a message waits to be sent: {cause}")));
                }
            }
            tokio::time::sleep(backoff.pause_after(Duration::ZERO)).await;
        }
    }
}
