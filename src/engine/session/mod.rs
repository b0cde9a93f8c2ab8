//! One session, as a task that owns all of its state. Others reach it through a [`Handle`].
//!
//! Small reads are parsed on the event loop, so an echo costs no thread switch. A flood takes the whole session to a
//! worker thread, a slice of time at once, so it delays nobody else.

mod hooks;
mod observe;
mod process;
mod screen;
mod timers;
mod turns;
mod viewers;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc, oneshot, watch};
use tonic::Status;

use super::file_watch::Watch;
use super::store;
use super::store::record::Record;
use super::{Server, word};
use crate::agent::Tracker;
use crate::api;
use crate::repo::Project;
use crate::terminal::{Frame, Terminal};
use hooks::HookPipe;
use process::Process;
pub use process::{Launch, process_key};
use screen::Screen;
use timers::{Timer, Timers};
use viewers::Viewers;
pub use viewers::{ClientId, Viewer};

/// A screen whose replay was under way at this many deaths of the server in a row is given up.
const MAX_REPLAYS: u32 = 4;

type Job = Box<dyn FnOnce(&mut Session) + Send>;

#[derive(Clone)]
pub struct Handle {
    pub id: String,
    jobs: mpsc::UnboundedSender<Job>,
    pub info: watch::Receiver<api::Session>,
    /// Kept current only while the session has viewers.
    pub frames: watch::Receiver<Arc<Frame>>,
    /// Changes whenever the screen or the state may have.
    pub observed: watch::Receiver<()>,
    /// Held through a stop, restart or removal.
    pub lifecycle: Arc<Mutex<()>>,
    /// Held by the prompt whose turn it is.
    pub prompts: Arc<Mutex<()>>,
}

impl Handle {
    pub fn tell(&self, job: impl FnOnce(&mut Session) + Send + 'static) {
        _ = self.jobs.send(Box::new(job));
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T, Status> {
        let (answer, answered) = oneshot::channel();
        self.tell(|session| _ = answer.send(job(session)));
        answered.await.map_err(|_| self.gone())
    }

    pub fn gone(&self) -> Status {
        Status::not_found(format!("session `{}` was removed", self.info.borrow().name))
    }

    pub async fn record(&self) -> Result<Record, Status> {
        self.ask(|session| session.record.clone()).await
    }

    /// The session as listed, once its state has been recovered and earlier jobs are done.
    pub async fn current(&self) -> Result<api::Session, Status> {
        self.ask(|session| session.describe()).await
    }
}

pub struct Session {
    server: Arc<Server>,
    pub record: Record,
    screen: Screen,
    process: Option<Process>,
    hooks: Option<HookPipe>,
    /// Input that the program has not read yet.
    outbox: VecDeque<u8>,
    /// While a prompt is being delivered, what users type waits here.
    typed_meanwhile: Option<Vec<crate::terminal::input::Input>>,
    tracker: Tracker,
    project: Project,
    project_watch: Watch,
    /// Added and removed since the base.
    lines: (u64, u64),
    tokens: u64,
    /// Of a headless turn.
    turn_pid: Option<u32>,
    viewers: Viewers,
    timers: Timers,
    info: watch::Sender<api::Session>,
    frames: watch::Sender<Arc<Frame>>,
    observed: watch::Sender<()>,
    /// The task is to end: the session is removed, or the server is leaving.
    closed: bool,
}

enum Wake {
    Job(Job),
    Output,
    Writable,
    Exit,
    Hook,
    Project,
    Timer(Timer),
}

/// The keeper's name for a session's record. Its copy is the newest, and is there even when the disk is full.
pub fn record_key(id: &str) -> String {
    format!("record/{id}")
}

impl Session {
    /// Starts the task of a session. A `stored` one first recovers its screen and its process.
    pub fn spawn(
        server: &Arc<Server>,
        record: Record,
        project: Project,
        history: crate::config::Scrollback,
        stored: bool,
    ) -> Handle {
        let (jobs, queue) = mpsc::unbounded_channel();
        let mut session = Box::new(Session {
            screen: Screen::new(server, &record.id, record.size, history),
            server: server.clone(),
            record,
            process: None,
            hooks: None,
            outbox: VecDeque::new(),
            typed_meanwhile: None,
            tracker: Tracker::default(),
            project,
            project_watch: server.files.watch(),
            lines: (0, 0),
            tokens: 0,
            turn_pid: None,
            viewers: Viewers::default(),
            timers: Timers::default(),
            info: Default::default(),
            frames: Default::default(),
            observed: Default::default(),
            closed: false,
        });
        if stored {
            // Before it is first listed, so that no client takes it for running.
            session.stop_if_lost();
        }
        session.info.send_replace(session.describe());
        let handle = Handle {
            id: session.record.id.clone(),
            jobs,
            info: session.info.subscribe(),
            frames: session.frames.subscribe(),
            observed: session.observed.subscribe(),
            lifecycle: Arc::default(),
            prompts: Arc::default(),
        };
        tokio::spawn(session.run(queue, stored));
        tokio::spawn(super::capture::follow_session(server.clone(), handle.clone()));
        tokio::spawn(super::review::count_lines(server.clone(), handle.clone()));
        handle
    }

    async fn run(
        mut self: Box<Self>,
        mut jobs: mpsc::UnboundedReceiver<Job>,
        stored: bool,
    ) -> Option<()> {
        if stored {
            self = self.on_worker(Session::recover).await?;
        }
        self.timers.start(Timer::Project, Duration::ZERO);
        while !self.closed {
            self = match self.next(&mut jobs).await? {
                Wake::Timer(Timer::Project) => self.on_worker(Session::follow_project).await?,
                Wake::Timer(Timer::Quiet) if self.screen.is_slow_to_replay() => {
                    self.on_worker(|session| session.screen.shorten()).await?
                }
                Wake::Output => {
                    let mut flooding = false;
                    self.guarded(|session| flooding = session.read_a_little());
                    if flooding { self.ride_flood().await? } else { self }
                }
                wake => {
                    self.guarded(|session| session.handle(wake));
                    self
                }
            };
            tokio::task::consume_budget().await;
        }
        None
    }

    async fn next(&mut self, jobs: &mut mpsc::UnboundedReceiver<Job>) -> Option<Wake> {
        let process = self.process.as_ref();
        Some(tokio::select! {
            biased;
            job = jobs.recv() => Wake::Job(job?),
            timer = self.timers.due() => Wake::Timer(timer),
            Some(()) = async { self.hooks.as_ref()?.readable().await } => Wake::Hook,
            Some(()) = async { process?.ended().await } => Wake::Exit,
            Some(()) = async { process?.writable().await }, if !self.outbox.is_empty() => Wake::Writable,
            () = self.project_watch.changed() => Wake::Project,
            Some(()) = async { process?.readable().await } => Wake::Output,
        })
    }

    fn handle(&mut self, wake: Wake) {
        match wake {
            Wake::Job(job) => job(self),
            Wake::Writable => self.flush_outbox(),
            Wake::Exit => self.ended(),
            Wake::Hook => self.read_hooks(),
            Wake::Project => self.timers.start(Timer::Project, Duration::from_millis(200)),
            Wake::Timer(Timer::Publish) => self.publish(),
            Wake::Timer(Timer::Observe) => self.observe(),
            Wake::Timer(Timer::Frame) => self.end_frame(),
            Wake::Timer(Timer::Resize) => self.fit(),
            Wake::Timer(Timer::Continue) => self.undo_suspend(),
            Wake::Timer(Timer::Settle) => self.screen.settle(),
            Wake::Timer(Timer::Trim) => crate::platform::release_memory(),
            Wake::Output | Wake::Timer(Timer::Project | Timer::Quiet) => {}
        }
    }

    async fn on_worker(mut self: Box<Self>, work: fn(&mut Session)) -> Option<Box<Session>> {
        let work = move || {
            self.guarded(work);
            self
        };
        tokio::task::spawn_blocking(work).await.ok()
    }

    /// A panic costs the screen and nothing else.
    fn guarded(&mut self, work: impl FnOnce(&mut Session)) {
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            self.server.problem(format!(
                "the screen of `{}` was lost to an internal error; the session runs on",
                self.record.name
            ));
            self.screen.discard();
            self.ask_for_redraw();
            self.timers.start(Timer::Publish, Duration::ZERO);
        }
    }

    fn recover(&mut self) {
        // After a death, replays take turns, so that only the one at fault gathers more.
        static SUSPECTS: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let key = format!("replay/{}", self.record.id);
        let deaths = self.server.keeper.note(&key).and_then(|note| note.parse().ok()).unwrap_or(0);
        let turn = (deaths > 0).then(|| SUSPECTS.lock());
        self.server.keeper.hold(&key, (deaths + 1).to_string(), Vec::new());
        self.screen.recover(deaths >= MAX_REPLAYS);
        self.server.keeper.release(&key);
        drop(turn);
        self.rejoin();
        if deaths >= MAX_REPLAYS {
            self.ask_for_redraw();
        }
    }

    fn follow_project(&mut self) {
        self.project = self.record.project();
        self.project_watch
            .set([self.project.git_dir.clone().unwrap_or(self.record.dir.clone())].into());
        self.announce();
    }

    pub fn terminal(&self) -> &Terminal {
        self.screen.terminal()
    }

    pub fn describe(&self) -> api::Session {
        let (record, progress) = (&self.record, &self.record.progress);
        let text = |path: &std::path::Path| path.to_string_lossy().into_owned();
        let state = match record.ending {
            Some(ending) if ending.stopped => api::State::Stopped,
            Some(_) => api::State::Exited,
            None => observe::api_state(progress.state),
        };
        let exit = record.ending.unwrap_or_default().exit;
        api::Session {
            id: record.id.clone(),
            name: record.name.clone(),
            number: record.number,
            agent: if record.agent.is_empty() { "command".into() } else { record.agent.clone() },
            dir: text(&record.dir),
            project: text(&self.project.root),
            checkout: text(&self.project.checkout),
            branch: self.project.branch.clone(),
            state: state.into(),
            reason: progress.reason.clone(),
            activity: progress.activity.clone(),
            unseen: record.unseen,
            state_since: record.since,
            created: record.created,
            pid: self.process.as_ref().map(|process| process.pid).or(self.turn_pid),
            exit_code: exit.code,
            signal: exit.signal,
            size: Some(record.size.into()),
            conversation: record.conversation.id.clone(),
            detected_agent: self
                .tracker
                .detected_agent()
                .map(ToString::to_string)
                .unwrap_or_default(),
            turns: progress.turns_ended,
            workplace: Some(api::Workplace {
                sandbox: word(
                    record.sandbox.as_ref().map(|sandbox| sandbox.kind).unwrap_or_default(),
                ),
                network: word(
                    record
                        .sandbox
                        .as_ref()
                        .map_or(crate::config::Network::Open, |sandbox| sandbox.network),
                ),
                worktree: record.worktree.is_some(),
            }),
            refused_hosts: record.refused_hosts.clone(),
            lines_added: self.lines.0,
            lines_removed: self.lines.1,
            tokens: self.tokens,
            headless: record.headless.is_some(),
            parent: record.parent.clone(),
        }
    }

    /// A plain program in the user's own checkout is not worth running git for.
    pub fn has_changes_to_count(&self) -> bool {
        self.project.git_dir.is_some()
            && (!self.record.agent.is_empty() || self.record.worktree.is_some())
    }

    pub fn set_tokens(&mut self, tokens: u64) {
        self.tokens = tokens;
        self.announce();
    }

    pub fn set_lines(&mut self, added: u64, removed: u64) {
        self.lines = (added, removed);
        self.announce();
    }

    /// Tells clients of any change to how the session is listed.
    fn announce(&mut self) {
        let info = self.describe();
        if *self.info.borrow() != info {
            let before = self.info.send_replace(info);
            if self.server.sessions.lock().contains_key(&self.record.id) {
                self.server.transition(Some(&before), Some(&self.info.borrow()));
            }
            self.server.changed.send_replace(());
            self.observed.send_replace(());
        }
    }

    /// Makes the record outlast this server.
    fn remember(&mut self) {
        self.server.keeper.hold(
            &record_key(&self.record.id),
            store::to_json(&self.record),
            Vec::new(),
        );
        self.announce();
    }

    /// Makes the record outlast a reboot.
    pub fn save(&mut self) {
        self.remember();
        self.server
            .save(Record::path(&self.server.session_dir(&self.record.id)), self.record.for_disk());
    }

    /// Ends the task, with everything stored for the next server.
    pub fn close(&mut self) {
        self.read_hooks();
        self.bequeath_outbox();
        self.screen.settle();
        self.save();
        self.closed = true;
    }

    /// Ends the task, and deletes all that is stored.
    pub fn delete(&mut self) {
        let (server, id) = (&self.server, &self.record.id);
        if server.sessions.lock().remove(id).is_some() {
            server.transition(Some(&self.info.borrow()), None);
        }
        server.changed.send_replace(());
        let (dir, link) = (server.session_dir(id), server.ssh_agents.link(id));
        server
            .writer
            .queue(move || _ = (crate::base::files::remove_tree(&dir), std::fs::remove_file(link)));
        [record_key(id), screen::memory_key(id), process_key(id), super::headless::turn_key(id)]
            .iter()
            .for_each(|key| server.keeper.release(key));
        self.closed = true;
    }
}
