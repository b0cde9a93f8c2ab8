//! Puts a ticket's events in one order, which is the same in every clone that has the same events.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::Event;

/// The indices of `events`: each after those that it follows, and otherwise by time and id.
pub fn sorted(events: &[&Event]) -> Vec<usize> {
    let index_of: HashMap<&str, usize> =
        events.iter().enumerate().map(|(index, event)| (event.id.as_str(), index)).collect();
    let mut awaited = vec![0; events.len()];
    let mut followers = vec![Vec::new(); events.len()];
    for (index, event) in events.iter().enumerate() {
        // One that has not been pulled yet holds nothing back.
        for &earlier in event.follows.iter().filter_map(|id| index_of.get(id.as_str())) {
            awaited[index] += 1;
            followers[earlier].push(index);
        }
    }
    let key = |index: usize| (events[index].time, events[index].id.as_str(), index);
    let (mut free, mut waiting): (BTreeSet<_>, BTreeSet<_>) =
        (0..events.len()).map(key).partition(|(.., index)| awaited[*index] == 0);
    let mut order = Vec::with_capacity(events.len());
    // Only edits by hand can make events wait for each other. Then the oldest goes first.
    while let Some((.., index)) = free.pop_first().or_else(|| waiting.pop_first()) {
        order.push(index);
        for &follower in &followers[index] {
            awaited[follower] -= 1;
            if awaited[follower] == 0 && waiting.remove(&key(follower)) {
                free.insert(key(follower));
            }
        }
    }
    order
}

/// The ids of the events that no other follows.
pub fn latest<'a>(events: impl Iterator<Item = &'a Event> + Clone) -> Vec<String> {
    let followed: HashSet<&String> = events.clone().flat_map(|event| &event.follows).collect();
    events.map(|event| &event.id).filter(|id| !followed.contains(id)).cloned().collect()
}

/// The ids of the events whose authors had seen the one with this id. `events` are in order.
pub fn aware_of<'a>(id: &'a str, events: impl Iterator<Item = &'a Event>) -> HashSet<&'a str> {
    let mut aware = HashSet::from_iter([id]);
    for event in events {
        if event.follows.iter().any(|earlier| aware.contains(earlier.as_str())) {
            aware.insert(&event.id);
        }
    }
    aware
}
