//! Searches past conversations, and resumes or reads one.

use ratatui::layout::Rect;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{AgentPicker, Dialog};
use crate::api;
use crate::base::text::printable;
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::{HostId, Reading, SessionKey};
use crate::ui::keys::{Action, Context};
use crate::ui::layout::Place;
use crate::ui::message::Reply;
use crate::ui::model::{Model, Session};
use crate::ui::operations;
use crate::ui::request::Call;
use crate::ui::widgets::{
    Choice, Picker, below, boxes, last_part, line_at, markdown, padded, wrap,
};

const TITLE: &str = "Past conversations";
const CONSENT: &str = "The conversations of your sessions are kept here, for search and for \
                       handing over. Also keep those that you begin elsewhere, in any supported \
                       tool? The copies stay on this machine, and only you can read them.";
const MAX_FOUND: u32 = 200;
const ROWS: usize = 30;
/// The list gets one row in this many, and the preview the rest.
const LIST_SHARE: u16 = 3;
/// Before a match, the title gets one column in this many.
const TITLE_SHARE: usize = 3;
/// Likewise for the words that lead up to the match.
const LEAD_SHARE: usize = 5;
/// In less, the matching words take the place of the folder, agent and age.
const WIDTH_FOR_NOTE: usize = 70;

pub struct Conversations {
    host: HostId,
    /// Of conversations' ids.
    picker: Picker<String>,
    /// What `preview` is of, or will be once it has come.
    previewed: Option<api::PreviewRequest>,
    preview: String,
    /// The user has not yet said whether conversations from elsewhere are captured.
    asks_consent: bool,
}

impl Conversations {
    pub fn open(model: &Model) -> Effects {
        let dialog = Conversations {
            host: model.current_host(),
            picker: Picker::new("words that were said"),
            previewed: None,
            preview: String::new(),
            asks_consent: false,
        };
        let search = dialog.search(None);
        vec![Effect::open(dialog), search]
    }

    fn search(&self, capture_outside: Option<bool>) -> Effect {
        let request = api::SearchRequest {
            query: self.picker.query.text.clone(),
            limit: MAX_FOUND,
            capture_outside,
            wait: capture_outside == Some(true),
            project: String::new(),
            snippets: true,
            ..Default::default()
        };
        Effect::call(&self.host, Call::SearchConversations(request))
    }

    /// Asks for the preview of the selected conversation, unless that has been done.
    fn follow_selection(&mut self) -> Effects {
        let wanted = self.picker.chosen().map(|id| api::PreviewRequest {
            conversation: id.clone(),
            query: self.picker.query.text.clone(),
            last_reply: false,
        });
        if self.previewed == wanted {
            return Vec::new();
        }
        self.previewed.clone_from(&wanted);
        self.preview.clear();
        let Some(request) = wanted else { return Vec::new() };
        vec![Effect::call(&self.host, Call::PreviewConversation(request))]
    }

    fn list(&mut self, found: &api::ConversationList, model: &Model) -> Effects {
        let choice = |conversation: &api::Conversation| {
            let (age, _) = api::age(conversation.updated, model.now.millis);
            let note = format!("{} · {} · {age}", last_part(&conversation.dir), conversation.tool);
            let is_open = self.session_of(&conversation.id, model).is_some();
            let note = if is_open { format!("open · {note}") } else { note };
            let width = boxes::dialog_text_width(model);
            let gives_way = conversation.snippet.is_some() && width < WIDTH_FOR_NOTE;
            let note = if gives_way { String::new() } else { note };
            let (label, hits) = label(conversation, width.saturating_sub(note.width()));
            Choice { hits, ..Choice::new(label, note, conversation.id.clone()) }
        };
        self.picker.shown = found.conversations.iter().map(choice).collect();
        self.asks_consent = found.captures_outside.is_none();
        self.follow_selection()
    }

    /// The session that has this conversation open.
    fn session_of<'a>(&self, id: &str, model: &'a Model) -> Option<&'a Session> {
        let mut running = model.sessions.iter().filter(|it| !it.has_ended());
        running.find(|it| it.key.host == self.host && it.conversation_id == id)
    }

    fn read(&self, model: &Model) -> Effects {
        let Some(id) = self.picker.chosen() else { return Vec::new() };
        let reading = match self.session_of(id, model) {
            Some(session) => Reading::Session(session.key.clone()),
            None => Reading::Past(SessionKey::new(&self.host, id.as_str())),
        };
        // The words of a query need not stand together.
        let word =
            self.picker.query.text.split(|c: char| !c.is_alphanumeric()).max_by_key(|it| it.len());
        vec![Effect::CloseDialog, Effect::Read(reading, word.unwrap_or_default().to_lowercase())]
    }

    fn resume(&self, model: &Model) -> Effects {
        let Some(id) = self.picker.chosen() else { return Vec::new() };
        if let Some(session) = self.session_of(id, model) {
            return vec![Effect::CloseDialog, Effect::Choose(session.key.clone())];
        }
        let request = api::CreateRequest { resume: id.clone(), ..Default::default() };
        vec![Effect::CloseDialog, operations::create(model, &self.host, request, Place::Here)]
    }

    fn draw_consent(&self, canvas: &mut Canvas, model: &Model) {
        let words = [(Action::Yes, "yes"), (Action::No, "only my sessions")];
        let footer = model.keymap().footer(self.contexts(model), &words);
        let question = wrap(CONSENT, boxes::dialog_text_width(model));
        let inside = boxes::dialog(canvas, model, TITLE, &footer, question.len());
        canvas.paragraph(padded(inside), question, model.theme().base);
    }
}

/// Its title, and the matching words in context. Returns the graphemes that match too.
fn label(conversation: &api::Conversation, width: usize) -> (String, Vec<u32>) {
    let Some(snippet) = &conversation.snippet else {
        return (conversation.title.clone(), Vec::new());
    };
    let title = printable(&conversation.title, width / TITLE_SHARE);
    let room = width / LEAD_SHARE;
    let mut label = format!("{title}{} · ", if title == conversation.title { "" } else { "…" });
    let mut hits = Vec::new();
    for (index, (part, is_match)) in snippet.parts().into_iter().enumerate() {
        let before = label.graphemes(true).count() as u32;
        // The first match must not be pushed out of sight.
        let excess = if index == 0 { part.graphemes(true).count().saturating_sub(room) } else { 0 };
        if excess > 0 {
            label.push('…');
        }
        label.extend(part.graphemes(true).skip(excess));
        if is_match {
            hits.extend(before..label.graphemes(true).count() as u32);
        }
    }
    (label, hits)
}

impl Component for Conversations {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        if self.asks_consent {
            &[Context::Confirm, Context::Dialog]
        } else {
            &[Context::Conversations, Context::Picker, Context::Dialog]
        }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        match action {
            Action::Yes | Action::No => {
                self.asks_consent = false;
                Some(vec![self.search(Some(action == Action::Yes))])
            }
            _ if self.asks_consent => None,
            Action::Accept => Some(self.resume(model)),
            Action::Read => Some(self.read(model)),
            Action::OtherAgent => {
                Some(AgentPicker::for_resume(&self.host, self.picker.chosen()?.clone()))
            }
            _ => {
                self.picker.steer(action)?;
                Some(self.follow_selection())
            }
        }
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if self.asks_consent || !self.picker.edit(key) {
            return Vec::new();
        }
        let mut effects = vec![self.search(None)];
        effects.extend(self.follow_selection());
        effects
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, model: &Model) -> Option<Effects> {
        match reply {
            _ if *host != self.host => None,
            Reply::Conversations { query, outcome } if *query == self.picker.query.text => {
                Some(match outcome {
                    Ok(found) => self.list(found, model),
                    Err(failure) => vec![Effect::complain(&failure.message)],
                })
            }
            Reply::ConversationPreview(request, outcome)
                if self.previewed.as_ref() == Some(request) =>
            {
                self.preview = match outcome {
                    Ok(preview) => preview.text.clone(),
                    Err(failure) => failure.message.clone(),
                };
                Some(Vec::new())
            }
            _ => None,
        }
    }
}

impl Dialog for Conversations {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        if self.asks_consent {
            return self.draw_consent(canvas, model);
        }
        let theme = model.theme();
        let is_open = self.picker.chosen().is_some_and(|id| self.session_of(id, model).is_some());
        let words = [
            (Action::Accept, if is_open { "go there" } else { "resume" }),
            (Action::Read, "read"),
            (Action::OtherAgent, "with another agent"),
            (Action::Close, "close"),
        ];
        let footer = model.keymap().footer(self.contexts(model), &words);
        let inside = boxes::dialog(canvas, model, TITLE, &footer, ROWS);
        let height = (inside.height / LIST_SHARE + 1).min(inside.height);
        self.picker.draw(canvas, theme, Rect { height, ..inside }, true, "nothing found");
        canvas.fill(line_at(inside, height), "╌", theme.rule());
        let preview = markdown::render(&self.preview, boxes::dialog_text_width(model), theme);
        canvas.paragraph(padded(below(inside, height + 1)), preview, theme.base);
    }

    fn on_click(&mut self, index: usize, model: &Model) -> Effects {
        self.picker.selected = index;
        self.resume(model)
    }
}
