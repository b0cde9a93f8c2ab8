//! The tools, and the calls to the server that each makes.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ContentBlock, IntoContents};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use serde_json::{Value, json};
use tonic::metadata::MetadataValue;
use tonic::{Request, Status};

use super::arguments::{Handoff, Named, Prompt, Search, Start, Wait, timeout_ms};
use crate::api::activity::Kind;
use crate::api::{self, Client, Connection, State, Target};
use crate::terminal::text;

const MAX_SEARCH_RESULTS: u32 = 20;
/// The states in which a session does nothing more by itself.
const AT_REST: [State; 5] =
    [State::Idle, State::Background, State::Blocked, State::Exited, State::Stopped];

/// The text that the model gets back.
type Answer = Result<String, Failure>;

/// Why a tool failed, in words for the model.
struct Failure(String);

impl From<Status> for Failure {
    fn from(status: Status) -> Failure {
        Failure(api::explain_failure(&status))
    }
}

impl IntoContents for Failure {
    fn into_contents(self) -> Vec<ContentBlock> {
        self.0.into_contents()
    }
}

pub struct Tools {
    target: Target,
    /// The session that this runs in, else its folder.
    identity: String,
}

impl Tools {
    pub fn new(target: Target, identity: String) -> Tools {
        Tools { target, identity }
    }

    /// Each use of a tool has a connection of its own, so the tools outlast a server.
    async fn connect(&self) -> Result<Connection, Failure> {
        self.target.connect().await.map_err(|error| Failure(format!("{error:#}")))
    }

    /// Every call must go through this: without the header it would have the user's rights.
    fn as_agent<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        let identity = MetadataValue::from_bytes(self.identity.as_bytes());
        request.metadata_mut().insert_bin(api::AGENT_HEADER, identity);
        request
    }

    /// Waits, and then tells how the session stands and what it last said.
    async fn wait_and_report(&self, client: &mut Client, request: api::WaitRequest) -> Answer {
        let session = client.wait_for(self.as_agent(request)).await?.into_inner();
        let answer = match session.state() {
            State::Blocked => None,
            _ => self.last_reply(client, session.id.clone()).await,
        };
        let report = json!({
            "session": session.name,
            "state": session.state().name(),
            "reason": session.reason,
            "answer": answer,
        });
        Ok(report.to_string())
    }

    /// `None` if the session has no conversation that we can read.
    async fn last_reply(&self, client: &mut Client, conversation: String) -> Option<String> {
        let request = api::PreviewRequest { conversation, last_reply: true, ..Default::default() };
        let preview = client.preview_conversation(self.as_agent(request)).await.ok()?;
        Some(preview.into_inner().text)
    }
}

#[tool_router]
impl Tools {
    #[tool(description = "Lists the agent sessions of this project, with their states.")]
    async fn list_sessions(&self) -> Answer {
        let mut client = self.connect().await?.client;
        let request = api::ListRequest::default();
        let list = client.list_sessions(self.as_agent(request)).await?.into_inner();
        let sessions: Value = list.sessions.iter().map(api::Session::to_json).collect();
        Ok(sessions.to_string())
    }

    #[tool(description = "Starts a helper agent in this project, which the user sees under you. \
                          Then use `wait` or `send_prompt`.")]
    async fn start_session(&self, Parameters(start): Parameters<Start>) -> Answer {
        let Connection { mut client, caller } = self.connect().await?;
        let worktree = start.worktree.unwrap_or(false);
        let request = api::CreateRequest {
            agent: start.agent,
            name: start.name.unwrap_or_default(),
            prompt: start.prompt.unwrap_or_default(),
            dir: start.dir.unwrap_or_default(),
            caller: Some(caller),
            workplace: Some(api::Workplace { worktree, ..Default::default() }),
            ..Default::default()
        };
        let started = client.create_session(self.as_agent(request)).await?.into_inner();
        Ok(started.session.unwrap_or_default().to_json().to_string())
    }

    #[tool(description = "Prompts a session, waits for the turn to end and returns its answer. \
                          If it is `blocked`, only the user can answer it.")]
    async fn send_prompt(&self, Parameters(prompt): Parameters<Prompt>) -> Answer {
        let Connection { mut client, caller } = self.connect().await?;
        let timeout_ms = timeout_ms(prompt.timeout_seconds);
        let request = api::PromptRequest {
            session: prompt.session.clone(),
            text: prompt.text,
            timeout_ms,
            needs_turn: true,
            caller: Some(caller),
        };
        let delivery = client.send_prompt(self.as_agent(request)).await?.into_inner();
        let request = api::WaitRequest {
            session: prompt.session,
            // A prompt such as `/clear` begins no turn, and turn 0 has always ended.
            turn: Some(delivery.turn.unwrap_or(0)),
            timeout_ms,
            ..Default::default()
        };
        self.wait_and_report(&mut client, request).await
    }

    #[tool(description = "Runs one turn of a headless helper, which is created if its name is \
                          new, and returns its reply. It cannot ask for permissions.")]
    async fn ask(&self, Parameters(prompt): Parameters<Prompt>) -> Answer {
        let Connection { mut client, caller } = self.connect().await?;
        let session = api::CreateRequest {
            name: prompt.session,
            agent: prompt.agent.unwrap_or_default(),
            caller: Some(caller),
            ..Default::default()
        };
        let request = api::AskRequest {
            session: Some(session),
            text: prompt.text,
            timeout_ms: timeout_ms(prompt.timeout_seconds),
            ..Default::default()
        };
        let mut activities = api::whole_turn(&mut client, self.as_agent(request)).await?;
        let outcome = activities.pop().unwrap_or_default();
        if outcome.kind() != Kind::Completion {
            return Err(Failure(outcome.text));
        }
        let denied = activities.iter().filter(|activity| activity.kind() == Kind::Denied);
        let denied: Vec<&String> = denied.map(|call| &call.text).collect();
        Ok(json!({ "answer": outcome.text, "denied": denied }).to_string())
    }

    #[tool(description = "Waits until a session is idle, blocked or has ended, and returns its \
                          state and last answer.")]
    async fn wait(&self, Parameters(wait): Parameters<Wait>) -> Answer {
        let mut client = self.connect().await?.client;
        let states = if wait.text.is_some() { Vec::new() } else { AT_REST.map(i32::from).into() };
        let request = api::WaitRequest {
            session: wait.session,
            states,
            text: wait.text.unwrap_or_default(),
            timeout_ms: timeout_ms(wait.timeout_seconds),
            turn: None,
            after_prompts: true,
        };
        self.wait_and_report(&mut client, request).await
    }

    #[tool(description = "Returns the text on a session's screen.")]
    async fn read_screen(&self, Parameters(Named { session }): Parameters<Named>) -> Answer {
        let mut client = self.connect().await?.client;
        let request = api::ReadRequest { session, ..Default::default() };
        let rows = api::read_rows(&mut client, self.as_agent(request)).await?;
        Ok(text::lines(&rows, true, false).trim_end().into())
    }

    #[tool(description = "Stops one of your helpers.")]
    async fn stop_session(&self, Parameters(Named { session }): Parameters<Named>) -> Answer {
        let mut client = self.connect().await?.client;
        let request = api::StopRequest { session, after_turn: false };
        let session = client.stop_session(self.as_agent(request)).await?.into_inner();
        Ok(session.to_json().to_string())
    }

    #[tool(description = "Searches this project's past conversations, with any agent, by full \
                          text.")]
    async fn search_history(&self, Parameters(search): Parameters<Search>) -> Answer {
        let mut client = self.connect().await?.client;
        let Search { query, conversation } = search;
        if let Some(conversation) = conversation {
            let request = api::PreviewRequest { conversation, query, last_reply: false };
            let preview = client.preview_conversation(self.as_agent(request)).await?.into_inner();
            return Ok(preview.text);
        }
        let request = api::SearchRequest { query, limit: MAX_SEARCH_RESULTS, ..Default::default() };
        let found = client.search_conversations(self.as_agent(request)).await?.into_inner();
        let found: Value = found.conversations.iter().map(api::Conversation::to_json).collect();
        Ok(found.to_string())
    }

    #[tool(description = "Writes a handoff of a session's work into .agents/handoffs/, for \
                          another agent or person. It is not committed.")]
    async fn handoff(&self, Parameters(handoff): Parameters<Handoff>) -> Answer {
        let Connection { mut client, caller } = self.connect().await?;
        let request = api::HandoffRequest {
            session: handoff.session,
            note: handoff.note.unwrap_or_default(),
            caller: Some(caller),
            ..Default::default()
        };
        let written = client.hand_off(self.as_agent(request)).await?.into_inner();
        Ok(json!({ "dir": written.dir, "warnings": written.warnings }).to_string())
    }
}

#[tool_handler(
    name = "agents",
    instructions = "Starts, prompts and reads other coding agents in this project. \
                    The user watches them in the cockpit."
)]
impl ServerHandler for Tools {}
