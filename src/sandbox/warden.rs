//! The host's side of a running sandbox. It has no log, and while the program runs it has no screen
//! either, so it reports errors only before and after.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::allow::Target;
use super::channel::{INIT, OWN_PROGRAM, SOCKET};
use super::command::exit_code;
use super::logins::Logins;
use super::proxy::Upstream;
use super::{
    CHANNEL, Mount, REFUSED_EVENT, Run, allowed_file, bwrap, hook_pipe, mounts, podman,
    private_home, proxy, tools,
};
use crate::base::Environment;
use crate::base::files::{private_dir, private_file, remove_tree};
use crate::config::{Network, SandboxKind};
use crate::platform;

/// Holds the [`Run`], as JSON.
pub const VARIABLE: &str = "AGENTS_SANDBOX";
/// Where a sandbox sees the folder into which [`install`] copies this program.
const INSTALLED: &str = "/run/agents/tools";
const MAX_CONNECTIONS: usize = 256;
/// Every copy of a login expires at the same moment, so a refresh must reach the others soon.
const LOGIN_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Keeps a copy of this program and its libraries, and returns its path. The copy runs in any
/// image, and stays when the program's own file is replaced.
pub fn install(state: &Path) -> Result<PathBuf> {
    let image = platform::own_image()?.metadata()?;
    let builds = state.join("tools");
    let build = builds.join(format!("{}-{}", image.ino(), image.mtime()));
    private_dir(&builds)?;
    // The lock lies outside of that folder, where no sandbox can take it and stall every launch.
    let lock = private_file(&state.join("tools.lock"), false)?;
    lock.lock()?;
    if !build.exists() {
        for old in fs::read_dir(&builds)? {
            if let Err(error) = remove_tree(&old?.path()) {
                tracing::warn!("cannot remove an old copy from {}: {error}", builds.display());
            }
        }
        let unfinished = builds.join("new");
        private_dir(&unfinished)?;
        for (source, name) in platform::own_files()? {
            fs::copy(source, unfinished.join(name))?;
        }
        fs::rename(unfinished, &build)?;
    }
    Ok(build.join("agents"))
}

/// The warden's process, which is started from the path that [`install`] gave.
pub fn run() -> Result<ExitCode> {
    let json = std::env::var(VARIABLE).context("this is started by the server")?;
    let mut run: Run = serde_json::from_str(&json)?;
    platform::forget_variables(&[VARIABLE, crate::SESSION_VARIABLE]);
    let program = std::env::current_exe()?;
    let build = program.parent().context("the program has no folder")?;
    let mounts = prepare_mounts(&mut run, build)?;
    let init = write_init(&run, build)?;
    let mut command = match run.sandbox.kind {
        SandboxKind::Podman => podman::command(&run, &mounts, &init)?,
        SandboxKind::Bwrap | SandboxKind::None => bwrap::command(&run, &mounts, &init),
    };

    let logins = Arc::new(Mutex::new(Logins::copy_in(&run)?));
    let listener = listen(&run)?;
    let run = Arc::new(run);
    let serving = run.clone();
    std::thread::spawn(move || serve(&serving, &listener));
    if !logins.lock().is_empty() {
        let exchanging = run.clone();
        let logins = logins.clone();
        std::thread::spawn(move || keep_exchanging_logins(&exchanging, &logins));
    }
    // Ctrl-C and `stop` are for the program inside. This process and bubblewrap wait for it.
    platform::set_interruptible(false);
    let status = command.status().context("cannot start the sandbox")?;

    // The lock is kept, so that the other thread is not ended in the middle of a write.
    let mut logins = logins.lock();
    if let Err(error) = logins.exchange(&run) {
        eprintln!("agents: {error:#}; you may have to log in again");
    }
    if let Err(error) = remove_tree(&run.seed_dir()) {
        eprintln!("agents: cannot remove {}: {error}", run.seed_dir().display());
    }
    Ok(exit_code(status.code(), status.signal()))
}

fn prepare_mounts(run: &mut Run, build: &Path) -> Result<Vec<Mount>> {
    let mut all = run.prepare_home().context("cannot prepare the sandbox's home")?;
    all.push(Mount { source: run.channel(), target: CHANNEL.into(), writable: false });
    all.push(Mount { source: build.with_file_name(""), target: INSTALLED.into(), writable: false });
    all.extend(run.sandbox.mounts.clone());
    // A file may have gone or become a link since it was found.
    let is_as_found = |mount: &&Mount| mounts::check(std::slice::from_ref(mount)).is_ok();
    all.extend(run.carried.iter().filter(is_as_found).cloned());
    if run.sandbox.kind == SandboxKind::Bwrap {
        all.extend(tools::mounts(run));
    }
    mounts::prepare_targets(&private_home(&run.session_dir), &run.job.home(), &all)?;
    Ok(all)
}

/// Returns the sandbox's first command. A container's command is fixed when it is created, so it
/// names a script that is written for each start.
fn write_init(run: &Run, build: &Path) -> io::Result<[String; 2]> {
    let inside = format!("{INSTALLED}/{}", build.file_name().unwrap_or_default().display());
    let loader = if build.join("loader").exists() {
        format!("{inside}/loader --library-path {inside} ")
    } else {
        String::new()
    };
    for (name, args) in [(INIT, "sandbox inside"), (OWN_PROGRAM, r#""$@""#)] {
        let mut script = private_file(&run.channel().join(name), true)?;
        writeln!(script, "exec {loader}{inside}/agents {args}")?;
    }
    Ok(["/bin/sh".into(), format!("{CHANNEL}/{INIT}")])
}

fn listen(run: &Run) -> io::Result<UnixListener> {
    // The session's folder may have a path too long for a socket.
    std::env::set_current_dir(run.channel())?;
    // If an earlier run's socket stays, binding says so.
    _ = fs::remove_file(SOCKET);
    UnixListener::bind(SOCKET)
}

fn keep_exchanging_logins(run: &Run, logins: &Mutex<Logins>) {
    loop {
        std::thread::sleep(LOGIN_CHECK_INTERVAL);
        // What fails is tried again, and reported if it still fails at the end.
        _ = logins.lock().exchange(run);
    }
}

fn serve(run: &Run, listener: &UnixListener) -> Result<()> {
    // The first to call is the sandbox's first process, which ends if this connection closes.
    let (mut first, _) = listener.accept()?;
    writeln!(first, "{}", serde_json::to_string(&run.job)?)?;
    let upstream = &Upstream::of(&Environment::current());
    let open = &AtomicUsize::new(0);
    std::thread::scope(|scope| {
        for client in listener.incoming().flatten() {
            let is_full = open.load(Ordering::Relaxed) >= MAX_CONNECTIONS;
            if run.sandbox.network != Network::Allowlist || is_full {
                continue;
            }
            open.fetch_add(1, Ordering::Relaxed);
            scope.spawn(move || {
                answer(run, upstream, &client);
                open.fetch_sub(1, Ordering::Relaxed);
            });
        }
    });
    Ok(())
}

fn answer(run: &Run, upstream: &Upstream, client: &UnixStream) {
    // The file is there only once the user has allowed a host.
    let allowed = fs::read_to_string(allowed_file(&run.session_dir)).unwrap_or_default();
    let entries = format!("{allowed}\n{}", run.needs.hosts.join("\n"));
    // The client learns of a failure from its connection, and of a refusal from its answer.
    _ = proxy::serve(client, &entries, upstream, |target| _ = report_refusal(run, target));
}

/// Tells the server, if one is listening.
fn report_refusal(run: &Run, target: &Target) -> io::Result<()> {
    let mut pipe = fs::File::options()
        .write(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(hook_pipe(&run.session_dir))?;
    // One write, so that a hook's line cannot land in the middle.
    pipe.write_all(format!("{REFUSED_EVENT} \"{target}\"\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::tests::Scene;

    #[test]
    fn a_lock_on_the_folder_that_sandboxes_see_stalls_no_launch() {
        let scene = Scene::new("");
        scene.write("state/tools/older/agents", "");
        let folder = fs::File::open(scene.path("state/tools")).unwrap();
        folder.lock().unwrap();

        let state = scene.path("state");
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(install(&state)));
        let program = receiver.recv_timeout(Duration::from_secs(60)).unwrap().unwrap();
        assert!(program.is_file());
        assert!(!scene.path("state/tools/older").exists());
    }
}
