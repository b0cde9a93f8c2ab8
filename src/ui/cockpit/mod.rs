//! Holds the model and the components, gives each event to the one that it is for, and applies the
//! effects that come back. It does no I/O: what it wants done, it queues as requests.

mod actions;
mod alerts;
mod answers;
mod arrange;
mod focus;
mod handoffs;
mod hosts;
mod keyboard;
mod mouse;
mod prompts;
mod reading;
mod replies;
mod review;
#[cfg(test)]
mod tests;
mod updates;
mod view;

use std::time::Instant;

use ratatui::layout::Rect;

use super::component::Component;
use super::dialogs::Dialog;
use super::effect::{Effect, Effects};
use super::ids::SessionKey;
use super::message::Message;
use super::model::{Mode, Model, Now, ProjectRef, Toast, room_in};
use super::panes::{List, Overview, Pane, Panes, SessionPane};
use super::request::{Request, Watch};
use crate::api;
use crate::config::Config;
use crate::terminal::input::{Event, Input, MAX_PASTE};
use alerts::Alerts;
use answers::Answers;
use hosts::Joined;
use keyboard::Keyboard;
use mouse::Pointer;

/// What to show once the main host has sent its sessions and its layout.
pub enum Opening {
    AsLeft,
    Session(SessionKey),
    Launcher { name: String, dir: Option<String> },
    SideBySide(Vec<SessionKey>),
}

enum Stage {
    Opening(Opening),
    Open,
    /// With the words to leave on the terminal.
    Leaving(String),
}

/// How much of the picture is out of date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stale {
    Nothing,
    /// Only what programs have printed, so an echo costs no layout and no list.
    Screens,
    All,
}

pub struct Cockpit {
    model: Model,
    stage: Stage,
    components: Components,
    keyboard: Keyboard,
    pointer: Pointer,
    alerts: Alerts,
    answers: Answers,
    joined: Joined,
    /// What was last put on the terminal's clipboard.
    copied: Vec<u8>,
    requests: Vec<Request>,
}

struct Components {
    panes: Panes,
    list: List,
    overview: Overview,
    dialog: Option<Box<dyn Dialog>>,
}

impl Components {
    /// The component that gets keys: the dialog, else the list or overview, else the focused pane.
    fn active(&mut self, model: &Model) -> Option<&mut dyn Component> {
        if let Some(dialog) = &mut self.dialog {
            return Some(&mut **dialog);
        }
        match model.selection.mode {
            Mode::List(_) => Some(&mut self.list),
            Mode::Overview(_) => Some(&mut self.overview),
            Mode::Panes => Some(self.panes.get_mut(model.workspace.layout.focus())?),
        }
    }
}

impl Cockpit {
    pub fn new(model: Model, opening: Opening) -> Cockpit {
        let components = Components {
            panes: Panes::default(),
            list: List,
            overview: Overview::default(),
            dialog: None,
        };
        let mut cockpit = Cockpit {
            model,
            stage: Stage::Opening(opening),
            components,
            keyboard: Keyboard::default(),
            pointer: Pointer::default(),
            alerts: Alerts::default(),
            answers: Answers::default(),
            joined: Joined::default(),
            copied: Vec::new(),
            requests: Vec::new(),
        };
        cockpit.complain_of_settings();
        cockpit
    }

    pub fn config(&self) -> &Config {
        &self.model.settings.config
    }

    /// Whether there is anything to draw.
    pub fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Open)
    }

    pub fn take_requests(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.requests)
    }

    /// The words to leave on the terminal, once the cockpit is to end.
    pub fn take_farewell(&mut self) -> Option<String> {
        match &mut self.stage {
            Stage::Leaving(farewell) => Some(std::mem::take(farewell)),
            _ => None,
        }
    }

    /// Takes input from the terminal. Typing to a session changes nothing until it answers.
    pub fn on_events(&mut self, events: Vec<Event>, now: Now) -> Stale {
        self.model.now = now;
        let mut stale = Stale::Nothing;
        for event in events {
            // Each event must find the panes where the one before left them.
            if self.on_event(event) == Stale::All {
                stale = self.arrange();
            }
        }
        stale
    }

    fn on_event(&mut self, event: Event) -> Stale {
        match event {
            Event::Input(Input::Key(key)) => self.on_key(key),
            Event::Input(Input::Paste(bytes)) => self.on_paste(bytes),
            Event::Input(Input::Mouse(mouse)) => self.on_mouse(mouse),
            Event::Input(Input::Focus(is_in_front)) => {
                self.keyboard.is_away = !is_in_front;
                Stale::All
            }
            Event::PasteTooLarge => {
                let limit = MAX_PASTE >> 20;
                let problem = format!("nothing was pasted: a paste has at most {limit} MiB");
                self.model.toast(Toast::problem(problem));
                Stale::All
            }
            Event::Reply(_) => Stale::Nothing,
        }
    }

    /// The answer is never [`Stale::Nothing`], since it is painting that acknowledges an update.
    pub fn on_messages(&mut self, messages: Vec<Message>, now: Now) -> Stale {
        self.model.now = now;
        let mut stale = Stale::Screens;
        for message in messages {
            stale = stale.max(self.on_message(message));
        }
        if stale == Stale::All { self.arrange() } else { stale }
    }

    pub fn resize(&mut self, window: Rect, now: Now) -> Stale {
        self.model.now = now;
        self.model.workspace.window = window;
        self.arrange()
    }

    /// When [`Self::expire`] is next due. An idle cockpit has no deadline.
    pub fn deadline(&self) -> Option<Instant> {
        let deadlines = [
            self.model.notices.deadline(),
            self.model.hosts.deadline(self.model.now.instant),
            self.model.workspace.guard,
            self.keyboard.deadline(),
            self.alerts.deadline(),
        ];
        deadlines.into_iter().flatten().min()
    }

    pub fn expire(&mut self, now: Now) -> Stale {
        self.model.now = now;
        self.model.notices.expire(now.instant);
        self.model.workspace.guard.take_if(|until| *until <= now.instant);
        self.keyboard.expire(now.instant);
        for (session, message) in self.alerts.take_due(now.instant) {
            self.notify(&session, &message);
        }
        self.arrange()
    }

    fn apply(&mut self, effects: Effects) {
        for effect in effects {
            self.apply_one(effect);
        }
    }

    fn apply_one(&mut self, effect: Effect) {
        match effect {
            Effect::Perform(action) => self.perform(action),
            Effect::Open(dialog) => self.components.dialog = Some(dialog),
            Effect::CloseDialog => self.components.dialog = None,
            Effect::Answer(content, text) => {
                if let Some(pane) = self.components.panes.get_mut(&content) {
                    let effects = pane.on_answer(text, &self.model);
                    self.apply(effects);
                }
            }
            Effect::Toast(toast) => self.model.toast(toast),
            Effect::Choose(key) => self.choose(key),
            Effect::Review(key) => self.review(&key),
            Effect::Show(content, place) => self.show(content, place),
            Effect::Read(reading, search) => self.read(reading, search),
            Effect::Arrange(arrangement) => self.apply_arrangement(arrangement),
            Effect::SetMode(mode) => self.model.selection.mode = mode,
            Effect::Unmark(key) => {
                self.model.selection.marked.remove(&key);
            }
            Effect::DropDraft(key) => {
                self.model.drafts.remove(&key);
            }
            Effect::Request(Request::Copy(bytes)) => self.copy(bytes),
            Effect::Request(request) => {
                if let Request::Call { doing: Some(doing), .. } = &request {
                    self.model.notices.begin_work(doing);
                }
                self.requests.push(request);
            }
        }
    }

    fn focused_pane(&self) -> Option<&dyn Pane> {
        self.components.panes.get(self.model.workspace.layout.focus())
    }

    fn focused_session_pane(&self) -> Option<&SessionPane> {
        self.components.panes.session(self.model.workspace.layout.focus().session()?)
    }

    /// Works out the geometry, brings the panes up to date, and says what is on show.
    fn arrange(&mut self) -> Stale {
        self.end_answered_zooms();
        self.model.workspace.measure();
        let workspace = &self.model.workspace;
        self.components.panes.provide_for(&workspace.geometry.tiling, &workspace.layout);
        // Until the stored layout has come, this one must not be saved over it.
        if !self.is_open() {
            return Stale::All;
        }
        if let Some(key) = self.model.workspace.layout.focus().subject()
            && self.model.sessions.contains(key)
            && self.model.selection.note_focus(key)
        {
            self.model.notices.dismiss_about(key);
        }
        self.model.workspace.layout.latest = self.model.latest().map(|it| it.key.clone());
        self.components.overview.refresh(&self.model);
        self.follow_question();
        self.refresh_panes();
        self.request_views();
        if !self.joined.has_hidden_panes {
            self.requests.push(Request::SaveLayout(self.model.workspace.layout.to_json()));
        }
        Stale::All
    }

    fn refresh_panes(&mut self) {
        let mut effects = Vec::new();
        let mut watches = Vec::new();
        for (content, area) in &self.model.workspace.geometry.tiling.panes {
            let Some(pane) = self.components.panes.get_mut(content) else { continue };
            effects.extend(pane.refresh(*area, &self.model));
            watches.extend(pane.watch().filter(|(host, _)| self.model.hosts.is_linked(host)));
        }
        let dialogs_watch = self.components.dialog.as_ref().and_then(|dialog| dialog.watch());
        watches.extend(dialogs_watch.filter(|(host, _)| self.model.hosts.is_linked(host)));
        let ProjectRef { host, dir } = self.model.latest_project();
        watches.extend(self.model.hosts.is_linked(&host).then_some((host, Watch::Team(dir))));
        self.requests.push(Request::Watch(watches));
        self.apply(effects);
    }

    /// The sessions on show, each with its room. A card has none, so it resizes nothing.
    fn shown_sessions(&self) -> Vec<(SessionKey, Option<api::Size>)> {
        let mut shown = Vec::new();
        for (content, area) in &self.model.workspace.geometry.tiling.panes {
            if let Some(key) = content.session() {
                shown.push((key.clone(), Some(room_in(*area))));
            }
        }
        for key in self.components.overview.sessions() {
            if shown.iter().all(|(other, _)| other != key) {
                shown.push((key.clone(), None));
            }
        }
        shown
    }

    fn request_views(&mut self) {
        let shown = self.shown_sessions();
        self.model.sessions.frames.retain(|key, _| shown.iter().any(|(other, _)| other == key));
        let claim = std::mem::take(&mut self.keyboard.has_moved_focus);
        let away = self.keyboard.is_away || matches!(self.model.selection.mode, Mode::Overview(_));
        for (host, _) in self.model.hosts.iter() {
            let on_host = shown.iter().filter(|(key, _)| key.host == *host);
            let views =
                on_host.map(|(key, size)| api::View { session: key.id.to_string(), size: *size });
            let focused = self.model.workspace.layout.focus().session();
            let focused = focused.filter(|key| key.host == *host).map(|key| key.id.to_string());
            let focused = focused.unwrap_or_default();
            let views = api::Views { views: views.collect(), focused, claim, away };
            self.requests.push(Request::Views(host.clone(), views));
        }
    }
}
