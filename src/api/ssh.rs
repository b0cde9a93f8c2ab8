//! Reaches a server on another machine through the system's `ssh`, which runs [`bridge`] there.

use std::os::fd::{AsFd, OwnedFd};
use std::process::{Output, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use prost::Message;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{ChildStdout, Command};

use super::{Caller, local, login};
use crate::base::text::printable;
use crate::config::Paths;

/// Begins the bridge's first line, which goes on with [`NO_SERVER`] or its [`Caller`] in base 64.
const GREETING: &str = "agents-bridge-1 ";
const NO_SERVER: &str = "none";
const MAX_LINE_BYTES: u64 = 16 << 20;
const MAX_ERROR_CHARS: usize = 500;
/// A shell's exit code for a command that it cannot find.
const COMMAND_NOT_FOUND: i32 = 127;

const SSH_OPTIONS: [&str; 5] = [
    "ServerAliveInterval=5",
    "ServerAliveCountMax=2",
    "ConnectTimeout=10",
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
];

/// A stream to the server on `host`, and a login there. `None` if no server runs and `start` is
/// false.
pub async fn open(
    host: &str,
    start: bool,
    may_prompt: bool,
) -> Result<Option<(impl AsyncRead + AsyncWrite + Send + Unpin + use<>, Caller)>> {
    let is_destination = !host.is_empty() && !host.starts_with('-');
    ensure!(is_destination, "`{}` is not an SSH destination", host.escape_debug());
    let spawned = ssh_command(host, start, may_prompt).spawn();
    let mut ssh = spawned.context("cannot run `ssh`, which --host needs")?;
    let input = ssh.stdin.take().context("ssh has no input")?;
    let mut output = BufReader::new(ssh.stdout.take().context("ssh has no output")?);
    let ended = tokio::spawn(ssh.wait_with_output());

    let Some(greeting) = read_greeting(&mut output).await? else {
        return Err(explain_early_end(host, &ended.await??));
    };
    if greeting == NO_SERVER {
        return Ok(None);
    }
    let caller = Caller::decode(BASE64.decode(greeting)?.as_slice())?;
    Ok(Some((tokio::io::join(output, input), caller)))
}

fn ssh_command(host: &str, start: bool, may_prompt: bool) -> Command {
    let mut ssh = Command::new("ssh");
    ssh.arg("-T");
    for option in SSH_OPTIONS {
        ssh.args(["-o", option]);
    }
    if !may_prompt {
        ssh.args(["-o", "BatchMode=yes"]);
    }
    ssh.args(["--", host, &login::bridge_command(start)]);
    ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    ssh
}

/// What follows [`GREETING`], skipping whatever the login scripts print before it. `None` if the
/// output ends first.
async fn read_greeting(output: &mut BufReader<ChildStdout>) -> Result<Option<String>> {
    let mut line = Vec::new();
    while output.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? > 0 {
        if let Some((_, rest)) = String::from_utf8_lossy(&line).trim_end().split_once(GREETING) {
            return Ok(Some(rest.into()));
        }
        line.clear();
    }
    Ok(None)
}

fn explain_early_end(host: &str, ssh: &Output) -> anyhow::Error {
    if ssh.status.code() == Some(COMMAND_NOT_FOUND) {
        return anyhow!(
            "`agents` is not installed on {host}, or not on the PATH of a login there; \
             install it with `cargo install`"
        );
    }
    let reason = printable(String::from_utf8_lossy(&ssh.stderr).trim(), MAX_ERROR_CHARS);
    anyhow!("cannot reach the server on {host}: {reason}")
}

/// Joins standard input and output to the local server.
pub async fn bridge(paths: &Paths, start: bool) -> Result<()> {
    let mut output = pipe::Sender::from_owned_fd_unchecked(nonblocking_copy(std::io::stdout())?)?;
    let mut input = pipe::Receiver::from_owned_fd_unchecked(nonblocking_copy(std::io::stdin())?)?;
    let Some(mut server) = local::connect(paths, start).await? else {
        output.write_all(format!("{GREETING}{NO_SERVER}\n").as_bytes()).await?;
        return Ok(());
    };
    let caller = BASE64.encode(Caller::current().encode_to_vec());
    output.write_all(format!("{GREETING}{caller}\n").as_bytes()).await?;
    let (mut from_server, mut to_server) = server.split();
    // However either side ends, the client sees a lost link and deals with that.
    tokio::select! {
        _ = tokio::io::copy(&mut input, &mut to_server) => {}
        _ = tokio::io::copy(&mut from_server, &mut output) => {}
    }
    Ok(())
}

/// A pipe or socket from sshd, made ready for the event loop.
fn nonblocking_copy(stream: impl AsFd) -> Result<OwnedFd> {
    rustix::io::ioctl_fionbio(&stream, true)?;
    Ok(stream.as_fd().try_clone_to_owned()?)
}
