//! The conversations in the tools' own folders, whoever began them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::{SETTLE, allows_folder, allows_tool, revision};
use crate::base::Environment;
use crate::base::clock;
use crate::config::Config;
use crate::conversation::store::{CaptureFilter, Store};
use crate::conversation::{Meta, Source, TranscriptFile};
use crate::engine::{Server, blocking, refusal};

/// The folders to capture.
fn sources(server: &Server, config: &Config, env: &Environment) -> Vec<Source> {
    if server.captures_outside() != Some(true) {
        return Vec::new();
    }
    let mut sources = server.catalog().all_transcript_sources(env);
    sources.retain(|source| allows_tool(config, source.tool()));
    sources
}

/// Captures what is new in these files, and drops what has grown too old.
fn capture(
    server: &Server,
    config: &Config,
    home: &Path,
    mut files: Vec<TranscriptFile>,
) -> Result<()> {
    // Two at once would take turns with batches, and each hold its own in memory.
    static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let cutoff = config.capture.max_days.map(|days| clock::now() - i64::from(days) * 86_400_000);
    if files.is_empty() && cutoff.is_none() {
        return Ok(());
    }
    let (_turn, mut store) = (ONE_AT_A_TIME.lock(), server.conversations()?);
    store.in_bulk = true;
    let is_old = |time: i64| cutoff.is_some_and(|cutoff| time < cutoff);
    let admit = |meta: &Meta| {
        allows_folder(config, meta, home)
            && (meta.updated == 0 || meta.messages > 0 || !is_old(meta.updated))
    };
    let filter = CaptureFilter { admit: &admit, revision: revision(config) };
    store.drop_unchanged(&mut files, &filter)?;
    for file in files {
        if cutoff.is_none() || file.modified().is_ok_and(|time| !is_old(time)) {
            store.capture(&file, &filter)?;
        }
    }
    cutoff.into_iter().try_for_each(|cutoff| store.expire(cutoff))?;
    store.commit()?;
    drop(store);
    crate::platform::release_memory();
    Ok(())
}

/// Looks at every file. Returns the folders to watch.
pub fn sweep(server: &Server) -> Result<BTreeSet<PathBuf>> {
    let Some(config) = server.capture_config() else {
        return Ok([server.paths.config.clone()].into());
    };
    let env = server.origin(None).env;
    let (mut files, mut folders) = (Vec::new(), BTreeSet::from([server.paths.config.clone()]));
    server.reload_catalog();
    for source in sources(server, &config, &env) {
        let listing = source.walk();
        files.extend(listing.files);
        folders.extend(listing.folders);
        folders.extend(source.folder().ancestors().find(|path| path.exists()).map(PathBuf::from));
    }
    capture(server, &config, &env.home(), files).map(|()| folders)
}

/// Looks at the files among `changed`, or at all if there are new folders or settings. Then it returns the folders to watch.
fn look_at(server: &Server, changed: &BTreeSet<PathBuf>) -> Result<Option<BTreeSet<PathBuf>>> {
    let Some(config) = server.capture_config() else { return Ok(None) };
    let env = server.origin(None).env;
    let sources = sources(server, &config, &env);
    let is_new_folder = |path: &PathBuf| {
        path.is_dir()
            && sources
                .iter()
                .map(Source::folder)
                .any(|root| root.starts_with(path) || path.starts_with(root))
    };
    if changed.iter().any(|path| is_new_folder(path) || path.ends_with("config.toml")) {
        return sweep(server).map(Some);
    }
    let files = sources
        .iter()
        .flat_map(|source| changed.iter().filter_map(|path| source.file_at(path)))
        .collect();
    capture(server, &config, &env.home(), files).map(|()| None)
}

pub async fn follow_outside(server: Arc<Server>) {
    let dir = server.paths.conversations();
    if let Err(status) = blocking(move || Store::migrate(&dir).map_err(refusal)).await {
        server.problem(format!("cannot capture conversations: {}", status.message()));
    }
    let (mut watch, mut look_at_all) = (server.files.watch(), true);
    loop {
        let (looking, changed, began) =
            (server.clone(), watch.take_paths().filter(|_| !look_at_all), Instant::now());
        let look = move || {
            changed
                .map_or_else(|| sweep(&looking).map(Some), |changed| look_at(&looking, &changed))
                .map_err(refusal)
        };
        let folders = blocking(look).await.inspect_err(|status| {
            server.problem(format!("cannot capture conversations: {}", status.message()))
        });
        // A file may have come between the look and the watch.
        look_at_all = folders.ok().flatten().is_some_and(|folders| watch.set(folders))
            && server.captures_outside() == Some(true);
        if !look_at_all {
            tokio::select! {
                () = watch.changed() => {}
                () = server.consent.notified() => look_at_all = true,
            }
        }
        tokio::time::sleep(SETTLE.max(began.elapsed().min(SETTLE) * 10)).await;
    }
}
