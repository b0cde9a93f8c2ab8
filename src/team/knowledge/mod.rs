//! What the team knows: entries, and the state that their reviews give them.

mod entry;
mod review;
mod words;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashMapExt};

use super::{Snapshot, ids};
use crate::base::files::open_root;
pub use entry::{Draft, Entry, Kind, from_top};
pub use review::{Review, Verdict};
pub use words::Query;

const DAY_MILLIS: i64 = 24 * 60 * 60 * 1000;

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum State {
    Proposed,
    Accepted,
    Rejected,
    Retired,
    Superseded,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Freshness {
    Current,
    /// Past half of its lifetime.
    Aging,
    Stale,
}

/// Why a proposal is one, though a file accepts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    Edited,
    /// A sandbox could have written that file.
    Unvouched,
}

/// An entry, as it stands.
#[derive(Clone, Debug)]
pub struct Fact {
    pub entry: Arc<Entry>,
    pub state: State,
    /// The latest that counts.
    pub review: Option<Arc<Review>>,
    pub doubt: Option<Doubt>,
    pub superseded_by: Option<String>,
    /// The time of the latest of all its reviews.
    pub last_reviewed: i64,
    /// It was accepted with this text, at some time.
    was_accepted: bool,
}

impl Fact {
    fn new(entry: &Arc<Entry>) -> Fact {
        Fact {
            entry: entry.clone(),
            state: State::Proposed,
            review: None,
            doubt: None,
            superseded_by: None,
            last_reviewed: 0,
            was_accepted: false,
        }
    }

    fn apply(&mut self, review: &Arc<Review>, is_believed: bool) {
        self.last_reviewed = review.time;
        let doubt = match review.verdict {
            Verdict::Accepted if review.hash != self.entry.hash => Some(Doubt::Edited),
            Verdict::Accepted if !is_believed => Some(Doubt::Unvouched),
            _ => None,
        };
        if doubt.is_some() {
            self.doubt = doubt.filter(|_| self.state == State::Proposed);
            return;
        }
        self.state = match review.verdict {
            Verdict::Accepted => State::Accepted,
            Verdict::Retired if self.was_accepted || self.doubt == Some(Doubt::Edited) => {
                State::Retired
            }
            Verdict::Retired => State::Rejected,
        };
        self.was_accepted |= review.accepts();
        self.doubt = None;
        self.review = Some(review.clone());
    }

    pub fn is_accepted(&self) -> bool {
        self.state == State::Accepted
    }

    /// It is accepted, or waits for that.
    pub fn is_live(&self) -> bool {
        matches!(self.state, State::Proposed | State::Accepted)
    }

    /// `None` unless it is accepted. Accepting it again makes it current.
    pub fn freshness(&self, now: i64) -> Option<Freshness> {
        let age = now - self.review.as_ref().filter(|_| self.is_accepted())?.time;
        let lifetime = self.entry.kind.lifetime_days() * DAY_MILLIS;
        Some(if age > lifetime {
            Freshness::Stale
        } else if age > lifetime / 2 {
            Freshness::Aging
        } else {
            Freshness::Current
        })
    }

    /// Those of its files that the checkout no longer has.
    pub fn missing_files(&self, root: &Path) -> Vec<String> {
        if self.entry.files.is_empty() {
            return Vec::new();
        }
        let Ok(root) = open_root(root) else { return Vec::new() };
        let is_missing = |file: &&String| root.symlink_metadata(file).is_err();
        self.entry.files.iter().filter(is_missing).cloned().collect()
    }

    /// Whether a launch tells of it.
    pub fn is_current(&self, root: &Path, now: i64) -> bool {
        self.freshness(now).is_some_and(|freshness| freshness != Freshness::Stale)
            && self.missing_files(root).is_empty()
    }
}

pub struct Knowledge {
    /// Newest first.
    pub facts: Vec<Fact>,
}

impl Knowledge {
    /// An acceptance counts only if `believes` says so.
    pub fn of(files: &Snapshot, believes: impl Fn(&Review) -> bool) -> Knowledge {
        let mut facts: Vec<Fact> = files.entries.iter().map(Fact::new).collect();
        let mut places = HashMap::with_capacity(facts.len());
        places.extend(files.entries.iter().zip(0..).map(|(entry, place)| (&entry.id, place)));
        for review in &files.reviews {
            if let Some(&place) = places.get(&review.entry) {
                let fact: &mut Fact = &mut facts[place];
                fact.apply(review, believes(review));
            }
        }
        for (place, correction) in files.entries.iter().enumerate() {
            let corrected = places.get(&correction.supersedes).filter(|&&other| other != place);
            if let Some(&corrected) = corrected.filter(|_| facts[place].was_accepted) {
                facts[corrected].state = State::Superseded;
                facts[corrected].superseded_by.get_or_insert(correction.id.clone());
            }
        }
        Knowledge { facts }
    }

    /// Two branches can each correct one entry.
    pub fn clashes(&self) -> Vec<String> {
        let mut first_of = HashMap::new();
        let accepted = self.facts.iter().filter(|fact| fact.is_accepted()).map(|fact| &fact.entry);
        let corrections = accepted.filter(|entry| !entry.supersedes.is_empty());
        let clash = |entry: &'_ Arc<Entry>| {
            let other = first_of.insert(entry.supersedes.clone(), entry.id.clone())?;
            Some(format!("{} and {other} both correct {}; retire one", entry.id, entry.supersedes))
        };
        corrections.filter_map(clash).collect()
    }

    /// Leaves out what no person has ever accepted.
    pub fn without_proposals(mut self) -> Knowledge {
        self.facts.retain(|fact| fact.was_accepted);
        self
    }

    pub fn get(&self, id: &str) -> Option<&Fact> {
        self.facts.iter().find(|fact| fact.entry.id == id)
    }

    /// By its id, or the start of that. `None` if there is none.
    pub fn find(&self, start: &str) -> Result<Option<&Fact>> {
        let id = ids::complete(start, self.facts.iter().map(|fact| fact.entry.id.as_str()))?;
        Ok(id.and_then(|id| self.get(id)))
    }

    /// Those that say nearly the same as `text`, the nearest first.
    pub fn similar_to(&self, text: &str) -> Vec<&Fact> {
        words::most_similar(text, self.facts.iter().map(|fact| (fact.entry.text.as_str(), fact)))
    }
}

#[cfg(test)]
pub(in crate::team) mod tests {
    use super::*;
    use crate::team::files::hash;

    /// The file of a review of the entry whose file has `text`.
    pub fn review(id: &str, text: &str, verdict: &str, day: u32) -> String {
        let hash = hash(text);
        format!("---\nentry: {id}\nverdict: {verdict}\nhash: {hash}\ntime: 1970-01-{day:02}\n---")
    }

    fn state_after(reviews: &[(&str, &str)], is_believed: bool) -> (State, Option<Doubt>) {
        let named = reviews.iter().zip(1..).map(|((verdict, text), day)| {
            // The names are in the opposite order of the times.
            (format!("reviews/{}.md", 9 - day), review("a", text, verdict, day))
        });
        let named: Vec<_> = named.collect();
        let mut files = vec![("knowledge/a.md", "now")];
        files.extend(named.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        let fact = Knowledge::of(&Snapshot::of(&files), |_| is_believed).facts.remove(0);
        (fact.state, fact.doubt)
    }

    #[test]
    fn the_latest_review_of_this_very_text_decides() {
        let accepted = ("accepted", "now");
        let retired = ("Retired", "now");
        assert_eq!(state_after(&[], true), (State::Proposed, None));
        assert_eq!(state_after(&[accepted], true), (State::Accepted, None));
        assert_eq!(state_after(&[retired], true), (State::Rejected, None));
        assert_eq!(state_after(&[accepted, retired], true), (State::Retired, None));
        assert_eq!(state_after(&[retired, accepted], true), (State::Accepted, None));
        let edited = (State::Proposed, Some(Doubt::Edited));
        assert_eq!(state_after(&[("accepted", "before")], true), edited);
        assert_eq!(state_after(&[accepted], false), (State::Proposed, Some(Doubt::Unvouched)));
        assert_eq!(state_after(&[retired, accepted], false), (State::Rejected, None));
    }

    #[test]
    fn only_an_accepted_correction_supersedes() {
        let correction = "---\nsupersedes: OLD\n---\nNew.";
        let acceptances =
            [review("old", "Old.", "accepted", 1), review("new", correction, "accepted", 2)];
        let files = [
            ("knowledge/old.md", "Old."),
            ("knowledge/new.md", correction),
            ("reviews/1.md", &acceptances[0]),
            ("reviews/2.md", &acceptances[1]),
        ];
        let old = |files| Knowledge::of(&Snapshot::of(files), |_| true).get("old").unwrap().clone();
        assert_eq!(old(&files[..3]).state, State::Accepted);
        assert_eq!(old(&files).state, State::Superseded);
        assert_eq!(old(&files).superseded_by.unwrap(), "new");
    }

    #[test]
    fn an_entry_ages_by_its_type_from_its_acceptance() {
        let bug = "---\ntype: bug\n---\nIt leaks.";
        let files = [("knowledge/a.md", bug), ("reviews/1.md", &review("a", bug, "accepted", 1))];
        let fact = Knowledge::of(&Snapshot::of(&files), |_| true).facts.remove(0);
        let after = [15, 16, 30, 31].map(|days| fact.freshness(days * DAY_MILLIS).unwrap());
        assert_eq!(
            after,
            [Freshness::Current, Freshness::Aging, Freshness::Aging, Freshness::Stale]
        );
    }

    #[test]
    fn an_id_is_found_by_a_start_that_only_it_has() {
        let files = [("knowledge/ab.md", "1"), ("knowledge/abc.md", "2"), ("knowledge/b1.md", "3")];
        let knowledge = Knowledge::of(&Snapshot::of(&files), |_| true);
        let text = |start| knowledge.find(start).unwrap().map(|fact| fact.entry.text.as_str());
        assert_eq!(["AB", "b", "c", ""].map(text), [Some("1"), Some("3"), None, None]);
        assert!(knowledge.find("a").is_err());
    }
}
