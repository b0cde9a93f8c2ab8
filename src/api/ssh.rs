//! Reaches a server on another machine through the system's `ssh`, which runs [`bridge`] there.

use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use prost::Message;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::{Caller, connect};
use crate::base::text::printable;
use crate::config::Paths;

/// Begins the bridge's first line. What the login scripts print before it is skipped.
const GREETING: &str = "agents-bridge-1 ";
const NO_SERVER: &str = "none";

pub(super) async fn open(
    host: &str,
    start: bool,
    may_prompt: bool,
) -> Result<Option<(impl AsyncRead + AsyncWrite + Send + Unpin + use<>, Caller)>> {
    ensure!(
        !host.is_empty() && !host.starts_with('-'),
        "`{}` is not an SSH destination",
        host.escape_debug()
    );
    let mut ssh = Command::new("ssh");
    ssh.args([
        "-T",
        "-o",
        "ServerAliveInterval=5",
        "-o",
        "ServerAliveCountMax=2",
        "-o",
        "ConnectTimeout=10",
    ]);
    ssh.args(["-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes"]);
    if !may_prompt {
        ssh.args(["-o", "BatchMode=yes"]);
    }
    // A login shell, for the PATH that has `agents` and the environment that new sessions get.
    ssh.args([
        "--",
        host,
        &format!(
            "exec \"$SHELL\" -l -c 'agents server bridge{}'",
            if start { " --start" } else { "" }
        ),
    ]);
    let spawned = ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut ssh = spawned.context("cannot run `ssh`, which --host needs")?;
    let (input, output) = ssh.stdin.take().zip(ssh.stdout.take()).context("ssh has no pipes")?;
    let ended = tokio::spawn(ssh.wait_with_output());

    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while (&mut output).take(16 << 20).read_until(b'\n', &mut line).await? > 0 {
        match String::from_utf8_lossy(&line).trim_end().split_once(GREETING) {
            Some((_, NO_SERVER)) => return Ok(None),
            Some((_, caller)) => {
                return Ok(Some((
                    tokio::io::join(output, input),
                    Caller::decode(&BASE64.decode(caller)?[..])?,
                )));
            }
            None => line.clear(),
        }
    }
    let ended = ended.await??;
    if ended.status.code() == Some(127) {
        bail!(
            "`agents` is not installed on {host}, or not on the PATH of a login there; install it with `cargo install`"
        );
    }
    bail!(
        "cannot reach the server on {host}: {}",
        printable(String::from_utf8_lossy(&ended.stderr).trim(), 500)
    )
}

/// Joins standard input and output to the local server.
pub async fn bridge(paths: &Paths, start: bool) -> Result<()> {
    let mut output =
        tokio::net::unix::pipe::Sender::from_owned_fd_unchecked(copy_of(std::io::stdout())?)?;
    let mut input =
        tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(copy_of(std::io::stdin())?)?;
    let Some(mut server) = connect::socket(paths, start).await? else {
        return Ok(output.write_all(format!("{GREETING}{NO_SERVER}\n").as_bytes()).await?);
    };
    output
        .write_all(
            format!("{GREETING}{}\n", BASE64.encode(Caller::current().encode_to_vec())).as_bytes(),
        )
        .await?;
    let (mut from_server, mut to_server) = server.split();
    tokio::select! {
        _ = tokio::io::copy(&mut input, &mut to_server) => {}
        _ = tokio::io::copy(&mut from_server, &mut output) => {}
    }
    Ok(())
}

/// A pipe or socket from sshd, made ready for the event loop.
fn copy_of(stream: impl std::os::fd::AsFd) -> Result<std::os::fd::OwnedFd> {
    rustix::io::ioctl_fionbio(&stream, true)?;
    Ok(stream.as_fd().try_clone_to_owned()?)
}
