//! Which rows of a document show, where the cursor is, and what is selected.

use std::ops::Range;

use super::document::{Direction, Document, Point, RowIndex};
use super::text::Look;
use crate::api;

/// So many panes' heights are kept loaded on each side of what shows.
const SCREENS_AHEAD: usize = 2;

#[derive(Clone, Copy)]
pub struct Anchor {
    pub point: Point,
    pub whole_lines: bool,
}

/// While its document is empty, its points mean nothing, and it cannot be moved.
pub struct Viewport {
    pub document: Document,
    height: usize,
    /// In the first row that shows.
    top: Point,
    pub cursor: Point,
    /// The column that the cursor keeps to as it goes up and down.
    column: usize,
    /// Where the selection began.
    pub anchor: Option<Anchor>,
    /// The cursor stays at the end as the conversation grows.
    pub follows: bool,
}

impl Viewport {
    pub fn new() -> Viewport {
        Viewport {
            document: Document::default(),
            height: 1,
            top: Point::default(),
            cursor: Point::default(),
            column: 0,
            anchor: None,
            follows: true,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.document.blocks.is_empty()
    }

    pub fn height(&self) -> isize {
        self.height as isize
    }

    pub fn fit(&mut self, height: u16, look: Look) {
        self.height = height.max(1).into();
        self.document.set_look(look);
        self.settle();
    }

    /// Shows another stretch, from its start unless it `follows`.
    pub fn replace(&mut self, document: Document, follows: bool) {
        *self = Viewport { document, height: self.height, follows, ..Viewport::new() };
        self.settle();
    }

    /// What shows stays in its place.
    pub fn add(&mut self, page: &api::ConversationPage) {
        let anchor = self.anchor.as_mut().map(|anchor| &mut anchor.point);
        let points = [&mut self.top, &mut self.cursor].into_iter().chain(anchor);
        let with_ids: Vec<_> = points
            .filter_map(|point| Some((self.document.blocks.get(point.block)?.id, point)))
            .collect();
        self.document.add(page);
        for (id, point) in with_ids {
            let blocks = &self.document.blocks;
            point.block = blocks.iter().position(|block| block.id == id).unwrap_or(blocks.len());
        }
        self.settle();
    }

    /// Makes the points exist, and scrolls as little as keeps the cursor in view.
    fn settle(&mut self) {
        if self.is_empty() {
            self.anchor = None;
            return;
        }
        let document = &self.document;
        self.cursor =
            if self.follows { document.last_point() } else { document.clamp(self.cursor) };
        if let Some(anchor) = &mut self.anchor {
            anchor.point = document.clamp(anchor.point);
        }
        let cursor = document.row_of(self.cursor);
        let mut top = document.row_of(document.clamp(self.top));
        if document.edge(Direction::Newer).is_none() {
            top = top.min(self.lowest_top());
        }
        self.top =
            document.point_at(top.clamp(document.step(cursor, 1 - self.height()), cursor), 0);
    }

    fn last_row(&self) -> RowIndex {
        self.document.row_of(self.document.last_point())
    }

    fn lowest_top(&self) -> RowIndex {
        self.document.step(self.last_row(), 1 - self.height())
    }

    fn top_row(&self) -> RowIndex {
        self.document.row_of(self.top)
    }

    pub fn shown_rows(&self) -> Vec<RowIndex> {
        if self.is_empty() {
            return Vec::new();
        }
        self.document.rows(self.top_row(), Direction::Newer).take(self.height).collect()
    }

    /// The side on which it will soon run out of rows, with the position to load from.
    pub fn short_side(&self) -> Option<(Direction, u64)> {
        let sides = [(Direction::Older, SCREENS_AHEAD), (Direction::Newer, SCREENS_AHEAD + 1)];
        sides.into_iter().find_map(|(direction, screens)| {
            let edge = self.document.edge(direction)?;
            let mut rows =
                (!self.is_empty()).then(|| self.document.rows(self.top_row(), direction));
            let far = rows.as_mut().and_then(|rows| rows.nth(screens * self.height));
            far.is_none().then_some((direction, edge))
        })
    }

    pub fn go(&mut self, point: Point) {
        self.cursor = point;
        self.follows = false;
        self.settle();
        self.column = self.document.text(self.cursor.block).column_of(self.cursor.offset);
    }

    /// Like [`Self::go`], but a point that is out of view comes with what is around it.
    pub fn reveal(&mut self, point: Point) {
        let row = self.document.row_of(point);
        if !self.shown_rows().contains(&row) {
            self.top = self.document.point_at(self.document.step(row, -self.height() / 3), 0);
        }
        self.go(point);
    }

    /// A move down that ends on the last row follows the conversation from then on.
    pub fn move_cursor(&mut self, rows: isize) {
        let row = self.document.step(self.document.row_of(self.cursor), rows);
        self.cursor = self.document.point_at(row, self.column);
        self.follows = rows > 0
            && self.anchor.is_none()
            && self.document.edge(Direction::Newer).is_none()
            && row == self.last_row();
        self.settle();
    }

    /// The cursor moves as far as the text does.
    pub fn scroll(&mut self, rows: isize) {
        let top = self.top_row();
        let wanted = self.document.step(top, rows).min(self.lowest_top().max(top));
        self.top = self.document.point_at(wanted, 0);
        self.move_cursor(rows);
    }

    /// Relative to the first row that shows.
    pub fn point_at(&self, row: isize, column: usize) -> Point {
        self.document.point_at(self.document.step(self.top_row(), row), column)
    }

    /// Folds or unfolds what is under the cursor, and shows as much of it as fits.
    pub fn toggle_fold(&mut self) {
        let blocks = self.document.fold_around(self.cursor.block);
        let folds = !self.document.blocks[self.cursor.block].is_folded;
        for block in blocks.clone() {
            self.document.set_folded(block, folds);
        }
        if self.document.blocks[self.cursor.block].is_folded != folds {
            return;
        }
        self.go(Point { block: blocks.end - 1, offset: usize::MAX });
        self.go(Point { block: blocks.start, offset: 0 });
    }

    pub fn selection(&self) -> Option<Range<Point>> {
        let anchor = self.anchor?;
        let mut from = anchor.point.min(self.cursor);
        let mut to = anchor.point.max(self.cursor);
        if anchor.whole_lines {
            from.offset = self.document.text(from.block).line_of(from.offset).start;
            to.offset = self.document.text(to.block).line_of(to.offset).end;
        } else {
            to.offset = self.document.text(to.block).after(to.offset);
        }
        Some(from..to)
    }

    /// Ends the selection, and returns its text without soft wraps.
    pub fn take_selected(&mut self) -> Option<String> {
        let Range { start, end } = self.selection()?;
        self.anchor = None;
        let part = |block| {
            let plain = &self.document.text(block).plain;
            let from = if block == start.block { start.offset } else { 0 };
            &plain[from..if block == end.block { end.offset } else { plain.len() }]
        };
        Some((start.block..=end.block).map(part).collect::<Vec<_>>().join("\n").trim_end().into())
    }
}
