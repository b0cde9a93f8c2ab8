//! The launch pipeline: from a session's record to the program that a driver starts.
//!
//! A first start, a restart and a headless turn all take the same steps:
//!
//! 1. the environment: what is stored, the credentials, and our own variables
//! 2. the agent's command, for its interface or for one turn, with the team's text and tools
//! 3. the folder's wrapper and the worktree's set-up around that
//! 4. the sandbox around it all
//! 5. for a turn of an ACP agent, our own client around that
//!
//! Everything here blocks.

mod acp;
mod command;
mod credentials;
mod enclose;
mod folder;
mod git_settings;
mod local_settings;
mod origin;
mod place;
mod restart;
pub mod resume;
mod team;
mod trust;
mod without_tools;
pub mod workspace;
mod wrapper;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::keeper_link::KeeperLink;
use super::projects::Projects;
use super::settings::Settings;
use super::ssh_agents::{self, SshAgents};
use super::store::PreferenceStore;
use super::store::intents::{Intent, Intents};
use super::store::record::{Record, Spec};
use super::teams::Teams;
use crate::agent::{Agent, Catalog, ConversationRef, ConversationStart, FirstPrompt};
use crate::base::Environment;
use crate::base::files::private_dir;
use crate::config::{self, Config, Paths, Protection};
use crate::keeper::protocol::{Io, Program};
use crate::repo::Git;
use crate::team::handoff::Restored;
use crate::terminal::TerminalColors;
pub use credentials::Credentials;
pub use origin::{ClientProcess, Origin};
use team::TeamLaunch;
pub use team::{AS_COMMITTED, Audience, with_update};
pub use without_tools::Question;

#[derive(Clone)]
pub struct Launcher {
    pub paths: Arc<Paths>,
    pub settings: Settings,
    pub preferences: PreferenceStore,
    pub projects: Projects,
    pub teams: Teams,
    pub intents: Intents,
    pub keeper: KeeperLink,
    pub ssh_agents: SshAgents,
}

/// What one launch goes by. It is read once, so that all steps agree.
pub struct Inputs {
    pub config: Config,
    pub catalog: Arc<Catalog>,
    pub origin: Origin,
    /// Mistakes in the user's files that do not forbid a launch.
    pub mistakes: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// The agent's own interface, on a PTY.
    Interface { prompt: FirstPrompt<'a>, start: &'a ConversationStart },
    /// The same, for a session that has run before.
    Restart,
    /// `is_attended` if a person can answer what the agent asks.
    Turn { is_attended: bool },
    /// One turn of an agent that is no session. `wrapper` is that of the folder that it stands for.
    WithoutTools { wrapper: &'a [String] },
}

/// A program that is ready to start, and what its session takes on with it.
pub struct Launch {
    pub program: Program,
    pub catalog: Arc<Catalog>,
    pub scrollback: config::Scrollback,
    pub colors: TerminalColors,
    pub stored_env: Environment,
    pub wrapped: Option<Environment>,
    pub agents_worktree: Option<PathBuf>,
    pub conversation: ConversationRef,
    /// Its arguments hold a prompt.
    pub prompted: bool,
    /// The version of the team's rules.
    pub rules: String,
}

pub struct Prepared {
    pub launch: Launch,
    /// To hand to the keeper, once the program has started.
    pub credentials: Credentials,
    /// A first prompt that the agent cannot take as an argument.
    pub prompt_to_send: Option<String>,
    /// News of the team files that the agent takes only as a prompt. See [`with_update`].
    pub team_update: Option<String>,
    pub warnings: Vec<String>,
}

/// What the making of a new session has changed so far, and must undo if a later step fails.
#[derive(Default)]
pub struct Changes {
    /// Stored before the first change to a repository. It is to be ended once the session exists or
    /// all is undone.
    pub intent: Option<Intent>,
    /// Set once a handoff has changed the checkout.
    pub restored: Option<(Restored, Git)>,
    /// What the steps so far had to leave out. The user is told once the session has started.
    pub warnings: Vec<String>,
}

impl Inputs {
    /// `None` for a plain program.
    pub fn agent_of(&self, spec: &Spec) -> Result<Option<&Agent>> {
        let agent = spec.agent.as_ref().map(|name| self.catalog.require(name.as_str()));
        Ok(agent.transpose()?)
    }

    /// Fails if the session has a model that its agent cannot be given.
    pub fn check_model(&self, spec: &Spec) -> Result<()> {
        let Some(model) = &spec.model else { return Ok(()) };
        match (&spec.agent, self.agent_of(spec)?) {
            // Only the agent can tell. A launch of its own interface checks again.
            (_, Some(agent)) if agent.speaks_acp() => acp::check_model(model),
            (Some(name), Some(agent)) => agent.check_model(name.as_str(), model, &spec.args),
            _ => anyhow::bail!("a plain command takes no model; choose an agent"),
        }
    }

    /// For a check before the command is known. A sandbox's image or a wrapper may bring the agent.
    pub fn require_installed(&self, spec: &Spec) -> Result<()> {
        let (Some(name), Some(agent)) = (&spec.agent, self.agent_of(spec)?) else { return Ok(()) };
        let may_be_there = agent.is_installed(&self.origin.env, &spec.dir)
            || spec.sandbox.is_some()
            || !self.config.wrap.is_empty();
        ensure!(may_be_there, "{name} is not installed; install it with `{}`", agent.install);
        Ok(())
    }
}

impl Launcher {
    pub fn session_dir(&self, spec: &Spec) -> PathBuf {
        self.paths.sessions().join(spec.id.as_str())
    }

    /// Refuses if a mistake in the config could have cost a setting that protects.
    pub fn read_inputs(&self, client: ClientProcess) -> Result<Inputs> {
        let config = self.settings.config_for(Protection::Launch)?;
        Ok(Inputs { config, ..self.read_inputs_leniently(client) })
    }

    /// For what needs no protection, such as an editor, which may be how the user mends the config.
    pub fn read_inputs_leniently(&self, client: ClientProcess) -> Inputs {
        let catalog = self.settings.reload_catalog();
        let (config, config_mistakes) = self.settings.config_and_mistakes();
        let mistakes = [catalog.problems.clone(), config_mistakes].concat();
        Inputs { config, origin: Origin::of(client, &catalog), catalog, mistakes }
    }

    pub fn prepare(&self, record: &Record, inputs: &Inputs, purpose: Purpose) -> Result<Prepared> {
        let Record { spec, status } = record;
        origin::existing_folder(&spec.dir)?;
        let plain_program = Agent::default();
        let agent = inputs.agent_of(spec)?.unwrap_or(&plain_program);
        let is_turn = matches!(purpose, Purpose::Turn { .. } | Purpose::WithoutTools { .. });
        let is_restart = matches!(purpose, Purpose::Restart);
        let session_dir = self.session_dir(spec);
        let mut warnings = inputs.mistakes.clone();
        // On a full disk a session still runs, with its scrollback in memory.
        if let Err(error) = self.make_session_dir(spec) {
            warnings.push(format!("{error:#}"));
        }

        let stored_env = with_newest_ssh_agent(&spec.env, &inputs.origin);
        // A headless conversation outlasts its callers' shells, so a key may be set only later.
        let credentials = Credentials::gather(&self.keeper, spec, &inputs.origin, is_turn);
        let mut host_env = self.session_env(spec, &stored_env, &credentials);
        let mut inner_env = (spec.sandbox.as_ref())
            .map(|sandbox| enclose::inner_env(sandbox, agent, &inputs.config, &host_env));

        let place = &self.place_of(spec);
        let exposed = &self.projects.exposure.folders();
        let step = command::Step {
            record,
            agent,
            inputs,
            place,
            exposed,
            session_dir: &session_dir,
            is_restart,
        };
        let agent_env = inner_env.as_mut().unwrap_or(&mut host_env);
        let mut wrapper = inputs.wrapper(spec, place);
        let team = match purpose {
            Purpose::WithoutTools { wrapper: of_project } => {
                wrapper = of_project;
                TeamLaunch { extras: step.take_tools_away(agent_env)?, ..TeamLaunch::default() }
            }
            _ => self.team_launch(&step, purpose, agent_env)?,
        };
        let command = step.command(purpose, &team.extras, &self.paths.state, agent_env)?;
        warnings.extend([team.warnings, command.warnings].concat());

        let mut argv = step.wrap(wrapper, command.argv, &host_env)?;
        if let Some(inner_env) = inner_env {
            let job = enclose::Job { argv, env: inner_env, has_terminal: !is_turn };
            let enclosed = self.enclose(&step, job, &mut host_env)?;
            argv = enclosed.argv;
            warnings.extend(enclosed.warnings);
        }
        if is_turn && agent.speaks_acp() {
            let settings = step.acp_settings(purpose, &command.conversation, team.for_acp);
            argv = settings.around(command::own_program(&self.paths.state)?, argv)?;
        }

        let size = status.size;
        let program = Program {
            argv: argv.into_iter().map(String::into_bytes).collect(),
            env: host_env.to_bytes(),
            dir: spec.dir.clone(),
            umask: spec.umask,
            file_limit: spec.file_limit,
            io: if is_turn { Io::Files } else { Io::Pty { cols: size.cols, rows: size.rows } },
        };
        let launch = Launch {
            program,
            catalog: inputs.catalog.clone(),
            scrollback: inputs.config.scrollback.clone(),
            colors: self.preferences.get().colors,
            stored_env,
            wrapped: spec.wrapped.clone(),
            agents_worktree: command.agents_worktree,
            conversation: command.conversation,
            prompted: command.prompted,
            rules: team.rules,
        };
        let prompt_to_send = command.prompt_to_send;
        Ok(Prepared { launch, credentials, prompt_to_send, team_update: team.update, warnings })
    }

    pub fn make_session_dir(&self, spec: &Spec) -> Result<()> {
        private_dir(&self.paths.sessions())?;
        let channel = crate::sandbox::channel(&self.session_dir(spec));
        private_dir(&channel).context("the session has no folder")
    }

    fn session_env(
        &self,
        spec: &Spec,
        stored: &Environment,
        credentials: &Credentials,
    ) -> Environment {
        let mut env = stored.for_session(spec.id.as_str(), &spec.dir);
        credentials.add_to(&mut env);
        if let Some(socket) = stored.get(ssh_agents::VARIABLE).map(Path::new) {
            self.ssh_agents.add_session(&spec.id, socket);
            if let Some(link) = self.ssh_agents.point(&spec.id, socket) {
                env.set(ssh_agents::VARIABLE, link);
            }
        }
        env
    }
}

/// The SSH agent that a session began with may have gone with its login.
fn with_newest_ssh_agent(stored: &Environment, origin: &Origin) -> Environment {
    let mut env = stored.clone();
    let offered = origin.env.get(ssh_agents::VARIABLE).map(Path::new);
    if let Some(socket) = offered.and_then(ssh_agents::resolve) {
        env.set(ssh_agents::VARIABLE, socket);
    }
    env
}
