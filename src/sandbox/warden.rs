//! The host's side of a running sandbox.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{CHANNEL, Mount, Run, allowed_file, bwrap, mounts, podman, private_home, proxy};
use crate::base::files::{private_dir, private_file};
use crate::config::{Network, SandboxKind};
use crate::platform;

/// Holds the [`Run`], as JSON.
pub const VARIABLE: &str = "AGENTS_SANDBOX";
pub(super) const SOCKET: &str = "warden.sock";
const TOOLS: &str = "/run/agents/tools";
const MAX_CONNECTIONS: usize = 256;
const LOGIN_CHECK: Duration = Duration::from_secs(20);

/// Keeps a copy of this program and its libraries, which runs in any image and stays when another is installed.
pub fn install(state: &Path) -> Result<PathBuf> {
    let own = platform::own_image()?.metadata()?;
    let (all, build) = (state.join("tools"), format!("{}-{}", own.ino(), own.mtime()));
    private_dir(&all)?;
    let lock = fs::File::open(&all)?;
    lock.lock()?;
    if !all.join(&build).exists() {
        fs::read_dir(&all)?.flatten().for_each(|old| _ = fs::remove_dir_all(old.path()));
        private_dir(&all.join("new"))?;
        for (source, name) in platform::own_files()? {
            fs::copy(source, all.join("new").join(name))?;
        }
        fs::rename(all.join("new"), all.join(&build))?;
    }
    Ok(all.join(build).join("agents"))
}

pub fn run() -> Result<ExitCode> {
    let mut run: Run =
        serde_json::from_str(&std::env::var(VARIABLE).context("this is started by the server")?)?;
    platform::forget_variables(&[VARIABLE, crate::SESSION_VARIABLE]);
    let tools = std::env::current_exe()?.parent().context("the program has no folder")?.to_owned();
    let mut mounts = run.furnish().context("cannot prepare the sandbox's home")?;
    mounts.push(Mount { source: run.channel(), target: CHANNEL.into(), writable: false });
    mounts.push(Mount { source: tools.with_file_name(""), target: TOOLS.into(), writable: false });
    mounts.extend(run.sandbox.mounts.clone());
    if run.sandbox.kind == SandboxKind::Bwrap {
        mounts.extend(bwrap::tools(&run));
    }
    mounts::prepare_targets(&private_home(&run.session_dir), &run.home(), &mounts)?;

    // A container's command is fixed when it is created, so it names a script that is written for each start.
    let seen = format!("{TOOLS}/{}", tools.file_name().unwrap_or_default().display());
    let loader = if tools.join("loader").exists() {
        format!("{seen}/loader --library-path {seen} ")
    } else {
        String::new()
    };
    writeln!(
        private_file(&run.channel().join("init"), true)?,
        "exec {loader}{seen}/agents sandbox inside"
    )?;
    let init = ["/bin/sh".into(), format!("{CHANNEL}/init")];
    let mut command = if run.sandbox.kind == SandboxKind::Podman {
        podman::command(&run, &mounts, &init)?
    } else {
        bwrap::command(&run, &mounts, &init)
    };

    // The session's folder may have a path too long for a socket.
    std::env::set_current_dir(run.channel())?;
    _ = fs::remove_file(SOCKET);
    let (listener, run) = (UnixListener::bind(SOCKET)?, Arc::new(run));
    let (serving, syncing) = (run.clone(), run.clone());
    std::thread::spawn(move || serve(&serving, &listener));
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(LOGIN_CHECK);
            syncing.return_logins();
        }
    });
    // Ctrl-C and `stop` are for the program inside. This process and bubblewrap wait for it.
    platform::set_interruptible(false);
    let status = command.status().context("cannot start the sandbox")?;
    run.return_logins();
    _ = fs::remove_dir_all("seed");
    Ok(ExitCode::from(
        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    ))
}

fn serve(run: &Arc<Run>, listener: &UnixListener) -> Option<()> {
    // The first to call is the sandbox's first process. It ends the sandbox if this connection closes.
    let (mut first, _) = listener.accept().ok()?;
    writeln!(first, "{}", serde_json::to_string(&run.job).ok()?).ok()?;
    for client in listener.incoming().flatten().filter(|_| {
        run.sandbox.network == Network::Allowlist && Arc::strong_count(run) < MAX_CONNECTIONS
    }) {
        let run = run.clone();
        std::thread::spawn(move || answer(&run, &client));
    }
    None
}

fn answer(run: &Run, client: &UnixStream) {
    let entries = fs::read_to_string(allowed_file(&run.session_dir)).unwrap_or_default()
        + "\n"
        + &run.needs.hosts.join("\n");
    _ = proxy::serve(client, &entries, |target| {
        let pipe = fs::File::options()
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(crate::sandbox::hook_pipe(&run.session_dir));
        _ = pipe.and_then(|mut pipe| {
            pipe.write_all(format!("{} {target:?}\n", crate::sandbox::REFUSED_EVENT).as_bytes())
        });
    });
}
