//! The client API of Matrix, without encryption. Reactions stand in for buttons.

mod room;

use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::Method;

use super::http::Request;
use super::{Http, Json, MAX_PAGES};
use crate::api::ChannelSettings;
use crate::chat::service::{
    Deed, Fault, Incoming, Inlet, Outgoing, Place, Profile, Result, Service,
};
use crate::chat::text::{Dialect, matrix_body, render};
use room::{Room, accepts_invitation, lets_us_in};

const POLL_MILLIS: &str = "30000";
const TYPING_MILLIS: u64 = 30_000;
/// Leaves out all that would wake us for nothing.
const FILTER: &str = r#"{"presence":{"types":[]},"account_data":{"types":[]},
"room":{"timeline":{"limit":50},"ephemeral":{"types":[]},"account_data":{"types":[]}}}"#;

pub struct Matrix {
    http: Http,
    token: String,
    /// Our user's id, once it has connected.
    me: RefCell<String>,
    /// Each until its state changes.
    rooms: RefCell<HashMap<String, Room>>,
}

impl Matrix {
    pub fn new(settings: ChannelSettings) -> anyhow::Result<Matrix> {
        Ok(Matrix {
            http: Http::new(&settings.url)?,
            token: settings.tokens.concat(),
            me: RefCell::default(),
            rooms: RefCell::default(),
        })
    }

    fn me(&self) -> String {
        self.me.borrow().clone()
    }

    fn request(&self, method: Method, path: &[&str]) -> Request {
        let path = [&["_matrix", "client", "v3"], path].concat();
        self.http.request(method, &path).authorized("Bearer", &self.token)
    }

    async fn call(&self, request: Request) -> Result<Value> {
        let response = self.http.call(request).await?;
        match response.json["errcode"].as_str() {
            None if response.status.is_success() && !response.json.is_null() => Ok(response.json),
            None | Some("M_UNRECOGNIZED") => Err(response.foreign("a homeserver")),
            Some("M_UNKNOWN_TOKEN" | "M_MISSING_TOKEN") => {
                Err(Fault::Setup("the homeserver refuses its token".into()))
            }
            Some(_) => Err(Fault::Refused(format!(
                "the homeserver says: {}",
                response.json["error"].text()
            ))),
        }
    }

    /// All of a user's events share one rate limit.
    async fn put(&self, room: &str, kind: &str, key: &str, content: Value) -> Result<String> {
        let request = self.request(Method::PUT, &["rooms", room, "send", kind, key]).json(content);
        Ok(self.call(request.on_route("send".into(), Duration::ZERO)).await?["event_id"].text())
    }

    /// Makes a call that concerns one room. If that fails while the homeserver works, the room is
    /// to blame, and must hold up no other.
    async fn call_on_room(&self, request: Request) -> Result<Value> {
        match self.call(request.clone()).await {
            Err(Fault::Passing(_)) => self.whoami().await?,
            outcome => return outcome,
        };
        self.call(request).await.map_err(|fault| match fault {
            Fault::Passing(cause) => Fault::Refused(cause),
            other => other,
        })
    }

    async fn whoami(&self) -> Result<String> {
        Ok(self.call(self.request(Method::GET, &["account", "whoami"])).await?["user_id"].text())
    }

    /// Reads it again only if it `may_have_changed`, and could be private. One that we may not look
    /// into has no members.
    async fn room(&self, id: &str, may_have_changed: bool) -> Result<Room> {
        let known = self.rooms.borrow().get(id).cloned();
        if let Some(room) = known.filter(|room| !may_have_changed || room.is_crowded()) {
            return Ok(room);
        }
        let room = match self.call_on_room(self.request(Method::GET, &["rooms", id, "state"])).await
        {
            Err(Fault::Refused(_)) => Room::default(),
            state => Room::of(state?.items()),
        };
        self.rooms.borrow_mut().insert(id.into(), room.clone());
        Ok(room)
    }

    /// A sync has only the latest events of a busy room. These are the rest, oldest first.
    async fn gap(&self, room: &str, mut from: String, since: &str) -> Result<Vec<Value>> {
        let mut events = Vec::new();
        for _ in 0..MAX_PAGES {
            let query = [("dir", "b"), ("from", &from), ("to", since), ("limit", "100")];
            let page = match self
                .call_on_room(self.request(Method::GET, &["rooms", room, "messages"]).query(&query))
                .await
            {
                Err(Fault::Refused(_)) => break,
                page => page?,
            };
            events.extend_from_slice(page["chunk"].items());
            from = page["end"].text();
            let has_start = page["chunk"].items().iter().any(|it| lets_us_in(it, &self.me()));
            if from.is_empty() || has_start || page["chunk"].items().is_empty() {
                break;
            }
        }
        events.reverse();
        Ok(events)
    }

    /// Without `since` it is the first sync, whose events are all old.
    async fn hear_room(
        &self,
        id: &str,
        news: &Value,
        since: Option<&str>,
        inlet: &Inlet<'_>,
    ) -> Result<Vec<Incoming>> {
        let timeline = &news["timeline"];
        let me = self.me();
        let latest = timeline["events"].items();
        let mut events = Vec::new();
        if let Some(since) = since.filter(|_| timeline["limited"] == true) {
            // The last sync has shown nothing of a room that we were only invited to.
            let is_new = latest.iter().any(|event| accepts_invitation(event, &me));
            let from = timeline["prev_batch"].text();
            events = self.gap(id, from, if is_new { "" } else { since }).await?;
        }
        events.extend_from_slice(latest);
        let has_changed = events
            .iter()
            .chain(news["state"]["events"].items())
            .any(|it| it.get("state_key").is_some());
        let room = self.room(id, has_changed).await?;
        let first = events.iter().rposition(|event| lets_us_in(event, &me)).unwrap_or(0);
        let new = since.map_or(&[][..], |_| &events[first..]);
        let heard: Vec<Incoming> =
            new.iter().filter_map(|event| room.hear(id, event, &me)).collect();
        note_encryption(
            inlet,
            id,
            room.is_encrypted || heard.iter().any(|it| matches!(it.deed, Deed::Encrypted)),
        );
        Ok(heard)
    }

    async fn create_room(&self) -> Result<String> {
        let no_previews =
            json!({ "type": "org.matrix.room.preview_urls", "content": { "disable": true } });
        let room =
            json!({ "preset": "private_chat", "name": "agents", "initial_state": [no_previews] });
        Ok(self.call(self.request(Method::POST, &["createRoom"]).json(room)).await?["room_id"]
            .text())
    }

    async fn joined_rooms(&self) -> Result<Vec<String>> {
        let rooms = self.call(self.request(Method::GET, &["joined_rooms"])).await?;
        Ok(rooms["joined_rooms"].items().iter().map(Json::text).collect())
    }
}

fn note_encryption(inlet: &Inlet, room: &str, is_encrypted: bool) {
    let note = format!("the room {room} is encrypted, so it cannot read messages there");
    inlet.health.note(room, is_encrypted.then_some(note));
}

#[tonic::async_trait(?Send)]
impl Service for Matrix {
    fn profile(&self) -> Profile {
        let typing_lasts = Duration::from_millis(TYPING_MILLIS * 2 / 3);
        Profile { dialect: Dialect::Matrix, prefix: '!', typing_lasts, has_reactions: true }
    }

    async fn listen(&self, inlet: &Inlet) -> Result<Infallible> {
        let me = self.whoami().await?;
        inlet.identify(&me, &me).await;
        self.me.replace(me);
        for id in self.joined_rooms().await? {
            note_encryption(inlet, &id, self.room(&id, false).await?.is_encrypted);
        }
        let mut since: Option<String> = inlet.cursor();
        let mut millis = "0";
        loop {
            let query = [
                ("since", since.as_deref().unwrap_or_default()),
                ("timeout", millis),
                ("filter", FILTER),
                ("set_presence", "offline"),
            ];
            let sync = self.call(self.request(Method::GET, &["sync"]).query(&query)).await?;
            let rooms = |kind: &str| sync["rooms"][kind].as_object().into_iter().flatten();
            // A stranger needs a room too, to get a pairing code.
            for (id, _) in rooms("invite") {
                match self
                    .call_on_room(self.request(Method::POST, &["join", id]).json(json!({})))
                    .await
                {
                    Err(Fault::Refused(cause)) => {
                        inlet.health.note(
                            id,
                            Some(format!("it could not join {id}; invite it again: {cause}")),
                        );
                    }
                    joined => drop(joined?),
                }
            }
            for (id, _) in rooms("leave") {
                inlet.health.note(id, None);
            }
            let mut heard = Vec::new();
            for (id, news) in rooms("join") {
                heard.extend(self.hear_room(id, news, since.as_deref(), inlet).await?);
            }
            let is_worth_a_write = since.is_none() || rooms("join").next().is_some();
            since = Some(sync["next_batch"].text());
            if is_worth_a_write {
                inlet.take(heard, &since).await;
            }
            inlet.health.connect();
            millis = POLL_MILLIS;
        }
    }

    async fn send(&self, message: Outgoing<'_>) -> Result<String> {
        let Place { chat, thread } = message.place;
        let mut body = content(message.text);
        if !thread.is_empty() {
            body["m.relates_to"] = json!({
                "rel_type": "m.thread",
                "event_id": thread,
                "is_falling_back": true,
                "m.in_reply_to": { "event_id": thread },
            });
        }
        let id = self.put(chat, "m.room.message", message.key, body).await?;
        // So that each takes just one tap.
        for button in message.buttons {
            let relation =
                json!({ "rel_type": "m.annotation", "event_id": id, "key": button.reaction() });
            let key = format!("{}{}", message.key, button.id);
            match self.put(chat, "m.reaction", &key, json!({ "m.relates_to": relation })).await {
                Ok(_) | Err(Fault::Refused(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        Ok(id)
    }

    async fn edit(&self, id: &str, message: Outgoing<'_>) -> Result<()> {
        let mut body = content(message.text);
        body["m.new_content"] = body.clone();
        body["m.relates_to"] = json!({ "rel_type": "m.replace", "event_id": id });
        self.put(&message.place.chat, "m.room.message", message.key, body).await.map(drop)
    }

    async fn set_typing(&self, place: &Place, _: &str, is_on: bool) -> Result<()> {
        let request = self.request(Method::PUT, &["rooms", &place.chat, "typing", &self.me()]);
        self.call(request.json(json!({ "typing": is_on, "timeout": TYPING_MILLIS })))
            .await
            .map(drop)
    }

    /// Makes one if there is none. Who is in a room is looked up anew each time.
    async fn private_chat(&self, user: &str, known: Option<&str>) -> Result<String> {
        let me = self.me();
        let mut rooms = self.joined_rooms().await?;
        rooms.sort_by_key(|id| Some(id.as_str()) != known);
        let mut empty = None;
        for id in rooms {
            let room = self.room(&id, true).await?;
            // Some homeservers encrypt every new room, so another of ours would be no better.
            if room.is_private_to(user, &me) && (!room.is_encrypted || room.creator == me) {
                return Ok(id);
            } else if room.is_ours_alone(&me) {
                empty = Some(id);
            }
        }
        // In two steps, since each try whose invitation fails would otherwise leave a room.
        let id = match empty {
            Some(id) => id,
            None => self.create_room().await?,
        };
        self.call(
            self.request(Method::POST, &["rooms", &id, "invite"]).json(json!({ "user_id": user })),
        )
        .await?;
        Ok(id)
    }
}

fn content(markdown: &str) -> Value {
    json!({
        "msgtype": "m.text",
        "body": matrix_body(markdown),
        "format": "org.matrix.custom.html",
        "formatted_body": render(markdown, Dialect::Matrix),
        "m.mentions": {},
        "com.beeper.linkpreviews": [],
    })
}
