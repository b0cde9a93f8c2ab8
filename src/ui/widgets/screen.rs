//! A session's screen in a pane.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use crate::terminal::{BACKGROUND, Color, Cursor, FOREGROUND, Frame, Row, links};
use crate::ui::canvas::{BLANK, Canvas};

/// A crop shows this many columns and rows from the cursor on.
const CURSOR_MARGIN: u16 = 4;

/// Where a pane that is smaller than the screen begins, so that it holds the cursor.
pub fn crop(frame: &Frame, area: Rect) -> Position {
    let offset = |cursor: u16, length: u16, room: u16| {
        let wanted = (cursor + CURSOR_MARGIN).saturating_sub(room);
        wanted.min(length.saturating_sub(room)).min(cursor)
    };
    Position::new(
        offset(frame.cursor.col, frame.size.cols, area.width),
        offset(frame.cursor.row, frame.size.rows, area.height),
    )
}

/// Draws the screen, or brings it up to date beneath whatever floats over it.
pub fn draw(canvas: &mut Canvas, frame: &Frame, area: Rect, with_cursor: bool) {
    let offset = crop(frame, area);
    let mut rows = frame.rows.clone();
    links::link_broken_urls(&mut rows, frame.size.cols.into(), (area.width + offset.x).into());
    for (line, row) in area.rows().zip(&rows[offset.y.into()..]) {
        canvas.lowest_row(line, recolored(row, frame, area.width + offset.x), offset.x);
    }
    if !with_cursor {
        return;
    }
    let Cursor { col, row, visible, shape } = frame.cursor;
    if visible {
        canvas.cursor_at(area.x + col - offset.x, area.y + row - offset.y, shape);
    } else {
        canvas.controls.cursor = Cursor::default();
    }
}

/// A row in the colours that its program has redefined. The user's terminal keeps its own.
pub fn recolored(row: &Arc<Row>, frame: &Frame, width: u16) -> Arc<Row> {
    if frame.overrides.is_empty() {
        return row.clone();
    }
    let recolor = |color: Color, default_slot| {
        let slot = match color {
            Color::Default => default_slot,
            Color::Ansi(slot) | Color::Indexed(slot) => slot.into(),
            Color::Rgb(_) => return color,
        };
        frame.overrides.get(&slot).map_or(color, |rgb| Color::Rgb(*rgb))
    };
    let mut row = Row::clone(row);
    for _ in row.width()..width.into() {
        row.push(BLANK);
    }
    for span in &mut row.spans {
        span.style.fg = recolor(span.style.fg, FOREGROUND);
        span.style.bg = recolor(span.style.bg, BACKGROUND);
    }
    Arc::new(row)
}
