//! Discord's HTTP API, with its events from the gateway. A new session there knows nothing of what
//! was written before it, so each begins with a look at the history.

mod gateway;

use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use ureq::http::Method;

use super::http::{Request, Response};
use super::{Heard, Http, Json, MAX_PAGES};
use crate::api::ChannelSettings;
use crate::chat::service::{
    Deed, Fault, Incoming, Inlet, Outgoing, Place, Profile, Result, Service,
};
use crate::chat::text::{Dialect, render};
use gateway::{Connection, Session};

const BAD_TOKEN: &str = "Discord refuses its token";
/// Discord resets the token of a bot that uses up its new sessions for the day.
const SPARE_SESSIONS: u64 = 100;
const SUPPRESS_EMBEDS: u32 = 1 << 2;
const BUTTONS_IN_ROW: usize = 5;
const PAGE: usize = 100;
const KEPT_CHANNELS: usize = 50;
/// An id has the milliseconds since this time above its lowest bits.
const EPOCH_MILLIS: i64 = 1_420_070_400_000;
const TIME_SHIFT: u32 = 22;

pub struct Discord {
    http: Http,
    token: String,
    users: Vec<String>,
    groups: Vec<String>,
    session: RefCell<Option<Session>>,
    /// For each channel that we have met, its place and whether it is private.
    places: RefCell<HashMap<String, (Place, bool)>>,
    private_chats: RefCell<HashMap<String, String>>,
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    heard: Heard,
    /// Those that were last written in, since a bot cannot list its direct chats.
    channels: Vec<String>,
}

impl Discord {
    pub fn new(settings: ChannelSettings) -> anyhow::Result<Discord> {
        Ok(Discord {
            http: Http::new(&settings.url)?,
            token: settings.tokens.concat(),
            users: settings.users,
            groups: settings.groups,
            session: RefCell::default(),
            places: RefCell::default(),
            private_chats: RefCell::default(),
        })
    }

    fn request(&self, method: Method, path: &[&str]) -> Request {
        self.http.request(method, path).authorized("Bot", &self.token)
    }

    async fn call(&self, request: Request) -> Result<Response> {
        let response = self.http.call(request).await?;
        match (response.status.as_u16(), response.json["message"].as_str()) {
            (200..300, _) => Ok(response),
            (_, None) => Err(response.foreign("Discord")),
            (401, _) => Err(Fault::Setup(BAD_TOKEN.into())),
            (_, Some(words)) => Err(Fault::Refused(format!("Discord says: {words}"))),
        }
    }

    async fn connect(&self) -> Result<Connection> {
        // One that cannot be reached is given up.
        if let Some(session) = self.session.take() {
            let connection = Connection::open(&session.url, &self.token, Some(&session)).await?;
            self.session.replace(Some(session));
            return Ok(connection);
        }
        let offer = self.call(self.request(Method::GET, &["gateway", "bot"])).await?.json;
        if offer["session_start_limit"]["remaining"]
            .as_u64()
            .is_some_and(|left| left < SPARE_SESSIONS)
        {
            return Err(Fault::Passing(
                "it has nearly used up the connections that Discord allows in a day".into(),
            ));
        }
        Connection::open(&offer["url"].text(), &self.token, None).await
    }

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

    async fn catch_up(&self, inlet: &Inlet<'_>, me: &str, cursor: &Cursor) -> Result<()> {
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

    async fn take(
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

#[tonic::async_trait(?Send)]
impl Service for Discord {
    fn profile(&self) -> Profile {
        Profile {
            dialect: Dialect::Discord,
            prefix: '!',
            typing_lasts: Duration::from_secs(8),
            has_reactions: false,
        }
    }

    async fn listen(&self, inlet: &Inlet) -> Result<Infallible> {
        let account = self.call(self.request(Method::GET, &["users", "@me"])).await?;
        let me = account.json.get("id").ok_or_else(|| account.foreign("Discord"))?.text();
        inlet.identify(&me, &format!("@{}", account.json["username"].text())).await;
        let first = || Cursor { heard: Heard::from(account.time()), channels: Vec::new() };
        let mut cursor = inlet.cursor().unwrap_or_else(first);
        inlet.take(Vec::new(), &cursor).await;
        let mut connection = self.connect().await?;

        // The heartbeat has to go on while the history is read.
        let (events, mut to_take) = mpsc::unbounded_channel::<Value>();
        let taking = async {
            while let Some(frame) = to_take.recv().await {
                if frame["t"] == "READY" || frame["t"] == "RESUMED" {
                    inlet.health.connect();
                }
                if frame["t"] == "READY" {
                    self.catch_up(inlet, &me, &cursor).await?;
                    cursor.heard.advance(account.time());
                    inlet.take(Vec::new(), &cursor).await;
                    let id = frame["d"]["session_id"].text();
                    self.session.replace(Some(Session {
                        id,
                        url: frame["d"]["resume_gateway_url"].text(),
                        sequence: 0,
                    }));
                }
                self.take(&frame, inlet, &me, &mut cursor).await?;
                if let (Some(session), Some(number)) =
                    (&mut *self.session.borrow_mut(), frame["s"].as_u64())
                {
                    session.sequence = number;
                }
            }
            std::future::pending().await
        };
        let fault = tokio::select! {
            fault = connection.serve(events) => fault,
            fault = taking => fault,
        };
        if connection.is_session_lost {
            self.session.take();
        }
        fault
    }

    async fn send(&self, message: Outgoing<'_>) -> Result<String> {
        let mut body = content(&message);
        body["nonce"] = message.key.into();
        body["enforce_nonce"] = true.into();
        let request =
            self.request(Method::POST, &["channels", channel_of(message.place), "messages"]);
        Ok(self.call(request.json(body)).await?.json["id"].text())
    }

    async fn edit(&self, id: &str, message: Outgoing<'_>) -> Result<()> {
        let channel = channel_of(message.place);
        let request = self.request(Method::PATCH, &["channels", channel, "messages", id]);
        self.call(
            request.json(content(&message)).on_route(format!("edit {channel}"), Duration::ZERO),
        )
        .await
        .map(drop)
    }

    async fn set_typing(&self, place: &Place, _: &str, is_on: bool) -> Result<()> {
        if is_on {
            self.call(
                self.request(Method::POST, &["channels", channel_of(place), "typing"])
                    .json(json!({})),
            )
            .await?;
        }
        Ok(())
    }

    async fn private_chat(&self, user: &str, _: Option<&str>) -> Result<String> {
        if let Some(known) = self.private_chats.borrow().get(user) {
            return Ok(known.clone());
        }
        let request = self.request(Method::POST, &["users", "@me", "channels"]);
        let chat =
            self.call(request.json(json!({ "recipient_id": user }))).await?.json["id"].text();
        self.private_chats.borrow_mut().insert(user.into(), chat.clone());
        Ok(chat)
    }
}

fn time_of(id: &str) -> i64 {
    (id.parse::<i64>().unwrap_or(0) >> TIME_SHIFT) + EPOCH_MILLIS
}

fn channel_of(place: &Place) -> &str {
    if place.thread.is_empty() { &place.chat } else { &place.thread }
}

fn content(message: &Outgoing) -> Value {
    let rows = message.buttons.chunks(BUTTONS_IN_ROW).map(|row| {
        let buttons = row
            .iter()
            .map(|it| json!({ "type": 2, "style": 2, "label": it.label, "custom_id": it.id }));
        json!({ "type": 1, "components": Vec::from_iter(buttons) })
    });
    json!({
        "content": render(message.text, Dialect::Discord),
        "allowed_mentions": { "parse": [] },
        "flags": SUPPRESS_EMBEDS,
        "components": Vec::from_iter(rows),
    })
}
