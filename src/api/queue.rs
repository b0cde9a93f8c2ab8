//! A session's queue, in the words that every client shows.

use serde_json::{Value, json};

use super::{Queue, QueuedPrompt, Session};

impl Queue {
    pub fn state_of(&self, prompt: &QueuedPrompt) -> &'static str {
        if prompt.sending {
            "sending"
        } else if self.paused.is_empty() {
            "waiting"
        } else {
            "paused"
        }
    }

    /// As `agents queue --json` prints it.
    pub fn to_json(&self) -> Value {
        let reason = [&self.paused, &self.obstacle].into_iter().find(|text| !text.is_empty());
        let prompt = |prompt: &QueuedPrompt| {
            json!({
                "id": prompt.id,
                "text": prompt.text,
                "created": prompt.created,
                "state": self.state_of(prompt),
                "reason": reason.filter(|_| !prompt.sending),
            })
        };
        self.prompts.iter().map(prompt).collect()
    }
}

impl Session {
    /// `2 queued` or `2 paused`. `None` if nothing is queued.
    pub fn queue_label(&self) -> Option<String> {
        let word = if self.queue_paused.is_empty() { "queued" } else { "paused" };
        (self.queued > 0).then(|| format!("{} {word}", self.queued))
    }
}
