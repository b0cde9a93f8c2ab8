//! What the mouse does in a conversation: it scrolls, selects and unfolds.

use ratatui::layout::Rect;

use super::ConversationPane;
use super::document::Point;
use super::keys::copy;
use super::viewport::Anchor;
use crate::terminal::input::{Mouse, MouseAction};
use crate::ui::effect::{Effect, Effects};
use crate::ui::keys::Action;
use crate::ui::panes::Gesture;
use crate::ui::panes::scrollback::CLICKED_WORD;

const WHEEL_ROWS: isize = 3;

/// The button is down, and has not moved yet.
pub struct Press {
    row: isize,
    column: usize,
    had_focus: bool,
}

pub enum Drag {
    Pressed(Press),
    Selecting,
}

impl ConversationPane {
    /// `inside` holds the text.
    pub(super) fn point(&mut self, gesture: Gesture, mouse: Mouse, inside: Rect) -> Effects {
        let row = mouse.row as isize - inside.y as isize;
        let column = mouse.col.saturating_sub(inside.x).into();
        match gesture {
            Gesture::Press { is_double: true, .. } if row < 0 => {
                return vec![Effect::Perform(Action::Zoom)];
            }
            _ if self.viewport.is_empty() => {}
            Gesture::Wheel(notch) => {
                self.interrupt();
                self.viewport.scroll(notch * WHEEL_ROWS);
            }
            Gesture::Press { is_double, had_focus, .. } if mouse.button == Mouse::LEFT => {
                self.drag = None;
                if is_double {
                    return self.copy_word(self.viewport.point_at(row, column));
                }
                self.drag = (row >= 0).then_some(Drag::Pressed(Press { row, column, had_focus }));
            }
            Gesture::Drag if mouse.action == MouseAction::Release => return self.release(),
            Gesture::Drag => self.drag_to(row, column),
            Gesture::Press { .. } | Gesture::Other => {}
        }
        Vec::new()
    }

    fn drag_to(&mut self, row: isize, column: usize) {
        let Some(drag) = self.drag.take() else { return };
        if let Drag::Pressed(press) = drag {
            let point = self.viewport.point_at(press.row, press.column);
            self.viewport.anchor = Some(Anchor { point, whole_lines: false });
        }
        self.drag = Some(Drag::Selecting);
        self.viewport.go(self.viewport.point_at(row, column));
    }

    /// The click that only moves the focus here leaves a live conversation running.
    fn release(&mut self) -> Effects {
        match self.drag.take() {
            Some(Drag::Selecting) if let Some(text) = self.viewport.take_selected() => {
                return copy("the selection", &text);
            }
            Some(Drag::Pressed(Press { row, column, had_focus: true })) => {
                let point = self.viewport.point_at(row, column);
                self.viewport.anchor = None;
                self.viewport.go(point);
                if self.viewport.document.row_of(point).row == 0 {
                    self.viewport.toggle_fold();
                }
            }
            _ => {}
        }
        Vec::new()
    }

    fn copy_word(&self, point: Point) -> Effects {
        let mut words = CLICKED_WORD.find_iter(&self.viewport.document.text(point.block).plain);
        match words.find(|word| word.range().contains(&point.offset)) {
            Some(word) => copy("the word", word.as_str()),
            None => Vec::new(),
        }
    }
}
