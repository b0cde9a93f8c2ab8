//! What panes and dialogs have in common. A component owns its state, reads the [`Model`], and
//! returns effects. It makes no calls itself.

use super::effect::Effects;
use super::ids::HostId;
use super::keys::{Action, Context};
use super::message::Reply;
use super::model::Model;
use crate::terminal::input::Key;

pub trait Component {
    /// The sections of the keymap in which a key is looked up, in order.
    fn contexts(&self, model: &Model) -> &'static [Context];

    /// Returns `None` for an action that is not this component's. The cockpit then performs it.
    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects>;

    /// Takes a key that is bound to nothing, or a paste.
    fn on_text(&mut self, _key: &Key, _model: &Model) -> Effects {
        Vec::new()
    }

    /// Every reply is offered to every component. Returns `None` for one that it did not ask for.
    fn on_reply(&mut self, _host: &HostId, _reply: &Reply, _model: &Model) -> Option<Effects> {
        None
    }
}
