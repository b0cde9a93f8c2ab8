//! Reaches a server on another machine through the system's `ssh`, which runs [`bridge`] there.

use std::os::fd::{AsFd, OwnedFd};
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use prost::Message;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStdout, Command};

use super::{Caller, local, login};
use crate::base::text::printable;
use crate::config::{Host, Paths};
use crate::platform;

/// Begins the bridge's first line, which goes on with [`NO_SERVER`] or its [`Caller`] in base 64.
const GREETING: &str = "agents-bridge-1 ";
const NO_SERVER: &str = "none";
const MAX_LINE_BYTES: u64 = 16 << 20;
const MAX_ERROR_CHARS: usize = 500;
const MAX_ERROR_BYTES: u64 = 64 << 10;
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
    host: &Host,
    start: bool,
    may_prompt: bool,
) -> Result<Option<(impl AsyncRead + AsyncWrite + Send + Unpin + use<>, Caller)>> {
    let is_destination = !host.ssh.is_empty() && !host.ssh.starts_with('-');
    ensure!(is_destination, "`{}` is not an SSH destination", host.ssh.escape_debug());
    let spawned = ssh_command(host, start, may_prompt).spawn();
    let mut ssh = spawned.context("cannot run `ssh`, which another host needs")?;
    let input = ssh.stdin.take().context("ssh has no input")?;
    let mut output = BufReader::new(ssh.stdout.take().context("ssh has no output")?);
    let mut login = Login(ssh.id());
    let ended = tokio::spawn(wait_for(ssh));

    let greeting = read_greeting(&mut output).await?;
    login.0 = None;
    let Some(greeting) = greeting else {
        let (status, errors) = ended.await??;
        return Err(explain_early_end(&host.ssh, status, &errors));
    };
    if greeting == NO_SERVER {
        return Ok(None);
    }
    let caller = Caller::decode(BASE64.decode(greeting)?.as_slice())?;
    Ok(Some((tokio::io::join(output, input), caller)))
}

/// Ends an `ssh` that is given up while it logs in. A later one ends with its input, and is not
/// killed, since it may be the control master of the user's other logins.
struct Login(Option<u32>);

impl Drop for Login {
    fn drop(&mut self) {
        if let Some(pid) = self.0 {
            platform::signal(pid, platform::Signal::TERM);
        }
    }
}

/// Returns its status, and the start of its errors.
async fn wait_for(mut ssh: Child) -> Result<(ExitStatus, Vec<u8>)> {
    let mut stderr = ssh.stderr.take().context("ssh has no errors")?;
    let mut errors = Vec::new();
    (&mut stderr).take(MAX_ERROR_BYTES).read_to_end(&mut errors).await?;
    tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await?;
    Ok((ssh.wait().await?, errors))
}

fn ssh_command(host: &Host, start: bool, may_prompt: bool) -> Command {
    let mut ssh = Command::new("ssh");
    ssh.arg("-T");
    if !host.forward_agent {
        // No SSH agent, Kerberos ticket or display.
        ssh.args(["-a", "-k", "-x"]);
    }
    for option in SSH_OPTIONS {
        ssh.args(["-o", option]);
    }
    if !may_prompt {
        ssh.args(["-o", "BatchMode=yes"]);
        // A jump host's `ssh` does not get that option, and would ask on the cockpit's terminal.
        ssh.env("SSH_ASKPASS_REQUIRE", "never");
        platform::start_session(ssh.as_std_mut(), false, platform::umask(), platform::file_limit());
    }
    ssh.args(["--", &host.ssh, &login::bridge_command(start)]);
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

fn explain_early_end(host: &str, status: ExitStatus, errors: &[u8]) -> anyhow::Error {
    if status.code() == Some(COMMAND_NOT_FOUND) {
        return anyhow!(
            "`agents` is not installed on {host}, or not on the PATH of a login there; \
             install it with `cargo install`"
        );
    }
    let reason = printable(String::from_utf8_lossy(errors).trim(), MAX_ERROR_CHARS);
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
