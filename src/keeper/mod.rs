//! The keeper: the parent of everything that must outlive the server.
//!
//! It answers one request at a time on its link to the server, and starts another server when that
//! link closes. It knows nothing of sessions or terminals, so it has little reason to fail or to
//! change.

mod holdings;
mod logout;
mod programs;
pub mod protocol;

use std::ffi::CStr;
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::platform;
use holdings::Holdings;
use programs::Programs;
pub use programs::{MAX_EARLY_DEATHS, PROBATION};
use protocol::{Entry, Reply, Request};

/// As `ps` lists it.
pub const PROCESS_NAME: &CStr = c"agents-keeper";
/// The key of the lock that makes this the only keeper of its state folder.
pub const LOCK: &str = "lock";
/// A server that has said nothing for this long after its start counts as failed.
const START_TIMEOUT: Duration = Duration::from_secs(20);
/// The least time from the start of one server to the start of the next.
const RESTART_INTERVAL: Duration = Duration::from_millis(20);
/// While servers fail to start, that time doubles from the first of these to the second.
const FIRST_BACK_OFF: Duration = Duration::from_millis(50);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(10);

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
    holdings: Holdings,
    programs: Programs<File>,
    /// Whether the present server has become ready.
    ready: bool,
    done: bool,
}

pub fn run(start: Start) -> Result<()> {
    if start != Start::Scoped {
        platform::daemonize()?;
    }
    platform::become_service(PROCESS_NAME);
    if start == Start::Fresh && logout::run_in_own_scope()? {
        return Ok(());
    }
    let mut keeper = Keeper {
        holdings: Holdings::default(),
        programs: Programs::new(platform::own_image()?),
        ready: false,
        done: false,
    };
    let given = platform::take_stdin()?;
    if start == Start::Adopt {
        keeper.serve(&given.into());
    } else {
        keeper.holdings.hold(LOCK.into(), Entry::default(), vec![given]);
        keeper.run_server()?;
        if !keeper.ready {
            // The very first server has told the client why it failed. There is nothing to keep.
            return Ok(());
        }
    }
    keeper.keep_serving();
    Ok(())
}

impl Keeper {
    fn keep_serving(&mut self) {
        let mut interval = RESTART_INTERVAL;
        while !self.done {
            let began = Instant::now();
            let was_upgrade = self.programs.has_upgrade_to_try();
            let has_served = self.run_server().is_ok() && self.ready;
            interval = if has_served || was_upgrade {
                RESTART_INTERVAL
            } else {
                (interval * 2).clamp(FIRST_BACK_OFF, LONGEST_BACK_OFF)
            };
            if !self.done {
                std::thread::sleep(interval.saturating_sub(began.elapsed()));
            }
        }
    }

    /// Runs one server to its end.
    fn run_server(&mut self) -> Result<()> {
        let began = Instant::now();
        self.ready = false;
        let (link, theirs) = UnixStream::pair()?;
        link.set_read_timeout(Some(START_TIMEOUT))?;
        let mut server = platform::command_from(self.programs.begin_server())
            .args(["server", "run"])
            .stdin(OwnedFd::from(theirs))
            .spawn()?;
        self.serve(&link);
        self.programs.server_ended(began.elapsed());
        server.kill()?;
        server.wait()?;
        Ok(())
    }

    fn serve(&mut self, link: &UnixStream) {
        while let Ok((request, fds)) = protocol::receive(link) {
            let answer = match request {
                Ok(request) => self.answer(request, fds, link),
                Err(unknown) => Err(unknown.into()),
            };
            let (reply, fds) =
                answer.unwrap_or_else(|error| (Reply::Error(format!("{error:#}")), &[]));
            let fds: Vec<_> = fds.iter().map(AsFd::as_fd).collect();
            if protocol::send(link, &reply, &fds).is_err() {
                break;
            }
        }
    }

    fn answer(
        &mut self,
        request: Request,
        mut fds: Vec<OwnedFd>,
        link: &UnixStream,
    ) -> Result<(Reply, &[OwnedFd])> {
        match request {
            Request::Hello => {
                let keys = self.holdings.keys();
                let pid = std::process::id();
                return Ok((Reply::Hello { version: protocol::VERSION, pid, keys }, &[]));
            }
            Request::Spawn { key, program } => {
                self.holdings.spawn(&key, &program, fds)?;
                return self.entry(&key);
            }
            Request::Get { key } => return self.entry(&key),
            Request::Ready => {
                self.ready = true;
                self.programs.server_is_ready();
                platform::close_stderr();
                link.set_read_timeout(None)?;
            }
            Request::Hold { key, entry } => self.holdings.hold(key, entry, fds),
            Request::Release { key } => self.holdings.release(&key),
            Request::Signal { key, signal } => self.holdings.signal(&key, signal)?,
            Request::Replace => self.programs.request_upgrade(fds.pop().map(File::from)),
            Request::Finish => self.done = true,
        }
        Ok((Reply::Done, &[]))
    }

    fn entry(&mut self, key: &str) -> Result<(Reply, &[OwnedFd])> {
        let (entry, fds) = self.holdings.get(key)?;
        Ok((Reply::Entry(entry), fds))
    }
}
