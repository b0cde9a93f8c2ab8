//! What Slack's events and the messages of its history mean to us.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::chat::service::{Deed, Incoming, Place};
use crate::chat::services::Json;

/// A link, a user or a channel, with its label if it has one.
static ANGLED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<([^<>|]*)(?:\|([^<>]*))?>").expect("a valid pattern"));

/// A message's `ts` is its id, and its time in seconds.
pub fn millis(ts: &Value) -> i64 {
    ts.text().parse().map_or(0, |seconds: f64| (seconds * 1000.0) as i64)
}

pub fn hear_message(event: &Value, chat: &str, me: &str) -> Option<Incoming> {
    let is_written = matches!(event["type"].as_str(), Some("message" | "app_mention"))
        && matches!(event["subtype"].as_str(), None | Some("file_share" | "thread_broadcast"));
    let user = event["user"].text();
    if !is_written || event.get("bot_id").is_some() || user == me {
        return None;
    }
    let written = event["text"].text();
    let mention = format!("<@{me}>");
    // The first message of a thread names itself as that.
    let thread = event.get("thread_ts").filter(|root| **root != event["ts"]).map(Json::text);
    Some(Incoming {
        id: event["ts"].text(),
        place: Place { chat: chat.into(), thread: thread.clone().unwrap_or_default() },
        user,
        name: event["user_profile"]["first_name"].text(),
        private: chat.starts_with('D'),
        mentioned: written.contains(&mention),
        deed: Deed::Message { text: as_typed(&written.replace(&mention, "")), reply_to: thread },
    })
}

pub fn hear_press(payload: &Value) -> Option<Incoming> {
    let action =
        payload["actions"].items().first().filter(|_| payload["type"] == "block_actions")?;
    let chat = payload["channel"]["id"].text();
    Some(Incoming {
        id: format!("press {}", action["action_ts"].text()),
        user: payload["user"]["id"].text(),
        name: payload["user"]["username"].text(),
        private: chat.starts_with('D'),
        mentioned: false,
        place: Place::of_chat(chat),
        deed: Deed::Press {
            message: payload["container"]["message_ts"].text(),
            button: action["action_id"].text(),
        },
    })
}

/// Undoes what Slack makes of links and of `&<>`.
fn as_typed(text: &str) -> String {
    let unlinked =
        ANGLED.replace_all(text, |found: &Captures| match found.get(2).map(|it| it.as_str()) {
            None => found[1].into(),
            Some(label) if found[1].ends_with(label) => label.into(),
            Some(label) => format!("{label} ({})", &found[1]),
        });
    unlinked.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_is_as_it_was_typed() {
        let sent = "fix <http://main.rs|main.rs> &amp;&amp; a &lt; b &amp;lt; \
                    <https://x.example> <https://y.example|this>";
        assert_eq!(
            as_typed(sent),
            "fix main.rs && a < b &lt; https://x.example this (https://y.example)"
        );
    }
}
