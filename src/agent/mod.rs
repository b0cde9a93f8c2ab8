//! Agents as data: how each is launched and resumed, and how its state is read.

mod conversation;
pub mod headless;
mod hooks;
mod launch;
mod marks;
pub mod openai;
mod rules;
mod tracker;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use serde::Deserialize;

use crate::base::Environment;
use crate::base::text::printable;
use crate::config::{Library, Paths, Problems};
pub use conversation::Conversation;
pub use launch::{Beginning, Invocation, OWN_PROGRAM, check_interpreter};
pub use marks::without_marks;
use rules::Pattern;
pub use rules::{Composer, Sight, State};
pub use tracker::{Progress, Tracker};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/agents");

/// One file of `assets/agents/`. The default one runs its arguments as they are.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    pub title: String,
    pub install: String,
    /// An interactive shell. With no `command`, it is the user's own.
    pub shell: bool,
    command: Vec<String>,
    /// Added to the command, so that a user's file can add flags without repeating it.
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// The arguments that carry a first prompt.
    prompt: Vec<String>,
    /// Matches its program's path, when it is typed into a shell.
    recognize: Option<Pattern>,
    /// It looks busy while it starts.
    busy_at_start: bool,
    /// Its first group, in the terminal's title, says what the conversation is about.
    topic: Option<Pattern>,
    conversation: conversation::Spec,
    hooks: hooks::Spec,
    rules: Vec<rules::Rule>,
    composer: Option<rules::InputBox>,
    pub sandbox: crate::sandbox::Needs,
    pub headless: Option<headless::Spec>,
}

impl Agent {
    /// It has an interface of its own to launch.
    pub fn is_interactive(&self) -> bool {
        self.headless.as_ref().is_none_or(|spec| !spec.only)
    }

    /// Its own folder, relative to the home, and the variable that moves it.
    pub fn home(&self) -> (&str, &str) {
        (self.conversation.home.trim_start_matches("~/"), &self.conversation.home_variable)
    }

    /// Checks that the agent has stored the conversation. `env` has the home to look in.
    pub fn confirm(&self, conversation: &mut Conversation, env: &Environment) {
        self.conversation.confirm(conversation, env);
    }

    fn has_rules(&self) -> bool {
        !self.rules.is_empty() || self.hooks.events.values().any(|event| event.state.is_some())
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Catalog {
    agents: BTreeMap<String, Agent>,
    pub problems: Problems,
}

impl Catalog {
    pub fn load(paths: &Paths) -> Catalog {
        let library = Library { built_in: &BUILT_IN, user: paths.config.join("agents") };
        let mut problems = Vec::new();
        let agents = library
            .names()
            .into_iter()
            .filter_map(|name| library.load(&name, &mut problems).map(|agent| (name, agent)))
            .collect();
        Catalog { agents, problems }
    }

    pub fn get(&self, name: &str) -> Option<&Agent> {
        self.agents.get(name)
    }

    pub fn require(&self, name: &str) -> Result<&Agent> {
        self.get(name).with_context(|| {
            let known: Vec<&str> = self.iter().map(|(name, _)| name).collect();
            format!("no agent is named `{}`; there are {}", printable(name, 64), known.join(", "))
        })
    }

    /// The first agent that is installed and suits.
    pub fn first_installed(
        &self,
        env: &Environment,
        suits: impl Fn(&Agent) -> bool,
    ) -> Result<&str> {
        // Our own client for an endpoint is always there, so it is no sign of what the user has.
        let is_candidate = |agent: &Agent| {
            !agent.shell && agent.program(env).as_deref() != Some(OWN_PROGRAM) && suits(agent)
        };
        let found = self
            .iter()
            .find(|(_, agent)| is_candidate(agent) && agent.is_installed(env, "/".as_ref()));
        Ok(found.context("no agent is installed; `agents doctor` tells how to get one")?.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Agent)> {
        self.agents.iter().map(|(name, agent)| (name.as_str(), agent))
    }
}
