//! Reads one keymap file. Each mistake is raised while its own key or value is being read, so
//! that the error names the right line.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, Visitor};

use super::action::{Action, Context};
use super::table::SECTIONS;
use crate::terminal::input::Key;

/// In place of an action, this takes a key out of the keymap.
const UNBOUND: &str = "none";
const PREFIX: &str = "prefix";

/// A key with its action, or with `None` to take it out.
pub type Binding = (Key, Option<Action>);

#[derive(Default)]
pub struct KeymapFile {
    pub prefix: Option<Key>,
    pub sections: Vec<(Context, Vec<Binding>)>,
}

/// Reads a string and gives it to a function.
struct Parsed<F>(F);

impl<'de, T, F: FnOnce(&str) -> Result<T, String>> DeserializeSeed<'de> for Parsed<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        let text = String::deserialize(deserializer)?;
        (self.0)(&text).map_err(D::Error::custom)
    }
}

fn parse_key(name: &str) -> Result<Key, String> {
    Ok(name.parse::<Key>()?.canonical())
}

/// A key that is taken from every program, so it cannot be one that types.
fn parse_chord(name: &str) -> Result<Key, String> {
    let key = parse_key(name)?;
    let types = key.mods == 0 && (key.code.is_control() || key.typed().is_some());
    if types {
        return Err(format!(
            "`{key}` is needed for typing; expected a function key, or a key with ctrl-, alt- \
             or super-"
        ));
    }
    Ok(key)
}

fn parse_action(name: &str, context: Context) -> Result<Option<Action>, String> {
    if name.eq_ignore_ascii_case(UNBOUND) {
        return Ok(None);
    }
    let entries = || context.section().entries.iter().chain(Context::Global.section().entries);
    if let Some(entry) = entries().find(|entry| entry.name.eq_ignore_ascii_case(name)) {
        return Ok(Some(entry.action));
    }
    let mut names = vec![UNBOUND];
    for entry in entries() {
        if !names.contains(&entry.name) {
            names.push(entry.name);
        }
    }
    let section = context.section().name;
    Err(format!("`{name}` is not an action in [{section}]; expected one of {}", names.join(", ")))
}

enum Heading {
    Prefix,
    Section(Context),
}

fn parse_heading(name: &str) -> Result<Heading, String> {
    if name == PREFIX {
        return Ok(Heading::Prefix);
    }
    if let Some(section) = SECTIONS.iter().find(|section| section.name == name) {
        return Ok(Heading::Section(section.context));
    }
    let names: Vec<&str> = SECTIONS.iter().map(|section| section.name).collect();
    Err(format!("unknown field `{name}`, expected {PREFIX} or one of {}", names.join(", ")))
}

impl<'de> Deserialize<'de> for KeymapFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<KeymapFile, D::Error> {
        deserializer.deserialize_map(FileReader)
    }
}

struct FileReader;

impl<'de> Visitor<'de> for FileReader {
    type Value = KeymapFile;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a keymap")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<KeymapFile, M::Error> {
        let mut file = KeymapFile::default();
        while let Some(heading) = map.next_key_seed(Parsed(parse_heading))? {
            match heading {
                Heading::Prefix => file.prefix = Some(map.next_value_seed(Parsed(parse_chord))?),
                Heading::Section(context) => {
                    let bindings = map.next_value_seed(SectionReader(context))?;
                    file.sections.push((context, bindings));
                }
            }
        }
        Ok(file)
    }
}

struct SectionReader(Context);

impl<'de> DeserializeSeed<'de> for SectionReader {
    type Value = Vec<Binding>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<Binding>, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for SectionReader {
    type Value = Vec<Binding>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a table of keys and actions")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Vec<Binding>, M::Error> {
        let context = self.0;
        let parse = if context == Context::Direct { parse_chord } else { parse_key };
        let mut bindings = Vec::new();
        while let Some(key) = map.next_key_seed(Parsed(parse))? {
            let action = map.next_value_seed(Parsed(|name: &str| parse_action(name, context)))?;
            bindings.push((key, action));
        }
        Ok(bindings)
    }
}
