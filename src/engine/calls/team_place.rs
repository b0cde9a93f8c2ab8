//! Finds the project that a call on team files is about, and who is really calling.

use std::path::PathBuf;

use super::{Call, Caller, Permit};
use crate::base::Environment;
use crate::base::ids::SessionId;
use crate::engine::launch::{ClientProcess, Origin};
use crate::engine::store::record::{RunSpec, Spec};
use crate::engine::teams::Team;
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Result};
use crate::repo::Project;

/// `TeamRef` in `assets/agents.proto` describes the fields.
#[derive(Clone, Default)]
pub struct TeamRef {
    pub dir: String,
    pub client: ClientProcess,
}

pub struct TeamPlace {
    /// The main checkout, which has the files that count.
    pub root: PathBuf,
    /// The caller's own checkout, and its folder there.
    pub checkout: PathBuf,
    pub dir: PathBuf,
    pub env: Environment,
    /// `None` for the user. For an agent, how an entry names it as its source.
    pub agent: Option<String>,
    /// That agent's session, and the run that the session is there for.
    pub session: Option<SessionId>,
    pub run: Option<RunSpec>,
}

impl TeamPlace {
    /// The user may look before they trust, and an agent may not.
    pub fn open_to_read(&self, engine: &Engine) -> anyhow::Result<Team> {
        match (&self.run, &self.agent) {
            (Some(run), _) => engine.teams.open_for_run(&self.root, run.base(), &self.env),
            (None, Some(_)) => engine.teams.open_trusted(&self.root, &self.env),
            (None, None) => engine.teams.open(&self.root, &self.env),
        }
    }
}

/// An agent's shell can run `agents`. For these, it then has no more rights than its tools give it.
const NARROWED_IN_A_SESSION: &[Call] = &[
    Call::InitTeam,
    Call::TrustTeam,
    Call::CommitTeam,
    Call::AddKnowledge,
    Call::SearchKnowledge,
    Call::ReadKnowledge,
    Call::ReviewKnowledge,
    Call::DistilKnowledge,
    Call::ListTickets,
    Call::GetTicket,
    Call::CreateTicket,
    Call::CommentTicket,
    Call::BlockTicket,
    Call::CompleteTicket,
    Call::ApproveTicket,
    Call::StartTicket,
    Call::AcceptTicket,
    Call::ChangeTicket,
];

impl Caller {
    pub(super) async fn team_permit(&self, call: Call, client: &ClientProcess) -> Result<Permit> {
        if NARROWED_IN_A_SESSION.contains(&call) {
            return self.as_run_by(client).await?.permit(call);
        }
        self.permit(call)
    }

    /// An agent has its own project, whatever it names.
    pub(super) async fn find_team(&self, permit: &Permit, wanted: TeamRef) -> Result<TeamPlace> {
        let principal = permit.principal();
        if let Some(root) = principal.project() {
            let session = principal.session().and_then(|id| self.engine.registry.get(id));
            let run = match &session {
                Some(handle) => handle.record().await?.spec.run,
                None => None,
            };
            let info = session.map(|handle| handle.info());
            let checkout = info.as_ref().map_or(root, |info| &info.project.checkout).to_owned();
            let agent = match info {
                Some(info) => format!("{} in session {}", info.agent_label(), info.name),
                None => "an agent".into(),
            };
            let env = Origin::of_server(&self.engine.settings.catalog()).env;
            let dir = checkout.clone();
            let agent = Some(agent);
            let session = principal.session().cloned();
            return Ok(TeamPlace { root: root.into(), checkout, dir, env, agent, session, run });
        }
        self.check_folder(permit, &wanted.dir)?;
        let client = self.client(wanted.client)?;
        let settings = self.engine.settings.clone();
        let (dir, project, env) = on_worker(move || {
            let origin = Origin::of(client, &settings.catalog());
            let dir = origin.folder(&wanted.dir)?;
            Ok((dir.clone(), Project::discover(&dir), origin.env))
        })
        .await?;
        // A sandbox's private clone does not lead back to its project.
        let mut sessions = self.engine.registry.all().into_iter().map(|handle| handle.info());
        let owner = sessions.find(|it| it.has_worktree && it.project.checkout == project.checkout);
        let root = owner.map_or(project.root, |owner| owner.project.root.clone());
        Ok(TeamPlace {
            root,
            checkout: project.checkout,
            dir,
            env,
            agent: None,
            session: None,
            run: None,
        })
    }

    pub(super) async fn read_team<T: Send + 'static>(
        &self,
        call: Call,
        wanted: TeamRef,
        work: impl FnOnce(&Engine, &TeamPlace) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.team_permit(call, &wanted.client).await?;
        let place = self.find_team(&permit, wanted).await?;
        let engine = self.engine.clone();
        on_worker(move || Ok(work(&engine, &place)?)).await
    }

    pub(super) async fn find_team_for_change(
        &self,
        call: Call,
        wanted: TeamRef,
    ) -> Result<(Permit, TeamPlace)> {
        let permit = self.team_permit(call, &wanted.client).await?;
        self.engine.shutdown.check()?;
        let place = self.find_team(&permit, wanted).await?;
        if place.run.is_some() {
            return permit.deny(None, "a run changes no team file; use `report_findings`");
        }
        Ok((permit.in_project(&place.root), place))
    }

    /// Like [`Self::read_team`], for a call that is seen through and goes into the event log.
    pub(super) async fn change_team<T: Send + 'static>(
        &self,
        call: Call,
        wanted: TeamRef,
        work: impl FnOnce(&Engine, &TeamPlace) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (permit, place) = self.find_team_for_change(call, wanted).await?;
        let session = permit.principal().session().and_then(|id| self.engine.registry.get(id));
        let engine = self.engine.clone();
        self.carry_out(permit, session, on_worker(move || Ok(work(&engine, &place)?))).await
    }
}

impl Engine {
    pub(super) async fn all_specs(&self) -> Vec<Spec> {
        let mut specs = Vec::new();
        for handle in self.registry.all() {
            specs.extend(handle.record().await.map(|record| record.spec));
        }
        specs
    }
}
