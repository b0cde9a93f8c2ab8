//! The handoffs of the checkouts that the user is working in.

use crate::api;
use crate::ui::ids::HostId;

/// A handoff with the list that it is in.
#[derive(Clone, Copy)]
pub struct FoundHandoff<'a> {
    pub list: &'a api::HandoffList,
    pub handoff: &'a api::Handoff,
}

impl FoundHandoff<'_> {
    pub fn reference(&self) -> api::HandoffRef {
        let dir = self.list.checkout.clone();
        api::HandoffRef { dir, handoff: self.handoff.name.clone(), caller: None }
    }
}

/// As a host last listed them.
#[derive(Default)]
pub struct Handoffs {
    pub host: Option<HostId>,
    pub lists: Vec<api::HandoffList>,
}

impl Handoffs {
    /// Newest first. Of a handoff that several checkouts have, this is the copy that knows of most
    /// pickups, else the first.
    pub fn all(&self) -> Vec<FoundHandoff<'_>> {
        let mut all: Vec<FoundHandoff> = Vec::new();
        for list in &self.lists {
            for handoff in &list.handoffs {
                let is_same = |other: &&mut FoundHandoff| {
                    other.handoff.name == handoff.name && other.handoff.created == handoff.created
                };
                match all.iter_mut().find(is_same) {
                    None => all.push(FoundHandoff { list, handoff }),
                    Some(copy) if copy.handoff.pickups.len() < handoff.pickups.len() => {
                        *copy = FoundHandoff { list, handoff };
                    }
                    Some(_) => {}
                }
            }
        }
        all.sort_by_key(|found| std::cmp::Reverse(found.handoff.created));
        all
    }

    /// A sentence on those that nobody has picked up, if `counts` leaves any.
    pub fn news(&self, counts: impl Fn(&FoundHandoff) -> bool) -> Option<String> {
        let mut waiting = self.all();
        waiting.retain(|found| found.handoff.is_waiting() && counts(found));
        Some(match &waiting[..] {
            [] => return None,
            [only] if only.handoff.author.is_empty() => "A handoff is waiting".into(),
            [only] => format!("A handoff from {} is waiting", only.handoff.author),
            several => format!("{} handoffs are waiting", several.len()),
        })
    }
}
