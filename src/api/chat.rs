//! The chat gateway and its channels, as every client shows them.

use serde_json::{Value, json};

use super::chat_channel::State;
use super::json::or_null;
use super::{Chat, ChatChannel};

impl Chat {
    pub fn to_json(&self) -> Value {
        json!({
            "on": !self.channels.is_empty(),
            "pid": self.pid,
            "channels": Vec::from_iter(self.channels.iter().map(ChatChannel::to_json)),
            "problems": self.problems,
        })
    }
}

impl ChatChannel {
    pub fn state_name(&self) -> &'static str {
        match self.state() {
            State::Connecting => "connecting",
            State::Connected => "connected",
            State::Retrying => "retrying",
            State::Failed => "failed",
        }
    }

    /// Each with the channel's name.
    pub fn named_problems(&self) -> Vec<String> {
        let mut problems = self.problems.clone();
        if let Some(cause) = problems.first_mut().filter(|_| self.state() == State::Failed) {
            *cause += "; once that is mended, run `agents chat start`";
        }
        problems.iter().map(|problem| format!("{}: {problem}", self.name)).collect()
    }

    fn to_json(&self) -> Value {
        json!({
            "name": self.name,
            "state": self.state_name(),
            "bot": or_null(&self.bot),
            "waiting": self.waiting,
            "problems": self.problems,
        })
    }
}
