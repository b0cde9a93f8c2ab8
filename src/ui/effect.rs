//! What a component can ask the cockpit to do.

use super::dialogs::Dialog;
use super::ids::{HostId, Reading, SessionKey};
use super::keys::Action;
use super::layout::{Content, Place};
use super::model::{Mode, Toast};
use super::request::{Call, Request};

pub type Effects = Vec<Effect>;

pub enum Effect {
    /// Performs an action that works anywhere.
    Perform(Action),
    /// Takes the place of the dialog that is open.
    Open(Box<dyn Dialog>),
    CloseDialog,
    /// Gives a pane the text that it asked the user for.
    Answer(Content, String),
    Toast(Toast),
    /// Jumps to a session: to its pane in whichever tab, else into the focused one.
    Choose(SessionKey),
    /// Opens a session's diff.
    Review(SessionKey),
    Show(Content, Place),
    /// Opens a conversation, at the last match of the text if that is not empty.
    Read(Reading, String),
    Arrange(Arrangement),
    SetMode(Mode),
    Unmark(SessionKey),
    /// Forgets the prompt that this session refused.
    DropDraft(SessionKey),
    /// Goes on to the runner.
    Request(Request),
}

/// A change to the current tab.
pub enum Arrangement {
    NameTab(String),
    /// Moves the focused pane into another tab.
    MovePane {
        tab: usize,
    },
}

impl Effect {
    pub fn open(dialog: impl Dialog + 'static) -> Effect {
        Effect::Open(Box::new(dialog))
    }

    pub fn say(text: impl Into<String>) -> Effect {
        Effect::Toast(Toast::plain(text))
    }

    pub fn complain(problem: impl Into<String>) -> Effect {
        Effect::Toast(Toast::problem(problem))
    }

    pub fn call(host: &HostId, call: impl Into<Call>) -> Effect {
        Effect::Request(Request::Call { host: host.clone(), call: call.into(), doing: None })
    }

    /// Like [`Self::call`], for work that may take a while. The bar says `doing` meanwhile.
    pub fn slow_call(host: &HostId, call: impl Into<Call>, doing: impl Into<String>) -> Effect {
        Effect::Request(Request::Call {
            host: host.clone(),
            call: call.into(),
            doing: Some(doing.into()),
        })
    }
}
