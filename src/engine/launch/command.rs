//! The steps of a launch that make its command line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::place::Place;
use super::{Inputs, Purpose};
use crate::agent::headless::TurnRequest;
use crate::agent::{
    self, Agent, ConversationRef, ConversationStart, Extras, FirstPrompt, Surroundings,
};
use crate::base::Environment;
use crate::base::text::printable;
use crate::config::SandboxKind;
use crate::conversation::{self, ToolHome};
use crate::engine::store::record::Record;
use crate::sandbox::{Exposed, warden};

const MAX_QUOTED_PROGRAM: usize = 200;
const MAX_QUOTED_PATH: usize = 500;
/// An image need not have the user's own shell.
const SHELL_IN_IMAGE: &str = "exec $(command -v fish || command -v bash || echo sh)";
/// Runs `$0` as a shell command, and if that succeeds, the remaining arguments.
const SET_UP_THEN_RUN: &str = r#"sh -c "$0" </dev/null >&2 && exec "$@""#;

pub struct AgentCommand {
    pub argv: Vec<String>,
    /// The conversation that it will be in. Its id is empty if the agent is to choose one.
    pub conversation: ConversationRef,
    pub prompted: bool,
    pub prompt_to_send: Option<String>,
    /// The worktree that the agent made before, if it returns there.
    pub agents_worktree: Option<PathBuf>,
    pub warnings: Vec<String>,
}

pub struct Step<'a> {
    pub record: &'a Record,
    pub agent: &'a Agent,
    pub inputs: &'a Inputs,
    pub place: &'a Place,
    pub exposed: &'a Exposed,
    pub session_dir: &'a Path,
    pub is_restart: bool,
}

/// A copy of this program, which stays when its file is replaced.
pub fn own_program(state: &Path) -> Result<String> {
    Ok(warden::install(state)?.to_string_lossy().into())
}

impl Step<'_> {
    pub fn agent_name(&self) -> &str {
        self.record.spec.agent.as_ref().map_or("this program", |name| name.as_str())
    }

    pub fn surroundings<'a>(&'a self, home: &'a ToolHome) -> Surroundings<'a> {
        let dir = &self.record.spec.dir;
        Surroundings { home, checkout: &self.place.checkout, dir, is_trusted: self.is_trusted() }
    }

    /// `env` is what the agent will have, and gains what it needs.
    pub fn command(
        &self,
        purpose: Purpose,
        extras: &Extras,
        state: &Path,
        env: &mut Environment,
    ) -> Result<AgentCommand> {
        let command = match purpose {
            Purpose::Interface { prompt, start } => self.for_interface(extras, prompt, start, env),
            Purpose::Restart => {
                self.for_interface(extras, FirstPrompt::None, &ConversationStart::Usual, env)
            }
            Purpose::Turn { .. } => {
                self.for_turn(extras, self.record.spec.sandbox.is_some(), state, env)
            }
            Purpose::WithoutTools { .. } => self.for_turn(extras, false, state, env),
        };
        // Last, since the variables of the agent's file would take the place of these.
        extras.set_variables(env);
        command
    }

    fn for_interface(
        &self,
        extras: &Extras,
        prompt: FirstPrompt,
        start: &ConversationStart,
        env: &mut Environment,
    ) -> Result<AgentCommand> {
        let Record { spec, status } = self.record;
        let name = self.agent_name();
        if spec.agent.is_some() && self.agent.program(env).is_none() {
            let mistakes = self.inputs.catalog.problems.join("; ");
            bail!("{name}.toml has no usable `command`. {mistakes}");
        }
        ensure!(
            self.agent.is_interactive(),
            "{name} has no interface to launch; use `agents ask -a {name}`"
        );
        if let Some(model) = spec.model.as_ref().filter(|_| self.agent.speaks_acp()) {
            self.agent.check_model(name, model, &spec.args)?;
        }
        let mut conversation = status.conversation.clone();
        self.agent.confirm(&mut conversation, &spec.tool_home(self.session_dir));
        let trust = self.carry_trust(env);
        let mut warnings = Vec::from_iter(trust.warning);
        let prompt = match prompt {
            FirstPrompt::Public(text) if trust.will_restart => FirstPrompt::Private(text),
            prompt => prompt,
        };
        let agents_worktree = status.agents_worktree.clone().filter(|dir| dir.is_dir());
        if let (Some(gone), None) = (&status.agents_worktree, &agents_worktree) {
            let gone = printable(&gone.to_string_lossy(), MAX_QUOTED_PATH);
            warnings.push(format!("{name} cannot return to its worktree {gone}, which is gone"));
        }
        let resumes = self.is_restart && self.agent.can_resume(&conversation);
        let args = if resumes || agents_worktree.is_some() {
            self.agent.args_for_return(&spec.args)
        } else {
            spec.args.clone()
        };
        let launch = agent::Launch {
            args: &[trust.args, extras.after(&args)].concat(),
            model: spec.model.as_deref(),
            session_dir: self.session_dir,
            sandboxed: spec.sandbox.is_some(),
            prompt,
            start,
        };
        let mut invocation = self.agent.launch_command(launch, &mut conversation, env)?;
        let home = spec.users_tool_home();
        self.agent.add_status_line(
            &mut invocation,
            self.surroundings(&home),
            launch.sandboxed,
            env,
        );
        warnings.extend(invocation.warning);
        Ok(AgentCommand {
            argv: match &agents_worktree {
                Some(dir) => agent::run_in(dir, invocation.argv),
                None => invocation.argv,
            },
            conversation,
            prompted: prompt.text().is_some() && invocation.prompt_to_send.is_none(),
            prompt_to_send: invocation.prompt_to_send,
            agents_worktree,
            warnings,
        })
    }

    fn for_turn(
        &self,
        extras: &Extras,
        has_full_permissions: bool,
        state: &Path,
        env: &mut Environment,
    ) -> Result<AgentCommand> {
        let Record { spec, status } = self.record;
        let headless = self.agent.headless.as_ref();
        let headless =
            headless.with_context(|| format!("{} has no headless mode", self.agent_name()))?;
        let resumes = headless.resumes() && status.conversation.used;
        if resumes && !headless.is_acp() {
            self.require_stored_conversation()?;
        }
        let args = if resumes { self.agent.args_for_return(&spec.args) } else { spec.args.clone() };
        let request = TurnRequest {
            spec: headless,
            args: &[self.carry_trust(env).args, extras.after(&args)].concat(),
            model: spec.model.as_deref(),
            conversation: if resumes { &status.conversation.id } else { "" },
            sandboxed: spec.sandbox.is_some(),
            has_full_permissions,
        };
        let mut turn = self.agent.turn_command(request, env);
        if let Some(program) = turn.argv.first_mut().filter(|word| *word == agent::OWN_PROGRAM) {
            *program = own_program(state)?;
        }
        Ok(AgentCommand {
            argv: turn.argv,
            conversation: ConversationRef { id: turn.conversation, ..ConversationRef::default() },
            prompted: false,
            prompt_to_send: None,
            agents_worktree: None,
            warnings: Vec::new(),
        })
    }

    /// Some agents would begin a new conversation in silence.
    fn require_stored_conversation(&self) -> Result<()> {
        let Record { spec, status } = self.record;
        let name = self.agent_name();
        let id = &status.conversation.id;
        let sources =
            self.inputs.catalog.transcript_sources(name, &spec.tool_home(self.session_dir));
        ensure!(
            sources.is_empty() || !conversation::files_of(&sources, id).is_empty(),
            "{name} no longer has the conversation {id}; `agents restart {} --fresh` begins a new \
             one",
            status.name
        );
        Ok(())
    }

    /// Puts the folder's wrapper and the worktree's set-up around a command, and checks that its
    /// program is there.
    pub fn wrap(
        &self,
        wrapper: &[String],
        command: Vec<String>,
        host_env: &Environment,
    ) -> Result<Vec<String>> {
        let Record { spec, status } = self.record;
        let mut argv = [wrapper, &command].concat();
        let is_in_image =
            spec.sandbox.as_ref().is_some_and(|sandbox| sandbox.kind == SandboxKind::Podman);
        if !is_in_image {
            // A wrapper may put the agent on the PATH, so only the first word is looked for.
            let install = Some(&*self.agent.install).filter(|_| wrapper.is_empty());
            self.find_program(&mut argv, install.unwrap_or_default(), host_env)?;
        } else if self.agent.shell && argv.len() == 1 {
            argv = ["sh", "-c", SHELL_IN_IMAGE].map(String::from).into();
        }
        if !status.set_up.is_empty() {
            argv.splice(..0, ["sh", "-c", SET_UP_THEN_RUN, &status.set_up].map(String::from));
        }
        Ok(argv)
    }

    fn find_program(&self, argv: &mut [String], install: &str, env: &Environment) -> Result<()> {
        let name = argv.first_mut().context("the command is empty")?;
        let Some(found) = env.find_program(name, &self.record.spec.dir) else {
            let name = printable(name, MAX_QUOTED_PROGRAM);
            let advice = match install {
                "" => String::new(),
                command => format!("; install it with `{command}`"),
            };
            bail!("there is no program `{name}` on your PATH{advice}");
        };
        agent::check_interpreter(&found)?;
        if name.starts_with('~') {
            *name = found.to_string_lossy().into();
        }
        Ok(())
    }
}
