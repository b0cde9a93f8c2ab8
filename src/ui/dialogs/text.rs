//! A text to read, which scrolls if it is long.

use ratatui::style::Style;
use ratatui::text::Line;

use super::{Dialog, menu};
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::keys::{Action, Context};
use crate::ui::model::Model;
use crate::ui::widgets::{boxes, padded, vertical_step, wrap};

pub struct TextDialog {
    title: &'static str,
    paragraphs: Vec<(String, Style)>,
    top: usize,
}

impl TextDialog {
    pub fn new(title: &'static str, paragraphs: Vec<(String, Style)>) -> TextDialog {
        TextDialog { title, paragraphs, top: 0 }
    }

    fn lines(&self, model: &Model) -> Vec<Line<'static>> {
        let wrapped = |&(ref text, style): &(String, Style)| {
            let lines = wrap(text, boxes::dialog_text_width(model));
            lines.into_iter().map(move |line| line.style(style))
        };
        self.paragraphs.iter().flat_map(wrapped).collect()
    }
}

impl Component for TextDialog {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        menu::CONTEXTS
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        if action == Action::Accept {
            return Some(vec![Effect::CloseDialog]);
        }
        let rows = boxes::max_dialog_rows(model);
        let step = vertical_step(action, 1, rows.saturating_sub(1) as isize)?;
        let last_top = self.lines(model).len().saturating_sub(rows);
        self.top = self.top.saturating_add_signed(step).min(last_top);
        Some(Vec::new())
    }
}

impl Dialog for TextDialog {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        let lines = self.lines(model);
        let mut keys = vec![(Action::Close, "close")];
        if lines.len() > boxes::max_dialog_rows(model) {
            keys.insert(0, (Action::Down, "more"));
        }
        let footer = model.keymap().footer(menu::CONTEXTS, &keys);
        let inside = boxes::dialog(canvas, model, self.title, &footer, lines.len());
        canvas.paragraph(padded(inside), lines.into_iter().skip(self.top), model.theme().base);
    }
}
