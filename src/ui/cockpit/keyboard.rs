//! Decides who gets a key or a paste: the cockpit, a component, or the focused session's program.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::{Cockpit, Stale};
use crate::terminal::input::{Input, Key, Phase};
use crate::ui::effect::Effect;
use crate::ui::keys::{Action, Context};
use crate::ui::model::Mode;
use crate::ui::panes::SessionPane;
use crate::ui::request::Request;

/// A pause this long after the prefix shows the keys.
const SHOW_KEYS_AFTER: Duration = Duration::from_millis(500);
/// A resize may be repeated without the prefix for this long.
const REPEAT_WITHIN: Duration = Duration::from_millis(600);

#[derive(Clone, Copy, PartialEq)]
pub enum Prefix {
    /// The keys are shown once this time has come.
    Pressed(Instant),
    ShowingKeys,
    /// Until then, resizing goes on without the prefix.
    Repeating(Instant),
}

#[derive(Default)]
pub struct Keyboard {
    pub prefix: Option<Prefix>,
    /// Keys whose press went to a session, so that their release may too.
    held: HashSet<char>,
    /// When a session last got input.
    pub typed_at: Option<Instant>,
    /// The user has moved the focus, and the server does not know yet.
    pub has_moved_focus: bool,
    /// The terminal's window is not the one in front.
    pub is_away: bool,
}

impl Keyboard {
    /// Whether the next key is the one after the prefix.
    pub fn is_armed(&self) -> bool {
        matches!(self.prefix, Some(Prefix::Pressed(_) | Prefix::ShowingKeys))
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.prefix? {
            Prefix::Pressed(time) | Prefix::Repeating(time) => Some(time),
            Prefix::ShowingKeys => None,
        }
    }

    pub fn expire(&mut self, now: Instant) {
        self.prefix = match self.prefix {
            Some(Prefix::Pressed(time)) if time <= now => Some(Prefix::ShowingKeys),
            Some(Prefix::Repeating(until)) if until <= now => None,
            prefix => prefix,
        };
    }
}

impl Cockpit {
    /// Whether the next key goes to the focused pane, and not to a dialog, the list or the prefix.
    pub(super) fn pane_has_keys(&self) -> bool {
        self.components.dialog.is_none()
            && self.model.selection.mode == Mode::Panes
            && !self.keyboard.is_armed()
    }

    /// The focused session's pane, if the next key goes there.
    fn session_pane_with_keys(&self) -> Option<&SessionPane> {
        self.focused_session_pane().filter(|_| self.pane_has_keys())
    }

    pub(super) fn program_has_keys(&self) -> bool {
        self.session_pane_with_keys().is_some_and(|pane| pane.passes_keys(&self.model))
    }

    pub(super) fn on_key(&mut self, key: Key) -> Stale {
        if key.phase == Phase::Release || key.is_modifier() {
            self.pass_on_release_or_modifier(key);
            return Stale::Nothing;
        }
        #[cfg(debug_assertions)]
        panic_if_a_test_asks(&key);

        let Some(prefix) = self.keyboard.prefix.take() else { return self.on_plain_key(key) };
        let action = self.model.keymap().action(&[Context::Global], &key);
        if matches!(action, Some(Action::Resize(_))) {
            let until = self.model.now.instant + REPEAT_WITHIN;
            self.keyboard.prefix = Some(Prefix::Repeating(until));
        } else if matches!(prefix, Prefix::Repeating(_)) {
            self.on_plain_key(key);
            return Stale::All;
        }
        if self.model.keymap().is_prefix(&key) {
            if self.program_has_keys() {
                self.type_in(Input::Key(key));
            }
        } else if let Some(action) = action {
            // A dialog stays for what is pasted into it.
            self.components.dialog.take_if(|_| action != Action::Paste);
            self.perform(action);
        }
        Stale::All
    }

    /// Takes a key that does not follow the prefix.
    fn on_plain_key(&mut self, key: Key) -> Stale {
        let keymap = self.model.keymap();
        if keymap.is_prefix(&key) {
            self.keyboard.prefix = Some(Prefix::Pressed(self.model.now.instant + SHOW_KEYS_AFTER));
            return Stale::All;
        }
        if self.components.dialog.is_none()
            && let Some(action) = keymap.action(&[Context::Direct], &key)
        {
            self.perform(action);
            return Stale::All;
        }
        if self.program_has_keys() {
            return self.type_in(Input::Key(key));
        }
        if self.session_pane_with_keys().is_some_and(|pane| pane.has_just_ended(&self.model)) {
            return Stale::Nothing;
        }
        if self.rests_after_answer(&key) {
            return Stale::Nothing;
        }
        let contexts = self.active_contexts();
        let keymap = self.model.keymap();
        match keymap.action(contexts, &key) {
            Some(_) if keymap.approves_by_guess(contexts, &key) => {
                let advice = "may be the key y or n; to agree, switch to a Latin layout";
                self.apply_one(Effect::say(format!("{} {advice}", key.code)));
            }
            Some(action) => self.perform(action),
            None => self.give_text(&key),
        }
        Stale::All
    }

    pub(super) fn active_contexts(&mut self) -> &'static [Context] {
        let active = self.components.active(&self.model);
        active.map_or(&[], |component| component.contexts(&self.model))
    }

    fn give_text(&mut self, key: &Key) {
        if let Some(component) = self.components.active(&self.model) {
            let effects = component.on_text(key, &self.model);
            self.apply(effects);
        }
    }

    pub(super) fn on_paste(&mut self, bytes: Vec<u8>) -> Stale {
        self.keyboard.prefix = None;
        if self.session_pane_with_keys().is_some_and(|pane| !pane.scrollback_has_keys()) {
            self.type_in(Input::Paste(bytes));
        } else {
            self.give_text(&Key { text: String::from_utf8_lossy(&bytes).into(), ..Key::default() });
        }
        Stale::All
    }

    /// Sends input to the focused session, which takes its pane out of the scrollback.
    fn type_in(&mut self, input: Input) -> Stale {
        let workspace = &self.model.workspace;
        let Some(key) = workspace.layout.focus().session() else { return Stale::Nothing };
        if workspace.guard.is_some() {
            return Stale::Nothing;
        }
        if let Input::Key(pressed) = &input {
            self.keyboard.held.insert(pressed.code);
        }
        self.keyboard.typed_at = Some(self.model.now.instant);
        self.requests.push(Request::Input(key.clone(), input));
        let pane = self.components.panes.session_mut(key);
        if pane.is_some_and(SessionPane::leave_scrollback) { Stale::All } else { Stale::Nothing }
    }

    /// Programs that speak the kitty protocol get these. The cockpit has no use for them.
    fn pass_on_release_or_modifier(&mut self, key: Key) {
        let passes = if key.phase == Phase::Release {
            self.keyboard.held.remove(&key.code)
        } else {
            self.program_has_keys() && self.keyboard.held.insert(key.code)
        };
        if passes && let Some(session) = self.model.workspace.layout.focus().session() {
            self.apply_one(Effect::Request(Request::Input(session.clone(), Input::Key(key))));
        }
    }
}

/// Lets a test see that the terminal is restored after a panic.
#[cfg(debug_assertions)]
fn panic_if_a_test_asks(key: &Key) {
    const FAULT_KEY: char = crate::terminal::input::code::function(35);
    let is_asked = key.code == FAULT_KEY && std::env::var_os("AGENTS_FAULTS").is_some();
    assert!(!is_asked, "an injected fault");
}
