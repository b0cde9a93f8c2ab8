//! Decides who gets a key or a paste: a dialog, the cockpit, or the focused session.

use std::time::{Duration, Instant};

use super::action::Action;
use super::app::{App, Mode, Prefix};
use super::layout::Content;
use crate::api;
use crate::base::clock;
use crate::terminal::input::{Event, Input, Key, MAX_PASTE, Phase, code};

const KEYS_DELAY: Duration = Duration::from_millis(500);
const REPEAT: Duration = Duration::from_millis(600);
/// Keys this soon after a program has ended were meant for the program.
const ENDED_GUARD_MS: i64 = 500;

impl App {
    /// Returns whether the picture may have changed. Typing to a session changes nothing until it answers.
    pub fn take_events(&mut self, events: Vec<Event>) -> bool {
        let mut changed = false;
        for event in events {
            let handled = match event {
                Event::Input(Input::Key(key)) => self.key(key),
                Event::Input(Input::Paste(bytes)) => self.paste(bytes),
                Event::Input(Input::Mouse(mouse)) => self.mouse(mouse),
                Event::Input(Input::Focus(focused)) => {
                    std::mem::replace(&mut self.away, !focused) == focused
                }
                Event::PasteTooLarge => {
                    self.complain(format!(
                        "nothing was pasted: a paste has at most {} MiB",
                        MAX_PASTE >> 20
                    ));
                    true
                }
                Event::Reply(_) => false,
            };
            if handled {
                self.arrange();
            }
            changed |= handled;
        }
        changed
    }

    pub fn send(&mut self, session: &str, input: Input) {
        self.link.input(api::InputRequest { session: session.into(), inputs: vec![input.into()] });
    }

    /// Input for the focused session. Returns whether that took it out of its history.
    fn type_in(&mut self, input: Input) -> bool {
        let Some(id) =
            self.layout.tab().focus.session().map(String::from).filter(|_| self.guard.is_none())
        else {
            return false;
        };
        if let Input::Key(key) = &input {
            self.held_keys.insert(key.code);
        }
        self.typed_at = Some(Instant::now());
        self.send(&id, input);
        self.scrolls.remove(&id).is_some()
    }

    fn paste(&mut self, bytes: Vec<u8>) -> bool {
        self.prefix = None;
        let key = || Key { text: String::from_utf8_lossy(&bytes).into(), ..Key::default() };
        match &self.layout.tab().focus {
            _ if self.dialog.is_some() => self.dialog_key(&key()),
            _ if self.mode != Mode::Panes => {}
            Content::Artifacts => self.artifacts_key(&key()),
            Content::Session(id) if self.scrolls.get(id).is_some_and(|scroll| scroll.has_keys) => {
                self.scroll_key(&id.clone(), &key())
            }
            _ => _ = self.type_in(Input::Paste(bytes)),
        }
        true
    }

    fn key(&mut self, key: Key) -> bool {
        if key.phase == Phase::Release || key.is_modifier() {
            let passes = if key.phase == Phase::Release {
                self.held_keys.remove(&key.code)
            } else {
                self.session_has_keys() && self.held_keys.insert(key.code)
            };
            if let Some(id) = self.layout.tab().focus.session().map(String::from).filter(|_| passes)
            {
                self.send(&id, Input::Key(key));
            }
            return false;
        }
        #[cfg(debug_assertions)]
        assert!(
            key.code != code::function(35) || std::env::var_os("AGENTS_FAULTS").is_none(),
            "an injected fault"
        );
        let (keymap, prefix) = (&self.settings.keymap, self.prefix.take());
        let (is_prefix, bound) = (key.canonical() == keymap.prefix, keymap.keys.action(&key));
        match prefix {
            Some(Prefix::Repeating(_)) if !matches!(bound, Some(Action::Resize(_))) => {
                _ = self.key(key)
            }
            Some(_) if is_prefix => _ = self.session_has_keys() && self.type_in(Input::Key(key)),
            Some(_) => {
                self.prefix = matches!(bound, Some(Action::Resize(_)))
                    .then(|| Prefix::Repeating(Instant::now() + REPEAT));
                if let Some(action) = bound {
                    self.dialog = None;
                    self.perform(action);
                }
            }
            None if is_prefix => self.prefix = Some(Prefix::Pressed(Instant::now() + KEYS_DELAY)),
            None if self.dialog.is_some() => self.dialog_key(&key),
            None => match keymap.direct.action(&key) {
                Some(action) => self.perform(action),
                None if self.session_has_keys() => return self.type_in(Input::Key(key)),
                None => self.cockpit_key(&key),
            },
        }
        true
    }

    pub fn session_has_keys(&self) -> bool {
        let is_live = |session: &api::Session| {
            !session.state().has_ended()
                && !session.headless
                && self.scrolls.get(&session.id).is_none_or(|scroll| !scroll.has_keys)
        };
        self.dialog.is_none()
            && self.mode == Mode::Panes
            && matches!(self.prefix, None | Some(Prefix::Repeating(_)))
            && self.focused().is_some_and(is_live)
    }

    fn cockpit_key(&mut self, key: &Key) {
        let name = key.canonical().to_string();
        match (self.mode.clone(), self.layout.tab().focus.clone()) {
            (Mode::List(cursor) | Mode::Overview(cursor), _) => self.list_key(&cursor, key, &name),
            (_, Content::Artifacts) => self.artifacts_key(key),
            (_, Content::Diff) => self.diff_key(key),
            (_, Content::Session(id))
                if self.scrolls.get(&id).is_some_and(|scroll| scroll.has_keys) =>
            {
                self.scroll_key(&id, key)
            }
            (_, Content::Session(_))
                if self.focused().is_some_and(|session| {
                    !session.headless
                        && (0..ENDED_GUARD_MS).contains(&(clock::now() - session.state_since))
                }) => {}
            (_, Content::Session(id))
                if self.focused().is_some_and(|session| session.headless)
                    && (name == "enter" || name == "i") =>
            {
                self.act_on(
                    if name == "i" { Action::Interactive } else { Action::Prompt },
                    vec![id],
                );
            }
            (_, Content::Session(_)) if key.code == code::ENTER => self.perform(Action::Restart),
            (_, Content::Session(_)) => {
                let action = self
                    .settings
                    .keymap
                    .list
                    .action(key)
                    .filter(|action| matches!(action, Action::RestartAll | Action::Remove));
                action.into_iter().for_each(|action| self.perform(action));
            }
            (_, Content::Empty) => match &*name {
                "enter" | "n" => self.perform(Action::Launcher),
                "?" => self.perform(Action::Help),
                "q" | "ctrl-c" | "ctrl-d" => self.perform(Action::Detach),
                _ => {}
            },
        }
    }

    fn list_key(&mut self, cursor: &str, key: &Key, name: &str) {
        if let Some(action) = self.settings.keymap.list.action(key) {
            return self.perform(action);
        }
        let row = self.geometry.cards_across.max(1) as isize;
        match name {
            "enter" => self.choose(cursor),
            "esc" | "q" | "ctrl-c" => self.mode = Mode::Panes,
            "down" | "j" => self.move_cursor(row),
            "up" | "k" => self.move_cursor(-row),
            "right" | "l" | "tab" => self.move_cursor(1),
            "left" | "h" | "shift-tab" => self.move_cursor(-1),
            "pagedown" => self.move_cursor(10),
            "pageup" => self.move_cursor(-10),
            "home" | "g" => self.move_cursor(isize::MIN),
            "end" | "G" => self.move_cursor(isize::MAX),
            _ => self
                .settings
                .keymap
                .keys
                .action(key)
                .into_iter()
                .for_each(|action| self.perform(action)),
        }
    }

    pub fn move_cursor(&mut self, by: isize) {
        let listed = self.listed();
        let at = listed.iter().position(|session| Some(*session) == self.current()).unwrap_or(0);
        let next = listed
            .get(at.saturating_add_signed(by))
            .or(listed.last())
            .map(|session| session.id.clone());
        if let (Mode::List(cursor) | Mode::Overview(cursor), Some(next)) = (&mut self.mode, next) {
            *cursor = next;
        }
    }
}
