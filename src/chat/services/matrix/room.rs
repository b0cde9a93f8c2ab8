//! What a room's state says of who can read it, and what its events mean to us.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::chat::service::{Button, Deed, Incoming, Place};
use crate::chat::services::Json;

const MANY: usize = 10;

#[derive(Clone, Default)]
pub struct Room {
    /// Those who have joined or are invited, each with their name.
    members: BTreeMap<String, String>,
    /// Nobody else can join it or read it.
    is_closed: bool,
    pub is_encrypted: bool,
    pub creator: String,
}

impl Room {
    pub fn of(state: &[Value]) -> Room {
        let of_kind = |kind: &'static str| state.iter().filter(move |event| event["type"] == kind);
        let first = |kind| of_kind(kind).next().unwrap_or(&Value::Null);
        let is_in = |event: &&Value| {
            matches!(event["content"]["membership"].as_str(), Some("join" | "invite"))
        };
        let member =
            |event: &Value| (event["state_key"].text(), event["content"]["displayname"].text());
        Room {
            members: of_kind("m.room.member").filter(is_in).map(member).collect(),
            is_closed: first("m.room.join_rules")["content"]["join_rule"] == "invite"
                && first("m.room.history_visibility")["content"]["history_visibility"]
                    != "world_readable",
            is_encrypted: of_kind("m.room.encryption").next().is_some(),
            creator: first("m.room.create")["sender"].text(),
        }
    }

    /// Whoever has made a room could have kept a way back into it.
    pub fn is_private_to(&self, user: &str, me: &str) -> bool {
        let both = [user, me];
        self.is_closed
            && both.contains(&self.creator.as_str())
            && self.members.len() == 2
            && both.iter().all(|id| self.members.contains_key(*id))
    }

    pub fn is_ours_alone(&self, me: &str) -> bool {
        self.is_closed && self.creator == me && self.members.keys().eq([me])
    }

    /// Its state is large and changes often, and it is not about to become private.
    pub fn is_crowded(&self) -> bool {
        self.members.len() > MANY
    }

    pub fn hear(&self, id: &str, event: &Value, me: &str) -> Option<Incoming> {
        let user = event["sender"].text();
        let content = &event["content"];
        let relation = &content["m.relates_to"];
        let is_thread = relation["rel_type"] == "m.thread";
        let body = content["body"].text();
        let is_mentioned = content["m.mentions"]["user_ids"].items().iter().any(|id| id == me)
            || body.contains(me)
            || content["formatted_body"].text().contains(&format!("matrix.to/#/{me}"));
        let deed = match event["type"].as_str()? {
            _ if user == me || relation["rel_type"] == "m.replace" => return None,
            "m.room.encrypted" => Deed::Encrypted,
            "m.reaction" => Deed::Press {
                message: relation["event_id"].text(),
                button: Button::of_reaction(&relation["key"].text())?,
            },
            // Bots write notices, and a message that was deleted has no type.
            "m.room.message" if content["msgtype"].as_str()? != "m.notice" => {
                // In a thread, a client names the message before as if it were replied to.
                let is_reply = !is_thread || relation["is_falling_back"] != true;
                let replied = relation["m.in_reply_to"].get("event_id").filter(|_| is_reply);
                let text = if content["msgtype"] == "m.text" {
                    let own = without_quotation(&body, replied.is_some());
                    if is_mentioned { self.without_name(own, me) } else { own }.into()
                } else {
                    String::new()
                };
                let reply_to = replied.or(relation.get("event_id").filter(|_| is_thread));
                Deed::Message { text, reply_to: reply_to.map(Json::text) }
            }
            _ => return None,
        };
        Some(Incoming {
            id: event["event_id"].text(),
            place: Place {
                chat: id.into(),
                thread: if is_thread { relation["event_id"].text() } else { String::new() },
            },
            name: self.members.get(&user).cloned().unwrap_or_default(),
            private: self.is_private_to(&user, me),
            mentioned: is_mentioned,
            user,
            deed,
        })
    }

    /// A client spells a mention out.
    fn without_name<'a>(&self, text: &'a str, me: &str) -> &'a str {
        let name = self.members.get(me).filter(|name| !name.is_empty()).map_or(me, String::as_str);
        let after = |name| text.strip_prefix(name)?.strip_prefix([':', ',', ' ']);
        after(me).or(after(name)).unwrap_or(text)
    }
}

/// Older clients put one before a reply.
fn without_quotation(body: &str, is_reply: bool) -> &str {
    let quotes = is_reply && body.starts_with("> <");
    body.split_once("\n\n").filter(|_| quotes).map_or(body, |(_, own)| own).trim()
}

/// How an event changes our own membership: from what, and to what.
fn own_step<'a>(event: &'a Value, me: &str) -> Option<(Option<&'a str>, &'a str)> {
    let is_ours = event["type"] == "m.room.member" && event["state_key"] == me;
    let before = event["unsigned"]["prev_content"]["membership"].as_str();
    Some((before, event["content"]["membership"].as_str().filter(|_| is_ours)?))
}

pub fn accepts_invitation(event: &Value, me: &str) -> bool {
    own_step(event, me) == Some((Some("invite"), "join"))
}

/// It invites us, or has us join without that. What came before was not written for us.
pub fn lets_us_in(event: &Value, me: &str) -> bool {
    match own_step(event, me) {
        Some((before, "join")) => !matches!(before, Some("invite" | "join")),
        Some((_, now)) => now == "invite",
        None => false,
    }
}
