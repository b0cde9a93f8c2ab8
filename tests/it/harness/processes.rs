//! Finds, watches and ends the processes that a test has started.

use std::fs;
use std::process::Child;
use std::time::Instant;

use agents::platform::{self, Signal};
use rustix::event::{PollFd, PollFlags};
use serde_json::Value;

use super::wait::{PATIENCE, eventually, ready_before};

pub fn pid(value: &Value) -> u32 {
    value.as_u64().expect("a pid") as u32
}

pub fn is_alive(pid: u32) -> bool {
    // Its descriptors stay open until its last thread has gone.
    let threads = fs::read_dir(format!("/proc/{pid}/task")).map_or(0, Iterator::count);
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
    threads > 1 || stat.is_ok_and(|stat| !stat.contains(") Z "))
}

#[track_caller]
pub fn kill(pid: u32) {
    platform::signal(pid, Signal::KILL);
    eventually(|| if is_alive(pid) { Err(format!("process {pid} did not die")) } else { Ok(()) });
}

/// Kills and reaps a child. This runs in `drop`, perhaps after a failure, so it never panics.
pub fn end_child(child: &mut Child) {
    if !matches!(child.try_wait(), Ok(None)) {
        return;
    }
    platform::signal(child.id(), Signal::KILL);
    if let Ok(exit) = platform::exit_notice(child.id()) {
        ready_before(&mut [PollFd::new(&exit, PollFlags::IN)], Instant::now() + PATIENCE);
    }
    if !matches!(child.try_wait(), Ok(Some(_))) {
        eprintln!("process {} did not die", child.id());
    }
}

/// The processes that have this variable with this value, which is a folder. Bubblewrap gets no
/// variables, so it counts if it mounts something from there.
pub fn with_variable(name: &str, value: &str) -> Vec<u32> {
    let mark = format!("{name}={value}\0");
    let has_mark = |pid: &u32| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        let command = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        memchr::memmem::find(&environment, mark.as_bytes()).is_some()
            || (command.starts_with(b"bwrap\0")
                && memchr::memmem::find(&command, value.as_bytes()).is_some())
    };
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(has_mark).collect()
}

/// Freezes them all first, so that none can act on the end of another.
pub fn kill_together(pids: &[u32]) {
    for signal in [Signal::STOP, Signal::KILL] {
        for &pid in pids {
            platform::signal(pid, signal);
        }
    }
    for &pid in pids {
        kill(pid);
    }
}
