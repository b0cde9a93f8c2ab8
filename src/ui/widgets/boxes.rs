//! The boxes that float over the panes.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::base::text::printable;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::keys::HINT_GAP;
use crate::ui::model::Model;
use crate::ui::theme::Theme;

const DIALOG_WIDTH: u16 = 76;
/// The rows or columns that the two borders take.
pub const BORDERS: u16 = 2;
/// The columns that the two borders take, with a blank inside each.
pub const PADDED_BORDERS: u16 = 4;
const MAX_LABEL: usize = 200;

/// What is written into the top and bottom borders.
#[derive(Default)]
pub struct Labels<'a> {
    pub title: &'a str,
    pub footer: &'a str,
}

/// Returns the room inside.
pub fn draw(canvas: &mut Canvas, theme: &Theme, area: Rect, labels: Labels, border: Style) -> Rect {
    let spaced = |text: &str| {
        if text.is_empty() { String::new() } else { format!(" {} ", printable(text, MAX_LABEL)) }
    };
    let title = Line::styled(spaced(labels.title), Style::new().bold());
    let footer = Line::styled(spaced(labels.footer), theme.muted);
    let border = theme.base.patch(border);
    let inside = area.inner(Margin::new(1, 1));
    let last_row = area.bottom().saturating_sub(1);
    let edge = |y| Rect { y, height: area.height.min(1), ..area };
    let between_corners = |y| edge(y).inner(Margin::new(1, 0));
    canvas.fill(area, "│", border);
    canvas.fill(inside, " ", theme.base);
    canvas.spread(edge(last_row), "╰", "╯", border, "─");
    canvas.spread(between_corners(last_row), "", footer, border, "─");
    canvas.spread(edge(area.y), "╭", "╮", border, "─");
    canvas.spread(between_corners(area.y), title, "", border, "─");
    canvas.hotspot(area, Hotspot::Inert);
    inside
}

/// Draws a dialog's box a little above the middle, for as many of `rows` as fit. Returns the room
/// inside.
pub fn dialog(canvas: &mut Canvas, model: &Model, title: &str, footer: &str, rows: usize) -> Rect {
    let room = model.workspace.above_bar();
    let width = DIALOG_WIDTH.min(room.width);
    let height = (rows + usize::from(BORDERS)).min(room.height.into()) as u16;
    let area = Rect::new((room.width - width) / 2, (room.height - height) / 3, width, height);
    let footer = &fitted_footer(footer, dialog_text_width(model));
    draw(canvas, model.theme(), area, Labels { title, footer }, model.theme().accent)
}

/// Hints give way from the end, but for the last, which tells how to leave.
pub fn fitted_footer(footer: &str, width: usize) -> String {
    let mut hints: Vec<&str> = footer.split(HINT_GAP).collect();
    while hints.len() > 2 && hints.join(HINT_GAP).width() > width {
        hints.remove(hints.len() - 2);
    }
    hints.join(HINT_GAP)
}

/// The width at which a dialog wraps its text.
pub fn dialog_text_width(model: &Model) -> usize {
    DIALOG_WIDTH.min(model.workspace.window.width).saturating_sub(PADDED_BORDERS).into()
}

/// The most lines that a dialog shows at once.
pub fn max_dialog_rows(model: &Model) -> usize {
    model.workspace.above_bar().height.saturating_sub(BORDERS).into()
}
