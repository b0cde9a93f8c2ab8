//! Works out the program that starts a session: its command, environment and folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::session::Launch;
use super::store::record::Record;
use super::{Server, ssh_agents, workplace};
use crate::agent::{Agent, ConversationStart, FirstPrompt, Invocation};
use crate::api;
use crate::base::Environment;
use crate::base::files::{expand_home, private_dir};
use crate::base::text::printable;
use crate::config::Config;
use crate::keeper::protocol::{Io, Program};

/// Whoever asks for a session.
pub struct Origin {
    pub env: Environment,
    pub dir: PathBuf,
    pub umask: u32,
    pub file_limit: Option<u64>,
}

impl Server {
    pub(super) fn origin(&self, caller: Option<api::Caller>) -> Origin {
        let caller = caller.unwrap_or_default();
        let env = self.catalog().without_marks(Environment::from_pairs(if caller.env.is_empty() {
            api::Caller::current().env
        } else {
            caller.env
        }));
        let dir = if caller.dir.is_empty() { env.home() } else { caller.dir.into() };
        Origin {
            env,
            dir,
            umask: caller.umask.unwrap_or(0o022),
            file_limit: caller.file_limit.or(Some(1024)),
        }
    }
}

impl Origin {
    /// The real path of a folder as the caller wrote it.
    pub fn folder(&self, written: &str) -> Result<PathBuf> {
        existing_folder(&self.dir.join(expand_home(written, &self.env.home())))
    }
}

fn existing_folder(path: &Path) -> Result<PathBuf> {
    let shown = printable(&path.to_string_lossy(), 500);
    let real = path.canonicalize().with_context(|| format!("cannot use the folder {shown}"))?;
    ensure!(real.is_dir(), "{shown} is not a folder");
    ensure!(real.to_str().is_some(), "the path of {shown} is not UTF-8");
    Ok(real)
}

pub struct Plan {
    pub launch: Launch,
    /// A first prompt that the agent cannot take as an argument.
    pub prompt_to_send: Option<String>,
    pub warnings: Vec<String>,
}

/// The plan for a restart: the stored environment, with the credentials of whoever asks now.
pub fn plan_again(server: &Arc<Server>, record: &mut Record, caller: &Environment) -> Result<Plan> {
    existing_folder(&record.dir)?;
    server.reload_catalog();
    if let Some(socket) =
        caller.get(ssh_agents::VARIABLE).and_then(|socket| Path::new(socket).canonicalize().ok())
    {
        record.env.set(ssh_agents::VARIABLE, socket);
    }
    let mut env = record.env.clone();
    let missing: Vec<&str> = record
        .withheld
        .iter()
        .map(String::as_str)
        .filter(|name| !env.copy_from(caller, name))
        .collect();
    let warning = (!missing.is_empty()).then(|| {
        format!(
            "`{}` restarts without {}: credentials are not stored, and your environment lacks them",
            record.name,
            missing.join(", ")
        )
    });
    let mut plan = plan(server, record, &env, FirstPrompt::None, &ConversationStart::Usual)?;
    plan.warnings.extend(warning);
    Ok(plan)
}

pub fn plan(
    server: &Arc<Server>,
    record: &mut Record,
    env: &Environment,
    prompt: FirstPrompt,
    start: &ConversationStart,
) -> Result<Plan> {
    let catalog = server.catalog();
    let mut warnings = catalog.problems.clone();
    let config = Config::load(&server.paths, &mut warnings);
    let plain = Agent::default();
    let agent = if record.agent.is_empty() { &plain } else { catalog.require(&record.agent)? };
    if !record.agent.is_empty() && agent.program(env).is_none() {
        anyhow::bail!(
            "{}.toml has no usable `command`. {}",
            record.agent,
            catalog.problems.join("; ")
        );
    }
    ensure!(
        agent.is_interactive(),
        "{0} has no interface to launch; use `agents ask -a {0}`",
        record.agent
    );
    let session_dir = server.session_dir(&record.id);
    if let Err(error) =
        private_dir(&server.paths.sessions()).and_then(|()| private_dir(&session_dir))
    {
        warnings.push(format!("{error:#}"));
    }

    let mut env = env.for_session(&record.id, &record.dir);
    let socket = env.get(ssh_agents::VARIABLE).map(PathBuf::from);
    if let Some(link) = socket.and_then(|socket| server.ssh_agents.point(&record.id, &socket)) {
        env.set(ssh_agents::VARIABLE, link);
    }
    let home = record.tool_home(&session_dir);
    agent.confirm(&mut record.conversation, &home);
    let mut inner = record
        .sandbox
        .as_ref()
        .map(|sandbox| workplace::inner_env(server, record, sandbox, agent, &env));
    let sandboxed = record.sandbox.is_some();
    let invocation = agent.launch_command(
        crate::agent::Launch {
            args: &record.args,
            session_dir: &session_dir,
            sandboxed,
            prompt,
            start,
        },
        &mut record.conversation,
        inner.as_mut().unwrap_or(&mut env),
    );
    let Invocation { argv, prompt_to_send, warning } = invocation?;
    warnings.extend(warning);
    let argv = complete(server, record, agent, argv, inner, true, &mut env)?;

    let program = Program {
        argv: argv.into_iter().map(String::into_bytes).collect(),
        env: env.to_bytes(),
        dir: record.dir.clone(),
        umask: record.umask,
        file_limit: record.file_limit,
        io: Io::Pty { cols: record.size.cols, rows: record.size.rows },
    };
    let prompted = prompt.text().is_some() && prompt_to_send.is_none();
    let launch = Launch { program, catalog: catalog.clone(), history: config.scrollback, prompted };
    Ok(Plan { launch, prompt_to_send, warnings })
}

/// Puts the folder's wrapper, the worktree's set-up and the sandbox around an agent's command. `inner` is the sandbox's environment.
pub fn complete(
    server: &Arc<Server>,
    record: &mut Record,
    agent: &Agent,
    mut argv: Vec<String>,
    inner: Option<Environment>,
    interactive: bool,
    env: &mut Environment,
) -> Result<Vec<String>> {
    let (config, home) = (server.launch_config(record)?, env.home());
    // A wrapper such as direnv runs the project's files, which a sandbox can write.
    let wraps = config.wrap.iter().filter(|_| inner.is_none()).filter_map(|wrap| {
        Some((expand_home(&wrap.dir, &home).canonicalize().ok()?, &wrap.command))
    });
    let place = record.worktree.as_ref().map_or(&record.dir, |worktree| &worktree.main);
    let wrapper = wraps
        .filter(|(dir, _)| place.starts_with(dir))
        .max_by_key(|(dir, _)| dir.components().count());
    // A wrapper may be what puts the agent on the PATH, so then only the wrapper is looked for.
    let wrapper = wrapper.map(|(_, command)| command.clone()).unwrap_or_default();
    let advice = if wrapper.is_empty() && !agent.install.is_empty() {
        format!("; install it with `{}`", agent.install)
    } else {
        String::new()
    };
    argv.splice(..0, wrapper);
    let name = argv.first().context("the command is empty")?;
    if record
        .sandbox
        .as_ref()
        .is_none_or(|sandbox| sandbox.kind != crate::config::SandboxKind::Podman)
    {
        let found = env.find_program(name, &record.dir).with_context(|| {
            format!("there is no program `{}` on your PATH{advice}", printable(name, 200))
        })?;
        crate::agent::check_interpreter(&found)?;
        if name.starts_with('~') {
            argv[0] = found.to_string_lossy().into();
        }
    } else if agent.shell && argv.len() == 1 {
        argv = ["sh", "-c", "exec $(command -v fish || command -v bash || echo sh)"]
            .map(String::from)
            .into();
    }
    let set_up = std::mem::take(&mut record.set_up);
    if !set_up.is_empty() {
        argv.splice(
            ..0,
            ["sh", "-c", "sh -c \"$0\" </dev/null >&2 && exec \"$@\"", &set_up].map(String::from),
        );
    }
    let (Some(sandbox), Some(inner)) = (&record.sandbox, inner) else { return Ok(argv) };
    let proxied = sandbox.network == crate::config::Network::Allowlist;
    let job = crate::sandbox::Job {
        agent: record.agent.clone(),
        argv,
        env: inner.to_text(),
        dir: record.dir.clone(),
        proxied,
        ..Default::default()
    };
    workplace::enclose(server, record, sandbox, agent, job, interactive, env)
}

/// For a check before the command is known. A sandbox's image or a wrapper may bring the agent.
pub fn require_installed(
    server: &Server,
    record: &Record,
    agent: &Agent,
    env: &Environment,
) -> Result<()> {
    let may_be_there = agent.is_installed(env, &record.dir)
        || record.sandbox.is_some()
        || !server.config().wrap.is_empty();
    ensure!(may_be_there, "{} is not installed; install it with `{}`", record.agent, agent.install);
    Ok(())
}
