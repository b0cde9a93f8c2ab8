//! The arguments of the tools. The model reads the doc comments here, in each tool's schema.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

const DEFAULT_TIMEOUT_SECONDS: u64 = 300;

#[derive(Deserialize, JsonSchema)]
pub struct Named {
    /// The session's name.
    pub session: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Start {
    /// claude, codex, gemini, copilot, opencode, or another of the user's agents.
    pub agent: String,
    pub name: Option<String>,
    /// Its first prompt.
    pub prompt: Option<String>,
    /// A folder in this project.
    pub dir: Option<String>,
    /// Give it a branch and checkout of its own.
    pub worktree: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Prompt {
    pub session: String,
    pub text: String,
    /// For `ask`: the agent, if the session is new.
    pub agent: Option<String>,
    /// 300 if not given.
    pub timeout_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Wait {
    pub session: String,
    /// Wait for this regular expression on its screen instead.
    pub text: Option<String>,
    /// 300 if not given.
    pub timeout_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// Words that must all occur.
    pub query: String,
    /// The id of one of the conversations found, to read the part that matches.
    pub conversation: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Handoff {
    pub session: String,
    pub note: Option<String>,
}

/// A tool's `timeout_seconds` as a request's `timeout_ms`.
pub fn timeout_ms(seconds: Option<u64>) -> Option<u64> {
    Some(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).saturating_mul(1000))
}
