//! Settings of this process itself, most of them for running long in the background.

use std::ffi::CStr;
use std::io;

use rustix::process::{self, Resource, Rlimit};

use super::descriptors::FIRST_FREE;

const WORKER_NICENESS: i32 = 10;

/// Makes this a long-running helper that `ps` lists as `name` and that can hold many descriptors.
/// It works without any of the three, so failures are not reported.
pub fn become_service(name: &CStr) {
    _ = rustix::thread::set_name(name);
    _ = process::chdir("/");
    let limit = process::getrlimit(Resource::Nofile);
    _ = process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}

pub fn umask() -> u32 {
    // The only way to read it is to set it.
    let mask = process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    process::umask(mask);
    mask.as_raw_mode()
}

/// Leaves the caller's process tree, terminal and descriptors. Must come before any thread or open
/// file.
pub fn daemonize() -> io::Result<()> {
    // SAFETY: there is one thread, and nothing in this process owns a descriptor above 2.
    unsafe {
        libc::syscall(libc::SYS_close_range, FIRST_FREE, u32::MAX, 0);
        match libc::fork() {
            -1 => return Err(io::Error::last_os_error()),
            0 => {}
            _ => libc::_exit(0),
        }
    }
    process::setsid()?;
    Ok(())
}

/// Keeps variables from this process's children. Must come before any thread.
pub fn forget_variables(names: &[&str]) {
    for name in names {
        // SAFETY: there is one thread.
        unsafe { std::env::remove_var(name) };
    }
}

/// Whether the signals that ask a process to end have their usual effect, here and in children.
pub fn set_interruptible(interruptible: bool) {
    let disposition = if interruptible { libc::SIG_DFL } else { libc::SIG_IGN };
    for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: neither disposition runs any code of ours.
        unsafe { libc::signal(signal, disposition) };
    }
}

/// Lets the threads that answer keys go before this one.
pub fn yield_to_others() {
    // SAFETY: the call reads only its arguments. On Linux it concerns the calling thread alone.
    unsafe { libc::nice(WORKER_NICENESS) };
}

/// Keeps glibc from holding on to the memory of a flood: one arena, and large buffers go back when
/// they are freed.
pub fn tune_allocator() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only set the allocator's parameters.
    unsafe {
        const LARGE_BUFFER: i32 = 128 << 10;
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BUFFER);
    }
}

pub fn release_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only returns free pages to the system.
    unsafe {
        libc::malloc_trim(0);
    }
}
