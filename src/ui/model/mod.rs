//! The plain state that every component may read: hosts, sessions, the layout and the time.

mod handoffs;
mod hosts;
mod notices;
mod selection;
mod sessions;
mod team;
mod workspace;

use std::collections::HashMap;
use std::time::Instant;

use super::ids::{HostId, SessionKey};
use super::keys::Keymap;
use super::settings::Settings;
use super::theme::Theme;
use crate::base::clock;
pub use handoffs::{FoundHandoff, Handoffs};
pub use hosts::{Host, Hosts, LINK_GRACE, LinkState};
pub use notices::{Notices, Toast, Tone};
pub use selection::{Mode, Selection};
pub use sessions::{Session, Sessions};
pub use team::{ProjectRef, TeamNews};
pub use workspace::{Workspace, room_in};

/// The time of the event that is being handled. Only the event loop reads the clocks.
#[derive(Clone, Copy)]
pub struct Now {
    pub instant: Instant,
    /// Since 1970, as the API's times are.
    pub millis: i64,
}

impl Now {
    pub fn read() -> Now {
        Now { instant: Instant::now(), millis: clock::now() }
    }
}

pub struct Model {
    pub now: Now,
    pub settings: Settings,
    pub hosts: Hosts,
    pub sessions: Sessions,
    pub workspace: Workspace,
    pub selection: Selection,
    pub notices: Notices,
    pub handoffs: Handoffs,
    pub team_news: Option<TeamNews>,
    /// The prompt that each session refused, to be offered again.
    pub drafts: HashMap<SessionKey, String>,
}

impl Model {
    pub fn new(settings: Settings, now: Now) -> Model {
        Model {
            now,
            workspace: Workspace::new(settings.config.ui.list_width),
            settings,
            hosts: Hosts::default(),
            sessions: Sessions::default(),
            selection: Selection::default(),
            notices: Notices::default(),
            handoffs: Handoffs::default(),
            team_news: None,
            drafts: HashMap::new(),
        }
    }

    pub fn theme(&self) -> &Theme {
        &self.settings.theme
    }

    pub fn keymap(&self) -> &Keymap {
        &self.settings.keymap
    }

    pub fn toast(&mut self, toast: Toast) {
        self.notices.add(toast, self.now.instant);
    }

    /// The session in the focused pane.
    pub fn focused(&self) -> Option<&Session> {
        self.sessions.get(self.workspace.layout.focus().session()?)
    }

    /// The session that last had the focus, which companion panes are about.
    pub fn latest(&self) -> Option<&Session> {
        self.sessions.get(self.selection.recent().first()?)
    }

    /// The session that the user means: under the cursor, in the focused pane, or last focused.
    pub fn current(&self) -> Option<&Session> {
        match self.selection.mode.cursor() {
            Some(cursor) => self.sessions.get(cursor),
            None => self.focused().or(self.latest()),
        }
    }

    /// The host on which something new is made.
    pub fn current_host(&self) -> HostId {
        self.current().map_or(HostId::Main, |session| session.key.host.clone())
    }

    /// Where a shell is, from the top of its checkout if it is in that. Empty for one at the top,
    /// and for an agent.
    pub fn present_folder(&self, session: &Session) -> String {
        let is_shell_below = session.agent == "shell" && session.dir != session.checkout;
        if session.present_dir.is_empty() && !is_shell_below {
            return String::new();
        }
        match std::path::Path::new(session.shown_dir()).strip_prefix(&session.checkout) {
            Ok(inside) => inside.to_string_lossy().into(),
            Err(_) => self.hosts.abbreviate(&session.key.host, session.shown_dir()),
        }
    }

    pub fn is_focused(&self, key: &SessionKey) -> bool {
        self.workspace.layout.focus().session() == Some(key)
    }

    pub fn is_current(&self, key: &SessionKey) -> bool {
        self.current().is_some_and(|session| session.key == *key)
    }

    /// The mode with its cursor moved by that many sessions, as far as the list goes.
    pub fn mode_moved_by(&self, steps: isize) -> Mode {
        let listed = self.sessions.listed();
        let index = listed.iter().position(|session| self.is_current(&session.key)).unwrap_or(0);
        match listed.get(index.saturating_add_signed(steps)).or(listed.last()) {
            Some(session) => self.selection.mode.with_cursor(session.key.clone()),
            None => Mode::Panes,
        }
    }
}
