//! The lines of one file as rows of the pane, with its comments among them and a cursor.

use std::collections::BTreeMap;
use std::ops::Range;

use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::patch::{self, Kind, Line};
use crate::api::{self, Comment};
use crate::base::text::{is_unsafe, printable};
use crate::ui::message::Outcome;
use crate::ui::widgets::wrap;

const MIN_NUMBER_COLUMNS: usize = 3;
/// After the number: a blank, and the line's sign.
const SIGN_COLUMNS: usize = 2;
const MIN_TEXT_COLUMNS: usize = 4;
const MAX_QUOTE_CHARS: usize = 500;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

/// All that the rows depend on, apart from the lines.
#[derive(Default, PartialEq)]
pub struct Shape {
    pub width: usize,
    pub wraps: bool,
    /// Those on this file.
    pub comments: Vec<Comment>,
}

pub struct Row {
    /// `None` for a comment whose line has gone. Those come first.
    pub line: Option<usize>,
    pub content: RowContent,
}

pub enum RowContent {
    /// These bytes of the line.
    Code(Range<usize>),
    /// A part of the comment of this index in the shape.
    Comment(usize, String),
}

#[derive(Default)]
pub struct Hunks {
    /// The change that was last asked for.
    pub change: Option<api::Change>,
    pub is_loaded: bool,
    /// Once it is loaded, the cursor goes to the last hunk.
    pub opens_at_end: bool,
    pub lines: Vec<Line>,
    pub rows: Vec<Row>,
    pub number_columns: usize,
    /// The index of a row.
    pub cursor: usize,
    /// Characters scrolled off to the left, while lines do not wrap.
    pub shift: usize,
    shape: Shape,
}

impl Hunks {
    pub fn path(&self) -> Option<&str> {
        self.change.as_ref().map(|change| change.path.as_str())
    }

    pub fn set_patch(&mut self, outcome: &Outcome<api::ArtifactText>) {
        let text = match outcome {
            Ok(patch) if patch.truncated => &format!("{}\nThe first 1 MiB is shown.", patch.text),
            Ok(patch) => &patch.text,
            Err(failure) => &failure.message,
        };
        let mut lines = patch::parse(text);
        patch::colour(&mut lines, self.path().unwrap_or_default());
        self.lines = lines;
        self.is_loaded = true;
        self.lay_out();
        if std::mem::take(&mut self.opens_at_end) {
            self.cursor = self.rows.iter().rposition(|row| self.begins_hunk(row)).unwrap_or(0);
        }
    }

    pub fn set_shape(&mut self, shape: Shape) {
        if self.shape != shape {
            self.shape = shape;
            self.lay_out();
        }
    }

    pub fn text_columns(&self) -> usize {
        self.shape.width.saturating_sub(self.number_columns + SIGN_COLUMNS).max(MIN_TEXT_COLUMNS)
    }

    /// The cursor stays on its line.
    fn lay_out(&mut self) {
        let line = self.rows.get(self.cursor).map(|row| row.line);
        let offset = line.map_or(0, |line| self.cursor - self.rows_of(line).start);
        let highest = self.lines.iter().map(|line| line.number).max().unwrap_or(0);
        self.number_columns = highest.to_string().len().max(MIN_NUMBER_COLUMNS);

        let mut comments: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
        for (index, comment) in self.shape.comments.iter().enumerate().filter(|_| self.is_loaded) {
            comments.entry(self.line_of(comment)).or_default().push(index);
        }
        let comment_rows = |line: Option<usize>| {
            let indices = comments.get(&line).into_iter().flatten();
            indices.flat_map(|index| self.rows_for_comment(*index, line)).collect::<Vec<_>>()
        };
        let mut rows = comment_rows(None);
        let columns = if self.shape.wraps { self.text_columns() } else { usize::MAX };
        for (index, line) in self.lines.iter().enumerate() {
            let row = |bytes| Row { line: Some(index), content: RowContent::Code(bytes) };
            rows.extend(cut(&line.text, columns).into_iter().map(row));
            rows.extend(comment_rows(Some(index)));
        }
        self.rows = rows;

        let own = line.map_or(0..0, |line| self.rows_of(line));
        self.cursor = own.start + offset.min(own.len().saturating_sub(1));
        self.move_cursor(0);
    }

    fn rows_of(&self, line: Option<usize>) -> Range<usize> {
        let start = self.rows.partition_point(|row| row.line < line);
        start..self.rows.partition_point(|row| row.line <= line)
    }

    /// Edits may have moved its line, so this is the nearest one with the same text.
    fn line_of(&self, comment: &Comment) -> Option<usize> {
        let is_like = |(_, line): &(usize, &Line)| {
            line.kind != Kind::Other
                && (line.kind == Kind::Removed) == comment.removed
                && quote_of(line) == comment.quote
        };
        let alike = self.lines.iter().enumerate().filter(is_like);
        alike.min_by_key(|(_, line)| line.number.abs_diff(comment.line)).map(|(index, _)| index)
    }

    fn rows_for_comment(&self, index: usize, line: Option<usize>) -> Vec<Row> {
        let comment = &self.shape.comments[index];
        let text = match line {
            Some(_) => format!("↳ {}", comment.text),
            None => format!("↳ line {} has changed: {}", comment.line, comment.text),
        };
        let row = |part: ratatui::text::Line| Row {
            line,
            content: RowContent::Comment(index, part.to_string()),
        };
        wrap(&text, self.text_columns()).into_iter().map(row).collect()
    }

    /// The comment at the cursor, or a blank one for its line. `None` on no line of the file.
    pub fn comment_at_cursor(&self) -> Option<Comment> {
        let here = self.rows.get(self.cursor)?;
        let mut onwards = self.rows[self.cursor..self.rows_of(here.line).end].iter();
        let existing = onwards.find_map(|row| match row.content {
            RowContent::Comment(index, _) => self.shape.comments.get(index),
            RowContent::Code(_) => None,
        });
        if let Some(comment) = existing {
            return Some(comment.clone());
        }
        let line = self.lines.get(here.line?).filter(|line| line.kind != Kind::Other)?;
        Some(Comment {
            path: self.path()?.into(),
            line: line.number,
            removed: line.kind == Kind::Removed,
            quote: quote_of(line),
            text: String::new(),
        })
    }

    pub fn move_cursor(&mut self, step: isize) {
        let last = self.rows.len().saturating_sub(1);
        self.cursor = self.cursor.saturating_add_signed(step).min(last);
    }

    /// Moves by one row, and on past a line's comment, since the line stands for that.
    pub fn step(&mut self, direction: Direction) {
        let is_stop = |index: &usize| {
            let row = &self.rows[*index];
            row.line.is_none() || matches!(row.content, RowContent::Code(_))
        };
        match direction {
            Direction::Backward => self.cursor = (0..self.cursor).rfind(is_stop).unwrap_or(0),
            Direction::Forward => match (self.cursor + 1..self.rows.len()).find(is_stop) {
                Some(next) => self.cursor = next,
                None => self.move_cursor(1),
            },
        }
    }

    fn begins_hunk(&self, row: &Row) -> bool {
        let is_first = matches!(&row.content, RowContent::Code(bytes) if bytes.start == 0);
        is_first && row.line.is_some_and(|line| self.lines[line].is_header())
    }

    /// Moves to the nearest of some rows, which are in order. Returns false if none lies that way.
    fn go_to_nearest(&mut self, rows: &[usize], from: Option<usize>, direction: Direction) -> bool {
        let found = match direction {
            Direction::Forward => rows.iter().find(|row| from.is_none_or(|from| **row > from)),
            Direction::Backward => rows.iter().rfind(|row| from.is_none_or(|from| **row < from)),
        };
        self.cursor = found.copied().unwrap_or(self.cursor);
        found.is_some()
    }

    pub fn go_to_hunk(&mut self, direction: Direction) -> bool {
        let headers: Vec<usize> =
            (0..self.rows.len()).filter(|row| self.begins_hunk(&self.rows[*row])).collect();
        self.go_to_nearest(&headers, Some(self.cursor), direction)
    }

    /// Searches from beyond the row `from`, or else the whole file. Returns false if it finds none.
    pub fn go_to_match(
        &mut self,
        pattern: &Regex,
        from: Option<usize>,
        direction: Direction,
    ) -> bool {
        let mut rows = Vec::new();
        for (index, line) in self.lines.iter().enumerate() {
            for found in line.matches(pattern) {
                let own = self.rows_of(Some(index));
                let is_before = |row: &Row| match &row.content {
                    RowContent::Code(bytes) => bytes.end <= found.start,
                    RowContent::Comment(..) => false,
                };
                rows.push(own.start + self.rows[own].partition_point(is_before));
            }
        }
        let is_found = self.go_to_nearest(&rows, from, direction);
        if is_found && let Some(line) = self.rows[self.cursor].line.map(|line| &self.lines[line]) {
            let end = line.matches(pattern).first().map_or(0, |found| found.end);
            self.shift = (line.text[..end].chars().count() + 1).saturating_sub(self.text_columns());
        }
        is_found
    }
}

fn quote_of(line: &Line) -> String {
    printable(&line.text, MAX_QUOTE_CHARS)
}

/// The bytes of each row of `columns`. An empty text has one row too.
fn cut(text: &str, columns: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    // No character has more columns than bytes.
    if text.len() > columns {
        let mut used = 0;
        for (at, grapheme) in text.grapheme_indices(true) {
            let width = if grapheme.contains(is_unsafe) { 1 } else { grapheme.width().min(2) };
            if used + width > columns {
                rows.push(start..at);
                start = at;
                used = 0;
            }
            used += width;
        }
    }
    rows.push(start..text.len());
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_hold_all_of_a_line_and_none_is_too_wide() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let parts = ["a", " ", "日", "e\u{301}", "🙂"];
            let text: String =
                (0..random.usize(..30)).map(|_| random.choice(parts).unwrap()).collect();
            let columns = random.usize(MIN_TEXT_COLUMNS..12);
            let rows: Vec<&str> = cut(&text, columns).into_iter().map(|row| &text[row]).collect();
            assert_eq!(rows.concat(), text);
            assert!(rows.iter().all(|row| row.width() <= columns), "{rows:?}");
        }
    }
}
