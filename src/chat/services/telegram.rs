//! Telegram's Bot API, by long polling.
//!
//! It keeps no cursor. Telegram repeats an update until a later poll confirms it, and an offset
//! that we had stored could skip updates, since their ids start anew after a quiet week.

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::Request;
use super::{Http, Json};
use crate::api::ChannelSettings;
use crate::chat::service::{
    Deed, Fault, Incoming, Inlet, Outgoing, Place, Profile, Result, Service,
};
use crate::chat::text::{Dialect, render};

const POLL_SECONDS: u32 = 50;
const PRIVATE_PACE: Duration = Duration::from_secs(1);
const GROUP_PACE: Duration = Duration::from_secs(3);
const PRIVACY_MODE: &str = "in groups it hears only commands and replies; for mentions, turn off \
                            its privacy mode with @BotFather's /setprivacy";

pub struct Telegram {
    http: Http,
    /// The part of each path that has the token.
    bot: String,
    has_groups: bool,
    /// Another poller has cut a poll short, and no whole one has shown it to be gone.
    has_rival: Cell<bool>,
}

struct Me {
    id: String,
    mention: Regex,
}

impl Telegram {
    pub fn new(settings: ChannelSettings) -> anyhow::Result<Telegram> {
        Ok(Telegram {
            http: Http::new(&settings.url)?,
            bot: format!("bot{}", settings.tokens.concat()),
            has_groups: !settings.groups.is_empty(),
            has_rival: Cell::new(false),
        })
    }

    fn request(&self, method: &str, body: Value) -> Request {
        self.http.request(Method::POST, &[&self.bot, method]).json(body)
    }

    async fn call(&self, request: Request) -> Result<Value> {
        let mut response = self.http.call(request).await?;
        let words = response.json["description"].text();
        match response.json["error_code"].as_u64() {
            _ if response.json["ok"] == true => Ok(response.json["result"].take()),
            None => Err(response.foreign("Telegram")),
            Some(401 | 404) => Err(Fault::Setup("Telegram refuses its token".into())),
            Some(409) if words.contains("webhook") => {
                Err(Fault::Passing("the bot has a webhook, which takes its messages".into()))
            }
            Some(409) => {
                self.has_rival.set(true);
                Err(Fault::Passing("a second poller uses its token, and takes its messages".into()))
            }
            Some(_) => Err(Fault::Refused(format!("Telegram says: {words}"))),
        }
    }

    /// Without formatting, if Telegram will not have that.
    async fn post(&self, method: &str, message: &Outgoing<'_>, mut body: Value) -> Result<Value> {
        let chat = &message.place.chat;
        let pace = if chat.starts_with('-') { GROUP_PACE } else { PRIVATE_PACE };
        let post =
            |body| self.call(self.request(method, body).on_route(format!("chat {chat}"), pace));
        body["link_preview_options"] = json!({ "is_disabled": true });
        let mut formatted = body.clone();
        formatted["text"] = render(message.text, Dialect::Telegram).into();
        formatted["parse_mode"] = "HTML".into();
        match post(formatted).await {
            Err(Fault::Refused(words)) if words.to_lowercase().contains("entit") => {
                body["text"] = render(message.text, Dialect::Plain).into();
                post(body).await
            }
            outcome => outcome,
        }
    }
}

#[tonic::async_trait(?Send)]
impl Service for Telegram {
    fn profile(&self) -> Profile {
        Profile {
            dialect: Dialect::Telegram,
            prefix: '/',
            typing_lasts: Duration::from_secs(4),
            has_reactions: false,
        }
    }

    async fn listen(&self, inlet: &Inlet) -> Result<Infallible> {
        let account = self.call(self.request("getMe", json!({}))).await?;
        let me = Me::of(&account);
        inlet.identify(&me.id, &format!("@{}", account["username"].text())).await;
        let is_half_deaf = self.has_groups && account["can_read_all_group_messages"] == false;
        inlet.health.note("privacy", is_half_deaf.then(|| PRIVACY_MODE.into()));

        // A first poll that returns at once shows that all is well, except for a rival.
        let mut seconds = if self.has_rival.get() { POLL_SECONDS } else { 0 };
        let mut offset = 0;
        loop {
            let kinds = ["message", "callback_query"];
            let poll = json!({ "offset": offset, "timeout": seconds, "allowed_updates": kinds });
            let updates = self.call(self.request("getUpdates", poll)).await?;
            let updates = updates.items();
            self.has_rival.set(false);
            inlet.health.connect();
            inlet.take(updates.iter().filter_map(|update| me.hear(update)).collect(), ()).await;
            for press in updates.iter().filter_map(|update| update.get("callback_query")) {
                // This only ends the button's spinner, and fails for a press that is old.
                _ = self
                    .call(self.request(
                        "answerCallbackQuery",
                        json!({ "callback_query_id": press["id"] }),
                    ))
                    .await;
            }
            offset =
                updates.last().and_then(|last| last["update_id"].as_i64()).map_or(0, |id| id + 1);
            seconds = POLL_SECONDS;
        }
    }

    async fn send(&self, message: Outgoing<'_>) -> Result<String> {
        let mut body = addressed(message.place);
        if !message.buttons.is_empty() {
            let buttons = message
                .buttons
                .iter()
                .map(|it| json!({ "text": it.label, "callback_data": it.id }));
            let buttons: Vec<Value> = buttons.collect();
            body["reply_markup"] = json!({ "inline_keyboard": Vec::from_iter(buttons.chunks(2)) });
        }
        Ok(self.post("sendMessage", &message, body).await?["message_id"].text())
    }

    async fn edit(&self, id: &str, message: Outgoing<'_>) -> Result<()> {
        let body = json!({ "chat_id": number(&message.place.chat), "message_id": number(id) });
        match self.post("editMessageText", &message, body).await {
            // An earlier try has got through.
            Err(Fault::Refused(words)) if words.contains("not modified") => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    async fn set_typing(&self, place: &Place, _: &str, is_on: bool) -> Result<()> {
        if is_on {
            let mut body = addressed(place);
            body["action"] = "typing".into();
            self.call(self.request("sendChatAction", body)).await?;
        }
        Ok(())
    }

    async fn private_chat(&self, user: &str, _: Option<&str>) -> Result<String> {
        Ok(user.into())
    }
}

fn number(id: &str) -> Option<i64> {
    id.parse().ok()
}

fn addressed(place: &Place) -> Value {
    let mut body = json!({ "chat_id": number(&place.chat) });
    if let Some(thread) = number(&place.thread) {
        body["message_thread_id"] = thread.into();
    }
    body
}

impl Me {
    fn of(account: &Value) -> Me {
        let name = regex::escape(&account["username"].text());
        let mention = Regex::new(&format!(r"(?i)(?<command>^/\w+)?@{name}\b[:,]?"));
        Me {
            id: account["id"].text(),
            mention: mention.expect("an escaped name is a valid pattern"),
        }
    }

    fn hear(&self, update: &Value) -> Option<Incoming> {
        let press = update.get("callback_query");
        let event = press.or(update.get("message"))?;
        let message = press.map_or(event, |press| &press["message"]);
        let from = event.get("from").filter(|from| from["is_bot"] == false)?;
        let written = message["text"].text();
        let replied = &message["reply_to_message"];
        let (id, deed) = match press {
            Some(press) => {
                let deed = Deed::Press {
                    message: message["message_id"].text(),
                    button: press["data"].text(),
                };
                (format!("press {}", press["id"].text()), deed)
            }
            None if written.is_empty() && !is_media(message) => return None,
            None => {
                let text = self.mention.replace_all(&written, "$command").into();
                (
                    message["message_id"].text(),
                    Deed::Message { text, reply_to: replied.get("message_id").map(Json::text) },
                )
            }
        };
        let is_topic = message["is_topic_message"] == true;
        Some(Incoming {
            id,
            place: Place {
                chat: message["chat"]["id"].text(),
                thread: if is_topic { message["message_thread_id"].text() } else { String::new() },
            },
            user: from["id"].text(),
            name: from["first_name"].text(),
            private: message["chat"]["type"] == "private",
            mentioned: self.mention.is_match(&written) || replied["from"]["id"].text() == self.id,
            deed,
        })
    }
}

/// Other messages without text only tell of something, such as a pin.
fn is_media(message: &Value) -> bool {
    let kinds = ["photo", "voice", "audio", "video", "video_note", "document", "sticker"];
    kinds.iter().any(|kind| message.get(kind).is_some())
}
