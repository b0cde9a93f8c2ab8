//! Breaks lines into rows of another width.

use super::Row;

/// Rewraps whole lines to `cols` columns.
pub fn rewrap(rows: impl Iterator<Item = Row>, cols: usize, mut emit: impl FnMut(Row)) {
    let mut line = Vec::new();
    let mut rows = rows.peekable();
    while let Some(row) = rows.next() {
        if line.is_empty() && !row.wrapped && row.width() <= cols {
            emit(row);
            continue;
        }
        let complete = !row.wrapped || rows.peek().is_none();
        line.push(row);
        if complete {
            for row in wrap_line(&line, cols) {
                emit(row);
            }
            line.clear();
        }
    }
}

/// The rows of one line at `cols` columns: at least one.
pub(super) fn wrap_line(line: &[Row], cols: usize) -> Vec<Row> {
    let cells = || line.iter().flat_map(Row::cells);
    // Blanks that only carry a background colour do not earn a row of their own.
    let last_visible = cells().enumerate().filter(|(_, cell)| cell.text != " ").last();
    let blank_from = last_visible.map_or(0, |(last, _)| last + 1);
    let mut rows = Vec::new();
    let mut row = Row::default();
    let mut width = 0;
    for (index, cell) in cells().enumerate() {
        if width + cell.width > cols {
            if index >= blank_from {
                break;
            }
            rows.push(Row { wrapped: true, ..std::mem::take(&mut row) });
            width = 0;
        }
        row.push(cell);
        width += cell.width;
    }
    rows.push(row);
    rows
}
