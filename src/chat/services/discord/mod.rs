//! Discord's HTTP API, with its events from the gateway. A new session there knows nothing of what
//! was written before it, so each begins with a look at the history.

mod gateway;
mod hearing;

use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use ureq::http::Method;

use super::http::{Request, Response};
use super::{Heard, Http, Json};
use crate::api::ChannelSettings;
use crate::chat::service::{Fault, Inlet, Outgoing, Place, Profile, Result, Service};
use crate::chat::text::{Dialect, render};
use gateway::{Connection, Session};
use hearing::Cursor;

const BAD_TOKEN: &str = "Discord refuses its token";
/// Discord resets the token of a bot that uses up its new sessions for the day.
const SPARE_SESSIONS: u64 = 100;
const SUPPRESS_EMBEDS: u32 = 1 << 2;
const BUTTONS_IN_ROW: usize = 5;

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
