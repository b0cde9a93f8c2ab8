//! Takes in what the server sends.

use super::Start;
use super::app::{App, Mode, Tone};
use super::host::Output;
use super::layout::{Axis, Content, Layout, Tab};
use super::panes::Place;
use crate::api::{self, State, event};
use crate::terminal::Frame;

impl App {
    pub fn update(&mut self, mut update: api::Update) {
        self.link.acks_due += usize::from(std::mem::take(&mut update.wants_ack));
        let frames = std::mem::take(&mut update.frames);
        let only_frames = update == api::Update::default();
        let is_plain = self.mode == Mode::Panes && self.scrolls.is_empty();
        self.only_screens_changed = self.take_frames(frames) && only_frames && is_plain;
        if only_frames {
            return;
        }
        if update.welcome.is_some() {
            self.sessions.clear();
        }
        let list_changed = update.welcome.is_some() || !update.removed.is_empty();
        for session in update.sessions {
            // What it asked has been answered, or what it finished has been seen.
            if matches!(session.state(), State::Working | State::Starting) {
                self.toasts.retain(|toast| toast.session != session.id);
            }
            let known = self.sessions.get(&session.id).map(|before| &before.refused_hosts);
            if let Some(host) = session
                .refused_hosts
                .last()
                .filter(|host| known.is_some_and(|known| !known.contains(host)))
            {
                let text = format!(
                    "{} was refused {host} · {} allows it",
                    session.name,
                    self.settings.keymap.chord(super::action::Action::Allow)
                );
                self.toast(text, Tone::Attention, &session.id);
            }
            self.sessions.insert(session.id.clone(), session);
        }
        for id in update.removed {
            self.sessions.remove(&id);
            self.removed.insert(id);
        }
        if let Some(welcome) = update.welcome {
            self.welcome(welcome);
        }
        if list_changed {
            self.forget_removed();
        }
        if self.layout.tabs.len() == 1
            && self.layout.tab().focus == Content::Empty
            && self.dialog.is_none()
            && let Some(first) = self.listed().first()
        {
            self.layout.tabs[0] = Tab::of(Content::Session(first.id.clone()));
        }
        update.events.into_iter().for_each(|event| self.event(event));

        if update.upgrading {
            self.link.close(String::new());
        }
        if update.stopping {
            self.server_stopped();
        }
    }

    /// Returns whether each kept its size and its modes.
    fn take_frames(&mut self, changes: Vec<api::Frame>) -> bool {
        let (mut kept, shape) =
            (true, |frame: &Frame| (frame.size, frame.mouse, frame.kitty_flags));
        for change in changes {
            let id = change.session.clone();
            let frame = self.frames.entry(id.clone()).or_default();
            let before = shape(frame);
            api::apply_frame(frame, change);
            kept &= shape(frame) == before;
            if self.drag.is_none()
                && self.scrolls.get_mut(&id).is_some_and(|scroll| !scroll.outlasts(frame))
            {
                self.scrolls.remove(&id);
            }
        }
        kept
    }

    pub fn server_stopped(&mut self) {
        self.farewell =
            Some(Ok("The server has stopped. `agents` brings the sessions back.".into()));
    }

    fn welcome(&mut self, welcome: api::Welcome) {
        let server = welcome.server.unwrap_or_default();
        let Some(start) = self.start.take() else { return };
        server
            .upgrade_notice()
            .into_iter()
            .chain(server.problems)
            .for_each(|problem| self.complain(problem));
        self.layout = Layout::parse(&welcome.layout).unwrap_or_default();
        self.forget_removed();
        match start {
            Start::AsLeft => {}
            Start::Named { name, .. } if self.sessions.contains_key(&name) => self.choose(&name),
            Start::Named { name, dir } => {
                self.open_launcher(Place::Here, Some((name, dir.unwrap_or(".".into()))))
            }
            Start::SideBySide(mut ids) => {
                let mut seen = std::collections::HashSet::new();
                ids.retain(|id| seen.insert(id.clone()));
                let panes: Vec<Content> = ids.into_iter().map(Content::Session).collect();
                *self.layout.tab_mut() = Tab::of(Content::Empty);
                panes.iter().for_each(|pane| self.layout.close(pane));
                let tab = self.layout.tab_mut();
                tab.replace_focused(panes[0].clone());
                (1..panes.len()).for_each(|index| {
                    tab.split(
                        Axis::Across,
                        1.0 / (panes.len() - index + 1) as f32,
                        panes[index].clone(),
                    )
                });
                tab.focus = panes[0].clone();
            }
        }
        // Attaching is only looking.
        self.claim = false;
    }

    fn forget_removed(&mut self) {
        let is_gone = |id: &str| !self.sessions.contains_key(id);
        let gone: Vec<Content> = self
            .layout
            .tabs
            .iter()
            .flat_map(Tab::contents)
            .filter(|content| content.session().is_some_and(is_gone))
            .cloned()
            .collect();
        gone.iter().for_each(|content| self.layout.close(content));
        self.marked.retain(|id| !is_gone(id));
        self.scrolls.retain(|id, _| !is_gone(id));
        let first = self.listed().first().map(|session| session.id.clone());
        if let Mode::List(id) | Mode::Overview(id) = &mut self.mode
            && is_gone(id)
        {
            match first {
                Some(first) => *id = first,
                None => self.mode = Mode::Panes,
            }
        }
    }

    fn event(&mut self, event: api::Event) {
        match event.kind {
            Some(event::Kind::Bell(_)) => self.outputs.push(Output::Bell),
            Some(event::Kind::Clipboard(bytes)) => self.outputs.push(Output::Clipboard(bytes)),
            Some(event::Kind::Attention(message)) => {
                let text = format!(
                    "{}: {message}",
                    self.sessions.get(&event.session).map_or("a session", |session| &session.name)
                );
                self.outputs.push(Output::Notify(text.clone()));
                self.toast(text, Tone::Attention, &event.session);
            }
            Some(event::Kind::Problem(problem)) => self.complain(problem),
            None => {}
        }
    }
}
