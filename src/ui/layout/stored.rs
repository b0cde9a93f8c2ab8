//! Reads a stored layout, which a newer cockpit may have written.

use serde::Deserialize;
use serde_json::Value;

use super::{Content, Layout, Tab, VERSION};

impl Layout {
    /// A pane of a kind that this build does not know is left out, as if it had been closed.
    pub fn parse(json: &str) -> Option<Layout> {
        let mut stored: Value = serde_json::from_str(json).ok()?;
        let stored_tabs = std::mem::take(stored.get_mut("tabs")?.as_array_mut()?);
        let mut layout: Layout = serde_json::from_value(stored).ok()?;
        let current = layout.current;
        if layout.version != VERSION || current >= stored_tabs.len() {
            return None;
        }
        for (index, tab) in stored_tabs.into_iter().enumerate() {
            match read_tab(tab) {
                Some(tab) => layout.tabs.push(tab),
                None if index <= current => layout.current = layout.current.saturating_sub(1),
                None => {}
            }
        }
        if layout.tabs.is_empty() {
            layout.tabs.push(Tab::of(Content::Empty));
        }
        Some(layout)
    }
}

/// `None` if nothing is left of it.
fn read_tab(mut stored: Value) -> Option<Tab> {
    let fields = stored.as_object_mut()?;
    let root = known_part(fields.remove("root")?)?;
    fields.insert("root".into(), root);
    let focus = fields.insert("focus".into(), serde_json::to_value(Content::Empty).ok()?);
    let focus = focus.and_then(|focus| Content::deserialize(focus).ok());
    let mut tab: Tab = serde_json::from_value(stored).ok()?;
    match focus.filter(|focus| tab.shows(focus)) {
        Some(focus) => tab.focus = focus,
        None => {
            tab.focus = tab.contents()[0].clone();
            tab.zoomed = false;
        }
    }
    tab.zoomed &= tab.is_split();
    Some(tab)
}

/// A node without the panes that cannot be read. `None` if it has no other.
fn known_part(mut node: Value) -> Option<Value> {
    if let Some(content) = node.get("pane") {
        return Content::deserialize(content).is_ok().then_some(node);
    }
    let halves = node.pointer_mut("/split/halves")?.as_array_mut()?;
    *halves = halves.drain(..).filter_map(known_part).collect();
    if halves.len() < 2 { halves.pop() } else { Some(node) }
}
