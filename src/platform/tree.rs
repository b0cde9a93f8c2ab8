//! Finds and ends whole trees of processes.
//!
//! Any number of trees costs one pass over `/proc` for each signal, and no descriptor is kept for a
//! process, so this works for hundreds of sessions and at the limit on open files.

use std::collections::HashMap;
use std::fs;
use std::time::{Duration, Instant};

use super::process::Stat;
use super::{Signal, signal};

/// Linux counts 100 ticks a second for programs, however the kernel is set.
const MILLIS_PER_TICK: u64 = 10;
const FIRST_CHECK: Duration = Duration::from_millis(1);
const LONGEST_CHECK: Duration = Duration::from_millis(50);
/// The time to end after the first signal, and after each later one.
const POLITE_WAIT: Duration = Duration::from_secs(2);
const FIRM_WAIT: Duration = Duration::from_secs(1);

/// The processes that `leader` leads, those that carry `mark`, and all their descendants.
#[derive(Clone, Debug)]
pub struct Tree {
    pub leader: Option<u32>,
    /// A `NAME=value` in the environment. It finds daemons, and processes whose leader is unknown.
    pub mark: String,
    /// The polite way to ask it to end.
    pub first_signal: Signal,
}

struct Member {
    /// Its tree's place in the list.
    tree: usize,
    parent: u32,
    group: u32,
    started: u64,
}

/// By pid.
type Members = HashMap<u32, Member>;

/// Asks, then hangs up, then kills. Blocks until all have ended, and returns false if some did not.
pub fn end_trees(trees: &[Tree]) -> bool {
    // A process whose parent ends first can no longer be found, so each is remembered.
    let mut members = Members::new();
    // The second SIGKILL is for what was forked during the first.
    for firm_signal in [None, Some(Signal::HUP), Some(Signal::KILL), Some(Signal::KILL)] {
        members.extend(find(trees));
        if members.is_empty() {
            return true;
        }
        for (&pid, member) in &members {
            signal(pid, firm_signal.unwrap_or(trees[member.tree].first_signal));
            signal(pid, Signal::CONT);
        }
        wait_for(&mut members, if firm_signal.is_some() { FIRM_WAIT } else { POLITE_WAIT });
    }
    members.is_empty()
}

/// Blocks until the tree has ended by itself, or for `limit`.
pub fn wait_for_tree(tree: &Tree, limit: Duration) {
    wait_for(&mut find(std::slice::from_ref(tree)), limit);
}

/// For each tree, the names of its members' parents. Empty for one that has no process.
pub fn parent_names(trees: &[Tree]) -> Vec<Vec<String>> {
    let mut names = vec![Vec::new(); trees.len()];
    for member in find(trees).into_values() {
        names[member.tree].push(name_of(member.parent));
    }
    names
}

/// Now, in the clock ticks since boot in which a process's start is told.
pub fn ticks_since_boot() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    let millis = time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000;
    millis / MILLIS_PER_TICK
}

/// The name of the newest process that began after `ticks` and has a life of its own: it is in no
/// process group that the tree had by then, or its parent has left it.
pub fn newest_detached(tree: &Tree, ticks: u64) -> Option<String> {
    let members = find(std::slice::from_ref(tree));
    let is_early = |pid: u32, member: &Member| member.started <= ticks || Some(pid) == tree.leader;
    let (early, late): (Vec<_>, Vec<_>) =
        members.iter().partition(|(pid, member)| is_early(**pid, member));
    let is_detached = |member: &Member| {
        let has_own_group = early.iter().all(|(_, first)| first.group != member.group);
        has_own_group || !members.contains_key(&member.parent)
    };
    let detached = late.into_iter().filter(|(_, member)| is_detached(member));
    detached.max_by_key(|(pid, member)| (member.started, **pid)).map(|(pid, _)| name_of(*pid))
}

fn name_of(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default().trim_end().into()
}

/// Leaves in `members` those that still run after `limit`.
fn wait_for(members: &mut Members, limit: Duration) {
    let deadline = Instant::now() + limit;
    let mut pause = FIRST_CHECK;
    loop {
        members.retain(|&pid, member| {
            Stat::of(pid).is_some_and(|stat| !stat.is_zombie && stat.started == member.started)
        });
        if members.is_empty() || Instant::now() >= deadline {
            return;
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(LONGEST_CHECK);
    }
}

fn find(trees: &[Tree]) -> Members {
    let mut by_leader = HashMap::new();
    let mut by_mark = HashMap::new();
    for (index, tree) in trees.iter().enumerate() {
        by_leader.extend(tree.leader.map(|leader| (leader, index)));
        by_mark.insert(tree.mark.as_bytes(), index);
    }
    let marked = |pid: u32| {
        let environment = fs::read(format!("/proc/{pid}/environ")).ok()?;
        environment.split(|&byte| byte == 0).find_map(|pair| by_mark.get(pair))
    };

    let mut found = Vec::new();
    let mut other_children: HashMap<u32, Vec<(u32, Stat)>> = HashMap::new();
    for (pid, stat) in living_processes() {
        match by_leader.get(&stat.session).or_else(|| marked(pid)) {
            Some(&tree) => found.push((pid, stat, tree)),
            None => other_children.entry(stat.parent).or_default().push((pid, stat)),
        }
    }
    let mut members = Members::new();
    while let Some((pid, stat, tree)) = found.pop() {
        members.insert(
            pid,
            Member { tree, parent: stat.parent, group: stat.group, started: stat.started },
        );
        for (child, stat) in other_children.remove(&pid).unwrap_or_default() {
            found.push((child, stat, tree));
        }
    }
    members
}

/// All but this one.
pub(super) fn living_processes() -> impl Iterator<Item = (u32, Stat)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| pid != std::process::id())
        .filter_map(|pid| Some((pid, Stat::of(pid)?)))
        .filter(|(_, stat)| !stat.is_zombie)
}
