//! Asks for a session's new name.

use super::Dialog;
use super::text_box::{self, TextBox};
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::SessionKey;
use crate::ui::keys::{Action, Context};
use crate::ui::model::{Model, Session};
use crate::ui::request::Call;

pub struct RenameDialog {
    session: SessionKey,
    text_box: TextBox,
}

impl RenameDialog {
    pub fn new(session: &Session) -> RenameDialog {
        let text_box = TextBox::line(format!("Rename {}", session.name), &session.name);
        RenameDialog { session: session.key.clone(), text_box }
    }

    /// Shows a name that was refused, and why.
    pub fn again(session: &Session, name: &str, error: String) -> RenameDialog {
        let mut dialog = RenameDialog::new(session);
        dialog.text_box.field.set(name);
        dialog.text_box.error = error;
        dialog
    }

    fn accept(&self) -> Effects {
        let name = self.text_box.field.text.trim().into();
        let call = Call::Rename { session: self.session.id.clone(), name };
        vec![Effect::CloseDialog, Effect::call(&self.session.host, call)]
    }
}

impl Component for RenameDialog {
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

impl Dialog for RenameDialog {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        self.text_box.draw(canvas, model);
    }

    fn holds_typing(&self) -> bool {
        true
    }
}
