//! Which sessions the user is pointing at.

use std::collections::BTreeSet;

use crate::ui::ids::SessionKey;

const MAX_RECENT: usize = 2;

/// Where keys go when no dialog is open. The list and the overview hold their cursor.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Panes,
    List(SessionKey),
    Overview(SessionKey),
}

impl Mode {
    pub fn cursor(&self) -> Option<&SessionKey> {
        match self {
            Mode::Panes => None,
            Mode::List(cursor) | Mode::Overview(cursor) => Some(cursor),
        }
    }

    pub fn with_cursor(&self, cursor: SessionKey) -> Mode {
        match self {
            Mode::Panes => Mode::Panes,
            Mode::List(_) => Mode::List(cursor),
            Mode::Overview(_) => Mode::Overview(cursor),
        }
    }
}

#[derive(Default)]
pub struct Selection {
    pub mode: Mode,
    pub marked: BTreeSet<SessionKey>,
    recent: Vec<SessionKey>,
}

impl Selection {
    /// The session that last had the focus, and the one before it.
    pub fn recent(&self) -> &[SessionKey] {
        &self.recent
    }

    /// Returns whether another session had the focus before.
    pub fn note_focus(&mut self, key: &SessionKey) -> bool {
        if self.recent.first() == Some(key) {
            return false;
        }
        self.recent.insert(0, key.clone());
        self.recent.truncate(MAX_RECENT);
        true
    }

    pub fn toggle_mark(&mut self, key: SessionKey) {
        if !self.marked.remove(&key) {
            self.marked.insert(key);
        }
    }
}
