//! Reads the config, theme and keymap again whenever their files change.

use std::ffi::OsStr;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Reporter;
use crate::base::tasks;
use crate::config::Paths;
use crate::platform::FolderWatch;
use crate::ui::message::Message;
use crate::ui::settings::Settings;

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(80);
const SUBFOLDERS: [&str; 2] = ["themes", "keymaps"];

pub async fn run(paths: Paths, reporter: Reporter) {
    if let Err(error) = follow(paths, &reporter).await {
        let warning = format!("changes to the settings will not be noticed: {error:#}");
        reporter.send(Message::Warning(warning));
    }
}

async fn follow(paths: Paths, reporter: &Reporter) -> anyhow::Result<()> {
    let watch = FolderWatch::new()?;
    DirBuilder::new().recursive(true).mode(0o700).create(&paths.config)?;
    // The cockpit is only starting, so this holds up no pane, and it spares a thread.
    watch_folders(&watch, &paths.config);
    loop {
        watch.changed(may_hold_settings).await?;
        tokio::time::sleep(SETTLE).await;
        watch.take_changes(may_hold_settings);
        let watch = watch.clone();
        let paths = paths.clone();
        let reload = tasks::on_thread(move || {
            watch_folders(&watch, &paths.config);
            Settings::load(&paths)
        });
        reporter.send(Message::Settings(Box::new(reload.await?)));
    }
}

fn may_hold_settings(name: &OsStr) -> bool {
    let is_toml = Path::new(name).extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
    is_toml || SUBFOLDERS.iter().any(|folder| name == *folder)
}

fn watch_folders(watch: &FolderWatch, config: &Path) {
    let mut own = vec![config.to_owned()];
    own.extend(SUBFOLDERS.map(|folder| config.join(folder)));
    let linked: Vec<PathBuf> = own.iter().flat_map(|folder| link_target_folders(folder)).collect();
    for folder in own.iter().chain(&linked) {
        // A folder that is missing is tried again when it appears in the config folder.
        _ = watch.add(folder);
    }
}

/// A file that is a link, as into a dotfiles repository, changes in the folder of its target.
fn link_target_folders(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else { return Vec::new() };
    let links = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_symlink());
    links.filter_map(|link| Some(link.canonicalize().ok()?.parent()?.to_owned())).collect()
}
