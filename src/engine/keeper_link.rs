//! The server's end of its link to the keeper. It mirrors what the keeper holds, so that it can replace a keeper.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use super::store::Writer;
use crate::keeper::protocol::{self, Entry, Exit, Program, Reply, Request};
use crate::platform;

#[derive(Clone, Default)]
pub struct Held {
    pub entry: Entry,
    pub fds: Vec<Arc<OwnedFd>>,
}

pub struct Keeper(Mutex<Link>);

struct Link {
    stream: UnixStream,
    pid: u32,
    held: BTreeMap<String, Held>,
    /// Starts a new keeper. A worker's low priority would pass to it, and so to every later agent.
    starter: Writer,
}

impl Link {
    /// The outer error is a lost keeper; the inner one, its refusal.
    fn exchange(
        &self,
        request: &Request,
        fds: &[BorrowedFd],
    ) -> std::io::Result<Result<(Reply, Vec<OwnedFd>)>> {
        protocol::send(&self.stream, request, fds)?;
        let (reply, fds) = protocol::receive(&self.stream)?;
        Ok(match reply? {
            Reply::Error(cause) => Err(anyhow::Error::msg(cause)),
            reply => Ok((reply, fds)),
        })
    }

    fn call(&mut self, request: &Request, fds: &[BorrowedFd]) -> Result<(Reply, Vec<OwnedFd>)> {
        self.exchange(request, fds).or_else(|_| {
            self.replace_keeper().context("cannot start a new keeper")?;
            anyhow::Ok(self.exchange(request, fds)?)
        })?
    }

    fn greet(&mut self) -> Result<Vec<String>> {
        let Reply::Hello { pid, keys, .. } = self.exchange(&Request::Hello, &[])??.0 else {
            bail!("the keeper did not greet")
        };
        self.pid = pid;
        Ok(keys)
    }

    fn replace_keeper(&mut self) -> Result<()> {
        tracing::warn!("the keeper has gone; starting another");
        let (stream, theirs) = UnixStream::pair()?;
        let (image, (told, started)) = (platform::own_image()?, std::sync::mpsc::channel());
        self.starter.queue(move || {
            let status = platform::command_from(&image)
                .args(["keeper", "adopt"])
                .stdin(OwnedFd::from(theirs))
                .stderr(Stdio::null())
                .status();
            _ = told.send(status);
        });
        started.recv()??;
        self.stream = stream;
        self.greet()?;
        for (key, held) in &self.held {
            self.exchange(
                &Request::Hold { key: key.clone(), entry: held.entry.clone() },
                &borrowed(held),
            )??;
        }
        Ok(())
    }

    fn fetch(&mut self, key: &str, request: &Request, files: &[BorrowedFd]) -> Result<Held> {
        let (Reply::Entry(entry), fds) = self.call(request, files)? else {
            bail!("the keeper sent no entry")
        };
        let held = Held { entry, fds: fds.into_iter().map(Arc::new).collect() };
        self.held.insert(key.into(), held.clone());
        Ok(held)
    }
}

fn borrowed(held: &Held) -> Vec<BorrowedFd<'_>> {
    held.fds.iter().map(AsFd::as_fd).collect()
}

impl Keeper {
    pub fn connect(stream: UnixStream) -> Result<Keeper> {
        let mut link = Link { stream, pid: 0, held: BTreeMap::new(), starter: Writer::start()? };
        for key in link.greet().context("the server is started by its keeper; run `agents`")? {
            link.fetch(&key, &Request::Get { key: key.clone() }, &[])?;
        }
        Ok(Keeper(Mutex::new(link)))
    }

    pub fn pid(&self) -> u32 {
        self.0.lock().pid
    }

    pub fn get(&self, key: &str) -> Option<Held> {
        self.0.lock().held.get(key).cloned()
    }

    pub fn note(&self, key: &str) -> Option<String> {
        self.get(key).map(|held| held.entry.note)
    }

    pub fn keys(&self) -> Vec<String> {
        self.0.lock().held.keys().cloned().collect()
    }

    /// Sends a request that has no answer. Any request replaces a keeper that has gone.
    pub fn tell(&self, request: Request) {
        self.tell_with(request, &[]);
    }

    fn tell_with(&self, request: Request, fds: &[BorrowedFd]) {
        if let Err(error) = self.0.lock().call(&request, fds) {
            tracing::error!("the keeper failed: {error:#}");
        }
    }

    pub fn hold(&self, key: &str, note: String, fds: Vec<Arc<OwnedFd>>) {
        let held = Held { entry: Entry { note, ..Entry::default() }, fds };
        self.0.lock().held.insert(key.into(), held.clone());
        self.tell_with(
            Request::Hold { key: key.into(), entry: held.entry.clone() },
            &borrowed(&held),
        );
    }

    pub fn release(&self, key: &str) {
        if self.0.lock().held.remove(key).is_some() {
            self.tell(Request::Release { key: key.into() });
        }
    }

    pub fn spawn(&self, key: &str, program: Program, files: &[BorrowedFd]) -> Result<Held> {
        self.0.lock().fetch(key, &Request::Spawn { key: key.into(), program }, files)
    }

    /// How a program ended. Empty for an orphan, whose parent was an earlier keeper.
    pub fn exit_of(&self, key: &str) -> Exit {
        let held = self.0.lock().fetch(key, &Request::Get { key: key.into() }, &[]);
        held.ok().and_then(|held| held.entry.exit).unwrap_or_default()
    }

    pub fn replace_server_with(&self, program: &File) {
        self.tell_with(Request::Replace, &[program.as_fd()]);
    }
}
