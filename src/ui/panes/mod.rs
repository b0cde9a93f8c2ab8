//! The panes. Each kind of [`Content`] has a [`Pane`], which [`create`] makes.

mod artifacts;
pub mod beside_list;
mod board;
mod conversation;
mod diff;
mod followed_team;
mod knowledge;
mod list;
mod overview;
mod runs;
mod scrollback;
mod session;
mod team_files;
mod usage;
mod welcome;

use std::collections::HashMap;

use ratatui::layout::{Position, Rect};

use super::canvas::{Canvas, Part};
use super::component::Component;
use super::effect::Effects;
use super::ids::{HostId, SessionKey};
use super::keys::{Action, Hint};
use super::layout::{Content, Layout, Tiling};
use super::model::Model;
use super::request::Watch;
use super::widgets::Field;
use crate::terminal::input::Mouse;
pub use list::List;
pub use overview::Overview;
pub use session::SessionPane;

#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    Elsewhere,
    /// The pane has the focus, but a dialog or the prefix gets the next key.
    Waiting,
    Keys,
}

impl Focus {
    pub fn is_here(self) -> bool {
        self != Focus::Elsewhere
    }
}

/// What the mouse did in a pane.
#[derive(Clone, Copy)]
pub enum Gesture {
    /// -1 for a notch up, 1 for a notch down.
    Wheel(isize),
    Press {
        part: Option<Part>,
        is_double: bool,
        had_focus: bool,
    },
    /// A move or release after a press in this pane, wherever the pointer is by then.
    Drag,
    /// A move with no button down, or a button that the cockpit has no use for.
    Other,
}

/// In every method, `area` includes the title row.
pub trait Pane: Component {
    fn draw(&self, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model);

    /// Brings the pane up to date after any change to the model, while it is on show.
    fn refresh(&mut self, _area: Rect, _model: &Model) -> Effects {
        Vec::new()
    }

    /// The stream that it wants while it is on show. The items come as replies.
    fn watch(&self) -> Option<(HostId, Watch)> {
        None
    }

    fn on_mouse(&mut self, gesture: Gesture, _: Mouse, _area: Rect, model: &Model) -> Effects {
        let Gesture::Wheel(notch) = gesture else { return Vec::new() };
        self.on_action(wheel_action(notch), model).unwrap_or_default()
    }

    /// Takes the text that it asked for with [`for_pane`](super::dialogs::ask::for_pane).
    fn on_answer(&mut self, _text: String, _model: &Model) -> Effects {
        Vec::new()
    }

    /// A hint for the bar that holds only just now. It comes before those of the action table.
    fn extra_hint(&self, _model: &Model) -> Option<Hint> {
        None
    }

    /// Whether the bar shows this one of the action table's hints just now.
    fn hints_at(&self, _action: Action, _model: &Model) -> bool {
        true
    }

    /// A field that takes the place of the bar.
    fn bar_field(&self) -> Option<&Field> {
        None
    }
}

pub fn wheel_action(notch: isize) -> Action {
    if notch < 0 { Action::Up } else { Action::Down }
}

pub fn position(mouse: Mouse) -> Position {
    Position::new(mouse.col, mouse.row)
}

enum Slot {
    /// Kept apart, since the cockpit types into it.
    Session(Box<SessionPane>),
    Other(Box<dyn Pane>),
}

fn create(content: &Content) -> Slot {
    match content {
        Content::Session(key) => Slot::Session(Box::new(SessionPane::new(key.clone()))),
        Content::Empty => Slot::Other(Box::new(welcome::Welcome)),
        Content::Artifacts => Slot::Other(Box::new(artifacts::ArtifactsPane::new())),
        Content::Knowledge => Slot::Other(Box::<knowledge::KnowledgePane>::default()),
        Content::Board => Slot::Other(Box::<board::Board>::default()),
        Content::Runs => Slot::Other(Box::<runs::RunsPane>::default()),
        Content::Usage => Slot::Other(Box::<usage::UsagePane>::default()),
        Content::Diff => Slot::Other(Box::<diff::DiffPane>::default()),
        Content::Conversation(reading) => {
            Slot::Other(Box::new(conversation::ConversationPane::new(reading.clone())))
        }
    }
}

impl Slot {
    fn pane(&self) -> &dyn Pane {
        match self {
            Slot::Session(pane) => &**pane,
            Slot::Other(pane) => &**pane,
        }
    }

    fn pane_mut(&mut self) -> &mut dyn Pane {
        match self {
            Slot::Session(pane) => &mut **pane,
            Slot::Other(pane) => &mut **pane,
        }
    }
}

/// A session's pane lives while it is on show, and a conversation, the board, the runs and the
/// usage while any tab has them. The others keep their state while they are closed.
#[derive(Default)]
pub struct Panes(HashMap<Content, Slot>);

impl Panes {
    pub fn provide_for(&mut self, tiling: &Tiling, layout: &Layout) {
        self.0.retain(|content, _| match content {
            Content::Session(_) => tiling.area_of(content).is_some(),
            Content::Conversation(_) | Content::Board | Content::Runs | Content::Usage => {
                layout.tabs.iter().any(|tab| tab.shows(content))
            }
            Content::Empty | Content::Artifacts | Content::Diff | Content::Knowledge => true,
        });
        for (content, _) in &tiling.panes {
            self.0.entry(content.clone()).or_insert_with_key(create);
        }
    }

    pub fn get(&self, content: &Content) -> Option<&dyn Pane> {
        self.0.get(content).map(Slot::pane)
    }

    pub fn get_mut(&mut self, content: &Content) -> Option<&mut dyn Pane> {
        self.0.get_mut(content).map(Slot::pane_mut)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut dyn Pane> {
        self.0.values_mut().map(Slot::pane_mut)
    }

    pub fn session(&self, key: &SessionKey) -> Option<&SessionPane> {
        match self.0.get(&Content::Session(key.clone()))? {
            Slot::Session(pane) => Some(pane),
            Slot::Other(_) => None,
        }
    }

    pub fn session_mut(&mut self, key: &SessionKey) -> Option<&mut SessionPane> {
        match self.0.get_mut(&Content::Session(key.clone()))? {
            Slot::Session(pane) => Some(pane),
            Slot::Other(_) => None,
        }
    }

    pub fn any_shows_scrollback(&self) -> bool {
        self.0.values().any(|slot| matches!(slot, Slot::Session(pane) if pane.shows_scrollback()))
    }
}
