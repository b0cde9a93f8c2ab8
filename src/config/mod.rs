//! The user's settings, and how every TOML file of theirs is read.

pub mod chat;
mod file;
mod hosts;
mod library;
pub mod paths;
mod protection;
pub mod web;
mod workplace;

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::base::clock::parse_duration;
pub use crate::base::secrets::{Secrets, SecretsMode};
use file::Reading;
pub use file::{Problems, read_file, read_lines};
pub use hosts::Host;
pub use library::{Library, merge};
pub use paths::Paths;
pub use protection::{InDoubt, Protection};
pub use workplace::{Image, Network, Sandbox, SandboxKind, UnknownChoice, Worktree};

const MAX_SCROLLBACK_LINES: usize = 1_000_000;

/// `config.toml`. A new setting that protects must also be named in [`Protection`].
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
    pub knowledge: Knowledge,
    pub sleep: Sleep,
    pub chat: Vec<chat::Channel>,
    #[serde(rename = "host")]
    pub hosts: Vec<Host>,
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
    /// With `false`, neither scrollback nor conversations are written to the disk.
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
    /// Whether conversations begun elsewhere are captured. `None` leaves it to the cockpit to ask.
    pub outside: Option<bool>,
    pub skip_tools: Vec<String>,
    pub skip_dirs: Vec<String>,
    pub max_days: Option<u32>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Knowledge {
    /// Whether a session's conversation is distilled when the session ends.
    pub distil: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sleep {
    /// An agent that has been idle and out of sight for this long is put to sleep.
    #[serde(deserialize_with = "span")]
    pub after: Option<Duration>,
}

/// A command to put before every launch in a folder.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wrap {
    pub dir: String,
    pub command: Vec<String>,
    /// Whether it is run once more before a launch, to see if it moves the agent's folders. Unless
    /// this says, it is, but not for a sandbox.
    pub probe: Option<bool>,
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
            knowledge: Knowledge::default(),
            sleep: Sleep::default(),
            chat: Vec::new(),
            hosts: Vec::new(),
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
    /// Skips the lines that have mistakes. For a setting that protects, use [`Config::load_for`].
    pub fn load(paths: &Paths, problems: &mut Problems) -> Config {
        let path = paths.config_file();
        let reading = Reading::of_file(&path);
        problems.extend(reading.mistakes.iter().map(|mistake| mistake.describe(&path)));
        let mut config: Config = reading.valid.map(|valid| valid.value).unwrap_or_default();
        hosts::drop_namesakes(&mut config.hosts, paths, problems);
        config
    }

    /// Fails if a mistake may have cost one of the settings of `protection`.
    pub fn load_for(paths: &Paths, protection: Protection) -> Result<Config, InDoubt> {
        let path = paths.config_file();
        let Reading { text, valid, mistakes } = Reading::of_file(&path);
        match mistakes.iter().find(|mistake| protection.is_in_doubt(mistake, &text)) {
            Some(mistake) => Err(InDoubt { mistake: mistake.describe(&path), protection }),
            None => Ok(valid.map(|valid| valid.value).unwrap_or_default()),
        }
    }

    /// The same for [`Protection::Chat`], but a mistake within one `[[chat]]` table costs only that
    /// table. Those mistakes are returned too.
    pub fn load_for_chat(paths: &Paths) -> Result<(Config, Vec<InDoubt>), InDoubt> {
        let path = paths.config_file();
        let protection = Protection::Chat;
        let Reading { text, mut valid, mistakes } = Reading::of_file(&path);
        let lines: Vec<&str> = text.split('\n').collect();
        let mut kept = lines.clone();
        let mut doubts = Vec::new();
        for mistake in mistakes.iter().filter(|mistake| protection.is_in_doubt(mistake, &text)) {
            let doubt = InDoubt { mistake: mistake.describe(&path), protection };
            let Some(table) = protection::chat_table_of(mistake, &lines) else { return Err(doubt) };
            kept[table].fill("");
            doubts.push(doubt);
        }
        if !doubts.is_empty() {
            valid = Reading::of_text(&kept.join("\n")).valid;
        }
        Ok((valid.map(|valid| valid.value).unwrap_or_default(), doubts))
    }
}

fn scrollback_lines<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let lines = usize::deserialize(deserializer)?;
    if lines > MAX_SCROLLBACK_LINES {
        return Err(Error::custom(format!("expected at most {MAX_SCROLLBACK_LINES} lines")));
    }
    Ok(lines)
}

fn span<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(deserializer);
    let text = text.map_err(|_| Error::custom("expected a time in quotes, such as \"30m\""))?;
    match parse_duration(&text).map_err(Error::custom)? {
        Duration::ZERO => Err(Error::custom("expected a time of at least 1s")),
        span => Ok(Some(span)),
    }
}

/// Patterns for paths from a project's root, in which `*` does not cross a `/`.
fn globs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<globset::Glob>, D::Error> {
    let build = |text: &String| {
        globset::GlobBuilder::new(text.trim_start_matches("./"))
            .literal_separator(true)
            .build()
            .map_err(Error::custom)
    };
    Vec::<String>::deserialize(deserializer)?.iter().map(build).collect()
}
