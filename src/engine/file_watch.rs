//! Change notices for folders, from one watcher that the whole server shares.
//!
//! Where the system has no watch to spare, the user is told, and the folder is looked at again
//! every few seconds instead.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use notify::{ErrorKind, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::problems::Problems;
use crate::base::tasks;

/// Of more changed paths than this, a watch keeps only that there were many.
const MAX_PATHS: usize = 1000;
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// By folder, and then by the id of a [`Watch`].
type Subscribers = Mutex<HashMap<PathBuf, HashMap<u64, Arc<Inbox>>>>;

#[derive(Default)]
struct Inbox {
    wake: Notify,
    /// `None` if it is not known what has changed.
    paths: Mutex<Option<BTreeSet<PathBuf>>>,
}

impl Inbox {
    fn tell(&self, path: Option<&Path>) {
        let mut paths = self.paths.lock();
        match (&mut *paths, path) {
            (Some(paths), Some(path)) if paths.len() < MAX_PATHS => _ = paths.insert(path.into()),
            _ => *paths = None,
        }
        self.wake.notify_one();
    }
}

#[derive(Clone)]
pub struct FileWatcher {
    /// `None` if the system has no watcher to spare.
    watcher: Arc<Mutex<Option<RecommendedWatcher>>>,
    subscribers: Arc<Subscribers>,
    problems: Problems,
}

/// One party's interest in some folders, not counting what lies in their subfolders.
pub struct Watch {
    id: u64,
    files: FileWatcher,
    dirs: BTreeSet<PathBuf>,
    inbox: Arc<Inbox>,
    /// When to look again, while one of the folders has no watch.
    next_poll: Option<Instant>,
}

impl FileWatcher {
    pub fn start(problems: Problems) -> FileWatcher {
        let subscribers = Arc::<Subscribers>::default();
        let on_event = {
            let subscribers = subscribers.clone();
            move |event| pass_on(&subscribers, event)
        };
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(on_event, config).ok();
        FileWatcher { watcher: Arc::new(Mutex::new(watcher)), subscribers, problems }
    }

    pub fn watch(&self) -> Watch {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Watch {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            files: self.clone(),
            dirs: BTreeSet::new(),
            inbox: Arc::default(),
            next_poll: None,
        }
    }

    /// Returns false if the system has no watch to spare for it.
    fn subscribe(&self, id: u64, dir: &Path, inbox: &Arc<Inbox>) -> bool {
        let mut watcher = self.watcher.lock();
        self.subscribers.lock().entry(dir.into()).or_default().insert(id, inbox.clone());
        let outcome = watcher.as_mut().map(|all| all.watch(dir, RecursiveMode::NonRecursive));
        let limit = match outcome {
            None => "max_user_instances",
            Some(Err(error)) if matches!(error.kind, ErrorKind::MaxFilesWatch) => {
                "max_user_watches"
            }
            // A folder that is not there has nothing to tell.
            Some(_) => return true,
        };
        self.problems.report(format!(
            "the system's limit fs.inotify.{limit} is used up, so branches and files show their \
             changes up to {} s late; raise it with sysctl",
            POLL_INTERVAL.as_secs()
        ));
        false
    }

    fn unsubscribe(&self, id: u64, dir: &Path) {
        let mut watcher = self.watcher.lock();
        let mut subscribers = self.subscribers.lock();
        let Some(group) = subscribers.get_mut(dir) else { return };
        group.remove(&id);
        if group.is_empty() {
            subscribers.remove(dir);
            // The watcher's thread needs this lock to pass events on, and `unwatch` waits for it.
            drop(subscribers);
            if let Some(watcher) = watcher.as_mut() {
                // It fails for a folder that was deleted, whose watch has gone with it.
                _ = watcher.unwatch(dir);
            }
        }
    }
}

fn pass_on(subscribers: &Subscribers, event: notify::Result<Event>) {
    let subscribers = subscribers.lock();
    let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
        for inbox in subscribers.values().flat_map(HashMap::values) {
            inbox.tell(None);
        }
        return;
    };
    for path in &event.paths {
        let itself_and_parent = path.ancestors().take(2);
        let groups = itself_and_parent.filter_map(|dir| subscribers.get(dir));
        for inbox in groups.flat_map(HashMap::values) {
            inbox.tell(Some(path));
        }
    }
}

impl Watch {
    /// Replaces the folders of interest, and returns whether any is new. Blocks.
    pub fn set(&mut self, dirs: BTreeSet<PathBuf>) -> bool {
        for dir in self.dirs.difference(&dirs) {
            self.files.unsubscribe(self.id, dir);
        }
        self.next_poll = None;
        // Each is watched anew, since it may have been deleted and made again.
        for dir in &dirs {
            if !self.files.subscribe(self.id, dir, &self.inbox) {
                self.next_poll = Some(Instant::now() + POLL_INTERVAL);
            }
        }
        let grew = !dirs.is_subset(&self.dirs);
        self.dirs = dirs;
        grew
    }

    /// Returns when something may have changed.
    pub async fn changed(&mut self) {
        let notified = self.inbox.wake.notified();
        let Some(next_poll) = self.next_poll else { return notified.await };
        if tokio::time::timeout_at(next_poll, notified).await.is_err() {
            self.next_poll = Some(Instant::now() + POLL_INTERVAL);
            *self.inbox.paths.lock() = None;
        }
    }

    /// The paths that have changed since the last call, if they are known.
    pub fn take_paths(&self) -> Option<BTreeSet<PathBuf>> {
        self.inbox.paths.lock().replace(BTreeSet::new())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let dirs = std::mem::take(&mut self.dirs);
        if dirs.is_empty() {
            return;
        }
        let files = self.files.clone();
        let id = self.id;
        tasks::start_on_thread(move || {
            for dir in dirs {
                files.unsubscribe(id, &dir);
            }
        });
    }
}
