//! Opens and reads terminals.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use anyhow::Context;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, OptionalActions, Winsize};
use tokio::io::Interest;

use super::Watched;

/// A read of fewer bytes than this has emptied the terminal.
const SHORT_READ: usize = 64;

/// A new PTY's master and slave.
pub fn open_pty(cols: u16, rows: u16) -> anyhow::Result<(OwnedFd, File)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = pty::openpt(flags).context("cannot open a PTY")?;
    pty::unlockpt(&master)?;
    let slave = File::from(pty::ioctl_tiocgptpeer(&master, flags)?);
    termios::tcsetwinsize(
        &master,
        Winsize { ws_col: cols, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 },
    )?;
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
