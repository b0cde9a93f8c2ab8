//! The text of whatever a pane has selected. It shows below the pane's list, or fills the pane and
//! scrolls.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{below, line_at, padded, vertical_step};
use crate::ui::canvas::Canvas;
use crate::ui::keys::Action;
use crate::ui::theme::Theme;

#[derive(Default)]
pub struct Details {
    /// It fills the pane.
    pub is_open: bool,
    lines: Vec<Line<'static>>,
    top: usize,
    /// What is left for the list above it.
    pub list_rows: u16,
    rows: u16,
}

impl Details {
    /// The width of its lines in `area`.
    pub fn width_in(area: Rect) -> usize {
        padded(area).width.into()
    }

    /// The list gets the rows that it wants, up to half of `area`.
    pub fn fit(&mut self, area: Rect, list_rows: usize, lines: Vec<Line<'static>>) {
        /// A lower pane has only the list.
        const MIN_HEIGHT: u16 = 12;
        let height = usize::from(area.height);
        let most = match area.height {
            _ if self.is_open => 0,
            ..MIN_HEIGHT => height,
            _ => height / 2,
        };
        self.list_rows = list_rows.min(most) as u16;
        self.rows = area.height.saturating_sub(self.list_rows + u16::from(!self.is_open));
        let last_top = lines.len().saturating_sub(self.rows.into());
        self.top = if self.is_open { self.top.min(last_top) } else { 0 };
        self.lines = lines;
    }

    /// Whether so many of its first lines are in sight.
    pub fn shows(&self, lines: usize) -> bool {
        lines <= usize::from(self.rows)
    }

    pub fn position(&self) -> Option<String> {
        let count = self.lines.len();
        self.is_open.then(|| format!("{}/{count}", (self.top + usize::from(self.rows)).min(count)))
    }

    /// Returns `None` if the action is no move.
    pub fn scroll(&mut self, action: Action) -> Option<()> {
        // One line stays in view.
        let page = self.rows.saturating_sub(1) as isize;
        self.top = self.top.saturating_add_signed(vertical_step(action, 1, page)?);
        Some(())
    }

    /// Returns the area of the list.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, theme: &Theme) -> Rect {
        let mut text = area;
        if !self.is_open {
            canvas.fill(line_at(area, self.list_rows), "╌", theme.rule());
            text = below(area, self.list_rows + 1);
        }
        canvas.paragraph(padded(text), self.lines.iter().skip(self.top).cloned(), theme.base);
        Rect { height: self.list_rows, ..area }
    }
}
