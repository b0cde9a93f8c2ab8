//! One session, as a task that owns all of its state.
//!
//! Others send it [`Command`]s through a [`Handle`]. It tells of changes by events and signals, and
//! knows nothing of other sessions, of capture or of git.
//!
//! Keys and small reads are handled on the event loop, so an echo costs no thread switch. For
//! whatever blocks or grows with the scrollback, such as a flood or a resize, the whole session
//! moves to a worker thread and back.

mod answer;
mod command;
mod dispatch;
mod folder;
mod headless;
mod hook_pipe;
mod input;
mod lifecycle;
mod listing;
mod observe;
mod output;
mod replay;
mod screen;
mod sleep;
mod timers;
mod viewers;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::JoinHandle;

use super::driver::Pty;
use super::events::EventLog;
use super::file_watch::{FileWatcher, Watch};
use super::info::{Figures, QueueSummary, SessionInfo};
use super::keeper_link::KeeperLink;
use super::problems::Problems;
use super::signals::Signals;
use super::store::Writer;
use super::store::record::Record;
use crate::agent::{Catalog, Tracker};
use crate::base::ids::SessionId;
use crate::base::tasks;
use crate::config::Scrollback;
use crate::conversation::store::Gist;
use crate::repo::Project;
use crate::terminal::input::Input;
use crate::terminal::{Frame, TerminalColors};
pub use answer::{AnswerAttempt, AnswerProgress};
pub use command::{Command, Handle};
use hook_pipe::HookPipe;
pub use input::Readiness;
pub use replay::try_replay;
use screen::Screen;
pub use sleep::Wakefulness;
use timers::{Timer, Timers};
pub use viewers::Viewer;
use viewers::Viewers;

/// A repository's files change in bursts.
const PROJECT_PAUSE: Duration = Duration::from_millis(200);
/// Each replay holds a whole journal in memory.
static REPLAYS: Semaphore = Semaphore::const_new(8);

/// All that a session may use.
#[derive(Clone)]
pub struct Context {
    /// Holds a folder for each session.
    pub sessions_dir: PathBuf,
    pub keeper: KeeperLink,
    pub writer: Writer,
    pub files: FileWatcher,
    pub events: EventLog,
    pub signals: Signals,
    pub problems: Problems,
}

/// What a session's task begins with.
pub struct Seed {
    pub record: Record,
    pub project: Project,
    pub catalog: Arc<Catalog>,
    pub scrollback: Scrollback,
    pub colors: TerminalColors,
    /// An earlier server had it, so its screen and its program are to be recovered.
    pub is_stored: bool,
}

/// A program on a PTY, with what lasts as long as it does.
struct Running {
    pty: Pty,
    hooks: Option<HookPipe>,
    /// While a prompt is being delivered, what people type waits here.
    held_input: Option<Vec<Input>>,
    /// When a person or a script last pressed a key or pasted.
    typed_at: Option<Instant>,
    /// Something may have been typed since the last Enter.
    has_loose_keys: bool,
    /// Reads the command line of whatever has the terminal.
    foreground_probe: Option<JoinHandle<Vec<String>>>,
    /// The pid of the shell inside its sandbox, once that has been found.
    sandboxed_shell: Option<u32>,
}

/// What runs for the session now.
enum Driver {
    None,
    Pty(Box<Running>),
    /// A headless turn is followed by a task of its own, which sends its activity here.
    Turn {
        pid: u32,
    },
}

/// The other ends of what a [`Handle`] watches.
#[derive(Default)]
struct Published {
    info: watch::Sender<Arc<SessionInfo>>,
    frames: watch::Sender<Arc<Frame>>,
    observed: watch::Sender<()>,
    /// Events have told of this session, so they must tell of its changes too.
    is_known: bool,
}

struct Session {
    context: Arc<Context>,
    record: Record,
    driver: Driver,
    screen: Screen,
    catalog: Arc<Catalog>,
    tracker: Tracker,
    project: Project,
    project_watch: Watch,
    figures: Figures,
    gist: Gist,
    queue: QueueSummary,
    viewers: Viewers,
    /// The devices and links that look at it, each with the number of its streams.
    watchers: BTreeMap<String, usize>,
    timers: Timers,
    published: Published,
    /// The task is to end: the session is removed, or the server is leaving.
    closed: bool,
}

/// Why the task has woken.
enum Next {
    /// Only reading it tells whether it is a flood.
    Output,
    Other(Wake),
}

enum Wake {
    Command(Command),
    Timer(Timer),
    Writable,
    Exit,
    Hook,
    Foreground(Vec<String>),
    Project,
}

/// Starts the task of a session.
pub fn spawn(context: &Arc<Context>, seed: Seed) -> Handle {
    let Seed { record, project, catalog, scrollback, colors, is_stored } = seed;
    let id = record.spec.id.clone();
    let mut session = Box::new(Session {
        context: context.clone(),
        driver: Driver::None,
        screen: Screen::new(context, &id, record.status.size, scrollback, colors),
        tracker: Tracker::new(catalog.clone(), record.spec.agent.clone()),
        catalog,
        record,
        project,
        project_watch: context.files.watch(),
        figures: Figures::default(),
        gist: Gist::default(),
        queue: QueueSummary::default(),
        viewers: Viewers::default(),
        watchers: BTreeMap::new(),
        timers: Timers::default(),
        published: Published::default(),
        closed: false,
    });
    session.published.info.send_replace(Arc::new(session.describe()));
    if is_stored {
        session.published.is_known = true;
        // Before it is first listed, so that no client takes it for running.
        session.stop_if_lost();
    }
    let (commands, inbox) = mpsc::unbounded_channel();
    let handle = Handle {
        id,
        commands,
        info: session.published.info.subscribe(),
        frames: session.published.frames.subscribe(),
        observed: session.published.observed.subscribe(),
        operation_lock: Arc::default(),
        prompt_lock: Arc::default(),
    };
    tasks::spawn(session.run(inbox, is_stored));
    handle
}

impl Session {
    /// Ends early only if the runtime is shutting down, or if no handle is left.
    async fn run(
        mut self: Box<Self>,
        mut inbox: mpsc::UnboundedReceiver<Command>,
        is_stored: bool,
    ) -> Option<()> {
        if is_stored {
            let _turn = REPLAYS.acquire().await;
            self = self.on_worker(Session::recover).await?;
            self.timers.restart(Timer::Quiet, output::QUIET_AFTER);
        }
        self.timers.start(Timer::Project, Duration::ZERO);
        while !self.closed {
            if self.screen.needs_checkpoint() {
                self = self.on_worker(|session| session.screen.checkpoint()).await?;
            }
            match self.next(&mut inbox).await? {
                Next::Output => self = self.take_output().await?,
                Next::Other(wake) if self.is_slow(&wake) => {
                    self = self.on_worker(|session| session.handle(wake)).await?;
                }
                Next::Other(wake) => self.guarded(|session| session.handle(wake)),
            }
            tokio::task::consume_budget().await;
        }
        None
    }

    async fn next(&mut self, inbox: &mut mpsc::UnboundedReceiver<Command>) -> Option<Next> {
        let (pty, hooks, probe) = match &mut self.driver {
            Driver::Pty(running) => {
                (Some(&running.pty), running.hooks.as_ref(), running.foreground_probe.as_mut())
            }
            Driver::None | Driver::Turn { .. } => (None, None, None),
        };
        let wake = tokio::select! {
            biased;
            command = inbox.recv() => Wake::Command(command?),
            timer = self.timers.due() => Wake::Timer(timer),
            Some(()) = async { hooks?.has_lines().await } => Wake::Hook,
            Some(line) = async { Some(probe?.await.unwrap_or_default()) } => Wake::Foreground(line),
            Some(()) = async { pty?.ended().await } => Wake::Exit,
            Some(()) = async { pty?.writable().await } => Wake::Writable,
            () = self.project_watch.changed() => Wake::Project,
            Some(()) = async { pty?.readable().await } => return Some(Next::Output),
        };
        Some(Next::Other(wake))
    }

    async fn on_worker(
        mut self: Box<Self>,
        work: impl FnOnce(&mut Session) + Send + 'static,
    ) -> Option<Box<Session>> {
        let moved = tasks::on_thread(move || {
            self.guarded(work);
            self
        });
        moved.await.ok()
    }

    /// A panic costs the screen and nothing else.
    fn guarded(&mut self, work: impl FnOnce(&mut Session)) {
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_ok() {
            return;
        }
        self.context.problems.report_loss(format!(
            "the screen of `{}` was lost to an internal error; the session runs on",
            self.record.status.name
        ));
        self.screen.discard();
        if let Some(pty) = self.pty() {
            pty.ask_for_redraw();
        }
        self.timers.start(Timer::Publish, Duration::ZERO);
    }

    fn id(&self) -> &SessionId {
        &self.record.spec.id
    }

    fn dir(&self) -> PathBuf {
        self.context.sessions_dir.join(self.id().as_str())
    }

    fn running(&mut self) -> Option<&mut Running> {
        match &mut self.driver {
            Driver::Pty(running) => Some(running),
            Driver::None | Driver::Turn { .. } => None,
        }
    }

    fn pty(&mut self) -> Option<&mut Pty> {
        self.running().map(|running| &mut running.pty)
    }

    fn has_pty(&self) -> bool {
        matches!(self.driver, Driver::Pty(_))
    }
}
