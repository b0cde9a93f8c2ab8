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
use crate::conversation::Meta;
use crate::conversation::readers::{FORMATS, Format};
use crate::conversation::store::Terms;
use crate::engine::launch::Origin;
use crate::engine::{Server, blocking, refusal};

/// The formats to capture, each with its folder.
fn roots(server: &Server, config: &Config, env: &Environment) -> Vec<(&'static Format, PathBuf)> {
    let agreed = server.captures_outside() == Some(true);
    FORMATS
        .iter()
        .filter(|format| agreed && allows_tool(config, format.tool))
        .map(|format| (format, format.root(env)))
        .collect()
}

/// Captures what is new in these files, and drops what has grown too old.
fn capture(
    server: &Server,
    config: &Config,
    home: &Path,
    mut files: Vec<(&Format, PathBuf)>,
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
    let admit = |meta: &mut Meta| {
        allows_folder(config, meta, home)
            && (meta.updated == 0 || meta.messages > 0 || !is_old(meta.updated))
    };
    let terms = Terms { only: "", admit: &admit, revision: revision(config) };
    store.drop_unchanged(&mut files, &terms)?;
    for (format, path) in files {
        if cutoff.is_none()
            || path
                .metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|time| !is_old(clock::millis(time)))
        {
            store.capture(format, &path, &terms)?;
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
    let env = Origin::of(None).env;
    let (mut files, mut folders) = (Vec::new(), BTreeSet::from([server.paths.config.clone()]));
    for (format, root) in roots(server, &config, &env) {
        let (found, below) = format.walk(&root);
        files.extend(found.into_iter().map(|path| (format, path)));
        folders.extend(
            below
                .into_iter()
                .chain(root.ancestors().find(|folder| folder.exists()).map(PathBuf::from)),
        );
    }
    capture(server, &config, &env.home(), files).map(|()| folders)
}

/// Looks at the files among `changed`, or at all if there are new folders or settings. Then it returns the folders to watch.
fn look_at(server: &Server, changed: &BTreeSet<PathBuf>) -> Result<Option<BTreeSet<PathBuf>>> {
    let Some(config) = server.capture_config() else { return Ok(None) };
    let env = Origin::of(None).env;
    let roots = roots(server, &config, &env);
    let is_new_folder = |path: &PathBuf| {
        path.is_dir()
            && roots.iter().any(|(_, root)| root.starts_with(path) || path.starts_with(root))
    };
    if changed.iter().any(|path| is_new_folder(path) || path.ends_with("config.toml")) {
        return sweep(server).map(Some);
    }
    // A database changes in its log.
    let changed: BTreeSet<PathBuf> =
        changed.iter().map(|path| path.to_string_lossy().trim_end_matches("-wal").into()).collect();
    let mut files = Vec::new();
    for (format, root) in &roots {
        let is_ours = format.matcher(root);
        files.extend(
            changed
                .iter()
                .filter(|path| is_ours(path) && !path.is_symlink())
                .map(|path| (*format, path.clone())),
        );
    }
    capture(server, &config, &env.home(), files).map(|()| None)
}

pub async fn follow_outside(server: Arc<Server>) {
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
