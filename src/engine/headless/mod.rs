//! Headless conversations: sessions with no terminal program, which run one process for each turn.
//!
//! A turn is the keeper's child and writes to a file, so any later server can follow it. Its outcome is kept under the
//! client's id for it, so a client that asks again gets that and no second turn.

mod activity;
mod turn;

use std::sync::Arc;

use tokio::sync::mpsc;
use tonic::{Code, Status};

use super::session::Handle;
use super::{Server, create, prompt};
use crate::api;
use crate::base::clock;
pub use turn::{Headless, Turn, resume, turn_key};

pub type Activities = mpsc::UnboundedSender<Result<api::Activity, Status>>;

/// The session of that name, which is created if it is new.
async fn conversation(server: &Arc<Server>, wish: api::CreateRequest) -> Result<Handle, Status> {
    let (name, agent) = (wish.name.clone(), wish.agent.clone());
    if server.find(&name).is_err() {
        match create::create(server.clone(), api::CreateRequest { headless: true, ..wish }).await {
            Ok(started) => return server.find(&started.session.unwrap_or_default().id),
            Err(status) if status.code() != Code::AlreadyExists => return Err(status),
            Err(_) => {}
        }
    }
    let handle = server.find(&name)?;
    let session = handle.current().await?;
    if !agent.is_empty() && !agent.eq_ignore_ascii_case(&session.agent) {
        return Err(Status::failed_precondition(format!(
            "`{name}` is a conversation with {}; choose another name for one with {agent}",
            session.agent
        )));
    }
    Ok(handle)
}

pub async fn ask(
    server: Arc<Server>,
    request: api::AskRequest,
) -> Result<mpsc::UnboundedReceiver<Result<api::Activity, Status>>, Status> {
    let (text, wish) = (prompt::clean(&request.text)?, request.session.unwrap_or_default());
    let id =
        if request.turn_id.is_empty() { uuid::Uuid::new_v4().to_string() } else { request.turn_id };
    if text.trim().is_empty()
        || id.len() > 64
        || !id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    {
        return Err(Status::invalid_argument(if text.trim().is_empty() {
            "the prompt is empty"
        } else {
            "a turn's id has at most 64 letters, digits and dashes"
        }));
    }
    let deadline = request.timeout_ms.map(|limit| clock::now().saturating_add_unsigned(limit));
    let (origin, handle) = (server.origin(wish.caller.clone()), conversation(&server, wish).await?);
    let (activities, receiver) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let queued = async {
            tokio::select! {
                place = handle.prompts.clone().lock_owned() => Ok(place),
                () = activities.closed() => Err(Status::cancelled("nobody waits for this turn")),
            }
        };
        let outcome = async {
            let _place = server.bounded(request.timeout_ms, queued).await?;
            turn::run(
                &server,
                &handle,
                turn::Turn::new(id, deadline, request.max_tokens),
                text,
                origin,
                &activities,
            )
            .await
        };
        if let Err(status) = outcome.await {
            _ = activities.send(Err(status));
        }
    });
    Ok(receiver)
}

/// `send` to a headless session: returns once the turn has begun.
pub async fn send(
    server: Arc<Server>,
    handle: Handle,
    request: api::PromptRequest,
) -> Result<api::Delivery, Status> {
    let session = Some(api::CreateRequest {
        name: handle.id.clone(),
        caller: request.caller,
        ..Default::default()
    });
    let mut activities =
        ask(server.clone(), api::AskRequest { session, text: request.text, ..Default::default() })
            .await?;
    let begun = server
        .bounded(request.timeout_ms, async {
            activities.recv().await.unwrap_or(Err(handle.gone()))
        })
        .await?;
    Ok(api::Delivery { turn: Some(begun.turn) })
}
