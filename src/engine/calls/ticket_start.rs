//! Starts a session on a ticket: the claim, then the launch. One that fails leaves no claim.

use std::sync::Arc;

use super::team_place::TeamPlace;
use super::{Call, Caller, CreateRequest, Permit, Started, TeamRef};
use crate::base::text::shortened;
use crate::engine::store::intents::{Intent, Operation};
use crate::engine::teams::{Start, Team, step_to_start};
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Error, Result};
use crate::repo;
use crate::team::tickets::{Actor, Ticket};

const MAX_NAME_CHARS: usize = 20;
const WITH_TOOLS: &str = "When every criterion is met, call `complete_ticket` with what you did \
                          and found. If you cannot go on, call `block_ticket` with the reason.";

impl Caller {
    pub async fn start_ticket(
        &self,
        id: String,
        takes_over: bool,
        request: CreateRequest,
    ) -> Result<Started> {
        let dir = request.dir.clone().unwrap_or_default();
        let wanted = TeamRef { dir, client: request.client.clone() };
        let (permit, place) = self.find_team_for_change(Call::StartTicket, wanted).await?;
        let request = self.narrow_launch(&permit, request)?;
        let caller = self.clone();
        let granted = permit.clone();
        let starting = async move {
            let engine = caller.engine.clone();
            let planned = on_worker(move || Ok(plan(&engine, &place, &id, takes_over, request)?));
            let (team, start, request) = planned.await?;
            caller.claim_and_launch(&granted, team.into(), start, request).await
        };
        self.create(permit, starting).await
    }

    async fn claim_and_launch(
        &self,
        permit: &Permit,
        team: Arc<Team>,
        mut start: Start,
        request: CreateRequest,
    ) -> Result<Started> {
        let mut new_session = self.draft(permit, request).await?;
        let spec = &mut new_session.record.spec;
        spec.ticket = Some(start.id.clone());
        start.actor.session = spec.id.to_string();
        let operation =
            Operation::StartTicket { root: team.root.clone(), ticket: start.id.clone() };
        let intent = Intent::new(&spec.id, operation, &new_session.inputs.origin.env);
        let id = start.id.clone();

        let claiming = (self.engine.intents.clone(), intent.clone(), team.clone());
        let claimed = on_worker(move || {
            let (intents, intent, team) = claiming;
            intents.begin(&intent)?;
            Ok(team.start_ticket(start)?)
        });
        let launching = async {
            let warnings = claimed.await?;
            let mut started = new_session.begin(&self.engine).await?;
            started.warnings.splice(..0, warnings);
            Ok(started)
        };
        let outcome: Result<Started> = launching.await;

        let intents = self.engine.intents.clone();
        on_worker(move || {
            let undone = outcome.is_err().then(|| team.undo_start(&id, intent.session.as_str()));
            intents.end(&intent);
            match (outcome, undone) {
                (Err(cause), Some(Err(left))) => Err(Error::failed(format!("{cause}; {left:#}"))),
                (outcome, _) => outcome,
            }
        })
        .await
    }
}

/// Fills in what the user left open, and changes nothing. Blocks.
fn plan(
    engine: &Engine,
    place: &TeamPlace,
    id: &str,
    takes_over: bool,
    mut request: CreateRequest,
) -> anyhow::Result<(Team, Start, CreateRequest)> {
    if request.has_earlier_work() || request.beside.is_some() || request.headless {
        let refusal = "a ticket starts in a new session, with a worktree of its own";
        return Err(Error::Invalid(refusal.into()).into());
    }
    let team = engine.teams.open_trusted(&place.root, &place.env)?;
    let (ticket, tickets) = team.ticket(id)?;
    step_to_start(&ticket, &tickets, takes_over)?;
    anyhow::ensure!(team.has_repository(), "a ticket needs a git repository for its worktree");

    let catalog = engine.settings.reload_catalog();
    if request.agent.is_none() && request.args.is_empty() {
        let takes_text =
            |agent: &crate::agent::Agent| agent.team.is_some() && agent.is_interactive();
        request.agent = Some(catalog.first_installed(&place.env, takes_text)?.clone());
    }
    let agent = request.agent.as_ref().map(|name| catalog.require(&name.as_str().to_lowercase()));
    let chosen_persona = request.persona.as_ref().map(|name| name.to_lowercase());
    if let Some(agent) = agent.transpose()?.filter(|agent| !agent.shell) {
        let task = format!("Work on ticket {}", ticket.id);
        let task = if agent.team.is_some() {
            if request.persona.is_none() && !ticket.persona.is_empty() {
                request.persona = Some(ticket.persona.clone());
            }
            format!(
                "{task}: {}\n\nThe team files above have it whole. {WITH_TOOLS}",
                ticket.text().title
            )
        } else {
            format!("{task}: {}", tickets.briefing(&ticket))
        };
        request.prompt = format!("{task}\n\n{}", request.prompt).trim_end().into();
    }
    request.workspace.worktree = true;
    request.name = request.name.or_else(|| engine.registry.free_name(&name_for(&ticket)));

    let actor: Actor = place.actor(&team);
    let persona = chosen_persona.filter(|name| *name != ticket.persona);
    Ok((team, Start { id: ticket.id.clone(), actor, persona, takes_over }, request))
}

/// The first words of its title.
fn name_for(ticket: &Ticket) -> String {
    let whole = repo::slug(&ticket.text().title.to_lowercase());
    let start = shortened(&whole, MAX_NAME_CHARS + 1, "");
    match start.rsplit_once('-') {
        Some((words, _)) if start != whole => words.into(),
        _ => start,
    }
}
