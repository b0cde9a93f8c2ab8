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

const BUTTON_GAP: u16 = 3;

struct Button {
    action: Action,
    word: &'static str,
    effects: Effects,
}

pub struct Confirm {
    title: &'static str,
    question: String,
    contexts: &'static [Context],
    buttons: Vec<Button>,
}

impl Confirm {
    pub fn new(question: String, if_yes: Effects) -> Confirm {
        let buttons = vec![
            Button { action: Action::Yes, word: "yes", effects: if_yes },
            Button { action: Action::No, word: "no", effects: Vec::new() },
        ];
        let contexts = &[Context::Confirm, Context::Dialog];
        Confirm { title: "Are you sure?", question, contexts, buttons }
    }

    pub fn titled(self, title: &'static str) -> Confirm {
        Confirm { title, ..self }
    }

    /// Adds another way to say yes, whose key is in one of `contexts`.
    pub fn or(
        mut self,
        contexts: &'static [Context],
        action: Action,
        word: &'static str,
        effects: Effects,
    ) -> Confirm {
        self.buttons.insert(1, Button { action, word, effects });
        Confirm { contexts, ..self }
    }
}

impl Component for Confirm {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        self.contexts
    }

    fn on_action(&mut self, action: Action, _: &Model) -> Option<Effects> {
        let button = self.buttons.iter_mut().find(|button| button.action == action)?;
        let mut effects = vec![Effect::CloseDialog];
        effects.append(&mut button.effects);
        Some(effects)
    }
}

impl Dialog for Confirm {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        let theme = model.theme();
        let question = wrap(&self.question, boxes::dialog_text_width(model));
        let inside = boxes::dialog(canvas, model, self.title, "", question.len() + 1);
        canvas.paragraph(padded(inside), question, theme.base);

        let row = line_at(inside, inside.height.saturating_sub(1));
        let mut x = row.x;
        for (index, Button { action, word, .. }) in self.buttons.iter().enumerate() {
            let key = model.keymap().key(self.contexts(model), *action).unwrap_or_default();
            let key = Span::styled(format!(" {key} "), theme.accent.bold());
            let label = Line::from(vec![key, Span::raw(*word)]);
            let button = Rect { x, width: label.width() as u16, ..row };
            canvas.text(button.intersection(row), label, theme.base);
            canvas.hotspot(button.intersection(row), Hotspot::Choice(index));
            x = button.right() + BUTTON_GAP;
        }
    }

    fn on_click(&mut self, index: usize, model: &Model) -> Effects {
        let Some(button) = self.buttons.get(index) else { return Vec::new() };
        self.on_action(button.action, model).unwrap_or_default()
    }
}
