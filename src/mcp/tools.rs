//! The tools, and the calls to the server that each makes.

use std::collections::HashMap;

use parking_lot::Mutex;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ContentBlock, IntoContents, ListToolsResult,
    PaginatedRequestParams,
};
use rmcp::{ErrorData, ServerHandler, tool, tool_handler, tool_router};
use serde_json::{Value, json};
use tonic::{Request, Status};

use super::arguments::{Handoff, Named, Prompt, Search, Start, Wait};
use super::patience::{self, Context, Patience};
use super::team;
use super::waits::AskedTurn;
use crate::api::operations::{Arguments, Operation};
use crate::api::{self, Connection, Target};
use crate::terminal::text;

const MAX_SEARCH_RESULTS: u32 = 20;

/// The text that the model gets back.
pub type Answer = Result<String, Failure>;

/// Why a tool failed, in words for the model.
pub struct Failure(pub String);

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
    /// The last turn that we asked of each session, by the session's id.
    pub(super) asked: Mutex<HashMap<String, AskedTurn>>,
}

impl Tools {
    pub fn new(target: Target, identity: String) -> Tools {
        Tools { target, identity, asked: Mutex::default() }
    }

    /// Each use of a tool has a connection of its own, so the tools outlast a server.
    pub(super) async fn connect(&self) -> Result<Connection, Failure> {
        self.target.connect().await.map_err(|error| Failure(format!("{error:#}")))
    }

    /// Every call must go through this: without the header it would have the user's rights.
    pub(super) fn as_agent<T>(&self, message: T) -> Request<T> {
        api::as_agent(message, &self.identity)
    }

    /// A project with no team files gets no tools for them.
    async fn has_team_files(&self) -> Result<bool, Failure> {
        let mut client = self.connect().await?.client;
        let team = client.get_team(self.as_agent(api::TeamRef::default())).await?;
        Ok(team.get_ref().standing() == api::team::Standing::On)
    }

    async fn carry_out(
        &self,
        operation: &Operation,
        arguments: &Arguments,
    ) -> Result<Value, Status> {
        let connection = self.connect().await.map_err(|Failure(cause)| Status::internal(cause));
        operation.carry_out(&mut connection?.client, Some(&self.identity), arguments).await
    }
}

#[tool_router]
impl Tools {
    #[tool(
        description = "Lists the agent sessions of this project, with their states.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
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
        let mut session = started.session.unwrap_or_default().to_json();
        if !started.warnings.is_empty() {
            session["warnings"] = started.warnings.into();
        }
        Ok(session.to_string())
    }

    #[tool(description = "Prompts a session, waits for the turn to end and returns its answer. \
                          If it is `blocked`, only the user can answer it.")]
    async fn send_prompt(
        &self,
        Parameters(prompt): Parameters<Prompt>,
        context: Context,
    ) -> Answer {
        let patience = Patience::new(prompt.timeout_seconds, &context);
        self.prompt_and_wait(prompt, patience).await
    }

    #[tool(description = "Runs one turn of a headless helper, which is created if its name is \
                          new, and returns its reply. It cannot ask for permissions.")]
    async fn ask(&self, Parameters(prompt): Parameters<Prompt>, context: Context) -> Answer {
        let patience = Patience::new(prompt.timeout_seconds, &context);
        self.ask_and_wait(prompt, patience).await
    }

    #[tool(
        description = "Waits until a session is idle, blocked or has ended, and returns its \
                       state and last answer.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn wait(&self, Parameters(wait): Parameters<Wait>, context: Context) -> Answer {
        let patience = Patience::new(wait.timeout_seconds, &context);
        self.wait_for_rest(wait, patience).await
    }

    #[tool(
        description = "Returns the text on a session's screen.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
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

    #[tool(
        description = "Searches this project's past conversations, with any agent, by full \
                       text.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn search_history(&self, Parameters(search): Parameters<Search>) -> Answer {
        let mut client = self.connect().await?.client;
        let Search { query, conversation } = search;
        if let Some(conversation) = conversation {
            let request = api::PreviewRequest { conversation, query, last_reply: false };
            let preview = client.preview_conversation(self.as_agent(request)).await?.into_inner();
            return Ok(preview.text);
        }
        let request = api::SearchRequest {
            query,
            limit: MAX_SEARCH_RESULTS,
            snippets: true,
            ..Default::default()
        };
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
impl ServerHandler for Tools {
    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = Tools::tool_router().list_all();
        // A server of an earlier release does not know the question.
        if self.has_team_files().await.unwrap_or(false) {
            tools.extend(team::tools());
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    /// A cancelled call is dropped, so a prompt that still waits is never sent.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some(operation) = Operation::named(&request.name) {
            let arguments = request.arguments.unwrap_or_default();
            return Ok(team::response(self.carry_out(operation, &arguments).await));
        }
        let router = Tools::tool_router();
        let call = router.call(ToolCallContext::new(self, request, context.clone()));
        tokio::select! {
            response = call => response,
            () = patience::report_until_cancelled(&context) => {
                Err(ErrorData::internal_error("the call was cancelled", None))
            }
        }
    }
}
