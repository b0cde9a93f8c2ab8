//! Opens and closes conversation panes.

use super::Cockpit;
use crate::ui::effect::Effect;
use crate::ui::ids::{Reading, SessionKey};
use crate::ui::layout::{Axis, Content, Place};
use crate::ui::model::Mode;

impl Cockpit {
    /// Opens the conversation of the current session, or closes the one that has the focus.
    pub(super) fn toggle_conversation(&mut self) {
        let has_keys = self.model.selection.mode == Mode::Panes;
        match self.model.workspace.layout.focus().reading().filter(|_| has_keys) {
            Some(Reading::InPlaceOf(key)) => self.choose(key.clone()),
            Some(_) => self.close_pane(),
            None => match self.model.current() {
                Some(session) => self.read(Reading::Session(session.key.clone()), String::new()),
                None => self.apply_one(Effect::say("there is no session")),
            },
        }
    }

    /// Beside the focused pane if both are then wide enough, else in a tab. It opens at the last
    /// match of `search`, if that is not empty.
    pub(super) fn read(&mut self, reading: Reading, search: String) {
        let content = Content::Conversation(reading);
        let workspace = &self.model.workspace;
        let is_open = workspace.layout.tab_of(&content).is_some();
        let replaces = matches!(
            workspace.layout.focus().reading(),
            Some(Reading::Session(_) | Reading::Past(_))
        );
        let place = match workspace.place_nearby() {
            _ if is_open || replaces => Place::Here,
            beside @ Place::Split(Axis::Across) => beside,
            _ => Place::Tab,
        };
        self.show(content.clone(), place);
        if !search.is_empty() {
            self.arrange();
            self.apply_one(Effect::Answer(content, search));
        }
    }

    /// An agent that keeps its own scrollback leaves us none, so its conversation stands in for
    /// that. Returns whether the focused pane now shows it.
    pub(super) fn read_in_place(&mut self) -> bool {
        let Some(session) = self.model.focused() else { return false };
        let frame = self.model.sessions.frames.get(&session.key);
        if session.conversation_id.is_empty() || !frame.is_some_and(|frame| frame.alternate) {
            return false;
        }
        self.show(Content::Conversation(Reading::InPlaceOf(session.key.clone())), Place::Here);
        true
    }

    /// Gives a session its pane back, if its conversation has taken that.
    pub(super) fn stop_reading_in_place(&mut self, key: &SessionKey) {
        let layout = &mut self.model.workspace.layout;
        let reading = Content::Conversation(Reading::InPlaceOf(key.clone()));
        let session = Content::Session(key.clone());
        let Some(index) = layout.tab_of(&reading) else { return };
        if layout.tab_of(&session).is_some() {
            return layout.close(&reading);
        }
        let tab = &mut layout.tabs[index];
        tab.focus = reading;
        tab.replace_focused(session);
    }
}
