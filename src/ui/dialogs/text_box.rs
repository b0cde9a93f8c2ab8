//! The look of a dialog that asks for one text.

use crate::ui::canvas::Canvas;
use crate::ui::keys::{Action, Context};
use crate::ui::model::Model;
use crate::ui::widgets::{Field, below, boxes, line_at, padded, wrap};

pub const CONTEXTS: &[Context] = &[Context::Dialog];

pub struct TextBox {
    title: String,
    pub field: Field,
    pub error: String,
}

impl TextBox {
    pub fn line(title: String, text: &str) -> TextBox {
        TextBox { title, field: Field::new("").with_text(text), error: String::new() }
    }

    pub fn lines(title: String, text: &str) -> TextBox {
        TextBox { title, field: Field::new("").multiline().with_text(text), error: String::new() }
    }

    pub fn draw(&self, canvas: &mut Canvas, model: &Model) {
        let theme = model.theme();
        let hint = |action, word| model.keymap().footer(CONTEXTS, &[(action, word)]);
        let close = hint(Action::Close, "close");
        let footer = if self.field.is_multiline() {
            format!("{} · alt-enter new line · {close}", hint(Action::Accept, "done"))
        } else {
            format!("{} · {close}", hint(Action::Accept, "save"))
        };
        let error = wrap(&self.error, boxes::dialog_text_width(model));
        let inside = boxes::dialog(canvas, model, &self.title, &footer, 1 + error.len());
        self.field.draw(canvas, theme, line_at(inside, 0), true);
        canvas.paragraph(padded(below(inside, 1)), error, theme.base.patch(theme.failed));
    }
}
