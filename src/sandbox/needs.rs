//! What an agent needs in a sandbox, as its file says.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The `[sandbox]` table of an agent's file. Paths are relative to the home.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Needs {
    /// Its full-permission flags.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The variables that go in. Those that hold a URL also name a host to allow.
    pub variables: Vec<String>,
    pub hosts: Vec<String>,
    pub(super) providers: BTreeMap<String, Provider>,
    /// Files are copied in, and folders mounted read-only.
    pub(super) preferences: Vec<String>,
    /// The whole paths of the settings that an administrator makes for every user.
    pub(super) system_settings: Vec<String>,
    /// Its settings in a project, relative to the checkout.
    pub project_settings: Vec<String>,
    /// The keys in its settings that hold a command, besides `command` and `args`.
    pub(super) command_keys: Vec<String>,
    /// JSON files that are copied in, and whose tokens are kept the same inside and outside.
    pub(super) logins: Vec<String>,
    /// What a shared home mounts instead.
    pub(super) folders: Vec<String>,
    /// Where its installer keeps its programs. Every bubblewrap sandbox sees these, read-only.
    pub tools: Vec<String>,
    /// For a JSON file among the preferences, the key of its table of projects by path.
    /// The copy keeps only the entries of the sandbox's own project.
    pub project_tables: BTreeMap<String, String>,
}

/// One way for an agent to reach a model, such as a cloud or a plan. A *sign* is the name of a
/// variable that is set, or a key or a value in the agent's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// It is in use if there is any of these signs, or if none is listed.
    pub when: Vec<String>,
    pub variables: Vec<String>,
    /// `{NAME}` stands for the value of a variable, and `{A|B}` for the first that is set.
    pub hosts: Vec<String>,
    /// It has a login if any of these signs, or paths that begin with `~`, is in the sandbox.
    pub login: Vec<String>,
    /// What to do if it has none.
    pub advice: String,
}

impl Needs {
    /// Whether a key in the agent's settings holds a command, or its arguments.
    pub(super) fn is_command(&self, key: &str) -> bool {
        matches!(key, "command" | "args") || self.command_keys.iter().any(|known| known == key)
    }

    pub fn has_files(&self) -> bool {
        !(self.preferences.is_empty() && self.logins.is_empty() && self.folders.is_empty())
    }
}
