//! The calls on a project's team files, and their replies.

use super::calls::outcome;
use crate::api::{self, Client};
use crate::ui::message::{Outcome, Reply};
use crate::ui::request::TeamCall;

pub async fn make(call: TeamCall, mut client: Client, caller: Option<api::Caller>) -> Reply {
    let with_caller =
        |team: Option<api::TeamRef>| Some(api::TeamRef { caller: caller.clone(), ..team? });
    match call {
        TeamCall::ListPersonas(dir) => {
            let team = Some(api::TeamRef { dir: dir.clone(), caller });
            let list =
                outcome(client.list_personas(api::PersonaRef { team, ..Default::default() }).await);
            let names =
                |list: api::PersonaList| list.personas.into_iter().map(|it| it.name).collect();
            Reply::Personas(dir, list.map(names))
        }
        TeamCall::SearchKnowledge(query) => {
            Reply::Knowledge(query.clone(), outcome(client.search_knowledge(query).await))
        }
        TeamCall::ReadKnowledge(page) => {
            Reply::WikiPage(page.clone(), outcome(client.read_knowledge(page).await).into())
        }
        TeamCall::ReviewKnowledge(review) => {
            let review = api::KnowledgeReview { team: with_caller(review.team), ..review };
            let entry = outcome(client.review_knowledge(review).await);
            let report = |entry: api::KnowledgeEntry| {
                [vec![format!("{} {}", entry.state, entry.id)], entry.cautions()]
                    .concat()
                    .join("; ")
            };
            Reply::Reported(None, entry.map(report))
        }
        TeamCall::InitTeam(request) => {
            let request = api::InitTeamRequest { team: with_caller(request.team), ..request };
            Reply::TeamChanged(outcome(client.init_team(request).await))
        }
        TeamCall::TrustTeam(team) => {
            Reply::TeamChanged(outcome(client.trust_team(api::TeamRef { caller, ..team }).await))
        }
        TeamCall::CommitTeam(request) => {
            let request = api::CommitTeamRequest { team: with_caller(request.team), ..request };
            Reply::TeamChanged(outcome(client.commit_team(request).await))
        }
        TeamCall::ListTickets(query) => {
            let request =
                api::TicketQuery { team: with_caller(query.team.clone()), ..query.clone() };
            Reply::Tickets(query, outcome(client.list_tickets(request).await))
        }
        TeamCall::GetTicket(wanted) => {
            Reply::Ticket(wanted.clone(), outcome(client.get_ticket(wanted).await).into())
        }
        TeamCall::CreateTicket(new) => {
            let new = api::NewTicket { team: with_caller(new.team), ..new };
            Reply::TeamChanged(outcome(client.create_ticket(new).await).map(report))
        }
        TeamCall::ChangeTicket(changes) => {
            let with_caller =
                |it: api::TicketChange| api::TicketChange { team: with_caller(it.team), ..it };
            Reply::TeamChanged(
                take_steps(&mut client, changes.into_iter().map(with_caller).collect()).await,
            )
        }
        TeamCall::StartTicket(mut request, placement) => {
            request.session.get_or_insert_default().caller = caller;
            Reply::Started(placement, outcome(client.start_ticket(*request).await).map(Box::new))
        }
        TeamCall::ListRuns(query) => {
            Reply::Runs(query.clone(), outcome(client.list_runs(query).await))
        }
    }
}

/// Reports the last. One that fails ends them.
async fn take_steps(
    client: &mut Client,
    changes: Vec<api::TicketChange>,
) -> Outcome<api::TeamOutcome> {
    let mut last = api::TicketOutcome::default();
    for change in changes {
        last = outcome(client.change_ticket(change).await)?;
    }
    Ok(report(last))
}

fn report(outcome: api::TicketOutcome) -> api::TeamOutcome {
    let ticket = outcome.ticket.unwrap_or_default();
    let state = format!("{} is {}", ticket.id, ticket.state_in_words());
    let message = [vec![state], outcome.effects].concat().join("\n");
    api::TeamOutcome { message, warnings: outcome.warnings }
}
