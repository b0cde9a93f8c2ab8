//! Unix sockets whose paths may be longer than an address can hold.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

/// Calls `act` with a short path to the same place.
fn by_short_path<T>(path: &Path, act: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(path.with_file_name("."))?;
    let name = path.file_name().unwrap_or_default();
    act(Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
}

/// In one step, it takes the place of any socket that is there. It does not block on `accept`.
pub fn listen_at(path: &Path) -> io::Result<UnixListener> {
    let draft = path.with_added_extension("new");
    // If an old one cannot be removed, binding says so.
    _ = fs::remove_file(&draft);
    let listener = by_short_path(&draft, UnixListener::bind)?;
    listener.set_nonblocking(true)?;
    fs::rename(draft, path)?;
    Ok(listener)
}

pub fn connect_to(path: &Path) -> io::Result<UnixStream> {
    by_short_path(path, UnixStream::connect)
}
