//! `agents server`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::args::Server;
use super::output;
use crate::api::{self, Client, Target};

const UPGRADE_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn run(target: &Target, command: Server) -> Result<ExitCode> {
    if let Server::Bridge { start } = command {
        api::bridge(&target.paths, start).await?;
        return Ok(ExitCode::SUCCESS);
    }
    let Some((mut client, server)) = find(target).await? else {
        output::warn("the server is not running");
        return Ok(if matches!(command, Server::Status { .. }) {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        });
    };
    match command {
        Server::Status { json: true } => {
            output::line(serde_json::to_string_pretty(&server.to_json())?)?
        }
        Server::Status { json: false } => {
            output::line(format_args!(
                "agents {} runs as pid {}, kept by pid {}, on {}",
                server.version, server.pid, server.keeper_pid, server.socket
            ))?;
            server
                .problems
                .iter()
                .chain(&server.upgrade_notice())
                .for_each(|problem| output::warn(problem));
        }
        Server::Stop => {
            match client.stop_server(api::Empty {}).await {
                Err(status) if !api::is_link_failure(&status) => bail!(status),
                _ => drop(client),
            }
            target.wait_until_stopped().await?;
        }
        Server::Upgrade { program } => upgrade(target, client, server.pid, program).await?,
        Server::Run | Server::Check | Server::Bridge { .. } => {
            unreachable!("not a client's command")
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The running server, even if it is just being replaced.
pub async fn find(target: &Target) -> Result<Option<(Client, api::ServerInfo)>> {
    let mut attempts = 0;
    loop {
        let Some(mut connection) = target.open(false, true).await? else { return Ok(None) };
        match connection.client.get_server(api::Empty {}).await {
            Err(status) if api::is_link_failure(&status) && attempts < 100 => attempts += 1,
            outcome => return Ok(Some((connection.client, outcome?.into_inner()))),
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

async fn upgrade(
    target: &Target,
    mut client: Client,
    old_pid: u32,
    program: Option<PathBuf>,
) -> Result<()> {
    let program = match (program, &target.host) {
        (program, Some(_)) => program.unwrap_or_default(),
        (Some(program), None) => std::path::absolute(program)?,
        (None, None) => crate::platform::installed_path()?,
    };
    client
        .upgrade_server(api::UpgradeRequest { program: program.to_string_lossy().into() })
        .await?;
    drop(client);
    let deadline = Instant::now() + UPGRADE_TIMEOUT;
    loop {
        let (_, server) = find(target).await?.context("the server has stopped")?;
        if server.pid != old_pid {
            ensure!(
                !server.upgrade_failed,
                "the new program could not start, so version {} serves on",
                server.version
            );
            return Ok(output::line(format_args!(
                "the server now runs version {}",
                server.version
            ))?);
        }
        ensure!(
            Instant::now() < deadline,
            "the old server has not left; its log is in {}",
            target.paths.logs().display()
        );
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
