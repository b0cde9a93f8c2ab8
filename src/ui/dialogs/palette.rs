//! The palette and the help: the action table as a menu, with the keys of the present keymap.

use super::menu::{Menu, Pick};
use crate::ui::keys::{Context, Entry, Keymap, SECTIONS};
use crate::ui::widgets::Choice;

/// What can be done just now: the actions of the `active` contexts, then the global ones.
pub fn palette(keymap: &Keymap, active: &[Context]) -> Menu {
    Menu::new("Actions", available(keymap, active))
}

/// The palette's actions, then the keys of every other context.
pub fn help(keymap: &Keymap, active: &[Context]) -> Menu {
    let mut choices = available(keymap, active);
    for context in SECTIONS.iter().map(|section| section.context) {
        if context != Context::Global && !active.contains(&context) {
            let muted = |choice| Choice { muted: true, value: Pick::Elsewhere(context), ..choice };
            choices.extend(of_context(keymap, context).map(muted));
        }
    }
    Menu::new(format!("Keys · {} twice sends it on", keymap.prefix), choices)
}

fn available(keymap: &Keymap, active: &[Context]) -> Vec<Choice<Pick>> {
    let own = active.iter().filter(|context| **context != Context::Global);
    let mut choices: Vec<_> = own.flat_map(|context| of_context(keymap, *context)).collect();
    for entry in Context::Global.section().entries {
        choices.push(choice(entry, entry.name, keymap.chord(entry.action).unwrap_or_default()));
    }
    choices
}

fn of_context(keymap: &Keymap, context: Context) -> impl Iterator<Item = Choice<Pick>> {
    let section = context.section();
    section.entries.iter().filter_map(move |entry| {
        let keys: Vec<String> = keymap.keys(context, entry.action).collect();
        let is_listed_already = keys.is_empty() && Context::Global.section().has(entry.action);
        let name = format!("[{}] {}", section.name, entry.name);
        (!is_listed_already).then(|| choice(entry, &name, keys.join(", ")))
    })
}

fn choice(entry: &Entry, name: &str, keys: String) -> Choice<Pick> {
    Choice::new(format!("{:24}{name}", entry.about), keys, Pick::Action(entry.action))
}
