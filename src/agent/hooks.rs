//! Hooks for one launch: the files that add them, kept in the session's folder, and the meaning of their events.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::State;
use crate::base::Environment;
use crate::base::text::printable;
use crate::sandbox::channel;

const PIPE_VARIABLE: &str = "AGENTS_HOOKS";
/// Holds the values that the hooks' variables had before, for a session that is started from inside this one.
const OUTER_VARIABLE: &str = "AGENTS_HOOKS_REPLACED";

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    args: Vec<String>,
    /// `{before}` in a value is what the variable held. Without it, a variable that the user has set is left alone.
    env: BTreeMap<String, String>,
    /// Written under `{plugin}`.
    files: BTreeMap<String, String>,
    pub events: BTreeMap<String, Event>,
}

/// What an event says. The texts are JSON pointers into its payload.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Event {
    pub state: Option<State>,
    /// Until this has come, the agent is still starting, however it looks.
    pub ready: bool,
    pub id: String,
    pub reason: String,
    pub activity: String,
}

pub fn text_at(payload: &Value, pointer: &str) -> Option<String> {
    Some(printable(payload.pointer(pointer)?.as_str()?.trim(), 200))
}

impl Spec {
    /// Writes the files and sets the variables. Returns the arguments.
    pub fn install(
        &self,
        env: &mut Environment,
        session_dir: &Path,
        sandboxed: bool,
    ) -> Result<Vec<String>> {
        let (plugin, seen) = (
            channel(session_dir).join("plugin"),
            if sandboxed { crate::sandbox::CHANNEL.into() } else { channel(session_dir) },
        );
        let fill = |text: &str| text.replace("{plugin}", &seen.join("plugin").to_string_lossy());
        for (name, content) in &self.files {
            ensure!(
                Path::new(name).components().all(|part| matches!(part, Component::Normal(_))),
                "the hook file `{name}` is outside its folder"
            );
            let path = plugin.join(name);
            std::fs::create_dir_all(path.parent().unwrap_or(&plugin))?;
            std::fs::write(path, content)?;
        }
        let mut replaced = BTreeMap::new();
        for (name, value) in &self.env {
            let before = env.get(name).map(String::from);
            if before.is_none() || value.contains("{before}") {
                env.set(
                    name,
                    fill(value).replace("{before}", before.as_deref().unwrap_or_default()).trim(),
                );
                replaced.insert(name, before);
            }
        }
        if !replaced.is_empty() {
            env.set(OUTER_VARIABLE, serde_json::to_string(&replaced)?);
        }
        if !self.events.is_empty() {
            env.set(PIPE_VARIABLE, seen.join("hooks"));
        }
        Ok(self.args.iter().map(|arg| fill(arg)).collect())
    }
}

/// Takes out the hooks of the session that a caller runs in.
pub fn remove_outer(env: &mut Environment) {
    let replaced: Option<BTreeMap<String, Option<String>>> =
        env.get(OUTER_VARIABLE).and_then(|json| serde_json::from_str(json).ok());
    for (name, before) in replaced.unwrap_or_default() {
        match before {
            Some(value) => env.set(&name, value),
            None => env.remove(&name),
        }
    }
    env.remove(OUTER_VARIABLE);
}
