//! The agent's process, and the lines of JSON-RPC to and from it.
//!
//! Each thing that can block has a thread, so an agent that hangs can still be cancelled.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::control::{self, Order};
use crate::base::text::printable;
use crate::platform::{self, Signal, Tree};

const MAX_LINE_BYTES: u64 = 32 << 20;
const MAX_UNREAD_MESSAGES: usize = 1024;
/// So many lines that are no messages go to the standard error, to explain a failure.
const MAX_JUNK_LINES: usize = 50;
const MAX_JUNK_CHARS: usize = 300;
/// Its output may be read later than its exit, and a process that it left may hold that open.
const LAST_OUTPUT_WAIT: Duration = Duration::from_secs(1);
/// How long it may take to leave, once its input has ended.
const EXIT_WAIT: Duration = Duration::from_secs(3);
/// Marks the processes of one turn.
const TURN_VARIABLE: &str = "AGENTS_ACP_TURN";

pub enum Incoming {
    Message(Value),
    Order(Order),
}

enum News {
    Incoming(Incoming),
    OverlongLine,
    EndOfOutput,
    Exit(Option<ExitStatus>),
}

/// The agent has ended, or has closed its output.
#[derive(Debug, thiserror::Error)]
#[error("the agent left")]
pub struct Gone;

pub struct Link {
    to_agent: SyncSender<String>,
    news: Receiver<News>,
    has_exited: bool,
    status: Option<ExitStatus>,
}

impl Link {
    pub fn start(agent: &[String], socket: Option<&Path>) -> Result<Link> {
        let (tell, news) = mpsc::sync_channel(1);
        if let Some(socket) = socket {
            let tell = tell.clone();
            let pass_on = move |order| _ = tell.send(News::Incoming(Incoming::Order(order)));
            control::listen(socket, pass_on)
                .with_context(|| format!("cannot listen at {}", socket.display()))?;
        }
        let (program, args) = agent.split_first().context("the command is empty")?;
        let mut child = Command::new(program)
            .args(args)
            .env(TURN_VARIABLE, std::process::id().to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run `{program}`"))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        let (to_agent, lines) = mpsc::sync_channel(MAX_UNREAD_MESSAGES);
        let tell_of_output = tell.clone();
        std::thread::spawn(move || write_lines(input, &lines));
        std::thread::spawn(move || read_lines(output, &tell_of_output));
        std::thread::spawn(move || tell.send(News::Exit(child.wait().ok())));
        Ok(Link { to_agent, news, has_exited: false, status: None })
    }

    /// An agent that has left is noticed by its output.
    pub fn send(&self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        match self.to_agent.try_send(format!("{message}\n")) {
            Err(TrySendError::Full(_)) => bail!("the agent is not reading its input"),
            Ok(()) | Err(TrySendError::Disconnected(_)) => Ok(()),
        }
    }

    /// `None` if nothing comes within `limit`.
    pub fn receive(&mut self, limit: Duration) -> Result<Option<Incoming>> {
        loop {
            match self.news.recv_timeout(if self.has_exited { LAST_OUTPUT_WAIT } else { limit }) {
                Ok(News::Incoming(incoming)) => return Ok(Some(incoming)),
                Ok(News::Exit(status)) => self.note_exit(status),
                Ok(News::OverlongLine) => {
                    bail!("the agent printed a line of more than {} MiB", MAX_LINE_BYTES >> 20)
                }
                Err(_) if !self.has_exited => return Ok(None),
                Ok(News::EndOfOutput) | Err(_) => return Err(Gone.into()),
            }
        }
    }

    fn note_exit(&mut self, status: Option<ExitStatus>) {
        self.has_exited = true;
        self.status = status;
    }

    /// Ends the agent's input, and the agent too if it stays. Returns how it left by itself.
    pub fn close(self) -> Option<ExitStatus> {
        let Link { to_agent, news, has_exited, status } = self;
        drop(to_agent);
        if has_exited {
            return status;
        }
        let deadline = Instant::now() + EXIT_WAIT;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            match news.recv_timeout(left) {
                Ok(News::Exit(status)) => return status,
                Ok(_) => {}
                Err(_) => break,
            }
        }
        let own = std::process::id();
        let mark = format!("{TURN_VARIABLE}={own}");
        platform::end_trees(&[Tree { leader: Some(own), mark, first_signal: Signal::TERM }]);
        None
    }
}

fn write_lines(mut input: ChildStdin, lines: &Receiver<String>) -> std::io::Result<()> {
    lines.iter().try_for_each(|line| input.write_all(line.as_bytes()))
}

fn read_lines(output: ChildStdout, tell: &SyncSender<News>) {
    let mut output = BufReader::new(output);
    let mut junk_lines = 0;
    let last = loop {
        let mut line = Vec::new();
        match output.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line) {
            Ok(0) | Err(_) => break News::EndOfOutput,
            Ok(len) if len as u64 > MAX_LINE_BYTES => break News::OverlongLine,
            Ok(_) => {}
        }
        let line = String::from_utf8_lossy(&line);
        if let Some(message) = message_in(&line) {
            _ = tell.send(News::Incoming(Incoming::Message(message)));
        } else if junk_lines < MAX_JUNK_LINES {
            junk_lines += 1;
            eprintln!("{}", printable(line.trim(), MAX_JUNK_CHARS));
        }
    };
    _ = tell.send(last);
}

/// What an agent or its wrapper has printed without a line break may stand before it.
fn message_in(line: &str) -> Option<Value> {
    let message: Value = serde_json::from_str(&line[line.find('{')?..]).ok()?;
    message.get("jsonrpc").is_some().then_some(message)
}
