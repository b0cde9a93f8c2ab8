//! The one model that every tool's conversations are read into. A message is a line of SessionFS's `messages.jsonl`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default)]
pub struct Conversation {
    pub meta: Meta,
    pub messages: Vec<Message>,
}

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
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Input and output since the last prompt.
    pub last_turn: (u64, u64),
    /// The project that its folder was part of, if it was one of our sessions.
    pub project: String,
    /// The session of ours that it was last in, and that session's sandbox and network.
    pub session: String,
    pub sandbox: Option<(crate::config::SandboxKind, crate::config::Network)>,
    /// Keys of the latest records, for a format that repeats them.
    pub recent: Vec<String>,
}

impl Meta {
    pub fn id_of(tool: &str, native: &str) -> String {
        format!(
            "ses_{:.20}",
            uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, format!("{tool}/{native}").as_bytes())
                .simple()
                .to_string()
        )
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Whether it took place in a folder, or in a worktree of a project there.
    pub fn is_within(&self, folder: &std::path::Path) -> bool {
        [&self.project, &self.dir].iter().any(|own| std::path::Path::new(own).starts_with(folder))
    }

    /// Whether this is the first sight of `key`.
    pub fn is_new(&mut self, key: String) -> bool {
        let is_new = !self.recent.contains(&key);
        self.recent.extend(is_new.then_some(key));
        self.recent.drain(..self.recent.len().saturating_sub(100));
        is_new
    }

    /// Counts a message in, and gives it its id and, if it has none, a time.
    pub fn admit(&mut self, message: &mut Message) {
        let time = message
            .timestamp
            .parse::<jiff::Timestamp>()
            .map_or(self.updated.max(self.created), |time| time.as_millisecond());
        (message.msg_id, message.timestamp) = (format!("m{}", self.messages), timestamp(time));
        (self.created, self.updated, self.messages) = (
            if self.created == 0 { time } else { self.created },
            self.updated.max(time),
            self.messages + 1,
        );
        if message.is_prompt() {
            self.last_turn = (0, 0);
        }
        if let Some(usage) = &message.usage {
            self.last_turn = (
                self.last_turn.0.saturating_add(usage.input_tokens),
                self.last_turn.1.saturating_add(usage.output_tokens),
            );
            self.input_tokens = self
                .input_tokens
                .saturating_add(usage.input_tokens)
                .saturating_add(usage.cache_write_tokens);
            self.output_tokens = self.output_tokens.saturating_add(usage.output_tokens);
        }
        if let Some(model) = &message.model {
            self.model.clone_from(model);
        }
        if self.title.is_empty() && message.is_prompt() {
            self.title = super::brief::title_of(&message.text());
        }
    }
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_sidechain: bool,
}

impl Message {
    pub fn is_prompt(&self) -> bool {
        self.role == Role::User && !self.is_meta && !self.is_sidechain
    }

    pub fn text(&self) -> String {
        self.content
            .iter()
            .filter_map(
                |block| if let Block::Text { text } = block { Some(text.as_str()) } else { None },
            )
            .collect::<Vec<_>>()
            .join("\n")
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}
