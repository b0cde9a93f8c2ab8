//! Makes a session: its workspace, then its command, then its name and its process. One that cannot
//! start leaves nothing behind.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Started, project_root};
use crate::agent::FirstPrompt;
use crate::base::files::remove_tree;
use crate::base::tasks;
use crate::engine::launch::resume::{Opening, ResumeSource, Resuming};
use crate::engine::launch::workspace::{Settling, WorkspaceRequest};
use crate::engine::launch::{Changes, Credentials, Inputs, Launch, Purpose, with_update};
use crate::engine::prompts::{self, Courier, PromptKind, Queue, QueuedPrompt, SharedQueue};
use crate::engine::session::{self, Command, Handle, Seed};
use crate::engine::store::record::{Record, Spec};
use crate::engine::worker::{lend_to_worker, on_worker};
use crate::engine::{Engine, Error, Result, driver};
use crate::repo::Project;

pub struct NewSession {
    pub inputs: Inputs,
    pub record: Record,
    pub workspace: WorkspaceRequest,
    pub beside: Option<Spec>,
    pub source: Option<ResumeSource>,
    pub prompt: String,
    /// For the launcher's list of recent folders.
    pub dir_to_remember: Option<PathBuf>,
    /// The user has named its persona, which it does not just inherit.
    has_chosen_persona: bool,
    changes: Changes,
}

/// All that is ready before the session gets its name.
struct Plan {
    /// `None` for a headless session, which starts nothing before its first turn.
    launch: Option<Launch>,
    credentials: Credentials,
    queue: Queue,
    project: Project,
    warnings: Vec<String>,
}

impl Plan {
    /// Blocks.
    fn queue_first_prompt(&mut self, text: &str, session_dir: &std::path::Path) -> Result<()> {
        self.queue.prompts.push(QueuedPrompt::new(prompts::clean(text)?, PromptKind::First));
        if let Err(error) = self.queue.write(session_dir) {
            self.warnings.push(format!("{error:#}; a crash would lose the first prompt"));
        }
        Ok(())
    }
}

impl NewSession {
    pub fn new(inputs: Inputs, record: Record, workspace: WorkspaceRequest) -> NewSession {
        NewSession {
            has_chosen_persona: record.spec.persona.is_some(),
            inputs,
            record,
            workspace,
            beside: None,
            source: None,
            prompt: String::new(),
            dir_to_remember: None,
            changes: Changes::default(),
        }
    }

    pub async fn begin(self, engine: &Arc<Engine>) -> Result<Started> {
        let name = &self.record.status.name;
        if !name.is_empty() {
            engine.registry.check_name(name)?;
        }
        let changes_repository =
            self.workspace.worktree || matches!(self.source, Some(ResumeSource::Handoff(_)));
        let mut _project_lock = None;
        if changes_repository {
            let root = project_root(&self.record.spec.dir).await?;
            _project_lock = Some(engine.projects.lock(&root).await);
        }

        let preparing = engine.clone();
        let (mut this, plan) = lend_to_worker(self, move |this| this.prepare(&preparing)).await?;
        let outcome = match plan {
            Ok(plan) => this.start(engine, plan).await,
            Err(error) => Err(error),
        };
        engine.flush().await;

        let engine = engine.clone();
        on_worker(move || {
            let mut outcome = outcome.map_err(|cause| this.undo(&engine, cause));
            if let Some(intent) = &this.changes.intent {
                engine.intents.end(intent);
            }
            if let (Ok(started), Some(ResumeSource::Handoff(handoff))) =
                (&mut outcome, &this.source)
            {
                started.warnings.extend(engine.record_pickup(handoff, &this.inputs.origin.env));
            }
            outcome
        })
        .await
    }

    /// Blocks.
    fn prepare(&mut self, engine: &Engine) -> Result<Plan> {
        driver::check_room()?;
        self.inputs.check_model(&self.record.spec)?;
        self.check_branch_is_free(engine)?;
        let launcher = &engine.launcher;
        if self.has_chosen_persona {
            // One that shares another's workspace shares its project too.
            let mut spec = self.beside.as_ref().unwrap_or(&self.record.spec).clone();
            spec.agent.clone_from(&self.record.spec.agent);
            spec.persona.clone_from(&self.record.spec.persona);
            spec.run.clone_from(&self.record.spec.run);
            launcher.check_persona(&spec, &self.inputs)?;
        }
        let settling = Settling {
            launcher,
            inputs: &self.inputs,
            request: &self.workspace,
            beside: self.beside.as_ref(),
        };
        settling.settle(&mut self.record, &mut self.changes)?;
        if !self.workspace.is_untrusted {
            launcher.copy_local_settings(&self.record.spec, &self.inputs);
        }
        self.changes.warnings.extend(launcher.find_account(&mut self.record, &self.inputs));

        let spec = &self.record.spec;
        let mut plan = Plan {
            launch: None,
            credentials: Credentials::gather(&engine.keeper, spec, &self.inputs.origin, false),
            queue: Queue::default(),
            project: spec.find_project(),
            warnings: std::mem::take(&mut self.changes.warnings),
        };
        if self.record.status.lifecycle.is_headless() {
            self.inputs.require_installed(spec)?;
            launcher.make_session_dir(spec)?;
            if !self.prompt.is_empty() {
                plan.queue_first_prompt(&self.prompt, &engine.session_dir(&spec.id))?;
            }
            return Ok(plan);
        }

        let opening = self.open(engine)?;
        // Earlier work is too private for an argument, which any user of the machine can read.
        let prompt = match self.source {
            Some(_) => FirstPrompt::Private(&opening.prompt),
            None => FirstPrompt::Public(&opening.prompt),
        };
        let purpose = Purpose::Interface { prompt, start: &opening.start };
        let prepared = launcher.prepare(&self.record, &self.inputs, purpose)?;
        plan.launch = Some(prepared.launch);
        plan.warnings.extend([prepared.warnings, opening.warnings].concat());
        let prompt_to_send = match prepared.team_update {
            Some(update) => Some(with_update(&update, prepared.prompt_to_send.as_deref())),
            None => prepared.prompt_to_send,
        };
        if let Some(text) = prompt_to_send {
            plan.queue_first_prompt(&text, &engine.session_dir(&self.record.spec.id))?;
        }
        Ok(plan)
    }

    /// Git does not know that a sandbox's clone works on a branch.
    fn check_branch_is_free(&self, engine: &Engine) -> Result<()> {
        let Some(branch) = &self.workspace.start.branch else { return Ok(()) };
        let root = Project::discover(&self.record.spec.dir).root;
        let mut sessions = engine.registry.all().into_iter().map(|handle| handle.info());
        let owner = sessions.find(|info| {
            info.has_worktree && info.project.root == root && info.project.branch == *branch
        });
        match owner {
            Some(owner) => Err(Error::failed(format!(
                "`{}` works on {branch}; remove it first, or make the branch the base of a new one",
                owner.name
            ))),
            None => Ok(()),
        }
    }

    fn open(&mut self, engine: &Engine) -> Result<Opening> {
        let prompt = std::mem::take(&mut self.prompt);
        let Some(source) = &self.source else {
            return Ok(Opening { prompt, ..Opening::default() });
        };
        let running = engine.registry.all().into_iter().map(|handle| handle.info());
        let open_conversations: HashSet<String> = running
            .filter(|info| !info.state.has_ended())
            .map(|info| info.conversation.clone())
            .collect();
        let mut resuming = Resuming {
            launcher: &engine.launcher,
            capture: &engine.capture,
            inputs: &self.inputs,
            open_conversations: &open_conversations,
            record: &mut self.record,
        };
        Ok(resuming.open(source, prompt, &mut self.changes)?)
    }

    async fn start(&mut self, engine: &Arc<Engine>, plan: Plan) -> Result<Started> {
        let registry = &engine.registry;
        let _naming = registry.lock_naming().await;
        engine.shutdown.check()?;
        let Record { spec, status } = &mut self.record;
        if status.name.is_empty() {
            status.name = registry.free_name(name_stem(spec)).unwrap_or(spec.id.to_string());
        }
        registry.check_name(&status.name)?;
        if let Some(lead) = &spec.parent {
            registry.check_room_under(lead)?;
        }
        status.number = registry.free_number();

        let scrollback = self.inputs.config.scrollback.clone();
        let seed = Seed {
            record: self.record.clone(),
            project: plan.project,
            catalog: self.inputs.catalog.clone(),
            scrollback: scrollback.clone(),
            colors: engine.preferences.get().colors,
            is_stored: false,
        };
        let handle = session::spawn(&engine.session_context, seed);
        let started = match plan.launch {
            Some(launch) => {
                handle.ask(|reply| Command::Start(launch.into(), reply)).await.flatten()
            }
            None => {
                handle.ask(|reply| Command::AwaitTurns { scrollback, fresh: false, reply }).await
            }
        };
        if let Err(error) = started {
            handle.ask(Command::Delete).await?;
            return Err(error);
        }
        plan.credentials.hand_to_keeper(&engine.keeper, &handle.id);
        engine.list(&handle, plan.queue);
        Ok(Started::new(handle.info(), plan.warnings))
    }

    /// Returns `cause`, with whatever could not be undone. Blocks.
    fn undo(&mut self, engine: &Engine, cause: Error) -> Error {
        let spec = &self.record.spec;
        let mut left = Vec::new();
        if let Some((restored, git)) = self.changes.restored.take()
            && let Err(error) = restored.undo(&git)
        {
            left.push(format!("{error:#}"));
        }
        if let Err(error) = engine.launcher.remove_worktree(spec) {
            left.push(format!("its worktree stays ({error:#})"));
        }
        if let Err(error) = remove_tree(&engine.session_dir(&spec.id)) {
            left.push(format!("its folder stays ({error})"));
        }
        engine.ssh_agents.remove_session(&spec.id);
        engine.teams.sockets.close(&spec.id);
        if left.is_empty() { cause } else { Error::failed(format!("{cause}; {}", left.join("; "))) }
    }
}

/// What a session that was given no name is named after.
fn name_stem(spec: &Spec) -> &str {
    let program = || Path::new(spec.args.first()?).file_name()?.to_str();
    match &spec.agent {
        _ if spec.transient => "editor",
        Some(agent) => agent.as_str(),
        None => program().unwrap_or_default(),
    }
}

impl Engine {
    /// Lists a session, and starts the tasks that look after it for as long as it lives.
    pub(in crate::engine) fn list(self: &Arc<Self>, handle: &Handle, queue: Queue) {
        let queue = SharedQueue::new(handle.clone(), self.session_dir(&handle.id), queue);
        self.queues.insert(queue.clone());
        self.registry.insert(handle.clone());
        let courier = Courier {
            handle: handle.clone(),
            queue,
            turns: self.turns.clone(),
            problems: self.problems.clone(),
            shutdown: self.shutdown.clone(),
            signals: self.signals.clone(),
        };
        courier.start();
        tasks::spawn(self.capture.clone().follow_session(handle.clone()));
        tasks::spawn(super::review::count_lines(self.clone(), handle.clone()));
        tasks::spawn(super::standing::follow(self.clone(), handle.clone()));
        tasks::spawn(super::distil::follow(self.clone(), handle.clone()));
        tasks::spawn(super::sleep::follow(self.clone(), handle.clone()));

        let engine = self.clone();
        let handle = handle.clone();
        tasks::spawn(async move {
            handle.closed().await;
            // An editor's session removes itself. When the server leaves, all tasks end, but their
            // sessions stay.
            if engine.shutdown.reason().is_none() {
                engine.unlist(&handle).await;
            }
        });
    }

    pub(super) async fn unlist(&self, handle: &Handle) {
        self.registry.remove(&handle.id);
        self.queues.remove(&handle.id);
        self.teams.sockets.close(&handle.id);
        self.grants.revoke_links_to(&handle.id);
        let ssh_agents = self.ssh_agents.clone();
        let id = handle.id.clone();
        _ = tasks::on_thread(move || ssh_agents.remove_session(&id)).await;
    }
}
