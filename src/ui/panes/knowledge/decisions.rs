//! What the user decides in the pane: reviews, a commit, and trust.

use std::time::{Duration, Instant};

use super::KnowledgePane;
use crate::api::{self, team::Standing};
use crate::base::text::{counted, printable};
use crate::ui::dialogs::Confirm;
use crate::ui::effect::{Effect, Effects};
use crate::ui::model::Model;
use crate::ui::request::Call;

/// Nobody has read a text that has been on show for less than this.
const TIME_TO_NOTICE: Duration = Duration::from_secs(1);
const MAX_NAMED_FILES: usize = 8;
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
        let review = api::KnowledgeReview { team: self.team_ref(), id, accept, hash };
        let effects = self.call(Call::ReviewKnowledge(review));
        if !accept && entry.state == "accepted" {
            let text = printable(&entry.one_line(), MAX_QUOTED_CHARS);
            return Some(vec![Effect::open(Confirm::new(format!("Retire \"{text}\"?"), effects))]);
        }
        if entry.is_proposed() && self.readers.is_empty() {
            self.browser.go_to_next_proposal();
        }
        Some(effects)
    }

    pub(super) fn offer_to_commit(&self) -> Option<Effects> {
        let mut paths = self.read_for.as_ref()?.uncommitted.clone();
        if paths.is_empty() {
            return Some(vec![Effect::say("no team file to commit")]);
        }
        // Entries have been reviewed. The other files reach agents as they are, so they are named.
        let is_of_entry =
            |path: &String| path.contains("/knowledge/") || path.contains("/reviews/");
        paths.sort_by_key(is_of_entry);
        let mut question = format!("Commit {}?", counted(paths.len(), "team file"));
        question.extend(paths.iter().take(MAX_NAMED_FILES).map(|path| format!("\n{path}")));
        if paths.len() > MAX_NAMED_FILES {
            question += "\n…";
        }
        let request = api::CommitTeamRequest { team: self.team_ref(), message: String::new() };
        let commit = Effect::slow_call(
            &self.project.as_ref()?.host,
            Call::CommitTeam(request),
            "committing",
        );
        Some(vec![Effect::open(Confirm::new(question, vec![commit]))])
    }

    pub(super) fn offer_to_trust(&self) -> Option<Effects> {
        let team = self.read_for.as_ref()?;
        let root = &team.root;
        let (question, call) = match team.standing() {
            Standing::Off => (
                format!("Set up team files in {root}? This writes three files under .agents/."),
                Call::InitTeam(api::InitTeamRequest { team: self.team_ref(), adopt: false }),
            ),
            Standing::Untrusted => (
                format!("Give the rules, personas and knowledge of {root} to the agents there?"),
                Call::TrustTeam(self.team_ref()?),
            ),
            Standing::On if team.as_committed => (
                "Confirm every acceptance that is committed, even one that a sandbox wrote?".into(),
                Call::TrustTeam(self.team_ref()?),
            ),
            Standing::On => return Some(vec![Effect::say("you trust these team files already")]),
        };
        Some(vec![Effect::open(Confirm::new(question, self.call(call)))])
    }
}
