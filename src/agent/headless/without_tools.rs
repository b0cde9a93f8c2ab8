//! A turn in which the agent can only answer.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::agent::extras::{Extras, Given, Values, Way, quoted};
use crate::agent::{Agent, Surroundings, channel_inside};
use crate::base::Environment;
use crate::sandbox::channel;

const FOLDER: &str = "without-tools";

/// The `[headless.without_tools]` table of an agent's file.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    launch: Vec<Way>,
    /// Written under `{folder}`.
    files: BTreeMap<String, String>,
    /// `{servers}` is this for each `{name}` of the user's MCP servers, joined by commas.
    server: String,
}

impl Agent {
    pub fn can_run_without_tools(&self) -> bool {
        self.headless.as_ref().is_some_and(|headless| headless.without_tools.is_some())
    }

    /// Writes the files that such a turn needs. `env` is what the agent will have.
    pub fn take_tools_away(
        &self,
        around: Surroundings,
        env: &Environment,
        session_dir: &Path,
        sandboxed: bool,
    ) -> Result<Extras> {
        let spec = self.headless.as_ref().and_then(|headless| headless.without_tools.as_ref());
        let spec = spec.context("its file has no `[headless.without_tools]`")?;
        let names = self.own_servers(around, &self.args).into_iter();
        let servers: Vec<_> =
            names.map(|name| spec.server.replace("{name}", &quoted(name))).collect();
        let mut values = Values::default();
        values.set("folder", channel_inside(session_dir, sandboxed).join(FOLDER).display());
        values.set("servers", servers.join(","));

        let mut env = env.clone();
        self.set_variables(&mut env, sandboxed);
        let given = Given { args: &self.args, env: &env };
        let folder = channel(session_dir).join(FOLDER);
        Extras::install(&spec.launch, &spec.files, &folder, given, &values)
    }
}
