//! Turns a request for a session into a [`NewSession`].

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, anyhow};

use super::new_session::NewSession;
use super::{Call, Caller, Permit};
use crate::agent::headless::Format;
use crate::base::clock;
use crate::base::files;
use crate::base::ids::{AgentName, SessionId};
use crate::config::SandboxKind;
use crate::engine::launch::resume::ResumeSource;
use crate::engine::launch::workspace::WorkspaceRequest;
use crate::engine::launch::{ClientProcess, Inputs};
use crate::engine::session::Command;
use crate::engine::store::record::{Lifecycle, Record, Spec, Status};
use crate::engine::worker::{lend_to_worker, on_worker};
use crate::engine::{Engine, Error, Result, SessionInfo};
use crate::repo::Project;
use crate::team::handoff;
use crate::terminal::Size;

/// `CreateRequest` in `assets/agents.proto` describes the fields.
#[derive(Clone, Default)]
pub struct CreateRequest {
    pub name: Option<String>,
    pub agent: Option<AgentName>,
    pub dir: Option<String>,
    pub args: Vec<String>,
    pub model: Option<String>,
    pub persona: Option<String>,
    pub no_context: bool,
    pub prompt: String,
    pub size: Option<Size>,
    pub client: ClientProcess,
    pub workspace: WorkspaceRequest,
    pub beside: Option<String>,
    pub resume: Option<String>,
    /// Empty for the newest handoff.
    pub pickup: Option<String>,
    pub headless: bool,
    pub parent: Option<SessionId>,
}

pub struct EditorRequest {
    pub dir: String,
    pub subject: EditorSubject,
    pub size: Option<Size>,
    pub client: ClientProcess,
}

pub enum EditorSubject {
    /// Relative to the folder.
    Path(String),
    Text(String),
}

pub struct Started {
    pub session: Arc<SessionInfo>,
    pub warnings: Vec<String>,
}

impl Started {
    /// The warnings also go into the log, since a client may not have room for all of them.
    pub(super) fn new(session: Arc<SessionInfo>, warnings: Vec<String>) -> Started {
        for warning in &warnings {
            tracing::warn!(session = %session.id, "{warning}");
        }
        Started { session, warnings }
    }
}

impl CreateRequest {
    pub(super) fn has_earlier_work(&self) -> bool {
        self.resume.is_some() || self.pickup.is_some()
    }
}

impl Caller {
    pub async fn create_session(&self, request: CreateRequest) -> Result<Started> {
        let permit = self.permit(Call::CreateSession)?;
        let request = self.narrow_launch(&permit, request)?;
        let caller = self.clone();
        let granted = permit.clone();
        let creating = async move {
            let mut new_session = caller.draft(&granted, request).await?;
            let dir_to_remember = new_session.dir_to_remember.take();
            let started = new_session.begin(&caller.engine).await?;
            if let Some(dir) = dir_to_remember {
                caller.engine.preferences.update(|all| all.add_recent_dir(&dir));
            }
            Ok(started)
        };
        self.create(permit, creating).await
    }

    pub async fn open_editor(&self, request: EditorRequest) -> Result<Started> {
        let permit = self.permit(Call::OpenEditor)?;
        let engine = self.engine.clone();
        let creating = async move {
            let drafting = engine.clone();
            on_worker(move || draft_editor(&drafting, request)).await?.begin(&engine).await
        };
        self.create(permit, creating).await
    }

    pub(super) async fn create(
        &self,
        permit: Permit,
        creating: impl Future<Output = Result<Started>> + Send + 'static,
    ) -> Result<Started> {
        self.engine.shutdown.check()?;
        let session_of = |outcome: &Result<Started>| Some(outcome.as_ref().ok()?.session.clone());
        self.carry_out_then_name(permit, creating, session_of).await
    }

    pub(super) async fn draft(
        &self,
        permit: &Permit,
        request: CreateRequest,
    ) -> Result<NewSession> {
        let engine = self.engine.clone();
        let granted = permit.clone();
        let (mut new_session, request) = on_worker(move || {
            let inputs = engine.launcher.read_inputs(request.client.clone())?;
            let request = if granted.principal().project().is_some() {
                as_helper(request, &granted, &inputs, &engine)?
            } else {
                request
            };
            Ok((draft_session(inputs, &request)?, request))
        })
        .await?;

        if let Some(name) = &request.beside {
            let other = permit.session(name)?;
            new_session.dir_to_remember = Some(other.info().project.root.clone());
            other.tell(Command::FollowFolder);
            let other = other.record().await?;
            (new_session, ()) = lend_to_worker(new_session, |new| new.put_beside(other)).await?;
        }
        let source = match (request.pickup, request.resume) {
            (Some(name), _) => {
                let dir = new_session.record.spec.dir.clone();
                let open = move || Ok(handoff::open(&Project::discover(&dir).checkout, &name)?);
                ResumeSource::Handoff(on_worker(open).await?.into())
            }
            (None, Some(name)) => {
                ResumeSource::Conversation(self.find_conversation(permit, &name).await?.into())
            }
            (None, None) => return Ok(new_session),
        };
        let has_folder = request.dir.is_some();
        on_worker(move || {
            let NewSession { inputs, record, workspace, .. } = &mut new_session;
            if let Some(beside) = source.suggest(inputs, &mut record.spec, workspace, has_folder)? {
                new_session.beside = Some(beside);
            }
            new_session.source = Some(source);
            Ok(new_session)
        })
        .await
    }
}

/// Refuses an agent's request, or narrows it to what a helper may be. Blocks.
fn as_helper(
    request: CreateRequest,
    permit: &Permit,
    inputs: &Inputs,
    engine: &Engine,
) -> Result<CreateRequest> {
    let lead = permit.principal();
    let dir = inputs.origin.folder(request.dir.as_deref().unwrap_or_default())?;
    let own_session = lead.session().and_then(|id| engine.registry.get(id));
    let is_in_project = lead.project() == Some(&Project::discover(&dir).root)
        || own_session.is_some_and(|handle| dir.starts_with(&handle.info().project.checkout));
    if !is_in_project {
        return Err(Error::Denied("a helper works in its lead's project".into()));
    }
    let agent = request.agent.as_ref().and_then(|name| inputs.catalog.get(name.as_str()));
    let is_plain_agent = agent.is_some_and(|agent| !agent.shell)
        && request.args.is_empty()
        && request.beside.is_none()
        && !request.has_earlier_work();
    if !is_plain_agent {
        let refusal = "a helper is one of the agents, with no arguments of its own";
        return Err(Error::Denied(refusal.into()));
    }
    if request.workspace.start.branch.is_some() {
        return Err(Error::Denied("a helper gets a new branch, and none of the user's".into()));
    }
    // Whether it gets a sandbox, and so full permissions, is the user's choice.
    let workspace = WorkspaceRequest { sandbox: None, network: None, ..request.workspace.clone() };
    Ok(CreateRequest { workspace, parent: Some(lead.as_lead()), ..request })
}

/// Blocks.
fn draft_session(inputs: Inputs, request: &CreateRequest) -> Result<NewSession> {
    let mut record = new_record(&inputs, request.dir.as_deref().unwrap_or_default(), request.size)?;
    record.status.name = request.name.clone().unwrap_or_default();
    record.spec.args.clone_from(&request.args);
    record.spec.model.clone_from(&request.model);
    record.spec.persona = request.persona.as_ref().map(|name| name.to_lowercase());
    record.spec.no_context = request.no_context;
    record.spec.parent.clone_from(&request.parent);
    record.spec.agent = match &request.agent {
        Some(name) => Some(name.as_str().to_lowercase().into()),
        None if request.headless => {
            let env = &inputs.origin.env;
            Some(inputs.catalog.first_installed(env, |agent| agent.headless.is_some())?.clone())
        }
        None if request.args.is_empty() && !request.has_earlier_work() => Some("shell".into()),
        None => None,
    };
    let mut workspace = request.workspace.clone();
    if request.pickup.is_some() && workspace.start.branch.is_some() {
        let refusal = "a pickup that fails could not be taken back from your own branch; give \
                       that branch as --base";
        return Err(Error::Invalid(refusal.into()));
    }
    if request.headless {
        record.status.lifecycle = Lifecycle::BetweenTurns;
        // Our own client for an endpoint runs nothing that a sandbox would have to hold.
        if check_headless(&inputs, &record.spec, request)? == Format::Events {
            workspace.sandbox = Some(SandboxKind::None);
        }
    } else if !request.has_earlier_work()
        && inputs.agent_of(&record.spec)?.is_some_and(|agent| agent.starts_headless())
    {
        record.status.lifecycle = Lifecycle::BetweenTurns;
    }
    let dir = record.spec.dir.clone();
    let mut new_session = NewSession::new(inputs, record, workspace);
    new_session.prompt.clone_from(&request.prompt);
    new_session.dir_to_remember = Some(dir);
    Ok(new_session)
}

/// Returns the format of its turns.
fn check_headless(inputs: &Inputs, spec: &Spec, request: &CreateRequest) -> Result<Format> {
    let Some(headless) = inputs.agent_of(spec)?.and_then(|agent| agent.headless.as_ref()) else {
        let name = spec.agent.as_ref().map_or("a program", AgentName::as_str);
        return Err(Error::Invalid(format!("{name} has no headless mode")));
    };
    if request.has_earlier_work() || !request.prompt.is_empty() {
        let refusal = "a headless session takes no first prompt and no earlier work; use Ask";
        return Err(Error::Invalid(refusal.into()));
    }
    Ok(headless.format)
}

/// Blocks.
fn draft_editor(engine: &Engine, request: EditorRequest) -> Result<NewSession> {
    let inputs = engine.launcher.read_inputs_leniently(request.client);
    let mut record = new_record(&inputs, &request.dir, request.size)?;
    record.spec.transient = true;
    let file: PathBuf = match request.subject {
        EditorSubject::Path(path) => {
            let opened = files::open_beneath(&record.spec.dir, path.as_ref());
            opened.map_err(|error| anyhow!("cannot open {path}: {error}"))?;
            record.spec.dir.join(path)
        }
        EditorSubject::Text(text) => {
            engine.launcher.make_session_dir(&record.spec)?;
            let file = engine.session_dir(&record.spec.id).join("scrollback.txt");
            std::fs::write(&file, text).context("cannot write the text to edit")?;
            file
        }
    };
    let mut named = ["VISUAL", "EDITOR"].iter().filter_map(|name| inputs.origin.env.get(name));
    let editor = named.find(|editor| !editor.is_empty()).unwrap_or("vi");
    // By custom the variable is a shell command, as in `code --wait`. The file stays an argument.
    let script = format!("{editor} \"$1\"");
    record.spec.args =
        ["sh", "-c", &script, "sh", &file.to_string_lossy()].map(String::from).into();
    let workspace = WorkspaceRequest { sandbox: Some(SandboxKind::None), ..Default::default() };
    Ok(NewSession::new(inputs, record, workspace))
}

fn new_record(inputs: &Inputs, dir: &str, size: Option<Size>) -> Result<Record> {
    let size = size.unwrap_or(Size::DEFAULT);
    if size != size.clamped() {
        return Err(Error::Invalid(format!(
            "a session's size is from {}x{} to {}x{}",
            Size::MIN.cols,
            Size::MIN.rows,
            Size::MAX.cols,
            Size::MAX.rows
        )));
    }
    let origin = &inputs.origin;
    let (env, withheld) = origin.env.without_credentials();
    let spec = Spec {
        id: SessionId::random(),
        dir: origin.folder(dir)?,
        env,
        withheld,
        umask: origin.umask,
        file_limit: Some(origin.file_limit),
        created: clock::now(),
        ..Spec::default()
    };
    Ok(Record { spec, status: Status { size, since: clock::now(), ..Status::default() } })
}
