//! Tells the owner of each alert once, and has a dialog's message show what became of it.

use std::convert::Infallible;

use tokio::sync::watch;

use super::{Task, Work};
use crate::api;
use crate::base::clock;
use crate::chat::Channel;
use crate::chat::ledger::{Alert, Book, Question, key_of};
use crate::chat::service::{Outgoing, Place};
use crate::chat::text::alert::Notice;

pub async fn follow_alerts(
    channel: &Channel,
    mut lists: watch::Receiver<Option<api::AlertList>>,
) -> Infallible {
    let mut last_look = clock::now();
    // Only then is it known whose account the ledger's alerts were sent from.
    channel.health.first_connection().await;
    loop {
        let list = lists.borrow_and_update().clone();
        if let Some(list) = list {
            // A new owner comes with the next list, which may be that of their first alert.
            let time = std::mem::replace(&mut last_look, clock::now());
            channel.ledger.change(|book| book.follow(list, time)).await;
        }
        _ = lists.changed().await;
    }
}

impl Book {
    fn follow(&mut self, api::AlertList { owner, alerts }: api::AlertList, time: i64) {
        if self.owner != owner {
            self.owner.clone_from(&owner);
            self.owner_since = time;
        }
        let task = |what: &str, id: &String, work| Task {
            key: key_of(&[what, id]),
            place: Place::default(),
            work,
        };
        for known in self.alerts.iter_mut().filter(|known| !known.is_over) {
            known.is_over = alerts.iter().all(|listed| listed.id != known.id);
            if known.is_over {
                self.tasks.push(task("close", &known.id, Work::Close(known.id.clone())));
            }
        }
        for listed in alerts.into_iter().filter(|listed| listed.due && !owner.is_empty()) {
            let is_news = listed.time.is_none_or(|time| time >= self.owner_since);
            if is_news && self.alert_mut(&listed.id).is_none() {
                let work = Work::Alert { id: listed.id.clone(), owner: owner.clone() };
                self.tasks.push(task("alert", &listed.id, work));
                let api::AlertRef { id, session, .. } = listed;
                self.alerts.push(Alert { id, session, owner: owner.clone(), ..Alert::default() });
            }
        }
        self.forget_old_alerts();
    }
}

impl Channel {
    fn alert(&self, id: &str) -> Option<Alert> {
        self.ledger.read().alerts.iter().find(|alert| alert.id == id).cloned()
    }

    /// `None` if its owner may no longer read it.
    async fn read_alert(&self, alert: &Alert, chat: &str) -> Option<api::Alert> {
        let sender = api::ChatSender {
            channel: self.name.clone(),
            user: alert.owner.clone(),
            chat: chat.into(),
            private: true,
            ..Default::default()
        };
        let wanted = api::AlertRef {
            id: alert.id.clone(),
            session: alert.session.clone(),
            ..Default::default()
        };
        let read = async |client: &mut api::Client| {
            client.read_alert(api::from_chat(wanted.clone(), &sender)).await
        };
        self.server.insist(read).await.ok().map(tonic::Response::into_inner)
    }
}

/// One that is over before it can be sent is not sent.
pub async fn tell(channel: &Channel, task: &Task, id: &str) {
    let Some(alert) = channel.alert(id) else { return channel.finish(task, |_| ()).await };
    let service = &channel.service;
    let sent = channel
        .persist(async || {
            if channel.alert(id).is_none_or(|alert| alert.is_over) {
                return Ok(None);
            }
            let known = channel.ledger.read().owners_chat.clone();
            let place = Place::of_chat(service.private_chat(&alert.owner, known.as_deref()).await?);
            let content = channel.read_alert(&alert, &place.chat).await;
            let Some(content) = content.filter(|content| content.outcome.is_empty()) else {
                return Ok(None);
            };
            let notice = Notice::of(&content, service.profile());
            let text = notice.text_with_hint();
            let outgoing =
                Outgoing { key: &task.key, place: &place, text: &text, buttons: &notice.buttons };
            Ok(Some((service.send(outgoing).await?, place.chat, content.dialog, notice)))
        })
        .await;
    channel
        .finish(task, |book| {
            let Some((message, chat, dialog, Notice { text, buttons, .. })) = sent.flatten() else {
                return;
            };
            book.note_topic(&chat, &message, &alert.session);
            book.owners_chat = Some(chat.clone());
            if let (Some(alert), Some(dialog)) = (book.alert_mut(id), dialog) {
                alert.question = Some(Question { chat, message, dialog: dialog.id, text, buttons });
            }
        })
        .await;
}

pub async fn close(channel: &Channel, task: &Task, id: &str) {
    if let Some(alert) = channel.alert(id)
        && let Some(question) = &alert.question
    {
        let outcome = channel.read_alert(&alert, &question.chat).await.map(|it| it.outcome);
        let outcome = outcome.filter(|outcome| !outcome.is_empty());
        let text = Notice::with_outcome(
            &question.text,
            outcome.as_deref().unwrap_or("It is no longer open."),
        );
        let place = Place::of_chat(&question.chat);
        channel
            .persist(async || {
                let outgoing =
                    Outgoing { key: &task.key, place: &place, text: &text, buttons: &[] };
                channel.service.edit(&question.message, outgoing).await
            })
            .await;
    }
    channel
        .finish(task, |book| {
            if let Some(question) = book.alert_mut(id).and_then(|alert| alert.question.as_mut()) {
                question.text.clear();
            }
        })
        .await;
}
