//! Every agent's definition: the built-in ones, and the user's files over them.

mod files;
#[cfg(test)]
pub(super) mod tests;

use std::collections::BTreeMap;

use super::{Agent, OWN_PROGRAM, marks};
use crate::base::Environment;
use crate::base::ids::AgentName;
use crate::base::text::printable;
use crate::config::{Paths, Problems};
use crate::conversation::{Meta, Source, ToolHome};
use files::{Files, ProtectiveLists};

const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CatalogError {
    #[error("no agent is named `{name}`; there are {}", known.join(", "))]
    Unknown { name: String, known: Vec<String> },
    /// It has a file, but no definition can be made of that.
    #[error("{name}.toml: {reason}")]
    Unusable { name: AgentName, reason: String },
    #[error("no agent is installed; `agents doctor` tells how to get one")]
    NoneInstalled,
}

#[derive(Debug, Default, PartialEq)]
pub struct Catalog {
    /// Also those of tools that are only read.
    definitions: BTreeMap<AgentName, Agent>,
    unusable: BTreeMap<AgentName, CatalogError>,
    protective: ProtectiveLists,
    pub problems: Problems,
}

impl Catalog {
    pub fn load(paths: &Paths) -> Catalog {
        let mut catalog = Catalog::default();
        let files = Files::read(paths, &mut catalog.problems);
        for name in files.names() {
            match files.definition(name) {
                Ok(agent) => {
                    if let Some(problem) = files::capture_problem(&agent) {
                        catalog.problems.push(format!("{name}.toml: {problem}"));
                    }
                    catalog.definitions.insert(name.into(), agent);
                }
                Err(reason) => {
                    let error = CatalogError::Unusable { name: name.into(), reason };
                    catalog.problems.push(error.to_string());
                    catalog.unusable.insert(name.into(), error);
                }
            }
        }
        catalog.protective = files.protective_lists();
        catalog
    }

    /// The agents that can be launched, by name, with the fallbacks last.
    pub fn iter(&self) -> impl Iterator<Item = (&AgentName, &Agent)> {
        let all = || self.definitions.iter().filter(|(_, agent)| !agent.is_only_read());
        all().filter(|(_, agent)| !agent.fallback).chain(all().filter(|(_, agent)| agent.fallback))
    }

    pub fn get(&self, name: &str) -> Option<&Agent> {
        self.definitions.get(name).filter(|agent| !agent.is_only_read())
    }

    pub fn require(&self, name: &str) -> Result<&Agent, CatalogError> {
        if let Some(error) = self.unusable.get(name) {
            return Err(error.clone());
        }
        self.get(name).ok_or_else(|| CatalogError::Unknown {
            name: printable(name, MAX_NAME_CHARS),
            known: self.iter().map(|(name, _)| name.to_string()).collect(),
        })
    }

    /// Every definition, with presets last, so that one is never chosen in the place of its parent.
    fn presets_last(&self) -> impl Iterator<Item = (&AgentName, &Agent)> {
        let all = || self.definitions.iter();
        let presets = all().filter(|(_, agent)| agent.extends.is_some());
        all().filter(|(_, agent)| agent.extends.is_none()).chain(presets)
    }

    /// The first agent that is installed and passes `filter`, with the fallbacks last.
    pub fn first_installed(
        &self,
        env: &Environment,
        filter: impl Fn(&Agent) -> bool,
    ) -> Result<&AgentName, CatalogError> {
        let is_candidate = |agent: &Agent| {
            // Our own client for an endpoint is always there, so it says nothing about the user.
            let is_ours = agent.program(env).as_deref() == Some(OWN_PROGRAM);
            !agent.shell && !is_ours && filter(agent) && agent.is_installed(env, "/".as_ref())
        };
        let candidates = self.presets_last().filter(|(_, agent)| is_candidate(agent));
        let found = candidates.min_by_key(|(_, agent)| agent.fallback);
        found.map(|(name, _)| name).ok_or(CatalogError::NoneInstalled)
    }

    /// The agent whose program has this path.
    pub(super) fn recognize(&self, program: &str) -> Option<&AgentName> {
        let matches = |agent: &Agent| {
            let pattern = agent.recognize.as_ref().filter(|_| !agent.is_only_read());
            pattern.is_some_and(|pattern| pattern.is_match(program))
        };
        self.presets_last().find(|(_, agent)| matches(agent)).map(|(name, _)| name)
    }

    /// A caller's environment, less the marks of whatever it runs in.
    pub fn without_marks(&self, mut env: Environment) -> Environment {
        marks::remove(&mut env, &self.protective.marks);
        env
    }

    /// The paths in a project whose content some agent runs as soon as it starts.
    pub fn runs_at_start(&self) -> &[String] {
        &self.protective.runs_at_start
    }

    /// The names of files and folders, at any depth, whose content some agent may run.
    pub fn runs_later(&self) -> &[String] {
        &self.protective.runs_later
    }

    /// The name under which an agent's conversations are kept. `None` if they cannot be read.
    pub fn tool_of(&self, agent: &str) -> Option<&str> {
        self.definitions.get(agent)?.tool.as_deref()
    }

    /// Whether an agent can go on with a conversation of `tool` in that tool's own format.
    pub fn resumes_natively(&self, agent: &str, tool: &str) -> bool {
        self.tool_of(agent) == Some(tool)
    }

    /// The agent to go on with a conversation: the one that it last ran in, else its tool.
    pub fn agent_for(&self, meta: &Meta) -> Option<&AgentName> {
        let last = meta.agent.as_ref().map(AgentName::as_str);
        last.into_iter().chain([meta.tool.as_str()]).find_map(|wanted| {
            let (name, agent) = self.definitions.get_key_value(wanted)?;
            (!agent.shell && !agent.is_only_read()).then_some(name)
        })
    }

    /// The folders of one agent's transcripts. This touches the disk.
    pub fn transcript_sources(&self, agent: &str, home: &ToolHome) -> Vec<Source> {
        self.definitions.get(agent).map(|agent| agent.sources(home)).unwrap_or_default()
    }

    /// The folders of all tools' transcripts in the user's home, each once. This touches the disk.
    pub fn all_transcript_sources(&self, env: &Environment) -> Vec<Source> {
        let home = ToolHome::User(env.clone());
        let mut sources: Vec<Source> = Vec::new();
        for source in self.presets_last().flat_map(|(_, agent)| agent.sources_with_archives(&home))
        {
            if !sources.iter().any(|earlier| earlier.is_same_as(&source)) {
                sources.push(source);
            }
        }
        sources
    }
}
