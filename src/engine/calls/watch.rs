//! Follows the event log for a client: live, or from a number on.

use std::sync::Arc;

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::reading::current_sessions;
use super::{Call, Caller, Permit, Sink, Stream};
use crate::base::ids::SessionId;
use crate::engine::events::{Entry, EventLog};
use crate::engine::{Event, EventKind, Result, SessionInfo};

pub struct WatchRequest {
    /// `None` for all.
    pub session: Option<String>,
    /// Every kind of event, and not only the changes to sessions.
    pub all_kinds: bool,
    /// Begin after the event of this number, and not with the sessions as they are.
    pub after: Option<u64>,
}

pub enum Watched {
    /// A session as it is after the event of this number.
    Present(Arc<SessionInfo>, u64),
    Event(Arc<Event>),
    /// This many events cannot be given. Zero if it is not known how many.
    Missed(u64),
}

struct Watcher {
    permit: Permit,
    log: EventLog,
    only: Option<SessionId>,
    all_kinds: bool,
    /// The number of the last event that it has dealt with.
    position: u64,
    sink: Sink<Watched>,
}

impl Caller {
    pub fn watch_sessions(&self, request: WatchRequest) -> Result<Stream<Watched>> {
        let permit = self.permit(Call::WatchSessions)?;
        let only = request.session.map(|name| permit.session(&name)).transpose()?;
        let only = only.map(|handle| handle.id);
        let log = self.engine.events.clone();
        let live = log.listen();
        let position = log.last_number();
        let all_kinds = request.all_kinds;
        Ok(self.stream(async move |sink| {
            let mut watcher = Watcher { permit, log, only, all_kinds, position, sink };
            match request.after {
                None => watcher.tell_present().await?,
                // The log is not the one that the client has read.
                Some(after) if after > position => watcher.sink.send(Watched::Missed(0)).await?,
                Some(after) => {
                    watcher.position = after;
                    watcher.catch_up().await?;
                }
            }
            watcher.follow(live, request.after.is_some()).await
        }))
    }
}

impl Watcher {
    async fn tell_present(&self) -> Result<()> {
        for session in current_sessions(&self.permit).await {
            if self.only.as_ref().is_none_or(|only| *only == session.id) {
                self.sink.send(Watched::Present(session, self.position)).await?;
            }
        }
        Ok(())
    }

    /// One that falls behind goes back to the disk if it `resumes`, and else misses events.
    async fn follow(&mut self, mut live: Receiver<Arc<Event>>, resumes: bool) -> Result<()> {
        loop {
            match live.recv().await {
                Ok(event) => self.pass_on(event).await?,
                Err(RecvError::Lagged(_)) if resumes => self.catch_up().await?,
                // The next event's number tells how many.
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return Ok(()),
            }
        }
    }

    async fn catch_up(&mut self) -> Result<()> {
        loop {
            let entries = self.log.stored_after(self.position).await?;
            if entries.is_empty() {
                return Ok(());
            }
            for entry in entries {
                self.pass_on(Arc::new(Event { entry, ..Event::default() })).await?;
            }
        }
    }

    async fn pass_on(&mut self, event: Arc<Event>) -> Result<()> {
        let number = event.entry.number;
        if number <= self.position {
            return Ok(());
        }
        let missed = number - self.position - 1;
        self.position = number;
        if missed > 0 {
            self.sink.send(Watched::Missed(missed)).await?;
        }
        if self.wants(&event.entry) {
            self.sink.send(Watched::Event(event)).await?;
        }
        Ok(())
    }

    fn wants(&self, entry: &Entry) -> bool {
        let is_wanted_kind = match entry.kind {
            EventKind::Created | EventKind::State | EventKind::Renamed | EventKind::Removed => true,
            EventKind::Attention
            | EventKind::Call
            | EventKind::ServerStarted
            | EventKind::Secret => self.all_kinds,
            EventKind::Other => false,
        };
        let subject = entry.session.as_ref();
        let is_wanted_session =
            self.only.is_none() || self.only.as_ref() == subject.map(|it| &it.id);
        is_wanted_kind && is_wanted_session && self.permit.covers_event(subject)
    }
}
