//! The API as MCP tools on standard input and output. The server limits what they may do.

use anyhow::Result;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::{Request, Status};

use crate::api::{self, Client, State, Target};
use crate::terminal::text;

const DEFAULT_WAIT: u64 = 300;

type Answer = Result<String, String>;

struct Tools {
    target: Target,
    /// The session that this runs in, else its folder.
    identity: String,
}

pub async fn serve(target: Target) -> Result<()> {
    let mut connection = target.connect().await?;
    let sessions =
        connection.client.list_sessions(api::ListRequest::default()).await?.into_inner().sessions;
    // Codex passes its MCP servers none of its variables, so the session is also looked for among our ancestors.
    let (named, ancestors) =
        (std::env::var(crate::SESSION_VARIABLE).ok(), crate::platform::ancestors());
    let is_ours = |session: &api::Session| {
        Some(&session.id) == named.as_ref()
            || (target.host.is_none() && session.pid.is_some_and(|pid| ancestors.contains(&pid)))
    };
    let identity =
        sessions.into_iter().find(is_ours).map_or(connection.caller.dir, |session| session.id);
    Tools { target, identity }.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// The session's name.
    session: String,
}

#[derive(Deserialize, JsonSchema)]
struct Start {
    /// claude, codex, gemini, copilot, opencode, or another of the user's agents.
    agent: String,
    name: Option<String>,
    /// Its first prompt.
    prompt: Option<String>,
    /// A folder in this project.
    dir: Option<String>,
    /// Give it a branch and checkout of its own.
    worktree: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Prompt {
    session: String,
    text: String,
    /// For `ask`: the agent, if the session is new.
    agent: Option<String>,
    /// 300 if not given.
    timeout_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    session: String,
    /// Wait for this regular expression on its screen instead.
    text: Option<String>,
    /// 300 if not given.
    timeout_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Words that must all occur.
    query: String,
    /// The id of one of the conversations found, to read the part that matches.
    conversation: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Handoff {
    session: String,
    note: Option<String>,
}

fn millis(seconds: Option<u64>) -> Option<u64> {
    Some(seconds.unwrap_or(DEFAULT_WAIT).saturating_mul(1000))
}

impl Tools {
    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.metadata_mut().insert_bin(
            api::AGENT_HEADER,
            tonic::metadata::MetadataValue::from_bytes(self.identity.as_bytes()),
        );
        request
    }

    /// Each call has a connection of its own, so the tools outlast a server.
    async fn call<F: Future<Output = Result<Value, Status>>>(
        &self,
        call: impl FnOnce(Client, api::Caller) -> F,
    ) -> Answer {
        let connection = self.target.connect().await.map_err(|error| format!("{error:#}"))?;
        let value = call(connection.client, connection.caller)
            .await
            .map_err(|status| api::explain_failure(&status))?;
        Ok(value.as_str().map_or_else(|| value.to_string(), String::from))
    }

    /// How a session stands, and what it last said if it is at rest.
    async fn standing(&self, client: &mut Client, session: api::Session) -> Value {
        let last = api::PreviewRequest {
            conversation: session.id.clone(),
            last_reply: true,
            ..Default::default()
        };
        let answer = if session.state() == State::Blocked {
            None
        } else {
            client.preview_conversation(self.request(last)).await.ok()
        };
        json!({ "session": session.name, "state": session.state().name(), "reason": session.reason, "answer": answer.map(|answer| answer.into_inner().text) })
    }
}

#[tool_router]
impl Tools {
    #[tool(description = "Lists the agent sessions of this project, with their states.")]
    async fn list_sessions(&self) -> Answer {
        self.call(|mut client, _| async move {
            Ok(client
                .list_sessions(self.request(api::ListRequest::default()))
                .await?
                .get_ref()
                .sessions
                .iter()
                .map(api::Session::to_json)
                .collect())
        })
        .await
    }

    #[tool(
        description = "Starts a helper agent in this project, which the user sees under you. Then use `wait` or `send_prompt`."
    )]
    async fn start_session(&self, Parameters(start): Parameters<Start>) -> Answer {
        self.call(|mut client, caller| async move {
            let request = api::CreateRequest {
                agent: start.agent,
                name: start.name.unwrap_or_default(),
                prompt: start.prompt.unwrap_or_default(),
                dir: start.dir.unwrap_or_default(),
                caller: Some(caller),
                workplace: Some(api::Workplace {
                    worktree: start.worktree.unwrap_or(false),
                    ..Default::default()
                }),
                ..Default::default()
            };
            Ok(client
                .create_session(self.request(request))
                .await?
                .into_inner()
                .session
                .unwrap_or_default()
                .to_json())
        })
        .await
    }

    #[tool(
        description = "Prompts a session, waits for the turn to end and returns its answer. If it is `blocked`, only the user can answer it."
    )]
    async fn send_prompt(
        &self,
        Parameters(Prompt { session, text, timeout_seconds, .. }): Parameters<Prompt>,
    ) -> Answer {
        self.call(|mut client, caller| async move {
            let prompt = api::PromptRequest {
                session: session.clone(),
                text,
                timeout_ms: millis(timeout_seconds),
                needs_turn: true,
                caller: Some(caller),
            };
            let turn =
                client.send_prompt(self.request(prompt)).await?.into_inner().turn.or(Some(0));
            let session = client
                .wait_for(self.request(api::WaitRequest {
                    session,
                    turn,
                    timeout_ms: millis(timeout_seconds),
                    ..Default::default()
                }))
                .await?;
            Ok(self.standing(&mut client, session.into_inner()).await)
        })
        .await
    }

    #[tool(
        description = "Runs one turn of a headless helper, which is created if its name is new, and returns its reply. It cannot ask for permissions."
    )]
    async fn ask(
        &self,
        Parameters(Prompt { session, text, agent, timeout_seconds }): Parameters<Prompt>,
    ) -> Answer {
        self.call(|mut client, caller| async move {
            let session = Some(api::CreateRequest {
                name: session,
                agent: agent.unwrap_or_default(),
                caller: Some(caller),
                ..Default::default()
            });
            let activities = api::whole_turn(
                &mut client,
                self.request(api::AskRequest {
                    session,
                    text,
                    timeout_ms: millis(timeout_seconds),
                    ..Default::default()
                }),
            )
            .await?;
            let denied: Vec<&str> = activities
                .iter()
                .filter(|call| call.kind() == api::activity::Kind::Denied)
                .map(|call| call.text.as_str())
                .collect();
            match activities.last().cloned().unwrap_or_default() {
                last if last.kind() == api::activity::Kind::Completion => {
                    Ok(json!({ "answer": last.text, "denied": denied }))
                }
                last => Err(Status::aborted(last.text)),
            }
        })
        .await
    }

    #[tool(
        description = "Waits until a session is idle, blocked or has ended, and returns its state and last answer."
    )]
    async fn wait(
        &self,
        Parameters(Wait { session, text, timeout_seconds }): Parameters<Wait>,
    ) -> Answer {
        self.call(|mut client, _| async move {
            let states =
                [State::Idle, State::Background, State::Blocked, State::Exited, State::Stopped]
                    .into_iter()
                    .filter(|_| text.is_none())
                    .map(i32::from)
                    .collect();
            let request = api::WaitRequest {
                session,
                states,
                text: text.unwrap_or_default(),
                timeout_ms: millis(timeout_seconds),
                turn: None,
                after_prompts: true,
            };
            let session = client.wait_for(self.request(request)).await?.into_inner();
            Ok(self.standing(&mut client, session).await)
        })
        .await
    }

    #[tool(description = "Returns the text on a session's screen.")]
    async fn read_screen(&self, Parameters(Named { session }): Parameters<Named>) -> Answer {
        self.call(|mut client, _| async move {
            Ok(text::lines(
                &api::read_rows(
                    &mut client,
                    self.request(api::ReadRequest { session, ..Default::default() }),
                )
                .await?,
                true,
                false,
            )
            .trim_end()
            .into())
        })
        .await
    }

    #[tool(description = "Stops one of your helpers.")]
    async fn stop_session(&self, Parameters(Named { session }): Parameters<Named>) -> Answer {
        self.call(|mut client, _| async move {
            Ok(client
                .stop_session(self.request(api::StopRequest { session, after_turn: false }))
                .await?
                .get_ref()
                .to_json())
        })
        .await
    }

    #[tool(
        description = "Searches this project's past conversations, with any agent, by full text."
    )]
    async fn search_history(
        &self,
        Parameters(Search { query, conversation }): Parameters<Search>,
    ) -> Answer {
        self.call(|mut client, _| async move {
            if let Some(conversation) = conversation {
                return Ok(client
                    .preview_conversation(self.request(api::PreviewRequest {
                        conversation,
                        query,
                        last_reply: false,
                    }))
                    .await?
                    .into_inner()
                    .text
                    .into());
            }
            Ok(client
                .search_conversations(self.request(api::SearchRequest {
                    query,
                    limit: 20,
                    ..Default::default()
                }))
                .await?
                .get_ref()
                .conversations
                .iter()
                .map(api::Conversation::to_json)
                .collect())
        })
        .await
    }

    #[tool(
        description = "Writes a handoff of a session's work into .agents/handoffs/, for another agent or person. It is not committed."
    )]
    async fn handoff(&self, Parameters(Handoff { session, note }): Parameters<Handoff>) -> Answer {
        self.call(|mut client, caller| async move {
            let written = client
                .hand_off(self.request(api::HandoffRequest {
                    session,
                    note: note.unwrap_or_default(),
                    caller: Some(caller),
                    ..Default::default()
                }))
                .await?
                .into_inner();
            Ok(json!({ "dir": written.dir, "warnings": written.warnings }))
        })
        .await
    }
}

#[tool_handler(
    name = "agents",
    instructions = "Starts, prompts and reads other coding agents in this project. The user watches them in the cockpit."
)]
impl ServerHandler for Tools {}
