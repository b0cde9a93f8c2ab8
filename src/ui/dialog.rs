//! The dialogs that float over the panes: pick one, type a text, confirm.

use super::action::{ACTIONS, Action};
use super::app::App;
use super::field::Field;
use super::fuzzy::{Choice, Picker, narrow};
use super::launcher::Launcher;
use super::layout::Content;
use super::panes::Place;
use crate::api::{self, State};
use crate::terminal::input::{Key, code};

pub enum Dialog {
    Pick { title: String, all: Vec<Choice<Pick>>, picker: Picker<Pick> },
    Ask { title: String, field: Field, purpose: Purpose, error: String },
    Confirm { question: String, action: Action, ids: Vec<String> },
    Launcher(Box<Launcher>),
    History(Box<super::history::Search>),
    Handoff(Box<super::history::Preview>),
}

#[derive(Clone)]
pub enum Pick {
    Session(String),
    Show(Content, Place),
    Launch(Place),
    Shell(Place),
    Action(Action),
    ActOn(Action, String),
    Create(Box<api::CreateRequest>),
}

#[derive(Clone)]
pub enum Purpose {
    Rename(String),
    Prompt(Vec<String>),
    /// On a place in a diff, which has this line.
    Comment(super::diff::Place, String),
    Commit(String),
    Handoff(String),
}

impl Dialog {
    pub fn ask(title: String, text: &str, purpose: Purpose) -> Dialog {
        Dialog::Ask {
            title,
            field: Field { multiline: !matches!(purpose, Purpose::Rename(_)), ..Field::new(text) },
            purpose,
            error: String::new(),
        }
    }

    /// A stray click must not close it.
    pub fn holds_typing(&self) -> bool {
        matches!(self, Dialog::Ask { .. } | Dialog::Launcher(_))
    }
}

impl App {
    pub fn pick(&mut self, title: &str, all: Vec<Choice<Pick>>) {
        self.dialog = Some(Dialog::Pick {
            title: title.into(),
            picker: Picker { shown: all.clone(), ..Picker::default() },
            all,
        });
    }

    fn session_choice(&self, session: &api::Session, value: Pick) -> Choice<Pick> {
        let label = [
            &format!("{:<2} {}", session.number, session.name),
            session.shown_agent(),
            &self.short(&session.dir),
            &session.branch,
        ]
        .join("  ");
        let state =
            if session.state() == State::Unknown { String::new() } else { session.state_label() };
        Choice::new(label, format!("{state} {}", self.settings.theme.badge(session).0), value)
    }

    pub fn open_switcher(&mut self) {
        let mut sessions = self.listed();
        sessions.sort_by_key(|session| {
            (Some(*session) == self.focused(), !self.recent.contains(&session.id))
        });
        let choices = sessions
            .iter()
            .map(|session| self.session_choice(session, Pick::Session(session.id.clone())))
            .collect();
        self.pick("Switch to", choices);
    }

    pub fn open_palette(&mut self, help: bool) {
        let keymap = &self.settings.keymap;
        let choices = ACTIONS
            .iter()
            .map(|(action, name, about)| {
                Choice::new(
                    format!("{about:24}{name}"),
                    keymap.chord(*action),
                    Pick::Action(*action),
                )
            })
            .collect();
        self.pick(
            &if help {
                format!("Keys · {} twice sends it on", keymap.prefix)
            } else {
                "Actions".into()
            },
            choices,
        );
    }

    pub fn open_menu(&mut self, id: String) {
        let offered = [
            Action::Prompt,
            Action::Handoff,
            Action::Rename,
            Action::Stop,
            Action::Restart,
            Action::RestartFresh,
            Action::Remove,
        ];
        let actions = ACTIONS.iter().filter(|(action, ..)| offered.contains(action));
        let choices = actions
            .map(|(action, _, about)| Choice::new(*about, "", Pick::ActOn(*action, id.clone())))
            .collect();
        self.pick(&self.names(&[id]), choices);
    }

    pub fn ask_whom_to_prompt(&mut self) {
        let mut sessions = self.listed();
        sessions.retain(|session| !session.state().has_ended());
        let choices = sessions
            .iter()
            .map(|session| {
                self.session_choice(session, Pick::ActOn(Action::Prompt, session.id.clone()))
            })
            .collect();
        self.pick("Prompt which session?", choices);
    }

    pub fn ask_what_to_show(&mut self, place: Place) {
        if matches!(place, Place::Split(axis) if !self.can_split(axis)) {
            return self.say("there is no room to split this pane");
        }
        let mut sessions = self.listed();
        sessions.retain(|session| Some(*session) != self.focused());
        sessions.sort_by_cached_key(|session| {
            self.layout.tab_of(&Content::Session(session.id.clone())).is_some()
        });
        let sessions = sessions.iter().map(|session| {
            self.session_choice(session, Pick::Show(Content::Session(session.id.clone()), place))
        });
        let others = [
            ("new session…", Pick::Launch(place)),
            ("new shell in this folder", Pick::Shell(place)),
            ("artifacts", Pick::Show(Content::Artifacts, place)),
            ("git diff", Pick::Show(Content::Diff, place)),
        ];
        let choices =
            sessions.chain(others.map(|(label, value)| Choice::new(label, "", value))).collect();
        self.pick(
            if place == Place::Tab { "Show in the new tab" } else { "Show in the new pane" },
            choices,
        );
    }

    pub fn click_choice(&mut self, index: usize) {
        match &mut self.dialog {
            Some(Dialog::Pick { picker, .. }) => picker.selected = index,
            Some(Dialog::History(search)) => search.picker.selected = index,
            Some(Dialog::Launcher(launcher)) => launcher.picker.selected = index,
            _ => return self.dialog_key(&Key::typing(if index == 0 { 'y' } else { 'n' })),
        }
        self.dialog_key(&Key::new(code::ENTER, 0));
    }

    pub fn dialog_key(&mut self, key: &Key) {
        let name = key.canonical().to_string();
        let Some(dialog) = self.dialog.take().filter(|_| name != "esc" && name != "ctrl-c") else {
            return;
        };
        match (dialog, &*name) {
            (Dialog::Launcher(launcher), _) => self.launcher_key(launcher, key, &name),
            (Dialog::History(search), _) => self.history_key(search, key, &name),
            (Dialog::Handoff(preview), _) => self.handoff_key(preview, &name),
            (Dialog::Confirm { action, ids, .. }, "y" | "Y") => self.carry_out(action, ids),
            (Dialog::Confirm { .. }, "n" | "N" | "q") => {}
            (Dialog::Pick { picker, .. }, "enter") if picker.chosen().is_some() => {
                picker.chosen().cloned().into_iter().for_each(|pick| self.picked(pick))
            }
            // What matches no session may be an agent to start.
            (Dialog::Pick { all, picker, .. }, "enter") if let Some(place) = launch_place(&all) => {
                self.open_launcher(place, None);
                self.dialog_key(&Key { text: picker.query.text, ..Key::default() });
            }
            (Dialog::Ask { title, field, purpose, .. }, "enter") => {
                self.answered(title, field, purpose)
            }
            (mut dialog, _) => {
                match &mut dialog {
                    Dialog::Pick { all, picker, .. } => {
                        picker.key(key);
                        picker.shown = narrow(&picker.query.text, all.clone());
                    }
                    Dialog::Ask { field, .. } => _ = field.key(key),
                    _ => {}
                }
                self.dialog = Some(dialog);
            }
        }
    }

    fn picked(&mut self, pick: Pick) {
        match pick {
            Pick::Session(id) | Pick::Show(Content::Session(id), _)
                if !self.sessions.contains_key(&id) =>
            {
                self.say("that session was removed")
            }
            Pick::Session(id) => self.choose(&id),
            Pick::Show(content, place) => self.show(content, place),
            Pick::Launch(place) => self.open_launcher(place, None),
            Pick::Shell(place) => self.start_shell(place),
            Pick::Create(request) => self.create(*request, Place::Here, App::report),
            Pick::Action(action) => self.perform(action),
            Pick::ActOn(action, id) => self.act_on(action, vec![id]),
        }
    }

    fn answered(&mut self, title: String, field: Field, purpose: Purpose) {
        match purpose.clone() {
            Purpose::Rename(session) => {
                let request = api::RenameRequest { session, name: field.text.trim().into() };
                self.call(
                    |mut link| async move { link.client.rename_session(request).await },
                    |app, outcome| {
                        if let Err(error) = outcome {
                            app.dialog = Some(Dialog::Ask { title, field, purpose, error });
                        }
                    },
                );
            }
            Purpose::Comment(place, line) => self.set_comment(place, line, &field.text),
            Purpose::Handoff(session) => self.preview_handoff(api::HandoffRequest {
                session,
                note: field.text,
                ..Default::default()
            }),
            Purpose::Commit(session) => {
                self.integrate(session, api::integrate_request::Step::Commit, field.text)
            }
            Purpose::Prompt(ids) => {
                self.marked.clear();

                for id in ids {
                    // A refusal may come long after, so no dialog takes the keys. The text waits for the next prompt.
                    let text = field.text.clone();
                    self.prompt(id.clone(), text.clone(), |app| _ = app.unsent.insert(id, text));
                }
            }
        }
    }

    pub fn prompt(
        &mut self,
        id: String,
        text: String,
        refused: impl FnOnce(&mut App) + Send + 'static,
    ) {
        self.toast(format!("sending to {}", self.name(&id)), super::app::Tone::Plain, &id);
        let request = api::PromptRequest {
            session: id.clone(),
            text,
            caller: Some(self.link.connection.caller.clone()),
            ..Default::default()
        };
        self.call(
            |mut link| async move { link.client.send_prompt(request).await },
            move |app, outcome| match outcome {
                Ok(_) => app.toast(
                    format!("{} has the prompt", app.name(&id)),
                    super::app::Tone::Plain,
                    &id,
                ),
                Err(problem) => {
                    app.toast(problem, super::app::Tone::Problem, &id);
                    refused(app);
                }
            },
        );
    }
}

/// Where a new session would go, if one is among the choices.
pub fn launch_place(choices: &[Choice<Pick>]) -> Option<Place> {
    choices
        .iter()
        .find_map(|choice| if let Pick::Launch(place) = choice.value { Some(place) } else { None })
}
