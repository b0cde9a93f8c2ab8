//! What a launch is told of its ticket. It has only what a person wrote or accepted.

use super::{Step, Ticket, Tickets};
use crate::base::text::shortened;

/// Of the notes on the ticket, and again of those from its dependencies.
const MAX_NOTES_CHARS: usize = 12_000;
const CUT: &str = "… [`read_ticket` has the rest]";

impl Tickets {
    /// Markdown, to stand below a heading with the ticket's id.
    pub fn briefing(&self, ticket: &Ticket) -> String {
        let text = ticket.text();
        let mut parts = vec![text.title.clone(), text.body()];

        let notes = ticket.counted().filter(|it| !it.actor.is_agent && !it.note.is_empty());
        let notes = notes.rev().map(|event| match event.step {
            Step::Comment => format!("{}: {}", event.actor.name, event.note),
            step => format!("{} ({}): {}", event.actor.name, step.name(), event.note),
        });
        parts.push(section("What people have added, the latest first", notes));

        let found = self.found_for(ticket).into_iter();
        let found = found.map(|(other, notes)| {
            format!("{}, {}\n{notes}", other.id, other.text().title).trim().to_owned()
        });
        parts.push(section("What the tickets that it depends on found", found));

        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }
}

/// Empty if there are no items.
fn section(title: &str, items: impl Iterator<Item = String>) -> String {
    let items: String = items.map(|item| format!("\n- {}", item.replace('\n', "\n  "))).collect();
    if items.is_empty() {
        return items;
    }
    format!("### {title}\n{}", shortened(&items, MAX_NOTES_CHARS, CUT))
}
