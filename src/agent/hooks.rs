//! Hooks for one launch: the files that add them, and the meaning of their events.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{State, channel_inside};
use crate::base::Environment;
use crate::base::text::printable;
use crate::sandbox::channel;

const PIPE_VARIABLE: &str = "AGENTS_HOOKS";
/// Holds the values that our variables had before, for a session that is started from
/// inside this one.
const REPLACED_VARIABLE: &str = "AGENTS_HOOKS_REPLACED";
/// In the session's channel, which a sandbox can only read.
const PLUGIN_FOLDER: &str = "plugin";
const MAX_TEXT_CHARS: usize = 200;

/// What each variable held before we set it. `None` if it was not set.
type Replaced = BTreeMap<String, Option<String>>;

/// The `[hooks]` table of an agent's file.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    args: Vec<String>,
    /// `{before}` in a value is what the variable held. Without it, a variable that the user has
    /// set is left alone.
    env: BTreeMap<String, String>,
    /// Written under `{plugin}`.
    files: BTreeMap<String, String>,
    /// A file of the agent's own that ours would take the place of. If it exists, there are no hooks.
    would_hide: Option<PathBuf>,
    pub events: BTreeMap<String, Event>,
}

/// What an event says. The texts are JSON pointers into its payload.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Event {
    pub state: Option<State>,
    /// Until this has come, the agent is still starting, however it looks.
    pub ready: bool,
    /// The screen may go on looking idle for seconds after this has begun a turn.
    pub screen_lags: bool,
    /// It comes again and again while its state lasts, which the screen need not show.
    pub repeats: bool,
    pub id: String,
    pub reason: String,
    pub activity: String,
    /// The folder that the agent works in.
    pub dir: String,
    /// A command that it may ask about next.
    pub command: String,
    /// Its dialog has had an answer.
    pub answered: bool,
    /// An error of the turn. The next event that has a `state` and no error takes it back.
    pub failure: String,
}

/// As it is, and so not safe to show.
pub fn raw_text_at<'a>(payload: &'a Value, pointer: &str) -> Option<&'a str> {
    payload.pointer(pointer)?.as_str()
}

pub fn text_at(payload: &Value, pointer: &str) -> Option<String> {
    Some(printable(raw_text_at(payload, pointer)?.trim(), MAX_TEXT_CHARS))
}

impl Spec {
    /// Writes the files and sets the variables. Returns the arguments.
    pub fn install(
        &self,
        env: &mut Environment,
        session_dir: &Path,
        sandboxed: bool,
    ) -> Result<Vec<String>> {
        if let Some(file) = self.would_hide.as_ref().filter(|file| file.exists()) {
            bail!("they would take the place of {}", file.display());
        }
        write_files(&self.files, &channel(session_dir).join(PLUGIN_FOLDER))?;
        let channel = channel_inside(session_dir, sandboxed);
        let plugin = channel.join(PLUGIN_FOLDER);
        let plugin = plugin.to_string_lossy();
        self.set_variables(env, &plugin);
        if !self.events.is_empty() {
            env.set(PIPE_VARIABLE, channel.join("hooks"));
        }
        Ok(self.args.iter().map(|arg| arg.replace("{plugin}", &plugin)).collect())
    }

    fn set_variables(&self, env: &mut Environment, plugin: &str) {
        for (name, template) in &self.env {
            let before = env.get(name);
            if before.is_some() && !template.contains("{before}") {
                continue;
            }
            let value = template
                .replace("{plugin}", plugin)
                .replace("{before}", before.unwrap_or_default());
            // An empty entry in a search path would stand for the project's folder.
            let value =
                if before.is_none_or(str::is_empty) { value.trim_matches(':') } else { &value };
            set_for_this_session(env, name, value.trim());
        }
    }
}

/// `files` has each one's content by its path in `folder`.
pub(super) fn write_files(files: &BTreeMap<String, String>, folder: &Path) -> Result<()> {
    for (name, content) in files {
        let mut parts = Path::new(name).components();
        let is_inside = parts.all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_inside, "the file `{name}` is outside its folder");
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, content)?;
    }
    Ok(())
}

fn replaced_in(env: &Environment) -> Replaced {
    serde_json::from_str(env.get(REPLACED_VARIABLE).unwrap_or_default()).unwrap_or_default()
}

/// Sets a variable that a session which is started from inside this one does not inherit.
pub fn set_for_this_session(env: &mut Environment, name: &str, value: &str) {
    let mut replaced = replaced_in(env);
    replaced.entry(name.into()).or_insert(env.get(name).map(String::from));
    env.set(name, value);
    env.set(REPLACED_VARIABLE, Value::from_iter(replaced).to_string());
}

/// Takes out the hooks of the session that a caller runs in.
pub fn remove_outer(env: &mut Environment) {
    for (name, before) in replaced_in(env) {
        match before {
            Some(value) => env.set(&name, value),
            None => env.remove(&name),
        }
    }
    env.remove(REPLACED_VARIABLE);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_path_keeps_the_users_entries_and_gains_no_empty_one() {
        let spec: Spec = toml::from_str("env.LIBS = '{plugin}:{before}'").unwrap();
        for (before, after) in [(None, "/p"), (Some(""), "/p"), (Some("/a:/b"), "/p:/a:/b")] {
            let mut env = Environment::default();
            if let Some(before) = before {
                env.set("LIBS", before);
            }
            spec.set_variables(&mut env, "/p");
            assert_eq!(env.get("LIBS"), Some(after));
        }
    }

    #[test]
    fn hooks_that_would_hide_a_file_of_the_agents_are_left_out() {
        let dir = tempfile::tempdir().unwrap();
        let own = dir.path().join("defaults.json");
        let table = format!("env.DEFAULTS = '{{plugin}}'\nwould_hide = {own:?}");
        let spec: Spec = toml::from_str(&table).unwrap();
        let sets_variable = || {
            let mut env = Environment::default();
            (spec.install(&mut env, dir.path(), false).is_ok(), env.contains("DEFAULTS"))
        };
        assert_eq!(sets_variable(), (true, true));
        std::fs::write(&own, "{}").unwrap();
        assert_eq!(sets_variable(), (false, false));
    }
}
