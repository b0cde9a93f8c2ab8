//! `agents ticket`.

use anyhow::Result;

use super::{Project, print_lines};
use crate::api::{self, TicketChange};
use crate::base::text::{counted, shortened};
use crate::cli::args::{New, Step, Ticket};
use crate::cli::output;
use crate::cli::send::prompt_text;
use crate::cli::sessions::announce;

const HEADER: [&str; 6] = ["ID", "STATE", "PRIORITY", "PERSONA", "TITLE", "NOTE"];
const MAX_TITLE_CHARS: usize = 60;
/// Of each final state, in a table.
const MAX_FINISHED: usize = 5;

impl Project {
    pub(super) async fn ticket(mut self, command: Ticket) -> Result<()> {
        let change = match command {
            Ticket::New { title, description, criteria, fields } => {
                let new = api::NewTicket {
                    team: self.team.take(),
                    title,
                    description: description.map(prompt_text).transpose()?.unwrap_or_default(),
                    criteria,
                    priority: fields.priority.unwrap_or_default(),
                    persona: fields.persona.unwrap_or_default(),
                    depends: fields.depends,
                };
                return self.new_ticket(new).await;
            }
            Ticket::Ls { ready, state, persona, all } => {
                let shows_all = all || !state.is_empty();
                let query = api::TicketQuery {
                    team: self.team.take(),
                    states: state,
                    ready,
                    persona: persona.unwrap_or_default(),
                    fetch_claims: ready,
                    limit: 0,
                };
                return self.list_tickets(query, shows_all).await;
            }
            Ticket::Show { id } => return self.show_ticket(id).await,
            Ticket::Start { id, take, new } => return self.start_ticket(id, take, *new).await,
            Ticket::Edit { id, fields, drop_depends } => TicketChange {
                priority: fields.priority.unwrap_or_default(),
                persona: fields.persona,
                add_depends: fields.depends,
                drop_depends,
                ..change("edit", Step { id, note: None })?
            },
            Ticket::Comment { id, text } => change("comment", Step { id, note: Some(text) })?,
            Ticket::Block { step, on } => {
                TicketChange { add_depends: on, ..change("block", step)? }
            }
            Ticket::Approve(step) => change("approve", step)?,
            Ticket::Dismiss(step) => change("dismiss", step)?,
            Ticket::Unblock(step) => change("unblock", step)?,
            Ticket::Complete(step) => change("complete", step)?,
            Ticket::Accept(step) => change("accept", step)?,
            Ticket::Reopen(step) => change("reopen", step)?,
            Ticket::Release(step) => change("release", step)?,
            Ticket::Cancel(step) => change("cancel", step)?,
        };
        let change = TicketChange { team: self.team.take(), ..change };
        let outcome = self.client.change_ticket(change).await?.into_inner();
        output::warn_all(&outcome.warnings);
        let ticket = outcome.ticket.unwrap_or_default();
        if self.json {
            output::warn_all(&outcome.effects);
            return Ok(output::json(&ticket.to_json())?);
        }
        let line = [ticket.id, ticket.state, ticket.title].join("  ");
        print_lines(&[vec![line], outcome.effects].concat().join("\n"))
    }

    async fn new_ticket(mut self, new: api::NewTicket) -> Result<()> {
        let outcome = self.client.create_ticket(new).await?.into_inner();
        output::warn_all(&outcome.warnings);
        let ticket = outcome.ticket.unwrap_or_default();
        Ok(if self.json { output::json(&ticket.to_json()) } else { output::line(ticket.id) }?)
    }

    async fn list_tickets(mut self, query: api::TicketQuery, shows_all: bool) -> Result<()> {
        let is_filtered = query.ready || !query.states.is_empty() || !query.persona.is_empty();
        let list = self.client.list_tickets(query).await?.into_inner();
        output::warn_all(&list.problems);
        if self.json {
            return Ok(output::json_array(list.tickets.iter().map(api::Ticket::to_json))?);
        }
        if list.tickets.is_empty() {
            let advice = "no tickets; `agents ticket new TITLE` writes one";
            output::warn(if is_filtered { "no such tickets" } else { advice });
            return Ok(());
        }
        let mut rows = vec![HEADER.map(String::from)];
        for group in list.tickets.chunk_by(|one, other| one.state == other.state) {
            let count =
                if group[0].is_finished() && !shows_all { MAX_FINISHED } else { usize::MAX };
            rows.extend(group.iter().take(count).map(row));
        }
        let left_out = list.tickets.len() + 1 - rows.len();
        output::table(rows)?;
        if left_out > 0 {
            output::warn(&format!(
                "--all also shows {}",
                counted(left_out, "older finished ticket")
            ));
        }
        Ok(())
    }

    async fn show_ticket(mut self, id: String) -> Result<()> {
        let ticket = self.client.get_ticket(api::TicketRef { team: self.team, id }).await?;
        let ticket = ticket.into_inner();
        if self.json {
            return Ok(output::json(&ticket.to_json())?);
        }
        let facts = ticket.facts().into_iter().map(|(label, value)| [format!("{label}:"), value]);
        let path = ticket.details.iter().map(|details| ["File:".into(), details.path.clone()]);
        let cautions = ticket.cautions.iter().map(|caution| ["Caution:".into(), caution.clone()]);
        let facts = output::align(facts.chain(path).chain(cautions));
        let body = ticket.body().into_iter().filter(|part| !part.is_empty());
        let body: String = body.map(|part| part + "\n").collect();
        let text = format!("{}  {}\n\n{facts}{body}", ticket.id, ticket.title);
        print_lines(text.trim_end())
    }

    async fn start_ticket(mut self, id: String, take: bool, mut new: New) -> Result<()> {
        let api::TeamRef { dir, caller } = self.team.take().unwrap_or_default();
        let json = new.json || self.json;
        new.dir.get_or_insert(dir);
        let request = api::StartTicketRequest { id, take, session: Some(new.request(caller)) };
        Ok(announce(self.client.start_ticket(request).await?.into_inner(), json)?)
    }
}

fn change(step: &str, Step { id, note }: Step) -> Result<TicketChange> {
    let note = note.map(prompt_text).transpose()?.unwrap_or_default();
    Ok(TicketChange { id, step: step.into(), note, ..TicketChange::default() })
}

fn row(ticket: &api::Ticket) -> [String; HEADER.len()] {
    [
        ticket.id.clone(),
        ticket.state.clone(),
        ticket.priority.clone(),
        ticket.persona.clone(),
        shortened(&ticket.title, MAX_TITLE_CHARS, "…"),
        ticket.remark(),
    ]
}
