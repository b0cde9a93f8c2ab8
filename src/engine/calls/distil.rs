//! Has the user's own agent propose entries from a conversation: when asked, and with the setting
//! when a session ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::knowledge::ListedEntry;
use super::{Call, Caller};
use crate::agent::Agent;
use crate::base::ids::AgentName;
use crate::engine::capture::Found;
use crate::engine::launch::{ClientProcess, Credentials, Inputs, Origin, Question};
use crate::engine::session::Handle;
use crate::engine::store::record::Record;
use crate::engine::teams::{Author, Standing, Team};
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Result};
use crate::repo::Project;
use crate::team::distil;
use crate::team::knowledge::Draft;

pub struct DistilRequest {
    pub conversation: String,
    /// `None` for the conversation's own.
    pub agent: Option<AgentName>,
    pub client: ClientProcess,
}

pub struct Distilled {
    pub proposals: Vec<ListedEntry>,
    pub warnings: Vec<String>,
}

/// The distilling of one conversation. Its methods block.
struct Distilling<'a> {
    engine: &'a Engine,
    inputs: Inputs,
    team: &'a Team,
    found: Found,
    agent: Option<AgentName>,
    /// So many of its messages are left out.
    skipped: usize,
}

impl Distilling<'_> {
    /// Returns the ids of the proposals, and warnings.
    fn run(self) -> anyhow::Result<(Vec<String>, Vec<String>)> {
        let Distilling { engine, inputs, team, found, .. } = &self;
        let meta = &found.meta;
        let (name, agent) = self.choose_agent()?;
        let mut conversation = engine.capture.load(found)?;
        conversation.messages.drain(..self.skipped.min(conversation.messages.len()));
        // Another tool may belong to another company.
        conversation.redact(&mut team.scanner()?);
        let latest = conversation.latest(agent.context_limit());
        if latest.text.is_empty() {
            return Ok(Default::default());
        }

        let prompt = distil::prompt(&latest.text);
        let question = question_about(engine, found, &name, &team.root, &prompt);
        let reply = engine.launcher.ask_without_tools(inputs, question);
        let reply = reply.with_context(|| format!("{name} gave no answer"))?;
        let distil::Findings { drafts, dropped: mut warnings } =
            distil::read_reply(&reply, &latest.text)?;
        if !latest.is_whole {
            warnings.push("the conversation is long, so only its latest part was read".into());
        }
        let source = format!("{name}, distilling {}", meta.id);
        let mut ids = Vec::new();
        for draft in drafts {
            let draft = Draft { source: source.clone(), conversation: meta.id.clone(), ..draft };
            match team.add(draft, Author::Agent) {
                Ok(added) => {
                    ids.extend(added.is_new.then_some(added.id));
                    warnings.extend(added.warnings);
                }
                Err(error) => warnings.push(format!("dropped a proposal: {error:#}")),
            }
        }
        team.note_distilled(&meta.id, meta.messages)?;
        Ok((ids, warnings))
    }

    fn choose_agent(&self) -> anyhow::Result<(AgentName, &Agent)> {
        let Inputs { catalog, origin, .. } = &self.inputs;
        let can_do_it = |name: &&AgentName| {
            catalog.get(name.as_str()).is_some_and(Agent::can_run_without_tools)
        };
        let name = match (&self.agent, catalog.agent_for(&self.found.meta).filter(can_do_it)) {
            (Some(chosen), _) => chosen.as_str().to_lowercase().into(),
            (None, Some(own)) => own.clone(),
            (None, None) => {
                catalog.first_installed(&origin.env, Agent::can_run_without_tools)?.clone()
            }
        };
        let agent = catalog.require(name.as_str())?;
        ensure!(
            agent.can_run_without_tools(),
            "{name} cannot distil: its file has no `[headless.without_tools]`"
        );
        Ok((name, agent))
    }
}

/// It gets the conversation's sandbox, and with the same agent its model. `like` is the folder whose
/// account it uses.
pub(super) fn question_about<'a>(
    engine: &'a Engine,
    found: &Found,
    agent: &AgentName,
    like: &'a Path,
    prompt: &'a str,
) -> Question<'a> {
    let session = found.session.as_ref().map(|record| &record.spec);
    let own_sandbox = session.and_then(|spec| spec.sandbox.as_ref());
    let same_agent = session.filter(|spec| spec.agent.as_ref() == Some(agent));
    Question {
        agent: agent.clone(),
        model: same_agent.and_then(|spec| spec.model.clone()),
        like,
        sandbox: own_sandbox.map(|sandbox| (sandbox.kind, sandbox.network)).or(found.meta.sandbox),
        prompt,
        cancel: engine.shutdown.cut_off(),
    }
}

impl Engine {
    /// The project that a conversation took place in, if that is here. Blocks.
    pub(super) fn project_of(&self, found: &Found) -> Option<PathBuf> {
        if let Some(record) = &found.session {
            return Some(self.launcher.team_root(&record.spec));
        }
        let known = [&found.meta.project, &found.meta.dir].map(Path::new);
        let dir = known.into_iter().find(|dir| dir.is_absolute() && dir.is_dir())?;
        Some(Project::discover(dir).root)
    }
}

impl Caller {
    /// The proposals go to the conversation's own project, or if that is not here to the caller's.
    pub async fn distil_knowledge(&self, request: DistilRequest) -> Result<Distilled> {
        let permit = self.team_permit(Call::DistilKnowledge, &request.client).await?;
        let found = self.find_conversation(&permit, &request.conversation).await?;
        self.engine.shutdown.check()?;
        let caller = self.clone();
        let engine = self.engine.clone();
        let session = found.session.as_ref().and_then(|it| engine.registry.get(&it.spec.id));
        self.carry_out(permit, session, async move {
            let (team, (ids, warnings)) = on_worker(move || {
                found.require_captured()?;
                let inputs = engine.launcher.read_inputs(request.client)?;
                let callers = || Project::discover(&inputs.origin.dir).root;
                let root = engine.project_of(&found).unwrap_or_else(callers);
                let team = engine.teams.open_trusted(&root, &inputs.origin.env)?;
                let agent = request.agent;
                let distilling =
                    Distilling { engine: &engine, inputs, team: &team, found, agent, skipped: 0 };
                let outcome = distilling.run()?;
                Ok((team, outcome))
            })
            .await?;
            Ok(Distilled { proposals: caller.listed_entries(team, ids).await?, warnings })
        })
        .await
    }
}

/// Each time the session ends, distils what is new in its conversation, if the user wants that.
pub(super) async fn follow(engine: Arc<Engine>, handle: Handle) -> Result<()> {
    while handle.info().agent.is_some() {
        handle.until(|session| !session.state.has_ended()).await?;
        handle.until(|session| session.state.has_ended()).await?;
        // A removal may be under way, which takes both of these along.
        let record = handle.record().await?;
        let origin = Origin::of_server(&engine.settings.catalog());
        let credentials = Credentials::gather(&engine.keeper, &record.spec, &origin, false);
        // A restart is no end.
        drop(handle.operation_lock.lock().await);
        if record.status.progress.turns_ended == 0 || !handle.info().state.has_ended() {
            continue;
        }
        let _turn = engine.teams.distilling.lock().await;
        engine.shutdown.check()?;
        let name = record.status.name.clone();
        let working = engine.clone();
        let work = on_worker(move || Ok(distil_what_is_new(&working, record, &credentials)?));
        if let Err(error) = engine.shutdown.see_through(work).await {
            engine.problems.report(format!("`{name}` was not distilled: {error}"));
        }
    }
    Ok(())
}

/// Blocks.
fn distil_what_is_new(
    engine: &Engine,
    record: Record,
    credentials: &Credentials,
) -> anyhow::Result<()> {
    if !engine.settings.config().knowledge.distil {
        return Ok(());
    }
    let root = engine.launcher.team_root(&record.spec);
    let is_on = engine.teams.standing(&root) == Standing::On;
    let Some(meta) = engine.capture.caught_up(&record)?.filter(|_| is_on) else { return Ok(()) };
    let mut env = record.spec.env.clone();
    credentials.add_to(&mut env);
    let team = &engine.teams.at(&root, &env);
    let skipped = team.distilled_messages(&meta.id);
    if meta.messages > skipped {
        let inputs =
            engine.launcher.read_inputs(ClientProcess { env: Some(env), ..<_>::default() })?;
        let found = Found { meta, session: Some(record) };
        Distilling { engine, inputs, team, found, agent: None, skipped: skipped as usize }.run()?;
    }
    Ok(())
}
