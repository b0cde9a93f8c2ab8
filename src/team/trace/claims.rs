//! Sets the traces that speak of a file beside that file's history.

use std::collections::{HashMap, HashSet};

use super::format::{Author, Contributor, Fingerprint, Ours};
use super::lines::ShortHash;
use super::matching::{self, Claim};
use super::rank::Kinship;
use super::runs::Text;
use super::{Trace, stamp};
use crate::repo::blame::{Birthplace, Blame};

/// The shortest that git abbreviates a hash to.
const MIN_REVISION_CHARS: usize = 7;

/// A commit that wrote some of the lines.
struct Writer<'a> {
    place: &'a Birthplace,
    stamp: ShortHash,
    added: HashSet<&'a str>,
}

/// A file, and where its lines were written.
pub struct History<'a> {
    pub text: Text,
    blame: &'a Blame,
    /// For each origin. `None` for lines that are not committed.
    writers: Vec<Option<Writer<'a>>>,
    names: HashSet<&'a str>,
}

impl<'a> History<'a> {
    pub fn new(
        lines: &[&[u8]],
        blame: &'a Blame,
        places: &'a HashMap<String, Birthplace>,
    ) -> History<'a> {
        let writer = |place: &'a Birthplace| Writer {
            place,
            stamp: stamp(&place.commit),
            added: place.added.iter().map(String::as_str).collect(),
        };
        let commits = blame.origins.iter().map(|origin| places.get(origin.commit.as_ref()?));
        History {
            text: Text::new(lines, &blame.births),
            blame,
            writers: commits.map(|place| place.map(writer)).collect(),
            names: blame.origins.iter().map(|origin| origin.path.as_str()).collect(),
        }
    }

    /// Whether git knows that the file has, or once had, this name.
    pub fn was_named(&self, path: &str) -> bool {
        self.names.contains(path)
    }

    /// Whether the file has most of the lines that were traced under some other name.
    pub fn resembles(&self, fingerprint: &Fingerprint) -> bool {
        let all = || fingerprint.ranges.iter().flat_map(|range| &range.hashes.0);
        let found = || all().filter_map(|hash| self.text.lines_with(*hash).first().copied());
        fingerprint.hash == self.text.whole
            || (found().count() * 2 > all().count() && self.text.evidence(found()).unique > 1)
    }

    /// `path` is the name by which the trace knows the file.
    fn kinship(&self, origin: usize, trace: &Trace, ours: &Ours, path: &str) -> Option<Kinship> {
        let Some(Writer { place, stamp, added }) = &self.writers[origin] else {
            return Some(Kinship::Later);
        };
        if added.contains(trace.path.as_str()) || ours.commits.0.contains(stamp) {
            return Some(if place.is_shallow_end { Kinship::ShallowEnd } else { Kinship::Own });
        }
        let is_later = place.commit.committed >= trace.time / 1000;
        (is_later && self.was_named(path)).then_some(Kinship::Later)
    }

    /// For each line, the trace of ours that accounts for it. `traces` are the newest first, each
    /// with the name by which it knows the file.
    pub fn owners<'t>(&self, traces: &[(&'t Trace, &'t str)]) -> Vec<Option<&'t Trace>> {
        let mut claimants = Vec::new();
        let mut claims = Vec::new();
        for &(trace, path) in traces {
            let Some(ours) = trace.record.ours() else { continue };
            let Some(fingerprint) = ours.files.get(path) else { continue };
            claimants.push(trace);
            claims.push(Claim {
                fingerprint,
                author: &ours.author,
                kinship: Box::new(move |origin| self.kinship(origin, trace, ours, path)),
            });
        }
        let owners = matching::assign(&self.text, &claims);
        owners.into_iter().map(|claim| Some(claimants[claim?])).collect()
    }

    /// The lines that another tool's trace gives to a model, from 0. It has no hashes that we can
    /// check, so they go by their numbers in the one commit that the trace describes.
    pub fn lines_of_other_tool(&self, trace: &Trace) -> Vec<(usize, Author)> {
        let revision = trace.record.vcs.as_ref().map(|vcs| vcs.revision.as_str());
        let is_revision = |hash: &String| {
            revision.is_some_and(|it| it.len() >= MIN_REVISION_CHARS && hash.starts_with(it))
        };
        let is_described = |Writer { place, added, .. }: &Writer| {
            // A tool that writes at each edit names the commit before.
            let fits = revision.is_none() || place.commit.parents.iter().any(is_revision);
            is_revision(&place.commit.hash)
                || (fits && !place.is_shallow_end && added.contains(trace.path.as_str()))
        };
        let origins = self.writers.iter().map(|writer| writer.as_ref().is_some_and(is_described));
        let origins: Vec<bool> = origins.collect();
        if !origins.contains(&true) {
            return Vec::new();
        }
        let births = self.blame.births.iter().enumerate().filter(|(_, it)| origins[it.origin]);
        let author = |origin: usize, line| author_at(trace, &self.blame.origins[origin].path, line);
        births.filter_map(|(index, it)| Some((index, author(it.origin, it.line)?))).collect()
    }
}

/// What the standard fields say of a line. Of several ranges that hold it, the last counts.
fn author_at(trace: &Trace, path: &str, line: usize) -> Option<Author> {
    let files = trace.record.files.iter().filter(|file| file.path == path);
    let conversations = files.flat_map(|file| &file.conversations);
    let mut ranges = conversations.flat_map(|it| it.ranges.iter().map(move |range| (it, range)));
    let (conversation, range) =
        ranges.rfind(|(_, it)| (it.start_line as usize..=it.end_line as usize).contains(&line))?;
    let Contributor { r#type, model_id } =
        range.contributor.as_ref().or(conversation.contributor.as_ref())?;
    (r#type == "ai").then(|| Author {
        tool: trace.record.tool.as_ref().map(|tool| tool.name.clone()).unwrap_or_default(),
        model: model_id.clone().unwrap_or_default(),
        conversation: conversation.url.clone().unwrap_or_default(),
        ..Author::default()
    })
}
