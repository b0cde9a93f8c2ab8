//! A client's attachment: the sessions that it may see, and the screens that it has asked for.
//!
//! The server sends little more until the client has confirmed a large frame, and then the newest.
//! So a slow phone skips frames, and is never behind.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use super::connection::Peer;
use super::protocol::Failure;
use super::{Gateway, rows};
use crate::api::{self, client_message::Kind};

/// As many as the server lets go unconfirmed.
const MAX_ACKS: usize = 2;

/// The half that tells the server.
pub struct Attachment {
    messages: mpsc::Sender<api::ClientMessage>,
    acks: mpsc::Sender<()>,
}

/// The half that hears from it.
pub struct Updates {
    gateway: Arc<Gateway>,
    peer: Peer,
    stream: Streaming<api::Update>,
    messages: mpsc::Sender<api::ClientMessage>,
    acks: mpsc::Receiver<()>,
}

pub async fn attach(gateway: Arc<Gateway>, peer: Peer) -> Result<(Attachment, Updates), Failure> {
    let (messages, outgoing) = mpsc::channel(1);
    let stream = peer.server().attach(peer.ask(ReceiverStream::new(outgoing))).await?.into_inner();
    let (acks, acked) = mpsc::channel(MAX_ACKS);
    let attachment = Attachment { messages: messages.clone(), acks };
    Ok((attachment, Updates { gateway, peer, stream, messages, acks: acked }))
}

async fn send(messages: &mpsc::Sender<api::ClientMessage>, kind: Kind) {
    // If the server has gone, the updates tell.
    _ = messages.send(api::ClientMessage { kind: Some(kind) }).await;
}

impl Attachment {
    pub async fn show(&self, sessions: Vec<String>) {
        let views = sessions.into_iter().map(|session| api::View { session, size: None }).collect();
        send(&self.messages, Kind::Views(api::Views { views, ..<_>::default() })).await;
    }

    pub fn acknowledge(&self) {
        // One more was never asked for.
        _ = self.acks.try_send(());
    }
}

impl Updates {
    /// Returns why they have ended.
    pub async fn pass_on(self) -> Failure {
        let Updates { gateway, peer, mut stream, messages, mut acks } = self;
        let acknowledging = async {
            while acks.recv().await.is_some() {
                let turn = gateway.frames.lock().book(Instant::now());
                tokio::time::sleep(turn).await;
                send(&messages, Kind::Ack(api::Empty {})).await;
            }
        };
        let telling = async {
            let mut told = HashMap::new();
            while let Some(update) = stream.message().await? {
                if update.wants_ack && update.frames.is_empty() {
                    send(&messages, Kind::Ack(api::Empty {})).await;
                }
                if let Some(news) = list_news(&update, &mut told) {
                    peer.tell(news).await;
                }
                let count = update.frames.len();
                for (frame, number) in update.frames.into_iter().zip(1..) {
                    peer.tell_text(rows::screen(frame, update.wants_ack && number == count)).await;
                }
            }
            Ok(())
        };
        tokio::select! {
            () = acknowledging => Failure::server_away(),
            outcome = telling => outcome.err().unwrap_or_else(Failure::server_away),
        }
    }
}

/// `told` has each session as the client knows it.
fn list_news(update: &api::Update, told: &mut HashMap<String, api::Session>) -> Option<Value> {
    let mut changed = Vec::new();
    for session in &update.sessions {
        if told.insert(session.id.clone(), session.clone()).as_ref() != Some(session) {
            changed.push(session.to_json());
        }
    }
    told.retain(|id, _| !update.removed.contains(id));
    let is_first = update.welcome.is_some();
    (is_first || !changed.is_empty() || !update.removed.is_empty()).then(|| {
        let removed = &update.removed;
        json!({ "type": "sessions", "reset": is_first, "sessions": changed, "removed": removed })
    })
}
