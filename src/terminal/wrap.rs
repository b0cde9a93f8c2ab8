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
            wrap_line(&std::mem::take(&mut line), cols).into_iter().for_each(&mut emit);
        }
    }
}

/// The rows of one line at `cols` columns: at least one.
pub(super) fn wrap_line(line: &[Row], cols: usize) -> Vec<Row> {
    let cells = || line.iter().flat_map(Row::cells);
    // Blanks that only carry a background colour do not earn a row of their own.
    let inked = cells()
        .enumerate()
        .filter(|(_, cell)| cell.text != " ")
        .last()
        .map_or(0, |(last, _)| last + 1);
    let (mut rows, mut row, mut width) = (Vec::new(), Row::default(), 0);
    for (index, cell) in cells().enumerate() {
        if width + cell.width > cols {
            if index >= inked {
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
