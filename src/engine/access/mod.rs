//! Access: every call begins by getting a [`Permit`] from the table of rights, and finds its
//! sessions only through that.

mod principal;
mod table;

use std::path::Path;
use std::sync::Arc;

use super::events::{CallEntry, Event, EventKind, EventLog, Outcome, Subject};
use super::grants::Pass;
use super::info::SessionInfo;
use super::registry::Registry;
use super::session::{Command, Handle};
use super::{Error, Result};
use crate::conversation::Meta;
pub use principal::Principal;
use principal::{NOT_SHARED, Target};
pub use table::Call;
use table::Reach;

/// A page makes these over and over.
const REPEATED_CALLS: [Call; 6] = [
    Call::Attach,
    Call::RedeemCode,
    Call::SendInput,
    Call::WatchChanges,
    Call::WatchConversation,
    Call::WatchGrant,
];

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

/// A place among a session's watchers, for as long as it is kept.
pub struct Watching {
    session: Handle,
    name: String,
}

impl Drop for Watching {
    fn drop(&mut self) {
        self.session.tell(Command::RemoveWatcher(std::mem::take(&mut self.name)));
    }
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
            log(events, principal, denial.in_project(principal.project()), false);
            let refusal = match principal.pass() {
                Some(pass) => format!("this {} may not do that", pass.grant.kind()),
                None => "only the user may do this".into(),
            };
            return Err(Error::Denied(refusal));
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

    /// For the event log, once a caller has shown who they are.
    pub(super) fn on_behalf_of(self, pass: Pass) -> Permit {
        Permit { principal: Arc::new(Principal::Granted(pass)), ..self }
    }

    pub(super) fn principal(&self) -> &Principal {
        &self.principal
    }

    /// Whether it covers less than everything.
    pub(super) fn is_limited(&self) -> bool {
        self.reach != Reach::Everything
    }

    /// Whether it is a link's.
    pub(super) fn is_for_guest(&self) -> bool {
        self.reach == Reach::SharedSession
    }

    /// The session of this name or id, if the permit covers it.
    pub(super) fn session(&self, name_or_id: &str) -> Result<Handle> {
        let handle = match self.registry.find(name_or_id) {
            Err(_) if self.is_for_guest() => return self.deny(None, NOT_SHARED),
            found => found?,
        };
        let info = handle.info();
        let verdict = self.check(&target(&info));
        if verdict.is_err() {
            self.record(Some(info), &verdict);
        }
        verdict.map(|()| handle)
    }

    /// Refuses the call after all, and notes that in the event log.
    pub(super) fn deny<T>(&self, session: Option<&Handle>, why: &str) -> Result<T> {
        let denial = Err(Error::Denied(why.into()));
        self.record(session.map(Handle::info), &denial);
        denial
    }

    /// As much of a session as the principal may know.
    pub(super) fn shown(&self, session: Arc<SessionInfo>) -> Arc<SessionInfo> {
        match *self.principal {
            // Its dialog has not passed the secret scan.
            Principal::ChatMember(_) => {
                Arc::new(SessionInfo { dialog: None, ..session.for_guest() })
            }
            _ if self.is_for_guest() => Arc::new(session.for_guest()),
            _ => session,
        }
    }

    /// As much of a failure as the principal may know. Its cause may name the user's files.
    pub(super) fn told(&self, error: Error) -> Error {
        if !self.is_for_guest() || !matches!(error, Error::Failed(_) | Error::Internal(_)) {
            return error;
        }
        tracing::warn!(by = self.principal.label(), "{error}");
        Error::failed("that has failed; the session's owner finds the cause in the server's log")
    }

    /// Lists a device or a link among the session's watchers. `None` for any other principal.
    pub(super) fn watch(&self, session: &Handle) -> Option<Watching> {
        let name = self.principal.pass()?.grant.title();
        self.record(Some(session.info()), &Ok(()));
        session.tell(Command::AddWatcher(name.clone()));
        Some(Watching { session: session.clone(), name })
    }

    /// The sessions that it covers, in the order of their numbers.
    pub(super) fn sessions(&self) -> Vec<Handle> {
        let mut sessions = self.registry.all();
        sessions.retain(|handle| self.check(&target(&handle.info())).is_ok());
        sessions
    }

    pub(super) fn covers_event(&self, subject: Option<&Subject>) -> bool {
        let Some(Subject { id, name, project, .. }) = subject else { return !self.is_limited() };
        self.check(&Target { id, name, project: Path::new(project), chat: None }).is_ok()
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
            Err(Error::Denied(_) | Error::BadCode) => Outcome::Denied,
            Err(_) => Outcome::Failed,
        };
        let event = call_event(&self.principal, self.call, session, outcome);
        let is_deed = result.is_ok() && !REPEATED_CALLS.contains(&self.call);
        log(&self.events, &self.principal, event.in_project(self.project.as_deref()), is_deed);
    }
}

/// Whether the table has the call for this principal. Asking is no attempt, so it is not logged.
pub(super) fn may(principal: &Principal, call: Call) -> bool {
    table::reach(principal.role(), call).is_some()
}

/// The log is bounded, so whoever calls from the network must not be able to flood it. Their every
/// deed is in it, and all else once a minute.
fn log(events: &EventLog, principal: &Principal, event: Event, is_deed: bool) {
    if is_deed || !principal.is_remote() {
        events.record(event);
    } else {
        events.record_unless_repeated(event);
    }
}

fn target(info: &SessionInfo) -> Target<'_> {
    Target {
        id: &info.id,
        name: &info.name,
        project: &info.project.root,
        chat: info.chat.as_deref(),
    }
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
