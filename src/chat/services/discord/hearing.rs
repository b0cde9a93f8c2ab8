//! What Discord's events mean to us, and the search for the messages that we have missed.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::http::Method;

use super::{Discord, channel_of};
use crate::chat::service::{Deed, Fault, Incoming, Inlet, Place, Result, Service};
use crate::chat::services::{Heard, Json, MAX_PAGES};

const PAGE: usize = 100;
const KEPT_CHANNELS: usize = 50;
/// An id has the milliseconds since this time above its lowest bits.
const EPOCH_MILLIS: i64 = 1_420_070_400_000;
const TIME_SHIFT: u32 = 22;

#[derive(Serialize, Deserialize)]
pub struct Cursor {
    pub heard: Heard,
    /// Those that were last written in, since a bot cannot list its direct chats.
    pub channels: Vec<String>,
}

impl Discord {
    /// A thread is a channel of its own, which counts as a part of the one that it is in.
    async fn place_of(&self, channel: &str) -> Result<(Place, bool)> {
        if let Some(known) = self.places.borrow().get(channel) {
            return Ok(known.clone());
        }
        let about = self.call(self.request(Method::GET, &["channels", channel])).await?.json;
        let found = match about["type"].as_u64() {
            Some(10..=12) => {
                (Place { chat: about["parent_id"].text(), thread: channel.into() }, false)
            }
            kind => (Place::of_chat(channel), kind == Some(1)),
        };
        self.places.borrow_mut().insert(channel.into(), found.clone());
        Ok(found)
    }

    async fn hear_message(&self, message: &Value, me: &str) -> Result<Option<Incoming>> {
        let author = &message["author"];
        let is_mentioned = message["mentions"].items().iter().any(|user| user["id"] == me);
        // The other types only tell of something, such as a pin.
        let is_written = matches!(message["type"].as_u64(), Some(0 | 19));
        let is_in_server = message.get("guild_id").is_some();
        if !is_written || author["bot"] == true || (is_in_server && !is_mentioned) {
            return Ok(None);
        }
        let (place, is_private) = self.place_of(&message["channel_id"].text()).await?;
        let text = message["content"]
            .text()
            .replace(&format!("<@{me}>"), "")
            .replace(&format!("<@!{me}>"), "");
        Ok(Some(Incoming {
            id: message["id"].text(),
            place,
            user: author["id"].text(),
            name: author["username"].text(),
            private: is_private,
            mentioned: is_mentioned,
            deed: Deed::Message {
                text,
                reply_to: message["message_reference"].get("message_id").map(Json::text),
            },
        }))
    }

    async fn hear_press(&self, press: &Value) -> Result<Option<Incoming>> {
        // In a server it has a `member` instead.
        let Some(user) = press.get("user") else { return Ok(None) };
        let (place, is_private) = self.place_of(&press["channel_id"].text()).await?;
        Ok(Some(Incoming {
            id: press["id"].text(),
            place,
            user: user["id"].text(),
            name: user["username"].text(),
            private: is_private,
            mentioned: false,
            deed: Deed::Press {
                message: press["message"]["id"].text(),
                button: press["data"]["custom_id"].text(),
            },
        }))
    }

    /// Oldest first. Of too many, it reads the newest.
    async fn missed_in(&self, channel: &str, me: &str, after: i64) -> Result<Vec<Incoming>> {
        let mut missed = Vec::new();
        let mut before = String::new();
        for _ in 0..MAX_PAGES {
            let request = self.request(Method::GET, &["channels", channel, "messages"]);
            let page = self
                .call(request.query(&[("before", &before), ("limit", &PAGE.to_string())]))
                .await?
                .json;
            let new =
                Vec::from_iter(page.items().iter().filter(|it| time_of(&it["id"].text()) >= after));
            for message in &new {
                missed.extend(self.hear_message(message, me).await?);
                before = message["id"].text();
            }
            if new.len() < PAGE {
                break;
            }
        }
        missed.reverse();
        Ok(missed)
    }

    /// Those that have been written in since then.
    async fn threads_of(&self, group: &str, after: i64) -> Result<Vec<String>> {
        let server =
            self.call(self.request(Method::GET, &["channels", group])).await?.json["guild_id"]
                .text();
        let active = self
            .call(self.request(Method::GET, &["guilds", &server, "threads", "active"]))
            .await?
            .json;
        let is_meant = |it: &&Value| {
            it["parent_id"] == group && time_of(&it["last_message_id"].text()) >= after
        };
        Ok(active["threads"].items().iter().filter(is_meant).map(|it| it["id"].text()).collect())
    }

    pub(super) async fn catch_up(
        &self,
        inlet: &Inlet<'_>,
        me: &str,
        cursor: &Cursor,
    ) -> Result<()> {
        inlet.health.note("history", None);
        let after = cursor.heard.missed_after();
        let mut channels = [&self.groups[..], &cursor.channels].concat();
        for user in &self.users {
            channels.extend(unless_refused(inlet, self.private_chat(user, None).await.map(Some))?);
        }
        for group in &self.groups {
            channels.extend(unless_refused(inlet, self.threads_of(group, after).await)?);
        }
        channels.sort();
        channels.dedup();
        for channel in channels {
            let missed = self.missed_in(&channel, me, after).await;
            // A thread may have been deleted, which is no fault of the set-up.
            let is_named = self.groups.contains(&channel);
            let missed = match missed {
                Err(Fault::Refused(_)) if !is_named => Vec::new(),
                missed => unless_refused(inlet, missed)?,
            };
            inlet.take(missed, cursor).await;
        }
        Ok(())
    }

    pub(super) async fn take(
        &self,
        frame: &Value,
        inlet: &Inlet<'_>,
        me: &str,
        cursor: &mut Cursor,
    ) -> Result<()> {
        let event = &frame["d"];
        match frame["t"].as_str() {
            Some("MESSAGE_CREATE") => {
                let Some(heard) = unless_refused(inlet, self.hear_message(event, me).await)? else {
                    return Ok(());
                };
                cursor.note(channel_of(&heard.place), &heard.id);
                inlet.take(vec![heard], &cursor).await;
            }
            Some("INTERACTION_CREATE") if event["type"] == 3 => {
                inlet
                    .take(
                        Vec::from_iter(unless_refused(inlet, self.hear_press(event).await)?),
                        &cursor,
                    )
                    .await;
                // This only tells the client that the press has arrived, and fails after 3 s.
                let path =
                    ["interactions", &event["id"].text(), &event["token"].text(), "callback"];
                _ = self.call(self.request(Method::POST, &path).json(json!({ "type": 6 }))).await;
            }
            _ => {}
        }
        Ok(())
    }
}

/// A channel that cannot be read keeps no other from being read.
fn unless_refused<T: Default>(inlet: &Inlet, outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(Fault::Refused(cause)) => {
            let note = format!("it cannot read a channel, so check its permissions there: {cause}");
            inlet.health.note("history", Some(note));
            Ok(T::default())
        }
        outcome => outcome,
    }
}

impl Cursor {
    fn note(&mut self, channel: &str, message: &str) {
        self.heard.advance(time_of(message));
        self.channels.retain(|known| known != channel);
        self.channels.insert(0, channel.into());
        self.channels.truncate(KEPT_CHANNELS);
    }
}

fn time_of(id: &str) -> i64 {
    (id.parse::<i64>().unwrap_or(0) >> TIME_SHIFT) + EPOCH_MILLIS
}
