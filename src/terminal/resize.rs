//! Changes the terminal's size. The primary screen and the scrollback are rewrapped as one text;
//! the alternate screen is cropped, since its program redraws it.

use super::grid::{self, Pen, Screen};
use super::wrap::wrap_line;
use super::{Row, Scrollback, Size, Terminal, has_default_tab};

impl Terminal {
    pub fn resize(&mut self, size: Size) {
        let old = self.state.size;
        let size = size.clamped();
        if size == old {
            return;
        }
        self.unstow();
        let mut showing = self.screen();
        match &mut self.state.primary {
            Some(primary) => {
                crop(&mut showing, size);
                reflow(primary, &mut self.scrollback, old, size);
            }
            None => {
                reflow(&mut showing, &mut self.scrollback, old, size);
                crop(&mut self.state.saved.alternate, size);
            }
        }
        self.term = grid::blank_term(size);
        *self.term.grid_mut() = showing.to_grid(size);
        self.state.size = size;
        self.state.region = (0, size.rows);
        self.state.tabs.truncate(size.cols.into());
        self.state.tabs.extend((old.cols..size.cols).map(has_default_tab));
        self.cache.touch_all();
    }
}

/// Drops rows at the top only as far as the cursor needs to stay on the screen.
fn crop(screen: &mut Screen, size: Size) {
    let dropped = (screen.pen.row + 1).saturating_sub(size.rows.into());
    screen.rows =
        screen.rows.iter().skip(dropped).map(|row| row.cropped(size.cols.into())).collect();
    screen.pen.row -= dropped;
}

fn reflow(screen: &mut Screen, scrollback: &mut Scrollback, old: Size, size: Size) {
    let height = usize::from(size.rows);
    let place = |pen: &Pen| (pen.row, pen.col, pen.wrap_pending);
    // So it is under a full-screen program, whose shell must find its prompt again.
    let is_saved_here = place(&screen.saved_pen) == place(&screen.pen);
    let used = screen.used_rows().len().max(screen.pen.row + 1);
    screen.rows.resize(used, Row::default());
    if size.cols != old.cols {
        // A line that begins in the scrollback and ends on screen is rewrapped whole.
        take_back(screen, std::iter::from_fn(|| scrollback.pop_if(|row| row.wrapped)));
        scrollback.rewrap(size.cols.into());
        rewrap_screen(screen, size.cols.into());
    }
    // A screen that was full stays full, as far as the scrollback reaches.
    if used == usize::from(old.rows) {
        let room = height.saturating_sub(screen.rows.len());
        take_back(screen, std::iter::from_fn(|| scrollback.pop_if(|_| true)).take(room));
    }
    let overflow = screen.rows.len().saturating_sub(height);
    for row in screen.rows.drain(..overflow) {
        scrollback.push(&row);
    }
    screen.pen.row = screen.pen.row.saturating_sub(overflow);
    if is_saved_here {
        screen.saved_pen.row = screen.pen.row;
        screen.saved_pen.col = screen.pen.col;
        screen.saved_pen.wrap_pending = screen.pen.wrap_pending;
    }
}

/// Puts rows, given newest first, above the screen's.
fn take_back(screen: &mut Screen, rows: impl Iterator<Item = Row>) {
    let rows: Vec<Row> = rows.collect();
    screen.pen.row += rows.len();
    screen.rows.splice(..0, rows.into_iter().rev());
}

/// Keeps the cursor on its character.
fn rewrap_screen(screen: &mut Screen, cols: usize) {
    let old_rows = std::mem::take(&mut screen.rows);
    let old_pen = screen.pen.clone();
    let mut first_row = 0;
    for line in old_rows.split_inclusive(|row| !row.wrapped) {
        let rows = wrap_line(line, cols);
        if (first_row..first_row + line.len()).contains(&old_pen.row) {
            let above: usize = line[..old_pen.row - first_row].iter().map(Row::width).sum();
            let offset = above + old_pen.col + usize::from(old_pen.wrap_pending);
            screen.pen.row = screen.rows.len();
            advance(&mut screen.pen, offset, &rows, cols);
        }
        first_row += line.len();
        screen.rows.extend(rows);
    }
}

/// Moves a pen from the start of a line, which has these rows, by `offset` columns.
fn advance(pen: &mut Pen, mut offset: usize, rows: &[Row], cols: usize) {
    for row in rows {
        if !row.wrapped || offset < row.width() {
            break;
        }
        offset -= row.width();
        pen.row += 1;
    }
    pen.col = offset.min(cols - 1);
    pen.wrap_pending = offset >= cols;
}
