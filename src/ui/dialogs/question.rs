//! Asks for a text on behalf of a pane.

use super::Dialog;
use super::text_box::{self, TextBox};
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::keys::{Action, Context};
use crate::ui::layout::Content;
use crate::ui::model::Model;

pub struct Question {
    asker: Content,
    text_box: TextBox,
}

impl Question {
    pub fn new(asker: Content, title: String, text: &str) -> Question {
        Question { asker, text_box: TextBox::lines(title, text) }
    }

    fn accept(&self) -> Effects {
        let text = self.text_box.field.text.clone();
        vec![Effect::CloseDialog, Effect::Answer(self.asker.clone(), text)]
    }
}

impl Component for Question {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        text_box::CONTEXTS
    }

    fn on_action(&mut self, action: Action, _: &Model) -> Option<Effects> {
        (action == Action::Accept).then(|| self.accept())
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        self.text_box.field.edit(key);
        Vec::new()
    }
}

impl Dialog for Question {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        self.text_box.draw(canvas, model);
    }

    fn holds_typing(&self) -> bool {
        true
    }
}
