//! Commands whose output and end are awaited with a time limit.

use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use super::wait::{self, PATIENCE};

/// Longer than any `--timeout` in the tests, so that a command can report its own.
const TIME_LIMIT: Duration = PATIENCE.saturating_mul(3);

pub trait Finish {
    /// `Command::output`, with a time limit.
    fn finish(&mut self) -> Output;
}

impl Finish for Command {
    #[track_caller]
    fn finish(&mut self) -> Output {
        Background::start(self).finish()
    }
}

/// Expects success, and returns what went to stdout.
#[track_caller]
pub fn succeeded(output: Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{}: {errors}", output.status);
    String::from_utf8_lossy(&output.stdout).into()
}

/// A command that runs while the test goes on, and is killed when this is dropped.
///
/// Its output is read only while the test waits for it, so it blocks once a pipe is full.
pub struct Background {
    child: Child,
    command_line: String,
    stdout: Pipe,
    stderr: Pipe,
    time_limit: Duration,
}

impl Background {
    #[track_caller]
    pub fn start(command: &mut Command) -> Background {
        let args: Vec<_> = command.get_args().collect();
        let command_line = format!("{:?} {args:?}", command.get_program());
        let mut child = match command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot run {command_line:.500}: {error}"),
        };
        let stdout = Pipe::new(child.stdout.take().unwrap());
        let stderr = Pipe::new(child.stderr.take().unwrap());
        Background { child, command_line, stdout, stderr, time_limit: TIME_LIMIT }
    }

    /// Starts a command that reads what [`Self::send`] gives it.
    #[track_caller]
    pub fn with_input(command: &mut Command) -> Background {
        let background = Background::start(command.stdin(Stdio::piped()));
        rustix::io::ioctl_fionbio(background.child.stdin.as_ref().unwrap(), true).unwrap();
        background
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    #[track_caller]
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        let input = self.child.stdin.as_ref().expect("a command that was started `with_input`");
        if let Err(error) = wait::write_all(input, bytes.as_ref()) {
            self.fail(&format!("did not take its input ({error})"));
        }
    }

    /// The next line of its stdout, without the newline.
    #[track_caller]
    pub fn next_line(&mut self) -> String {
        let deadline = Instant::now() + self.time_limit;
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.stdout.bytes) {
                let line: Vec<u8> = self.stdout.bytes.drain(..=end).collect();
                return String::from_utf8_lossy(&line[..end]).into();
            }
            if !self.has_open_output() {
                self.fail("ended without another line");
            }
            if !self.read_before(deadline) {
                self.fail("printed no further line in time");
            }
        }
    }

    /// Closes its input and waits for its end. The output lacks the lines already taken.
    #[track_caller]
    pub fn finish(mut self) -> Output {
        let deadline = Instant::now() + self.time_limit;
        self.child.stdin = None;
        while self.has_open_output() {
            if !self.read_before(deadline) {
                self.fail("did not end in time, or left a process that holds its output");
            }
        }
        let exit = agents::platform::exit_notice(self.id()).unwrap();
        if !wait::ready_before(&mut [PollFd::new(&exit, PollFlags::IN)], deadline) {
            self.fail("did not end in time");
        }
        Output {
            status: self.child.wait().unwrap(),
            stdout: std::mem::take(&mut self.stdout.bytes),
            stderr: std::mem::take(&mut self.stderr.bytes),
        }
    }

    fn has_open_output(&self) -> bool {
        self.stdout.source.is_some() || self.stderr.source.is_some()
    }

    /// Reads more of its output. False if the deadline comes first.
    fn read_before(&mut self, deadline: Instant) -> bool {
        let open = [&self.stdout.source, &self.stderr.source].into_iter().flatten();
        let mut open: Vec<_> = open.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        let is_ready = wait::ready_before(&mut open, deadline);
        self.stdout.read();
        self.stderr.read();
        is_ready && Instant::now() < deadline
    }

    #[track_caller]
    fn fail(&self, problem: &str) -> ! {
        panic!(
            "{:.500} {problem}\nstdout: {:.2000}\nstderr: {:.2000}",
            self.command_line,
            String::from_utf8_lossy(&self.stdout.bytes),
            String::from_utf8_lossy(&self.stderr.bytes),
        )
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        super::processes::end_child(&mut self.child);
    }
}

struct Pipe {
    /// `None` once every writer has closed it.
    source: Option<File>,
    bytes: Vec<u8>,
}

impl Pipe {
    fn new(source: impl Into<OwnedFd>) -> Pipe {
        let source = File::from(source.into());
        rustix::io::ioctl_fionbio(&source, true).unwrap();
        Pipe { source: Some(source), bytes: Vec::new() }
    }

    fn read(&mut self) {
        let Some(source) = &mut self.source else { return };
        let mut buffer = [0; 8192];
        match source.read(&mut buffer) {
            Ok(0) => self.source = None,
            Ok(len) => self.bytes.extend(&buffer[..len]),
            Err(error) => assert_eq!(error.kind(), std::io::ErrorKind::WouldBlock),
        }
    }
}

fn impatient(script: &str) -> Background {
    let mut background = Background::start(Command::new("sh").args(["-c", script]));
    background.time_limit = Duration::from_millis(50);
    background
}

#[test]
#[should_panic(expected = r#""exec sleep 999"] did not end in time"#)]
fn a_command_that_hangs_fails_by_name() {
    impatient("exec sleep 999").finish();
}

#[test]
#[should_panic(expected = "did not end in time")]
fn a_command_that_closes_its_output_and_hangs_fails_too() {
    impatient("exec sleep 999 >&- 2>&-").finish();
}

#[test]
#[should_panic(expected = "printed no further line in time")]
fn a_line_that_never_ends_fails() {
    impatient("printf half; exec sleep 999").next_line();
}
