//! The first process in a sandbox: it furnishes the home, opens the proxy's port, and runs the program.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use rustix::process::{WaitOptions, wait};
use signal_hook::consts::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::{CHANNEL, Job, proxy, warden};
use crate::platform::{self, Signal};

/// An image's own set-up of a home for an agent.
const SET_UP: &str = "/usr/local/bin/agents-setup";

pub fn run() -> Result<ExitCode> {
    let connect = || UnixStream::connect(Path::new(CHANNEL).join(warden::SOCKET));
    let (mut link, mut line) = (BufReader::new(connect()?), String::new());
    link.read_line(&mut line)?;
    let mut job: Job = serde_json::from_str(&line)?;
    std::thread::spawn(move || {
        _ = link.read(&mut [0]);
        std::process::exit(137);
    });
    if job.proxied {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}", listener.local_addr()?);
        job.env.extend(
            ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"]
                .map(|name| (name.into(), url.clone())),
        );
        job.env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
        std::thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|client| _ = std::thread::spawn(move || proxy::forward(&client, connect)))
        });
    }
    let command = |program: &str| {
        let mut command = Command::new(program);
        command.envs(&job.env).current_dir(&job.dir);
        command
    };
    platform::set_interruptible(true);
    if job.private_home && furnish(&job) && Path::new(SET_UP).exists() {
        _ = command(SET_UP)
            .arg(&job.agent)
            .stdin(std::process::Stdio::null())
            .stdout(std::io::stderr())
            .status();
    }

    let mut signals =
        signal_hook::iterator::Signals::new([SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let (program, args) = job.argv.split_first().context("there is no command")?;
    let child = command(program)
        .args(args)
        .spawn()
        .with_context(|| format!("cannot run `{program}` in the sandbox"))?
        .id();
    for signal in &mut signals {
        // The terminal itself sends Ctrl-C to the program.
        if let Some(signal) =
            Signal::from_named_raw(signal).filter(|_| [SIGCONT, SIGHUP, SIGTERM].contains(&signal))
        {
            platform::signal(child, signal);
        }
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            if pid.as_raw_pid() as u32 == child {
                return Ok(ExitCode::from(
                    status
                        .exit_status()
                        .or(status.terminating_signal().map(|signal| 128 + signal))
                        .unwrap_or(1) as u8,
                ));
            }
        }
    }
    Ok(ExitCode::FAILURE)
}

/// Returns whether the home is new, or has got newer settings.
fn furnish(job: &Job) -> bool {
    let (home, seed) = (
        Path::new(job.env.get("HOME").map_or("/", String::as_str)),
        Path::new(CHANNEL).join("seed"),
    );
    let mut changed = fs::File::create_new(home.join(".agents-home")).is_ok();
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    for file in walkdir::WalkDir::new(&seed)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let target = home.join(file.path().strip_prefix(&seed).unwrap_or(file.path()));
        if modified(file.path()) > modified(&target) {
            _ = fs::create_dir_all(target.parent().unwrap_or(home));
            changed |= fs::copy(file.path(), target).is_ok();
        }
    }
    // Linked one by one, so that the agent can add its own beside them.
    for (folder, mount) in &job.links {
        _ = fs::create_dir_all(folder);
        fs::read_dir(mount).into_iter().flatten().flatten().for_each(|entry| {
            _ = std::os::unix::fs::symlink(entry.path(), folder.join(entry.file_name()))
        });
    }
    changed
}
