//! The steps of a launch that make its command line.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::Inputs;
use crate::agent::headless::TurnRequest;
use crate::agent::{self, Agent, ConversationRef, ConversationStart, FirstPrompt};
use crate::base::Environment;
use crate::base::files::expand_home;
use crate::base::text::printable;
use crate::config::SandboxKind;
use crate::conversation;
use crate::engine::store::record::Record;
use crate::sandbox::warden;

const MAX_QUOTED_PROGRAM: usize = 200;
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
    pub warning: Option<String>,
}

pub struct Step<'a> {
    pub record: &'a Record,
    pub agent: &'a Agent,
    pub inputs: &'a Inputs,
    pub session_dir: &'a Path,
}

impl Step<'_> {
    fn agent_name(&self) -> &str {
        self.record.spec.agent.as_ref().map_or("this program", |name| name.as_str())
    }

    /// `env` is what the agent will have, and gains what it needs.
    pub fn for_interface(
        &self,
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
        let mut conversation = status.conversation.clone();
        self.agent.confirm(&mut conversation, &spec.tool_home(self.session_dir));
        let has_prompt = match prompt {
            FirstPrompt::None => false,
            FirstPrompt::Public(text) | FirstPrompt::Private(text) => !text.is_empty(),
        };
        let launch = agent::Launch {
            args: &spec.args,
            session_dir: self.session_dir,
            sandboxed: spec.sandbox.is_some(),
            prompt,
            start,
        };
        let invocation = self.agent.launch_command(launch, &mut conversation, env)?;
        Ok(AgentCommand {
            argv: invocation.argv,
            conversation,
            prompted: has_prompt && invocation.prompt_to_send.is_none(),
            prompt_to_send: invocation.prompt_to_send,
            warning: invocation.warning,
        })
    }

    pub fn for_turn(&self, state: &Path, env: &mut Environment) -> Result<AgentCommand> {
        let Record { spec, status } = self.record;
        let headless = self.agent.headless.as_ref();
        let headless =
            headless.with_context(|| format!("{} has no headless mode", self.agent_name()))?;
        let resumes = headless.resumes() && status.conversation.used;
        if resumes {
            self.require_stored_conversation()?;
        }
        let request = TurnRequest {
            spec: headless,
            args: &spec.args,
            conversation: if resumes { &status.conversation.id } else { "" },
            sandboxed: spec.sandbox.is_some(),
        };
        let mut turn = self.agent.turn_command(request, env);
        if let Some(program) = turn.argv.first_mut().filter(|word| *word == agent::OWN_PROGRAM) {
            *program = warden::install(state)?.to_string_lossy().into();
        }
        Ok(AgentCommand {
            argv: turn.argv,
            conversation: ConversationRef { id: turn.conversation, ..ConversationRef::default() },
            prompted: false,
            prompt_to_send: None,
            warning: None,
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
    pub fn wrap(&self, command: Vec<String>, host_env: &Environment) -> Result<Vec<String>> {
        let Record { spec, status } = self.record;
        let wrapper = self.wrapper(&host_env.home());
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

    /// That of the deepest folder that holds the session's.
    fn wrapper(&self, home: &Path) -> &[String] {
        let spec = &self.record.spec;
        // A wrapper such as direnv runs the project's files, which a sandbox can write.
        if spec.sandbox.is_some() {
            return &[];
        }
        let place = spec.worktree.as_ref().map_or(&spec.dir, |worktree| &worktree.main);
        let with_depth = self.inputs.config.wrap.iter().filter_map(|wrap| {
            let dir = expand_home(&wrap.dir, home).canonicalize().ok()?;
            place.starts_with(&dir).then(|| (dir.components().count(), &wrap.command))
        });
        with_depth.max_by_key(|(depth, _)| *depth).map_or(&[], |(_, command)| command)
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
