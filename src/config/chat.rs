//! The `[[chat]]` tables: one for each bot that the chat gateway speaks through.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

use super::SandboxKind;
use crate::base::clock::parse_duration;
use crate::base::text::printable;

const MAX_NAME_CHARS: usize = 24;
const MAX_QUOTED_ID: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ServiceKind {
    Telegram,
    Slack,
    Discord,
    Matrix,
    Command,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    #[serde(deserialize_with = "kind")]
    pub kind: ServiceKind,
    name: Option<String>,
    url: Option<String>,
    pub token_file: Option<String>,
    pub token_command: Option<CommandLine>,
    /// The program of the kind `command`.
    pub command: Option<CommandLine>,
    #[serde(default)]
    pub allow: Vec<Id>,
    pub owner: Option<Id>,
    #[serde(default)]
    pub groups: Vec<Id>,
    pub agent: Option<String>,
    /// Without one, it has no conversations of its own.
    pub dir: Option<String>,
    #[serde(default, deserialize_with = "sandbox")]
    pub sandbox: Option<SandboxKind>,
    #[serde(default, deserialize_with = "duration")]
    pub idle: Option<Duration>,
}

/// The keys of a [`Channel`].
pub(super) const KEYS: [&str; 13] = [
    "kind",
    "name",
    "url",
    "token_file",
    "token_command",
    "command",
    "allow",
    "owner",
    "groups",
    "agent",
    "dir",
    "sandbox",
    "idle",
];

/// A service's own id for a user or a group.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected an id, in quotes")]
pub enum Id {
    Text(String),
    Number(i64),
}

/// A mistake in one is told without its value, which could hold a token.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a shell command in quotes, or a list of its words")]
pub enum CommandLine {
    Script(String),
    Words(Vec<String>),
}

impl CommandLine {
    pub fn words(&self) -> Vec<String> {
        match self {
            CommandLine::Script(script) => vec!["sh".into(), "-c".into(), script.clone()],
            CommandLine::Words(words) => words.clone(),
        }
    }
}

impl ServiceKind {
    fn usual_url(self) -> Option<&'static str> {
        match self {
            ServiceKind::Telegram => Some("https://api.telegram.org"),
            ServiceKind::Slack => Some("https://slack.com/api"),
            ServiceKind::Discord => Some("https://discord.com/api/v10"),
            ServiceKind::Matrix | ServiceKind::Command => None,
        }
    }

    /// For a user's id and for a group's: a pattern, and an example.
    fn id_forms(self) -> [(&'static str, &'static str); 2] {
        match self {
            ServiceKind::Telegram => [(r"^\d+$", "123456789"), (r"^-\d+$", "-1001234567890")],
            ServiceKind::Slack => {
                [(r"^[UW][A-Z0-9]{8,}$", "U012AB3CD"), (r"^[CG][A-Z0-9]{8,}$", "C012AB3CD")]
            }
            ServiceKind::Discord => [(r"^\d+$", "80351110224678912"); 2],
            ServiceKind::Matrix => {
                [(r"^@[^:\s]+:\S+$", "@me:example.org"), (r"^!\S+$", "!abc:example.org")]
            }
            ServiceKind::Command => [(".", "me"); 2],
        }
    }
}

impl Channel {
    pub fn name(&self) -> String {
        self.name.as_ref().map_or(self.kind.to_string(), |name| name.trim().to_lowercase())
    }

    /// As the service spells it.
    pub fn spelt(&self, id: &Id) -> String {
        match id {
            Id::Text(text) if self.kind == ServiceKind::Slack => text.trim().to_uppercase(),
            Id::Text(text) => text.trim().into(),
            Id::Number(number) => number.to_string(),
        }
    }

    pub fn has<'a>(&self, ids: impl IntoIterator<Item = &'a Id>, id: &str) -> bool {
        ids.into_iter().any(|listed| self.spelt(listed) == id)
    }

    /// `None` for the kind `command`.
    pub fn url(&self) -> Result<Option<Url>> {
        if self.kind == ServiceKind::Command {
            return Ok(None);
        }
        let written = self.url.as_deref().or(self.kind.usual_url());
        let url = Url::parse(written.context("it needs the `url` of its homeserver")?.trim());
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Some(url.context("its `url` does not begin with https:// or http://")?))
    }

    /// Finds what would keep it from working as it was meant to.
    pub fn check(&self) -> Result<()> {
        self.url()?;
        let is_program = self.kind == ServiceKind::Command;
        match (&self.token_file, &self.token_command) {
            (Some(_), Some(_)) => bail!("it has both `token_file` and `token_command`"),
            (None, None) if !is_program => bail!("it needs `token_file` or `token_command`"),
            _ => {}
        }
        let has_program = self.command.as_ref().is_some_and(|line| !line.words().is_empty());
        ensure!(has_program || !is_program, "it needs a `command`");
        ensure!(is_program || !has_program, "only the kind `command` takes a `command`");

        let [user, group] = self.kind.id_forms();
        let users = self.allow.iter().chain(&self.owner).map(|id| (id, user));
        for (id, (pattern, example)) in users.chain(self.groups.iter().map(|id| (id, group))) {
            let id = self.spelt(id);
            ensure!(
                Regex::new(pattern)?.is_match(&id),
                "`{}` is not a fixed id such as {example}; a name can change hands",
                printable(&id, MAX_QUOTED_ID)
            );
        }
        Ok(())
    }
}

/// A name becomes that of a file, and tells one channel's users from another's.
pub fn check_names(channels: &[Channel]) -> Result<()> {
    let names: Vec<String> = channels.iter().map(Channel::name).collect();
    for (index, name) in names.iter().enumerate() {
        ensure!(
            (1..=MAX_NAME_CHARS).contains(&name.len())
                && name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_'),
            "a [[chat]]'s name has 1 to {MAX_NAME_CHARS} letters, digits and dashes, unlike `{}`",
            printable(name, MAX_QUOTED_ID)
        );
        ensure!(
            !names[..index].contains(name),
            "two [[chat]] tables are named `{name}`; give one another `name`"
        );
    }
    Ok(())
}

fn kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ServiceKind, D::Error> {
    let kinds = "expected `telegram`, `slack`, `discord`, `matrix` or `command`";
    String::deserialize(deserializer)?.parse().map_err(|_| Error::custom(kinds))
}

fn sandbox<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SandboxKind>, D::Error> {
    String::deserialize(deserializer)?.parse().map(Some).map_err(Error::custom)
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    parse_duration(&String::deserialize(deserializer)?).map(Some).map_err(Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn channel(text: &str) -> Channel {
        toml::from_str(text).unwrap()
    }

    #[test]
    fn an_id_counts_however_it_is_typed() {
        let slack = channel("kind = 'Slack'\ntoken_file = 't'\nallow = [' u012ab3cd ']");
        assert!(slack.check().is_ok() && slack.has(&slack.allow, "U012AB3CD"));
        let telegram = channel("kind = 'telegram'\ntoken_file = 't'\ngroups = [-100123456789012]");
        assert!(telegram.check().is_ok() && telegram.has(&telegram.groups, "-100123456789012"));
    }

    #[test]
    fn a_name_is_no_id() {
        for (kind, line) in [
            ("telegram", "allow = ['@ann']"),
            ("slack", "owner = 'ursula'"),
            ("discord", "allow = ['*']"),
            ("matrix", "groups = ['#room:example.org']"),
        ] {
            let text = format!("kind = '{kind}'\nurl = 'http://h'\ntoken_file = 't'\n{line}");
            let refusal = channel(&text).check().unwrap_err().to_string();
            assert!(refusal.contains("is not a fixed id"), "{refusal}");
        }
    }

    #[test]
    fn each_channel_needs_a_plain_name_of_its_own() {
        let named = |name: &str| channel(&format!("kind = 'slack'\nname = '{name}'"));
        assert!(check_names(&[channel("kind = 'slack'"), named("work")]).is_ok());
        for name in ["Slack", "../x", "", "-x"] {
            assert!(check_names(&[channel("kind = 'slack'"), named(name)]).is_err(), "{name}");
        }
    }

    #[test]
    fn all_keys_are_listed() {
        let refusal = toml::from_str::<Channel>("token = 'x'").unwrap_err();
        let listed = KEYS.map(|key| format!("`{key}`")).join(", ");
        assert!(refusal.message().ends_with(&format!("one of {listed}")), "{refusal}");
    }
}
