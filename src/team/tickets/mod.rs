//! Tickets: their files, their states, and how they depend on each other.

mod briefing;
mod cache;
mod change;
mod event;
mod order;
mod state;
#[cfg(test)]
mod tests;
mod text;
mod ticket;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;

use super::files::{self, TICKETS};
use super::ids;
pub use cache::Cache;
pub use change::{Change, NewFile};
pub use event::{Actor, Edit, Event};
pub use state::{Priority, State, Step};
pub use text::Text;
pub use ticket::{Doubt, Stored, Ticket};

/// Of one ticket.
const MAX_EVENTS: usize = 2000;

/// Whether it is one of a ticket's files. `path` is from the top of the checkout.
pub fn is_file(path: &str) -> bool {
    let path = path.to_lowercase();
    let Some(rest) = path.strip_prefix(TICKETS) else { return false };
    match rest.split('/').collect::<Vec<_>>()[..] {
        ["", _, text::FILE] => true,
        ["", _, event::FOLDER, name] => files::markdown_name(name).is_some(),
        _ => false,
    }
}

/// All of a checkout's.
#[derive(Clone, Default)]
pub struct Tickets {
    by_id: BTreeMap<String, Arc<Ticket>>,
    /// The files that are left out, each as `file:line: cause`.
    pub problems: Vec<String>,
}

impl Tickets {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Ticket>> {
        self.by_id.values()
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Ticket>> {
        self.by_id.get(id)
    }

    /// By its id, or the start of that.
    pub fn find(&self, start: &str) -> Result<Option<&Arc<Ticket>>> {
        let id = ids::complete(start, self.by_id.keys().map(String::as_str))?;
        Ok(id.and_then(|id| self.get(id)))
    }

    /// Why a ticket whose id begins so, in lower case, is left out.
    pub fn problem_of(&self, start: &str) -> Option<&String> {
        let folder = format!("{TICKETS}/{start}");
        self.problems.iter().find(|problem| problem.to_lowercase().starts_with(&folder))
    }

    /// The files that count only once a person stands behind them, each as its ticket's id, its path
    /// and its hash.
    pub fn persons_files(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.all().flat_map(|ticket| {
            ticket.persons_files().map(|(path, hash)| (ticket.id.as_str(), path, hash))
        })
    }

    /// As they stand if only some of the people's files count. `believes` gets a ticket's id and a
    /// file's hash.
    pub fn believing(&self, believes: impl Fn(&str, &str) -> bool) -> Tickets {
        let mut tickets = self.clone();
        for (id, ticket) in &mut tickets.by_id {
            if !ticket.persons_files().all(|(_, hash)| believes(id, hash)) {
                let events = Vec::from_iter(ticket.history.iter().map(|past| past.event.clone()));
                let file = ticket.file.clone();
                *ticket = Ticket::fold(id, file, &events, |hash| believes(id, hash)).into();
            }
        }
        tickets
    }

    /// The ids of its dependencies that are not done. One that has not been pulled is not.
    pub fn awaited_by(&self, ticket: &Ticket) -> Vec<String> {
        let is_done = |id: &&String| self.get(id).is_some_and(|other| other.state == State::Done);
        ticket.depends.iter().filter(|id| !is_done(id)).cloned().collect()
    }

    /// Its dependencies that are done, each with the notes that a person has accepted.
    pub fn found_for(&self, ticket: &Ticket) -> Vec<(&Ticket, String)> {
        let others = ticket.depends.iter().filter_map(|id| self.get(id));
        let others = others.filter(|other| !other.is_unconfirmed);
        others.filter_map(|other| Some((&**other, other.accepted_notes()?))).collect()
    }

    /// The ids on a way from one ticket along its dependencies to another, with both ends.
    pub fn way<'a>(&'a self, from: &'a str, to: &str) -> Option<Vec<&'a str>> {
        let mut reached_from = HashMap::from_iter([(from, None)]);
        let mut to_visit = vec![from];
        while let Some(id) = to_visit.pop() {
            if id == to {
                let back = std::iter::successors(Some(id), |id| reached_from[id]);
                return Some(back.collect::<Vec<_>>().into_iter().rev().collect());
            }
            for next in self.get(id).iter().flat_map(|ticket| &ticket.depends) {
                reached_from.entry(next).or_insert_with(|| {
                    to_visit.push(next);
                    Some(id)
                });
            }
        }
        None
    }

    /// The dependencies that will never be done, in words.
    pub fn dead_ends(&self, ticket: &Ticket) -> Vec<String> {
        let dead_end = |id: &String| match self.get(id).map(|other| other.state) {
            _ if ticket.state.is_finished() => None,
            None if let Ok(Some(whole)) = self.find(id) => {
                Some(format!("its file names {id}, and needs the whole id, {}", whole.id))
            }
            None => Some(format!("it depends on {id}, which this checkout lacks")),
            Some(State::Cancelled) => Some(format!("it depends on {id}, which was cancelled")),
            Some(_) => None,
        };
        ticket.depends.iter().filter_map(dead_end).collect()
    }

    /// A cycle that it is in, in words. Two branches can make one, though each is free of it.
    pub fn cycle(&self, ticket: &Ticket) -> Option<String> {
        let awaited = self.awaited_by(ticket);
        let way = awaited.iter().find_map(|id| self.way(id, &ticket.id))?;
        Some(format!("it depends on itself, by way of {}", way.join(", ")))
    }
}
