//! What somebody in a chat does with sessions: lists them, prompts them, and starts afresh.

use std::path::Path;
use std::sync::Arc;

use super::choices::{self, AgentChoice};
use super::new_session::NewSession;
use super::prompting::turn_request;
use super::{AskRequest, Call, Caller, CreateRequest, Permit, Sink, Stream};
use crate::agent::Agent;
use crate::base::ids::SessionId;
use crate::base::text::{one_line, shortened};
use crate::base::{clock, markdown};
use crate::config::{InDoubt, SandboxKind};
use crate::engine::chat::{Censor, Member};
use crate::engine::launch::Origin;
use crate::engine::session::Handle;
use crate::engine::{
    Activity, ActivityKind, Engine, Error, Result, SessionInfo, State, WorkspaceRequest, on_worker,
};

const MAX_DENIED_CHARS: usize = 300;
const MAX_DENIALS: usize = 10;
const MAX_PERSON_CHARS: usize = 12;

/// `ChatView` in `assets/agents.proto` describes the fields.
pub struct ChatView {
    pub is_owner: bool,
    pub agents: Vec<AgentChoice>,
    pub agent: String,
    pub sessions: Vec<ChatSession>,
}

pub struct ChatSession {
    pub id: SessionId,
    pub name: String,
    pub agent: String,
    pub standing: String,
    pub since: i64,
    pub is_own: bool,
}

pub struct ChatPrompt {
    /// The same for each try of one message.
    pub id: String,
    pub text: String,
    pub target: ChatTarget,
}

pub enum ChatTarget {
    /// The chat's own session of this agent.
    Own(String),
    Desk(String),
}

#[derive(Clone, PartialEq)]
pub enum ChatProgress {
    Working,
    /// For what. Empty if an alert tells that.
    Waiting(String),
    Done(String),
}

/// How a turn went, before the secret scan.
#[derive(Default)]
pub(super) struct Reply {
    /// Markdown.
    pub text: String,
    /// Each is a tool, and what it was called for.
    denied: Vec<String>,
}

impl Caller {
    pub(super) fn chat_member(&self) -> Result<&Member> {
        self.principal.chat_member().ok_or(Error::NoAccess)
    }

    pub async fn chat_view(&self) -> Result<ChatView> {
        let permit = self.permit(Call::GetChatView)?;
        let member = self.chat_member()?.clone();
        self.engine.chat.users.note_use(&member.id, &member.sender);
        let client = self.engine.chat.gateway.client()?;
        let sessions = super::reading::current_sessions(&permit).await;
        let mut censor = self.engine.censor(None).await?;
        let launcher = self.engine.launcher.clone();
        on_worker(move || {
            let inputs = launcher.read_inputs_leniently(client);
            let is_headless = |agent: &Agent| agent.headless.is_some();
            let first = inputs.catalog.first_installed(&inputs.origin.env, is_headless);
            let is_own = |info: &SessionInfo| info.chat.as_ref() == Some(&member.place);
            let listed = |info: &Arc<SessionInfo>| ChatSession {
                id: info.id.clone(),
                name: censor.pass(&info.name),
                agent: info.agent_label().into(),
                standing: standing(info),
                since: info.state_since,
                is_own: is_own(info),
            };
            let shown = sessions.iter().filter(|info| info.chat.is_none() || is_own(info));
            Ok(ChatView {
                is_owner: member.is_owner,
                agents: choices::agents(&inputs, is_headless),
                agent: member
                    .agent
                    .clone()
                    .or(first.ok().map(ToString::to_string))
                    .unwrap_or_default(),
                sessions: shown.map(listed).collect(),
            })
        })
        .await
    }

    /// A failure of the turn is its reply. The stream fails only if another try could succeed, or
    /// if the sender has lost their access.
    pub fn prompt_from_chat(&self, prompt: ChatPrompt) -> Result<Stream<ChatProgress>> {
        let permit = self.permit(Call::PromptFromChat)?;
        if matches!(prompt.target, ChatTarget::Desk(_)) {
            self.check_is_owner(&permit)?;
        }
        let caller = self.clone();
        Ok(self.stream(async move |sink| {
            let found = match &prompt.target {
                ChatTarget::Own(agent) => caller.own_session(&permit, agent).await,
                ChatTarget::Desk(session) => permit.session(session),
            };
            let root = found.as_ref().ok().map(|handle| handle.info().project.root.clone());
            let reply = match async { caller.run_prompt(permit, found?, prompt, &sink).await }.await
            {
                Ok(reply) => reply,
                Err(error @ (Error::Leaving | Error::Abandoned)) => return Err(error),
                Err(Error::Failed(cause)) if cause.is::<InDoubt>() => {
                    return Err(Error::Failed(cause));
                }
                Err(Error::NoSuchSession(_)) => Reply::failed("that session has been removed"),
                Err(error) => Reply::failed(&error.to_string()),
            };
            let mut censor = caller.engine.censor(root.as_deref()).await?;
            sink.send(ChatProgress::Done(on_worker(move || Ok(reply.told(&mut censor))).await?))
                .await
        }))
    }

    async fn run_prompt(
        &self,
        permit: Permit,
        handle: Handle,
        prompt: ChatPrompt,
        sink: &Sink<ChatProgress>,
    ) -> Result<Reply> {
        sink.send(ChatProgress::Working).await?;
        if self.is_at_desk(&handle).await? {
            return self.prompt_at_desk(permit, handle, prompt, sink).await;
        }
        let ask =
            AskRequest { text: prompt.text, turn_id: Some(prompt.id.into()), ..<_>::default() };
        let turn = turn_request(&ask, self.engine.chat.gateway.client()?)?;
        let mut activities = self.queue_turn(permit, handle.clone(), turn, None);
        let mut denied = Vec::new();
        loop {
            let activity: Activity = activities.recv().await.ok_or_else(|| handle.removed())??;
            let text = match activity.kind() {
                ActivityKind::Denied => {
                    denied.push(format!("{} {}", activity.tool, activity.text));
                    continue;
                }
                ActivityKind::Completion => activity.text,
                ActivityKind::Error => Reply::failed(&activity.text).text,
                _ => continue,
            };
            return Ok(Reply { text, denied });
        }
    }

    /// Even a chat's own session can be opened in its agent's interface. Only the owner may then
    /// type into it.
    async fn is_at_desk(&self, handle: &Handle) -> Result<bool> {
        Ok(self.chat_member()?.is_owner && !handle.current().await?.headless)
    }

    /// Makes it if it is new, and has it start afresh if it has been idle for too long.
    async fn own_session(&self, permit: &Permit, agent: &str) -> Result<Handle> {
        let member = self.chat_member()?.clone();
        let turn = self.engine.chat.creating.clone().lock_owned().await;
        let mut own = self.engine.sessions_of(&member).into_iter();
        if let Some(handle) = own.find(|handle| handle.info().agent_label() == agent) {
            drop(turn);
            let info = handle.current().await?;
            let is_stale = member
                .idle
                .is_some_and(|idle| clock::now() - info.state_since >= idle.as_millis() as i64);
            if is_stale && info.state != State::Working {
                self.engine.renew(&handle).await?;
            }
            return Ok(handle);
        }
        let no_folder = "this chat has no conversations of its own, as its config names no `dir`";
        let request = CreateRequest {
            name: self.engine.registry.free_name(&name_stem(&member, agent)),
            agent: (!agent.is_empty()).then(|| agent.into()),
            dir: Some(member.dir.ok_or_else(|| Error::failed(no_folder))?),
            client: self.engine.chat.gateway.client()?,
            workspace: WorkspaceRequest { sandbox: Some(member.sandbox), ..<_>::default() },
            headless: true,
            ..CreateRequest::default()
        };
        let caller = self.clone();
        let granted = permit.clone();
        // Its turn is what goes on record.
        let started = self.engine.shutdown.see_through(async move {
            let _turn = turn;
            let mut new_session = caller.draft(&granted, request).await?;
            if !member.is_owner && member.sandbox == SandboxKind::None {
                make_it_ask(&mut new_session)?;
            }
            new_session.record.spec.chat = Some(member.place);
            new_session.begin(&caller.engine).await
        });
        self.engine.registry.find(started.await?.session.id.as_str())
    }

    /// Ends the turns of the chat's own sessions. Returns what to say.
    pub async fn stop_own_turns(&self) -> Result<String> {
        let permit = self.permit(Call::StopFromChat)?;
        let mut has_stopped = false;
        let mut at_desk = None;
        for handle in self.engine.sessions_of(self.chat_member()?) {
            if self.is_at_desk(&handle).await? {
                at_desk = Some(self.stop_at_desk(handle.id.as_str()).await?);
                continue;
            }
            let engine = self.engine.clone();
            has_stopped |= self
                .carry_out(permit.clone(), Some(handle.clone()), async move {
                    let _lock = handle.operation_lock.lock().await;
                    let info = handle.current().await?;
                    let is_in_turn = info.headless && info.state == State::Working;
                    if is_in_turn {
                        engine.stop_session(&handle).await?;
                    }
                    Ok(is_in_turn)
                })
                .await?;
        }
        Ok(if has_stopped {
            "Stopped.".into()
        } else {
            at_desk.unwrap_or("Nothing was running.".into())
        })
    }

    /// Returns what to say.
    pub async fn renew_from_chat(&self) -> Result<String> {
        let permit = self.permit(Call::RenewFromChat)?;
        for handle in self.engine.sessions_of(self.chat_member()?) {
            let engine = self.engine.clone();
            let subject = Some(handle.clone());
            self.carry_out(permit.clone(), subject, async move { engine.renew(&handle).await })
                .await?;
        }
        Ok("This chat starts afresh, with every agent.".into())
    }
}

impl Engine {
    fn sessions_of(&self, member: &Member) -> Vec<Handle> {
        let mut sessions = self.registry.all();
        sessions.retain(|handle| handle.info().chat.as_ref() == Some(&member.place));
        sessions
    }

    /// Leaves alone a session that the user has opened in its own interface.
    async fn renew(self: &Arc<Self>, handle: &Handle) -> Result<()> {
        let _lock = handle.operation_lock.lock().await;
        let record = handle.record().await?;
        if record.status.lifecycle.is_headless() {
            self.restart_headless(handle, record, true).await?;
            self.flush().await;
        }
        Ok(())
    }

    /// With the policy of the project in `root`.
    pub(super) async fn censor(&self, root: Option<&Path>) -> Result<Censor> {
        let teams = self.teams.clone();
        let root = root.map(Path::to_owned);
        let env = Origin::of_server(&self.settings.catalog()).env;
        let tokens = self.chat.tokens.held();
        on_worker(move || Ok(Censor::new(teams.scanner(root.as_deref(), &env)?, tokens))).await
    }
}

impl Reply {
    pub(super) fn new(text: impl Into<String>) -> Reply {
        Reply { text: text.into(), denied: Vec::new() }
    }

    pub(super) fn failed(cause: &str) -> Reply {
        Reply::new(format!("**Failed:** {cause}"))
    }

    /// Nothing is shortened before it is scanned, since a part of a secret may pass for none.
    fn told(self, censor: &mut Censor) -> String {
        let mut parts = Vec::new();
        for call in self.denied.iter().take(MAX_DENIALS) {
            let call = shortened(&one_line(&censor.pass(call)), MAX_DENIED_CHARS, "…");
            parts.push(format!(
                "**Denied**, as nobody could approve it here: {}",
                markdown::code(&call)
            ));
        }
        let is_silent = self.text.trim().is_empty();
        parts.push(if is_silent {
            "It ended without an answer.".into()
        } else {
            censor.pass_markdown(&self.text)
        });
        parts.join("\n\n")
    }
}

/// Nobody can approve anything in a headless turn, so what an agent asks for is denied.
fn make_it_ask(NewSession { inputs, record, .. }: &mut NewSession) -> Result<()> {
    let agent = inputs.agent_of(&record.spec)?;
    let Some(headless) = agent.and_then(|agent| agent.headless.as_ref()) else { return Ok(()) };
    if headless.never_asks {
        let refusal =
            "that agent runs commands unasked, so here it needs a `sandbox` in the config";
        return Err(Error::failed(refusal));
    }
    for (name, value) in &headless.asking_env {
        record.spec.env.set(name, value);
    }
    Ok(())
}

fn standing(info: &SessionInfo) -> String {
    match info.state {
        State::Exited | State::Stopped => return info.ending_label(),
        State::Blocked if info.is_at_usage_limit() => "at its usage limit",
        State::Blocked => "needs you",
        State::Starting => "starting",
        State::Working => "working",
        State::Idle | State::Background if info.failed => "failed",
        State::Background => "working in the background",
        State::Idle => "idle",
        State::Unknown => "running",
    }
    .into()
}

/// Such as `slack-ann-claude`.
fn name_stem(Member { sender, .. }: &Member, agent: &str) -> String {
    let first_name = sender.name.split_whitespace().next().unwrap_or_default().to_lowercase();
    let person: String =
        first_name.chars().filter(|c| c.is_alphanumeric()).take(MAX_PERSON_CHARS).collect();
    let mut parts =
        vec![sender.channel.as_str(), if sender.is_private { &person } else { "group" }, agent];
    parts.retain(|part| !part.is_empty());
    parts.join("-")
}
