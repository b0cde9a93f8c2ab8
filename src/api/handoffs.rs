//! A handoff and how far it has come, in the words that every client shows.

use serde_json::{Value, json};

use super::handoff::Stage;
use super::json::or_null;
use super::{Handoff, Pickup};

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Stage::Written => "written",
            Stage::Committed => "committed",
            Stage::Pushed => "pushed",
        }
    }
}

impl Handoff {
    pub fn is_waiting(&self) -> bool {
        self.pickups.is_empty()
    }

    /// `pushed`, or `picked up by Sam`. It adds what keeps the team from knowing of a pickup.
    pub fn state_label(&self) -> String {
        if self.is_waiting() {
            return self.stage().name().into();
        }
        let names: Vec<&str> = self.pickups.iter().map(|pickup| pickup.by.as_str()).collect();
        let lacks = match self.pickups.iter().map(Pickup::stage).min() {
            Some(Stage::Written) => " (not committed)",
            Some(Stage::Committed) => " (not pushed)",
            Some(Stage::Pushed) | None => "",
        };
        format!("picked up by {}{lacks}", names.join(", "))
    }

    /// Whether it, or the record of a pickup, is still to be committed.
    pub fn is_uncommitted(&self) -> bool {
        let mut stages = self.pickups.iter().map(Pickup::stage).chain([self.stage()]);
        stages.any(|stage| stage == Stage::Written)
    }

    /// Its note, else its goal.
    pub fn about(&self) -> &str {
        if self.note.is_empty() { &self.goal } else { &self.note }
    }

    pub fn to_json(&self, preview: Option<&str>) -> Value {
        let pickup = |pickup: &Pickup| {
            let state = pickup.stage().name();
            json!({ "by": pickup.by, "time": pickup.time, "state": state })
        };
        json!({
            "name": self.name,
            "author": or_null(&self.author),
            "created": self.created,
            "branch": or_null(&self.branch),
            "note": or_null(&self.note),
            "goal": or_null(&self.goal),
            "state": if self.is_waiting() { self.stage().name() } else { "picked_up" },
            "pickups": self.pickups.iter().map(pickup).collect::<Value>(),
            "preview": preview,
        })
    }
}
