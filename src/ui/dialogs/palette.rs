//! The palette and the help: the action table as a menu, with the keys of the present keymap.

use super::menu::{Menu, Pick};
use crate::ui::at_hand::{USUAL, is_at_hand, is_in_use};
use crate::ui::keys::{Action, Context, Entry, Keymap, SECTIONS};
use crate::ui::model::Model;
use crate::ui::widgets::Choice;

/// What can be done just now: the actions of the `active` contexts, then the global ones.
pub fn palette(model: &Model, active: &[Context]) -> Menu {
    Menu::new("Actions", available(model, active))
}

/// It opens on a sheet with headings. Typing searches the palette's actions, then the keys of every
/// other context.
pub fn help(model: &Model, active: &[Context]) -> Menu {
    let keymap = model.keymap();
    let mut choices = available(model, active);
    for context in inactive(active) {
        let muted = |choice| Choice { muted: true, value: Pick::Elsewhere(context), ..choice };
        choices.extend(of_context(keymap, context).map(muted));
    }
    let title = format!("Keys · {} twice sends it on", keymap.prefix);
    Menu::new(title, choices).opening_on(sheet(model, active))
}

fn own(active: &[Context]) -> impl Iterator<Item = Context> {
    active.iter().copied().filter(|context| *context != Context::Global)
}

fn inactive(active: &[Context]) -> impl Iterator<Item = Context> {
    let all = SECTIONS.iter().map(|section| section.context);
    all.filter(|context| *context != Context::Global && !active.contains(context))
}

fn available(model: &Model, active: &[Context]) -> Vec<Choice<Pick>> {
    let keymap = model.keymap();
    let mut choices: Vec<_> = own(active).flat_map(|context| of_context(keymap, context)).collect();
    let entries = Context::Global.section().entries.iter();
    let (first, rest): (Vec<_>, Vec<_>) = entries.partition(|it| is_at_hand(it.action, model));
    for entry in first.into_iter().chain(rest) {
        // People search for the usual word.
        let name = if entry.action == Action::Detach { "detach (quit)" } else { entry.name };
        choices.push(choice(entry, name, keymap.chord(entry.action).unwrap_or_default()));
    }
    choices
}

/// Each with its keys, but for the global ones that have none there.
fn entries_of(keymap: &Keymap, context: Context) -> impl Iterator<Item = (&'static Entry, String)> {
    context.section().entries.iter().filter_map(move |entry| {
        let keys: Vec<String> = keymap.keys(context, entry.action).collect();
        let is_listed_already = keys.is_empty() && Context::Global.section().has(entry.action);
        (!is_listed_already).then(|| (entry, keys.join(", ")))
    })
}

fn of_context(keymap: &Keymap, context: Context) -> impl Iterator<Item = Choice<Pick>> {
    entries_of(keymap, context).map(move |(entry, keys)| {
        choice(entry, &format!("[{}] {}", context.section().name, entry.name), keys)
    })
}

fn choice(entry: &Entry, name: &str, keys: String) -> Choice<Pick> {
    Choice::new(format!("{:24}{name}", entry.about), keys, Pick::Action(entry.action))
}

/// What is needed most comes first. The moves are left out, since they are alike everywhere.
fn sheet(model: &Model, active: &[Context]) -> Vec<Choice<Pick>> {
    let keymap = model.keymap();
    let rows_of = |context| {
        let entries = entries_of(keymap, context).filter(|(entry, _)| !entry.action.is_move());
        entries.map(|(entry, keys)| row(entry.about, keys, entry.action))
    };
    let mut groups = vec![("Here".to_owned(), own(active).flat_map(rows_of).collect())];
    for (heading, actions) in USUAL {
        groups.push((heading.into(), global_rows(keymap, |action| actions.contains(&action))));
    }
    groups.push(("In use now".into(), global_rows(keymap, |action| is_in_use(action, model))));
    groups.push(("More".into(), global_rows(keymap, |action| !is_at_hand(action, model))));
    for context in inactive(active) {
        let rows = rows_of(context).map(|row| Choice { value: Pick::Elsewhere(context), ..row });
        groups.push((format!("In [{}]", context.section().name), rows.collect()));
    }
    let groups = groups.into_iter().filter(|(_, rows)| !rows.is_empty());
    groups.flat_map(|(heading, rows)| [Menu::remark(heading)].into_iter().chain(rows)).collect()
}

fn global_rows(keymap: &Keymap, is_wanted: impl Fn(Action) -> bool) -> Vec<Choice<Pick>> {
    let row_of = |&Entry { action, about, .. }: &Entry| {
        let keys = keymap.chord(action).unwrap_or_default();
        match action {
            Action::Session(1) => {
                let last = keymap.key(&[Context::Direct, Context::Global], Action::Session(9));
                Some(row("session 1 to 9", format!("{keys}…{}", last.unwrap_or_default()), action))
            }
            Action::Session(..=9) => None,
            _ => Some(row(about, keys, action)),
        }
    };
    let entries = Context::Global.section().entries.iter();
    entries.filter(|entry| is_wanted(entry.action)).filter_map(row_of).collect()
}

fn row(about: &str, keys: String, action: Action) -> Choice<Pick> {
    Choice::new(format!("  {about}"), keys, Pick::Action(action))
}
