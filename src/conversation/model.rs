//! The one model that every tool's conversations are read into. A message is a line of
//! SessionFS's `messages.jsonl`.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Usage, UsageByModel};
use crate::base::ids::AgentName;
use crate::config::{Network, SandboxKind};

const ID_DIGITS: usize = 20;
/// Begins a command that the user runs from an agent's prompt.
pub const SHELL_ESCAPE: char = '!';
/// Stands for an image, which is not captured.
pub const IMAGE: &str = "[image]";

#[derive(Clone, Debug, Default)]
pub struct Conversation {
    pub meta: Meta,
    pub messages: Vec<Message>,
}

/// All that is known of a conversation besides its messages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    pub id: String,
    pub tool: String,
    /// The tool's own id.
    pub native: String,
    pub title: String,
    pub dir: String,
    pub branch: String,
    pub commit: String,
    pub model: String,
    /// In milliseconds since 1970.
    pub created: i64,
    pub updated: i64,
    pub messages: u64,
    /// The length of those as they are stored.
    pub bytes: u64,
    /// Of all models, with the cache writes and without the cache reads.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Empty for a capture of an earlier release that could not be read again.
    pub usage: UsageByModel,
    /// The length of the file of its requests.
    pub request_bytes: u64,
    /// Input and output since the last prompt.
    pub last_turn: (u64, u64),
    /// How many tokens its latest request held, and how many one can hold if the tool says so.
    pub context_tokens: u64,
    pub context_size: Option<u64>,
    /// Of the plan that pays for it, as the tool last told.
    pub limits: Vec<super::usage::Limit>,
    /// The project that its folder was part of, if it was one of our sessions.
    pub project: String,
    /// The session of ours that it was last in, and that session's sandbox and network.
    pub session: String,
    pub sandbox: Option<(SandboxKind, Network)>,
    /// That session's agent, which may be a preset of `tool`.
    pub agent: Option<AgentName>,
    /// Its persona, and the version of the team's rules at its last launch. Empty for none.
    pub persona: String,
    pub rules: String,
    /// The ids of its session's ticket, and of the last run that checked it. Empty for none.
    pub ticket: String,
    pub run: String,
}

impl Meta {
    /// Our id for the conversation that `tool` calls `native`.
    pub fn id_of(tool: &str, native: &str) -> String {
        let name = format!("{tool}/{native}");
        let uuid = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, name.as_bytes());
        format!("ses_{:.ID_DIGITS$}", uuid.simple().to_string())
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Whether it took place in a folder, or in a worktree of a project there.
    pub fn is_within(&self, folder: &Path) -> bool {
        Path::new(&self.project).starts_with(folder) || Path::new(&self.dir).starts_with(folder)
    }

    /// Counts a message in, and gives it its id and, if it has none, a time.
    pub fn add_message(&mut self, message: &mut Message) {
        let time = parse_timestamp(&message.timestamp).unwrap_or(self.updated.max(self.created));
        message.msg_id = format!("m{}", self.messages);
        message.timestamp = timestamp(time);
        if self.created == 0 {
            self.created = time;
        }
        self.updated = self.updated.max(time);
        self.messages += 1;
        if message.is_prompt() {
            self.last_turn = (0, 0);
        }
        if let Some(model) = message.model.as_ref().filter(|_| !message.is_sidechain) {
            self.model.clone_from(model);
        }
        if let Some(usage) = message.usage {
            self.add_usage(message.model.as_ref(), usage);
        }
        // A command that the user ran names the work only until they ask for something.
        let is_better = self.title.starts_with(SHELL_ESCAPE) && !message.is_shell_escape();
        if message.is_prompt() && (self.title.is_empty() || is_better) {
            self.title = super::brief::title_of(&message.text());
        }
    }

    fn add_usage(&mut self, model: Option<&String>, usage: Usage) {
        let (input, output) = &mut self.last_turn;
        *input = input.saturating_add(usage.new_input());
        *output = output.saturating_add(usage.output_tokens);
        let mut by_model = std::mem::take(&mut self.usage);
        let total = by_model.entry(model.unwrap_or(&self.model).clone()).or_default();
        *total = total.plus(usage);
        self.set_usage(by_model);
    }

    /// In the place of what its messages count, which lack the subagents' own files.
    pub fn set_usage(&mut self, by_model: UsageByModel) {
        let total = by_model.values().fold(Usage::default(), |total, usage| total.plus(*usage));
        self.input_tokens = total.new_input();
        self.output_tokens = total.output_tokens;
        self.usage = by_model;
    }
}

/// Milliseconds since 1970, from RFC 3339.
pub(super) fn parse_timestamp(text: &str) -> Option<i64> {
    Some(text.parse::<jiff::Timestamp>().ok()?.as_millisecond())
}

/// RFC 3339, from milliseconds since 1970.
pub fn timestamp(millis: i64) -> String {
    jiff::Timestamp::from_millisecond(millis).unwrap_or_default().to_string()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    User,
    Assistant,
    Tool,
    #[serde(alias = "developer")]
    System,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub msg_id: String,
    pub timestamp: String,
    pub role: Role,
    pub content: Vec<Block>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The tool put it there, not the user or the model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_meta: bool,
    /// It is a subagent's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_sidechain: bool,
}

impl Message {
    pub fn is_prompt(&self) -> bool {
        self.role == Role::User && !self.is_meta && !self.is_sidechain
    }

    /// Whether it is a command that the user ran themselves.
    pub fn is_shell_escape(&self) -> bool {
        let is_call = |block: &Block| matches!(block, Block::ToolUse { .. });
        self.role == Role::User && self.content.iter().any(is_call)
    }

    /// Whether it is part of the exchange between the user and the agent that they talk to.
    pub fn is_on_main_line(&self) -> bool {
        !self.is_meta && !self.is_sidechain && self.role != Role::System
    }

    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            Block::Text { text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text { text: String },
    Thinking { text: String },
    Summary { text: String },
    ToolUse { tool_use_id: String, name: String, input: Map<String, Value> },
    ToolResult { tool_use_id: String, content: String, is_error: bool },
}
