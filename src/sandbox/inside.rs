//! The first process in a sandbox: it fills the home, opens the proxy's port, and runs the program.

use std::fs;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use rustix::process::{WaitOptions, wait};
use signal_hook::consts::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::channel::{SEED, SOCKET};
use super::command::exit_code;
use super::home::PREFERENCES;
use super::{CHANNEL, Job, proxy};
use crate::platform::{self, Signal};

/// An image's own set-up of a home for an agent.
const SET_UP: &str = "/usr/local/bin/agents-setup";
/// A file that marks a home as used before.
const HOME_MARK: &str = ".agents-home";
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
/// The terminal itself sends the program the signals of Ctrl-C and Ctrl-\.
const PASSED_ON: [i32; 3] = [SIGCONT, SIGHUP, SIGTERM];
/// As if by SIGKILL.
const EXIT_WITHOUT_WARDEN: i32 = 137;

pub fn run() -> Result<ExitCode> {
    let mut job = receive_job()?;
    if job.proxied {
        start_proxy(&mut job)?;
    }
    platform::set_interruptible(true);
    if job.private_home {
        fill_home(&job);
    }
    supervise(&job)
}

fn connect_to_warden() -> io::Result<UnixStream> {
    UnixStream::connect(Path::new(CHANNEL).join(SOCKET))
}

/// Also makes the sandbox end when its warden does.
fn receive_job() -> Result<Job> {
    let mut warden = BufReader::new(connect_to_warden()?);
    let mut line = String::new();
    warden.read_line(&mut line)?;
    let job = serde_json::from_str(&line)?;
    std::thread::spawn(move || {
        // The warden sends nothing more, so any outcome means that it has gone.
        _ = warden.read(&mut [0]);
        std::process::exit(EXIT_WITHOUT_WARDEN);
    });
    Ok(job)
}

fn start_proxy(job: &mut Job) -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    for name in PROXY_VARIABLES {
        job.env.insert(name.into(), url.clone());
    }
    job.env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            std::thread::spawn(move || proxy::forward(&client, connect_to_warden));
        }
    });
    Ok(())
}

fn command(job: &Job, program: &str) -> Command {
    let mut command = Command::new(program);
    command.envs(&job.env).current_dir(&job.dir);
    command
}

/// Runs the program to its end. As process 1, this must also reap every orphan.
fn supervise(job: &Job) -> Result<ExitCode> {
    let mut signals = Signals::new([SIGCHLD, SIGINT, SIGQUIT].iter().chain(&PASSED_ON))?;
    let (program, args) = job.argv.split_first().context("there is no command")?;
    let dir = job.start_in.as_ref().filter(|dir| dir.is_dir()).unwrap_or(&job.dir);
    let child = command(job, program)
        .current_dir(dir)
        .env("PWD", dir)
        .args(args)
        .spawn()
        .with_context(|| format!("cannot run `{program}` in the sandbox"))?
        .id();
    for number in &mut signals {
        if PASSED_ON.contains(&number)
            && let Some(signal) = Signal::from_named_raw(number)
        {
            platform::signal(child, signal);
        }
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            if pid.as_raw_pid() as u32 == child {
                return Ok(exit_code(status.exit_status(), status.terminating_signal()));
            }
        }
    }
    Ok(ExitCode::FAILURE)
}

/// What fails here is told and left out, since the program may well do without it.
fn fill_home(job: &Job) {
    let home = job.home();
    let is_new = fs::File::create_new(home.join(HOME_MARK)).is_ok();
    let has_new_settings = copy_seed(&home);
    for (folder, mount) in &job.links {
        if let Err(error) = link_entries(mount, folder) {
            eprintln!("agents: cannot fill {}: {error}", folder.display());
        }
    }
    if (is_new || has_new_settings) && Path::new(SET_UP).exists() {
        // The script tells of its own failures.
        let ran =
            command(job, SET_UP).arg(&job.agent).stdin(Stdio::null()).stdout(io::stderr()).status();
        if let Err(error) = ran {
            eprintln!("agents: cannot run {SET_UP}: {error}");
        }
    }
}

/// Copies the staged files that are newer than the home's own. Returns whether there were any.
fn copy_seed(home: &Path) -> bool {
    let seed = Path::new(CHANNEL).join(SEED);
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let mut has_copied = false;
    for entry in walkdir::WalkDir::new(&seed).into_iter().flatten() {
        let source = entry.path();
        let target = home.join(source.strip_prefix(&seed).unwrap_or(source));
        if !entry.file_type().is_file() || modified(source) <= modified(&target) {
            continue;
        }
        let folder = target.parent().unwrap_or(home);
        match fs::create_dir_all(folder).and_then(|()| fs::copy(source, &target)) {
            Ok(_) => has_copied = true,
            Err(error) => eprintln!("agents: cannot copy {}: {error}", target.display()),
        }
    }
    has_copied
}

/// Links the entries one by one, so that the agent can add its own beside them.
fn link_entries(mount: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let is_from_earlier_start = path.read_link().is_ok_and(|to| to.starts_with(PREFERENCES));
        if is_from_earlier_start {
            fs::remove_file(path)?;
        }
    }
    for entry in fs::read_dir(mount)? {
        let entry = entry?;
        match std::os::unix::fs::symlink(entry.path(), folder.join(entry.file_name())) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
