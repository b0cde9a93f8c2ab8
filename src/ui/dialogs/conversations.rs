//! Searches the past conversations of all hosts, and resumes or reads one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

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
    /// Each host's latest answer to the query. A slow host holds up no other.
    found: BTreeMap<HostId, Vec<api::Conversation>>,
    /// Each key holds the id of a conversation.
    picker: Picker<SessionKey>,
    /// What `preview` is of, or will be once it has come.
    previewed: Option<(HostId, api::PreviewRequest)>,
    preview: String,
    /// The user has not yet said whether the main host captures conversations from elsewhere.
    asks_consent: bool,
}

impl Conversations {
    pub fn open(model: &Model) -> Effects {
        let dialog = Conversations {
            found: BTreeMap::new(),
            picker: Picker::new("words that were said"),
            previewed: None,
            preview: String::new(),
            asks_consent: false,
        };
        let mut effects = dialog.search_all(model);
        effects.insert(0, Effect::open(dialog));
        effects
    }

    fn search_all(&self, model: &Model) -> Effects {
        let hosts = model.hosts.iter().map(|(host, _)| host);
        let reachable = hosts.filter(|host| model.hosts.refusal(host).is_none());
        reachable.map(|host| self.search(host, None)).collect()
    }

    fn search(&self, host: &HostId, capture_outside: Option<bool>) -> Effect {
        let request = api::SearchRequest {
            query: self.picker.query.text.clone(),
            limit: MAX_FOUND,
            capture_outside,
            wait: capture_outside == Some(true),
            project: String::new(),
            snippets: true,
            ..Default::default()
        };
        Effect::call(host, Call::SearchConversations(request))
    }

    /// Asks for the preview of the selected conversation, unless that has been done.
    fn follow_selection(&mut self) -> Effects {
        let wanted = self.picker.chosen().map(|key| {
            let conversation = key.id.to_string();
            let query = self.picker.query.text.clone();
            (key.host.clone(), api::PreviewRequest { conversation, query, last_reply: false })
        });
        if self.previewed == wanted {
            return Vec::new();
        }
        self.previewed.clone_from(&wanted);
        self.preview.clear();
        let Some((host, request)) = wanted else { return Vec::new() };
        vec![Effect::call(&host, Call::PreviewConversation(request))]
    }

    fn take_list(&mut self, host: &HostId, list: &api::ConversationList, model: &Model) -> Effects {
        if *host == HostId::Main {
            self.asks_consent = list.captures_outside.is_none();
        }
        // An answer that comes late must not move the selection to another conversation.
        let chosen = self.picker.chosen().cloned().filter(|_| !self.found.is_empty());
        self.found.insert(host.clone(), list.conversations.clone());
        let mut all = Vec::new();
        for (host, conversations) in &self.found {
            all.extend(conversations.iter().map(|conversation| (host, conversation)));
        }
        if self.found.len() > 1 {
            all.sort_by_key(|(_, conversation)| Reverse(conversation.updated));
        }
        self.picker.shown = all.into_iter().map(|(host, it)| choice(host, it, model)).collect();
        let is_chosen = |choice: &Choice<SessionKey>| Some(&choice.value) == chosen.as_ref();
        self.picker.selected = self.picker.shown.iter().position(is_chosen).unwrap_or(0);
        self.follow_selection()
    }

    fn read(&self, model: &Model) -> Effects {
        let Some(key) = self.picker.chosen() else { return Vec::new() };
        let reading = match session_of(key, model) {
            Some(session) => Reading::Session(session.key.clone()),
            None => Reading::Past(key.clone()),
        };
        // The words of a query need not stand together.
        let word =
            self.picker.query.text.split(|c: char| !c.is_alphanumeric()).max_by_key(|it| it.len());
        vec![Effect::CloseDialog, Effect::Read(reading, word.unwrap_or_default().to_lowercase())]
    }

    fn resume(&self, model: &Model) -> Effects {
        let Some(key) = self.picker.chosen() else { return Vec::new() };
        if let Some(session) = session_of(key, model) {
            return vec![Effect::CloseDialog, Effect::Choose(session.key.clone())];
        }
        let request = api::CreateRequest { resume: key.id.to_string(), ..Default::default() };
        vec![Effect::CloseDialog, operations::create(model, &key.host, request, Place::Here)]
    }

    /// With the hosts whose conversations are not in the list.
    fn title(&self, model: &Model) -> String {
        let hosts = model.hosts.iter().map(|(host, _)| host);
        let away = hosts.filter(|host| model.hosts.refusal(host).is_some());
        match away.filter_map(HostId::name).collect::<Vec<_>>().join(", ").as_str() {
            "" => TITLE.into(),
            names => format!("{TITLE}, without {names}"),
        }
    }

    fn draw_consent(&self, canvas: &mut Canvas, model: &Model) {
        let words = [(Action::Yes, "yes"), (Action::No, "only my sessions")];
        let footer = model.keymap().footer(self.contexts(model), &words);
        let question = wrap(CONSENT, boxes::dialog_text_width(model));
        let inside = boxes::dialog(canvas, model, TITLE, &footer, question.len());
        canvas.paragraph(padded(inside), question, model.theme().base);
    }
}

/// The session that has this conversation open.
fn session_of<'a>(conversation: &SessionKey, model: &'a Model) -> Option<&'a Session> {
    let mut running = model.sessions.iter().filter(|it| !it.has_ended());
    running.find(|it| {
        it.key.host == conversation.host && it.conversation_id == conversation.id.as_str()
    })
}

fn choice(host: &HostId, conversation: &api::Conversation, model: &Model) -> Choice<SessionKey> {
    let key = SessionKey::new(host, conversation.id.as_str());
    let (age, _) = api::age(conversation.updated, model.now.millis);
    let folder = host.qualify(last_part(&conversation.dir));
    let note = format!("{folder} · {} · {age}", conversation.tool);
    let note = if session_of(&key, model).is_some() { format!("open · {note}") } else { note };
    let width = boxes::dialog_text_width(model);
    let gives_way = conversation.snippet.is_some() && width < WIDTH_FOR_NOTE;
    let note = if gives_way { host.name().unwrap_or_default().into() } else { note };
    let (label, hits) = label(conversation, width.saturating_sub(note.width()));
    Choice { hits, ..Choice::new(label, note, key) }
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
                Some(vec![self.search(&HostId::Main, Some(action == Action::Yes))])
            }
            _ if self.asks_consent => None,
            Action::Accept => Some(self.resume(model)),
            Action::Conversation => Some(self.read(model)),
            Action::OtherAgent => {
                let key = self.picker.chosen()?;
                Some(AgentPicker::for_resume(&key.host, key.id.to_string()))
            }
            _ => {
                self.picker.steer(action)?;
                Some(self.follow_selection())
            }
        }
    }

    fn on_text(&mut self, key: &Key, model: &Model) -> Effects {
        if self.asks_consent || !self.picker.edit(key) {
            return Vec::new();
        }
        self.found.clear();
        let mut effects = self.search_all(model);
        effects.extend(self.follow_selection());
        effects
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, model: &Model) -> Option<Effects> {
        match reply {
            Reply::Linked => Some(vec![self.search(host, None)]),
            Reply::Conversations { query, outcome } if *query == self.picker.query.text => {
                Some(match outcome {
                    Ok(found) => self.take_list(host, found, model),
                    Err(failure) => vec![Effect::complain(host.say(&failure.message))],
                })
            }
            Reply::ConversationPreview(request, outcome)
                if self.previewed.as_ref().is_some_and(|(of, it)| of == host && it == request) =>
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
        let is_open = self.picker.chosen().is_some_and(|key| session_of(key, model).is_some());
        let words = [
            (Action::Accept, if is_open { "go there" } else { "resume" }),
            (Action::Conversation, "read"),
            (Action::OtherAgent, "with another agent"),
            (Action::Close, "close"),
        ];
        let footer = model.keymap().footer(self.contexts(model), &words);
        let inside = boxes::dialog(canvas, model, &self.title(model), &footer, ROWS);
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
