//! The subcommands, their output and their exit codes.

mod args;
mod automation;
mod doctor;
mod history;
mod output;
mod server;
mod sessions;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use tonic::{Code, Status};

use crate::api::{self, Target};
use crate::config::Paths;
use crate::{keeper, sandbox, ui};
use args::{Cli, Command};

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    if cli.command.is_some() && cli.name.is_some() {
        Cli::command()
            .error(
                clap::error::ErrorKind::ArgumentConflict,
                "-n goes after the command, as in `agents new -n NAME`",
            )
            .exit();
    }
    if let (None, Some(word)) = (&cli.name, &cli.path) {
        Cli::command()
            .error(
                clap::error::ErrorKind::InvalidSubcommand,
                format!("`{}` is not a command", word.escape_debug()),
            )
            .exit();
    }
    run(cli).unwrap_or_else(|error| report(&error))
}

fn report(error: &anyhow::Error) -> ExitCode {
    // A reader such as `head` has seen enough.
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let status = error.downcast_ref::<Status>();
    output::warn(&status.map_or_else(|| format!("{error:#}"), api::explain_failure));
    match status.map(Status::code) {
        Some(Code::InvalidArgument) => 2.into(),
        Some(Code::DeadlineExceeded) => 124.into(),
        _ => ExitCode::FAILURE,
    }
}

fn run(cli: Cli) -> Result<ExitCode> {
    // A sandbox has no home yet.
    if matches!(&cli.command, Some(Command::Sandbox { side }) if side == "inside") {
        return sandbox::inside::run();
    }
    let target = Target { paths: Paths::from_env()?, host: cli.host };
    match cli.command {
        Some(Command::OpenaiTurn { model }) => crate::agent::openai::run(model)?,
        Some(Command::Keeper { start }) => keeper::run(start)?,
        Some(Command::Sandbox { side }) if side == "warden" => return sandbox::warden::run(),
        Some(Command::Server(args::Server::Run)) => crate::engine::run(target.paths)?,
        Some(Command::Server(args::Server::Check)) => crate::engine::check(&target.paths)?,
        command => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let start =
                cli.name.map_or(ui::Start::AsLeft, |name| ui::Start::Named { name, dir: cli.path });
            let outcome = runtime.block_on(serve_user(target, command, start));
            // A read of standard input may never return.
            runtime.shutdown_background();
            return outcome;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn serve_user(
    target: Target,
    command: Option<Command>,
    start: ui::Start,
) -> Result<ExitCode> {
    match command {
        None => ui::run(target, start).await?,
        Some(Command::Attach { names }) => ui::run(target, ui::Start::SideBySide(names)).await?,
        Some(Command::Server(command)) => return server::run(&target, command).await,
        Some(Command::History(command)) => history::run(target.connect().await?, command).await?,
        Some(Command::Mcp) => crate::mcp::serve(target).await?,
        Some(Command::Doctor) => return doctor::run(&target).await,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "agents", &mut script);
            output::print(&String::from_utf8_lossy(&script))?;
        }
        Some(command) => return sessions::run(target, command).await,
    }
    Ok(ExitCode::SUCCESS)
}
