//! The conversation pane: what was said and done in a session or a past conversation. It holds only
//! the pages around what shows, so a conversation of any size opens at once.

mod document;
mod goal;
mod keys;
mod loading;
mod mouse;
mod secrets;
mod text;
mod view;
mod viewport;

use ratatui::layout::Rect;

use super::{Focus, Gesture, Pane};
use crate::api;
use crate::terminal::input::{Key, Mouse};
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::{HostId, Reading};
use crate::ui::keys::{Action, Context};
use crate::ui::layout::body;
use crate::ui::message::{Outcome, Reply};
use crate::ui::model::Model;
use crate::ui::request::Watch;
use crate::ui::widgets::{Field, below, padded};
use goal::{Goal, Phrase};
use mouse::Drag;
use secrets::Secrets;
use text::Look;
use viewport::Viewport;

pub struct ConversationPane {
    reading: Reading,
    viewport: Viewport,
    /// The end of the conversation, as the server last sent it.
    last_page: Option<Outcome<api::ConversationPage>>,
    /// The page that is awaited.
    asked: Option<api::PageRequest>,
    /// A page could not be read. None is asked for until there is a key or a new last page.
    is_stalled: bool,
    /// The last answer, which is to be copied when it comes.
    asked_answer: Option<api::PreviewRequest>,
    /// Where the cursor is to go, once that has been loaded.
    goal: Option<Goal>,
    /// The search that is being typed.
    search: Option<Field>,
    phrase: Option<Phrase>,
    drag: Option<Drag>,
    secrets: Secrets,
}

impl ConversationPane {
    pub fn new(reading: Reading) -> ConversationPane {
        ConversationPane {
            reading,
            viewport: Viewport::new(),
            last_page: None,
            asked: None,
            is_stalled: false,
            asked_answer: None,
            goal: None,
            search: None,
            phrase: None,
            drag: None,
            secrets: Secrets::default(),
        }
    }

    /// Of the conversation itself.
    fn text_area(&self, area: Rect) -> Rect {
        padded(below(body(area), self.secrets.line().is_some().into()))
    }
}

impl Component for ConversationPane {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        if self.search.is_some() { &[Context::Search] } else { &[Context::Conversation] }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        let session = self.reading.session().and_then(|key| model.sessions.get(key));
        // Some agents write the error down as if the model had said it.
        if action == Action::CopyAnswer && session.is_some_and(|it| it.has_failed_turn()) {
            return Some(vec![Effect::say("the last turn failed, so it has no answer")]);
        }
        self.act(action)
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if let Some(search) = &mut self.search {
            search.edit(key);
        }
        Vec::new()
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, _: &Model) -> Option<Effects> {
        match reply {
            _ if host != self.reading.host() => None,
            Reply::LastPage { conversation, outcome } if conversation == self.reading.name() => {
                self.on_last_page(outcome);
                Some(Vec::new())
            }
            Reply::Page(request, outcome) if self.asked.as_ref() == Some(request) => {
                Some(self.on_page(request, outcome))
            }
            Reply::Secrets(id, outcome) => self.secrets.take(id, outcome).map(|()| Vec::new()),
            Reply::ConversationPreview(request, outcome) => {
                self.asked_answer.take_if(|asked| asked == request)?;
                Some(match outcome {
                    Ok(answer) => keys::copy("the last answer", &answer.text),
                    Err(failure) => vec![Effect::complain(&failure.message)],
                })
            }
            _ => None,
        }
    }
}

impl Pane for ConversationPane {
    fn draw(&self, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
        view::draw(self, canvas, area, focus, model);
    }

    fn refresh(&mut self, area: Rect, model: &Model) -> Effects {
        let inside = self.text_area(area);
        let look = Look { width: inside.width.into(), theme: model.theme().clone() };
        self.viewport.fit(inside.height, look);
        let mut effects = self.load_more();
        if let Some(conversation) = self.conversation().cloned() {
            let session = self.reading.session().and_then(|key| model.sessions.get(key));
            let is_growing = session.is_some_and(|session| session.state() == api::State::Working);
            effects.extend(self.secrets.follow(self.reading.host(), &conversation, is_growing));
        }
        effects
    }

    fn watch(&self) -> Option<(HostId, Watch)> {
        Some((self.reading.host().clone(), Watch::Conversation(self.reading.name().into())))
    }

    fn on_mouse(&mut self, gesture: Gesture, mouse: Mouse, area: Rect, _: &Model) -> Effects {
        self.point(gesture, mouse, self.text_area(area))
    }

    /// The text is one to search for.
    fn on_answer(&mut self, text: String, _: &Model) -> Effects {
        self.search_for(&text);
        Vec::new()
    }

    fn bar_field(&self) -> Option<&Field> {
        self.search.as_ref()
    }
}
