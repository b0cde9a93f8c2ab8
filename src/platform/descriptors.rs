//! File descriptors: their limit, the standard ones, and their place in the event loop.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::process::{Resource, getrlimit};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// The lowest descriptor that is not standard input, output or error.
pub(super) const FIRST_FREE: i32 = 3;

pub type Watched = AsyncFd<Arc<OwnedFd>>;

/// Opens a file to read it, without waiting. It fails if any part of the path is a link.
pub fn open_without_links(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?.into())
}

/// Puts a descriptor under the event loop's watch.
pub fn watched(fd: impl Into<Arc<OwnedFd>>, interest: Interest) -> io::Result<Watched> {
    // SAFETY: the `AsyncFd` shares ownership of the descriptor, which so stays open and the same
    // while it lives.
    Ok(unsafe { AsyncFd::register_with_interest(fd.into(), interest) }?)
}

/// Returns when a descriptor that was full may take more. It is watched for that only meanwhile,
/// since otherwise each read at its other end would wake the event loop.
pub async fn room_in(fd: &OwnedFd) {
    const WITHOUT_A_WATCH: Duration = Duration::from_millis(50);
    match fd.try_clone().and_then(|copy| watched(copy, Interest::WRITABLE)) {
        Ok(watch) => _ = watch.writable().await,
        Err(_) => tokio::time::sleep(WITHOUT_A_WATCH).await,
    }
}

/// The soft limit on open files, which a program inherits.
pub fn file_limit() -> Option<u64> {
    getrlimit(Resource::Nofile).current
}

/// How many descriptors this process has open.
pub fn open_descriptors() -> io::Result<u64> {
    Ok(fs::read_dir("/proc/self/fd")?.count() as u64)
}

/// A file that lives in memory for as long as a descriptor does.
pub fn memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("journal", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

/// Takes the descriptor that was passed as standard input, so that children do not inherit it.
pub fn take_stdin() -> io::Result<OwnedFd> {
    let taken = rustix::io::fcntl_dupfd_cloexec(io::stdin(), FIRST_FREE)?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(taken)
}

/// Tells whoever started us, and is reading our errors, that there will be none.
pub fn close_stderr() {
    if let Ok(null) = File::options().write(true).open("/dev/null") {
        // There would be nowhere left to tell of a failure.
        _ = rustix::stdio::dup2_stderr(null);
    }
}
