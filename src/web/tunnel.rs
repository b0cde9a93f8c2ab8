//! Keeps an `ssh -R` tunnel from the loopback of another machine to our listener.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::sync::watch;

use crate::api::WebReport;
use crate::base::rate::Backoff;
use crate::config::web::{Tunnel, WebSettings};
use crate::platform;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LAST_WORDS: Duration = Duration::from_millis(100);
const OPTIONS: [&str; 9] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    // A shared connection would keep the tunnel after we have gone.
    "ControlMaster=no",
    "ControlPath=none",
    // One of the user's own forwardings may be in use. Ours is checked below.
    "ExitOnForwardFailure=no",
    "ForwardAgent=no",
    "RemoteCommand=none",
];
/// With `-v`, these begin the lines that name no fault.
const CHATTER: [&str; 5] = ["debug", "OpenSSH_", "Authenticated to", "Transferred:", "Bytes per"];

/// Never returns. Without a tunnel, it only reports that all is well.
pub async fn keep_open(settings: &WebSettings, reports: watch::Sender<WebReport>) {
    let report = |tunnel_problem| _ = reports.send_replace(WebReport { tunnel_problem });
    let Some(tunnel) = &settings.tunnel else {
        report(String::new());
        return std::future::pending().await;
    };
    let mut backoff = Backoff::new(FIRST_PAUSE);
    loop {
        let began = Instant::now();
        let Err(cause) = open(settings, tunnel, || report(String::new())).await;
        report(format!("{cause:#}"));
        let pause = backoff.pause_after(began.elapsed());
        tokio::time::sleep(pause).await;
    }
}

/// Calls `on_open` once the other machine has agreed, and returns why it has ended.
async fn open(
    settings: &WebSettings,
    Tunnel { destination, port }: &Tunnel,
    on_open: impl Fn(),
) -> Result<std::convert::Infallible> {
    let port = port.unwrap_or(settings.listen.port());
    let far_end = format!("127.0.0.1:{port}");
    let mut command = Command::new("ssh");
    command.args(["-v", "-N", "-T"]).args(OPTIONS.iter().flat_map(|option| ["-o", option]));
    command.args(["-R", &format!("{far_end}:{}", settings.local_address()), "--", destination]);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
    platform::end_with_parent(command.as_std_mut());
    let mut ssh = command.spawn().context("cannot run `ssh`")?;

    let mut lines = BufReader::new(ssh.stderr.take().context("ssh has no output")?).split(b'\n');
    let mut last_words = "ssh has ended".to_owned();
    loop {
        // A `ProxyCommand` may keep its output open after it has ended.
        let ended = async {
            _ = ssh.wait().await;
            tokio::time::sleep(LAST_WORDS).await;
        };
        let line = tokio::select! {
            line = lines.next_segment() => line?,
            () = ended => None,
        };
        let Some(line) = line else { bail!(last_words) };
        let line = String::from_utf8_lossy(&line);
        let tells_of = |outcome| {
            line.starts_with(&format!("debug1: remote forward {outcome} for: listen {far_end},"))
        };
        if tells_of("success") {
            on_open();
        } else if tells_of("failure") {
            bail!("{destination} will not listen on port {port}; it is in use, or not allowed");
        } else if !line.trim().is_empty() && !CHATTER.iter().any(|start| line.starts_with(start)) {
            last_words = line.trim().into();
        }
    }
}
