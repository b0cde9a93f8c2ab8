//! Changes the terminal's size. The primary screen and the scrollback are rewrapped as one text; the alternate screen
//! is cropped, since its program redraws it.

use super::grid::{self, Screen};
use super::wrap::wrap_line;
use super::{Row, Scrollback, Size, Terminal};

impl Terminal {
    pub fn resize(&mut self, size: Size) {
        let (old, size) = (self.state.size, size.clamped());
        if size == old {
            return;
        }
        let mut showing = Screen::capture(&self.term);
        if self.state.primary.is_some() {
            let above = (showing.pen.row + 1).saturating_sub(size.rows.into());
            showing.rows =
                showing.rows[above..].iter().map(|row| row.cropped(size.cols.into())).collect();
            showing.pen.row -= above;
        }
        reflow(
            self.state.primary.as_mut().unwrap_or(&mut showing),
            &mut self.scrollback,
            old,
            size,
        );
        self.term = grid::blank_term(size);
        *self.term.grid_mut() = showing.to_grid(size);
        self.state.size = size;
        self.state.region = (0, size.rows);
        self.state.tabs.truncate(size.cols.into());
        self.state.tabs.extend((old.cols..size.cols).map(|col| col % 8 == 0));
        self.cache.touch_all();
    }
}

fn reflow(screen: &mut Screen, scrollback: &mut Scrollback, old: Size, size: Size) {
    let height = usize::from(size.rows);
    let used = screen.used_rows().len().max(screen.pen.row + 1);
    screen.rows.resize(used, Row::default());
    if size.cols != old.cols {
        // A line that begins in the scrollback and ends on screen is rewrapped whole.
        take_back(screen, std::iter::from_fn(|| scrollback.pop_if(|row| row.wrapped)));
        scrollback.rewrap(size.cols.into());
        rewrap_screen(screen, size.cols.into());
    }
    if used == usize::from(old.rows) {
        let room = height.saturating_sub(screen.rows.len());
        take_back(screen, std::iter::from_fn(|| scrollback.pop_if(|_| true)).take(room));
    }
    let overflow = screen.rows.len().saturating_sub(height);
    screen.rows.drain(..overflow).for_each(|row| scrollback.push(&row));
    screen.pen.row = screen.pen.row.saturating_sub(overflow);
}

/// Puts rows, given newest first, above the screen's.
fn take_back(screen: &mut Screen, rows: impl Iterator<Item = Row>) {
    let rows: Vec<Row> = rows.collect();
    screen.pen.row += rows.len();
    screen.rows.splice(..0, rows.into_iter().rev());
}

fn rewrap_screen(screen: &mut Screen, cols: usize) {
    let (old, pen) = (std::mem::take(&mut screen.rows), screen.pen.clone());
    let mut first = 0;
    for line in old.split_inclusive(|row| !row.wrapped) {
        let rows = wrap_line(line, cols);
        if let Some(before) = pen.row.checked_sub(first).filter(|&before| before < line.len()) {
            let mut offset = line[..before].iter().map(Row::width).sum::<usize>()
                + pen.col
                + usize::from(pen.wrap_pending);
            let mut index = 0;
            while rows[index].wrapped && offset >= rows[index].width() {
                offset -= rows[index].width();
                index += 1;
            }
            screen.pen.row = screen.rows.len() + index;
            screen.pen.col = offset.min(cols - 1);
            screen.pen.wrap_pending = offset >= cols;
        }
        first += line.len();
        screen.rows.extend(rows);
    }
}
