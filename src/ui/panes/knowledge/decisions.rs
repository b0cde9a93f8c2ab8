//! What the user decides in the pane: the review of an entry.

use std::time::{Duration, Instant};

use super::KnowledgePane;
use crate::api;
use crate::base::text::printable;
use crate::ui::dialogs::Confirm;
use crate::ui::effect::{Effect, Effects};
use crate::ui::model::Model;
use crate::ui::request::TeamCall;

/// Nobody has read a text that has been on show for less than this.
const TIME_TO_NOTICE: Duration = Duration::from_secs(1);
const MAX_QUOTED_CHARS: usize = 200;

/// When the entry on show last became another without a key from the user.
#[derive(Default)]
pub struct Steadiness(Option<Instant>);

impl Steadiness {
    pub fn note_change(&mut self, now: Instant) {
        self.0 = Some(now);
    }
}

impl KnowledgePane {
    pub(super) fn review(&mut self, accept: bool, model: &Model) -> Option<Effects> {
        let entry = self.shown_entry()?.clone();
        if self.steadiness.0.is_some_and(|time| model.now.instant < time + TIME_TO_NOTICE) {
            return Some(vec![Effect::say(
                "this entry has just changed; read it, and press again",
            )]);
        }
        if accept && self.readers.is_empty() && self.browser.is_preview_cut() {
            let mut effects = self.open(entry.id);
            effects.push(Effect::say("this is all of it; press again to accept it"));
            return Some(effects);
        }
        let api::KnowledgeEntry { id, hash, .. } = entry.clone();
        let review = api::KnowledgeReview { team: self.team.team_ref(), id, accept, hash };
        let effects = self.team.call(TeamCall::ReviewKnowledge(review));
        if !accept && entry.state == "accepted" {
            let text = printable(&entry.one_line(), MAX_QUOTED_CHARS);
            return Some(vec![Effect::open(Confirm::new(format!("Retire \"{text}\"?"), effects))]);
        }
        if entry.is_proposed() && self.readers.is_empty() {
            self.browser.go_to_next_proposal();
        }
        Some(effects)
    }
}
