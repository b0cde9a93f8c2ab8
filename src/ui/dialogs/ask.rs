//! The dialogs that ask for one text.

use super::Dialog;
use super::text_box::{self, TextBox};
use crate::base::text::printable;
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Arrangement, Effect, Effects};
use crate::ui::ids::SessionKey;
use crate::ui::keys::{Action, Context};
use crate::ui::layout::Content;
use crate::ui::model::{Model, Session};
use crate::ui::operations;
use crate::ui::request::Call;

const MAX_TAB_NAME: usize = 64;

/// The text goes to the pane's `on_answer`.
pub fn for_pane(asker: Content, title: String, text: &str) -> Effect {
    let answer = move |text: &str, _: &Model| vec![Effect::Answer(asker.clone(), text.into())];
    open(TextBox::lines(title, text), answer)
}

/// It begins with `name`. `error` says why that was refused, or is empty.
pub fn session_name(session: &Session, name: &str, error: String) -> Effect {
    let key = session.key.clone();
    let rename = move |name: &str, _: &Model| {
        let call = Call::Rename { session: key.id.clone(), name: name.trim().into() };
        vec![Effect::call(&key.host, call)]
    };
    let mut text_box = TextBox::line(format!("Rename {}", session.name), name);
    text_box.error = error;
    open(text_box, rename)
}

pub fn tab_name(model: &Model) -> Effect {
    let layout = &model.workspace.layout;
    let rename = |name: &str, _: &Model| {
        vec![Effect::Arrange(Arrangement::NameTab(printable(name.trim(), MAX_TAB_NAME)))]
    };
    open(TextBox::line(format!("Name tab {}", layout.current + 1), &layout.tab().name), rename)
}

/// Queues one prompt for all of `sessions`, and waits for no outcome. A refused prompt is offered
/// again, but only if all of them refused it.
pub fn prompt(model: &Model, sessions: Vec<SessionKey>) -> Effects {
    let draft = sessions.first().and_then(|first| model.drafts.get(first));
    let draft = draft.filter(|_| sessions.iter().all(|key| model.drafts.get(key) == draft));
    let mut effects = Vec::new();
    if draft.is_some() {
        effects.extend(sessions.iter().cloned().map(Effect::DropDraft));
    }
    let title = format!("Prompt {}", model.sessions.names(&sessions));
    let queue = move |text: &str, model: &Model| {
        let unmark = model.selection.marked.iter().cloned().map(Effect::Unmark);
        let prompts =
            sessions.iter().flat_map(|key| operations::prompt(model, key, text.into(), true));
        unmark.chain(prompts).collect()
    };
    effects.push(open(TextBox::lines(title, draft.map_or("", String::as_str)), queue));
    effects
}

/// `accept` is given the text, once the dialog has closed.
fn open(text_box: TextBox, accept: impl Fn(&str, &Model) -> Effects + 'static) -> Effect {
    Effect::open(Asking { text_box, accept: Box::new(accept) })
}

type Accept = dyn Fn(&str, &Model) -> Effects;

struct Asking {
    text_box: TextBox,
    accept: Box<Accept>,
}

impl Component for Asking {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        text_box::CONTEXTS
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        (action == Action::Accept).then(|| {
            let mut effects = vec![Effect::CloseDialog];
            effects.extend((self.accept)(&self.text_box.field.text, model));
            effects
        })
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        self.text_box.field.edit(key);
        Vec::new()
    }
}

impl Dialog for Asking {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        self.text_box.draw(canvas, model);
    }

    fn holds_typing(&self) -> bool {
        true
    }
}
