//! A screen that nothing writes to is kept as rows, which take a twentieth of the grid's memory.

use std::sync::Arc;

use super::grid::Screen;
use super::{Row, Size, Terminal};

impl Terminal {
    pub fn is_stowed(&self) -> bool {
        self.stowed.is_some()
    }

    /// Frees the grid until the next change.
    pub fn stow(&mut self) {
        self.stowed = Some(self.screen());
        *self.term.grid_mut() = Screen::default().to_grid(Size::MIN);
        self.cache = Default::default();
    }

    /// Whatever changes the screen begins with this.
    pub(super) fn unstow(&mut self) {
        if let Some(screen) = self.stowed.take() {
            *self.term.grid_mut() = screen.to_grid(self.state.size);
        }
    }

    pub(super) fn screen(&self) -> Screen {
        self.stowed.clone().unwrap_or_else(|| Screen::capture(&self.term))
    }

    /// The rows, and the cursor's row and column.
    pub(super) fn rows_and_position(&mut self) -> (Vec<Arc<Row>>, (usize, usize)) {
        match &self.stowed {
            Some(Screen { rows, pen, .. }) => {
                (rows.iter().cloned().map(Arc::new).collect(), (pen.row, pen.col))
            }
            None => (self.cache.rows(&self.term), self.position()),
        }
    }
}
