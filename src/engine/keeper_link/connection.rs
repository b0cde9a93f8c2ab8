//! The thread that talks to the keeper, and starts another if it has gone.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{Held, Mirror};
use crate::keeper::protocol::{self, Exit, Program, Reply, Request};
use crate::platform;

pub enum Job {
    /// Makes the keeper hold for this key what the mirror does.
    Sync(String),
    Tell(Request, Vec<OwnedFd>),
    Spawn {
        key: String,
        program: Program,
        files: Vec<OwnedFd>,
        reply: oneshot::Sender<Result<Held>>,
    },
    CollectExit {
        key: String,
        reply: oneshot::Sender<Exit>,
    },
    Flush(oneshot::Sender<()>),
}

pub struct Connection {
    stream: UnixStream,
    mirror: Arc<Mutex<Mirror>>,
}

impl Connection {
    /// Fills the mirror with what the keeper holds.
    pub fn open(stream: UnixStream, mirror: Arc<Mutex<Mirror>>) -> Result<Connection> {
        let mut connection = Connection { stream, mirror };
        let keys =
            connection.greet().context("the server is started by its keeper; run `agents`")?;
        for key in keys {
            let held = connection.fetch(&Request::Get { key: key.clone() }, &[])?;
            connection.mirror.lock().held.insert(key, held);
        }
        Ok(connection)
    }

    pub fn serve(mut self, jobs: mpsc::Receiver<Job>) {
        for job in jobs {
            if let Err(error) = self.carry_out(job) {
                tracing::error!("the keeper failed: {error:#}");
            }
        }
    }

    /// A reply is dropped if whoever asked has stopped waiting.
    fn carry_out(&mut self, job: Job) -> Result<()> {
        match job {
            Job::Sync(key) => self.sync(key)?,
            Job::Tell(request, fds) => _ = self.call(&request, &borrowed(&fds))?,
            Job::Spawn { key, program, files, reply } => {
                let request = Request::Spawn { key: key.clone(), program };
                let spawned = self.fetch(&request, &borrowed(&files));
                if let Ok(held) = &spawned {
                    self.mirror.lock().held.insert(key, held.clone());
                }
                _ = reply.send(spawned);
            }
            Job::CollectExit { key, reply } => {
                let entry = self.fetch(&Request::Get { key: key.clone() }, &[])?.entry;
                if let Some(held) = self.mirror.lock().held.get_mut(&key) {
                    held.entry.exit = entry.exit;
                }
                _ = reply.send(entry.exit.unwrap_or_default());
            }
            Job::Flush(done) => _ = done.send(()),
        }
        Ok(())
    }

    fn sync(&mut self, key: String) -> Result<()> {
        let held = {
            let mut mirror = self.mirror.lock();
            mirror.unsent.remove(&key);
            mirror.held.get(&key).cloned()
        };
        match held {
            Some(Held { entry, fds }) => {
                self.call(&Request::Hold { key, entry }, &borrowed(&fds))?
            }
            None => self.call(&Request::Release { key }, &[])?,
        };
        Ok(())
    }

    fn fetch(&mut self, request: &Request, files: &[BorrowedFd]) -> Result<Held> {
        let (Reply::Entry(entry), fds) = self.call(request, files)? else {
            bail!("the keeper sent no entry")
        };
        Ok(Held { entry, fds: fds.into_iter().map(Arc::new).collect() })
    }

    fn call(&mut self, request: &Request, fds: &[BorrowedFd]) -> Result<(Reply, Vec<OwnedFd>)> {
        let answer = match self.exchange(request, fds) {
            Ok(answer) => answer,
            Err(_) => {
                self.replace_keeper().context("cannot start a new keeper")?;
                self.exchange(request, fds)?
            }
        };
        match answer {
            (Reply::Error(cause), _) => bail!(cause),
            answer => Ok(answer),
        }
    }

    /// Fails only if the keeper is lost. Its refusal is a reply.
    fn exchange(&self, request: &Request, fds: &[BorrowedFd]) -> io::Result<(Reply, Vec<OwnedFd>)> {
        protocol::send(&self.stream, request, fds)?;
        let (reply, fds) = protocol::receive(&self.stream)?;
        Ok((reply?, fds))
    }

    /// Returns the keys that it holds.
    fn greet(&self) -> Result<Vec<String>> {
        let (Reply::Hello { version, pid, keys }, _) = self.exchange(&Request::Hello, &[])? else {
            bail!("the keeper did not greet")
        };
        let mut mirror = self.mirror.lock();
        mirror.pid = pid;
        mirror.version = version;
        Ok(keys)
    }

    fn replace_keeper(&mut self) -> Result<()> {
        tracing::warn!("the keeper has gone; starting another");
        let (ours, theirs) = UnixStream::pair()?;
        let image = platform::own_image()?;
        platform::command_from(&image)
            .args(["keeper", "adopt"])
            .stdin(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .status()?;
        self.stream = ours;
        let all = self.mirror.lock().held.clone();
        for (key, Held { entry, fds }) in all {
            self.exchange(&Request::Hold { key, entry }, &borrowed(&fds))?;
        }
        // Last, so that whoever sees the new pid can count on all being held.
        self.greet()?;
        Ok(())
    }
}

fn borrowed(fds: &[impl AsFd]) -> Vec<BorrowedFd<'_>> {
    fds.iter().map(AsFd::as_fd).collect()
}
