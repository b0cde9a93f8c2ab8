//! Does slow file work in order on a thread of its own, so that no session waits for the disk.
//!
//! A file has at most one save pending, with its newest content. A save that fails is told, handed
//! to the keeper so that it outlasts this server, and tried again until it succeeds.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::journal;
use crate::base::files::{private_dir, remove_tree};
use crate::engine::keeper_link::KeeperLink;
use crate::engine::problems::Problems;

const RETRY_INTERVAL: Duration = Duration::from_secs(3);
/// Followed by a path, the keeper's key for content that could not be saved there.
const UNSAVED: &str = "unsaved/";

enum Job {
    Save(PathBuf),
    RemoveFolder(PathBuf),
    SettleJournal(Arc<File>, PathBuf),
    Flush(oneshot::Sender<()>),
}

/// The content to save, by path.
type Pending = Arc<Mutex<HashMap<PathBuf, String>>>;

#[derive(Clone)]
pub struct Writer {
    jobs: mpsc::Sender<Job>,
    pending: Pending,
}

impl Writer {
    /// Begins with the saves that failed for the last server.
    pub fn start(keeper: KeeperLink, problems: Problems) -> Result<Writer> {
        let (jobs, queue) = mpsc::channel();
        let writer = Writer { jobs, pending: Pending::default() };
        for key in keeper.keys() {
            if let (Some(path), Some(content)) = (key.strip_prefix(UNSAVED), keeper.note(&key)) {
                writer.save(path.into(), content);
            }
        }
        let pending = writer.pending.clone();
        let thread = WriterThread { pending, failed: BTreeMap::new(), keeper, problems };
        std::thread::Builder::new().name("writer".into()).spawn(|| thread.serve(queue))?;
        Ok(writer)
    }

    pub fn save(&self, path: PathBuf, content: String) {
        if self.pending.lock().insert(path.clone(), content).is_none() {
            self.queue(Job::Save(path));
        }
    }

    pub fn remove_folder(&self, dir: PathBuf) {
        self.queue(Job::RemoveFolder(dir));
    }

    /// Gets a journal onto the disk itself, and then drops older ones.
    pub fn settle_journal(&self, file: Arc<File>, path: PathBuf) {
        self.queue(Job::SettleJournal(file, path));
    }

    /// Returns when all that was queued before has been tried.
    pub async fn flush(&self) {
        let (done, finished) = oneshot::channel();
        self.queue(Job::Flush(done));
        // The thread lives as long as the process.
        _ = finished.await;
    }

    fn queue(&self, job: Job) {
        if self.jobs.send(job).is_err() {
            tracing::error!("the writer has failed");
        }
    }
}

/// What the last server could not save at `path`. It is newer than the file.
pub fn unsaved_content(keeper: &KeeperLink, path: &Path) -> Option<String> {
    keeper.note(&unsaved_key(path))
}

fn unsaved_key(path: &Path) -> String {
    format!("{UNSAVED}{}", path.display())
}

struct WriterThread {
    pending: Pending,
    failed: BTreeMap<PathBuf, String>,
    keeper: KeeperLink,
    problems: Problems,
}

impl WriterThread {
    fn serve(mut self, jobs: mpsc::Receiver<Job>) {
        let mut last_retry = Instant::now();
        loop {
            let patience = if self.failed.is_empty() { Duration::MAX } else { RETRY_INTERVAL };
            match jobs.recv_timeout(patience) {
                Ok(job) => self.carry_out(job),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if last_retry.elapsed() >= RETRY_INTERVAL {
                for (path, content) in std::mem::take(&mut self.failed) {
                    self.save(path, content);
                }
                last_retry = Instant::now();
            }
        }
    }

    fn carry_out(&mut self, job: Job) {
        match job {
            Job::Save(path) => {
                let content = self.pending.lock().remove(&path);
                if let Some(content) = content {
                    self.save(path, content);
                }
            }
            Job::RemoveFolder(dir) => self.remove_folder(&dir),
            Job::SettleJournal(file, path) => match file.sync_data() {
                Ok(()) => journal::remove_older_than(&path),
                Err(error) => self.problems.report_loss(format!(
                    "{} may not have reached the disk: {error}",
                    path.display()
                )),
            },
            Job::Flush(done) => _ = done.send(()),
        }
    }

    fn save(&mut self, path: PathBuf, content: String) {
        let folder = path.parent().filter(|dir| !dir.exists()).map_or(Ok(()), private_dir);
        match folder.and_then(|()| super::replace(&path, &content)) {
            Ok(()) => self.forget_failure(&path),
            Err(error) => {
                let key = unsaved_key(&path);
                let message =
                    format!("{error:#}; sessions run on, but a reboot would lose this change");
                self.problems.report_ongoing(&key, message);
                self.keeper.hold_note(&key, content.clone());
                self.failed.insert(path, content);
            }
        }
    }

    fn forget_failure(&mut self, path: &Path) {
        self.failed.remove(path);
        self.keeper.release(&unsaved_key(path));
        self.problems.resolve(&unsaved_key(path));
    }

    fn remove_folder(&mut self, dir: &Path) {
        let inside: Vec<PathBuf> =
            self.failed.keys().filter(|path| path.starts_with(dir)).cloned().collect();
        for path in inside {
            self.forget_failure(&path);
        }
        if let Err(error) = remove_tree(dir) {
            self.problems.report(format!("cannot delete {}: {error}", dir.display()));
        }
    }
}
