//! A channel's file: the tasks that are yet to be done, and what has to be remembered of the past.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;

use super::health::Health;
use super::service::{Button, Incoming, Place};
use super::work::{Task, Work};
use crate::base::ids::sha256;
use crate::base::{files, tasks};

const VERSION: u32 = 1;
const KEY_CHARS: usize = 24;
/// With this many, no more is taken in, and the service keeps the rest.
const MAX_TASKS: usize = 2000;
const KEPT_KEYS: usize = 2000;
const KEPT_ALERTS: usize = 100;
const KEPT_TOPICS: usize = 500;
const SAVE_AGAIN_AFTER: Duration = Duration::from_secs(2);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Book {
    version: u32,
    /// Counts the changes of this process.
    #[serde(skip)]
    revision: u64,
    /// The bot's id.
    pub account: String,
    /// The service's own.
    pub cursor: Value,
    /// The oldest first.
    pub tasks: Vec<Task>,
    /// Those of the latest tasks, so that none is added twice.
    keys: VecDeque<String>,
    pub alerts: Vec<Alert>,
    /// Our latest messages about sessions at the desk. A reply to one goes to its session.
    topics: VecDeque<Topic>,
    /// The places whose messages go to a session at the desk.
    pub switched: Vec<(Place, String)>,
    /// Who gets the alerts, and since when. What happened before is no news to them.
    pub owner: String,
    pub owner_since: i64,
    /// Where the owner last wrote or was told.
    pub owners_chat: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Alert {
    pub id: String,
    pub session: String,
    pub owner: String,
    /// The server no longer lists it.
    pub is_over: bool,
    /// Set once it has been sent with a dialog.
    pub question: Option<Question>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    pub chat: String,
    pub message: String,
    pub dialog: String,
    /// Kept until the message shows its outcome.
    pub text: String,
    pub buttons: Vec<Button>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Topic {
    chat: String,
    message: String,
    session: String,
}

/// The same words always give the same key.
pub fn key_of(words: &[&str]) -> String {
    sha256(words.join("\n").as_bytes())[..KEY_CHARS].into()
}

impl Book {
    pub fn has_room(&self) -> bool {
        self.tasks.len() < MAX_TASKS
    }

    pub fn change_account(&mut self, account: &str) {
        let tasks = std::mem::take(&mut self.tasks);
        *self = Book { account: account.into(), revision: self.revision, tasks, ..Book::default() };
    }

    /// Leaves out a repeat.
    pub fn take_in(&mut self, event: Incoming) {
        let key = key_of(&[&self.account, &event.place.chat, &event.id]);
        if self.is_first(&key) {
            self.tasks.push(Task { key, place: event.place.clone(), work: Work::Read(event) });
        }
    }

    /// Returns true only once for a key.
    pub fn is_first(&mut self, key: &str) -> bool {
        let is_new = !self.keys.iter().any(|known| known == key);
        if is_new {
            self.keys.push_back(key.into());
            self.keys.drain(..self.keys.len().saturating_sub(KEPT_KEYS));
        }
        is_new
    }

    pub fn alert_mut(&mut self, id: &str) -> Option<&mut Alert> {
        self.alerts.iter_mut().find(|alert| alert.id == id)
    }

    pub fn forget_old_alerts(&mut self) {
        let mut excess = self.alerts.len().saturating_sub(KEPT_ALERTS);
        self.alerts.retain(|alert| {
            let shows_outcome = alert.question.as_ref().is_none_or(|it| it.text.is_empty());
            let goes = excess > 0 && alert.is_over && shows_outcome;
            excess -= usize::from(goes);
            !goes
        });
    }

    pub fn note_topic(&mut self, chat: &str, message: &str, session: &str) {
        self.topics.push_back(Topic {
            chat: chat.into(),
            message: message.into(),
            session: session.into(),
        });
        self.topics.drain(..self.topics.len().saturating_sub(KEPT_TOPICS));
    }

    /// The session that one of our messages is about.
    pub fn topic_of(&self, chat: &str, message: &str) -> Option<&str> {
        let topic =
            self.topics.iter().find(|topic| topic.chat == chat && topic.message == message)?;
        Some(&topic.session)
    }
}

pub struct Ledger {
    path: PathBuf,
    /// With all changes so far, which may not be on the disk yet.
    latest: watch::Sender<Book>,
    saved: watch::Sender<Rc<Book>>,
    health: Health,
}

impl Ledger {
    /// Going on without a file that cannot be read would lose or repeat messages.
    pub fn open(path: PathBuf, health: Health) -> Result<Ledger> {
        let advice = || format!("cannot read {}; move it away to go on without it", path.display());
        let book: Book = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Book::default(),
            read => {
                let stored: Value =
                    serde_json::from_slice(&read.with_context(advice)?).with_context(advice)?;
                let is_known = stored["version"].as_u64() <= Some(VERSION.into());
                ensure!(is_known, "{} is of a later release; install that", path.display());
                Book::deserialize(stored).with_context(advice)?
            }
        };
        health.count_waiting(book.tasks.len());
        let saved = watch::Sender::new(Rc::new(book.clone()));
        Ok(Ledger { path, latest: watch::Sender::new(book), saved, health })
    }

    /// As it is on the disk. Nothing is done that a crash would make us forget the reason for.
    pub fn read(&self) -> Rc<Book> {
        self.saved.borrow().clone()
    }

    pub fn watch(&self) -> watch::Receiver<Rc<Book>> {
        self.saved.subscribe()
    }

    pub async fn until(&self, holds: impl Fn(&Book) -> bool) {
        _ = self.watch().wait_for(|book| holds(book)).await;
    }

    /// Returns once the change is on the disk, however long that takes.
    pub async fn change(&self, change: impl FnOnce(&mut Book)) {
        self.latest.send_modify(|book| {
            change(book);
            book.revision += 1;
        });
        let revision = self.latest.borrow().revision;
        self.until(|book| book.revision >= revision).await;
    }

    /// Changes that come during one write share the next.
    pub async fn keep_saved(&self) -> Infallible {
        let mut latest = self.latest.subscribe();
        loop {
            _ = latest.wait_for(|book| book.revision > self.read().revision).await;
            let book = Book { version: VERSION, ..latest.borrow().clone() };
            let json = serde_json::to_string(&book).unwrap_or_default();
            let path = self.path.clone();
            let written = tasks::on_thread(move || files::replace(&path, json)).await;
            if let Err(error) = written.unwrap_or_else(|error| Err(error.into())) {
                self.health.note("ledger", Some(format!("messages wait: {error:#}")));
                tokio::time::sleep(SAVE_AGAIN_AFTER).await;
                continue;
            }
            self.health.note("ledger", None);
            self.health.count_waiting(book.tasks.len());
            self.saved.send_replace(Rc::new(book));
        }
    }
}
