//! Runs a program on a PTY: reads its output, writes its input, and notices its end.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, Winsize};
use tokio::io::Interest;

use crate::base::ids::SessionId;
use crate::engine::keeper_link::{Held, Holding, KeeperLink};
use crate::keeper::protocol::Program;
use crate::platform::{self, Signal, Watched};
use crate::terminal::Size;

/// The memory that an empty outbox keeps.
const IDLE_OUTBOX: usize = 4096;

pub struct Pty {
    pub pid: u32,
    exit: Watched,
    master: Arc<OwnedFd>,
    /// `None` during a flood, whose every write would wake the event loop for nothing.
    watch: Option<Watched>,
    /// Nothing has the PTY's other end open any more.
    hung_up: bool,
    /// Input that the program has not read yet.
    outbox: VecDeque<u8>,
}

impl Pty {
    /// Blocks.
    pub fn spawn(keeper: &KeeperLink, id: &SessionId, program: Program) -> Result<Pty> {
        let name = program.argv.first().map_or(&[][..], Vec::as_slice);
        let failure = format!("cannot run `{}`", String::from_utf8_lossy(name));
        let held = keeper.spawn(&Holding::Process.key(id), program, Vec::new());
        held.and_then(Pty::new).context(failure)
    }

    /// Takes over the program that an earlier server left running, with its unread input.
    pub fn rejoin(keeper: &KeeperLink, id: &SessionId) -> Result<Pty> {
        let held = keeper.get(&Holding::Process.key(id)).context("the keeper holds no program")?;
        let mut pty = Pty::new(held)?;
        if let Some(unread) = keeper.note(&Holding::Outbox.key(id)) {
            keeper.release(&Holding::Outbox.key(id));
            pty.outbox = serde_json::from_str(&unread).unwrap_or_default();
        }
        Ok(pty)
    }

    /// Leaves the unread input for the next server.
    pub fn hand_over(&self, keeper: &KeeperLink, id: &SessionId) {
        if !self.outbox.is_empty() {
            let unread = serde_json::to_string(&self.outbox).unwrap_or_default();
            keeper.hold_note(&Holding::Outbox.key(id), unread);
        }
    }

    fn new(held: Held) -> Result<Pty> {
        let (Some(pid), [exit, master]) = (held.entry.pid, &held.fds[..]) else {
            bail!("the keeper holds no PTY")
        };
        rustix::io::ioctl_fionbio(master, true)?;
        let mut pty = Pty {
            pid,
            exit: platform::watched(exit.clone(), Interest::READABLE)?,
            master: master.clone(),
            watch: None,
            hung_up: false,
            outbox: VecDeque::new(),
        };
        pty.watch()?;
        Ok(pty)
    }

    pub fn watch(&mut self) -> io::Result<()> {
        self.watch = Some(platform::watched(self.master.clone(), Interest::READABLE)?);
        Ok(())
    }

    pub fn unwatch(&mut self) {
        self.watch = None;
    }

    pub async fn ended(&self) -> Option<()> {
        self.exit.readable().await.ok().map(drop)
    }

    /// `None` at once if no more can come.
    pub async fn readable(&self) -> Option<()> {
        let watch = self.watch.as_ref().filter(|_| !self.hung_up)?;
        watch.readable().await.ok().map(drop)
    }

    /// `None` at once if there is nothing to write.
    pub async fn writable(&self) -> Option<()> {
        if self.outbox.is_empty() {
            return None;
        }
        platform::room_in(&self.master).await;
        Some(())
    }

    /// Reads once. Returns how much came, or `None` when there is no more for now.
    pub fn read(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let outcome = match &self.watch {
            Some(watch) => platform::read_terminal(watch, buffer),
            None => rustix::io::read(&self.master, buffer).map_err(Into::into),
        };
        match outcome.map_err(|error| error.kind()) {
            Ok(len @ 1..) => return Some(len),
            Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Ok(0) | Err(_) => self.hung_up = true,
        }
        None
    }

    /// Blocks for at most `wait`.
    pub fn has_output_within(&self, wait: Duration) -> bool {
        let wait = Timespec::try_from(wait).unwrap_or_default();
        let mut master = [PollFd::new(&self.master, PollFlags::IN)];
        !self.hung_up && poll(&mut master, Some(&wait)).is_ok_and(|ready| ready > 0)
    }

    /// How many bytes of input wait for the program.
    pub fn unread(&self) -> usize {
        self.outbox.len()
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.outbox.extend(bytes);
        self.flush();
    }

    pub fn flush(&mut self) {
        if self.hung_up {
            self.outbox.clear();
        }
        while !self.outbox.is_empty() {
            let (bytes, _) = self.outbox.as_slices();
            match rustix::io::write(&self.master, bytes) {
                Ok(written) => drop(self.outbox.drain(..written)),
                Err(rustix::io::Errno::AGAIN) => return,
                // Nobody is left to read it.
                Err(_) => self.outbox.clear(),
            }
        }
        self.outbox.shrink_to(IDLE_OUTBOX);
    }

    /// The process group that has the terminal.
    pub fn foreground(&self) -> u32 {
        termios::tcgetpgrp(&self.master).map_or(self.pid, |group| group.as_raw_pid() as u32)
    }

    /// With no shell beneath it, nobody would ever continue a program that suspends itself.
    pub fn undo_suspend(&self) {
        if self.foreground() == self.pid {
            platform::signal_group(self.pid, Signal::CONT);
        }
    }

    pub fn ask_for_redraw(&self) {
        platform::signal_group(self.foreground(), Signal::WINCH);
    }

    /// The program is signalled only if its columns or rows change.
    pub fn resize(&self, size: Size, (cell_width, cell_height): (u16, u16)) {
        let Ok(now) = termios::tcgetwinsize(&self.master) else { return };
        if (Size { cols: now.ws_col, rows: now.ws_row }) == size {
            return;
        }
        let wanted = Winsize {
            ws_col: size.cols,
            ws_row: size.rows,
            ws_xpixel: cell_width.saturating_mul(size.cols),
            ws_ypixel: cell_height.saturating_mul(size.rows),
        };
        if let Err(error) = termios::tcsetwinsize(&self.master, wanted) {
            tracing::warn!("cannot resize a PTY: {error}");
        }
    }
}
