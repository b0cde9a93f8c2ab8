//! Where a tool keeps its own files: its transcripts, and the folders that variables can move.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::Agent;
use crate::base::Environment;
use crate::base::files::expand_home;
use crate::conversation::readers::Reader;
use crate::conversation::{FilePattern, Source, ToolHome};

/// The folders in a home that a variable moves for every program.
const XDG_FOLDERS: [(&str, &str); 3] = [
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".local/state", "XDG_STATE_HOME"),
];

/// One `[[transcripts]]` table.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    /// The folder that `folder` is in, and the variable that moves it. Without `home`, both are
    /// those of the `[conversation]` table.
    home: Option<String>,
    #[serde(default)]
    home_variable: String,
    #[serde(default)]
    folder: String,
    files: FilePattern,
    /// For a tool that has several formats.
    pub reader: Option<Reader>,
}

impl Agent {
    /// The folders of its transcripts in this home.
    pub(super) fn sources(&self, home: &ToolHome) -> Vec<Source> {
        let Some(tool) = &self.tool else { return Vec::new() };
        let home = self.as_it_sees(home);
        let source = |place: &Place| {
            let reader = place.reader.or(self.reader)?;
            let base = match &place.home {
                Some(usual) => home.folder(usual, &place.home_variable),
                None => self.conversation.folder(&home),
            };
            Some(Source::new(tool, reader, &home, base.join(&place.folder), place.files.clone()))
        };
        self.transcripts.iter().filter_map(source).collect()
    }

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
    pub(super) fn set_variables(&self, env: &mut Environment, sandboxed: bool) {
        let home = env.home();
        for (name, value) in &self.env {
            if !self.moves_its_folders(name) {
                env.set(name, value);
            } else if !sandboxed {
                env.set(name, expand_home(value, &home));
            }
        }
    }

    fn moves_its_folders(&self, variable: &str) -> bool {
        self.conversation.home_variable == variable
            || self.transcripts.iter().any(|place| place.home_variable == variable)
    }

    /// Where its folders really are, by their usual paths in the home, if a variable of the user's
    /// or of its own has moved them.
    pub fn moved_folders(&self, env: &Environment) -> BTreeMap<String, PathBuf> {
        let mut env = env.clone();
        self.set_variables(&mut env, false);
        let usual = self.conversation.home.trim_start_matches('~').trim_start_matches('/');
        let own = (usual, self.conversation.home_variable.as_str());
        let moved =
            |(usual, variable): (&str, &str)| Some((usual.into(), env.get(variable)?.into()));
        XDG_FOLDERS.into_iter().chain([own]).filter_map(moved).collect()
    }
}
