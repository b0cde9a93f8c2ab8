//! Finds the places in a file where the lines of a traced range may now be.
//!
//! A *run* is some lines of one commit that match the range, at the distances that they had in that
//! commit. So later insertions and edits between them do not break it.

use foldhash::{HashMap, HashSet};

use super::format::HashedRange;
use super::lines::{self, ShortHash};
use crate::repo::blame::Birth;

/// A line that occurs more often starts no search, which would take quadratic time.
const MAX_OCCURRENCES: usize = 16;

/// A line of a range, and the line of the file that matches it. Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pair {
    pub index: usize,
    pub line: usize,
}

/// How much some lines say, taken together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    /// Their letters and digits. A line that occurs several times counts only its share.
    pub weight: usize,
    /// How many have letters or digits, and occur once.
    pub unique: usize,
    pub has_text: bool,
}

/// A file as it is now. Its lists go by the lines' numbers, with an edge at either end.
pub struct Text {
    hashes: Vec<ShortHash>,
    pub whole: ShortHash,
    letters: Vec<usize>,
    births: Vec<Option<Birth>>,
    /// The nearest line of the same origin, before and after each.
    siblings: Vec<[Option<usize>; 2]>,
    by_hash: HashMap<ShortHash, Vec<usize>>,
    by_number_at_birth: HashMap<usize, Vec<usize>>,
}

impl Text {
    pub fn new(lines: &[&[u8]], births: &[Birth]) -> Text {
        let letters = lines.iter().map(|line| lines::letters(line));
        let mut text = Text {
            hashes: lines::hashes(lines),
            whole: lines::hash_of_whole(lines),
            letters: [0].into_iter().chain(letters).chain([0]).collect(),
            births: [None].into_iter().chain(births.iter().copied().map(Some)).collect(),
            siblings: vec![[None; 2]; lines.len() + 2],
            by_hash: HashMap::default(),
            by_number_at_birth: HashMap::default(),
        };
        for (line, hash) in text.hashes.iter().enumerate() {
            text.by_hash.entry(*hash).or_default().push(line);
        }
        let mut last_of_origin = HashMap::default();
        for (line, birth) in (1..).zip(births) {
            text.by_number_at_birth.entry(birth.line).or_default().push(line);
            if let Some(previous) = last_of_origin.insert(birth.origin, line) {
                text.siblings[line][0] = Some(previous);
                text.siblings[previous][1] = Some(line);
            }
        }
        text
    }

    pub fn line_count(&self) -> usize {
        self.hashes.len() - 2
    }

    /// `None` for an edge.
    pub fn birth(&self, line: usize) -> Option<Birth> {
        *self.births.get(line)?
    }

    pub fn lines_with(&self, hash: ShortHash) -> &[usize] {
        self.by_hash.get(&hash).map_or(&[], Vec::as_slice)
    }

    pub fn matches(&self, range: &HashedRange, Pair { index, line }: Pair) -> bool {
        range.hashes.0.get(index).is_some_and(|hash| self.hashes.get(line) == Some(hash))
    }

    pub fn evidence(&self, lines: impl IntoIterator<Item = usize>) -> Evidence {
        let mut evidence = Evidence::default();
        for line in lines.into_iter().filter(|line| self.letters[*line] > 0) {
            let occurrences = self.lines_with(self.hashes[line]).len();
            evidence.weight += self.letters[line] / occurrences;
            evidence.unique += usize::from(occurrences == 1);
            evidence.has_text = true;
        }
        evidence
    }

    /// Each is in the order of the file, and not empty.
    pub fn runs(&self, range: &HashedRange) -> Vec<Vec<Pair>> {
        let mut runs = Vec::new();
        let mut seen = HashSet::default();
        for index in 1..=range.len() {
            for line in self.places_to_try(range, index) {
                let seed = Pair { index, line };
                if self.birth(line).is_none() || !self.matches(range, seed) || seen.contains(&seed)
                {
                    continue;
                }
                let follow = |step| {
                    std::iter::successors(Some(seed), move |pair| self.follow(range, *pair, step))
                };
                let mut run: Vec<Pair> = follow(-1).collect();
                run.reverse();
                run.extend(follow(1).skip(1));
                seen.extend(run.iter().copied());
                runs.push(run);
            }
        }
        runs
    }

    /// Where the line or one of its neighbours occurs, and where its number leads.
    fn places_to_try(&self, range: &HashedRange, index: usize) -> impl Iterator<Item = usize> {
        let near = (0..3).flat_map(move |offset| {
            let lines = self.lines_with(range.hashes.0[index - 1 + offset]);
            let rare = if lines.len() <= MAX_OCCURRENCES { lines } else { &[] };
            rare.iter().filter_map(move |line| (line + 1).checked_sub(offset))
        });
        let number = range.number_of(index);
        let born_there = self.by_number_at_birth.get(&number).into_iter().flatten();
        near.chain(born_there.copied()).chain([number])
    }

    /// The pair before or after `pair` in its run, for a `step` of -1 or 1.
    fn follow(&self, range: &HashedRange, pair: Pair, step: isize) -> Option<Pair> {
        let line = self.siblings[pair.line][usize::from(step > 0)]?;
        let beside = pair.moved(step)?;
        if line != beside.line && self.matches(range, beside) {
            // The range has the work of another commit here, so the old distances do not hold.
            return None;
        }
        let index =
            (pair.index + self.birth(line)?.line).checked_sub(self.birth(pair.line)?.line)?;
        let next = Pair { index, line };
        let is_onward = index.cmp(&pair.index) == step.cmp(&0);
        (is_onward && (1..=range.len()).contains(&index) && self.matches(range, next))
            .then_some(next)
    }
}

impl Pair {
    pub fn moved(self, step: isize) -> Option<Pair> {
        let [index, line] = [self.index, self.line].map(|it| it.checked_add_signed(step));
        Some(Pair { index: index?, line: line? })
    }
}

impl HashedRange {
    pub fn len(&self) -> usize {
        self.hashes.0.len().saturating_sub(2)
    }

    /// The number that a line of it had in the file when it was traced.
    pub fn number_of(&self, index: usize) -> usize {
        (self.start_line as usize + index).saturating_sub(1)
    }
}
