//! Which key does what. Every keymap is laid over the default one.

use std::collections::HashMap;

use super::action::{Action, Context};
use super::file::KeymapFile;
use crate::terminal::input::{Key, code};

/// Between the hints of a footer.
pub const HINT_GAP: &str = " · ";

#[derive(Default)]
pub struct Keymap {
    pub prefix: Key,
    /// The bindings of the topmost file first, and in each the key to show first.
    bindings: HashMap<Context, Vec<(Key, Action)>>,
}

/// A key and a word for what it does, as the bar shows them.
pub struct Hint {
    pub key: String,
    pub word: &'static str,
    pub action: Action,
}

/// Of an action's keys, hints show Enter, Esc or Tab, else the shortest, in lower case if it can.
fn display_order(key: &Key) -> (bool, usize, bool, String) {
    let is_familiar = key.mods == 0 && [code::ENTER, code::ESC, code::TAB].contains(&key.code);
    let name = key.to_string();
    (!is_familiar, name.len(), key.code.is_uppercase(), name)
}

impl Keymap {
    pub fn overlay(&mut self, file: KeymapFile) {
        if let Some(prefix) = file.prefix {
            self.prefix = prefix;
        }
        for (context, mut new) in file.sections {
            new.sort_by_cached_key(|(key, _)| display_order(key));
            let bindings = self.bindings.entry(context).or_default();
            bindings.retain(|(key, _)| new.iter().all(|(other, _)| other != key));
            let bound = new.into_iter().filter_map(|(key, action)| Some((key, action?)));
            bindings.splice(..0, bound);
        }
    }

    fn own_bindings(&self, context: Context) -> &[(Key, Action)] {
        self.bindings.get(&context).map_or(&[], Vec::as_slice)
    }

    /// A context's own bindings, then those that it inherits.
    fn all_bindings(&self, context: Context) -> impl Iterator<Item = &(Key, Action)> {
        let section = context.section();
        let own = self.own_bindings(context);
        let parents = section.inherits.map_or(&[][..], |parent| self.own_bindings(parent));
        // An action that it binds itself has only the keys that it gives it.
        let inherited = parents.iter().filter(move |(_, action)| {
            section.has(*action) && own.iter().all(|(_, other)| other != action)
        });
        own.iter().chain(inherited)
    }

    pub fn is_prefix(&self, key: &Key) -> bool {
        key.canonical() == self.prefix || key.placed().canonical() == self.prefix
    }

    /// What `key` does in the first of `contexts` that binds it. A letter of another script that
    /// none of them binds does what the key in its place does.
    pub fn action(&self, contexts: &[Context], key: &Key) -> Option<Action> {
        self.bound_action(contexts, key).or_else(|| self.bound_action(contexts, &key.placed()))
    }

    /// Whether `key` would approve something only by a guess, where it may have been meant as no.
    pub fn approves_by_guess(&self, contexts: &[Context], key: &Key) -> bool {
        key.may_be_yes_or_no()
            && self.bound_action(contexts, key).is_none()
            && self.action(contexts, key).is_some_and(Action::approves)
    }

    fn bound_action(&self, contexts: &[Context], key: &Key) -> Option<Action> {
        let key = key.canonical();
        let mut bindings = contexts.iter().flat_map(|context| self.all_bindings(*context));
        bindings.find(|(other, _)| *other == key).map(|(_, action)| *action)
    }

    /// The names of all the keys for `action`.
    pub fn keys(&self, context: Context, action: Action) -> impl Iterator<Item = String> {
        let bindings = self.all_bindings(context).filter(move |(_, other)| *other == action);
        bindings.map(|(key, _)| key.to_string())
    }

    /// The name of the key to show for `action`.
    pub fn key(&self, contexts: &[Context], action: Action) -> Option<String> {
        contexts.iter().find_map(|context| self.keys(*context, action).next())
    }

    /// All that must be pressed for `action` while a session has the keys.
    pub fn chord(&self, action: Action) -> Option<String> {
        let through_list = || {
            let to_list = self.global_chord(Action::List)?;
            Some(format!("{to_list} {}", self.key(&[Context::List], action)?))
        };
        self.global_chord(action).or_else(through_list)
    }

    fn global_chord(&self, action: Action) -> Option<String> {
        let after_prefix =
            || Some(format!("{} {}", self.prefix, self.key(&[Context::Global], action)?));
        self.key(&[Context::Direct], action).or_else(after_prefix)
    }

    /// What the bar shows in `context`.
    pub fn hints(&self, context: Context) -> Vec<Hint> {
        let mut hints = Vec::new();
        for entry in context.section().entries {
            let Some(word) = entry.hint else { continue };
            let action = entry.action;
            if let Some(key) = self.key(&[context], action).or_else(|| self.global_chord(action)) {
                hints.push(Hint { key, word, action });
            }
        }
        hints
    }

    /// The foot of a dialog, such as `enter start · esc close`.
    pub fn footer(&self, contexts: &[Context], words: &[(Action, &str)]) -> String {
        let hint = |(action, word): &(Action, &str)| {
            Some(format!("{} {word}", self.key(contexts, *action)?))
        };
        words.iter().filter_map(hint).collect::<Vec<_>>().join(HINT_GAP)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::keys::SECTIONS;

    const DEFAULT: &str = include_str!("../../../keymaps/default.toml");

    fn over_default(text: &str) -> Keymap {
        let mut keymap = Keymap::default();
        keymap.overlay(toml::from_str(DEFAULT).unwrap());
        keymap.overlay(toml::from_str(text).unwrap());
        keymap
    }

    fn action(keymap: &Keymap, context: Context, key: &str) -> Option<Action> {
        keymap.action(&[context], &key.parse().unwrap())
    }

    fn mistake(text: &str) -> String {
        toml::from_str::<KeymapFile>(text).err().expect("a mistake").message().into()
    }

    #[test]
    fn every_action_has_a_default_key() {
        let keymap = over_default("");
        for section in SECTIONS {
            for entry in section.entries {
                let key = keymap.key(&[section.context], entry.action);
                let is_global = Context::Global.section().has(entry.action);
                let is_reached = key.is_some() || is_global && keymap.chord(entry.action).is_some();
                assert!(is_reached, "[{}] {}", section.name, entry.name);
            }
        }
    }

    #[test]
    fn every_default_key_is_in_the_table_of_its_context() {
        let file: KeymapFile = toml::from_str(DEFAULT).unwrap();
        for (context, bindings) in file.sections {
            for (key, action) in bindings {
                assert!(context.section().has(action.unwrap()), "{context:?} {key}");
            }
        }
    }

    #[test]
    fn a_name_means_one_action_in_each_section() {
        for section in SECTIONS {
            let entries = || section.entries.iter().chain(Context::Global.section().entries);
            for entry in entries() {
                let mut namesakes = entries().filter(|other| other.name == entry.name);
                assert!(namesakes.all(|other| other.action == entry.action), "{}", entry.name);
            }
        }
    }

    #[test]
    fn a_file_changes_single_keys_and_its_own_are_shown_first() {
        let keymap = over_default("[keys]\nf5 = 'Zoom'\nv = 'none'\n[diff]\nx = 'comment'");
        assert_eq!(action(&keymap, Context::Global, "z"), Some(Action::Zoom));
        assert_eq!(action(&keymap, Context::Global, "v"), None);
        assert_eq!(action(&keymap, Context::Diff, "x"), Some(Action::Comment));
        assert_eq!(keymap.chord(Action::Zoom).unwrap(), "ctrl-\\ f5");
        assert_eq!(keymap.chord(Action::SplitRight), None);
        assert_eq!(keymap.key(&[Context::Diff], Action::Comment).unwrap(), "x");
    }

    #[test]
    fn an_ended_session_takes_the_lists_keys_for_its_own_actions_only() {
        let keymap = over_default("[list]\nd = 'remove'");
        assert_eq!(action(&keymap, Context::Ended, "d"), Some(Action::Remove));
        assert_eq!(action(&keymap, Context::Ended, "s"), None);
        assert_eq!(action(&keymap, Context::Ended, "r"), None);
        assert_eq!(action(&keymap, Context::Ended, "enter"), Some(Action::Restart));
    }

    #[test]
    fn the_built_in_keymaps_lie_over_the_default() {
        let tmux = over_default(include_str!("../../../keymaps/tmux.toml"));
        assert_eq!(tmux.chord(Action::Scrollback).unwrap(), "ctrl-b [");
        assert_eq!(tmux.chord(Action::Stop).unwrap(), "ctrl-b e s");
        let zellij = over_default(include_str!("../../../keymaps/zellij.toml"));
        assert_eq!(zellij.chord(Action::Launcher).unwrap(), "alt-n");
    }

    #[test]
    fn mistakes_are_named() {
        assert!(mistake("[keys]\nx = 'comment'").contains("not an action in [keys]"));
        assert!(mistake("[direct]\nx = 'zoom'").contains("needed for typing"));
        assert!(mistake("prefix = 'enter'").contains("needed for typing"));
        assert!(mistake("[dif]").contains("unknown field `dif`"));
    }

    #[test]
    fn any_file_is_refused_or_binds_what_it_says() {
        let mut random = fastrand::Rng::with_seed(1);
        let keys = ["x", "X", "ctrl-x", "f5", "enter", "", "ctrl-", "é", "alt-shift-tab"];
        let mut accepted = 0;
        for _ in 0..500 {
            let section = random.choice(SECTIONS).unwrap();
            let source = random.choice(SECTIONS).unwrap();
            let Some(entry) = random.choice(source.entries) else { continue };
            let key = random.choice(keys).unwrap();
            let text = format!("[{}]\n'{key}' = '{}'", section.name, entry.name);
            let Ok(file) = toml::from_str(&text) else { continue };
            let mut keymap = Keymap::default();
            keymap.overlay(file);
            let bound = action(&keymap, section.context, key).unwrap();
            assert!(section.has(bound) || Context::Global.section().has(bound), "{text}");
            accepted += 1;
        }
        assert!(accepted > 50);
    }
}
