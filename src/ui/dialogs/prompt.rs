//! Queues one prompt for one or more sessions, without going there.

use super::Dialog;
use super::text_box::{self, TextBox};
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::SessionKey;
use crate::ui::keys::{Action, Context};
use crate::ui::model::Model;
use crate::ui::operations;

pub struct PromptDialog {
    sessions: Vec<SessionKey>,
    text_box: TextBox,
}

impl PromptDialog {
    /// A refused prompt is offered again, but only if all of `sessions` refused it.
    pub fn open(model: &Model, sessions: Vec<SessionKey>) -> Effects {
        let draft = sessions.first().and_then(|first| model.drafts.get(first));
        let draft = draft.filter(|_| sessions.iter().all(|key| model.drafts.get(key) == draft));
        let mut effects = Vec::new();
        if draft.is_some() {
            effects.extend(sessions.iter().cloned().map(Effect::DropDraft));
        }
        let title = format!("Prompt {}", model.sessions.names(&sessions));
        let text_box = TextBox::lines(title, draft.map_or("", String::as_str));
        effects.push(Effect::open(PromptDialog { sessions, text_box }));
        effects
    }

    /// The dialog does not wait for the outcomes, of which there may be several.
    fn accept(&self, model: &Model) -> Effects {
        let mut effects = vec![Effect::CloseDialog];
        effects.extend(model.selection.marked.iter().cloned().map(Effect::Unmark));
        for key in &self.sessions {
            effects.extend(operations::prompt(model, key, self.text_box.field.text.clone(), true));
        }
        effects
    }
}

impl Component for PromptDialog {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        text_box::CONTEXTS
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        (action == Action::Accept).then(|| self.accept(model))
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        self.text_box.field.edit(key);
        Vec::new()
    }
}

impl Dialog for PromptDialog {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        self.text_box.draw(canvas, model);
    }

    fn holds_typing(&self) -> bool {
        true
    }
}
