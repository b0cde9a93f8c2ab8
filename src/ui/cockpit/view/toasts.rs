//! The toasts, one under another in the top right corner.

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::base::text::printable;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::model::{Model, Tone};
use crate::ui::widgets::boxes::{self, BORDERS, Labels, PADDED_BORDERS};
use crate::ui::widgets::{padded, wrap};

const MAX_CHARACTERS: usize = 1000;
const MAX_TEXT_WIDTH: u16 = 70;
const MAX_LINES: usize = 5;

pub fn draw(canvas: &mut Canvas, model: &Model) {
    let theme = model.theme();
    let window = model.workspace.window;
    let text_width = window.width.saturating_sub(PADDED_BORDERS).min(MAX_TEXT_WIDTH);
    // Below the title row.
    let mut y = 1;
    for toast in model.notices.toasts() {
        let mut lines = wrap(&printable(&toast.text, MAX_CHARACTERS), text_width.into());
        lines.truncate(MAX_LINES);
        let width = lines.iter().map(Line::width).max().unwrap_or(0) as u16 + PADDED_BORDERS;
        let height = lines.len() as u16 + BORDERS;
        let area = Rect::new(window.width.saturating_sub(width), y, width, height);
        let area = area.intersection(window);
        let border = match toast.tone {
            Tone::Plain => theme.border,
            Tone::Attention => theme.blocked,
            Tone::Problem => theme.failed,
        };
        let inside = boxes::draw(canvas, theme, area, Labels::default(), border);
        canvas.paragraph(padded(inside), lines, theme.base);
        if let Some(key) = toast.session.as_ref().filter(|key| model.sessions.contains(key)) {
            canvas.hotspot(area, Hotspot::Session(key.clone()));
        }
        y += height;
        if y > window.height / 2 {
            break;
        }
    }
}
