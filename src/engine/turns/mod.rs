//! Headless turns: a session with no terminal program runs one process for each prompt.
//!
//! A turn's outcome is kept under the client's id for it, so a client that asks again gets that and
//! no second turn.

mod activity;
mod archive;
mod follow;
mod log;

use anyhow::Context;
use tokio::sync::mpsc;

use super::capture::Capture;
use super::driver::{self, TurnFolder, TurnProcess};
use super::file_watch::FileWatcher;
use super::keeper_link::Holding;
use super::launch::{ClientProcess, Launcher, Prepared, Purpose, with_update};
use super::problems::Problems;
use super::session::{Command, Handle};
use super::shutdown::Shutdown;
use super::store::Writer;
use super::store::record::{Record, Spec, Turn};
use super::worker::on_worker;
use super::{Error, Result};
use crate::base::tasks;
pub use activity::{Activity, ActivityKind};
use archive::Archive;
use follow::Follower;
pub use log::TurnLog;

/// Where a turn's activity goes. Nobody need be listening: the turn runs on.
pub type Listener = mpsc::UnboundedSender<Result<Activity>>;

/// What a session keeps of a turn that has ended.
pub struct TurnEnd {
    pub conversation: Option<String>,
    /// The input and output of the whole conversation, if the agent tells that.
    pub total_tokens: (u64, u64),
    pub failure: Option<String>,
    /// A client waits for its outcome.
    pub is_awaited: bool,
}

pub struct TurnRequest {
    pub turn: Turn,
    pub prompt: String,
    pub client: ClientProcess,
    /// What an ACP agent asks is a dialog. Otherwise it is denied.
    pub is_attended: bool,
    /// From the making of its session, if that is new.
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub struct Turns {
    pub launcher: Launcher,
    pub capture: Capture,
    pub files: FileWatcher,
    pub writer: Writer,
    pub problems: Problems,
    pub shutdown: Shutdown,
}

impl Turns {
    /// The reply of a headless session's last turn, which an agent without a conversation has too.
    /// `None` if `turn` is another, or the session is not between headless turns. Blocks.
    pub fn last_reply(&self, record: &Record, turn: Option<u64>) -> Result<Option<String>> {
        let Record { spec, status } = record;
        let last = status.progress.turns_ended;
        let is_last = last > 0 && turn.unwrap_or(status.progress.turns_begun) == last;
        if !is_last || !status.lifecycle.is_headless() {
            return Ok(None);
        }
        let Some(outcome) = Archive(self.folder(spec)).last_outcome()? else { return Ok(None) };
        let name = &status.name;
        match (outcome.kind(), outcome.text) {
            (ActivityKind::Completion, text) if text.is_empty() => {
                Err(Error::failed(format!("the last turn of `{name}` ended without an answer")))
            }
            (ActivityKind::Completion, text) => Ok(Some(text)),
            (_, cause) => Err(Error::failed(format!("the last turn of `{name}` failed: {cause}"))),
        }
    }

    fn folder(&self, spec: &Spec) -> TurnFolder {
        TurnFolder::of(&self.launcher.session_dir(spec))
    }

    /// Begins a turn, for the caller to follow while it holds the session's prompt lock. `None` if
    /// that turn has run already: then the listener has got its outcome.
    pub async fn begin(
        &self,
        handle: &Handle,
        request: TurnRequest,
        listener: Listener,
    ) -> Result<Option<Follower>> {
        let archive = Archive(self.folder(&handle.record().await?.spec));
        let id = request.turn.id.clone();
        if let Some(activities) = on_worker(move || Ok(archive.outcome(&id)?)).await? {
            for activity in activities {
                _ = listener.send(Ok(activity));
            }
            return Ok(None);
        }
        self.start(handle, request, listener).await.map(Some)
    }

    async fn start(
        &self,
        handle: &Handle,
        TurnRequest { mut turn, prompt, client, is_attended, warnings: earlier }: TurnRequest,
        listener: Listener,
    ) -> Result<Follower> {
        let _lock = handle.operation_lock.lock().await;
        let _operation = self.shutdown.operation();
        let record = handle.record().await?;
        if record.status.lifecycle.is_on_pty() || record.status.lifecycle.is_asleep() {
            return Err(Error::failed(format!(
                "`{}` is open in its own interface; use `agents send`, or stop it first",
                record.status.name
            )));
        }
        let Prepared { launch, credentials, warnings, .. } = {
            let turns = self.clone();
            let record = record.clone();
            let prompt = prompt.clone();
            on_worker(move || Ok(turns.prepare(&record, &prompt, client, is_attended)?)).await?
        };
        self.shutdown.check()?;

        turn.conversation = launch.conversation.id;
        let scrollback = launch.scrollback;
        let rules = launch.rules;
        let begun = turn.clone();
        let number = handle
            .ask(|reply| Command::BeginTurn { turn: begun, prompt, scrollback, rules, reply })
            .await?;
        let keeper = self.launcher.keeper.clone();
        let folder = self.folder(&record.spec);
        let id = handle.id.clone();
        let spawned =
            on_worker(move || Ok(TurnProcess::spawn(&keeper, &id, launch.program, &folder)?));
        let spawned = spawned.await;
        // Before the lock is given up, so that a stop finds the process.
        let pid = TurnProcess::pid(&self.launcher.keeper, &handle.id);
        handle.tell(Command::ShowActivities { first: 0, activities: Vec::new(), pid });

        let started = Activity::new(ActivityKind::Started, String::new());
        let warnings = [earlier, warnings].concat();
        _ = listener.send(Ok(Activity { turn: number, warnings, ..started }));
        let mut follower =
            Follower::new(self.clone(), handle.clone(), record, turn, Some(listener));
        follower.missing_credentials = credentials.missing;
        if let Err(error) = spawned {
            follower.log.cut_short(error.to_string());
        }
        Ok(follower)
    }

    /// Readies the program, and its input in the turn's folder. Blocks.
    fn prepare(
        &self,
        record: &Record,
        prompt: &str,
        client: ClientProcess,
        is_attended: bool,
    ) -> anyhow::Result<Prepared> {
        driver::check_room()?;
        let inputs = self.launcher.read_inputs(client)?;
        let prepared = self.launcher.prepare(record, &inputs, Purpose::Turn { is_attended })?;
        let headless = inputs.agent_of(&record.spec)?.and_then(|agent| agent.headless.as_ref());
        let headless = headless.context("it has no headless mode")?;
        let folder = self.folder(&record.spec);
        let updated = prepared.team_update.as_ref().map(|update| with_update(update, Some(prompt)));
        let input =
            Archive(folder.clone()).input_for(updated.as_deref().unwrap_or(prompt), headless)?;
        folder.prepare(prompt, &input)?;
        Ok(prepared)
    }

    /// Goes on following the turn that an earlier server began. It must be called before clients
    /// can begin another.
    pub fn resume(&self, handle: &Handle, record: Record) {
        let Some(mut turn) = record.status.lifecycle.turn().cloned() else { return };
        let place = handle.prompt_lock.clone().try_lock_owned();
        let keeper = &self.launcher.keeper;
        let is_held = |holding: Holding| keeper.get(&holding.key(&handle.id)).is_some();
        if is_held(Holding::Record) && !is_held(Holding::Turn) {
            // The server died before the program began. Its own id stays free for its client's
            // next try.
            turn.id = uuid::Uuid::new_v4().to_string().into();
        }
        let follower = Follower::new(self.clone(), handle.clone(), record, turn, None);
        let shutdown = self.shutdown.clone();
        tasks::spawn(async move {
            let _place = place;
            // It fails only if the session is removed, or if the server leaves too.
            _ = shutdown.wait(None, follower.follow()).await;
        });
    }

    /// Has the next turn begin without the earlier ones. Blocks.
    pub fn forget_exchanges(&self, spec: &Spec) -> anyhow::Result<()> {
        Archive(self.folder(spec)).forget_exchanges()
    }
}
