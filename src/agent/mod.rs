//! Agents as data: how each is launched and resumed, and how its state is read.
//!
//! Nothing here knows a particular agent, apart from the formats of [`headless`] output. The rest
//! is in `assets/agents/`, and in the user's own files.

mod account;
mod catalog;
mod conversation;
pub mod dialog;
mod extras;
pub mod headless;
mod hooks;
mod input;
mod launch;
mod marks;
mod meters;
mod model;
pub mod openai;
mod own_settings;
mod own_worktree;
mod pattern;
mod rules;
mod seed;
mod team;
mod tracker;
mod transcripts;
mod trust;
mod version;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use crate::conversation::readers::Reader;
use crate::sandbox;
pub use catalog::{Catalog, CatalogError};
pub use conversation::{ConversationRef, ConversationStart};
pub use extras::Extras;
pub use input::{InputRules, Mention};
pub use launch::{FirstPrompt, Invocation, Launch, OWN_PROGRAM, check_interpreter};
pub use meters::Meters;
pub use own_settings::Surroundings;
pub use own_worktree::run_in;
use pattern::Pattern;
pub use rules::{Composer, ScreenView, State, is_usage_limit};
pub use seed::{SeedRequest, Seeded};
pub use team::{RulesFiles, TeamRequest};
pub use tracker::{Evidence, Progress, Tracker};
pub use trust::{Spec as TrustSpec, Verdict};

/// One file of `assets/agents/`, with all that it inherits. The default one stands for a plain
/// program: it runs its arguments as they are.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// The agent whose keys it starts from. One that has this is a *preset*.
    extends: Option<String>,
    pub title: String,
    pub install: String,
    /// The versions of its program that the rest of its file was tested with.
    pub tested: Vec<String>,
    /// Where no agent is named, it is taken only if no agent without this is installed.
    pub fallback: bool,
    /// An interactive shell. With no `command`, it is the user's own.
    pub shell: bool,
    command: Vec<String>,
    /// Added to the command, so that a user's file can add flags without repeating it.
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// The arguments that carry a first prompt.
    prompt: Vec<String>,
    model: model::Spec,
    /// Matches its program's path, when it is typed into a shell. It is not inherited.
    recognize: Option<Pattern>,
    /// It looks busy while it starts.
    busy_at_start: bool,
    /// Its first group, in the terminal's title, says what the conversation is about.
    topic: Option<Pattern>,
    /// The variables that it sets for the programs that it runs.
    marks: Vec<String>,
    /// Paths in a project whose content it runs as soon as it starts.
    runs_at_start: Vec<String>,
    /// Other names in a project whose content it may run.
    runs_later: Vec<String>,
    reader: Option<Reader>,
    transcripts: Vec<transcripts::Place>,
    /// The name under which its conversations are kept. The catalog works it out.
    #[serde(skip)]
    tool: Option<String>,
    conversation: conversation::Spec,
    hooks: hooks::Spec,
    pub meters: meters::Spec,
    pub trust: Option<trust::Spec>,
    rules: Vec<rules::Rule>,
    dialogs: Vec<dialog::Form>,
    /// Matches the screen after a turn that has ended in an error. Its first group says why.
    failure: Option<Pattern>,
    composer: Option<rules::InputBox>,
    pub input: Arc<InputRules>,
    pub sandbox: sandbox::Needs,
    /// A line of its file, or of a parent's, that was skipped.
    #[serde(skip)]
    pub mistake: Option<String>,
    pub headless: Option<headless::Spec>,
    /// Without it, the agent is given neither text nor tools of the team's.
    pub team: Option<team::Spec>,
    own_settings: own_settings::Spec,
}

impl Agent {
    /// It has an interface of its own to launch.
    pub fn is_interactive(&self) -> bool {
        self.headless.as_ref().is_none_or(|spec| !spec.only)
    }

    /// It only describes a tool whose conversations we read, and nothing to launch.
    fn is_only_read(&self) -> bool {
        self.command.is_empty() && !self.shell && !self.transcripts.is_empty()
    }

    /// Its state can be told from its screen or its hooks.
    fn has_rules(&self) -> bool {
        !self.rules.is_empty() || self.hooks.events.values().any(|event| event.state.is_some())
    }
}

/// The path at which a session's own program sees the session's channel.
pub fn channel_inside(session_dir: &Path, sandboxed: bool) -> PathBuf {
    if sandboxed { sandbox::CHANNEL.into() } else { sandbox::channel(session_dir) }
}
