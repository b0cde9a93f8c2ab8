//! The arguments of the tools. The model reads the doc comments here, in each tool's schema.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct Named {
    /// The session's name.
    pub session: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Start {
    /// claude, codex, gemini, copilot, opencode, pi, kilo, qwen, vibe, cline, or another of the
    /// user's agents.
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
    /// How long to wait, 300 if not given. The session works on after that.
    pub timeout_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Wait {
    pub session: String,
    /// Wait for this regular expression on its screen instead.
    pub text: Option<String>,
    /// How long to wait, 300 if not given. The session works on after that.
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
