//! Opens, reads and writes terminals.

use std::fs::File;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;

use anyhow::Context;
use rustix::termios::{self, InputModes, OptionalActions};
use tokio::io::Interest;

use super::Watched;

/// A read of fewer bytes than this has emptied the terminal.
const SHORT_READ: usize = 64;

/// A new PTY's master and slave.
pub fn open_pty(cols: u16, rows: u16) -> anyhow::Result<(OwnedFd, File)> {
    let size = portable_pty::PtySize { cols, rows, ..Default::default() };
    let pair = portable_pty::native_pty_system().openpty(size)?;
    let raw = pair.master.as_raw_fd().context("the PTY has no descriptor")?;
    // SAFETY: `pair` keeps the descriptor open until after it has been copied.
    let master = unsafe { BorrowedFd::borrow_raw(raw) }.try_clone_to_owned()?;
    let name = pair.master.tty_name().context("the PTY has no name")?;
    let slave = File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(name)?;
    let mut settings = termios::tcgetattr(&slave)?;
    settings.input_modes |= InputModes::IUTF8;
    termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
    Ok((master, slave))
}

/// Reads a terminal in raw mode. After a short read the event loop is told that there is no more,
/// which spares the read that would find that out.
pub fn read_terminal(terminal: &Watched, buffer: &mut [u8]) -> io::Result<usize> {
    let mut short = None;
    let outcome = terminal.try_io(Interest::READABLE, |terminal| {
        match rustix::io::read(terminal, &mut *buffer)? {
            len @ 1..SHORT_READ => {
                short = Some(len);
                Err(io::ErrorKind::WouldBlock.into())
            }
            len => Ok(len),
        }
    });
    short.map_or(outcome, Ok)
}

/// Tries the write before asking the event loop, which may not know yet that there is room.
pub fn write_terminal(terminal: &Watched, bytes: &[u8]) -> io::Result<usize> {
    let write = |terminal: &Arc<OwnedFd>| Ok(rustix::io::write(terminal, bytes)?);
    write(terminal.get_ref()).or_else(|_| terminal.try_io(Interest::WRITABLE, write))
}
