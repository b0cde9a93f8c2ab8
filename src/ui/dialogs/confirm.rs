//! A question of yes or no. What yes does is fixed when it opens, so it is what the question says.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::Dialog;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::keys::{Action, Context};
use crate::ui::model::Model;
use crate::ui::widgets::{boxes, line_at, padded, wrap};

const BUTTONS: [(Action, &str); 2] = [(Action::Yes, "yes"), (Action::No, "no")];
const BUTTON_GAP: u16 = 3;

pub struct Confirm {
    question: String,
    if_yes: Effects,
}

impl Confirm {
    pub fn new(question: String, if_yes: Effects) -> Confirm {
        Confirm { question, if_yes }
    }
}

impl Component for Confirm {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        &[Context::Confirm, Context::Dialog]
    }

    fn on_action(&mut self, action: Action, _: &Model) -> Option<Effects> {
        let mut effects = vec![Effect::CloseDialog];
        match action {
            Action::Yes => effects.append(&mut self.if_yes),
            Action::No => {}
            _ => return None,
        }
        Some(effects)
    }
}

impl Dialog for Confirm {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        let theme = model.theme();
        let question = wrap(&self.question, boxes::dialog_text_width(model));
        let inside = boxes::dialog(canvas, model, "Are you sure?", "", question.len() + 1);
        canvas.paragraph(padded(inside), question, theme.base);

        let row = line_at(inside, inside.height.saturating_sub(1));
        let mut x = row.x;
        for (index, (action, word)) in BUTTONS.into_iter().enumerate() {
            let key = model.keymap().key(self.contexts(model), action).unwrap_or_default();
            let key = Span::styled(format!(" {key} "), theme.accent.bold());
            let label = Line::from(vec![key, Span::raw(word)]);
            let button = Rect { x, width: label.width() as u16, ..row };
            canvas.text(button.intersection(row), label, theme.base);
            canvas.hotspot(button.intersection(row), Hotspot::Choice(index));
            x = button.right() + BUTTON_GAP;
        }
    }

    fn on_click(&mut self, index: usize, model: &Model) -> Effects {
        let Some((action, _)) = BUTTONS.get(index) else { return Vec::new() };
        self.on_action(*action, model).unwrap_or_default()
    }
}
