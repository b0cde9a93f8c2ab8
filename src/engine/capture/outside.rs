//! The conversations in the tools' own folders, whoever began them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use parking_lot::Mutex;

use super::{Capture, SETTLE, allows_folder, allows_tool, revision};
use crate::base::{Environment, clock};
use crate::config::{Config, Paths};
use crate::conversation::store::CaptureFilter;
use crate::conversation::{Meta, Source, TranscriptFile};
use crate::engine::file_watch::Watch;
use crate::engine::worker::on_worker;

const DAY_MILLIS: i64 = 86_400_000;
/// After a look, the next waits this many times as long as it took, up to as many times `SETTLE`.
const REST_FACTOR: u32 = 10;

impl Capture {
    fn sources(&self, config: &Config) -> Vec<Source> {
        if self.captures_outside() != Some(true) {
            return Vec::new();
        }
        let mut sources = self.settings.catalog().all_transcript_sources(&Environment::current());
        sources.retain(|source| allows_tool(config, source.tool()));
        sources
    }

    /// Captures what is new in these files, and drops what has grown too old.
    fn capture_files(&self, config: &Config, mut files: Vec<TranscriptFile>) -> Result<()> {
        // Two at once would take turns with batches, and each hold its own in memory.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let cutoff =
            config.capture.max_days.map(|days| clock::now() - i64::from(days) * DAY_MILLIS);
        if files.is_empty() && cutoff.is_none() {
            return Ok(());
        }
        let _turn = ONE_AT_A_TIME.lock();
        let mut store = self.store()?;
        store.in_bulk = true;
        let home = Environment::current().home();
        // The conversations in which an agent distils another are not the user's.
        let state = self.paths.state.canonicalize()?;
        let questions = Paths { state, ..(*self.paths).clone() }.questions();
        let is_old = |time: i64| cutoff.is_some_and(|cutoff| time < cutoff);
        let admit = |meta: &Meta| {
            let is_new_and_old = meta.messages == 0 && meta.updated != 0 && is_old(meta.updated);
            allows_folder(config, meta, &home) && !is_new_and_old && !meta.is_within(&questions)
        };
        let filter = CaptureFilter { admit: &admit, revision: revision(config) };
        store.drop_unchanged(&mut files, &filter)?;
        // A parent is captured before its forks, and so keeps the requests that they share.
        let birth = |path: &Path| path.metadata().and_then(|file| file.created()).ok();
        files.sort_by_cached_key(|file| (birth(file.path()), file.path().to_owned()));
        for file in files {
            if cutoff.is_none() || file.modified().is_ok_and(|time| !is_old(time)) {
                store.capture(&file, &filter)?;
            }
        }
        if let Some(cutoff) = cutoff {
            store.expire(cutoff)?;
        }
        store.commit()?;
        drop(store);
        self.captured.send_replace(());
        crate::platform::release_memory();
        Ok(())
    }

    /// Looks at every file. Returns the folders to watch.
    pub fn sweep(&self) -> Result<BTreeSet<PathBuf>> {
        let mut folders = BTreeSet::from([self.paths.config.clone()]);
        let Some(config) = self.config() else { return Ok(folders) };
        self.settings.reload_catalog();
        let mut files = Vec::new();
        for source in self.sources(&config) {
            let listing = source.walk();
            files.extend(listing.files);
            folders.extend(listing.folders);
            // The tool may not have made its folder yet.
            let folder = source.folder();
            folders.extend(folder.ancestors().find(|folder| folder.exists()).map(PathBuf::from));
        }
        self.capture_files(&config, files)?;
        Ok(folders)
    }

    /// Looks at the files among `changed`. Returns false if that is not enough, since there are new
    /// folders or settings.
    fn look_at(&self, changed: &BTreeSet<PathBuf>) -> Result<bool> {
        let Some(config) = self.config() else { return Ok(true) };
        let sources = self.sources(&config);
        let leads_to_source = |path: &Path| {
            let mut folders = sources.iter().map(Source::folder);
            folders.any(|folder| folder.starts_with(path) || path.starts_with(folder))
        };
        let config_file = self.paths.config_file();
        if changed.iter().any(|path| *path == config_file || path.is_dir() && leads_to_source(path))
        {
            return Ok(false);
        }
        let mut files: Vec<TranscriptFile> = Vec::new();
        for source in &sources {
            for file in changed.iter().filter_map(|path| source.file_at(path)) {
                // A database and its log are the same file.
                if files.iter().all(|other| other.path() != file.path()) {
                    files.push(file);
                }
            }
        }
        self.capture_files(&config, files)?;
        Ok(true)
    }

    /// Returns whether all must be looked at again, since a file may have come between the look and
    /// a new watch.
    fn look(&self, watch: &mut Watch, at_all: bool) -> Result<bool> {
        let changed = watch.take_paths().filter(|_| !at_all);
        if let Some(changed) = changed
            && self.look_at(&changed)?
        {
            return Ok(false);
        }
        let has_new_folders = watch.set(self.sweep()?);
        Ok(has_new_folders && self.captures_outside() == Some(true))
    }

    /// Runs for as long as the server does.
    pub async fn follow_outside(self) {
        let capture = self.clone();
        if let Err(error) = on_worker(move || Ok(capture.read_outdated_again()?)).await {
            self.problems.report(format!("cannot read the captured conversations: {error}"));
        }
        let mut watch = self.files.watch();
        let mut look_at_all = true;
        loop {
            let began = Instant::now();
            let capture = self.clone();
            let looked = on_worker(move || Ok((capture.look(&mut watch, look_at_all), watch)));
            let (outcome, returned) =
                looked.await.unwrap_or_else(|error| (Err(error.into()), self.files.watch()));
            watch = returned;
            look_at_all = outcome.unwrap_or_else(|error| {
                self.problems.report(format!("cannot capture conversations: {error:#}"));
                false
            });
            let rest = SETTLE.max(began.elapsed().min(SETTLE) * REST_FACTOR);
            if !look_at_all {
                tokio::select! {
                    () = watch.changed() => {}
                    () = self.answered.notified() => look_at_all = true,
                }
            }
            tokio::time::sleep(rest).await;
        }
    }
}
