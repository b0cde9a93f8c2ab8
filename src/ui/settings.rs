//! The config, theme and keymap.

use std::path::Path;

use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;

use super::keys::{Keymap, KeymapFile};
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

        let themes = layers::<Theme>(paths, &THEMES, "theme", &config.theme, &mut problems);
        let theme: toml::Table = themes.into_iter().flatten().collect();

        let mut keymap = Keymap::default();
        let files = layers::<KeymapFile>(paths, &KEYMAPS, "keymap", &config.keymap, &mut problems);
        // Each layer has been checked, and its mistakes taken out.
        for file in files.into_iter().flat_map(toml::Table::try_into) {
            keymap.overlay(file);
        }
        Settings { config, theme: theme.try_into().unwrap_or_default(), keymap, problems }
    }
}

/// The files of the default theme or keymap, then those of `name`.
fn layers<T: DeserializeOwned>(
    paths: &Paths,
    built_in: &'static Dir,
    kind: &str,
    name: &str,
    problems: &mut Problems,
) -> Vec<toml::Table> {
    let library = Library { built_in, user: paths.config.join(format!("{kind}s")) };
    let mut layers = library.layers::<T>("default", problems);
    let names = library.names();
    if !names.contains(&name.to_lowercase()) {
        let file = paths.config.join("config.toml");
        problems.push(format!(
            "{}:{}: there is no {kind} `{name}`; expected one of {}",
            file.display(),
            line_of_setting(&file, kind),
            Vec::from_iter(names).join(", ")
        ));
    } else if !name.eq_ignore_ascii_case("default") {
        layers.extend(library.layers::<T>(name, problems));
    }
    layers
}

fn line_of_setting(file: &Path, setting: &str) -> usize {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let sets_it = |line: &str| line.contains(setting) && !line.trim().starts_with('#');
    text.lines().position(sets_it).unwrap_or(0) + 1
}
