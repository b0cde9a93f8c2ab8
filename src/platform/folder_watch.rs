//! Change notices for a few folders, with no thread: starting one would take a tenth of an attach.

use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use tokio::io::Interest;

use super::{Watched, watched};

#[derive(Clone)]
pub struct FolderWatch(Arc<Watched>);

impl FolderWatch {
    pub fn new() -> io::Result<FolderWatch> {
        let notices = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(FolderWatch(watched(notices, Interest::READABLE)?.into()))
    }

    /// Watches what lies directly in a folder. Blocks.
    pub fn add(&self, folder: &Path) -> io::Result<()> {
        let comings_and_goings = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let changes = comings_and_goings | WatchFlags::MODIFY | WatchFlags::ATTRIB;
        inotify::add_watch(&*self.0, folder, changes)?;
        Ok(())
    }

    /// Takes the notices that have come, and returns whether one may concern a wanted name.
    pub fn take_changes(&self, is_wanted: impl Fn(&OsStr) -> bool) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut notices = inotify::Reader::new(&*self.0, &mut buffer);
        let mut has_changed = false;
        while let Ok(notice) = notices.next() {
            // One without a name is of a folder itself, or says that notices were lost.
            let name = notice.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            has_changed |= name.is_none_or(&is_wanted);
        }
        has_changed
    }

    pub async fn changed(&self, is_wanted: impl Fn(&OsStr) -> bool) -> io::Result<()> {
        loop {
            self.0.readable().await?.clear_ready();
            if self.take_changes(&is_wanted) {
                return Ok(());
            }
        }
    }
}
