//! Asks for the message of a commit that a merge needs.

use super::Dialog;
use super::text_box::{self, TextBox};
use crate::base::text::counted;
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::SessionKey;
use crate::ui::keys::{Action, Context};
use crate::ui::merging::{self, Attempt};
use crate::ui::model::{Model, Session};

#[derive(Clone, Copy)]
pub enum Purpose {
    Squash,
    /// Of this many files.
    CommitFirst(u64),
}

pub struct MessageDialog {
    session: SessionKey,
    purpose: Purpose,
    attempt: Attempt,
    text_box: TextBox,
}

impl MessageDialog {
    pub fn new(session: &Session, purpose: Purpose, attempt: Attempt) -> MessageDialog {
        let text_box = match purpose {
            Purpose::Squash => {
                let title = session.standing.as_ref().map_or("", |standing| &standing.title);
                TextBox::lines("Squash into one commit, as".into(), title)
            }
            Purpose::CommitFirst(files) => {
                let title = format!("Commit {} first, as", counted(files, "file"));
                TextBox::lines(title, attempt.squash.as_deref().unwrap_or_default())
            }
        };
        MessageDialog { session: session.key.clone(), purpose, attempt, text_box }
    }

    fn accept(&mut self, model: &Model) -> Effects {
        let Some(session) = model.sessions.get(&self.session) else {
            return vec![Effect::CloseDialog, Effect::say("that session was removed")];
        };
        let message = self.text_box.field.text.trim();
        if message.is_empty() {
            self.text_box.error = "A commit needs a message.".into();
            return Vec::new();
        }
        let mut attempt = Attempt { asked: model.now.instant, ..self.attempt.clone() };
        match self.purpose {
            Purpose::Squash => attempt.squash = Some(message.into()),
            Purpose::CommitFirst(_) => attempt.commit = Some(message.into()),
        }
        vec![Effect::CloseDialog, merging::merge(session, attempt)]
    }
}

impl Component for MessageDialog {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        text_box::CONTEXTS
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        (action == Action::Accept).then(|| self.accept(model))
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if self.text_box.field.edit(key) {
            self.text_box.error.clear();
        }
        Vec::new()
    }
}

impl Dialog for MessageDialog {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        self.text_box.draw(canvas, model);
    }

    fn holds_typing(&self) -> bool {
        true
    }
}
