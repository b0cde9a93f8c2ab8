//! Runs the user's own notification command, with or without a client.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncWriteExt;

use super::Server;
use crate::api;

const TIME_LIMIT: Duration = Duration::from_secs(30);

pub fn run_command(server: &Arc<Server>, session: api::Session) {
    let server = server.clone();
    tokio::spawn(async move {
        if let [program, args @ ..] = &server.config().notify.command[..]
            && let Err(error) = run(program, args, &session).await
        {
            server.problem(format!("notify.command `{program}` failed: {error:#}"));
        }
    });
}

async fn run(program: &str, args: &[String], session: &api::Session) -> Result<()> {
    let program =
        crate::base::files::expand_home(program, &std::env::home_dir().unwrap_or_default());
    let mut child = tokio::process::Command::new(program)
        .args(args)
        .stdin(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let finish = async {
        if let Some(mut stdin) = child.stdin.take() {
            // The command is free not to read its input.
            _ = stdin.write_all(format!("{}\n", session.to_json()).as_bytes()).await;
        }
        child.wait().await
    };
    let status =
        tokio::time::timeout(TIME_LIMIT, finish).await.context("it took over 30 seconds")??;
    ensure!(status.success(), "{status}");
    Ok(())
}
