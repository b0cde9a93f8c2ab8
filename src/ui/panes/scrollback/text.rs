//! A screen with the rows that have scrolled off it, as text to search and copy.

use std::ops::RangeInclusive;
use std::sync::Arc;

use regex::Regex;

use crate::terminal::{Frame, Row};

/// Row 0 is the screen's first, and the scrollback lies above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub row: isize,
    pub col: usize,
}

/// The cells from one point to another, in reading order.
pub type Stretch = RangeInclusive<Point>;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Older,
    Newer,
}

impl Direction {
    pub fn reversed(self) -> Direction {
        if self == Direction::Older { Direction::Newer } else { Direction::Older }
    }
}

pub struct Text {
    pub frame: Frame,
    /// Newest first, as far as it has come.
    pub above: Vec<Arc<Row>>,
}

impl Text {
    pub fn row(&self, at: isize) -> Option<&Arc<Row>> {
        match usize::try_from(at) {
            Ok(index) => self.frame.rows.get(index),
            Err(_) => self.above.get(at.unsigned_abs() - 1),
        }
    }

    pub fn first_row(&self) -> isize {
        -(self.above.len() as isize)
    }

    pub fn last_row(&self) -> isize {
        self.frame.rows.len() as isize - 1
    }

    /// The rows of the line that a row is part of.
    pub fn line_of(&self, at: isize) -> RangeInclusive<isize> {
        let wraps = |at: isize| self.row(at).is_some_and(|row| row.wrapped);
        let mut first = at;
        while wraps(first - 1) {
            first -= 1;
        }
        let mut last = at;
        while last < self.last_row() && wraps(last) {
            last += 1;
        }
        first..=last
    }

    fn rows(&self, range: RangeInclusive<isize>) -> impl Iterator<Item = (isize, &Arc<Row>)> {
        range.filter_map(|at| Some((at, self.row(at)?)))
    }

    /// Without soft wraps, and without blanks at the ends of lines.
    pub fn copy(&self, stretch: &Stretch) -> String {
        let mut text = String::new();
        for (at, row) in self.rows(stretch.start().row..=stretch.end().row) {
            for (col, cell) in row.placed_cells() {
                let start = Point { row: at, col };
                let after = Point { row: at, col: col + cell.width };
                if after > *stretch.start() && start <= *stretch.end() {
                    text += cell.text;
                }
            }
            if !row.wrapped {
                text.truncate(text.trim_end_matches(' ').len());
                if at < stretch.end().row {
                    text.push('\n');
                }
            }
        }
        text
    }

    /// Where `pattern` matches in the line around a row, soft wraps undone.
    pub fn matches(&self, pattern: &Regex, at: isize) -> Vec<Stretch> {
        let line = self.line_of(at);
        let text: String = self.rows(line.clone()).map(|(_, row)| row.text.as_str()).collect();
        let found: Vec<_> = pattern.find_iter(&text).filter(|found| !found.is_empty()).collect();
        if found.is_empty() {
            return Vec::new();
        }
        let mut point_of_byte = Vec::with_capacity(text.len());
        for (at, row) in self.rows(line) {
            for (col, cell) in row.placed_cells() {
                point_of_byte.extend(std::iter::repeat_n(Point { row: at, col }, cell.text.len()));
            }
        }
        let stretch = |found: regex::Match| {
            Some(*point_of_byte.get(found.start())?..=*point_of_byte.get(found.end() - 1)?)
        };
        found.into_iter().filter_map(stretch).collect()
    }

    /// The start of the nearest match beyond `from`.
    pub fn find(&self, pattern: &Regex, from: Point, direction: Direction) -> Option<Point> {
        let mut at = from.row;
        while (self.first_row()..=self.last_row()).contains(&at) {
            let mut starts = self.matches(pattern, at).into_iter().map(|found| *found.start());
            let line = self.line_of(at);
            let (start, next_row) = match direction {
                Direction::Older => (starts.rfind(|start| *start < from), line.start() - 1),
                Direction::Newer => (starts.find(|start| *start > from), line.end() + 1),
            };
            if start.is_some() {
                return start;
            }
            at = next_row;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::testing::row;

    /// The line `one needle` wraps from the scrollback onto the screen.
    fn text() -> Text {
        let wrapped = Row { wrapped: true, ..row("one nee") };
        let rows = vec![row("dle  ").into(), row("last").into()];
        let above = vec![wrapped.into(), row("first").into()];
        Text { frame: Frame { rows, ..Frame::default() }, above }
    }

    #[test]
    fn a_match_may_span_a_soft_wrap() {
        let needle = Regex::new("needle").unwrap();
        let start = Point { row: -1, col: 4 };
        assert_eq!(text().matches(&needle, 0), [start..=Point { row: 0, col: 2 }]);
        let end = Point { row: 1, col: 0 };
        assert_eq!(text().find(&needle, end, Direction::Older), Some(start));
        assert_eq!(text().find(&needle, start, Direction::Newer), None);
    }

    #[test]
    fn a_copy_has_only_the_programs_own_line_breaks() {
        let stretch = Point { row: -2, col: 3 }..=Point { row: 1, col: 1 };
        assert_eq!(text().copy(&stretch), "st\none needle\nla");
    }
}
