//! All that others can ask of a session, and the handle through which they do.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc, oneshot, watch};

use super::{AnswerAttempt, AnswerProgress, Readiness, Viewer, Wakefulness};
use crate::agent::Evidence;
use crate::agent::dialog::Dialog;
use crate::base::ids::SessionId;
use crate::engine::info::{Captured, QueueSummary, SessionInfo};
use crate::engine::launch::Launch;
use crate::engine::signals::ClientId;
use crate::engine::store::record::{Record, Turn};
use crate::engine::turns::{Activity, TurnEnd};
use crate::engine::{Error, Result};
use crate::terminal::input::{Input, Key};
use crate::terminal::{Frame, Scrollback, TerminalColors};

pub type Reply<T> = oneshot::Sender<T>;

/// A session carries out its commands one at a time, in the order in which they were sent.
pub enum Command {
    // Facts.
    Describe(Reply<Arc<SessionInfo>>),
    GetRecord(Reply<Record>),
    /// Whether its commands are an agent's, and not a person's.
    RunsAgent(Reply<bool>),
    Explain(Reply<Vec<Evidence>>),
    /// The scrollback comes along only if it reaches beyond the position `scrollback_after`.
    ReadScreen {
        scrollback_after: u64,
        reply: Reply<(Frame, Option<Scrollback>)>,
    },
    SetCaptured(Captured),
    SetLines {
        added: u64,
        removed: u64,
    },
    SetStanding(Option<crate::repo::Standing>),
    Rename(String),
    /// Brings a shell's present folder up to date.
    FollowFolder,
    AllowHost(String, Reply<Result<()>>),

    // Its life.
    Start(Box<Launch>, Reply<Result<()>>),
    /// Makes it a headless session that waits for a turn.
    AwaitTurns {
        scrollback: crate::config::Scrollback,
        fresh: bool,
        reply: Reply<()>,
    },
    /// The exit to come is not the program's own. It replies once a headless turn has had its
    /// moment to end by itself.
    BeginStop(Reply<()>),
    /// Unless it must stay awake, its screen is kept as it is, and the exit to come is no end.
    FallAsleep {
        unused_for: Option<Duration>,
        reply: Reply<Result<(), Wakefulness>>,
    },
    /// It is wanted, so it must not sleep on.
    Wake,
    /// Ends the task, with everything stored for the next server.
    Close(Reply<()>),
    /// Ends the task, and deletes all that is stored.
    Delete(Reply<()>),

    // Clients.
    /// With `claim`, the client's pane decides the session's size from now on.
    Show {
        client: ClientId,
        viewer: Viewer,
        claim: bool,
    },
    Hide(ClientId),
    /// A device or a link of this name has begun to look, or has finished.
    AddWatcher(String),
    RemoveWatcher(String),
    Detach(ClientId),
    SetColors(ClientId, TerminalColors),
    /// Input from a pane. With `claim`, the session first takes that pane's size.
    Type {
        client: ClientId,
        inputs: Vec<Input>,
        claim: bool,
    },
    /// Input from a script.
    Press(Vec<Input>, Reply<Result<()>>),
    /// Takes the next step of an answer, if its dialog still shows.
    AnswerDialog(AnswerAttempt, Reply<Result<AnswerProgress>>),

    // Prompts.
    CheckReadiness(Reply<Readiness>),
    /// While a prompt is being delivered, what people type waits.
    HoldTyping(bool),
    /// Pastes the parts of a prompt, unless the agent has stopped being ready for one.
    Paste(Vec<Input>, Reply<Result<()>>),
    /// Presses a key for the input box, such as Enter, unless a dialog would get it.
    PressInBox(Key, Reply<Result<()>>),
    SetQueue(QueueSummary),
    CallForAttention(String),

    // Headless turns.
    /// Replies with the turn's number.
    BeginTurn {
        turn: Turn,
        prompt: String,
        scrollback: crate::config::Scrollback,
        /// The version of the team's rules.
        rules: String,
        reply: Reply<u64>,
    },
    /// `first` is the place of the first of these in their turn.
    ShowActivities {
        first: usize,
        activities: Vec<Activity>,
        pid: Option<u32>,
    },
    /// What the turn waits for now.
    ShowDialog(Option<Dialog>),
    EndTurn(TurnEnd, Reply<()>),
}

#[derive(Clone)]
pub struct Handle {
    pub id: SessionId,
    pub(super) commands: mpsc::UnboundedSender<Command>,
    pub(super) info: watch::Receiver<Arc<SessionInfo>>,
    /// Kept current only while the session has viewers.
    pub frames: watch::Receiver<Arc<Frame>>,
    /// Changes whenever the screen or the state may have.
    pub observed: watch::Receiver<()>,
    /// Held through a stop, a restart, a removal, the start of a turn, the delivery of a prompt and
    /// an answer.
    pub operation_lock: Arc<Mutex<()>>,
    /// Held by the prompt whose turn it is. It is taken before `operation_lock`.
    pub prompt_lock: Arc<Mutex<()>>,
}

impl Handle {
    /// A session that has been removed ignores it.
    pub fn tell(&self, command: Command) {
        _ = self.commands.send(command);
    }

    pub async fn ask<T>(&self, command: impl FnOnce(Reply<T>) -> Command) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.tell(command(reply));
        answer.await.map_err(|_| self.removed())
    }

    /// As it was last listed.
    pub fn info(&self) -> Arc<SessionInfo> {
        self.info.borrow().clone()
    }

    /// As it is listed once it has been recovered, and earlier commands are done.
    pub async fn current(&self) -> Result<Arc<SessionInfo>> {
        self.ask(Command::Describe).await
    }

    pub async fn record(&self) -> Result<Record> {
        self.ask(Command::GetRecord).await
    }

    pub async fn until(&self, holds: impl Fn(&SessionInfo) -> bool) -> Result<()> {
        let mut info = self.info.clone();
        let outcome = info.wait_for(|info| holds(info)).await;
        outcome.map(drop).map_err(|_| self.removed())
    }

    /// Returns when its task has ended.
    pub async fn closed(&self) {
        self.commands.closed().await;
    }

    pub fn removed(&self) -> Error {
        Error::Removed(self.info().name.clone())
    }
}
