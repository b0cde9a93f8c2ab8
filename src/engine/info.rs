//! A session as it is listed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Error;
use crate::agent;
use crate::base::ids::{AgentName, SessionId};
use crate::config::{Network, SandboxKind};
use crate::conversation::store::Gist;
use crate::conversation::usage::Limit;
use crate::keeper::protocol::Exit;
use crate::repo::{Project, Standing};
use crate::terminal::Size;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Starting,
    Working,
    Background,
    Blocked,
    Idle,
    Exited,
    Stopped,
    #[default]
    #[serde(other)]
    Unknown,
}

impl State {
    pub fn has_ended(self) -> bool {
        matches!(self, State::Exited | State::Stopped)
    }
}

impl From<agent::State> for State {
    fn from(state: agent::State) -> State {
        match state {
            agent::State::Starting => State::Starting,
            agent::State::Working => State::Working,
            agent::State::Background => State::Background,
            agent::State::Blocked => State::Blocked,
            agent::State::Idle => State::Idle,
            agent::State::Unknown => State::Unknown,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sleep {
    #[default]
    Awake,
    /// Its processes are being ended.
    Falling,
    Asleep,
    /// It is asleep, and is to be started again.
    Wanted,
}

/// What others count for a session, and it only shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures {
    pub lines_added: u64,
    pub lines_removed: u64,
    /// Of its worktree's branch.
    pub standing: Option<Standing>,
    pub tokens: u64,
    pub context_percent: Option<u8>,
}

/// What the capture of a session's conversation has found.
#[derive(Clone, Debug, Default)]
pub struct Captured {
    pub tokens: u64,
    pub gist: Gist,
    pub context_percent: Option<u8>,
    /// Only if they are news.
    pub limits: Option<Vec<Limit>>,
}

/// How a session's queue of prompts stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueSummary {
    pub count: usize,
    /// The reason, if it is paused.
    pub paused: Option<String>,
    /// What else keeps the next prompt back, until a person sees to it.
    pub obstacle: Option<String>,
}

impl QueueSummary {
    /// A prompt will follow the present turn by itself.
    pub fn is_moving(&self) -> bool {
        self.count > 0 && self.paused.is_none() && self.obstacle.is_none()
    }
}

/// `Session` in `assets/agents.proto` describes the fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionInfo {
    pub id: SessionId,
    pub name: String,
    pub number: u32,
    /// `None` for a plain program.
    pub agent: Option<AgentName>,
    pub model: Option<String>,
    pub persona: Option<String>,
    pub ticket: Option<String>,
    pub detected_agent: Option<AgentName>,
    /// It runs a shell, and no agent in that.
    pub is_shell: bool,
    pub parent: Option<SessionId>,
    /// As in its record.
    pub chat: Option<String>,
    pub headless: bool,
    pub created: i64,

    /// Where it began.
    pub dir: PathBuf,
    pub present_dir: Option<PathBuf>,
    pub project: Project,
    pub sandbox: Option<(SandboxKind, Network)>,
    pub has_worktree: bool,
    pub refused_hosts: Vec<String>,

    pub state: State,
    pub state_since: i64,
    pub sleep: Sleep,
    pub reason: String,
    pub dialog: Option<agent::dialog::Dialog>,
    pub failed: bool,
    pub activity: String,
    pub unseen: bool,
    /// As in its record.
    pub called: Option<i64>,
    pub turns: u64,
    pub conversation: String,
    pub gist: Gist,
    pub pid: Option<u32>,
    pub exit: Exit,
    pub size: Size,
    pub figures: Figures,
    pub context_percent: Option<u8>,
    pub limits: Vec<Limit>,
    pub queue: QueueSummary,
    pub watchers: Vec<String>,
}

impl SessionInfo {
    /// What a link is told. It has nothing of the machine, and nothing from the conversation, which
    /// would have to pass the secret scan.
    pub(super) fn for_guest(&self) -> SessionInfo {
        SessionInfo {
            id: self.id.clone(),
            name: self.name.clone(),
            agent: self.agent.clone(),
            detected_agent: self.detected_agent.clone(),
            is_shell: self.is_shell,
            headless: self.headless,
            sandbox: self.sandbox,
            state: self.state,
            state_since: self.state_since,
            sleep: self.sleep,
            dialog: self.dialog.clone(),
            failed: self.failed,
            turns: self.turns,
            exit: self.exit,
            size: self.size,
            queue: QueueSummary {
                count: self.queue.count,
                paused: self.queue.paused.as_ref().map(|_| "its owner has to resume it".into()),
                obstacle: None,
            },
            ..SessionInfo::default()
        }
    }

    /// The agent's name in lists and filters.
    pub fn agent_label(&self) -> &str {
        self.agent.as_ref().map_or("command", AgentName::as_str)
    }

    pub fn is_asleep(&self) -> bool {
        self.sleep != Sleep::Awake
    }

    pub fn is_at_usage_limit(&self) -> bool {
        self.state == State::Blocked && agent::is_usage_limit(&self.reason)
    }

    /// Why it takes no prompt while it is blocked.
    pub(super) fn refusal_at_dialog(&self) -> Error {
        let why = format!("is waiting for an answer ({}); answer it first", self.reason);
        Error::PromptRefused { name: self.name.clone(), why }
    }

    /// A headless turn runs, or waits at a dialog.
    pub(super) fn is_in_headless_turn(&self) -> bool {
        self.headless && matches!(self.state, State::Working | State::Blocked)
    }

    /// How a session that has ended did so, in words for people.
    pub(super) fn ending_label(&self) -> String {
        match (self.state, self.exit.code, self.exit.signal) {
            (State::Stopped, ..) => "stopped".into(),
            (_, Some(code), _) => format!("exited {code}"),
            (_, _, Some(signal)) => format!("killed by {}", crate::platform::signal_name(signal)),
            _ => "exited".into(),
        }
    }
}
