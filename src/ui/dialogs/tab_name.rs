//! Asks for the name of the current tab.

use super::Dialog;
use super::text_box::{self, TextBox};
use crate::base::text::printable;
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Arrangement, Effect, Effects};
use crate::ui::keys::{Action, Context};
use crate::ui::model::Model;

const MAX_NAME: usize = 64;

pub struct TabName(TextBox);

impl TabName {
    pub fn new(model: &Model) -> TabName {
        let layout = &model.workspace.layout;
        TabName(TextBox::line(format!("Name tab {}", layout.current + 1), &layout.tab().name))
    }
}

impl Component for TabName {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        text_box::CONTEXTS
    }

    fn on_action(&mut self, action: Action, _: &Model) -> Option<Effects> {
        let name = printable(self.0.field.text.trim(), MAX_NAME);
        let effects = vec![Effect::CloseDialog, Effect::Arrange(Arrangement::NameTab(name))];
        (action == Action::Accept).then_some(effects)
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        self.0.field.edit(key);
        Vec::new()
    }
}

impl Dialog for TabName {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        self.0.draw(canvas, model);
    }

    fn holds_typing(&self) -> bool {
        true
    }
}
