//! The user's settings, and how every TOML file of theirs is read.

mod file;
pub mod paths;
mod workplace;

use serde::Deserialize;

pub use crate::base::secrets::{Secrets, SecretsMode};
pub use file::{Library, Problems, read_file};
pub use paths::Paths;
pub use workplace::{Image, Network, Sandbox, SandboxKind, UnknownChoice, Worktree};

const MAX_SCROLLBACK_LINES: usize = 1_000_000;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub theme: String,
    pub keymap: String,
    pub ui: Ui,
    #[serde(rename = "history")]
    pub scrollback: Scrollback,
    pub artifacts: Artifacts,
    pub notify: Notify,
    pub wrap: Vec<Wrap>,
    pub sandbox: Sandbox,
    pub worktree: Worktree,
    pub capture: Capture,
    pub secrets: Secrets,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ui {
    pub list_width: u16,
    pub mouse: bool,
    /// How long a lone ESC may still turn out to begin a sequence.
    pub escape_ms: u16,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scrollback {
    #[serde(deserialize_with = "scrollback_lines")]
    pub lines: usize,
    pub disk: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Artifacts {
    #[serde(deserialize_with = "globs")]
    pub globs: Vec<globset::Glob>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    pub terminal: Alert,
    pub command: Vec<String>,
}

/// How the user's terminal is asked to get their attention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Alert {
    #[default]
    Auto,
    Osc9,
    Osc99,
    Osc777,
    Bell,
    Off,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Capture {
    pub outside: Option<bool>,
    pub skip_tools: Vec<String>,
    pub skip_dirs: Vec<String>,
    pub max_days: Option<u32>,
}

/// A command to put before every launch in a folder.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wrap {
    pub dir: String,
    pub command: Vec<String>,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            theme: "default".into(),
            keymap: "default".into(),
            ui: Ui::default(),
            scrollback: Scrollback::default(),
            artifacts: Artifacts::default(),
            notify: Notify::default(),
            wrap: Vec::new(),
            sandbox: Sandbox::default(),
            worktree: Worktree::default(),
            capture: Capture::default(),
            secrets: Secrets::default(),
        }
    }
}

impl Default for Ui {
    fn default() -> Ui {
        Ui { list_width: 30, mouse: true, escape_ms: 60 }
    }
}

impl Default for Scrollback {
    fn default() -> Scrollback {
        Scrollback { lines: 10_000, disk: true }
    }
}

impl Config {
    pub fn load(paths: &Paths, problems: &mut Problems) -> Config {
        read_file::<Config>(&paths.config.join("config.toml"), problems)
            .and_then(|table| table.try_into().ok())
            .unwrap_or_default()
    }
}

fn scrollback_lines<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let lines =
        Some(usize::deserialize(deserializer)?).filter(|&lines| lines <= MAX_SCROLLBACK_LINES);
    lines.ok_or_else(|| {
        serde::de::Error::custom(format!("expected at most {MAX_SCROLLBACK_LINES} lines"))
    })
}

fn globs<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<globset::Glob>, D::Error> {
    let build = |text: &String| {
        globset::GlobBuilder::new(text.trim_start_matches("./")).literal_separator(true).build()
    };
    Vec::<String>::deserialize(deserializer)?
        .iter()
        .map(build)
        .collect::<Result<_, _>>()
        .map_err(serde::de::Error::custom)
}
