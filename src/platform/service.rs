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

/// Asks for the shortest turns on a processor, which from Linux 6.12 on lets this thread go before
/// a busy one when it wakes. It gets no larger share, and what it starts inherits none of this.
pub fn answer_promptly() {
    const SHORTEST_TURN_NANOS: u64 = 100_000;
    const THIS_THREAD: libc::pid_t = 0;
    // SAFETY: zeros are a valid `sched_attr`, and the kernel uses no more than its size.
    unsafe {
        let mut settings: libc::sched_attr = std::mem::zeroed();
        let size = size_of::<libc::sched_attr>();
        let got = libc::syscall(libc::SYS_sched_getattr, THIS_THREAD, &raw mut settings, size, 0);
        if got == 0 && settings.sched_policy == libc::SCHED_OTHER as u32 {
            settings.sched_runtime = SHORTEST_TURN_NANOS;
            settings.sched_flags = libc::SCHED_FLAG_RESET_ON_FORK as u64;
            libc::syscall(libc::SYS_sched_setattr, THIS_THREAD, &raw const settings, 0);
        }
    }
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

/// A static build finds hosts and users in `/etc` and by DNS alone. Its glibc would otherwise load
/// the system's modules for that, which are made for another version.
pub fn use_built_in_name_services() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> libc::c_int;
        }
        for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
            // SAFETY: both are strings that end in a zero and last forever.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}

pub fn release_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only returns free pages to the system.
    unsafe {
        libc::malloc_trim(0);
    }
}
