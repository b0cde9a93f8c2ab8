//! The subcommands, and the entry points of our other processes.

mod answer;
mod args;
mod ask;
mod blame;
mod call;
mod chat;
mod conversations;
mod doctor;
mod events;
mod exit;
mod help;
mod judge;
mod last_answer;
mod link;
mod list;
mod output;
mod pickup;
mod queue;
mod review;
mod run;
mod send;
mod server;
mod sessions;
mod team;
mod tools;
mod usage;
mod wait;
mod web;

use std::process::ExitCode;

use anyhow::Result;

use crate::api::Target;
use crate::config::Paths;
use crate::{agent, keeper, mcp, sandbox, ui};
use args::{Cli, Command, SandboxSide, Server};

pub fn main() -> ExitCode {
    crate::platform::use_built_in_name_services();
    let cli = usage::parse().unwrap_or_else(|mistake| mistake.exit());
    run(cli).unwrap_or_else(|error| exit::report(&error))
}

fn run(cli: Cli) -> Result<ExitCode> {
    // A sandbox has no home yet, so this comes before the paths.
    if let Some(Command::Sandbox { side: SandboxSide::Inside }) = cli.command {
        return sandbox::inside::run();
    }
    let target = Target { paths: Paths::from_env()?, host: cli.host };
    let Some(command) = cli.command else {
        let start = match cli.name {
            Some(name) => ui::Start::Named { name, dir: cli.path },
            None => ui::Start::AsLeft,
        };
        block_on(ui::run(target, start))?;
        return Ok(exit::SUCCESS.into());
    };
    match command {
        Command::Attach { names } => block_on(ui::run(target, ui::Start::SideBySide(names)))?,
        Command::Session(command) => return block_on(sessions::run(target, command)),
        Command::History(command) => {
            block_on(async { conversations::run(target.connect().await?, command).await })?;
        }
        Command::Team(command) => {
            return block_on(async { team::run(target.connect().await?, command).await });
        }
        Command::Judge(wanted) => {
            return block_on(async { judge::run(target.connect().await?, wanted).await });
        }
        Command::Run(wanted) => return block_on(run::run(target, wanted)),
        Command::Runs { command, common } => block_on(run::recorded(target, command, common))?,
        Command::Blame(wanted) => {
            block_on(async { blame::run(target.connect().await?, wanted).await })?;
        }
        Command::Tools(wanted) => tools::run(wanted)?,
        Command::Call(wanted) => block_on(call::run(target, wanted))?,
        Command::TeamTools { socket } => block_on(mcp::serve_team_tools(socket))?,
        Command::Web(command) => return block_on(web::run(target, command)),
        Command::WebGateway { socket, settings } => {
            block_on(crate::web::run(socket, serde_json::from_str(&settings)?))?;
        }
        Command::Chat(command) => return block_on(chat::run(target, command)),
        Command::ChatGateway { socket, settings } => {
            block_on(crate::chat::run(socket, serde_json::from_str(&settings)?))?;
        }
        Command::Mcp => block_on(mcp::serve(target))?,
        Command::Doctor { agent: None, json } => return block_on(doctor::run(&target, json)),
        Command::Doctor { agent: Some(name), json } => {
            return doctor::run_for_agent(&target, &name, json);
        }
        Command::Completions { shell } => print_completions(shell)?,
        Command::Server(Server::Run) => crate::server::run(target.paths)?,
        Command::Server(Server::Check) => crate::server::check(&target.paths)?,
        Command::Server(Server::Replay) => crate::server::try_replay()?,
        Command::Server(command) => return block_on(server::run(&target, command)),
        Command::Keeper { start } => keeper::run(start)?,
        Command::Sandbox { .. } => return sandbox::warden::run(),
        Command::AcpTurn { settings, agent } => {
            let tools = crate::api::operations::OPERATIONS.iter().map(|it| it.name).collect();
            return agent::headless::acp::run(&settings, &agent, tools);
        }
        Command::OpenaiTurn { model, idle_timeout } => agent::openai::run(model, idle_timeout)?,
    }
    Ok(exit::SUCCESS.into())
}

/// Runs a client's work on an event loop of this thread.
fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A read of standard input may never return.
    runtime.shutdown_background();
    outcome
}

fn print_completions(shell: clap_complete::Shell) -> std::io::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut help::command(), "agents", &mut script);
    output::print(&String::from_utf8_lossy(&script))
}
