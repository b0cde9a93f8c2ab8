//! Work on sessions that several components and actions start. Each function reads the model and
//! returns effects.

use std::time::Duration;

use super::dialogs::{Confirm, HandoffDialog, QueueDialog, ask};
use super::effect::{Effect, Effects};
use super::ids::{HostId, SessionKey};
use super::keys::{Action, Context};
use super::layout::Place;
use super::merging;
use super::model::{Model, Session, Toast};
use super::request::{Call, Placement, TeamCall};
use crate::api::{self, State, editor_request::Subject, integrate_request::Step};
use crate::base::text::counted;

/// Whoever types elsewhere this long after asking for a session keeps their focus when it comes.
const MOVED_ON: Duration = Duration::from_secs(1);

/// Of a question about a session that has a ticket.
pub const WITH_TICKET: &[Context] = &[Context::WithTicket, Context::Confirm, Context::Dialog];

/// Performs an action on some sessions, and asks first wherever work or scrollback would be lost.
pub fn act_on(model: &Model, action: Action, keys: Vec<SessionKey>) -> Effects {
    let sessions: Vec<&Session> = keys.iter().filter_map(|key| model.sessions.get(key)).collect();
    let Some(first) = sessions.first() else { return vec![Effect::say("there is no session")] };
    let names = model.sessions.names(&keys);
    let any_runs = sessions.iter().any(|session| !session.has_ended());
    let question = match action {
        Action::Prompt => return ask::prompt(model, keys),
        Action::Queue => return vec![Effect::open(QueueDialog::new(first.key.clone()))],
        Action::Rename => return vec![ask::session_name(first, &first.name, String::new())],
        Action::Handoff => return vec![Effect::open(HandoffDialog::new(first))],
        Action::Interactive if !first.headless => {
            return vec![Effect::say("it has its own interface already")];
        }
        Action::Interactive if first.state() == State::Working => {
            format!("End the turn of {names}, and open it?")
        }
        Action::Remove if any_runs => {
            format!("Stop and remove {names}, and delete the scrollback?")
        }
        Action::Remove => format!("Remove {names}, and delete the scrollback?"),
        Action::RestartFresh => format!("Restart {names} in a new conversation?"),
        Action::Merge if sessions.len() == 1 => return vec![merging::offer(model, first)],
        Action::Merge => format!("Merge the branches of {names} into the main checkout?"),
        Action::Resolve => return sessions.iter().flat_map(|it| merging::resolve(it)).collect(),
        Action::PullRequest => format!("Push the branch of {names}, and open a pull request?"),
        Action::Push => format!("Push the branch of {names}?"),
        Action::Stop if any_runs => format!("Stop {names}?"),
        Action::Restart if any_runs => format!("Stop and restart {names}?"),
        _ => return carry_out(action, &sessions),
    };
    let confirm = Confirm::new(question, carry_out(action, &sessions));
    vec![Effect::open(if action == Action::Remove {
        or_release(confirm, &sessions, false)
    } else {
        confirm
    })]
}

/// Adds to the question whether to remove some sessions a way to release their tickets too.
fn or_release(confirm: Confirm, sessions: &[&Session], discard: bool) -> Confirm {
    if sessions.iter().all(|session| session.ticket.is_empty()) {
        return confirm;
    }
    let effects =
        sessions.iter().flat_map(|it| [Effect::Unmark(it.key.clone()), remove(it, discard, true)]);
    confirm.or(WITH_TICKET, Action::ReleaseTicket, "and release its ticket", effects.collect())
}

/// Performs an action on some sessions without asking.
pub fn carry_out(action: Action, sessions: &[&Session]) -> Effects {
    let mut effects = Vec::new();
    for session in sessions {
        let id = session.key.id.clone();
        effects.push(Effect::Unmark(session.key.clone()));
        effects.push(match action {
            Action::Stop => slow_call(session, "stopping", Call::Stop(id)),
            Action::Sleep => slow_call(session, "putting to sleep", Call::Sleep(id)),
            Action::Remove => remove(session, false, false),
            Action::Merge => integrate(session, Step::Merge, String::new()),
            Action::Push => integrate(session, Step::Push, String::new()),
            Action::PullRequest => slow_call(session, "pushing", Call::OpenPullRequest(id)),
            Action::Restart | Action::RestartFresh | Action::Interactive => {
                let fresh = action == Action::RestartFresh;
                let interactive = action == Action::Interactive;
                slow_call(session, "restarting", Call::Restart { session: id, fresh, interactive })
            }
            _ => continue,
        });
    }
    effects
}

pub fn slow_call(session: &Session, verb: &str, call: Call) -> Effect {
    Effect::slow_call(&session.key.host, call, format!("{verb} {}", session.full_name()))
}

/// With `releases`, a ticket that it still works on becomes open again.
pub fn remove(session: &Session, discard: bool, releases: bool) -> Effect {
    slow_call(
        session,
        "removing",
        Call::Remove { session: session.key.id.clone(), discard, releases },
    )
}

/// Asks whether to remove a session with work that is nowhere else. This is the only way to that.
pub fn offer_to_discard(session: &Session, work: &api::UnmergedWork) -> Effect {
    let name = session.full_name();
    let question = if work.commits == 0 && work.files == 0 {
        format!("`{name}` may have unmerged work, which cannot be counted. Delete it for good?")
    } else {
        let commits = counted(work.commits, "unmerged commit");
        let files = counted(work.files, "uncommitted file");
        format!("`{name}` has {commits} and {files}. Delete that work for good?")
    };
    Effect::open(or_release(
        Confirm::new(question, vec![remove(session, true, false)]),
        &[session],
        true,
    ))
}

/// Asks whether to let a sandbox reach the address that it was last refused: that of the session
/// with the newest toast, else of the current one. The sandbox can have others refused meanwhile,
/// so the call is fixed here, together with the question.
pub fn offer_to_allow(model: &Model) -> Effect {
    let toasted = model.notices.toasts().filter_map(|toast| toast.session.as_ref());
    let mut candidates = toasted.filter_map(|key| model.sessions.get(key)).chain(model.current());
    let refusal = candidates.find_map(|session| Some((session, session.refused_hosts.last()?)));
    let Some((session, address)) = refusal else { return Effect::say("no host was refused") };
    let call = Call::Allow { session: session.key.id.clone(), address: address.clone() };
    let question = format!("Let {} reach {address}?", session.full_name());
    Effect::open(Confirm::new(question, vec![Effect::call(&session.key.host, call)]))
}

pub fn integrate(session: &Session, step: Step, message: String) -> Effect {
    let verb = match step {
        Step::Commit => "committing",
        Step::Merge => "merging",
        Step::Push => "pushing",
    };
    slow_call(session, verb, Call::Integrate { session: session.key.id.clone(), step, message })
}

/// Queues a prompt. With `keep_if_refused` it is the user's own words, which the next prompt dialog
/// for that session offers again. Any other quotes code, and goes even if the agent changes a tab.
pub fn prompt(model: &Model, key: &SessionKey, text: String, keep_if_refused: bool) -> Effects {
    let toast = Toast::plain(format!("sending to {}", model.sessions.name(key))).about(key);
    let is_raw = !keep_if_refused;
    let call = Call::Prompt { session: key.id.clone(), text, keep_if_refused, is_raw };
    vec![Effect::Toast(toast), Effect::call(&key.host, call)]
}

/// What to say in the place of a prompt that quotes the repository, if a shell would run it.
pub fn refuse_shell(session: &Session) -> Option<Effects> {
    session.is_shell().then(|| vec![Effect::say(format!("no agent runs in {}", session.name))])
}

pub fn placement(model: &Model, place: Place) -> Placement {
    Placement { place, yields_after: Some(model.now.instant + MOVED_ON) }
}

pub fn create(model: &Model, host: &HostId, request: api::CreateRequest, place: Place) -> Effect {
    let request = api::CreateRequest { size: model.workspace.room_at(place), ..request };
    let call = Call::Create(Box::new(request), placement(model, place));
    Effect::slow_call(host, call, "creating a session")
}

pub fn start_ticket(model: &Model, host: &HostId, mut request: api::StartTicketRequest) -> Effect {
    request.session.get_or_insert_default().size = model.workspace.room_at(Place::Here);
    let doing = format!("starting {}", request.id);
    Effect::slow_call(
        host,
        TeamCall::StartTicket(request.into(), placement(model, Place::Here)),
        doing,
    )
}

/// Starts a shell in the folder and sandbox of the current session.
pub fn start_shell(model: &Model, place: Place) -> Effect {
    let beside = model.current().map(|session| session.id.clone()).unwrap_or_default();
    let request = api::CreateRequest { agent: "shell".into(), beside, ..Default::default() };
    create(model, &model.current_host(), request, place)
}

/// Editors open in a tab of their own, so that no session is resized.
pub const EDITOR_PLACEMENT: Placement = Placement { place: Place::Tab, yields_after: None };

pub fn edit_file(model: &Model, host: &HostId, dir: String, path: String) -> Effect {
    let size = model.workspace.room_at(EDITOR_PLACEMENT.place);
    Effect::call(host, Call::Edit { dir, subject: Subject::Path(path), size })
}

pub fn edit_scrollback(model: &Model, session: &Session) -> Effect {
    let call = Call::EditScrollback {
        session: session.key.id.clone(),
        dir: session.dir.clone(),
        size: model.workspace.room_at(EDITOR_PLACEMENT.place),
    };
    Effect::call(&session.key.host, call)
}
