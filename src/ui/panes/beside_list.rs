//! The box that shows a dialog while the list's cursor is on its session.

use ratatui::layout::Rect;

use crate::ui::canvas::Canvas;
use crate::ui::model::{Mode, Model};
use crate::ui::widgets::boxes::{self, BORDERS, Labels, PADDED_BORDERS};
use crate::ui::widgets::padded;
use crate::ui::widgets::question::Question;

/// With less room beside the list, the box takes the whole width and covers the list's end.
const MIN_WIDTH: u16 = 50;

/// The question, and the place of its box. That is at the foot, where an agent's own dialog is.
pub fn lay_out(model: &Model) -> Option<(Question, Rect)> {
    let Mode::List(cursor) = &model.selection.mode else { return None };
    let session = model.sessions.get(cursor).filter(|session| session.dialog.is_some())?;
    let mut room = model.workspace.above_bar();
    let x = model.workspace.list_area().right() + 1;
    if room.width >= x + MIN_WIDTH {
        room = Rect { x, width: room.width - x, ..room };
    }
    let width = room.width.saturating_sub(PADDED_BORDERS);
    let question = Question::new(session, model, width, room.height.saturating_sub(BORDERS));
    let height = (question.height() + BORDERS).min(room.height);
    Some((question, Rect { y: room.bottom() - height, height, ..room }))
}

pub fn draw(canvas: &mut Canvas, model: &Model) {
    let (Some((question, area)), Some(session)) = (lay_out(model), model.current()) else { return };
    let theme = model.theme();
    let title = &format!("{} {} asks", session.number, session.full_name());
    let inside = boxes::draw(canvas, theme, area, Labels { title, footer: "" }, theme.blocked);
    question.draw(canvas, padded(inside), true, model);
}
