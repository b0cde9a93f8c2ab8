//! Decides which trace, if any, accounts for each line of a file.
//!
//! A line of a trace is given to at most one line of the file. The best runs choose first, and what
//! two equal runs dispute goes to neither.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::format::{Author, Fingerprint, HashedRange};
use super::rank::{Kinship, Rank};
use super::runs::{Pair, Text};

/// What one trace says of one file.
pub struct Claim<'a> {
    pub fingerprint: &'a Fingerprint,
    /// Claims of the same author do not dispute a line.
    pub author: &'a Author,
    /// For each origin of the file's lines. `None` if it cannot have written these.
    pub kinship: Box<dyn Fn(usize) -> Option<Kinship> + 'a>,
}

/// A line of a claim: the index of the claim, of its range, and in that range.
type TracedLine = (usize, usize, usize);

struct Candidate<'a> {
    claim: usize,
    range: (usize, &'a HashedRange),
    pairs: Vec<Pair>,
    rank: Rank,
}

impl Candidate<'_> {
    fn traced(&self, pair: &Pair) -> TracedLine {
        (self.claim, self.range.0, pair.index)
    }
}

fn candidates<'a>(text: &Text, index: usize, claim: &Claim<'a>) -> Vec<Candidate<'a>> {
    let kinship_of = |pair: &Pair| (claim.kinship)(text.birth(pair.line)?.origin);
    let mut found = Vec::new();
    for range in claim.fingerprint.ranges.iter().enumerate() {
        let mut add = |pairs, rank| found.push(Candidate { claim: index, range, pairs, rank });
        if claim.fingerprint.hash == text.whole {
            let in_place = |index| Pair { index, line: range.1.number_of(index) };
            for pair in (1..=range.1.len()).map(in_place).filter(|it| text.matches(range.1, *it)) {
                if let Some(kinship) = kinship_of(&pair) {
                    add(vec![pair], Rank::exact(kinship));
                }
            }
            continue;
        }
        for run in text.runs(range.1) {
            if let Some(rank) = kinship_of(&run[0]).and_then(|it| Rank::of(text, range.1, &run, it))
            {
                add(run, rank);
            }
        }
    }
    found
}

/// The lines that are settled so far.
struct Settlement<'a> {
    text: &'a Text,
    claims: &'a [Claim<'a>],
    /// By the line's number, its claim. `None` if it is disputed.
    owners: HashMap<usize, Option<usize>>,
    /// Where each line of a claim has gone, and with what rank.
    used: HashMap<TracedLine, (usize, Rank)>,
}

impl Settlement<'_> {
    /// What is left of a run, if that still convinces.
    fn free_pairs(&self, candidate: &Candidate) -> Vec<Pair> {
        let is_free = |pair: &&Pair| {
            !self.owners.contains_key(&pair.line)
                && !self.used.contains_key(&candidate.traced(pair))
        };
        let free: Vec<Pair> = candidate.pairs.iter().filter(is_free).copied().collect();
        let convinces = free.len() == candidate.pairs.len()
            || Rank::of(self.text, candidate.range.1, &free, candidate.rank.kinship).is_some();
        if convinces { free } else { Vec::new() }
    }

    /// Where an insertion ends or begins with a line such as `}`, the runs on either side of it
    /// each have one for the same line of the trace. Only one is right.
    fn doubt_overlap(&mut self, candidate: &Candidate) {
        for pair in &candidate.pairs {
            if let Some((line, rank)) = self.used.get(&candidate.traced(pair))
                && *line != pair.line
                && rank.kinship == candidate.rank.kinship
                && !rank.is_own_place
                && !self.owners.contains_key(&pair.line)
                && !self.text.evidence([*line]).has_text
            {
                self.owners.insert(*line, None);
            }
        }
    }

    fn settle(&mut self, equals: &[Candidate]) {
        let mut wishes = Vec::new();
        for candidate in equals {
            let free = self.free_pairs(candidate);
            if self.text.evidence(free.iter().map(|pair| pair.line)).has_text {
                self.doubt_overlap(candidate);
            }
            wishes.extend(free.iter().map(|pair| (candidate.traced(pair), pair.line)));
        }
        let mut places: HashMap<TracedLine, HashSet<usize>> = HashMap::default();
        let mut rivals: HashMap<usize, Vec<TracedLine>> = HashMap::default();
        for (traced, line) in wishes {
            if places.entry(traced).or_default().insert(line) {
                rivals.entry(line).or_default().push(traced);
            }
            self.used.insert(traced, (line, equals[0].rank));
        }
        for (line, rivals) in rivals {
            let author = |(claim, ..): &TracedLine| self.claims[*claim].author;
            let first = &rivals[0];
            // An author who wrote a line twice accounts for two places, whichever is which.
            let is_clear = rivals.iter().all(|rival| author(rival) == author(first))
                && places[first].len() <= rivals.len();
            self.owners.insert(line, is_clear.then_some(first.0));
        }
    }
}

/// For each line, the index of its claim. Among one author's equal claims, the first wins.
pub fn assign(text: &Text, claims: &[Claim]) -> Vec<Option<usize>> {
    let each = claims.iter().enumerate();
    let mut all: Vec<_> = each.flat_map(|(index, claim)| candidates(text, index, claim)).collect();
    all.sort_by_key(|candidate| Reverse(candidate.rank));
    let mut settlement =
        Settlement { text, claims, owners: HashMap::default(), used: HashMap::default() };
    for equals in all.chunk_by(|a, b| a.rank == b.rank) {
        settlement.settle(equals);
    }
    (1..=text.line_count()).map(|line| *settlement.owners.get(&line)?).collect()
}

#[cfg(test)]
mod tests;
