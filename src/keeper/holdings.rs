//! What the keeper holds for the server, by key: notes, descriptors and child processes.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};

use anyhow::{Context, Result, bail};

use super::protocol::{Entry, Exit, Io, Program};
use crate::platform;

#[derive(Default)]
pub struct Holdings {
    entries: BTreeMap<String, (Entry, Vec<OwnedFd>)>,
    children: HashMap<String, Child>,
}

impl Holdings {
    pub fn keys(&self) -> Vec<String> {
        self.entries.keys().cloned().collect()
    }

    pub fn hold(&mut self, key: String, entry: Entry, fds: Vec<OwnedFd>) {
        self.entries.insert(key, (entry, fds));
    }

    /// A child stays a zombie until it is asked for here, so its pid cannot go to another process
    /// unnoticed.
    pub fn get(&mut self, key: &str) -> Result<(Entry, &[OwnedFd])> {
        let Some((entry, fds)) = self.entries.get_mut(key) else {
            bail!("nothing is held as `{key}`")
        };
        if let Some(child) = self.children.get_mut(key)
            && let Some(status) = child.try_wait()?
        {
            entry.exit = Some(Exit { code: status.code(), signal: status.signal() });
            self.children.remove(key);
        }
        Ok((entry.clone(), fds))
    }

    pub fn release(&mut self, key: &str) {
        self.entries.remove(key);
        if let Some(mut child) = self.children.remove(key) {
            // Only to reap it. Nobody wants its status any more.
            _ = child.try_wait();
        }
    }

    pub fn signal(&self, key: &str, signal: i32) -> Result<()> {
        let child = self.children.get(key).context("no such child")?;
        let signal = platform::Signal::from_named_raw(signal).context("no such signal")?;
        platform::signal_group(child.id(), signal);
        Ok(())
    }

    /// Holds the child with its exit notice, and then its PTY master if it has one.
    pub fn spawn(&mut self, key: &str, program: &Program, files: Vec<OwnedFd>) -> Result<()> {
        let (master, [stdin, stdout, stderr]) = match program.io {
            Io::Pty { cols, rows } => {
                let (master, slave) = platform::open_pty(cols, rows)?;
                let slave = OwnedFd::from(slave);
                (Some(master), [slave.try_clone()?, slave.try_clone()?, slave])
            }
            Io::Files => (None, files.try_into().ok().context("three descriptors are needed")?),
        };
        let mut command = command_for(program)?;
        platform::start_session(&mut command, master.is_some(), program.umask, program.file_limit);
        let mut child = command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()?;
        let mut fds = match platform::exit_notice(child.id()) {
            Ok(notice) => vec![notice],
            Err(error) => {
                child.kill()?;
                child.wait()?;
                bail!(error);
            }
        };
        fds.extend(master);
        self.hold(key.into(), Entry { pid: Some(child.id()), ..Entry::default() }, fds);
        self.children.insert(key.into(), child);
        Ok(())
    }
}

fn command_for(program: &Program) -> Result<Command> {
    let (path, args) = program.argv.split_first().context("the command is empty")?;
    let mut command = Command::new(OsStr::from_bytes(path));
    command.args(args.iter().map(|arg| OsStr::from_bytes(arg)));
    command.current_dir(&program.dir).env_clear();
    for (name, value) in &program.env {
        command.env(OsStr::from_bytes(name), OsStr::from_bytes(value));
    }
    Ok(command)
}
