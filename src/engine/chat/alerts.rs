//! Which alert stands for a session. That follows from how it stands now, and not from events. So
//! what passed while the gateway was down is not told late, and what still holds is.

use std::fmt;

use crate::base::ids::SessionId;
use crate::engine::prompts::{Fate, Queue};
use crate::engine::{SessionInfo, State};

/// Tells one alert of a session from any other.
#[derive(Clone, Debug, PartialEq)]
pub enum AlertKey {
    /// Its buttons answer only the dialog of this `id`.
    Dialog { first_id: String, id: String },
    /// The session called for the user at this time.
    Call(i64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct AlertRef {
    pub session: SessionId,
    pub key: AlertKey,
    pub is_due: bool,
    /// `None` if the session is blocked, which stays news.
    pub time: Option<i64>,
}

/// What happened before `since` is no news, unless the session still waits.
pub fn alert_of(info: &SessionInfo, queue: &Queue, since: i64) -> Option<AlertRef> {
    let alert = |key, is_due, time| Some(AlertRef { session: info.id.clone(), key, is_due, time });
    let receipts = &queue.receipts;
    // Whoever prompts from a chat gets the reply there, and is not at the desk to see a dialog.
    let is_in_chat_turn = receipts.has_open_turn();
    if let Some(dialog) = &info.dialog {
        let key = AlertKey::Dialog { first_id: dialog.first_id.clone(), id: dialog.id.clone() };
        let holds_up_chat = queue.prompts.iter().any(|prompt| receipts.is_for(&prompt.id));
        return alert(key, info.called.is_some() || is_in_chat_turn || holds_up_chat, None);
    }
    // A chat's own session answers in that chat.
    let called = info.called.filter(|_| info.chat.is_none() || !info.headless)?;
    let stands = match info.state {
        State::Blocked => info.is_at_usage_limit(),
        _ if called < since => false,
        State::Exited => true,
        State::Idle | State::Background if info.queue.paused.is_some() => true,
        State::Idle | State::Background => {
            let has_reply = is_in_chat_turn || receipts.has(Fate::Ended(info.turns));
            info.unseen && !info.queue.is_moving() && !has_reply
        }
        State::Starting | State::Working | State::Stopped | State::Unknown => false,
    };
    let time = (info.state != State::Blocked).then_some(called);
    alert(AlertKey::Call(called), true, time).filter(|_| stands)
}

impl fmt::Display for AlertKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            AlertKey::Dialog { first_id, id } => write!(formatter, "{first_id}.{id}"),
            AlertKey::Call(time) => time.fmt(formatter),
        }
    }
}

impl AlertRef {
    pub fn id(&self) -> String {
        format!("{}/{}", self.session, self.key)
    }

    /// The id that an alert's dialog appeared with, if it has one.
    pub fn dialog_of(id: &str) -> Option<&str> {
        Some(id.split_once('/')?.1.split_once('.')?.0)
    }
}
