//! Takes in messages, and above all the updates that servers send.

use super::{Cockpit, Opening, Stage, Stale};
use crate::api::{self, State, event};
use crate::terminal::Frame;
use crate::ui::dialogs::{Launcher, PickupDialog};
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::keys::Action;
use crate::ui::layout::{Content, Layout, Place, Tab};
use crate::ui::message::Message;
use crate::ui::model::{Mode, Session, Toast};
use crate::ui::request::Request;
use crate::ui::settings::Settings;

impl Cockpit {
    pub(super) fn on_message(&mut self, message: Message) -> Stale {
        match message {
            // It was under way when its host left the config.
            Message::Update(host, _) | Message::LastSeen(host, _)
                if self.model.hosts.get(&host).is_none() => {}
            Message::LastSeen(host, seen) => self.recall_sessions(&host, &seen),
            Message::Update(host, update) => return self.on_update(&host, *update),
            Message::Linked(host, caller) => self.on_linked(&host, &caller),
            Message::LinkLost(host, cause) => self.lose_link(&host, cause),
            Message::ServerStopped => self.on_server_stopped(&HostId::Main),
            Message::Settings(settings) => self.adopt(*settings),
            Message::Warning(warning) => self.warn(vec![warning]),
            Message::Reply { host, reply, doing } => {
                if let Some(doing) = doing {
                    self.model.notices.end_work(&doing);
                }
                self.on_reply(&host, *reply);
            }
        }
        Stale::All
    }

    fn on_server_stopped(&mut self, host: &HostId) {
        if *host == HostId::Main {
            let words = "The server has stopped. `agents` brings the sessions back.";
            self.stage = Stage::Leaving(words.into());
        } else {
            self.lose_link(host, "its server has stopped".into());
        }
    }

    fn adopt(&mut self, settings: Settings) {
        self.model.workspace.wanted_list_width = settings.config.ui.list_width;
        let old = std::mem::replace(&mut self.model.settings, settings);
        let is_old = |toast: &Toast| old.problems.iter().any(|it| toast.text.starts_with(it));
        self.model.notices.dismiss(is_old);
        self.join_hosts();
        self.complain_of_settings();
    }

    pub(super) fn complain_of_settings(&mut self) {
        let text = match self.model.settings.problems.as_slice() {
            [] => return,
            [only] => only.clone(),
            [first, more @ ..] => {
                format!("{first} ({} more; `agents doctor` lists them)", more.len())
            }
        };
        self.model.toast(Toast::problem(text));
    }

    fn on_update(&mut self, host: &HostId, update: api::Update) -> Stale {
        let server = update.welcome.as_ref().and_then(|welcome| welcome.server.as_ref());
        if server.is_some_and(|server| !self.greet(host, server)) {
            return Stale::All;
        }
        let changes_list = update.changes_list();
        let mut stale = Stale::Screens;
        for change in update.frames {
            stale = stale.max(self.take_frame(host, change));
        }
        if changes_list {
            self.take_list(host, update.welcome, update.sessions, update.removed);
            stale = Stale::All;
        }
        for event in update.events {
            stale = stale.max(self.on_server_event(host, event));
        }
        if update.upgrading {
            self.lose_link(host, String::new());
            stale = Stale::All;
        }
        if update.stopping {
            self.on_server_stopped(host);
            stale = Stale::All;
        }
        stale
    }

    fn take_frame(&mut self, host: &HostId, change: api::Frame) -> Stale {
        let shows_only_screens = self.model.selection.mode == Mode::Panes
            && !self.components.panes.any_shows_scrollback();
        let key = SessionKey::new(host, &*change.session);
        let frame = self.model.sessions.frames.entry(key.clone()).or_default();
        // Titles and the terminal's modes depend on these.
        let shape = |frame: &Frame| (frame.size, frame.mouse, frame.kitty_flags);
        let shape_before = shape(frame);
        api::apply_frame(frame, change);
        if let Some(pane) = self.components.panes.session_mut(&key) {
            pane.on_frame(frame);
        }
        if shows_only_screens && shape(frame) == shape_before { Stale::Screens } else { Stale::All }
    }

    fn take_list(
        &mut self,
        host: &HostId,
        welcome: Option<api::Welcome>,
        mut sessions: Vec<api::Session>,
        removed: Vec<String>,
    ) {
        let some_may_be_gone = welcome.is_some() || !removed.is_empty();
        if welcome.is_some() {
            self.model.sessions.keep_only(host, &sessions);
        }
        // First, since a new session may have the number of one of these.
        for id in &removed {
            self.model.sessions.remove(SessionKey::new(host, id.as_str()));
        }
        sessions.retain(|session| !removed.contains(&session.id));
        sessions.sort_by_key(|session| session.number);
        if *host != HostId::Main {
            self.model.sessions.leave_out_excess(host, &mut sessions);
        }
        for session in sessions {
            self.take_session(Session::new(host, session));
        }
        if let Some(welcome) = welcome.filter(|_| *host == HostId::Main) {
            self.open(welcome);
        }
        if some_may_be_gone {
            self.forget_gone_sessions(host);
            self.renew_handoffs_for_welcome();
        }
        let layout = &mut self.model.workspace.layout;
        let is_blank = layout.tabs.len() == 1 && *layout.focus() == Content::Empty;
        if is_blank
            && self.components.dialog.is_none()
            && let Some(first) = self.model.sessions.listed().first()
        {
            layout.put(Content::Session(first.key.clone()), Place::Here);
            if *host != HostId::Main {
                self.guard_dialog();
            }
        }
    }

    fn take_session(&mut self, session: Session) {
        let key = &session.key;
        // What it asked has been answered, or what it finished has been seen.
        if matches!(session.state(), State::Working | State::Starting) {
            self.model.notices.dismiss_about(key);
            self.alerts.withdraw(key);
        }
        if let Some(before) = self.model.sessions.get(key).map(|before| &before.refused_hosts) {
            let refused = &session.refused_hosts;
            if let Some(address) = refused.last().filter(|address| !before.contains(address)) {
                let mut text = format!("{} was refused {address}", session.full_name());
                if let Some(chord) = self.model.keymap().chord(Action::Allow) {
                    text += &format!(" · {chord} allows it");
                }
                self.model.toast(Toast::attention(text).about(key));
            } else if refused.len() < before.len() {
                self.model.notices.dismiss_about(key);
            }
        }
        self.model.sessions.insert(session);
    }

    /// Takes over the stored layout, and shows what the command line asked for. A later server's
    /// welcome changes nothing.
    fn open(&mut self, welcome: api::Welcome) {
        let Stage::Opening(opening) = &mut self.stage else { return };
        let opening = std::mem::replace(opening, Opening::AsLeft);
        self.stage = Stage::Open;
        let server = welcome.server.unwrap_or_default();
        for problem in server.upgrade_notice().into_iter().chain(server.problems) {
            self.model.toast(Toast::problem(problem));
        }
        self.join_hosts();
        self.model.workspace.layout = Layout::parse(&welcome.layout).unwrap_or_default();
        self.note_hidden_panes();
        self.forget_gone_sessions(&HostId::Main);
        self.recall_latest();
        match opening {
            Opening::AsLeft => {}
            Opening::Session(key) => self.choose(key),
            Opening::Launcher { name, dir } => {
                self.apply(Launcher::for_name(&self.model, &name, dir.as_deref()).open());
            }
            Opening::SideBySide(keys) => {
                let contents: Vec<Content> = keys.into_iter().map(Content::Session).collect();
                self.model.workspace.layout.put_side_by_side(&contents);
            }
        }
        self.apply_one(PickupDialog::look_for_handoffs(&self.model));
        // Attaching is only looking.
        self.keyboard.has_moved_focus = false;
    }

    /// Closes the panes of the sessions that `host` no longer lists, and of hosts that are unknown.
    pub(super) fn forget_gone_sessions(&mut self, host: &HostId) {
        let model = &mut self.model;
        let is_gone = |key: &SessionKey| {
            let is_unknown_host = model.hosts.get(&key.host).is_none();
            is_unknown_host || (key.host == *host && !model.sessions.contains(key))
        };
        let layout = &mut model.workspace.layout;
        let contents = layout.tabs.iter().flat_map(Tab::contents);
        let gone: Vec<Content> =
            contents.filter(|content| content.subject().is_some_and(is_gone)).cloned().collect();
        for content in &gone {
            layout.close(content);
        }
        if model.selection.recent().first().is_some_and(is_gone) {
            layout.close(&Content::Diff);
        }
        model.selection.marked.retain(|key| !is_gone(key));
        model.drafts.retain(|key, _| !is_gone(key));
        if model.selection.mode.cursor().is_some_and(is_gone) {
            model.selection.mode = model.mode_moved_by(0);
        }
    }

    fn on_server_event(&mut self, host: &HostId, event: api::Event) -> Stale {
        let session = SessionKey::new(host, event.session);
        let now = self.model.now.instant;
        match event.kind {
            Some(event::Kind::Bell(_)) if self.alerts.admit_bell(now) => {
                self.requests.push(Request::Bell);
            }
            Some(event::Kind::Clipboard(bytes)) if self.may_write_clipboard(&session) => {
                self.copy(bytes);
            }
            Some(event::Kind::Attention(message)) => {
                if let Some(message) = self.alerts.admit(&session, message, now) {
                    self.notify(&session, &message);
                    return Stale::All;
                }
            }
            Some(event::Kind::Problem(problem)) => {
                self.model.toast(Toast::problem(host.say(&problem)));
                return Stale::All;
            }
            _ => {}
        }
        Stale::Nothing
    }

    /// Only the pane that has the focus may, whatever a server passes on.
    fn may_write_clipboard(&self, session: &SessionKey) -> bool {
        self.model.selection.mode == Mode::Panes && self.model.is_focused(session)
    }

    pub(super) fn notify(&mut self, key: &SessionKey, message: &str) {
        let name = self.model.sessions.get(key).map_or("a session".into(), Session::full_name);
        let text = format!("{name}: {message}");
        self.requests.push(Request::Notify(text.clone(), self.config().notify.terminal));
        self.model.toast(Toast::attention(text).about(key));
    }
}
