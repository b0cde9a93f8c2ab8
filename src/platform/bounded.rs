//! Runs a command to its end, within limits on its time and its output.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio_util::sync::CancellationToken;

use super::{Signal, exit_notice, signal_group};

const MAX_ERRORS: u64 = 1 << 20;
/// How often a silent command is checked for its deadline and its cancellation.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// The time between SIGTERM and SIGKILL, in which git removes its lock files.
const CLEAN_UP_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    pub time: Duration,
    /// A command that prints more bytes than this is ended, and one byte more is returned.
    pub output: u64,
    pub cancel: Option<&'a CancellationToken>,
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it did not finish within {} s, and was ended", .0.as_secs())]
    TimedOut(Duration),
    #[error("it was ended because the server is leaving")]
    Cancelled,
}

/// Blocks until the command has ended. One that passes a bound is ended with all its children.
pub fn run_bounded(
    command: &mut Command,
    input: &[u8],
    bounds: Bounds,
) -> Result<Finished, RunError> {
    if bounds.cancel.is_some_and(CancellationToken::is_cancelled) {
        return Err(RunError::Cancelled);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.process_group(0).spawn()?;
    let outcome = exchange(&mut child, input, bounds);
    if child.try_wait()?.is_none() {
        end_group(&child);
    }
    let status = child.wait()?;
    let (stdout, stderr) = outcome?;
    Ok(Finished { status, stdout, stderr })
}

/// What has been read from one of the command's pipes.
struct Collector {
    /// `None` once it has been read to its end.
    pipe: Option<File>,
    bytes: Vec<u8>,
    limit: u64,
}

impl Collector {
    fn new(pipe: Option<impl Into<OwnedFd>>, limit: u64) -> io::Result<Collector> {
        Ok(Collector { pipe: non_blocking(pipe)?, bytes: Vec::new(), limit })
    }

    fn is_over_limit(&self) -> bool {
        self.bytes.len() as u64 > self.limit
    }

    fn read_available(&mut self) -> io::Result<()> {
        let Some(pipe) = &self.pipe else { return Ok(()) };
        let room = self.limit.saturating_add(1) - self.bytes.len() as u64;
        match pipe.take(room).read_to_end(&mut self.bytes) {
            Ok(_) => self.pipe = None,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

fn non_blocking(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let pipe = pipe.map(|pipe| File::from(pipe.into()));
    if let Some(pipe) = &pipe {
        rustix::io::ioctl_fionbio(pipe, true)?;
    }
    Ok(pipe)
}

/// Writes the input and reads the output until the command exits. The end of its pipes is no sign
/// of that, since a daemon that it has started may keep them open.
fn exchange(
    child: &mut Child,
    mut input: &[u8],
    bounds: Bounds,
) -> Result<(Vec<u8>, Vec<u8>), RunError> {
    let began = Instant::now();
    let exit = exit_notice(child.id())?;
    let mut stdin = non_blocking(child.stdin.take())?;
    let mut stdout = Collector::new(child.stdout.take(), bounds.output)?;
    let mut stderr = Collector::new(child.stderr.take(), MAX_ERRORS)?;
    loop {
        if let Some(pipe) = &mut stdin {
            match pipe.write(input) {
                Ok(written) => input = &input[written..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // The command is free not to read its input.
                Err(_) => input = &[],
            }
        }
        if input.is_empty() {
            stdin = None;
        }
        let has_exited = child.try_wait()?.is_some();
        stdout.read_available()?;
        stderr.read_available()?;
        if has_exited || stdout.is_over_limit() {
            return Ok((stdout.bytes, stderr.bytes));
        }
        if bounds.cancel.is_some_and(CancellationToken::is_cancelled) {
            return Err(RunError::Cancelled);
        }
        if began.elapsed() > bounds.time {
            return Err(RunError::TimedOut(bounds.time));
        }
        let mut awaited = vec![PollFd::new(&exit, PollFlags::IN)];
        awaited.extend(stdin.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        for pipe in [&stdout.pipe, &stderr.pipe].into_iter().flatten() {
            awaited.push(PollFd::new(pipe, PollFlags::IN));
        }
        wait_for_any(&mut awaited, CHECK_INTERVAL);
    }
}

fn end_group(child: &Child) {
    signal_group(child.id(), Signal::TERM);
    if let Ok(exit) = exit_notice(child.id()) {
        wait_for_any(&mut [PollFd::new(&exit, PollFlags::IN)], CLEAN_UP_TIME);
    }
    signal_group(child.id(), Signal::KILL);
}

fn wait_for_any(awaited: &mut [PollFd], limit: Duration) {
    // A wait that is interrupted only ends early.
    _ = poll(awaited, Timespec::try_from(limit).ok().as_ref());
}

#[cfg(test)]
mod tests {
    use super::*;

    const AMPLE: Bounds = Bounds { time: Duration::from_secs(60), output: 1 << 24, cancel: None };

    fn run(script: &str, input: &[u8], bounds: Bounds) -> Result<Finished, RunError> {
        run_bounded(Command::new("sh").args(["-c", script]), input, bounds)
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back_whole() {
        let input = vec![b'x'; 1 << 20];
        let finished = run("cat; echo oops >&2; exit 3", &input, AMPLE).unwrap();
        assert!(finished.stdout == input);
        assert_eq!(finished.stderr, b"oops\n");
        assert_eq!(finished.status.code(), Some(3));
    }

    #[test]
    fn endless_output_is_cut_one_byte_past_the_limit() {
        let finished = run("yes", &[], Bounds { output: 10, ..AMPLE }).unwrap();
        assert_eq!(finished.stdout.len(), 11);
    }

    #[test]
    fn a_command_that_ignores_sigterm_still_times_out() {
        let bounds = Bounds { time: Duration::from_millis(50), ..AMPLE };
        let outcome = run("trap '' TERM; sleep 999", &[], bounds);
        assert!(matches!(outcome, Err(RunError::TimedOut(_))), "{outcome:?}");
    }

    #[test]
    fn a_daemon_that_keeps_the_pipes_is_not_waited_for() {
        let finished = run("sleep 999 & echo $!", &[], AMPLE).unwrap();
        let daemon = String::from_utf8(finished.stdout).unwrap().trim().parse().unwrap();
        crate::platform::signal(daemon, Signal::KILL);
        assert!(finished.status.success());
    }
}
