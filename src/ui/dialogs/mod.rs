//! The dialogs that float over the panes. One is open at a time, and it gets all keys but the
//! prefix.

mod agent_picker;
pub mod ask;
mod confirm;
mod conversations;
mod handoff;
mod launcher;
mod menu;
mod message;
pub mod pairing;
pub mod palette;
mod pickup;
mod queue;
pub mod switcher;
mod text;
mod text_box;

use super::canvas::Canvas;
use super::component::Component;
use super::effect::Effects;
use super::ids::HostId;
use super::model::Model;
use super::request::Watch;
pub use agent_picker::AgentPicker;
pub use confirm::Confirm;
pub use conversations::Conversations;
pub use handoff::HandoffDialog;
pub use launcher::Launcher;
pub use message::{MessageDialog, Purpose};
pub use pickup::PickupDialog;
pub use queue::QueueDialog;
pub use text::TextDialog;

/// The cockpit closes a dialog on [`Action::Close`](super::keys::Action::Close), unless the dialog
/// takes that action itself.
pub trait Dialog: Component {
    fn draw(&self, canvas: &mut Canvas, model: &Model);

    /// Takes a click on one of its [`Hotspot::Choice`](super::canvas::Hotspot::Choice)s.
    fn on_click(&mut self, _index: usize, _model: &Model) -> Effects {
        Vec::new()
    }

    /// The stream that it follows while it is open.
    fn watch(&self) -> Option<(HostId, Watch)> {
        None
    }

    /// If so, a stray click beside it does not close it.
    fn holds_typing(&self) -> bool {
        false
    }
}
