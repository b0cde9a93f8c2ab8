//! The toasts, one under another in the top right corner.

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::base::text::printable;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::model::{Mode, Model, Toast, Tone};
use crate::ui::widgets::boxes::{self, BORDERS, Labels, PADDED_BORDERS};
use crate::ui::widgets::{padded, wrap};

const MAX_CHARACTERS: usize = 1000;
const MAX_TEXT_WIDTH: u16 = 70;
const MAX_LINES: usize = 5;

/// None covers the `question` that the next key may answer.
pub fn draw(canvas: &mut Canvas, model: &Model, question: Option<Rect>) {
    let theme = model.theme();
    let window = model.workspace.window;
    let text_width = window.width.saturating_sub(PADDED_BORDERS).min(MAX_TEXT_WIDTH);
    // Below the title row.
    let mut y = 1;
    for toast in model.notices.toasts().filter(|toast| !is_in_inbox(toast, model)) {
        let mut lines = wrap(&printable(&toast.text, MAX_CHARACTERS), text_width.into());
        lines.truncate(MAX_LINES);
        let width = lines.iter().map(Line::width).max().unwrap_or(0) as u16 + PADDED_BORDERS;
        let height = lines.len() as u16 + BORDERS;
        let mut area = Rect::new(window.width.saturating_sub(width), y, width, height);
        if let Some(question) = question.filter(|question| question.intersects(area)) {
            area.y = question.bottom();
        }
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
        y = area.bottom();
        if y > window.height / 2 {
            break;
        }
    }
}

/// The overview shows the whole of what such a toast tells a part of.
fn is_in_inbox(toast: &Toast, model: &Model) -> bool {
    let session = toast.session.as_ref().and_then(|key| model.sessions.get(key));
    matches!(model.selection.mode, Mode::Overview(_))
        && matches!(toast.tone, Tone::Attention)
        && session.is_some_and(|session| session.is_blocked())
}
