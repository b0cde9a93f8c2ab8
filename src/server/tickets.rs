//! The messages of the calls on tickets, to and from the engine's own types.

use std::str::FromStr;

use tonic::Status;

use super::requests::given;
use crate::api;
use crate::engine::{self, ListedTicket, ShownTicket};
use crate::team::tickets::{Change, Edit, Priority, State, Text};

/// `None` for an empty word. `what` and `choices` are for the refusal of any unknown one.
pub fn word<T: FromStr>(word: &str, what: &str, choices: &str) -> Result<Option<T>, Status> {
    let parsed = Some(word.trim()).filter(|word| !word.is_empty()).map(str::parse).transpose();
    parsed.map_err(|_| Status::invalid_argument(format!("{what} is {choices}")))
}

fn priority(text: &str) -> Result<Option<Priority>, Status> {
    word(text, "a priority", Priority::CHOICES)
}

pub fn query(query: &api::TicketQuery) -> Result<engine::TicketQuery, Status> {
    let states = query.states.iter().map(|it| word(it, "a ticket's state", State::CHOICES));
    Ok(engine::TicketQuery {
        states: states.filter_map(Result::transpose).collect::<Result<_, _>>()?,
        only_ready: query.ready,
        persona: given(query.persona.clone()),
        fetches_claims: query.fetch_claims,
        limit: (query.limit > 0).then_some(query.limit as usize),
    })
}

pub fn text(new: api::NewTicket) -> Result<Text, Status> {
    let api::NewTicket { title, description, criteria, persona, depends, .. } = new;
    let priority = priority(&new.priority)?.unwrap_or_default();
    Ok(Text { title, description, criteria, priority, persona, depends, ..Text::default() })
}

pub fn change(change: api::TicketChange) -> Result<Change, Status> {
    let api::TicketChange { note, persona, add_depends, drop_depends, .. } = change;
    let step =
        change.step.parse().map_err(|_| Status::invalid_argument("there is no such step"))?;
    let edit = Edit { priority: priority(&change.priority)?, persona, add_depends, drop_depends };
    Ok(Change { step, note, edit })
}

fn listed(listed: ListedTicket) -> api::Ticket {
    let ListedTicket { ticket, awaited, holder, session_name, is_ready, cautions } = listed;
    api::Ticket {
        id: ticket.id.clone(),
        title: ticket.text().title.clone(),
        state: ticket.state.name().into(),
        priority: ticket.priority.name().into(),
        persona: ticket.persona.clone(),
        depends: ticket.depends.clone(),
        waits_for: awaited,
        ready: is_ready,
        holder: holder.unwrap_or_default(),
        session: ticket.start().map(|start| start.actor.session.clone()).unwrap_or_default(),
        session_name: session_name.unwrap_or_default(),
        created: ticket.text().created,
        updated: ticket.updated,
        cautions,
        details: None,
    }
}

pub fn list(list: engine::TicketList) -> api::TicketList {
    api::TicketList {
        tickets: list.tickets.into_iter().map(listed).collect(),
        more: list.more as u64,
        problems: list.problems,
    }
}

pub fn shown(shown: ShownTicket) -> api::Ticket {
    let ticket = &shown.listed.ticket;
    let events = ticket.history.iter().map(|past| {
        let event = &past.event.content;
        api::TicketEvent {
            id: event.id.clone(),
            step: event.step.name().into(),
            time: event.time,
            by: event.actor.name.clone(),
            by_agent: event.actor.is_agent,
            text: event.text(),
            doubt: past.doubt.map_or("", Into::into).into(),
        }
    });
    let found =
        shown.found.into_iter().map(|[id, title, text]| api::TicketFinding { id, title, text });
    let details = api::TicketDetails {
        path: ticket.file.path.clone(),
        version: ticket.version(),
        source: ticket.text().source.clone(),
        description: ticket.text().description.clone(),
        criteria: ticket.text().criteria.clone(),
        events: events.collect(),
        found: found.collect(),
        steps: ticket.steps().map(|step| step.name().into()).collect(),
    };
    api::Ticket { details: Some(details), ..listed(shown.listed) }
}

pub fn outcome(outcome: engine::TicketOutcome) -> api::TicketOutcome {
    let engine::TicketOutcome { ticket, effects, warnings } = outcome;
    api::TicketOutcome { ticket: Some(shown(ticket)), effects, warnings }
}
