//! Judges whether a run of lines is the traced one, or matches by accident.

use super::format::HashedRange;
use super::runs::{Pair, Text};

/// The letters and digits from which a match is no accident, as for `git blame -M`.
pub const TELLING_WEIGHT: usize = 20;
/// The same in lines, of which one is unique.
const TELLING_LINES: usize = 4;
/// How many lines on either side of a run can speak for it, even across a line that was edited.
const REACH: isize = 3;

/// How the commit that wrote some lines stands to a trace. The closer, the less content it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kinship {
    /// It came later, or is not committed. It may have moved the lines, or rewritten their commit.
    Later,
    /// It has the trace, but stands for all the history that a shallow clone lacks.
    ShallowEnd,
    /// It added the trace, or is one of the session's commits.
    Own,
}

/// The greater is the better, field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub kinship: Kinship,
    /// The whole file is as it was traced.
    is_exact: bool,
    /// The lines have the numbers that they were traced with, in a commit of the session.
    pub is_own_place: bool,
    weight: usize,
    matches: usize,
    is_in_place: bool,
}

/// The lines around a run that are as the trace has them.
struct Surroundings {
    /// Of the two that touch it.
    beside: Vec<usize>,
    /// Of those within [`REACH`], before it and after it.
    near: [Vec<usize>; 2],
}

impl Surroundings {
    fn of(text: &Text, range: &HashedRange, first: Pair, last: Pair) -> Surroundings {
        let within = |reach: isize| -> [Vec<usize>; 2] {
            [(first, -1), (last, 1)].map(|(end, step)| {
                let pairs = (1..=reach).filter_map(|distance| end.moved(step * distance));
                pairs.filter(|pair| text.matches(range, *pair)).map(|pair| pair.line).collect()
            })
        };
        Surroundings { beside: within(1).concat(), near: within(REACH) }
    }

    /// Each side has a unique line, or one side has and the other ends the file.
    fn hold_in_place(&self, text: &Text) -> bool {
        let is_unique = |line: &usize| text.evidence([*line]).unique > 0;
        let is_anchor = |line: &usize| is_unique(line) || text.birth(*line).is_none();
        self.near.iter().all(|side| side.iter().any(is_anchor))
            && self.near.iter().flatten().any(is_unique)
    }
}

impl Rank {
    pub fn exact(kinship: Kinship) -> Rank {
        Rank {
            kinship,
            is_exact: true,
            is_own_place: true,
            weight: 0,
            matches: 0,
            is_in_place: true,
        }
    }

    /// `None` if the run may well be an accident.
    pub fn of(text: &Text, range: &HashedRange, pairs: &[Pair], kinship: Kinship) -> Option<Rank> {
        let first = *pairs.first()?;
        let last = *pairs.last()?;
        let around = Surroundings::of(text, range, first, last);
        let near = around.near.concat();
        let evidence_with = |more: &[usize]| {
            text.evidence(pairs.iter().map(|pair| pair.line).chain(more.iter().copied()))
        };
        let own = evidence_with(&[]);
        let with_neighbours = evidence_with(&around.beside);

        let number = range.number_of(first.index);
        let was_born_in_place = text.birth(first.line)?.line == number;
        let is_enclosed = around.beside.len() == 2;
        let is_placed = was_born_in_place || with_neighbours.weight >= TELLING_WEIGHT;
        let fits_in = evidence_with(&near).unique > 1
            || (own.unique > 0 && pairs.len() + near.len() >= TELLING_LINES);
        let is_convincing = match kinship {
            Kinship::Own => {
                is_placed || is_enclosed || with_neighbours.unique > 0 || around.hold_in_place(text)
            }
            Kinship::ShallowEnd => {
                (own.has_text && (is_placed || fits_in))
                    || (is_enclosed && with_neighbours.unique > 0)
                    || around.hold_in_place(text)
            }
            Kinship::Later => {
                own.weight >= TELLING_WEIGHT
                    || (own.has_text && is_enclosed && with_neighbours.unique > 1)
            }
        };
        is_convincing.then_some(Rank {
            kinship,
            is_exact: false,
            is_own_place: kinship == Kinship::Own && was_born_in_place && own.has_text,
            weight: with_neighbours.weight,
            matches: pairs.len() + around.beside.len(),
            is_in_place: was_born_in_place || first.line == number,
        })
    }
}
