//! The steps of a launch that put it into a sandbox.

use anyhow::{Context, Result, bail};

use super::Launcher;
use super::command::Step;
use crate::agent::Agent;
use crate::base::Environment;
use crate::config::{Config, Network, SandboxKind};
use crate::repo::IDENTITY_VARIABLES;
use crate::sandbox::{self, Sandbox, warden};

/// Bubblewrap runs the host's own tools, which these lead to.
const HOST_TOOL_VARIABLES: [&str; 7] =
    ["PATH", "SHELL", "USER", "LOGNAME", "RUSTUP_HOME", "NVM_DIR", "PYENV_ROOT"];

/// What is to run inside.
pub struct Job {
    pub argv: Vec<String>,
    pub env: Environment,
    pub has_terminal: bool,
}

pub struct Enclosed {
    /// The command that starts the sandbox.
    pub argv: Vec<String>,
    /// What the agent has outside and lacks inside.
    pub warnings: Vec<String>,
}

/// The environment inside a sandbox.
pub fn inner_env(
    sandbox: &Sandbox,
    agent: &Agent,
    config: &Config,
    host_env: &Environment,
) -> Environment {
    let named = agent.sandbox.variables.iter().chain(&config.sandbox.variables);
    let mut passed: Vec<&str> = named.map(String::as_str).chain(sandbox::VARIABLES).collect();
    passed.extend(IDENTITY_VARIABLES);
    if sandbox.kind == SandboxKind::Bwrap {
        passed.extend(HOST_TOOL_VARIABLES);
    }
    let mut env = host_env.only(&passed);
    env.set("HOME", host_env.home());
    if sandbox.kind == SandboxKind::Podman {
        env = env.without_locale();
        env.set("SHELL", "/bin/bash");
        env.set("USER", "agent");
    }
    for (name, value) in &agent.sandbox.env {
        env.set(name, value);
    }
    env
}

impl Launcher {
    /// Adds to `host_env` what the sandbox needs in order to start.
    pub(super) fn enclose(
        &self,
        step: &Step,
        job: Job,
        host_env: &mut Environment,
    ) -> Result<Enclosed> {
        let Step { record, agent, inputs, place, .. } = step;
        let spec = &record.spec;
        let sandbox = spec.sandbox.as_ref().context("the session has no sandbox")?;
        if let Some(mistake) = &agent.mistake {
            bail!("no sandbox starts while its agent's file has a mistake: {mistake}");
        }
        let env = job.env.to_text();
        let mut needs = agent.sandbox.clone();
        needs.hosts.extend(inputs.config.sandbox.allow.clone());

        // Any agent may be typed into a sandboxed shell.
        let needs_of_all = || inputs.catalog.iter().map(|(_, agent)| &agent.sandbox);
        let paths = &self.paths;
        let mut run = sandbox::Run {
            sandbox: sandbox.clone(),
            id: spec.id.to_string(),
            session_dir: self.session_dir(spec),
            ours: vec![paths.state.clone(), paths.config.clone(), paths.run.clone()],
            needs,
            tools: needs_of_all().flat_map(|needs| needs.tools.clone()).collect(),
            project_tables: needs_of_all().flat_map(|needs| needs.project_tables.clone()).collect(),
            moved: agent.moved_folders(&spec.users_tool_home()),
            source: place.source.clone(),
            project_root: place.known_root(spec).into(),
            exposed: Default::default(),
            carried: Vec::new(),
            image: inputs.config.sandbox.image.clone(),
            interactive: job.has_terminal,
            job: sandbox::Job {
                agent: spec.agent.as_ref().map(ToString::to_string).unwrap_or_default(),
                argv: job.argv,
                env,
                dir: spec.dir.clone(),
                start_in: record.status.present_dir.clone(),
                proxied: sandbox.network == Network::Allowlist,
                ..Default::default()
            },
        };
        run.check(host_env)?;
        run.sandbox.mounts.extend(self.git_settings_mount(spec, &run, host_env)?);
        self.teams.guard_against(
            &spec.id,
            place.known_root(spec),
            &sandbox.mounts,
            &inputs.origin.env,
        )?;
        self.projects.exposure.add(&sandbox.mounts)?;
        run.exposed = self.projects.exposure.folders();
        let shared = run.shared_mounts();
        if !shared.is_empty() {
            self.projects.exposure.add(&shared)?;
            run.exposed = self.projects.exposure.folders();
        }
        let warnings = run.survey(host_env);
        host_env.set(warden::VARIABLE, serde_json::to_string(&run)?);
        let program = warden::install(&paths.state)?.to_string_lossy().into();
        Ok(Enclosed { argv: vec![program, "sandbox".into(), "warden".into()], warnings })
    }
}
