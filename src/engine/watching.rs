//! Lists sessions, and tells watchers of each change of state.

use std::sync::Arc;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc;
use tonic::Status;

use super::Server;
use crate::api::{self, session_event::Kind};
use crate::base::clock;

pub async fn list(server: &Server, filter: &api::ListRequest) -> api::SessionList {
    let mut sessions = Vec::new();
    for handle in server.sessions() {
        sessions.extend(handle.current().await);
    }
    sessions.retain(|session| {
        let fits = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
        fits(&filter.project, &session.project)
            && fits(&filter.agent, &session.agent)
            && (filter.states.is_empty() || filter.states.contains(&session.state))
    });
    api::SessionList { sessions }
}

pub fn watch(
    server: Arc<Server>,
    request: api::WatchRequest,
) -> Result<mpsc::Receiver<Result<api::SessionEvent, Status>>, Status> {
    let only =
        if request.session.is_empty() { None } else { Some(server.find(&request.session)?.id) };
    let (mut changes, (events, receiver)) = (server.transitions.subscribe(), mpsc::channel(1));
    let is_wanted = move |event: &api::SessionEvent| {
        only.is_none()
            || event.session.as_ref().is_none_or(|session| Some(&session.id) == only.as_ref())
    };
    tokio::spawn(async move {
        let follow = async {
            let present =
                list(&server, &Default::default()).await.sessions.into_iter().map(|session| {
                    api::SessionEvent {
                        kind: Kind::Present.into(),
                        session: Some(session),
                        ..Default::default()
                    }
                });
            for event in present.filter(&is_wanted) {
                _ = events.send(Ok(event)).await;
            }
            loop {
                let event = tokio::select! {
                    change = changes.recv() => match change {
                        Ok(event) => event,
                        Err(RecvError::Lagged(missed)) => api::SessionEvent { kind: Kind::Missed.into(), missed, time: clock::now(), ..Default::default() },
                        Err(RecvError::Closed) => return Ok(()),
                    },
                    () = events.closed() => return Ok(()),
                };
                if is_wanted(&event) {
                    _ = events.send(Ok(event)).await;
                }
            }
        };
        if let Err(status) = server.bounded(None, follow).await {
            _ = events.try_send(Err(status));
        }
    });
    Ok(receiver)
}

impl Server {
    /// Tells watchers what a session has become, if that is more than a change of its figures.
    pub(super) fn transition(&self, before: Option<&api::Session>, now: Option<&api::Session>) {
        let kind = match (before, now) {
            (None, _) => Kind::Created,
            (_, None) => Kind::Removed,
            (Some(before), Some(now))
                if (before.state, &before.reason, before.turns)
                    != (now.state, &now.reason, now.turns) =>
            {
                Kind::State
            }
            (Some(before), Some(now)) if before.name != now.name => Kind::Renamed,
            _ => return,
        };
        _ = self.transitions.send(api::SessionEvent {
            kind: kind.into(),
            session: now.or(before).cloned(),
            old_state: before.map(|before| before.state),
            time: clock::now(),
            missed: 0,
        });
    }
}
