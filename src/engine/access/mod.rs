//! Access: every call begins by getting a [`Permit`] from the table of rights, and finds its
//! sessions only through that.

mod principal;
mod table;

use std::path::Path;
use std::sync::Arc;

use super::events::{CallEntry, Event, EventKind, EventLog, Outcome, Subject};
use super::info::SessionInfo;
use super::registry::Registry;
use super::session::Handle;
use super::{Error, Result};
use crate::conversation::Meta;
pub use principal::Principal;
use principal::Target;
pub use table::Call;
use table::Reach;

/// One principal's right to make one call.
#[derive(Clone)]
pub struct Permit {
    principal: Arc<Principal>,
    call: Call,
    reach: Reach,
    /// For the event log, where the call has no session.
    project: Option<Arc<Path>>,
    registry: Registry,
    events: EventLog,
}

impl Permit {
    pub(super) fn ask_for(
        call: Call,
        principal: &Arc<Principal>,
        registry: &Registry,
        events: &EventLog,
    ) -> Result<Permit> {
        let Some(reach) = table::reach(principal.role(), call) else {
            let denial = call_event(principal, call, None, Outcome::Denied);
            events.record(denial.in_project(principal.project()));
            return Err(Error::Denied("only the user may do this".into()));
        };
        Ok(Permit {
            principal: principal.clone(),
            call,
            reach,
            project: principal.project().map(Into::into),
            registry: registry.clone(),
            events: events.clone(),
        })
    }

    pub(super) fn in_project(self, root: &Path) -> Permit {
        Permit { project: Some(root.into()), ..self }
    }

    pub(super) fn principal(&self) -> &Principal {
        &self.principal
    }

    /// Whether it covers less than everything.
    pub(super) fn is_limited(&self) -> bool {
        self.reach != Reach::Everything
    }

    /// The session of this name or id, if the permit covers it.
    pub(super) fn session(&self, name_or_id: &str) -> Result<Handle> {
        let handle = self.registry.find(name_or_id)?;
        let info = handle.info();
        let verdict = self.check(&target(&info));
        if verdict.is_err() {
            self.record(Some(info), &verdict);
        }
        verdict.map(|()| handle)
    }

    /// The sessions that it covers, in the order of their numbers.
    pub(super) fn sessions(&self) -> Vec<Handle> {
        let mut sessions = self.registry.all();
        sessions.retain(|handle| self.check(&target(&handle.info())).is_ok());
        sessions
    }

    pub(super) fn covers_event(&self, subject: Option<&Subject>) -> bool {
        let Some(Subject { id, name, project, .. }) = subject else { return !self.is_limited() };
        self.check(&Target { id, name, project: Path::new(project) }).is_ok()
    }

    pub(super) fn covers_conversation(&self, meta: &Meta) -> bool {
        !self.is_limited() || self.principal.project().is_some_and(|root| meta.is_within(root))
    }

    fn check(&self, target: &Target) -> Result<()> {
        self.principal.check(self.reach, target, || self.registry.leads_of(target.id))
    }

    /// Notes in the event log how the call has ended.
    pub fn record<T>(&self, session: Option<Arc<SessionInfo>>, result: &Result<T>) {
        let outcome = match result {
            Ok(_) => Outcome::Done,
            Err(Error::Denied(_)) => Outcome::Denied,
            Err(_) => Outcome::Failed,
        };
        let event = call_event(&self.principal, self.call, session, outcome);
        self.events.record(event.in_project(self.project.as_deref()));
    }
}

fn target(info: &SessionInfo) -> Target<'_> {
    Target { id: &info.id, name: &info.name, project: &info.project.root }
}

fn call_event(
    principal: &Principal,
    call: Call,
    session: Option<Arc<SessionInfo>>,
    outcome: Outcome,
) -> Event {
    let mut event = Event::new(EventKind::Call, session);
    let name = <&str>::from(call).to_owned();
    event.entry.call = Some(CallEntry { by: principal.label(), name, outcome });
    event
}
