//! The pipe into which an agent's hooks write, a line each: the event's name, a space, and its
//! JSON.
//!
//! It is a named pipe in the session's own folder. So it speaks for that session alone, needs no
//! program of ours inside a sandbox, leaves no prompt on the disk, and makes a hook wait out a
//! restart of the server. A program that writes more than its budget waits in the same way.

use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::fs::{CWD, Mode};
use rustix::io::Errno;
use tokio::io::Interest;

use crate::base::files::private_dir;
use crate::{platform, sandbox};

/// A longer line is dropped.
const MAX_LINE: usize = 4 << 20;
/// Read at once while the program runs, so that other sessions get their turn.
const SLICE: usize = 4 << 10;
/// All that a pipe holds, unless its writer has made it larger.
const PIPE_CAPACITY: usize = 64 << 10;
/// The budget is counted in time: a line costs this much, and so does each slice of a long one.
const LINE_COST: Duration = Duration::from_millis(20);
/// A line that makes us write to the disk counts as this many more.
const LINES_PER_SAVE: usize = 25;
/// A program that has been quiet may spend this much at once, which is 15,000 lines.
const BURST: Duration = Duration::from_secs(300);

/// Lets 50 lines a second through, after a burst.
struct Budget {
    /// The moment at which all that was spent will have been earned.
    paid_at: Instant,
}

impl Budget {
    fn spend(&mut self, lines: usize, now: Instant) {
        self.paid_at = self.paid_at.max(now) + LINE_COST * lines as u32;
    }

    fn wait(&self, now: Instant) -> Duration {
        self.paid_at.saturating_duration_since(now + BURST)
    }
}

pub struct HookPipe {
    pipe: platform::Watched,
    /// The start of a line.
    partial: Vec<u8>,
    budget: Budget,
}

impl HookPipe {
    /// Blocks.
    pub fn open(session_dir: &Path) -> Result<HookPipe> {
        private_dir(&sandbox::channel(session_dir))?;
        let path = sandbox::hook_pipe(session_dir);
        match rustix::fs::mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR) {
            Ok(()) | Err(Errno::EXIST) => {}
            Err(error) => return Err(error.into()),
        }
        // Open for writing too, so that the last hook to close it does not end it.
        let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
        let file = File::options().read(true).write(true).custom_flags(flags).open(&path)?;
        ensure!(file.metadata()?.file_type().is_fifo(), "{} is not a pipe", path.display());
        Ok(HookPipe {
            pipe: platform::watched(OwnedFd::from(file), Interest::READABLE)?,
            partial: Vec::new(),
            budget: Budget { paid_at: Instant::now() },
        })
    }

    /// Returns when there may be lines, and the budget allows for them.
    pub async fn has_lines(&self) -> Option<()> {
        let wait = self.budget.wait(Instant::now());
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        self.pipe.readable().await.ok().map(drop)
    }

    pub fn take_lines(&mut self) -> Vec<u8> {
        let mut buffer = [0; SLICE];
        let read = |pipe: &Arc<OwnedFd>| Ok(rustix::io::read(pipe, &mut buffer)?);
        let len = match self.pipe.try_io(Interest::READABLE, read) {
            Ok(len) => len,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Vec::new(),
            // It is paid for like a line, so that a lasting error cannot spin.
            Err(_) => 0,
        };
        let lines = memchr::memchr_iter(b'\n', &buffer[..len]).count();
        self.budget.spend(lines.max(1), Instant::now());
        self.whole_lines(&buffer[..len])
    }

    pub fn charge_for_save(&mut self) {
        self.budget.spend(LINES_PER_SAVE, Instant::now());
    }

    /// Does not ask the event loop, which may not have heard of the last bytes yet.
    pub fn take_last_lines(&mut self) -> Vec<u8> {
        let mut buffer = vec![0; PIPE_CAPACITY];
        let len = rustix::io::read(self.pipe.get_ref(), &mut buffer).unwrap_or(0);
        self.whole_lines(&buffer[..len])
    }

    fn whole_lines(&mut self, bytes: &[u8]) -> Vec<u8> {
        let Some(last_newline) = memchr::memrchr(b'\n', bytes) else {
            if self.partial.len() > MAX_LINE {
                self.partial = Vec::new();
            }
            self.partial.extend(bytes);
            return Vec::new();
        };
        let (ends_of_lines, rest) = bytes.split_at(last_newline + 1);
        let mut lines = std::mem::replace(&mut self.partial, rest.into());
        lines.extend(ends_of_lines);
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_free_and_then_each_line_waits() {
        let start = Instant::now();
        let mut budget = Budget { paid_at: start };
        budget.spend(15_000, start);
        assert_eq!(budget.wait(start), Duration::ZERO);
        budget.spend(50, start);
        assert_eq!(budget.wait(start), Duration::from_secs(1));
    }

    #[test]
    fn a_long_silence_earns_only_one_burst() {
        let start = Instant::now();
        let later = start + BURST * 100;
        let mut budget = Budget { paid_at: start };
        budget.spend(15_001, later);
        assert_eq!(budget.wait(later), LINE_COST);
    }
}
