//! Listing, reading, writing and changing tickets.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::team_place::TeamPlace;
use super::{Call, Caller, TeamRef};
use crate::engine::teams::{Changed, Team};
use crate::engine::{Engine, Error, Result, SessionInfo};
use crate::repo::claims::Claim;
use crate::team::handoff::user_name;
use crate::team::ids;
use crate::team::tickets::{Actor, Change, State, Step, Text, Ticket, Tickets};

/// Whatever an agent asks for.
const MAX_RESULTS_FOR_AGENTS: usize = 100;
const MAX_PROBLEMS: usize = 10;

/// `TicketQuery` in `assets/agents.proto` describes the fields.
#[derive(Default)]
pub struct TicketQuery {
    pub states: Vec<State>,
    pub only_ready: bool,
    pub persona: Option<String>,
    pub fetches_claims: bool,
    pub limit: Option<usize>,
}

/// A ticket, with what depends on other tickets and on the claims.
pub struct ListedTicket {
    pub ticket: Arc<Ticket>,
    pub awaited: Vec<String>,
    pub holder: Option<String>,
    /// Of the session that it was last started in, if that is listed.
    pub session_name: Option<String>,
    pub is_ready: bool,
    pub cautions: Vec<String>,
}

pub struct TicketList {
    pub tickets: Vec<ListedTicket>,
    /// How many more there are than the limit.
    pub more: usize,
    pub problems: Vec<String>,
}

pub struct ShownTicket {
    pub listed: ListedTicket,
    /// The id, title and notes of each dependency that is done.
    pub found: Vec<[String; 3]>,
}

pub struct TicketOutcome {
    pub ticket: ShownTicket,
    pub effects: Vec<String>,
    pub warnings: Vec<String>,
}

/// All tickets, with the claims that are known.
struct Board {
    tickets: Arc<Tickets>,
    claims: BTreeMap<String, Vec<Claim>>,
    /// By their ids.
    sessions: BTreeMap<String, Arc<SessionInfo>>,
}

impl Board {
    fn of(engine: &Engine, team: &Team, tickets: Arc<Tickets>) -> anyhow::Result<Board> {
        let sessions = engine.registry.all().into_iter().map(|handle| handle.info());
        let sessions = sessions.map(|info| (info.id.to_string(), info)).collect();
        Ok(Board { tickets, claims: team.known_claims()?, sessions })
    }

    fn listed(&self, ticket: &Arc<Ticket>) -> ListedTicket {
        let state = ticket.state;
        let start = ticket.start().filter(|_| state.is_held());
        let is_news = |claim: &&Claim| {
            !ticket.has_spent(&claim.nonce)
                && start.is_none_or(|it| it.actor.session != claim.nonce)
        };
        let claims = self.claims.get(&ticket.id).filter(|_| !state.is_finished());
        let claimant = claims.into_iter().flatten().find(is_news).map(|claim| &claim.holder);
        let awaited = self.tickets.awaited_by(ticket);
        let mut cautions = [ticket.cautions(), self.tickets.dead_ends(ticket)].concat();
        cautions
            .extend(claimant.map(|name| format!("{name} has claimed it; a pull may tell more")));
        let session = ticket.start().and_then(|start| self.sessions.get(&start.actor.session));
        if let Some(ended) = session.filter(|it| state == State::InProgress && it.state.has_ended())
        {
            let name = &ended.name;
            cautions.push(format!("its session {name} has ended; restart it, or release this"));
        }
        ListedTicket {
            is_ready: state == State::Open && awaited.is_empty() && claimant.is_none(),
            holder: claimant.or(start.map(|start| &start.actor.name)).cloned(),
            session_name: session.map(|session| session.name.to_string()),
            ticket: ticket.clone(),
            awaited,
            cautions,
        }
    }

    fn list(&self, query: &TicketQuery) -> TicketList {
        let is_wanted = |ticket: &&Arc<Ticket>| {
            (query.states.is_empty() || query.states.contains(&ticket.state))
                && query.persona.as_ref().is_none_or(|name| name.to_lowercase() == ticket.persona)
        };
        let listed = self.tickets.all().filter(is_wanted).map(|ticket| self.listed(ticket));
        let mut tickets: Vec<_> = listed.filter(|it| it.is_ready || !query.only_ready).collect();
        tickets.sort_by_cached_key(|ListedTicket { ticket, .. }| {
            match ticket.state.is_finished() {
                true => (ticket.state, None, -ticket.updated),
                false => (
                    ticket.state,
                    Some(Reverse(ticket.priority)),
                    ticket.text().created.unwrap_or(0),
                ),
            }
        });
        let limit = query.limit.unwrap_or(usize::MAX);
        let more = tickets.len().saturating_sub(limit);
        tickets.truncate(limit);
        let problems = self.tickets.problems.iter().take(MAX_PROBLEMS).cloned().collect();
        TicketList { tickets, more, problems }
    }

    fn shown(&self, ticket: &Arc<Ticket>) -> ShownTicket {
        let mut listed = self.listed(ticket);
        listed.cautions.extend(self.tickets.cycle(ticket));
        let folder = format!("{}/", ticket.folder());
        let broken = self.tickets.problems.iter().filter(|problem| problem.starts_with(&folder));
        listed.cautions.extend(broken.take(MAX_PROBLEMS).cloned());
        let found = self.tickets.found_for(ticket).into_iter();
        let found =
            found.map(|(other, notes)| [other.id.clone(), other.text().title.clone(), notes]);
        ShownTicket { listed, found: found.collect() }
    }
}

fn show(engine: &Engine, team: &Team, id: &str) -> anyhow::Result<ShownTicket> {
    let (ticket, tickets) = team.ticket(id)?;
    Ok(Board::of(engine, team, tickets)?.shown(&ticket))
}

fn outcome(
    engine: &Engine,
    team: &Team,
    Changed { id, effects, warnings }: Changed,
) -> anyhow::Result<TicketOutcome> {
    Ok(TicketOutcome { ticket: show(engine, team, &id)?, effects, warnings })
}

impl TeamPlace {
    /// Whoever is calling, as a ticket's event names them.
    pub(super) fn actor(&self, team: &Team) -> Actor {
        match &self.agent {
            Some(name) => {
                let session = self.session.as_ref().map(ToString::to_string).unwrap_or_default();
                Actor { name: name.clone(), is_agent: true, session }
            }
            None => Actor { name: user_name(Some(&team.git), &self.env), ..Actor::default() },
        }
    }

    /// For a run with a base, the tickets of that.
    fn board_of_base(&self, engine: &Engine) -> anyhow::Result<Option<Board>> {
        if self.run.as_ref().is_none_or(|run| run.proposal.is_none()) {
            return Ok(None);
        }
        let tickets = engine.teams.tickets_of_copy(&self.checkout)?;
        Ok(Some(Board { tickets, claims: BTreeMap::new(), sessions: BTreeMap::new() }))
    }
}

impl Caller {
    pub async fn list_tickets(
        &self,
        wanted: TeamRef,
        mut query: TicketQuery,
    ) -> Result<TicketList> {
        self.read_team(Call::ListTickets, wanted, move |engine, place| {
            if place.agent.is_some() {
                query.limit = query.limit.into_iter().chain([MAX_RESULTS_FOR_AGENTS]).min();
            }
            if let Some(board) = place.board_of_base(engine)? {
                return Ok(board.list(&query));
            }
            let team = place.open_to_read(engine)?;
            let mut problems = Vec::new();
            if query.fetches_claims
                && place.agent.is_none()
                && let Err(error) = team.fetch_claims()
            {
                problems.push(format!("other clones' claims may be missing: {error:#}"));
            }
            let mut list = Board::of(engine, &team, team.tickets()?)?.list(&query);
            list.problems.extend(problems);
            Ok(list)
        })
        .await
    }

    pub async fn get_ticket(&self, wanted: TeamRef, id: String) -> Result<ShownTicket> {
        self.read_team(Call::GetTicket, wanted, move |engine, place| {
            let Some(board) = place.board_of_base(engine)? else {
                return show(engine, &place.open_to_read(engine)?, &id);
            };
            let missing = || Error::NoSuchTicket(ids::quoted(&id));
            Ok(board.shown(board.tickets.find(&id)?.ok_or_else(missing)?))
        })
        .await
    }

    /// An agent's is a suggestion.
    pub async fn create_ticket(&self, wanted: TeamRef, text: Text) -> Result<TicketOutcome> {
        self.change_team(Call::CreateTicket, wanted, move |engine, place| {
            let team = engine.teams.open_trusted(&place.root, &place.env)?;
            outcome(engine, &team, team.create_ticket(text, place.actor(&team))?)
        })
        .await
    }

    /// `version` is that of the ticket as the person saw it.
    pub async fn change_ticket(
        &self,
        wanted: TeamRef,
        id: String,
        change: Change,
        version: Option<String>,
    ) -> Result<TicketOutcome> {
        let call = match change.step {
            Step::Comment => Call::CommentTicket,
            Step::Block => Call::BlockTicket,
            Step::Complete => Call::CompleteTicket,
            Step::Approve => Call::ApproveTicket,
            Step::Accept => Call::AcceptTicket,
            Step::Start | Step::Take => {
                return Err(Error::Invalid("a ticket is started with StartTicket".into()));
            }
            _ => Call::ChangeTicket,
        };
        self.change_team(call, wanted, move |engine, place| {
            let team = engine.teams.open_trusted(&place.root, &place.env)?;
            let changed =
                team.change_ticket(&id, change, place.actor(&team), version.as_deref())?;
            if call == Call::ApproveTicket {
                team.lift_guard()?;
            }
            outcome(engine, &team, changed)
        })
        .await
    }
}
