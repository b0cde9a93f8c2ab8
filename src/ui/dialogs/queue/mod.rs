//! A session's queued prompts, to read, edit, reorder and cancel while the queue moves.

mod view;

use std::time::{Duration, Instant};

use super::Dialog;
use crate::api::{self, queue_change::Kind};
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::keys::{Action, Context};
use crate::ui::message::{Outcome, Reply};
use crate::ui::model::Model;
use crate::ui::operations;
use crate::ui::request::{Call, Watch};
use crate::ui::widgets::{Field, vertical_step};

const LIST_CONTEXTS: &[Context] = &[Context::Queue, Context::Dialog];
const EDITOR_CONTEXTS: &[Context] = &[Context::Dialog];
const PAGE: isize = 10;
/// When a delivery puts another prompt under the cursor, a key may still be meant for the last.
const SHIFT_REST: Duration = Duration::from_millis(500);

pub struct QueueDialog {
    session: SessionKey,
    /// `None` until the server has told.
    queue: Option<api::Queue>,
    cursor: usize,
    rests_until: Option<Instant>,
    editor: Option<Editor>,
    /// The prompt that was last cancelled here, which can be brought back.
    cancelled: Option<api::QueuedPrompt>,
    error: String,
}

struct Editor {
    /// The prompt that it changes. `None` for a new one.
    id: Option<String>,
    field: Field,
    /// It stays open until the server has the text.
    is_saving: bool,
}

impl Editor {
    fn new(id: Option<String>, text: &str) -> Editor {
        Editor { id, field: Field::new("").multiline().with_text(text), is_saving: false }
    }
}

impl QueueDialog {
    pub fn new(session: SessionKey) -> QueueDialog {
        QueueDialog {
            session,
            queue: None,
            cursor: 0,
            rests_until: None,
            editor: None,
            cancelled: None,
            error: String::new(),
        }
    }

    fn prompts(&self) -> &[api::QueuedPrompt] {
        self.queue.as_ref().map_or(&[], |queue| &queue.prompts)
    }

    fn selected(&self) -> Option<&api::QueuedPrompt> {
        self.prompts().get(self.cursor)
    }

    fn is_paused(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| !queue.paused.is_empty())
    }

    fn change(&self, kind: Kind) -> Effects {
        vec![Effect::call(&self.session.host, Call::ChangeQueue(self.session.id.clone(), kind))]
    }

    /// The cursor stays on its prompt, wherever that goes.
    fn take_queue(&mut self, queue: api::Queue, now: Instant) {
        let selected = self.selected().map(|prompt| prompt.id.clone());
        let place = queue.prompts.iter().position(|prompt| Some(&prompt.id) == selected.as_ref());
        let was_cancelled = self.cancelled.as_ref().map(|prompt| &prompt.id) == selected.as_ref();
        if selected.is_some() && place.is_none() && !was_cancelled {
            self.rests_until = Some(now + SHIFT_REST);
        }
        self.cursor = place.unwrap_or(self.cursor).min(queue.prompts.len().saturating_sub(1));
        if let Some(editor) = &mut self.editor
            && let Some(id) = &editor.id
            && !queue.prompts.iter().any(|prompt| prompt.id == *id && !prompt.sending)
        {
            editor.id = None;
            self.error = "That prompt has left the queue. Saving adds this as a new one.".into();
        }
        self.queue = Some(queue);
    }

    fn act_on_list(&mut self, action: Action, model: &Model) -> Option<Effects> {
        match action {
            Action::AddPrompt => self.editor = Some(Editor::new(None, "")),
            Action::PauseOrResume => return Some(self.change(Kind::Paused(!self.is_paused()))),
            Action::Undo => {
                let text = self.cancelled.take()?.text;
                return Some(operations::prompt(model, &self.session, text, true));
            }
            Action::Edit | Action::Accept | Action::Cancel | Action::MoveUp | Action::MoveDown => {
                let is_resting = self.rests_until.is_some_and(|until| model.now.instant < until);
                let prompt = self.selected().filter(|_| !is_resting)?.clone();
                return Some(self.act_on_prompt(action, prompt));
            }
            _ => {
                let cursor = self.cursor.saturating_add_signed(vertical_step(action, 1, PAGE)?);
                self.cursor = cursor.min(self.prompts().len().saturating_sub(1));
            }
        }
        Some(Vec::new())
    }

    fn act_on_prompt(&mut self, action: Action, prompt: api::QueuedPrompt) -> Effects {
        let id = prompt.id.clone();
        match action {
            _ if prompt.sending => self.error = "That prompt is being sent.".into(),
            Action::Cancel => {
                self.cancelled = Some(prompt);
                return self.change(Kind::Cancel(id));
            }
            Action::MoveUp | Action::MoveDown => {
                let steps = if action == Action::MoveUp { -1 } else { 1 };
                return self.change(Kind::Shift(api::PromptShift { id, steps }));
            }
            _ => self.editor = Some(Editor::new(Some(id), &prompt.text)),
        }
        Vec::new()
    }

    fn save(&mut self, model: &Model) -> Effects {
        let Some(editor) = self.editor.as_mut().filter(|editor| !editor.is_saving) else {
            return Vec::new();
        };
        editor.is_saving = true;
        let text = editor.field.text.clone();
        match editor.id.clone() {
            Some(id) => self.change(Kind::Edit(api::PromptEdit { id, text })),
            None => operations::prompt(model, &self.session, text, true),
        }
    }

    fn take_outcome_of_save(&mut self, outcome: &Outcome<()>) -> Option<()> {
        self.editor.as_mut().filter(|editor| editor.is_saving)?.is_saving = false;
        match outcome {
            Ok(()) => self.editor = None,
            Err(failure) if self.error.is_empty() => self.error.clone_from(&failure.message),
            Err(_) => {}
        }
        Some(())
    }
}

impl Component for QueueDialog {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        if self.editor.is_some() { EDITOR_CONTEXTS } else { LIST_CONTEXTS }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        self.error.clear();
        match action {
            _ if self.editor.is_none() => self.act_on_list(action, model),
            Action::Accept => Some(self.save(model)),
            Action::Close => self.editor.take().map(|_| Vec::new()),
            _ => None,
        }
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if let Some(editor) = self.editor.as_mut().filter(|editor| !editor.is_saving) {
            editor.field.edit(key);
        }
        Vec::new()
    }

    fn on_reply(&mut self, _: &HostId, reply: &Reply, model: &Model) -> Option<Effects> {
        match reply {
            Reply::Queue(key, outcome) if *key == self.session => match outcome {
                Ok(queue) => self.take_queue(queue.clone(), model.now.instant),
                Err(failure) => self.error.clone_from(&failure.message),
            },
            Reply::QueueChanged(key, Kind::Edit(_), outcome)
            | Reply::Prompted { session: key, outcome, .. }
                if *key == self.session =>
            {
                self.take_outcome_of_save(outcome)?;
            }
            Reply::QueueChanged(key, kind, Err(failure)) if *key == self.session => {
                self.cancelled.take_if(|_| matches!(kind, Kind::Cancel(_)));
                self.error.clone_from(&failure.message);
            }
            _ => return None,
        }
        Some(Vec::new())
    }
}

impl Dialog for QueueDialog {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        view::draw(self, canvas, model);
    }

    fn on_click(&mut self, index: usize, _: &Model) -> Effects {
        if self.editor.is_none() {
            self.cursor = index;
        }
        Vec::new()
    }

    fn holds_typing(&self) -> bool {
        self.editor.is_some()
    }

    /// The prompt that is being edited is held back meanwhile.
    fn watch(&self) -> Option<(HostId, Watch)> {
        let hold = self.editor.as_ref().and_then(|editor| editor.id.clone());
        Some((self.session.host.clone(), Watch::Queue { session: self.session.id.clone(), hold }))
    }
}
