//! The config, theme and keymap, read again whenever their files change.

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use include_dir::{Dir, include_dir};
use notify::{RecursiveMode, Watcher};
use serde::de::DeserializeOwned;

use super::app::{App, Jobs};
use super::keymap::{self, Keymap};
use super::theme::Theme;
use crate::config::{Config, Library, Paths, Problems};

static THEMES: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");
static KEYMAPS: Dir = include_dir!("$CARGO_MANIFEST_DIR/keymaps");

pub struct Settings {
    pub config: Config,
    pub theme: Theme,
    pub keymap: Keymap,
    pub problems: Problems,
}

pub fn mistakes(paths: &Paths) -> Problems {
    Settings::load(paths).problems
}

impl Settings {
    pub fn load(paths: &Paths) -> Settings {
        let mut problems = Vec::new();
        let config = Config::load(paths, &mut problems);
        let theme: toml::Table =
            layers::<Theme>(paths, &THEMES, "theme", &config.theme, &mut problems)
                .into_iter()
                .flatten()
                .collect();
        let mut keymap = Keymap::default();
        let files =
            layers::<keymap::File>(paths, &KEYMAPS, "keymap", &config.keymap, &mut problems);
        files.into_iter().flat_map(toml::Table::try_into).for_each(|file| keymap.overlay(file));
        Settings { config, theme: theme.try_into().unwrap_or_default(), keymap, problems }
    }
}

/// The default's files, then those of `name`.
fn layers<T: DeserializeOwned>(
    paths: &Paths,
    built_in: &'static Dir,
    kind: &str,
    name: &str,
    problems: &mut Problems,
) -> Vec<toml::Table> {
    let library = Library { built_in, user: paths.config.join(format!("{kind}s")) };
    let (mut layers, names) = (library.layers::<T>("default", problems), library.names());
    if !names.contains(&name.to_lowercase()) {
        let file = paths.config.join("config.toml");
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        let line = text
            .lines()
            .position(|line| line.contains(kind) && !line.trim().starts_with('#'))
            .unwrap_or(0)
            + 1;
        problems.push(format!(
            "{}:{line}: there is no {kind} `{name}`; expected one of {}",
            file.display(),
            Vec::from_iter(names).join(", ")
        ));
    } else if !name.eq_ignore_ascii_case("default") {
        layers.extend(library.layers::<T>(name, problems));
    }
    layers
}

pub async fn watch(paths: Paths, jobs: Jobs) -> notify::Result<()> {
    let (changed, mut changes) = tokio::sync::watch::channel(());
    let concerns_us = |path: &Path| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
            || path.is_dir()
    };
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| {
            !event.kind.is_access() && event.paths.iter().any(|path| concerns_us(path))
        }) {
            changed.send_replace(());
        }
    })?;
    _ = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&paths.config);
    loop {
        // A file that is a link, as in a dotfiles repository, changes in the folder of its target.
        let folders =
            [paths.config.clone(), paths.config.join("themes"), paths.config.join("keymaps")];
        let links = folders
            .iter()
            .flat_map(std::fs::read_dir)
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.is_symlink());
        let targets: Vec<_> =
            links.filter_map(|link| Some(link.canonicalize().ok()?.parent()?.to_owned())).collect();
        folders
            .iter()
            .chain(&targets)
            .for_each(|folder| _ = watcher.watch(folder, RecursiveMode::NonRecursive));
        if changes.has_changed().is_ok_and(|changed| !changed) {
            _ = changes.changed().await;
        }
        // An editor saves in several steps.
        tokio::time::sleep(Duration::from_millis(80)).await;
        changes.mark_unchanged();
        let settings = Settings::load(&paths);
        if jobs.send(Box::new(|app: &mut App| app.adopt(settings))).is_err() {
            return Ok(());
        }
    }
}
