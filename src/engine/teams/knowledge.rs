//! Adding entries and reviewing them.

use anyhow::{Context, Result, bail, ensure};

use super::Team;
use crate::base::clock;
use crate::base::files::open_root;
use crate::base::text::printable;
use crate::engine::Error;
use crate::team::knowledge::{Draft, Entry, Fact, Knowledge, Review, State, Verdict};

/// A person has to read each of them.
const MAX_PROPOSALS: usize = 200;
const MAX_PROPOSALS_OF_ONE_SOURCE: usize = 30;
const MAX_QUOTED_ID: usize = 80;

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// What they write needs nobody else's acceptance.
    Person,
    Agent,
}

pub struct Added {
    pub id: String,
    /// False if the team had it already.
    pub is_new: bool,
    pub warnings: Vec<String>,
}

pub fn require<'a>(knowledge: &'a Knowledge, id: &str) -> Result<&'a Fact> {
    let missing = || Error::NoSuchEntry(printable(id, MAX_QUOTED_ID));
    Ok(knowledge.find(id)?.ok_or_else(missing)?)
}

impl Team {
    /// A draft that the team has already is not added again, so a call can be repeated.
    pub fn add(&self, mut draft: Draft, author: Author) -> Result<Added> {
        draft.tidy().map_err(|error| Error::Invalid(error.to_string()))?;
        let mut scanner = self.scanner()?;
        draft.take_out_secrets(&mut scanner)?;
        let mut warnings = scanner.verdict()?;
        let _writing = self.lock();
        let knowledge = self.for_people()?.knowledge;
        if !draft.supersedes.is_empty() {
            draft.supersedes = require(&knowledge, &draft.supersedes)?.entry.id.clone();
        }
        let is_same = |fact: &&Fact| {
            let Entry { kind, text, files, supersedes, .. } = &*fact.entry;
            (kind, text, files, supersedes)
                == (&draft.kind, &draft.text, &draft.files, &draft.supersedes)
                && (fact.is_accepted() || author == Author::Agent)
        };
        if let Some(same) = knowledge.facts.iter().find(is_same) {
            let id = same.entry.id.clone();
            warnings.push(format!("{id} says just that, and is {}", <&str>::from(same.state)));
            return Ok(Added { id, is_new: false, warnings });
        }
        if let Some(newer) =
            knowledge.get(&draft.supersedes).and_then(|it| it.superseded_by.as_ref())
        {
            bail!("{} is superseded already; correct {newer} instead", draft.supersedes);
        }
        if author == Author::Agent {
            check_room(&knowledge, &draft.source)?;
        }
        let similar = knowledge.similar_to(&draft.text).into_iter();
        let similar = similar.filter(|fact| fact.is_live() && fact.entry.id != draft.supersedes);
        warnings.extend(similar.map(|fact| near_duplicate(fact, author)));

        let entry = draft.write(&self.root, clock::now())?;
        if author == Author::Person {
            self.write_review(&entry, Verdict::Accepted, &draft.source, 0)
                .with_context(|| format!("{} is written, but only as a proposal", entry.id))?;
        }
        Ok(Added { id: entry.id, is_new: true, warnings })
    }

    /// `hash` is that of the entry as the person saw it, if they say. Returns the entry's id.
    pub fn review(
        &self,
        id: &str,
        verdict: Verdict,
        hash: Option<&str>,
        by: &str,
    ) -> Result<String> {
        let _writing = self.lock();
        let knowledge = self.for_people()?.knowledge;
        let fact = require(&knowledge, id)?;
        let id = &fact.entry.id;
        let is_as_seen = hash.is_none_or(|hash| hash == fact.entry.hash);
        ensure!(is_as_seen, "{id} has changed since it was shown; read it again");
        if let (Some(correction), Verdict::Accepted) = (&fact.superseded_by, verdict) {
            bail!("{id} is superseded by {correction}");
        }
        let mut by = by.to_owned();
        let mut scanner = self.scanner()?;
        scanner.clean(&mut by, "your name");
        scanner.verdict()?;
        // The person's own word takes their place.
        for (_, path) in self.planted_acceptances()?.iter().filter(|(entry, _)| entry == id) {
            open_root(&self.root)?.remove_file(path)?;
        }
        let is_repeat = matches!(fact.state, State::Rejected | State::Retired);
        if verdict == Verdict::Accepted || !is_repeat {
            let last = require(&self.for_people()?.knowledge, id)?.last_reviewed;
            self.write_review(&fact.entry, verdict, &by, last)?;
        }
        Ok(id.clone())
    }

    /// It comes after the entry's `last` review, even if a teammate's clock is ahead.
    fn write_review(&self, entry: &Entry, verdict: Verdict, by: &str, last: i64) -> Result<()> {
        let review = Review {
            path: String::new(),
            entry: entry.id.clone(),
            verdict,
            hash: entry.hash.clone(),
            by: by.into(),
            time: clock::now().max(last.saturating_add(1)),
        };
        if self.is_guarded() {
            self.teams.ledger.update(&self.root, |trust| {
                if let Some(guard) = &mut trust.guard {
                    guard.vouch_for(&review);
                }
            })?;
        }
        review.write(&self.root)
    }
}

fn check_room(knowledge: &Knowledge, source: &str) -> Result<(), Error> {
    let waiting = || knowledge.facts.iter().filter(|fact| fact.state == State::Proposed);
    let own = waiting().filter(|fact| fact.entry.source == source).count();
    if waiting().count() >= MAX_PROPOSALS || own >= MAX_PROPOSALS_OF_ONE_SOURCE {
        return Err(Error::Limit("too many proposals wait for a person to review them".into()));
    }
    Ok(())
}

/// An agent is told no word of a file that may be another agent's.
fn near_duplicate(fact: &Fact, author: Author) -> String {
    let id = &fact.entry.id;
    match author {
        Author::Person => format!("it is nearly the same as {id}: {}", fact.entry.summary()),
        Author::Agent if fact.is_accepted() => format!("it is nearly the same as {id}"),
        Author::Agent => "it is nearly the same as another proposal".into(),
    }
}
