//! What a client can ask of the engine. Each call is a method of [`Caller`], and begins by getting
//! its [`Permit`].

mod answer;
mod artifacts;
mod attach;
mod audit;
mod beside;
mod blame;
mod chat;
mod choices;
mod comments;
mod conversation_pages;
mod conversations;
mod create;
mod distil;
mod grants;
mod handoff;
mod hub;
mod integrate;
mod intents;
mod judge;
mod knowledge;
mod lifecycle;
mod new_session;
mod pastes;
mod personas;
mod pickup;
mod prompting;
mod queue;
mod reading;
mod remote;
mod review;
mod rules;
mod run_end;
mod run_start;
mod runs;
mod server;
mod sleep;
mod standing;
mod team;
mod team_place;
mod team_status;
mod ticket_start;
mod tickets;
mod usage;
mod watch;
mod web;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::mpsc;

use super::access::{Call, Permit, Principal};
use super::launch::{ClientProcess, Origin};
use super::session::{Command, Handle};
use super::worker::on_worker;
use super::{Engine, Result, SessionInfo};
use crate::base::ids::SessionId;
use crate::base::{Environment, tasks};
pub use crate::conversation::store::ExportFormat;
use crate::repo::Project;
pub use crate::repo::StartRequest;
pub use answer::AnswerRequest;
pub use artifacts::{Artifact, ArtifactList};
pub use attach::{Attachment, FrameChange, Update, View, Views};
pub use audit::{Audit, AuditEntry, AuditQuery};
pub use blame::*;
pub use chat::*;
pub use choices::{AgentChoice, Choices};
pub use conversation_pages::{ConversationPage, PageRequest};
pub use conversations::{ExportPart, Imported, Preview, Search, SearchResult};
pub use create::{CreateRequest, EditorRequest, EditorSubject, Started};
pub use distil::DistilRequest;
pub use grants::{Holder, Invitation, ListedGrant, ShareRequest};
pub use handoff::{HandoffRequest, WrittenHandoff};
pub use integrate::Step;
pub use judge::{JudgeRequest, Judgement};
pub use knowledge::{Document, KnowledgeFound, KnowledgeSearch, ListedEntry};
pub use lifecycle::{RemoveRequest, RestartRequest};
pub use pickup::{HandoffList, HandoffRef};
pub use prompting::{AskRequest, PromptRequest};
pub use queue::{QueueChange, QueueRequest};
pub use reading::{ListFilter, RowsWanted, WaitRequest};
pub use review::{ChangeList, ChangedFile, DiffPart};
pub use rules::ContextRequest;
pub use run_start::RunRequest;
pub(super) use runs::Runs;
pub use team::TeamOutcome;
pub use team_place::TeamRef;
pub use team_status::TeamStatus;
pub use tickets::{ListedTicket, ShownTicket, TicketList, TicketOutcome, TicketQuery};
pub use usage::{UsageBy, UsageQuery, UsageReport, UsageRow};
pub use watch::{WatchRequest, Watched};

/// The items of a call that goes on. An error is its last.
pub type Stream<T> = mpsc::Receiver<Result<T>>;

/// A text, or the start of one.
pub struct Excerpt {
    pub text: String,
    pub is_truncated: bool,
}

/// Who a client says it is.
#[derive(Clone)]
pub enum Identity {
    User,
    /// An agent in the session of this name or id.
    AgentInSession(String),
    /// An agent that runs in none of our sessions, in this folder.
    AgentInFolder(PathBuf),
    /// Whoever has connected to a session's own socket. This one is no client's word.
    Channel {
        session: SessionId,
        project: PathBuf,
    },
    /// Whoever has connected to the web gateway's socket, with the token that their call carries.
    Gateway(Option<String>),
    /// The chat gateway, with the sender that its call names.
    Chat(Option<super::ChatSender>),
}

/// The engine, as one principal may use it.
#[derive(Clone)]
pub struct Caller {
    engine: Arc<Engine>,
    principal: Arc<Principal>,
}

impl Engine {
    pub async fn caller(self: &Arc<Self>, identity: Identity) -> Result<Caller> {
        let principal = match identity {
            Identity::User => Principal::User,
            Identity::AgentInSession(name) => {
                let info = self.registry.find_caller(&name).await?.info();
                let project = info.project.root.clone();
                Principal::Agent { session: Some(info.id.clone()), project }
            }
            Identity::AgentInFolder(dir) => {
                Principal::Agent { session: None, project: project_root(&dir).await? }
            }
            Identity::Channel { session, project } => {
                self.teams.sockets.admit(&session)?;
                Principal::Channel { session, project }
            }
            Identity::Gateway(None) => Principal::Gateway,
            Identity::Gateway(Some(token)) => Principal::Granted(self.grants.admit(&token)?),
            Identity::Chat(None) => Principal::ChatGateway,
            Identity::Chat(Some(sender)) => self.chat_principal(sender).await?,
        };
        Ok(Caller { engine: self.clone(), principal: Arc::new(principal) })
    }
}

impl Caller {
    pub fn permit(&self, call: Call) -> Result<Permit> {
        Permit::ask_for(call, &self.principal, &self.engine.registry, &self.engine.events)
    }

    /// A command that an agent runs speaks for that agent. One in a shell is still the user's.
    /// This only ever narrows, so it is not for those whose socket says who they are.
    async fn as_agent_in(&self, session: Option<&str>) -> Result<Caller> {
        let names_itself = matches!(*self.principal, Principal::User | Principal::Agent { .. });
        let Some(session) = session.filter(|_| names_itself) else { return Ok(self.clone()) };
        match self.engine.registry.find_caller(session).await {
            Ok(handle) if handle.ask(Command::RunsAgent).await? => {
                self.engine.caller(Identity::AgentInSession(handle.id.to_string())).await
            }
            _ => Ok(self.clone()),
        }
    }

    /// The same for the session that a client's environment names.
    async fn as_run_by(&self, client: &ClientProcess) -> Result<Caller> {
        self.as_agent_in(client.env.as_ref().and_then(|env| env.get(crate::SESSION_VARIABLE))).await
    }

    /// The checkout of a folder that a client has named, and that client's environment.
    async fn find_checkout(
        &self,
        dir: String,
        client: ClientProcess,
    ) -> Result<(Project, Environment)> {
        let settings = self.engine.settings.clone();
        on_worker(move || {
            let origin = Origin::of(client, &settings.catalog());
            Ok((Project::discover(&origin.folder(&dir)?), origin.env))
        })
        .await
    }

    /// Runs a call that changes something. It goes on even if its client leaves, the server waits
    /// for it before an upgrade or a stop, and the event log gets its outcome.
    async fn carry_out<T: Send + 'static>(
        &self,
        permit: Permit,
        session: Option<Handle>,
        operation: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.carry_out_then_name(permit, operation, |_| session.map(|handle| handle.info())).await
    }

    /// Like [`Self::carry_out`], for a call whose session is known only from its outcome.
    async fn carry_out_then_name<T: Send + 'static>(
        &self,
        permit: Permit,
        operation: impl Future<Output = Result<T>> + Send + 'static,
        session_of: impl FnOnce(&Result<T>) -> Option<Arc<SessionInfo>> + Send + 'static,
    ) -> Result<T> {
        if let Some(pass) = self.principal.pass() {
            pass.count_deed()?;
        }
        let events = self.engine.events.clone();
        let recorded = async move {
            let outcome = operation.await;
            permit.record(session_of(&outcome), &outcome);
            events.flush().await;
            outcome
        };
        self.engine.shutdown.see_through(recorded).await
    }

    /// Runs `produce` in a task of its own, until it ends, its client leaves or loses its access,
    /// or the server leaves.
    fn stream<T: Send + 'static, F: Future<Output = Result<()>> + Send + 'static>(
        &self,
        produce: impl FnOnce(Sink<T>) -> F,
    ) -> Stream<T> {
        let (items, stream) = mpsc::channel(1);
        let producing = produce(Sink(items.clone()));
        let shutdown = self.engine.shutdown.clone();
        let principal = self.principal.clone();
        tasks::spawn(async move {
            let producing = async {
                tokio::select! {
                    biased;
                    error = principal.lost_access() => Err(error),
                    outcome = producing => outcome,
                }
            };
            tokio::select! {
                outcome = shutdown.wait(None, producing) => {
                    if let Err(error) = outcome {
                        _ = items.send(Err(error)).await;
                    }
                }
                () = items.closed() => {}
            }
        });
        stream
    }
}

/// The sending end of a [`Stream`].
struct Sink<T>(mpsc::Sender<Result<T>>);

impl<T> Sink<T> {
    /// Waits until the client has room for it.
    async fn send(&self, item: T) -> Result<()> {
        self.0.send(Ok(item)).await.map_err(|_| super::Error::Abandoned)
    }

    /// Sends `item` unless it is the same as `last`, the one sent before.
    async fn send_if_new(&self, item: T, last: &mut Option<T>) -> Result<()>
    where
        T: Clone + PartialEq,
    {
        if last.as_ref() == Some(&item) {
            return Ok(());
        }
        *last = Some(item.clone());
        self.send(item).await
    }
}

async fn project_root(dir: &Path) -> Result<PathBuf> {
    let dir = dir.to_owned();
    on_worker(move || Ok(Project::discover(&dir).root)).await
}
