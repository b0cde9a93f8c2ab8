//! Draws the scrollback, with its matches and its selection.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::Scrollback;
use super::text::Point;
use crate::terminal::{Cell, Color, Frame, Row, attr, links};
use crate::ui::canvas::Canvas;
use crate::ui::widgets::screen::recolored;

/// A URL that is partly in view may go on for this many rows above or below.
const URL_ROWS: isize = 60;
const BLACK: Color = Color::Ansi(0);
const YELLOW: Color = Color::Ansi(3);

impl Scrollback {
    /// How far up it is, for the title. A mere selection on the screen has no label.
    pub fn label(&self) -> Option<String> {
        let rows_up = (-self.top()).max(0);
        let label = format!(" scrollback {rows_up}/{} ", self.text.above.len());
        (self.has_keys || rows_up > 0).then_some(label)
    }

    /// `live` is the program's newest frame, whose colours apply.
    pub fn draw(&self, canvas: &mut Canvas, live: &Frame, area: Rect, with_cursor: bool) {
        let first = (self.top() - URL_ROWS).max(self.text.first_row());
        let around = first..self.top() + area.height as isize + URL_ROWS;
        let mut rows: Vec<Arc<Row>> = around.map_while(|at| self.text.row(at).cloned()).collect();
        links::link_broken_urls(&mut rows, self.text.frame.size.cols.into(), area.width.into());
        for (line, at) in area.rows().zip(self.top()..) {
            let Some(row) = rows.get((at - first) as usize) else { break };
            let row = Arc::new(self.marked(row, at));
            canvas.row(line, recolored(&row, live, area.width), 0);
        }
        let row = self.cursor.row - self.top();
        let is_in_view =
            (0..area.height as isize).contains(&row) && self.cursor.col < usize::from(area.width);
        if with_cursor && self.has_keys && is_in_view {
            canvas.cursor_at(area.x + self.cursor.col as u16, area.y + row as u16, 0);
        }
    }

    fn marked(&self, row: &Row, at: isize) -> Row {
        let selection = self.selection();
        let matches = match &self.pattern {
            Some(pattern) => self.text.matches(pattern, at),
            None => Vec::new(),
        };
        let mut marked = Row::default();
        for (col, cell) in row.placed_cells() {
            let point = Point { row: at, col };
            let mut style = cell.style.clone();
            if matches.iter().any(|found| found.contains(&point)) {
                style.fg = BLACK;
                style.bg = YELLOW;
                style.attrs = 0;
            }
            if selection.as_ref().is_some_and(|selection| selection.contains(&point)) {
                style.attrs ^= attr::INVERSE;
            }
            marked.push(Cell { style: &style, ..cell });
        }
        marked
    }
}
