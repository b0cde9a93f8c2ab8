//! Makes definitions of the agents' files: lays the user's over the built-in ones, and follows
//! `extends` and `reader`.

use std::collections::{BTreeMap, BTreeSet};

use include_dir::{Dir, include_dir};
use toml::{Table, Value};

use super::MAX_NAME_CHARS;
use crate::agent::Agent;
use crate::base::text::printable;
use crate::config::{Library, Paths, Problems, merge};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/agents");

/// The lists that protect the user. Each is the union over all files, built-in ones included, so
/// that no file can take an entry away by a mistake or by replacing a list.
#[derive(Debug, Default, PartialEq)]
pub(super) struct ProtectiveLists {
    pub marks: Vec<String>,
    pub runs_at_start: Vec<String>,
    pub runs_later: Vec<String>,
}

#[derive(Default)]
pub(super) struct Files {
    /// The valid keys of each name's files: the built-in one first, then the user's.
    layers: BTreeMap<String, Vec<Table>>,
    /// The first in each of the user's files that has any.
    mistakes: BTreeMap<String, String>,
}

fn is_built_in(name: &str) -> bool {
    BUILT_IN.contains(format!("{name}.toml"))
}

impl Files {
    pub fn read(paths: &Paths, problems: &mut Problems) -> Files {
        let library = Library { built_in: &BUILT_IN, user: paths.config.join("agents") };
        let mut files = Files::default();
        for name in library.names() {
            let earlier_problems = problems.len();
            let layers = library.layers::<Agent>(&name, problems);
            if let Some(mistake) = problems.get(earlier_problems) {
                files.mistakes.insert(name.clone(), mistake.clone());
            }
            if !layers.is_empty() {
                files.layers.insert(name, layers);
            }
        }
        files
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.layers.keys().map(String::as_str)
    }

    /// A key as the name's own files give it, with nothing inherited.
    fn own_value(&self, name: &str, key: &str) -> Option<&Value> {
        self.layers.get(name)?.iter().rev().find_map(|layer| layer.get(key))
    }

    /// The name, then its parent, and so on.
    fn lineage<'a>(&'a self, name: &'a str) -> Result<Vec<&'a str>, String> {
        let mut lineage = vec![name];
        let mut child = name;
        while let Some(wanted) = self.own_value(child, "extends").and_then(Value::as_str) {
            let Some((parent, _)) = self.layers.get_key_value(&wanted.to_lowercase()) else {
                let wanted = printable(wanted, MAX_NAME_CHARS);
                return Err(format!("`{child}` extends `{wanted}`, but no agent has that name"));
            };
            // A user's file of a built-in name lies over the built-in one in any case.
            if parent == child && is_built_in(child) {
                break;
            }
            if lineage.contains(&parent.as_str()) {
                let circle = lineage.join(" extends ");
                return Err(format!("`extends` goes in a circle: {circle} extends {parent}"));
            }
            lineage.push(parent);
            child = parent;
        }
        Ok(lineage)
    }

    /// All the keys of a lineage, each from the nearest file that has it.
    fn inherit(&self, lineage: &[&str]) -> Result<Agent, String> {
        let mut keys = Table::new();
        for name in lineage.iter().rev() {
            // A program that is typed into a shell is the parent, not each of its presets.
            keys.remove("recognize");
            keys = self.layers[*name].iter().cloned().fold(keys, merge);
        }
        if lineage.len() == 1 {
            keys.remove("extends");
        }
        keys.try_into().map_err(|error: toml::de::Error| error.message().into())
    }

    /// The whole definition of a name, or why there is none.
    pub fn definition(&self, name: &str) -> Result<Agent, String> {
        let lineage = self.lineage(name)?;
        let mut agent = self.inherit(&lineage)?;
        agent.mistake = lineage.iter().find_map(|name| self.mistakes.get(*name)).cloned();
        if !agent.transcripts.is_empty() {
            agent.tool = self.tool_in(&lineage).map(String::from);
            return Ok(agent);
        }
        // With a reader and no places of its own, it is that tool under another name.
        let reader = lineage.iter().find_map(|name| self.own_value(name, "reader")?.as_str());
        if let Some(tool) = reader.filter(|tool| is_built_in(tool)) {
            let original = self.inherit(&[tool])?;
            agent.tool = Some(tool.into());
            agent.transcripts = original.transcripts;
            if agent.conversation.home.is_empty() {
                agent.conversation.home = original.conversation.home;
                agent.conversation.home_variable = original.conversation.home_variable;
                agent.conversation.home_files = original.conversation.home_files;
            }
        }
        Ok(agent)
    }

    /// A conversation's id is made from its tool's name, so a preset must share its parent's. That
    /// is the nearest built-in name with transcripts, else the furthest name that has any.
    fn tool_in<'a>(&self, lineage: &[&'a str]) -> Option<&'a str> {
        let has_places = |name: &&str| self.own_value(name, "transcripts").is_some();
        let tools = || lineage.iter().copied().filter(has_places);
        tools().find(|name| is_built_in(name)).or_else(|| tools().next_back())
    }

    pub fn protective_lists(&self) -> ProtectiveLists {
        let runs_at_start = self.union("runs_at_start");
        // A change is flagged by any one part of its path, so a longer path counts by its first.
        let paths = &runs_at_start | &self.union("runs_later");
        let runs_later = paths.into_iter().filter_map(|path| path.split('/').next()).collect();
        let owned = |names: BTreeSet<&str>| names.into_iter().map(String::from).collect();
        ProtectiveLists {
            marks: owned(self.union("marks")),
            runs_later: owned(runs_later),
            runs_at_start: owned(runs_at_start),
        }
    }

    /// The entries of one list in all files.
    fn union(&self, key: &str) -> BTreeSet<&str> {
        let lists = self.layers.values().flatten().filter_map(|layer| layer.get(key)?.as_array());
        let entries = lists.flatten().filter_map(Value::as_str);
        let entries = entries.map(|entry| entry.trim_start_matches("./").trim_matches('/'));
        entries.filter(|entry| !entry.is_empty()).collect()
    }
}

/// Why a definition that asks for capture cannot have it.
pub(super) fn capture_problem(agent: &Agent) -> Option<&'static str> {
    match agent.reader {
        Some(_) if agent.tool.is_none() => {
            Some("this `reader` needs `[[transcripts]]`, which says where the files are")
        }
        None if agent.transcripts.iter().any(|place| place.reader.is_none()) => {
            Some("`[[transcripts]]` needs a `reader`, which names the files' format")
        }
        _ => None,
    }
}
