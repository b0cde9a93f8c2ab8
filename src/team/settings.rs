//! `team.toml`. It turns the team files on, and has the version of all their formats.

use serde::Deserialize;
use serde::de::Error;

use super::files::{Mistake, SETTINGS};
use super::rules::OPTIONAL_TARGETS;
use super::runs::Level;
use crate::base::secrets::{Secrets, SecretsMode};
use crate::config;

const VERSION: u32 = 1;

pub const TEMPLATE: &str = r#"# This file turns on the team files of `agents` in this project.
version = 1

[rules]
# More files for `agents rules` to compile rules.md into. Any of "CLAUDE.md", "codex.md",
# ".cursorrules" and ".github/copilot-instructions.md".
targets = []

[run]
# `agents run` fails at a finding of this severity: low, medium, high, critical, or none.
fail_on = "high"

[secrets]
# These can make each member's own settings stricter, and never laxer.
# mode = "block"
# health = true
"#;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    version: u32,
    pub rules: Rules,
    run: Run,
    secrets: TeamSecrets,
    /// A mistake may have cost a line of `secrets`.
    #[serde(skip)]
    is_in_doubt: bool,
    #[serde(skip)]
    may_have_lost_fail_on: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Run {
    fail_on: Option<Level>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TeamSecrets {
    mode: Option<SecretsMode>,
    health: bool,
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
        let text = text.to_lowercase();
        let (settings, skipped) = config::read_lines::<Settings>(&text);
        let code: String = text.lines().flat_map(|line| line.split('#').next()).collect();
        let may_have_lost =
            |words: &[&str]| !skipped.is_empty() && words.iter().any(|word| code.contains(word));
        let settings = Settings {
            is_in_doubt: may_have_lost(&["mode", "health", "block", "redact"]),
            may_have_lost_fail_on: may_have_lost(&["fail"]),
            ..settings.unwrap_or_default()
        };
        let mistake = |(line, cause)| Mistake { line, cause };
        (settings, skipped.into_iter().map(mistake).collect())
    }

    /// For a file that cannot be read at all.
    pub(super) fn unreadable() -> Settings {
        Settings { is_in_doubt: true, may_have_lost_fail_on: true, ..Settings::default() }
    }

    /// The severity at which a run fails.
    pub fn fail_on(&self) -> anyhow::Result<Level> {
        anyhow::ensure!(
            self.run.fail_on.is_some() || !self.may_have_lost_fail_on,
            "a mistake in {SETTINGS} may have cost its `fail_on`; `agents team status` names it. \
             Mend it, or give `--fail-on`"
        );
        Ok(self.run.fail_on.unwrap_or(Level::High))
    }

    /// The least that the team asks of the secret scan.
    pub(super) fn secrets_policy(&self) -> Secrets {
        let TeamSecrets { mode, health } = self.secrets;
        let policy = Secrets { mode: mode.unwrap_or(Secrets::LAXEST.mode), health };
        if self.is_in_doubt { Secrets::STRICTEST } else { policy }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_that_may_concern_secrets_makes_the_scan_strictest() {
        let policy = |text: &str| Settings::parse(text).0.secrets_policy();
        assert_eq!(Settings::parse(TEMPLATE).1, []);
        assert_eq!(policy(TEMPLATE), Secrets::LAXEST);
        assert_eq!(policy(&format!("typo = 1\n{TEMPLATE}")), Secrets::LAXEST);
        assert_eq!(policy("[Secrets]\nMode = \"Redact\"").mode, SecretsMode::Redact);
        for text in ["[secrets]\nmode = \"blok\"", "[secret]\nhealth = true", "mod = \"block\""] {
            assert_eq!(policy(text), Secrets::STRICTEST, "{text}");
        }
    }
}
