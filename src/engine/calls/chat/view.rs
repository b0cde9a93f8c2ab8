//! What somebody in a chat is shown: the agents, and the sessions that they reach.

use std::sync::Arc;

use crate::agent::Agent;
use crate::base::ids::SessionId;
use crate::engine::calls::choices::{self, AgentChoice};
use crate::engine::calls::reading::current_sessions;
use crate::engine::calls::{Call, Caller};
use crate::engine::{Result, SessionInfo, State, on_worker};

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

impl Caller {
    pub async fn chat_view(&self) -> Result<ChatView> {
        let permit = self.permit(Call::GetChatView)?;
        let member = self.chat_member()?.clone();
        self.engine.chat.users.note_use(&member.id, &member.sender);
        let client = self.engine.chat.gateway.client()?;
        let sessions = current_sessions(&permit).await;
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
