//! The calls that only Linux has, and all of the crate's unsafe code. A port replaces this file.

use std::collections::HashSet;
use std::ffi::CStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use rustix::process::Signal;
use rustix::process::{self, Pid, Resource, Rlimit};
use std::sync::Arc;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

fn to_pid(pid: u32) -> io::Result<Pid> {
    Pid::from_raw(pid.try_into().unwrap_or(0))
        .filter(|pid| !pid.is_init())
        .ok_or(io::ErrorKind::InvalidInput.into())
}

/// A descriptor that becomes readable when the process ends, whoever its parent is.
pub fn exit_notice(pid: u32) -> io::Result<OwnedFd> {
    Ok(process::pidfd_open(to_pid(pid)?, process::PidfdFlags::empty())?)
}

/// A process that has gone needs no signal, so failure is not reported.
pub fn signal(pid: u32, signal: Signal) {
    _ = to_pid(pid).map(|pid| process::kill_process(pid, signal));
}

pub fn signal_group(group: u32, signal: Signal) {
    _ = to_pid(group).map(|group| process::kill_process_group(group, signal));
}

pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal)
        .map_or_else(|| format!("signal {signal}"), str::to_owned)
}

/// A file that lives in memory for as long as a descriptor does.
pub fn memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("journal", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

/// The running program, even after its file has been replaced.
pub fn own_image() -> io::Result<File> {
    File::open("/proc/self/exe")
}

/// A command that runs an open program file.
pub fn command_from(image: &File) -> Command {
    let mut command = Command::new(format!("/proc/self/fd/{}", image.as_raw_fd()));
    command.arg0("agents");
    command
}

/// Where the running program is installed.
pub fn installed_path() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path
        .to_str()
        .and_then(|text| text.strip_suffix(" (deleted)"))
        .map_or(path.clone(), PathBuf::from))
}

/// Makes this a long-running helper that `ps` lists as `name` and that can hold many descriptors.
pub fn become_service(name: &CStr) {
    _ = rustix::thread::set_name(name);
    _ = process::chdir("/");
    let limit = process::getrlimit(Resource::Nofile);
    _ = process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}

/// The soft limit on open files, which a program inherits.
pub fn file_limit() -> Option<u64> {
    process::getrlimit(Resource::Nofile).current
}

pub fn umask() -> u32 {
    let mask = process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    process::umask(mask);
    mask.as_raw_mode()
}

/// Leaves the caller's process tree, terminal and descriptors. Must come before any thread or open file.
pub fn daemonize() -> io::Result<()> {
    // SAFETY: there is one thread, and nothing in this process owns a descriptor above 2.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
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
    // SAFETY: there is one thread.
    names.iter().for_each(|name| unsafe { std::env::remove_var(name) });
}

/// Takes the descriptor that was passed as standard input, so that children do not inherit it.
pub fn take_stdin() -> io::Result<OwnedFd> {
    let taken = rustix::io::fcntl_dupfd_cloexec(io::stdin(), 3)?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(taken)
}

/// Tells whoever started us, and is reading our errors, that there will be none.
pub fn close_stderr() {
    _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stderr);
}

/// Has a child lead a new session with default signal handling. With `terminal`, its input becomes its terminal.
pub fn start_session(command: &mut Command, terminal: bool, umask: u32, file_limit: Option<u64>) {
    // SAFETY: the closure makes only system calls, which are safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            (1..32).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
            process::umask(rustix::fs::Mode::from_raw_mode(umask));
            _ = process::setrlimit(
                Resource::Nofile,
                Rlimit { current: file_limit, ..process::getrlimit(Resource::Nofile) },
            );
            process::setsid()?;
            if terminal {
                process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            }
            Ok(())
        });
    }
}

/// A new PTY's master and slave.
pub fn open_pty(cols: u16, rows: u16) -> anyhow::Result<(OwnedFd, File)> {
    use anyhow::Context;
    use std::os::unix::fs::OpenOptionsExt;

    let pair = portable_pty::native_pty_system().openpty(portable_pty::PtySize {
        cols,
        rows,
        ..Default::default()
    })?;
    let raw = pair.master.as_raw_fd().context("the PTY has no descriptor")?;
    // SAFETY: `pair` keeps the descriptor open until after it has been copied.
    let master = unsafe { std::os::fd::BorrowedFd::borrow_raw(raw) }.try_clone_to_owned()?;
    let name = pair.master.tty_name().context("the PTY has no name")?;
    let slave = File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(name)?;
    let mut settings = rustix::termios::tcgetattr(&slave)?;
    settings.input_modes |= rustix::termios::InputModes::IUTF8;
    rustix::termios::tcsetattr(&slave, rustix::termios::OptionalActions::Now, &settings)?;
    Ok((master, slave))
}

/// Keeps glibc from holding on to the memory of a flood: one arena, and large buffers go back when freed.
pub fn tune_allocator() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only set the allocator's parameters.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

pub fn release_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only returns free pages to the system.
    unsafe {
        libc::malloc_trim(0);
    }
}

pub fn command_line(pid: u32) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

/// The control group of a process, as systemd names it.
pub fn control_group(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default()
}

/// The living processes that belong to a session: those that `leader` leads, those that have `mark` (`NAME=value`)
/// in their environment, which finds daemons, and all their descendants.
pub fn process_tree(leader: Option<u32>, mark: &str) -> Vec<u32> {
    let describe = |dir: &Path| {
        let pid: u32 = dir.file_name()?.to_str()?.parse().ok()?;
        let stat = fs::read(dir.join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').take(4).collect();
        let [state, parent, _, session] = fields[..] else { return None };
        let marked = || {
            fs::read(dir.join("environ"))
                .is_ok_and(|env| env.split(|&b| b == 0).any(|pair| pair == mark.as_bytes()))
        };
        let ours = leader.is_some_and(|leader| session.parse() == Ok(leader)) || marked();
        (state != "Z" && pid != std::process::id()).then_some((
            pid,
            parent.parse::<u32>().ok()?,
            ours,
        ))
    };
    let all: Vec<_> = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| describe(&entry.path()))
        .collect();
    let mut tree = HashSet::new();
    while all
        .iter()
        .filter(|(pid, parent, ours)| (*ours || tree.contains(parent)) && tree.insert(*pid))
        .count()
        > 0
    {}
    tree.into_iter().collect()
}

/// Puts a descriptor under the event loop's watch.
pub fn watched(fd: impl Into<Arc<OwnedFd>>, interest: Interest) -> io::Result<Watched> {
    // SAFETY: the `AsyncFd` shares ownership of the descriptor, which so stays open and the same while it lives.
    Ok(unsafe { AsyncFd::register_with_interest(fd.into(), interest) }?)
}

pub type Watched = AsyncFd<Arc<OwnedFd>>;

/// Lets the threads that answer keys go before this one.
pub fn yield_to_others() {
    // SAFETY: the call reads only its arguments. On Linux it concerns the calling thread alone.
    unsafe { libc::nice(10) };
}

/// This program and the libraries that it runs with, each with a name for its copy. The dynamic loader is `loader`.
pub fn own_files() -> io::Result<Vec<(PathBuf, String)>> {
    unsafe extern "C" fn note(
        info: *mut libc::dl_phdr_info,
        _: usize,
        found: *mut libc::c_void,
    ) -> libc::c_int {
        // SAFETY: the loader passes a valid entry, and `found` is the vector below.
        unsafe {
            (*found.cast::<Vec<PathBuf>>())
                .push(CStr::from_ptr((*info).dlpi_name).to_string_lossy().as_ref().into())
        };
        0
    }
    let mut libraries: Vec<PathBuf> = Vec::new();
    // SAFETY: the callback uses the pointer only during this call.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut libraries).cast()) };
    let named = libraries.into_iter().filter(|path| path.is_absolute()).filter_map(|path| {
        let name = path.file_name()?.to_str()?.to_owned();
        Some((path, if name.starts_with("ld-") { "loader".into() } else { name }))
    });
    Ok([("/proc/self/exe".into(), "agents".into())].into_iter().chain(named).collect())
}

/// Whether the signals that ask a process to end have their usual effect, here and in children.
pub fn set_interruptible(interruptible: bool) {
    for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: neither disposition runs any code of ours.
        unsafe { libc::signal(signal, if interruptible { libc::SIG_DFL } else { libc::SIG_IGN }) };
    }
}

/// This process's parent, its parent, and so on.
pub fn ancestors() -> Vec<u32> {
    let parent = |pid: &u32| {
        std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .ok()?
            .rsplit_once(')')?
            .1
            .split(' ')
            .nth(2)?
            .parse()
            .ok()
    };
    std::iter::successors(Some(std::process::id()), parent).skip(1).collect()
}

/// Reads a terminal in raw mode. A short read has emptied it, which spares the read that would find that out.
pub fn read_terminal(terminal: &Watched, buffer: &mut [u8]) -> std::io::Result<usize> {
    let mut short = None;
    let outcome = terminal.try_io(Interest::READABLE, |terminal| {
        match rustix::io::read(terminal, &mut *buffer)? {
            len @ 1..64 => {
                short = Some(len);
                Err(std::io::ErrorKind::WouldBlock.into())
            }
            len => Ok(len),
        }
    });
    short.map_or(outcome, Ok)
}

/// Tries the write before asking the event loop, which may not know yet that there is room.
pub fn write_terminal(terminal: &Watched, bytes: &[u8]) -> io::Result<usize> {
    let write = |terminal: &Arc<OwnedFd>| Ok(rustix::io::write(terminal, bytes)?);
    write(terminal.get_ref()).or_else(|_| terminal.try_io(Interest::WRITABLE, write))
}
