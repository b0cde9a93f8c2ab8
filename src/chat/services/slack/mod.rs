//! Slack's Web API, with its events in Socket Mode. That keeps next to nothing for us while we are
//! away, so each connection begins with a look at the history.

mod events;

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Context;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use ureq::http::Method;

use super::http::{Request, Response};
use super::socket::Socket;
use super::{Heard, Http, Json, MAX_PAGES};
use crate::api::ChannelSettings;
use crate::base::http::header;
use crate::chat::service::{Fault, Inlet, Outgoing, Place, Profile, Result, Service};
use crate::chat::text::{Dialect, render};
use events::{hear_message, hear_press, millis};

const PACE: Duration = Duration::from_secs(1);
/// A bot cannot show that it types, so it puts this on the message.
const TYPING_MARK: &str = "eyes";
const SCOPES: [&str; 5] = ["chat:write", "im:history", "im:read", "im:write", "reactions:write"];
const GROUP_SCOPES: [&str; 3] = ["app_mentions:read", "channels:history", "groups:history"];

pub struct Slack {
    http: Http,
    bot_token: String,
    app_token: String,
    groups: Vec<String>,
}

impl Slack {
    pub fn new(settings: ChannelSettings) -> anyhow::Result<Slack> {
        let [bot_token, app_token] =
            settings.tokens.try_into().ok().context("it needs two tokens")?;
        Ok(Slack { http: Http::new(&settings.url)?, bot_token, app_token, groups: settings.groups })
    }

    fn post(&self, method: &str, body: Value) -> Request {
        self.http.request(Method::POST, &[method]).authorized("Bearer", &self.bot_token).json(body)
    }

    async fn call(&self, request: Request) -> Result<Response> {
        let response = self.http.call(request).await?;
        match response.json["error"].text().as_str() {
            _ if response.json["ok"] == true => Ok(response),
            "" => Err(response.foreign("Slack")),
            "missing_scope" => Err(Fault::Setup(lacks(&response.json["needed"].text()))),
            error @ ("invalid_auth"
            | "not_authed"
            | "account_inactive"
            | "token_revoked"
            | "token_expired"
            | "not_allowed_token_type") => {
                Err(Fault::Setup(format!("Slack refuses its token ({error})")))
            }
            error @ ("internal_error"
            | "fatal_error"
            | "service_unavailable"
            | "request_timeout"
            | "ratelimited") => Err(Fault::Passing(format!("Slack says: {error}"))),
            error => Err(Fault::Refused(format!("Slack says: {error}"))),
        }
    }

    /// The items under `key` of each page, until one is `enough`.
    async fn list(
        &self,
        method: &str,
        query: &[(&str, &str)],
        key: &str,
        enough: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        let mut cursor = String::new();
        for _ in 0..MAX_PAGES {
            let request =
                self.http.request(Method::GET, &[method]).authorized("Bearer", &self.bot_token);
            let page = self
                .call(request.query(query).query(&[("limit", "200"), ("cursor", &cursor)]))
                .await?
                .json;
            all.extend_from_slice(page[key].items());
            cursor = page["response_metadata"]["next_cursor"].text();
            if cursor.is_empty() || all.last().is_some_and(&enough) {
                break;
            }
        }
        Ok(all)
    }

    /// Oldest first. A thread is found by its first message, if that is among those read.
    async fn missed_in(&self, chat: &str, after: i64) -> Result<Vec<Value>> {
        let is_new = |ts: &Value| millis(ts) >= after;
        let mut messages = self
            .list("conversations.history", &[("channel", chat)], "messages", |it| {
                !is_new(&it["ts"])
            })
            .await?;
        let threads = messages.iter().filter(|message| is_new(&message["latest_reply"]));
        for root in Vec::from_iter(threads.map(|message| message["ts"].text())) {
            let query = [("channel", chat), ("ts", &root), ("oldest", &(after / 1000).to_string())];
            messages
                .extend(self.list("conversations.replies", &query, "messages", |_| false).await?);
        }
        messages.retain(|message| is_new(&message["ts"]));
        messages.sort_by_key(|message| message["ts"].text());
        Ok(messages)
    }

    /// A chat that cannot be read keeps no other from being read.
    async fn catch_up(&self, inlet: &Inlet<'_>, me: &str, heard: &Heard) -> Result<()> {
        inlet.health.note("history", None);
        let readable = |outcome: Result<Vec<Value>>| match outcome {
            Err(Fault::Refused(cause) | Fault::Setup(cause)) => {
                inlet
                    .health
                    .note("history", Some(format!("it cannot look for missed messages: {cause}")));
                Ok(Vec::new())
            }
            outcome => outcome,
        };
        let private = readable(
            self.list("conversations.list", &[("types", "im")], "channels", |_| false).await,
        )?;
        for chat in private.iter().map(|chat| chat["id"].text()).chain(self.groups.clone()) {
            let messages = readable(self.missed_in(&chat, heard.missed_after()).await)?;
            inlet
                .take(messages.iter().filter_map(|it| hear_message(it, &chat, me)).collect(), heard)
                .await;
        }
        Ok(())
    }

    fn check_scopes(&self, inlet: &Inlet<'_>, account: &Response) {
        let Some(granted) = header(&account.headers, "x-oauth-scopes") else { return };
        let for_groups = GROUP_SCOPES.into_iter().filter(|_| !self.groups.is_empty());
        let mut missing: Vec<&str> = SCOPES.into_iter().chain(for_groups).collect();
        missing.retain(|scope| granted.split(',').all(|other| other.trim() != *scope));
        inlet.health.note("scopes", (!missing.is_empty()).then(|| lacks(&missing.join(", "))));
    }
}

fn lacks(scopes: &str) -> String {
    format!("its app lacks the scope {scopes}; add that, and install the app again")
}

#[tonic::async_trait(?Send)]
impl Service for Slack {
    fn profile(&self) -> Profile {
        Profile {
            dialect: Dialect::Slack,
            prefix: '!',
            typing_lasts: Duration::MAX,
            has_reactions: false,
        }
    }

    async fn listen(&self, inlet: &Inlet) -> Result<Infallible> {
        let account = self.call(self.post("auth.test", json!({}))).await?;
        let me = account.json["user_id"].text();
        inlet.identify(&me, &format!("@{}", account.json["user"].text())).await;
        self.check_scopes(inlet, &account);
        let mut heard = inlet.cursor().unwrap_or(Heard::from(account.time()));
        inlet.take(Vec::new(), &heard).await;
        let opening =
            self.post("apps.connections.open", json!({})).authorized("Bearer", &self.app_token);
        let mut socket = Socket::open(&self.call(opening).await?.json["url"].text()).await?;

        // The socket has to be served while the history is read.
        let (envelopes, mut to_take) = mpsc::unbounded_channel();
        let (acks, mut to_ack) = mpsc::unbounded_channel();
        let serving = async {
            loop {
                tokio::select! {
                    Some(id) = to_ack.recv() => socket.send(json!({ "envelope_id": id })).await?,
                    frame = socket.next() => drop(envelopes.send(check_frame(frame?, inlet)?)),
                }
            }
        };
        let taking = async {
            while let Some(frame) = to_take.recv().await {
                if frame["type"] == "hello" {
                    self.catch_up(inlet, &me, &heard).await?;
                    heard.advance(account.time());
                }
                let event = &frame["payload"]["event"];
                let heard_now = match frame["type"].as_str() {
                    Some("events_api") => hear_message(event, &event["channel"].text(), &me),
                    Some("interactive") => hear_press(&frame["payload"]),
                    _ => None,
                };
                if heard_now.is_some() {
                    heard.advance(millis(&event["ts"]));
                }
                inlet.take(Vec::from_iter(heard_now), &heard).await;
                if let Some(id) = frame.get("envelope_id") {
                    _ = acks.send(id.clone());
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            fault = serving => fault,
            fault = taking => fault,
        }
    }

    async fn send(&self, message: Outgoing<'_>) -> Result<String> {
        let Place { chat, thread } = message.place;
        let mut body = content(&message, !message.buttons.is_empty());
        body["unfurl_links"] = false.into();
        body["unfurl_media"] = false.into();
        if !thread.is_empty() {
            body["thread_ts"] = thread.as_str().into();
        }
        let request = self.post("chat.postMessage", body).on_route(format!("chat {chat}"), PACE);
        Ok(self.call(request).await?.json["ts"].text())
    }

    async fn edit(&self, id: &str, message: Outgoing<'_>) -> Result<()> {
        let mut body = content(&message, true);
        body["ts"] = id.into();
        self.call(self.post("chat.update", body)).await.map(drop)
    }

    async fn set_typing(&self, place: &Place, message: &str, is_on: bool) -> Result<()> {
        let body = json!({ "channel": place.chat, "timestamp": message, "name": TYPING_MARK });
        let method = if is_on { "reactions.add" } else { "reactions.remove" };
        self.call(self.post(method, body)).await.map(drop)
    }

    async fn private_chat(&self, user: &str, _: Option<&str>) -> Result<String> {
        let opened = self.call(self.post("conversations.open", json!({ "users": user }))).await?;
        Ok(opened.json["channel"]["id"].text())
    }
}

/// Passes a frame on, unless it ends the connection.
fn check_frame(frame: Value, inlet: &Inlet) -> Result<Value> {
    match frame["type"].as_str() {
        Some("disconnect") if frame["reason"] == "link_disabled" => {
            return Err(Fault::Setup("its app's Socket Mode was turned off".into()));
        }
        Some("disconnect") => return Err(Fault::Passing("Slack asks for a new connection".into())),
        Some("hello") => {
            let has_rival = frame["num_connections"].as_u64() > Some(1);
            let rival = "a second poller is connected to its app, and takes some of its messages";
            inlet.health.note("rival", has_rival.then(|| rival.into()));
            inlet.health.connect();
        }
        _ => {}
    }
    Ok(frame)
}

/// With blocks, `text` is only for the notification.
fn content(message: &Outgoing, in_blocks: bool) -> Value {
    let text = render(message.text, Dialect::Slack);
    let mut body = json!({ "channel": message.place.chat, "text": text, "parse": "none" });
    if in_blocks {
        let section = json!({ "type": "mrkdwn", "text": text, "verbatim": true });
        let mut blocks = vec![json!({ "type": "section", "text": section })];
        let buttons = message.buttons.iter().map(|button| {
            let label = json!({ "type": "plain_text", "text": button.label });
            json!({ "type": "button", "action_id": button.id, "text": label })
        });
        if !message.buttons.is_empty() {
            blocks.push(json!({ "type": "actions", "elements": Vec::from_iter(buttons) }));
        }
        body["text"] = text.lines().next().into();
        body["blocks"] = blocks.into();
    }
    body
}
