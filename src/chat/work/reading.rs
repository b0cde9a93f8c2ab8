//! Finds out whose a message is and what they want. That is either answered at once, or becomes a
//! job.

use super::commands::{self, Request};
use super::{Action, Job, Part, Target, Task, Work, presses};
use crate::api::{self, ChatSession, ChatView, Empty};
use crate::base::markdown::code;
use crate::chat::Channel;
use crate::chat::ledger::{Book, key_of};
use crate::chat::service::{Deed, Incoming};

const MAX_WAITING: usize = 100;
const ENCRYPTED: &str = "I cannot read this room, as it is encrypted. Invite me to a room that has \
                         encryption turned off.";

pub async fn read(channel: &Channel, task: &Task, event: &Incoming) {
    let sender = channel.sender(event);
    let look = async |client: &mut api::Client| {
        client.get_chat_view(api::from_chat(Empty {}, &sender)).await
    };
    let Ok(view) = channel.server.insist(look).await else {
        return turn_away(channel, task, event).await;
    };
    let view = view.into_inner();
    let (text, reply_to) = match &event.deed {
        Deed::Press { message, button } => {
            return presses::press(channel, task, event, message, button).await;
        }
        Deed::Encrypted => return channel.answer(task, Part::new(ENCRYPTED)).await,
        Deed::Message { text, reply_to } => (text, reply_to.as_deref()),
    };
    let prefix = channel.service.profile().prefix;
    channel
        .finish(task, |book| {
            if view.owner {
                book.owners_chat = Some(event.place.chat.clone());
            }
            let mut reading = Reading { book, task, event, view: &view, prefix };
            if let Some(text) = reading.act_on(Request::of(text, &view.agents), reply_to) {
                let owner = view.owner.then(|| event.user.clone());
                book.tasks.extend(channel.messages(task, Part { owner, ..Part::new(text) }));
            }
        })
        .await;
}

async fn turn_away(channel: &Channel, task: &Task, event: &Incoming) {
    let sender = channel.sender(event);
    let knock =
        async |client: &mut api::Client| client.knock(api::from_chat(Empty {}, &sender)).await;
    let reply = match event.deed {
        Deed::Press { .. } => String::new(),
        _ => {
            channel.server.insist(knock).await.map(|it| it.into_inner().message).unwrap_or_default()
        }
    };
    channel.answer(task, Part::new(reply)).await;
}

/// A message from somebody who is let in.
struct Reading<'a> {
    book: &'a mut Book,
    task: &'a Task,
    event: &'a Incoming,
    view: &'a ChatView,
    prefix: char,
}

impl<'a> Reading<'a> {
    /// Returns what to say at once, if anything.
    fn act_on(&mut self, request: Request, reply_to: Option<&str>) -> Option<String> {
        match request {
            Request::Help => Some(commands::help(self.view, self.prefix)),
            Request::List => Some(commands::list(self.view)),
            Request::Switch(name) => Some(self.switch(name)),
            Request::Prompt { agent: Some(_), text: "" } => {
                Some("Write the prompt after the agent's name.".into())
            }
            Request::Prompt { text: "", .. } => {
                Some(format!("I read only text. `{}help` says more.", self.prefix))
            }
            Request::Prompt { agent: Some(agent), text } => self.prompt(Target::Agent(agent), text),
            Request::Status | Request::New | Request::Stop | Request::Prompt { .. } => {
                let desk = match self.desk_session(reply_to) {
                    Ok(desk) => desk,
                    Err(loss) => return Some(loss),
                };
                let target =
                    desk.map(|it| Target::Desk { id: it.id.clone(), name: it.name.clone() });
                match request {
                    Request::New if desk.is_some() => Some(format!(
                        "Nothing was done: that is for this chat's own conversation, which \
                         `{}switch` comes back to.",
                        self.prefix
                    )),
                    Request::New => self.add_job(Target::Chat, Action::Renew),
                    Request::Stop => self.stop(target.unwrap_or(Target::Chat)),
                    Request::Prompt { text, .. } => {
                        self.prompt(target.unwrap_or(Target::Agent(self.view.agent.clone())), text)
                    }
                    _ => Some(commands::status(self.view, desk, self.waiting())),
                }
            }
        }
    }

    /// The one that the message replies to, or else that the chat is switched to. If that has gone,
    /// the message must not reach another.
    fn desk_session(&mut self, reply_to: Option<&str>) -> Result<Option<&'a ChatSession>, String> {
        let place = &self.task.place;
        let topic = reply_to.and_then(|message| self.book.topic_of(&place.chat, message));
        let switched = self.book.switched.iter().find(|(other, _)| other == place);
        let Some(id) = topic.or(switched.map(|(_, id)| id.as_str())) else { return Ok(None) };
        if let Some(session) = self.view.sessions.iter().find(|session| session.id == id) {
            return Ok(Some(session));
        }
        let mut loss = String::from("Nothing was done: that session is no longer there.");
        if topic.is_none() {
            self.switch_back();
            loss += " This chat is back at its own conversation.";
        }
        Err(loss)
    }

    fn switch(&mut self, name: &str) -> String {
        if !self.view.owner {
            return "Only the owner reaches the sessions at the desk, in a private chat.".into();
        }
        if name.is_empty() {
            self.switch_back();
            return "This chat is back at its own conversation.".into();
        }
        let at_desk = || self.view.sessions.iter().filter(|session| !session.own);
        // A phone likes to change the case.
        let loosely =
            || at_desk().find(|session| session.name.to_lowercase() == name.to_lowercase());
        let Some(session) = at_desk().find(|session| session.name == name).or_else(loosely) else {
            return format!(
                "No session at the desk has that name. `{}list` lists them.",
                self.prefix
            );
        };
        self.switch_back();
        self.book.switched.push((self.task.place.clone(), session.id.clone()));
        format!(
            "Your messages now go to {}. `{}switch` comes back.",
            code(&session.name),
            self.prefix
        )
    }

    fn switch_back(&mut self) {
        self.book.switched.retain(|(place, _)| *place != self.task.place);
    }

    fn waiting(&self) -> usize {
        let is_job =
            |task: &&Task| matches!(task.work, Work::Run(_)) && task.place == self.task.place;
        self.book.tasks.iter().filter(is_job).count()
    }

    fn prompt(&mut self, target: Target, text: &str) -> Option<String> {
        if self.waiting() >= MAX_WAITING {
            return Some(format!("That was not run: {MAX_WAITING} messages wait already."));
        }
        self.add_job(target, Action::Prompt(text.into()))
    }

    /// Drops the prompts before it, which lets it go at once.
    fn stop(&mut self, target: Target) -> Option<String> {
        let place = &self.task.place;
        let is_meant = |task: &Task| match &task.work {
            Work::Run(Job { target: other, action: Action::Prompt(_), .. }) => {
                target.overlaps(other, task.place == *place)
            }
            _ => false,
        };
        let running = self.book.due_tasks().filter(|task| is_meant(task)).count();
        let dropped = self.book.tasks.extract_if(.., |task| is_meant(task)).count();
        self.add_job(target, Action::Stop(dropped - running))
    }

    fn add_job(&mut self, target: Target, action: Action) -> Option<String> {
        // Its text is in the action.
        let deed = Deed::Message { text: String::new(), reply_to: None };
        let is_labelled = matches!(&target, Target::Agent(agent) if *agent != self.view.agent);
        let job =
            Job { from: Incoming { deed, ..self.event.clone() }, target, action, is_labelled };
        let key = key_of(&[&self.task.key, "job"]);
        self.book.tasks.push(Task { key, place: self.task.place.clone(), work: Work::Run(job) });
        None
    }
}
