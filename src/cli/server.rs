//! `agents server`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::args::Server;
use super::link::{MAX_QUICK_FAILURES, RETRY_PAUSE};
use super::{exit, output};
use crate::api::{self, Client, ServerInfo, Target};

const UPGRADE_TIMEOUT: Duration = Duration::from_secs(30);
const UPGRADE_POLL_PAUSE: Duration = Duration::from_millis(10);
const NOT_RUNNING: &str = "the server is not running";

pub async fn run(target: &Target, command: Server) -> Result<ExitCode> {
    match command {
        Server::Status { json } => status(target, json).await?,
        Server::Stop => stop(target).await?,
        Server::Upgrade { program } => upgrade(target, program).await?,
        Server::Bridge { start } => api::bridge(&target.paths, start).await?,
        Server::Run | Server::Check | Server::Replay => unreachable!("not a client's command"),
    }
    Ok(exit::SUCCESS.into())
}

/// All that the user should know of a server: its problems, and whether an upgrade is due.
pub fn warnings(server: &ServerInfo) -> Vec<String> {
    server.problems.iter().cloned().chain(server.upgrade_notice()).collect()
}

/// The running server, even if it is just being replaced.
async fn find(target: &Target) -> Result<Option<(Client, ServerInfo)>> {
    let mut failures = 0;
    loop {
        let Some(mut connection) = target.open(false, true).await? else { return Ok(None) };
        match connection.client.get_server(api::Empty {}).await {
            Err(status) if api::is_link_failure(&status) && failures < MAX_QUICK_FAILURES => {}
            outcome => return Ok(Some((connection.client, outcome?.into_inner()))),
        }
        failures += 1;
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

async fn status(target: &Target, json: bool) -> Result<()> {
    let (_, server) = find(target).await?.context(NOT_RUNNING)?;
    if json {
        return Ok(output::json(&server.to_json())?);
    }
    let ServerInfo { version, pid, keeper_pid, socket, .. } = &server;
    output::line(format_args!(
        "agents {version} runs as pid {pid}, kept by pid {keeper_pid}, on {socket}"
    ))?;
    output::warn_all(&warnings(&server));
    Ok(())
}

async fn stop(target: &Target) -> Result<()> {
    let Some((mut client, _)) = find(target).await? else {
        output::warn(NOT_RUNNING);
        return Ok(());
    };
    // The server may be gone before its answer arrives.
    if let Err(status) = client.stop_server(api::Empty {}).await
        && !api::is_link_failure(&status)
    {
        bail!(status);
    }
    // A server waits for its clients to leave.
    drop(client);
    target.wait_until_stopped().await
}

async fn upgrade(target: &Target, program: Option<PathBuf>) -> Result<()> {
    let Some((mut client, old)) = find(target).await? else {
        output::warn(NOT_RUNNING);
        return Ok(());
    };
    let program = match program {
        // Our paths mean nothing there. Given none, the server takes what is installed.
        program if target.host.is_some() => program.unwrap_or_default(),
        Some(program) => std::path::absolute(program)?,
        None => crate::platform::installed_path()?,
    };
    let request = api::UpgradeRequest { program: program.to_string_lossy().into() };
    client.upgrade_server(request).await?;
    drop(client);
    let ServerInfo { version, upgrade_failed, .. } = wait_for_successor(target, old.pid).await?;
    ensure!(!upgrade_failed, "the new program could not start, so version {version} serves on");
    Ok(output::line(format_args!("the server now runs version {version}"))?)
}

async fn wait_for_successor(target: &Target, old_pid: u32) -> Result<ServerInfo> {
    let deadline = Instant::now() + UPGRADE_TIMEOUT;
    loop {
        let (_, server) = find(target).await?.context("the server has stopped")?;
        if server.pid != old_pid {
            return Ok(server);
        }
        ensure!(
            Instant::now() < deadline,
            "the old server has not left; its log is in {}",
            target.paths.logs().display()
        );
        tokio::time::sleep(UPGRADE_POLL_PAUSE).await;
    }
}
