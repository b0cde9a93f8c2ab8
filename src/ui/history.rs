//! Past conversations, moving one to another agent, and handoffs.

use super::app::App;
use super::dialog::{Dialog, Pick};
use super::fuzzy::{Choice, Picker};
use super::panes::Place;
use crate::api;
use crate::base::clock;
use crate::terminal::input::Key;

const MAX_FOUND: u32 = 200;

#[derive(Default)]
pub struct Search {
    /// Of conversations' ids.
    pub picker: Picker<String>,
    /// The conversation and query that were last asked about, and the answer.
    pub preview: ((String, String), String),
    /// The user has not yet said whether conversations from elsewhere are captured.
    pub asks_consent: bool,
}

pub struct Preview {
    pub request: api::HandoffRequest,
    pub text: String,
    pub top: usize,
}

impl App {
    pub fn open_history(&mut self) {
        self.dialog = Some(Dialog::History(Box::default()));
        self.search(String::new(), None);
    }

    fn search(&self, query: String, capture_outside: Option<bool>) {
        let request = api::SearchRequest {
            query: query.clone(),
            limit: MAX_FOUND,
            capture_outside,
            wait: capture_outside == Some(true),
            project: String::new(),
        };
        self.call(
            |mut link| async move { link.client.search_conversations(request).await },
            move |app, outcome| {
                let found = match outcome {
                    Ok(found) => found.into_inner(),
                    Err(problem) => return app.complain(problem),
                };
                let note = |found: &api::Conversation| {
                    format!(
                        "{} · {} · {}",
                        found.dir.rsplit('/').next().unwrap_or_default(),
                        found.tool,
                        api::age(found.updated, clock::now()).0
                    )
                };
                if let Some(Dialog::History(search)) = &mut app.dialog
                    && search.picker.query.text == query
                {
                    search.picker.shown = found
                        .conversations
                        .iter()
                        .map(|found| Choice::new(&found.title, note(found), found.id.clone()))
                        .collect();
                    search.asks_consent = found.captures_outside.is_none();
                    app.preview_conversation();
                }
            },
        );
    }

    fn preview_conversation(&mut self) {
        let Some(Dialog::History(search)) = &mut self.dialog else { return };
        let wanted =
            (search.picker.chosen().cloned().unwrap_or_default(), search.picker.query.text.clone());
        if search.preview.0 != wanted {
            search.preview = (wanted.clone(), String::new());
            let request = api::PreviewRequest {
                conversation: wanted.0.clone(),
                query: wanted.1.clone(),
                last_reply: false,
            };
            self.call(
                |mut link| async move { link.client.preview_conversation(request).await },
                move |app, outcome| {
                    if let (Some(Dialog::History(search)), Ok(preview)) = (&mut app.dialog, outcome)
                        && search.preview.0 == wanted
                    {
                        search.preview.1 = preview.into_inner().text;
                    }
                },
            );
        }
    }

    pub fn history_key(&mut self, mut search: Box<Search>, key: &Key, name: &str) {
        let request = search
            .picker
            .chosen()
            .map(|id| api::CreateRequest { resume: id.clone(), ..Default::default() });
        match (name, request) {
            ("y" | "n", _) if std::mem::take(&mut search.asks_consent) => {
                self.search(String::new(), Some(name == "y"))
            }
            _ if search.asks_consent => {}
            ("enter", Some(request)) => return self.create(request, Place::Here, App::report),
            ("tab", Some(request)) => return self.ask_which_agent("Continue with", request),
            _ if search.picker.key(key) => self.search(search.picker.query.text.clone(), None),
            _ => {}
        }
        self.dialog = Some(Dialog::History(search));
        self.preview_conversation();
    }

    pub fn ask_which_agent(&mut self, title: &'static str, request: api::CreateRequest) {
        self.call(
            |mut link| async move { link.client.get_choices(link.caller).await },
            move |app, outcome| {
                let agents = outcome
                    .map(|choices| choices.into_inner().agents)
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|agent| agent.installed && agent.name != "shell");
                let choice = |agent: api::Agent| {
                    Choice::new(
                        &agent.name,
                        agent.title,
                        Pick::Create(
                            api::CreateRequest { agent: agent.name.clone(), ..request.clone() }
                                .into(),
                        ),
                    )
                };
                app.pick(title, agents.map(choice).collect());
            },
        );
    }

    /// Shows what a handoff would write.
    pub fn preview_handoff(&mut self, request: api::HandoffRequest) {
        let asked = api::HandoffRequest {
            preview: true,
            caller: Some(self.link.connection.caller.clone()),
            ..request
        };
        let request = asked.clone();
        self.call(
            |mut link| async move { link.client.hand_off(asked).await },
            |app, outcome| {
                let draft = match outcome {
                    Ok(draft) => draft.into_inner(),
                    Err(problem) => return app.complain(problem),
                };
                let warnings: String =
                    draft.warnings.iter().map(|warning| format!("- **{warning}**\n")).collect();
                let names: Vec<&str> = draft
                    .files
                    .keys()
                    .map(String::as_str)
                    .filter(|name| !name.starts_with('.'))
                    .collect();
                let text = format!(
                    "{warnings}\nFiles: {}\n\n{}",
                    names.join(", "),
                    String::from_utf8_lossy(
                        draft.files.get("HANDOFF.md").map_or(&[][..], Vec::as_slice)
                    )
                );
                app.dialog = Some(Dialog::Handoff(Box::new(Preview { request, text, top: 0 })));
            },
        );
    }

    pub fn handoff_key(&mut self, mut preview: Box<Preview>, name: &str) {
        match name {
            "w" | "c" => {
                let request =
                    api::HandoffRequest { preview: false, commit: name == "c", ..preview.request };
                let verb = if request.commit { "committed" } else { "wrote" };
                let written = move |files: tonic::Response<api::Files>| {
                    files.map(|files| api::Outcome { message: format!("{verb} {}", files.dir) })
                };
                return self.slow_call(
                    "handing off".into(),
                    |mut link| async move { link.client.hand_off(request).await.map(written) },
                    App::tell_outcome,
                );
            }
            "t" => {
                return self.preview_handoff(api::HandoffRequest {
                    transcript: !preview.request.transcript,
                    ..preview.request
                });
            }
            _ => {}
        }
        let (page, lines) =
            (super::view::dialog_rows(self), super::view::handoff_lines(self, &preview).len());
        let top = match name {
            "down" | "j" => preview.top + 3,
            "up" | "k" => preview.top.saturating_sub(3),
            "pagedown" | "space" => preview.top + page,
            "pageup" => preview.top.saturating_sub(page),
            "end" => lines,
            "home" => 0,
            _ => preview.top,
        };
        preview.top = top.min(lines.saturating_sub(page));
        self.dialog = Some(Dialog::Handoff(preview));
    }
}
