//! The secrets that the conversation holds, in one line above it.

use crate::api;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::message::Outcome;
use crate::ui::request::Call;

#[derive(Default)]
pub struct Secrets {
    /// The conversation's id and its number of messages, when a scan was last asked for.
    asked_at: Option<(String, u64)>,
    is_awaited: bool,
    found: Vec<api::Secret>,
}

impl Secrets {
    /// A scan reads all of it, so one that `is_growing` is scanned only once.
    pub fn follow(&mut self, host: &HostId, now: &api::Conversation, is_growing: bool) -> Effects {
        if self.asked_at.as_ref().is_some_and(|(id, _)| *id != now.id) {
            *self = Secrets::default();
        }
        let is_current = |(_, messages): &(String, u64)| is_growing || *messages == now.messages;
        if self.is_awaited || self.asked_at.as_ref().is_some_and(is_current) {
            return Vec::new();
        }
        self.asked_at = Some((now.id.clone(), now.messages));
        self.is_awaited = true;
        vec![Effect::call(host, Call::ScanConversation(now.id.clone()))]
    }

    /// Returns `None` if it has not asked for this. An older server has no scan.
    pub fn take(&mut self, id: &str, outcome: &Outcome<api::SecretList>) -> Option<()> {
        self.asked_at.as_ref().filter(|(asked, _)| asked == id)?;
        self.is_awaited = false;
        self.found = outcome.clone().unwrap_or_default().secrets;
        Some(())
    }

    pub fn line(&self) -> Option<String> {
        let found = Vec::from_iter(self.found.iter().map(api::Secret::describe));
        (!found.is_empty()).then(|| format!(" ! secrets: {}", found.join(", ")))
    }
}
