//! The tasks of a channel, and the order in which they are carried out.

mod alerts;
mod commands;
mod presses;
mod reading;
mod running;
mod sending;

use std::collections::HashMap;
use std::convert::Infallible;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tokio::task::{AbortHandle, JoinSet};

use super::Channel;
use super::ledger::{Book, key_of};
use super::service::{Deed, Incoming, Place};
use super::text;
use crate::api;
pub use alerts::follow_alerts;

#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    /// It follows from what the task is for, so the server and the service can tell a repeat.
    pub key: String,
    pub place: Place,
    pub work: Work,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Find out whose it is, and what they want.
    Read(Incoming),
    Run(Job),
    Send(Part),
    /// Tell the owner of the alert of this id.
    Alert {
        id: String,
        owner: String,
    },
    /// Have that alert's message show its outcome.
    Close(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub from: Incoming,
    pub target: Target,
    pub action: Action,
    /// Its reply names its agent, which is not the chat's usual one.
    pub is_labelled: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The chat's own session of this agent.
    Agent(String),
    /// All of the chat's own sessions.
    Chat,
    Desk {
        id: String,
        name: String,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Prompt(String),
    Renew,
    /// It has dropped this many prompts that waited.
    Stop(usize),
}

/// One message of a reply.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub text: String,
    /// Set if it tells of the desk, and so is for this owner alone.
    pub owner: Option<String>,
    /// The session there that a reply to it goes to.
    pub session: Option<String>,
}

impl Task {
    fn waits_for(&self, earlier: &Task) -> bool {
        let is_same_place = self.place == earlier.place;
        match (&self.work, &earlier.work) {
            (Work::Read(_), Work::Read(_)) | (Work::Send(_), Work::Send(_)) => is_same_place,
            (Work::Run(job), Work::Run(other)) => job.target.overlaps(&other.target, is_same_place),
            (Work::Alert { .. } | Work::Close(_), Work::Alert { .. } | Work::Close(_)) => true,
            // It may concern a message whose id we are about to learn.
            (
                Work::Read(event),
                Work::Alert { owner, .. }
                | Work::Send(Part { owner: Some(owner), session: Some(_), .. }),
            ) => {
                event.private
                    && event.user == *owner
                    && matches!(
                        event.deed,
                        Deed::Press { .. } | Deed::Message { reply_to: Some(_), .. }
                    )
            }
            _ => false,
        }
    }
}

impl Target {
    fn overlaps(&self, other: &Target, is_same_place: bool) -> bool {
        match (self, other) {
            (Target::Desk { id, .. }, Target::Desk { id: other, .. }) => id == other,
            (Target::Desk { .. }, _) | (_, Target::Desk { .. }) => false,
            (Target::Agent(_), Target::Agent(_)) => is_same_place && self == other,
            (Target::Chat, _) | (_, Target::Chat) => is_same_place,
        }
    }
}

impl Book {
    fn due_tasks(&self) -> impl Iterator<Item = &Task> {
        let is_due = |(index, task): &(usize, &Task)| {
            !self.tasks[..*index].iter().rev().any(|earlier| task.waits_for(earlier))
        };
        self.tasks.iter().enumerate().filter(is_due).map(|(_, task)| task)
    }
}

/// Carries out each task once it is due, and gives up one that has left the ledger.
pub async fn work_off(channel: &Rc<Channel>) -> Infallible {
    channel.health.first_connection().await;
    let mut book = channel.ledger.watch();
    let mut tasks = JoinSet::new();
    let mut begun: HashMap<String, AbortHandle> = HashMap::new();
    loop {
        let now = book.borrow_and_update().clone();
        for (_, dropped) in begun.extract_if(|key, _| now.tasks.iter().all(|task| task.key != *key))
        {
            dropped.abort();
        }
        for task in now.due_tasks() {
            let begin = || tasks.spawn_local(carry_out(channel.clone(), task.clone()));
            begun.entry(task.key.clone()).or_insert_with(begin);
        }
        tokio::select! {
            _ = book.changed() => {}
            Some(Err(error)) = tasks.join_next() => assert!(error.is_cancelled()),
        }
    }
}

async fn carry_out(channel: Rc<Channel>, task: Task) {
    match &task.work {
        Work::Read(event) => reading::read(&channel, &task, event).await,
        Work::Run(job) => running::run(&channel, &task, job).await,
        Work::Send(part) => sending::send(&channel, &task, part).await,
        Work::Alert { id, .. } => alerts::tell(&channel, &task, id).await,
        Work::Close(id) => alerts::close(&channel, &task, id).await,
    }
}

impl Channel {
    /// Ends a task, and makes `change` in the same write. A task that was dropped changes nothing.
    async fn finish(&self, task: &Task, change: impl FnOnce(&mut Book)) {
        let finish = |book: &mut Book| {
            if let Some(index) = book.tasks.iter().position(|other| other.key == task.key) {
                book.tasks.remove(index);
                change(book);
            }
        };
        self.ledger.change(finish).await;
    }

    /// The tasks that send `whole` where `task` came from.
    fn messages(&self, task: &Task, whole: Part) -> Vec<Task> {
        let texts = text::split(&whole.text, self.service.profile().dialect);
        let message = |(index, text): (usize, String)| Task {
            key: key_of(&[&task.key, &index.to_string(), &text]),
            place: task.place.clone(),
            work: Work::Send(Part {
                text,
                owner: whole.owner.clone(),
                session: whole.session.clone(),
            }),
        };
        texts.into_iter().enumerate().map(message).collect()
    }

    /// Ends a task with a reply, unless that is empty.
    async fn answer(&self, task: &Task, reply: Part) {
        self.finish(task, |book| book.tasks.extend(self.messages(task, reply))).await;
    }

    fn sender(&self, event: &Incoming) -> api::ChatSender {
        api::ChatSender {
            channel: self.name.clone(),
            user: event.user.clone(),
            name: event.name.clone(),
            chat: event.place.chat.clone(),
            thread: event.place.thread.clone(),
            private: event.private,
        }
    }
}

impl Part {
    fn new(text: impl Into<String>) -> Part {
        Part { text: text.into(), owner: None, session: None }
    }
}
