//! The few settings that take effect with no call, kept current as the user edits the config.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::watch;

use super::file_watch::{FileWatcher, Watch};
use super::settings::Settings;
use crate::base::tasks;
use crate::config::{Config, Host};

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LiveConfig {
    pub sleep_after: Option<Duration>,
    pub hosts: Vec<Host>,
}

impl From<Config> for LiveConfig {
    fn from(config: Config) -> LiveConfig {
        LiveConfig { sleep_after: config.sleep.after, hosts: config.hosts }
    }
}

/// Blocks.
pub fn start(
    file: PathBuf,
    settings: Settings,
    files: &FileWatcher,
) -> watch::Receiver<LiveConfig> {
    let mut watch = files.watch();
    let mut look = move |watch: &mut Watch| {
        // A config that is a link, as into dotfiles, changes in the folder of its target.
        let names = BTreeSet::from([file.canonicalize().unwrap_or(file.clone()), file.clone()]);
        // A folder that is not there yet appears in the one above it.
        let folder_of =
            |name: &PathBuf| Some(name.ancestors().skip(1).find(|it| it.is_dir())?.into());
        watch.set(names.iter().filter_map(folder_of).collect());
        (names, LiveConfig::from(settings.config()))
    };
    let (mut names, config) = look(&mut watch);
    let (sender, receiver) = watch::channel(config);
    tasks::spawn(async move {
        loop {
            watch.changed().await;
            let concerns_config = |path: &PathBuf| names.iter().any(|name| name.starts_with(path));
            if watch.take_paths().is_some_and(|paths| !paths.iter().any(concerns_config)) {
                continue;
            }
            tokio::time::sleep(SETTLE).await;
            let looking = tasks::on_thread(move || (look(&mut watch), look, watch));
            let Ok(looked) = looking.await else { return };
            let config;
            ((names, config), look, watch) = looked;
            if config != *sender.borrow() {
                sender.send_replace(config);
            }
        }
    });
    receiver
}
