//! The event log: who did what to which session, and when.
//!
//! Each event gets the next number, is written to the disk, and only then goes to those who listen.
//! So a reader that has seen a number can always go on from it. What is written holds no terminal
//! content and no prompt text.

mod file;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{broadcast, mpsc, watch};

use super::info::{SessionInfo, State};
use super::problems::Problems;
use super::worker::on_worker;
use super::{Error, Result};
use crate::base::ids::SessionId;
use crate::base::secrets::SecretsMode;
use crate::base::text::printable;
use crate::base::{clock, tasks};
use file::LogFiles;

/// A listener that falls further behind than this has missed the oldest.
const BACKLOG: usize = 256;
/// At most this many are written, and passed on, at once.
const BATCH: usize = 64;
const REPEAT_AFTER: Duration = Duration::from_secs(60);
const PROBLEM_KEY: &str = "events";
const MAX_FINDINGS: usize = 20;
const MAX_FINDING_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Created,
    /// Also when a turn has ended, or the reason for a state has changed.
    State,
    Renamed,
    Removed,
    /// A session has blocked, finished or exited while nobody looked.
    Attention,
    /// A principal has made a call that changes something, or one that it may not make.
    Call,
    ServerStarted,
    /// A scan has found secrets in what was to be written or exported.
    Secret,
    /// One that a later release has written.
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Done,
    Denied,
    #[serde(other)]
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallEntry {
    /// The principal, as `RecordedCall` in `assets/agents.proto` describes.
    pub by: String,
    pub name: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecretsEntry {
    pub mode: SecretsMode,
    /// The first few, each as `kind in place`.
    pub findings: Vec<String>,
}

/// The part of a session that the log keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub id: SessionId,
    pub name: String,
    pub project: String,
    pub state: State,
}

/// An event as it is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub number: u64,
    pub time: i64,
    pub kind: EventKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Subject>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_state: Option<State>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<CallEntry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secrets: Option<SecretsEntry>,
    /// Where no session tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

/// An event as listeners get it. All but the entry may quote the screen, so it is never stored.
#[derive(Debug, Default)]
pub struct Event {
    pub entry: Entry,
    /// `None` for one that was read back from the disk.
    pub session: Option<Arc<SessionInfo>>,
    /// What an [`EventKind::Attention`] says.
    pub message: String,
}

impl Event {
    pub fn new(kind: EventKind, session: Option<Arc<SessionInfo>>) -> Event {
        let subject = session.as_ref().map(|info| Subject {
            id: info.id.clone(),
            name: info.name.clone(),
            project: info.project.root.to_string_lossy().into(),
            state: info.state,
        });
        let entry = Entry { kind, session: subject, ..Entry::default() };
        Event { entry, session, message: String::new() }
    }

    pub fn of_secrets(mode: SecretsMode, findings: &BTreeSet<String>) -> Event {
        let first = findings.iter().take(MAX_FINDINGS);
        let findings = first.map(|finding| printable(finding, MAX_FINDING_CHARS)).collect();
        let mut event = Event::new(EventKind::Secret, None);
        event.entry.secrets = Some(SecretsEntry { mode, findings });
        event
    }

    pub fn in_project(mut self, root: Option<&Path>) -> Event {
        let root = root.filter(|_| self.entry.session.is_none());
        self.entry.project = root.map(|root| root.to_string_lossy().into());
        self
    }

    pub fn with_old_state(mut self, state: State) -> Event {
        self.entry.old_state = Some(state);
        self
    }
}

struct Queue {
    last_number: u64,
    events: mpsc::UnboundedSender<Event>,
    /// The calls that are not to be recorded again yet, each with its session and its time.
    recent: Vec<(Option<CallEntry>, Option<SessionId>, Instant)>,
}

#[derive(Clone)]
pub struct EventLog {
    queue: Arc<Mutex<Queue>>,
    files: LogFiles,
    listeners: broadcast::Sender<Arc<Event>>,
    /// The number of the last event that has been written and passed on.
    published: watch::Sender<u64>,
}

impl EventLog {
    /// Blocks.
    pub fn open(state: &Path, problems: Problems) -> EventLog {
        let files = LogFiles::new(state.join("events"));
        let last_number = files.last_number();
        let (events, recorded) = mpsc::unbounded_channel();
        let log = EventLog {
            queue: Arc::new(Mutex::new(Queue { last_number, events, recent: Vec::new() })),
            files,
            listeners: broadcast::Sender::new(BACKLOG),
            published: watch::Sender::new(last_number),
        };
        tasks::spawn(log.clone().publish(recorded, problems));
        log
    }

    pub fn record(&self, mut event: Event) {
        let mut queue = self.queue.lock();
        queue.last_number += 1;
        event.entry.number = queue.last_number;
        event.entry.time = clock::now();
        // The task that publishes lives as long as the process.
        _ = queue.events.send(event);
    }

    /// Leaves out a call that was just made in the same way.
    pub fn record_unless_repeated(&self, event: Event) {
        let call = &event.entry.call;
        let session = event.entry.session.as_ref().map(|subject| subject.id.clone());
        let mut queue = self.queue.lock();
        queue.recent.retain(|(.., time)| time.elapsed() < REPEAT_AFTER);
        if queue.recent.iter().any(|known| known.0 == *call && known.1 == session) {
            return;
        }
        queue.recent.push((call.clone(), session, Instant::now()));
        drop(queue);
        self.record(event);
    }

    pub fn last_number(&self) -> u64 {
        self.queue.lock().last_number
    }

    /// It may also give some events that were recorded just before this call.
    pub fn listen(&self) -> broadcast::Receiver<Arc<Event>> {
        self.listeners.subscribe()
    }

    /// Returns when all that was recorded before has been written and passed on.
    pub async fn flush(&self) {
        let last = self.last_number();
        _ = self.published.subscribe().wait_for(|&published| published >= last).await;
    }

    /// The next entries after `number` that the disk still has. Empty if there are none.
    pub async fn stored_after(&self, number: u64) -> Result<Vec<Entry>> {
        self.flush().await;
        let files = self.files.clone();
        on_worker(move || files.read_after(number).map_err(Error::from)).await
    }

    async fn publish(self, mut recorded: mpsc::UnboundedReceiver<Event>, problems: Problems) {
        let mut batch = Vec::new();
        while recorded.recv_many(&mut batch, BATCH).await > 0 {
            let entries: Vec<Entry> = batch.iter().map(|event| event.entry.clone()).collect();
            let files = self.files.clone();
            match on_worker(move || Ok(files.append(&entries)?)).await {
                Ok(()) => problems.resolve(PROBLEM_KEY),
                Err(error) => {
                    let message = format!("events are missing from their log: {error}");
                    problems.report_ongoing(PROBLEM_KEY, message);
                }
            }
            for event in batch.drain(..) {
                let number = event.entry.number;
                // It fails only while nobody listens.
                _ = self.listeners.send(Arc::new(event));
                self.published.send_replace(number);
            }
        }
    }
}
