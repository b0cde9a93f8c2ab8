//! Tabs, each a tree of splits, and the rectangles that they come to. A layout is stored by the
//! server as JSON that older clients read too, so the names of fields and variants are fixed.

mod moves;
mod stored;
mod tab;
#[cfg(test)]
mod tests;
mod tiling;

use serde::{Deserialize, Serialize};

use super::ids::{Reading, SessionKey};
pub use tab::Tab;
pub use tiling::{Divider, Tiling, body};

const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Left,
    Down,
    Up,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    /// Side by side.
    Across,
    Down,
}

/// Where something new is to show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Here,
    Split(Axis),
    Tab,
}

/// What a pane shows. A tab shows each at most once, so this also names the pane.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Content {
    Empty,
    Session(SessionKey),
    Artifacts,
    Diff,
    Knowledge,
    Board,
    Runs,
    Usage,
    Conversation(Reading),
}

impl Content {
    /// A companion shows something about a session: as a rule, the one that last had the focus.
    pub fn is_companion(&self) -> bool {
        match self {
            Content::Artifacts
            | Content::Diff
            | Content::Knowledge
            | Content::Board
            | Content::Runs
            | Content::Usage
            | Content::Conversation(_) => true,
            Content::Empty | Content::Session(_) => false,
        }
    }

    pub fn session(&self) -> Option<&SessionKey> {
        match self {
            Content::Session(key) => Some(key),
            _ => None,
        }
    }

    pub fn reading(&self) -> Option<&Reading> {
        match self {
            Content::Conversation(reading) => Some(reading),
            _ => None,
        }
    }

    /// The session whose screen or conversation it is.
    pub fn subject(&self) -> Option<&SessionKey> {
        self.session().or_else(|| self.reading()?.session())
    }

    /// The part of its room that a pane keeps when it is split for this.
    fn share_left(&self) -> f32 {
        match self {
            Content::Artifacts => 0.62,
            _ => 0.5,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    version: u32,
    pub tabs: Vec<Tab>,
    pub current: usize,
    /// The user's choice. Without one, the list shows where it leaves the panes room.
    pub list: Option<bool>,
    /// The session that companions are about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latest: Option<SessionKey>,
}

impl Default for Layout {
    fn default() -> Layout {
        Layout {
            version: VERSION,
            tabs: vec![Tab::of(Content::Empty)],
            current: 0,
            list: None,
            latest: None,
        }
    }
}

impl Layout {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a layout has no map, so it always serializes")
    }

    pub fn tab(&self) -> &Tab {
        &self.tabs[self.current]
    }

    pub fn tab_mut(&mut self) -> &mut Tab {
        &mut self.tabs[self.current]
    }

    pub fn focus(&self) -> &Content {
        &self.tab().focus
    }

    /// The tab that shows `content`. Each tab can have its own diff and artifacts, so only the
    /// current one counts for them.
    pub fn tab_of(&self, content: &Content) -> Option<usize> {
        if content.subject().is_some() {
            self.tabs.iter().position(|tab| tab.shows(content))
        } else {
            self.tab().shows(content).then_some(self.current)
        }
    }

    /// Closes the pane, and its tab if it was the last one there.
    pub fn close(&mut self, content: &Content) {
        let Some(index) = self.tab_of(content) else { return };
        if self.tabs[index].remove(content) {
            return;
        }
        if self.tabs.len() == 1 {
            self.tabs[0] = Tab::of(Content::Empty);
            return;
        }
        self.tabs.remove(index);
        if index <= self.current {
            self.current = self.current.saturating_sub(1);
        }
    }

    /// Shows `content` in the tab that is then current. A session moves if it shows elsewhere,
    /// except that [`Place::Here`] goes to it.
    pub fn put(&mut self, content: Content, place: Place) {
        let place = if *self.focus() == Content::Empty { Place::Here } else { place };
        match place {
            Place::Here => match self.tab_of(&content) {
                Some(index) => self.current = index,
                None => self.tab_mut().replace_focused(content),
            },
            Place::Split(_) if *self.focus() == content => {}
            Place::Split(axis) => {
                self.close(&content);
                self.tab_mut().split(axis, content.share_left(), content);
            }
            Place::Tab => {
                if content.subject().is_some() {
                    self.close(&content);
                }
                if *self.focus() != Content::Empty {
                    self.current += 1;
                }
                self.tabs.insert(self.current, Tab::of(content));
                self.tabs.retain(|tab| tab.focus != Content::Empty);
            }
        }
    }

    /// Fills the current tab with columns of equal width, and focuses the first.
    pub fn put_side_by_side(&mut self, contents: &[Content]) {
        let Some((first, others)) = contents.split_first() else { return };
        let name = std::mem::take(&mut self.tab_mut().name);
        *self.tab_mut() = Tab::of(Content::Empty);
        for content in contents {
            self.close(content);
        }
        let tab = self.tab_mut();
        tab.replace_focused(first.clone());
        for (index, content) in others.iter().enumerate() {
            let columns_left = contents.len() - index;
            tab.split(Axis::Across, 1.0 / columns_left as f32, content.clone());
        }
        tab.focus = first.clone();
        tab.name = name;
    }
}
