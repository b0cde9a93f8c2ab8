//! `team.toml`. It turns the team files on, and has the version of all their formats.

use serde::Deserialize;
use serde::de::Error;

use super::files::Mistake;
use super::rules::OPTIONAL_TARGETS;
use crate::config;

const VERSION: u32 = 1;

pub const TEMPLATE: &str = r#"# This file turns on the team files of `agents` in this project.
version = 1

[rules]
# More files for `agents rules` to compile rules.md into. Any of "CLAUDE.md", "codex.md",
# ".cursorrules" and ".github/copilot-instructions.md".
targets = []
"#;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    version: u32,
    pub rules: Rules,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub targets: Vec<Target>,
}

/// One of [`OPTIONAL_TARGETS`]. A repository never chooses any other file to write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target(pub &'static str);

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Target, D::Error> {
        let name = String::deserialize(from)?;
        let mut known = OPTIONAL_TARGETS.into_iter();
        let found = known.find(|known| known.eq_ignore_ascii_case(name.trim_start_matches("./")));
        let unknown = || Error::custom(format!("expected one of {}", OPTIONAL_TARGETS.join(", ")));
        found.map(Target).ok_or_else(unknown)
    }
}

impl Settings {
    /// A mistake costs only its line, and letter case does not count.
    pub fn parse(text: &str) -> (Settings, Vec<Mistake>) {
        let (settings, skipped) = config::read_lines::<Settings>(&text.to_lowercase());
        let mistake = |(line, cause)| Mistake { line, cause };
        (settings.unwrap_or_default(), skipped.into_iter().map(mistake).collect())
    }

    /// Fails for files that a later release has written.
    pub fn check_version(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.version <= VERSION,
            "the team files have format version {}, but agents {} reads only up to version \
             {VERSION}; install the newer agents",
            self.version,
            crate::VERSION
        );
        Ok(())
    }
}
