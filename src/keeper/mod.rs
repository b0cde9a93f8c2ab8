//! The keeper: the parent of everything that must outlive the server.
//!
//! It answers one request at a time on its link to the server, and starts another server when that link closes. It
//! knows nothing of sessions or terminals, so it has little reason to fail or to change.

mod logout;
pub mod protocol;

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::platform;
use protocol::{Entry, Exit, Io, Program, Reply, Request};

/// The key of the lock that makes this the only keeper of its state folder.
pub const LOCK: &str = "lock";
/// A server that has said nothing for this long after its start counts as failed.
const START_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Start {
    /// By a client, with the lock as standard input.
    Fresh,
    /// The same, after moving into a systemd scope.
    Scoped,
    /// By a server that has lost its keeper, with the link as standard input.
    Adopt,
}

struct Keeper {
    entries: BTreeMap<String, (Entry, Vec<OwnedFd>)>,
    children: HashMap<String, Child>,
    /// The program of the last server that became ready.
    image: File,
    /// The program to try next, for an upgrade.
    candidate: Option<File>,
    /// Whether the present server has become ready.
    ready: bool,
    done: bool,
}

pub fn run(start: Start) -> Result<()> {
    if start != Start::Scoped {
        platform::daemonize()?;
    }
    platform::become_service(c"agents-keeper");
    if start == Start::Fresh && logout::run_in_own_scope()? {
        return Ok(());
    }
    let mut keeper = Keeper {
        entries: BTreeMap::new(),
        children: HashMap::new(),
        image: platform::own_image()?,
        candidate: None,
        ready: false,
        done: false,
    };
    let given = platform::take_stdin()?;
    if start == Start::Adopt {
        keeper.serve(&given.into(), &mut None);
    } else {
        keeper.entries.insert(LOCK.into(), (Entry::default(), vec![given]));
        // If the very first server fails, it has told the client why, and there is nothing to keep.
        keeper.done |= !keeper.run_server()?;
    }
    let mut pause = Duration::ZERO;
    while !keeper.done {
        let began = Instant::now();
        let upgrading = keeper.candidate.is_some();
        let served = keeper.run_server().unwrap_or(false);
        pause = if served || upgrading {
            Duration::ZERO
        } else {
            (pause * 2).clamp(Duration::from_millis(50), Duration::from_secs(10))
        };
        if !keeper.done {
            std::thread::sleep(
                pause.max(Duration::from_millis(20)).saturating_sub(began.elapsed()),
            );
        }
    }
    Ok(())
}

impl Keeper {
    /// Runs one server to its end, and returns whether it had become ready.
    fn run_server(&mut self) -> Result<bool> {
        let mut candidate = self.candidate.take();
        let (link, theirs) = UnixStream::pair()?;
        let mut server = platform::command_from(candidate.as_ref().unwrap_or(&self.image))
            .args(["server", "run"])
            .stdin(OwnedFd::from(theirs))
            .spawn()?;
        link.set_read_timeout(Some(START_TIMEOUT))?;
        self.ready = false;
        self.serve(&link, &mut candidate);
        _ = server.kill();
        server.wait()?;
        Ok(self.ready)
    }

    fn serve(&mut self, link: &UnixStream, candidate: &mut Option<File>) {
        while let Ok((request, fds)) = protocol::receive(link) {
            if matches!(request, Ok(Request::Ready)) {
                self.ready = true;
                if let Some(image) = candidate.take() {
                    self.image = image;
                }
                _ = link.set_read_timeout(None);
                platform::close_stderr();
            }
            let answer = request.map_err(Into::into).and_then(|request| self.answer(request, fds));
            let (reply, fds) =
                answer.unwrap_or_else(|error| (Reply::Error(format!("{error:#}")), &[]));
            if protocol::send(link, &reply, &fds.iter().map(AsFd::as_fd).collect::<Vec<_>>())
                .is_err()
            {
                break;
            }
        }
    }

    fn answer(&mut self, request: Request, mut fds: Vec<OwnedFd>) -> Result<(Reply, &[OwnedFd])> {
        match request {
            Request::Hello => {
                let keys = self.entries.keys().cloned().collect();
                return Ok((
                    Reply::Hello { version: protocol::VERSION, pid: std::process::id(), keys },
                    &[],
                ));
            }
            Request::Spawn { key, program } => {
                let (child, fds) = spawn(program, fds)?;
                self.entries.insert(
                    key.clone(),
                    (Entry { pid: Some(child.id()), ..Entry::default() }, fds),
                );
                self.children.insert(key.clone(), child);
                return self.get(&key);
            }
            Request::Get { key } => return self.get(&key),
            Request::Hold { key, entry } => _ = self.entries.insert(key, (entry, fds)),
            Request::Release { key } => {
                self.entries.remove(&key);
                _ = self.children.remove(&key).map(|mut child| child.try_wait());
            }
            Request::Signal { key, signal } => {
                let child = self.children.get(&key).context("no such child")?;
                platform::signal_group(
                    child.id(),
                    platform::Signal::from_named_raw(signal).context("no such signal")?,
                );
            }
            Request::Replace => self.candidate = fds.pop().map(File::from),
            Request::Finish => self.done = true,
            Request::Ready => {}
        }
        Ok((Reply::Done, &[]))
    }

    /// A child stays a zombie until it is asked for here, so its pid cannot go to another process unnoticed.
    fn get(&mut self, key: &str) -> Result<(Reply, &[OwnedFd])> {
        let Some((entry, fds)) = self.entries.get_mut(key) else {
            bail!("nothing is held as `{key}`")
        };
        if let Some(status) = self.children.get_mut(key).map(Child::try_wait).transpose()?.flatten()
        {
            entry.exit = Some(Exit { code: status.code(), signal: status.signal() });
            self.children.remove(key);
        }
        Ok((Reply::Entry(entry.clone()), fds))
    }
}

/// Returns the child, with its exit notice and then its PTY master, if it has one.
fn spawn(program: Program, files: Vec<OwnedFd>) -> Result<(Child, Vec<OwnedFd>)> {
    let (path, args) = program.argv.split_first().context("the command is empty")?;
    let mut command = Command::new(OsStr::from_bytes(path));
    command
        .args(args.iter().map(|arg| OsStr::from_bytes(arg)))
        .current_dir(&program.dir)
        .env_clear();
    command.envs(
        program.env.iter().map(|(name, value)| (OsStr::from_bytes(name), OsStr::from_bytes(value))),
    );
    let (master, [stdin, stdout, stderr]) = match program.io {
        Io::Pty { cols, rows } => {
            let (master, slave) = platform::open_pty(cols, rows)?;
            (Some(master), [slave.try_clone()?.into(), slave.try_clone()?.into(), slave.into()])
        }
        Io::Files => {
            (None, <[OwnedFd; 3]>::try_from(files).ok().context("three descriptors are needed")?)
        }
    };
    platform::start_session(&mut command, master.is_some(), program.umask, program.file_limit);
    let mut child = command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()?;
    let notice = platform::exit_notice(child.id())
        .inspect_err(|_| _ = child.kill().and_then(|()| child.wait()))?;
    Ok((child, [notice].into_iter().chain(master).collect()))
}
