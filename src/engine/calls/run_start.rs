//! Makes the headless session of a run: what it looks at, and whose files it goes by.

use anyhow::{Context, ensure};

use super::team_place::TeamPlace;
use super::{Caller, CreateRequest, Permit};
use crate::agent::Agent;
use crate::base::clock;
use crate::base::ids::SessionId;
use crate::engine::session::Handle;
use crate::engine::store::record::{Commits, RunSpec};
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Error, Result};
use crate::repo::proposal::Proposal;
use crate::repo::{Git, StartRequest};
use crate::team::runs::Level;

const USUAL_LIMIT_MILLIS: u64 = 30 * 60 * 1000;
const MAX_TEXT_BYTES: usize = 64 << 10;
const ID_CHARS: usize = 8;

/// `RunRequest` in `assets/agents.proto` describes the fields.
pub struct RunRequest {
    pub id: String,
    pub session: CreateRequest,
    pub ticket: Option<String>,
    pub base: Option<String>,
    pub fail_on: Option<Level>,
    pub text: String,
    pub limit_millis: Option<u64>,
}

impl RunRequest {
    pub(super) fn check(&self) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let refusal = if self.id.len() != ID_CHARS || !self.id.chars().all(is_plain) {
            format!("a run's id has {ID_CHARS} lower-case letters and digits")
        } else if self.session.persona.is_none() {
            "a run needs a persona".into()
        } else if self.text.len() > MAX_TEXT_BYTES {
            format!("a run's text has at most {} KiB", MAX_TEXT_BYTES >> 10)
        } else {
            return Ok(());
        };
        Err(Error::Invalid(refusal))
    }
}

struct Plan {
    session: CreateRequest,
    run: RunSpec,
    ticket: Option<String>,
    warnings: Vec<String>,
}

pub(super) fn session_name(id: &str) -> String {
    format!("run-{id}")
}

impl Caller {
    /// Also returns warnings.
    pub(super) async fn create_run(
        &self,
        permit: &Permit,
        place: TeamPlace,
        request: RunRequest,
    ) -> Result<(Handle, Vec<String>)> {
        let engine = self.engine.clone();
        let Plan { session, run, ticket, mut warnings } =
            on_worker(move || Ok(plan(&engine, &place, request)?)).await?;
        let mut new_session = self.draft(permit, session).await?;
        new_session.record.spec.run = Some(run);
        new_session.record.spec.ticket = ticket;
        let engine = self.engine.clone();
        let creating = async move { new_session.begin(&engine).await };
        let started = self.engine.shutdown.see_through(creating).await?;
        warnings.extend(started.warnings);
        Ok((self.engine.registry.find(started.session.id.as_str())?, warnings))
    }
}

/// Blocks.
fn plan(engine: &Engine, place: &TeamPlace, request: RunRequest) -> anyhow::Result<Plan> {
    let RunRequest { id, session: wanted, .. } = request;
    let catalog = engine.settings.reload_catalog();
    let can_run = |agent: &Agent| agent.headless.is_some() && agent.team.is_some();
    let mut session = CreateRequest {
        name: Some(session_name(&id)),
        agent: match wanted.agent {
            Some(agent) => Some(agent),
            None => Some(catalog.first_installed(&place.env, can_run)?.clone()),
        },
        dir: wanted.dir,
        args: wanted.args,
        model: wanted.model,
        persona: wanted.persona,
        no_context: wanted.no_context,
        client: wanted.client,
        headless: true,
        ..CreateRequest::default()
    };
    session.workspace.sandbox = wanted.workspace.sandbox;
    session.workspace.network = wanted.workspace.network;

    let git = engine.projects.git(&place.checkout, &place.env);
    let proposal = request.base.as_ref().map(|base| Proposal::of(&git, base)).transpose()?;
    let base = proposal.as_ref().map(|proposal| proposal.base.as_str());
    let team = engine.teams.open_for_run(&place.root, base, &place.env)?;
    let files = team.in_force()?;
    let settings = files.settings.as_ref().with_context(|| match &request.base {
        Some(base) => format!("{base} has no team files, so it has no persona to review with"),
        None => "the team files are not committed; run `agents team commit`".into(),
    })?;
    let persona = team.require_persona(&files, session.persona.as_deref().unwrap_or_default());
    match &request.base {
        Some(base) => persona.with_context(|| format!("in the team files of {base}"))?,
        None => persona?,
    }

    let ticket = request.ticket.map(|id| team.ticket(&id)).transpose()?.map(|(ticket, _)| ticket);
    let is_confirmed = ticket.as_ref().is_none_or(|ticket| !ticket.is_unconfirmed);
    ensure!(
        is_confirmed,
        "a sandbox could have written the ticket; `agents ticket approve` confirms it"
    );
    let holder = ticket.as_ref().and_then(|ticket| ticket.start());
    let holder = holder.map(|start| SessionId::from(start.actor.session.as_str()));

    let mut warnings = Vec::new();
    if let Some(proposal) = &proposal {
        warnings = doubts_about(proposal, &git)?;
        let commit = proposal.disarmed(&git, catalog.runs_later())?;
        session.workspace.start = StartRequest { base: Some(commit), branch: None };
        session.workspace.worktree = true;
        session.workspace.is_untrusted = true;
    } else if let Some(handle) = holder.as_ref().and_then(|id| engine.registry.get(id)) {
        let is_as_safe = handle.info().sandbox.is_none()
            || session.workspace.sandbox != Some(crate::config::SandboxKind::None);
        ensure!(is_as_safe, "the ticket's work is a sandbox's, so a run on it needs one too");
        session.beside = Some(handle.id.to_string());
    } else if holder.is_some() {
        let doubt = "the ticket's session is not listed, so the run is not shown its changes; \
                     check its branch out, and give `--base`";
        warnings.push(doubt.into());
    }
    let limit = request.limit_millis.unwrap_or(USUAL_LIMIT_MILLIS);
    let run = RunSpec {
        id,
        text: request.text,
        proposal: proposal.map(|Proposal { base, head }| Commits { base, head }),
        checks: holder,
        fail_on: request.fail_on.map_or_else(|| settings.fail_on(), Ok)?,
        secrets: files.secrets_policy(),
        deadline: clock::now().saturating_add_unsigned(limit),
        by: place.actor(&team).name,
    };
    Ok(Plan { session, run, ticket: ticket.map(|ticket| ticket.id.clone()), warnings })
}

/// What the run will not see as the user may expect.
fn doubts_about(proposal: &Proposal, git: &Git) -> anyhow::Result<Vec<String>> {
    let mut doubts = Vec::new();
    if git.uncommitted()?.iter().any(|path| !crate::team::commit::is_record(path)) {
        doubts.push("the run looks at the last commit, and not at what is uncommitted".into());
    }
    let fork_point = proposal.fork_point(git)?;
    if fork_point.as_ref() == Some(&proposal.head) {
        doubts.push("the last commit adds nothing to the base, so the run sees no change".into());
    }
    if fork_point.is_none() {
        let doubt = "the clone lacks the commit at which the change left its base, so the base's \
                     later changes show as undone; fetch the whole history";
        doubts.push(doubt.into());
    }
    Ok(doubts)
}
