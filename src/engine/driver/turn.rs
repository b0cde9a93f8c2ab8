//! Runs one headless turn. Its program reads and writes files in the session's `turns` folder, so
//! any later server can follow it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::io::Interest;

use crate::agent::headless::acp::control;
use crate::agent::headless::{Event, Format};
use crate::base::files::{self, private_dir, private_file};
use crate::base::ids::SessionId;
use crate::engine::keeper_link::{Holding, KeeperLink};
use crate::keeper::protocol::Program;
use crate::platform::{self, Watched};

const MAX_OUTPUT: u64 = 64 << 20;
const INPUT: &str = "input";
const PROMPT: &str = "prompt";
const OUTPUT: &str = "output";
const ERRORS: &str = "errors";
const SOCKET: &str = "control.sock";

/// A session's `turns` folder. Its methods block.
#[derive(Clone)]
pub struct TurnFolder(PathBuf);

impl TurnFolder {
    pub fn of(session_dir: &Path) -> TurnFolder {
        TurnFolder(session_dir.join("turns"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where the client for an ACP agent takes orders.
    pub fn socket(&self) -> PathBuf {
        self.0.join(SOCKET)
    }

    /// Gives a turn that can be cancelled a moment to end by itself.
    pub fn cancel(&self) {
        control::cancel(&self.socket());
    }

    /// `input` is what the program reads: the prompt, perhaps after earlier turns.
    pub fn prepare(&self, prompt: &str, input: &str) -> Result<()> {
        private_dir(&self.0)?;
        for (name, content) in [(INPUT, input), (PROMPT, prompt), (OUTPUT, ""), (ERRORS, "")] {
            let path = self.0.join(name);
            let written =
                private_file(&path, true).and_then(|mut file| file.write_all(content.as_bytes()));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    pub fn prompt(&self) -> Result<String> {
        Ok(fs::read_to_string(self.0.join(PROMPT))?)
    }

    /// The start of what the program wrote to its standard error.
    pub fn errors(&self) -> String {
        let (text, _) = files::read_beneath(&self.0, ERRORS).unwrap_or_default();
        text
    }

    fn standard_streams(&self) -> Result<Vec<OwnedFd>> {
        let append = |name: &str| File::options().append(true).open(self.0.join(name));
        let input = File::open(self.0.join(INPUT))?;
        Ok(vec![input.into(), append(OUTPUT)?.into(), append(ERRORS)?.into()])
    }
}

pub struct TurnProcess {
    exit: Watched,
    format: Format,
    output: File,
    /// What has been read and is not a whole line yet. For a format without lines, all so far.
    partial: Vec<u8>,
}

impl TurnProcess {
    /// Starts the program on a folder that has been prepared. Blocks.
    pub fn spawn(
        keeper: &KeeperLink,
        id: &SessionId,
        program: Program,
        folder: &TurnFolder,
    ) -> Result<()> {
        keeper.spawn(&Holding::Turn.key(id), program, folder.standard_streams()?)?;
        Ok(())
    }

    /// `None` if no turn's program is held, or once its exit has been collected.
    pub fn pid(keeper: &KeeperLink, id: &SessionId) -> Option<u32> {
        let entry = keeper.get(&Holding::Turn.key(id))?.entry;
        entry.pid.filter(|_| entry.exit.is_none())
    }

    /// Follows the program from the start of its output, whichever server began it. Blocks.
    pub fn follow(
        keeper: &KeeperLink,
        id: &SessionId,
        folder: &TurnFolder,
        format: Format,
    ) -> Result<TurnProcess> {
        let notice = keeper.descriptor(&Holding::Turn.key(id));
        let notice = notice.context("the turn was cut off before it ended, as by a reboot")?;
        let output = files::open_beneath(folder.path(), OUTPUT.as_ref());
        Ok(TurnProcess {
            exit: platform::watched(notice, Interest::READABLE)?,
            format,
            output: output.context("cannot read the turn's output")?,
            partial: Vec::new(),
        })
    }

    pub async fn ended(&self) {
        // An error means that the event loop is shutting down.
        _ = self.exit.readable().await;
    }

    /// What the output has gained. Some of it makes sense only once the program `has_ended`.
    /// Blocks.
    pub fn read(&mut self, has_ended: bool) -> Result<Vec<Event>> {
        let len = self.output.metadata().context("cannot read the turn's output")?.len();
        ensure!(len <= MAX_OUTPUT, "the agent printed more than {} MiB", MAX_OUTPUT >> 20);
        let read = (&self.output).take(MAX_OUTPUT).read_to_end(&mut self.partial);
        read.context("cannot read the turn's output")?;

        let mut events = Vec::new();
        if !self.format.is_whole() {
            let whole_lines = memchr::memrchr(b'\n', &self.partial).map_or(0, |end| end + 1);
            for line in self.partial[..whole_lines].split_inclusive(|&byte| byte == b'\n') {
                events.extend(self.format.read(&String::from_utf8_lossy(line)));
            }
            self.partial.drain(..whole_lines);
        }
        if has_ended {
            events.extend(self.format.read(&String::from_utf8_lossy(&self.partial)));
        }
        Ok(events)
    }
}
