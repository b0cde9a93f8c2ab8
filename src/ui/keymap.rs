//! Which key does what. Every keymap is laid over the default one.

use std::collections::HashMap;

use serde::Deserialize;

use super::action::Action;
use crate::terminal::input::Key;

#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
struct Name(Key);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Name, String> {
        name.parse::<Key>().map(|key| Name(key.canonical()))
    }
}

/// A key that is taken from every program, so it cannot be one that types.
#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
struct Chord(Key);

impl TryFrom<String> for Chord {
    type Error = String;

    fn try_from(name: String) -> Result<Chord, String> {
        let Name(key) = name.try_into()?;
        let types = key.mods == 0 && (key.code.is_control() || key.typed().is_some());
        if types {
            Err(format!(
                "`{key}` is needed for typing; expected a function key, or a key with ctrl-, alt- or super-"
            ))
        } else {
            Ok(Chord(key))
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    prefix: Option<Chord>,
    keys: HashMap<Name, Action>,
    direct: HashMap<Chord, Action>,
    list: HashMap<Name, Action>,
}

/// The bindings of the topmost file first, and in each the shortest key first.
#[derive(Default)]
pub struct Bindings(Vec<(Key, Action)>);

impl Bindings {
    fn overlay(&mut self, bindings: HashMap<Name, Action>) {
        let mut new: Vec<(Key, Action)> =
            bindings.into_iter().map(|(Name(key), action)| (key, action)).collect();
        new.sort_by_cached_key(|(key, _)| (key.to_string().len(), key.to_string()));
        self.0.retain(|(key, _)| new.iter().all(|(other, _)| other != key));
        self.0.splice(..0, new.into_iter().filter(|(_, action)| *action != Action::None));
    }

    pub fn action(&self, key: &Key) -> Option<Action> {
        let key = key.canonical();
        self.0.iter().find(|(other, _)| *other == key).map(|(_, action)| *action)
    }

    pub fn key(&self, action: Action) -> Option<String> {
        self.0.iter().find(|(_, other)| *other == action).map(|(key, _)| key.to_string())
    }
}

#[derive(Default)]
pub struct Keymap {
    pub prefix: Key,
    /// After the prefix.
    pub keys: Bindings,
    /// Without it.
    pub direct: Bindings,
    /// While the list or the overview has the focus.
    pub list: Bindings,
}

impl Keymap {
    pub fn overlay(&mut self, file: File) {
        if let Some(Chord(prefix)) = file.prefix {
            self.prefix = prefix;
        }
        self.keys.overlay(file.keys);
        self.direct.overlay(
            file.direct.into_iter().map(|(Chord(key), action)| (Name(key), action)).collect(),
        );
        self.list.overlay(file.list);
    }

    /// All that must be pressed for `action`, from a pane. Empty if nothing does it.
    pub fn chord(&self, action: Action) -> String {
        let after_prefix = |action| Some(format!("{} {}", self.prefix, self.keys.key(action)?));
        let from_anywhere = |action| self.direct.key(action).or_else(|| after_prefix(action));
        from_anywhere(action)
            .or_else(|| {
                Some(format!("{} {}", from_anywhere(Action::List)?, self.list.key(action)?))
            })
            .unwrap_or_default()
    }
}
