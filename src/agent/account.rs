//! Which account an agent runs in: the variables that move its folders, and where they lead.

use std::path::{Path, PathBuf};

use super::Agent;
use crate::base::Environment;
use crate::base::files::expand_home;
use crate::conversation::ToolHome;
use crate::sandbox::MovedFolders;

/// The folders in a home that a variable moves for every program.
const COMMON_FOLDERS: [(&str, &str); 4] = [
    ("", "HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".local/state", "XDG_STATE_HOME"),
];

impl Agent {
    /// A home with the agent's own variables, which may point it to another account.
    pub(super) fn as_it_sees(&self, home: &ToolHome) -> ToolHome {
        let mut home = home.clone();
        if let ToolHome::User(env) = &mut home {
            self.set_variables(env, false);
        }
        home
    }

    /// Sets the variables of its `env` table. A sandbox is given the agent's folders at their usual
    /// places, so there the variables that move them are left out.
    pub fn set_variables(&self, env: &mut Environment, sandboxed: bool) {
        let home = env.home();
        for (name, value) in &self.env {
            if !self.folder_variables().contains(&name.as_str()) {
                env.set(name, value);
            } else if !sandboxed {
                env.set(name, expand_home(value, &home));
            }
        }
    }

    /// The variables that can move its folders. There are none if we know of no folder of its.
    pub fn folder_variables(&self) -> Vec<&str> {
        let own = self.transcripts.iter().map(|place| place.home_variable.as_str());
        let mut names: Vec<&str> = own.chain([self.conversation.home_variable.as_str()]).collect();
        names.retain(|name| !name.is_empty());
        if !names.is_empty() || !self.transcripts.is_empty() || self.sandbox.has_files() {
            names.extend(COMMON_FOLDERS.map(|(_, variable)| variable));
        }
        names
    }

    /// Where the user's own files for this agent are.
    pub fn moved_folders(&self, home: &ToolHome) -> MovedFolders {
        let mut moved = MovedFolders::default();
        let (ToolHome::User(env) | ToolHome::Wrapped(env)) = self.as_it_sees(home) else {
            return moved;
        };
        let folder_in = |variable: &str| -> Option<PathBuf> {
            Some(expand_home(env.get(variable).filter(|value| !value.is_empty())?, &env.home()))
        };
        for (usual, variable) in COMMON_FOLDERS {
            if let Some(actual) = folder_in(variable) {
                moved.insert(usual, actual);
            }
        }
        let spec = &self.conversation;
        if let Some(actual) = folder_in(&spec.home_variable) {
            for file in &spec.home_files {
                moved.insert(file, actual.join(Path::new(file).file_name().unwrap_or_default()));
            }
            moved.insert(spec.home.trim_start_matches('~').trim_start_matches('/'), actual);
        }
        moved
    }
}
