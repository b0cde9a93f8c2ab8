//! Reads the config, theme and keymap again whenever their files change.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::watch;

use super::Reporter;
use crate::base::tasks;
use crate::config::Paths;
use crate::ui::message::Message;
use crate::ui::settings::Settings;

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(80);

pub async fn run(paths: Paths, reporter: Reporter) {
    if let Err(error) = follow(paths, &reporter).await {
        let warning = format!("changes to the settings will not be noticed: {error:#}");
        reporter.send(Message::Warning(warning));
    }
}

async fn follow(paths: Paths, reporter: &Reporter) -> anyhow::Result<()> {
    let (changed, mut changes) = watch::channel(());
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| may_change_settings(&event)) {
            changed.send_replace(());
        }
    })?;
    DirBuilder::new().recursive(true).mode(0o700).create(&paths.config)?;
    // The cockpit is only starting, so this holds up no pane, and it spares a thread.
    watch_folders(&mut watcher, &paths.config);
    loop {
        changes.changed().await?;
        tokio::time::sleep(SETTLE).await;
        changes.mark_unchanged();
        let paths = paths.clone();
        let reload = tasks::on_thread(move || {
            watch_folders(&mut watcher, &paths.config);
            (watcher, Settings::load(&paths))
        });
        let (returned, settings) = reload.await?;
        watcher = returned;
        reporter.send(Message::Settings(Box::new(settings)));
    }
}

fn may_change_settings(event: &notify::Event) -> bool {
    let is_toml = |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
    !event.kind.is_access() && event.paths.iter().any(|path| is_toml(path) || path.is_dir())
}

fn watch_folders(watcher: &mut RecommendedWatcher, config: &Path) {
    let own = [config.to_owned(), config.join("themes"), config.join("keymaps")];
    let linked: Vec<PathBuf> = own.iter().flat_map(|folder| link_target_folders(folder)).collect();
    for folder in own.iter().chain(&linked) {
        // A folder that is missing is tried again when it appears in the config folder.
        _ = watcher.watch(folder, RecursiveMode::NonRecursive);
    }
}

/// A file that is a link, as into a dotfiles repository, changes in the folder of its target.
fn link_target_folders(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else { return Vec::new() };
    let links = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_symlink());
    links.filter_map(|link| Some(link.canonicalize().ok()?.parent()?.to_owned())).collect()
}
