//! Change notices for folders, from one watcher that the whole server shares.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Of more changed paths than this, a watch keeps only that there were many.
const MAX_PATHS: usize = 1000;

type Subscribers = Mutex<HashMap<PathBuf, HashMap<u64, Arc<Inbox>>>>;

#[derive(Default)]
struct Inbox {
    wake: Notify,
    /// `None` if it is not known what has changed.
    paths: Mutex<Option<BTreeSet<PathBuf>>>,
}

impl Inbox {
    fn tell(&self, path: Option<&PathBuf>) {
        let mut paths = self.paths.lock();
        match (&mut *paths, path) {
            (Some(paths), Some(path)) if paths.len() < MAX_PATHS => _ = paths.insert(path.clone()),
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
}

/// One party's interest in some folders, not counting what lies in their subfolders.
pub struct Watch {
    id: u64,
    files: FileWatcher,
    dirs: BTreeSet<PathBuf>,
    inbox: Arc<Inbox>,
}

impl FileWatcher {
    pub fn start() -> FileWatcher {
        let subscribers = Arc::<Subscribers>::default();
        let known = subscribers.clone();
        let on_event = move |event: notify::Result<Event>| {
            let known = known.lock();
            match event {
                Ok(event) if !event.need_rescan() => {
                    for path in &event.paths {
                        path.ancestors()
                            .take(2)
                            .filter_map(|dir| known.get(dir))
                            .flat_map(HashMap::values)
                            .for_each(|inbox| inbox.tell(Some(path)));
                    }
                }
                _ => known.values().flat_map(HashMap::values).for_each(|inbox| inbox.tell(None)),
            }
        };
        let watcher = RecommendedWatcher::new(
            on_event,
            notify::Config::default().with_event_kinds(EventKindMask::CORE),
        );
        let watcher =
            watcher.inspect_err(|error| tracing::warn!("files cannot be followed: {error}")).ok();
        FileWatcher { watcher: Arc::new(Mutex::new(watcher)), subscribers }
    }

    pub fn watch(&self) -> Watch {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Watch {
            id: NEXT.fetch_add(1, Ordering::Relaxed),
            files: self.clone(),
            dirs: BTreeSet::new(),
            inbox: Arc::default(),
        }
    }
}

impl Watch {
    /// Replaces the folders of interest, and returns whether any is new.
    pub fn set(&mut self, dirs: BTreeSet<PathBuf>) -> bool {
        let mut watcher = self.files.watcher.lock();
        let Some(watcher) = watcher.as_mut() else { return false };
        for dir in self.dirs.difference(&dirs) {
            let mut subscribers = self.files.subscribers.lock();
            if subscribers
                .get_mut(dir)
                .is_some_and(|group| group.remove(&self.id).is_some() && group.is_empty())
            {
                subscribers.remove(dir);
                drop(subscribers);
                _ = watcher.unwatch(dir);
            }
        }
        // Each is watched anew, since it may have been deleted and made again.
        for dir in &dirs {
            self.files
                .subscribers
                .lock()
                .entry(dir.clone())
                .or_default()
                .insert(self.id, self.inbox.clone());
            _ = watcher.watch(dir, RecursiveMode::NonRecursive);
        }
        let grew = !dirs.is_subset(&self.dirs);
        self.dirs = dirs;
        grew
    }

    pub async fn changed(&self) {
        self.inbox.wake.notified().await;
    }

    /// The paths that have changed since the last call, if they are known.
    pub fn take_paths(&self) -> Option<BTreeSet<PathBuf>> {
        self.inbox.paths.lock().replace(BTreeSet::new())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.set(BTreeSet::new());
    }
}
