//! The steps from a finished branch to a merged one. Each function reads the model and returns
//! effects.

use std::time::Instant;

use ratatui::text::Span;

use super::dialogs::{Confirm, MessageDialog, Purpose};
use super::effect::{Effect, Effects};
use super::keys::{Action, Context};
use super::message::Outcome;
use super::model::{Model, Session};
use super::operations;
use super::request::{Call, TeamCall};
use super::theme::Theme;
use crate::api::{self, error_detail::Kind, standing::Mark};
use crate::base::text::counted;

/// A merge as the user has asked for it so far.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    /// The message, if it is to be one commit.
    pub squash: Option<String>,
    /// The message with which to commit first.
    pub commit: Option<String>,
    /// When the user last answered a question about it.
    pub asked: Instant,
}

/// A word on the session's branch, for lists and titles.
pub fn mark(session: &api::Session, theme: &Theme) -> Option<Span<'static>> {
    match session.branch_mark() {
        Mark::None => None,
        Mark::Merged => Some(Span::styled("merged", theme.done)),
        Mark::Behind => Some(Span::styled("behind", theme.muted)),
        Mark::Conflicting => Some(Span::styled("conflict", theme.failed)),
    }
}

pub fn offer(model: &Model, session: &Session) -> Effect {
    if !session.workplace.as_ref().is_some_and(|place| place.worktree) {
        return Effect::complain(format!("`{}` has no worktree of its own", session.name));
    }
    let question = match &session.standing {
        Some(api::Standing { ahead: 0, target, .. }) => {
            format!("Merge the branch of {} into {target}?", session.name)
        }
        Some(api::Standing { ahead, target, .. }) => {
            format!("Merge {} of {} into {target}?", counted(ahead, "commit"), session.name)
        }
        None => format!("Merge the branch of {} into the main checkout?", session.name),
    };
    let plain = Attempt { squash: None, commit: None, asked: model.now.instant };
    let squash = MessageDialog::new(session, Purpose::Squash, plain.clone());
    let confirm = Confirm::new(question, vec![merge(session, plain)]).titled("Merge");
    const CONTEXTS: &[Context] = &[Context::Merge, Context::Confirm, Context::Dialog];
    Effect::open(confirm.or(CONTEXTS, Action::Squash, "squash", vec![Effect::open(squash)]))
}

pub fn merge(session: &Session, attempt: Attempt) -> Effect {
    let call = Call::Merge { session: session.key.id.clone(), attempt };
    operations::slow_call(session, "merging", call)
}

/// The question that leads on from how a merge has ended, if there is one.
/// `ticket` is the one that was last started in the session.
pub fn next_step(
    session: &Session,
    attempt: Attempt,
    outcome: &Outcome<String>,
    ticket: Option<&api::Ticket>,
) -> Option<Effect> {
    let name = &session.name;
    let failure = match outcome {
        Ok(report)
            if let Some(offer) = ticket.and_then(|it| offer_to_accept(session, it, report)) =>
        {
            return Some(offer);
        }
        Ok(report) => {
            let verb = if session.has_ended() { "Remove" } else { "Stop and remove" };
            let question = format!("{report}\n{verb} {name}, with its worktree and scrollback?");
            let remove = vec![operations::remove(session, false, false)];
            return Some(Effect::open(Confirm::new(question, remove).titled("Merged")));
        }
        Err(failure) => failure,
    };
    match *failure.detail.as_ref()? {
        Kind::UncommittedFiles(files) => {
            Some(Effect::open(MessageDialog::new(session, Purpose::CommitFirst(files), attempt)))
        }
        Kind::Conflict(_) => {
            let question = format!("{}.\nAsk {name} now?", failure.message);
            Some(Effect::open(Confirm::new(question, resolve(session)).titled("Not merged")))
        }
        _ => None,
    }
}

/// A person who has merged the work has reviewed it, even if its agent has not handed it in.
fn offer_to_accept(session: &Session, ticket: &api::Ticket, report: &str) -> Option<Effect> {
    let steps: &[&str] = match ticket.state.as_str() {
        "review" => &["accept"],
        "in_progress" => &["complete", "accept"],
        _ => return None,
    };
    let accept = || {
        let change = |step: &&str| api::TicketChange {
            team: Some(api::TeamRef { dir: session.project.clone(), caller: None }),
            id: ticket.id.clone(),
            step: step.to_string(),
            ..Default::default()
        };
        let call = TeamCall::ChangeTicket(steps.iter().map(change).collect());
        Effect::slow_call(&session.key.host, call, format!("accepting {}", ticket.id))
    };
    let question = format!("{report}\nAccept the work on {}, \"{}\"?", ticket.id, ticket.title);
    let and_remove = vec![accept(), operations::remove(session, false, false)];
    let confirm = Confirm::new(question, vec![accept()]).titled("Merged");
    Some(Effect::open(confirm.or(
        operations::WITH_TICKET,
        Action::AlsoRemove,
        "and remove",
        and_remove,
    )))
}

/// Has the server word a prompt, which is sent when it comes.
pub fn resolve(session: &Session) -> Effects {
    if let Some(refusal) = operations::refuse_shell(session) {
        return refusal;
    }
    vec![operations::slow_call(session, "asking", Call::PrepareResolution(session.key.id.clone()))]
}
