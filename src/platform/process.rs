//! Other processes: starting them, signalling them, and what `/proc` tells of them.

use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

const STANDARD_SIGNALS: std::ops::Range<i32> = 1..32;

/// Refuses 0 and 1, which as a group would stand for our own processes or for all.
fn to_pid(pid: u32) -> io::Result<Pid> {
    let pid = Pid::from_raw(pid.try_into().unwrap_or(0)).filter(|pid| !pid.is_init());
    pid.ok_or(io::ErrorKind::InvalidInput.into())
}

/// A descriptor that becomes readable when the process ends, whoever its parent is.
pub fn exit_notice(pid: u32) -> io::Result<OwnedFd> {
    Ok(process::pidfd_open(to_pid(pid)?, process::PidfdFlags::empty())?)
}

/// A process that has gone needs no signal, so failure is not reported.
pub fn signal(pid: u32, signal: Signal) {
    if let Ok(pid) = to_pid(pid) {
        _ = process::kill_process(pid, signal);
    }
}

/// Kills the process of an [`exit_notice`], and waits until it has gone or the time is over.
pub fn kill_and_wait(notice: &OwnedFd, limit: Duration) {
    // It fails for one that has gone already.
    _ = process::pidfd_send_signal(notice, Signal::KILL);
    ends_within(notice, limit);
}

/// Whether the process of an [`exit_notice`] has gone. Does not block.
pub fn has_ended(notice: &OwnedFd) -> bool {
    ends_within(notice, Duration::ZERO)
}

fn ends_within(notice: &OwnedFd, limit: Duration) -> bool {
    let limit = Timespec::try_from(limit).ok();
    let ready = retry_on_intr(|| poll(&mut [PollFd::new(notice, PollFlags::IN)], limit.as_ref()));
    ready.is_ok_and(|count| count > 0)
}

/// Has a child killed once the thread that starts it has ended.
pub fn end_with_parent(command: &mut Command) {
    // SAFETY: the closure makes only a system call, which is safe between fork and exec.
    unsafe {
        command.pre_exec(|| Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?));
    }
}

/// Like [`signal`], for a process group.
pub fn signal_group(group: u32, signal: Signal) {
    if let Ok(group) = to_pid(group) {
        _ = process::kill_process_group(group, signal);
    }
}

pub fn signal_name(signal: i32) -> String {
    let name = signal_hook::low_level::signal_name(signal);
    name.map_or_else(|| format!("signal {signal}"), str::to_owned)
}

/// Has a child lead a new session with default signal handling. With `terminal`, its input becomes
/// its terminal.
pub fn start_session(command: &mut Command, terminal: bool, umask: u32, file_limit: Option<u64>) {
    // SAFETY: the closure makes only system calls, which are safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            for signal in STANDARD_SIGNALS {
                libc::signal(signal, libc::SIG_DFL);
            }
            process::umask(rustix::fs::Mode::from_raw_mode(umask));
            let limit = Rlimit { current: file_limit, ..process::getrlimit(Resource::Nofile) };
            // A limit above our hard one is refused, and then the child keeps ours.
            _ = process::setrlimit(Resource::Nofile, limit);
            process::setsid()?;
            if terminal {
                process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            }
            Ok(())
        });
    }
}

/// Empty for a process that has gone.
pub fn command_line(pid: u32) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

/// The `NAME=value` pairs that a process was started with. Empty if it is not ours to read.
pub fn environment_of(pid: u32) -> Vec<Vec<u8>> {
    let bytes = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    bytes.split(|&byte| byte == 0).map(Vec::from).collect()
}

/// The control group of a process, as systemd names it.
pub fn control_group(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default()
}

/// This process's parent, its parent, and so on.
pub fn ancestors() -> Vec<u32> {
    let parent = |pid: &u32| Some(Stat::of(*pid)?.parent);
    std::iter::successors(Some(std::process::id()), parent).skip(1).collect()
}

/// Some of `/proc/PID/stat`.
pub(super) struct Stat {
    pub is_zombie: bool,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    /// The process group that has its terminal; -1 without a terminal.
    pub foreground: i32,
    /// In ticks since boot. With the pid, it tells a process from any later one.
    pub started: u64,
}

impl Stat {
    pub fn of(pid: u32) -> Option<Stat> {
        // The fields' numbers in proc(5), where the first after the name is the third.
        const STATE: usize = 3;
        const PARENT: usize = 4;
        const GROUP: usize = 5;
        const SESSION: usize = 6;
        const FOREGROUND: usize = 8;
        const STARTED: usize = 22;

        let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let (_, after_name) = text.rsplit_once(") ")?;
        let field = |number: usize| after_name.split(' ').nth(number - STATE);
        Some(Stat {
            is_zombie: field(STATE)? == "Z",
            parent: field(PARENT)?.parse().ok()?,
            group: field(GROUP)?.parse().ok()?,
            session: field(SESSION)?.parse().ok()?,
            foreground: field(FOREGROUND)?.parse().ok()?,
            started: field(STARTED)?.parse().ok()?,
        })
    }
}
