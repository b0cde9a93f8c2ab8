//! What the user does with a ticket on the board.

use super::Board;
use crate::api::{self, Ticket, TicketChange};
use crate::ui::dialogs::{AgentPicker, Confirm, ask};
use crate::ui::effect::{Effect, Effects};
use crate::ui::keys::Action;
use crate::ui::layout::Content;
use crate::ui::model::Model;
use crate::ui::operations;
use crate::ui::request::TeamCall;

/// What the open question is for.
pub enum Asked {
    NewTicket,
    /// The note of this step.
    Note(Box<TicketChange>),
}

/// The action that a ticket waits for, with its word for the bar.
pub fn next_step(ticket: &Ticket, has_session: bool) -> Option<(Action, &'static str)> {
    match ticket.state.as_str() {
        "suggested" => Some((Action::AcceptEntry, "approve")),
        "open" if ticket.ready => Some((Action::StartTicket, "start")),
        "in_progress" | "blocked" if has_session => Some((Action::GoToSession, "session")),
        "review" if has_session => Some((Action::Diff, "diff")),
        "review" => Some((Action::AcceptEntry, "accept")),
        _ => None,
    }
}

impl Board {
    /// Returns `None` for an action that is not the board's.
    pub(super) fn decide(&mut self, action: Action, model: &Model) -> Option<Effects> {
        if action == Action::NewTicket {
            return Some(
                self.ask(Asked::NewTicket, "A new ticket: its title, then its description"),
            );
        }
        let ticket = self.shown()?.clone();
        let host = self.team.host()?.clone();
        let session = self.session_of(&ticket, model).map(|session| session.key.clone());
        let start = |take| api::StartTicketRequest {
            id: ticket.id.clone(),
            take,
            session: Some(api::CreateRequest { dir: model.latest_project().dir, ..<_>::default() }),
        };
        let no_session = || Effect::say("it has no session in the list");
        Some(match (action, ticket.state.as_str()) {
            (Action::StartTicket, _) => vec![operations::start_ticket(model, &host, start(false))],
            (Action::OtherAgent, _) => AgentPicker::for_ticket(&host, start(false)),
            (Action::TakeTicket, _) => {
                let take = operations::start_ticket(model, &host, start(true));
                confirm(format!("Take over {}", named(&ticket)), vec![take])
            }
            (Action::GoToSession, _) => vec![session.map_or_else(no_session, Effect::Choose)],
            (Action::Diff, _) => vec![session.map_or_else(no_session, Effect::Review)],
            (Action::AcceptEntry, "review") => self.offer(&ticket, "accept", "Accept the work on"),
            (Action::AcceptEntry, _) => self.offer_to_approve(&ticket),
            (Action::RetireEntry, "review") => {
                self.ask(Asked::Note(self.change(&ticket, "reopen").into()), "Reopen it, because")
            }
            (Action::RetireEntry, _) => self.offer(&ticket, "dismiss", "Dismiss"),
            (Action::ReleaseTicket, _) => self.offer(&ticket, "release", "Release"),
            (Action::Cancel, _) => self.offer(&ticket, "cancel", "Cancel, for good,"),
            (Action::UnblockTicket, _) => self.take(self.change(&ticket, "unblock")),
            (Action::Comment, _) => {
                let title = format!("Comment on {}", ticket.id);
                self.ask(Asked::Note(self.change(&ticket, "comment").into()), &title)
            }
            (Action::Edit, _) => {
                let root = self.team.root()?;
                vec![operations::edit_file(model, &host, root, ticket.details?.path)]
            }
            _ => return None,
        })
    }

    fn change(&self, ticket: &Ticket, step: &str) -> TicketChange {
        let id = ticket.id.clone();
        TicketChange {
            team: self.team.team_ref(),
            id,
            step: step.into(),
            ..TicketChange::default()
        }
    }

    fn take(&self, change: TicketChange) -> Effects {
        let doing = format!("changing {}", change.id);
        let call = TeamCall::ChangeTicket(vec![change]);
        Vec::from_iter(self.team.host().map(|host| Effect::slow_call(host, call, doing)))
    }

    /// The step is for the ticket as it shows. One that its state does not allow is sent at once, for
    /// the server to say which are.
    fn offer(&self, ticket: &Ticket, step: &str, verb: &str) -> Effects {
        let Some(details) = &ticket.details else {
            return vec![Effect::say("it is still being read")];
        };
        let effects = self
            .take(TicketChange { version: details.version.clone(), ..self.change(ticket, step) });
        let is_allowed = details.steps.iter().any(|it| it == step);
        if is_allowed { confirm(format!("{verb} {}", named(ticket)), effects) } else { effects }
    }

    /// An agent is given all of its text, so the user is shown all of it first.
    fn offer_to_approve(&mut self, ticket: &Ticket) -> Effects {
        if ticket.state == "suggested"
            && !self.details.is_open
            && !self.details.shows(self.own_lines)
        {
            self.details.is_open = true;
            return vec![Effect::say("this is all of it; press again to approve it")];
        }
        self.offer(ticket, "approve", "Approve")
    }

    fn ask(&mut self, asked: Asked, title: &str) -> Effects {
        self.asked = Some(asked);
        vec![ask::for_pane(Content::Board, title.into(), "")]
    }

    pub(super) fn finish(&self, asked: Asked, text: String) -> Effects {
        match asked {
            Asked::Note(change) => self.take(TicketChange { note: text, ..*change }),
            Asked::NewTicket => {
                let (title, description) = text.trim().split_once('\n').unwrap_or((&text, ""));
                self.team.call(TeamCall::CreateTicket(api::NewTicket {
                    team: self.team.team_ref(),
                    title: title.into(),
                    description: description.into(),
                    ..Default::default()
                }))
            }
        }
    }
}

fn named(ticket: &Ticket) -> String {
    format!("{}, \"{}\"", ticket.id, ticket.title)
}

fn confirm(question: String, if_yes: Effects) -> Effects {
    vec![Effect::open(Confirm::new(format!("{question}?"), if_yes))]
}
