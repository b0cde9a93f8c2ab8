//! The settings for sandboxes and worktrees. They come from the user's config alone, never from a
//! project.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::text::printable;

const MAX_WORD_SHOWN: usize = 64;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub default: SandboxKind,
    pub network: Network,
    #[serde(deserialize_with = "hosts")]
    pub allow: Vec<String>,
    /// More variables to pass in. A name that ends in `_` stands for all that begin so.
    pub variables: Vec<String>,
    /// Mounts the agent's real folders, in place of copies in a private home.
    pub share_home: bool,
    pub mount: Vec<ExtraMount>,
    pub image: Image,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxKind {
    #[default]
    None,
    Podman,
    Bwrap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    Open,
    #[default]
    Allowlist,
    None,
}

/// A word that names no [`SandboxKind`] or no [`Network`].
#[derive(Debug, thiserror::Error)]
#[error("unknown {setting} `{word}`; expected one of {choices}")]
pub struct UnknownChoice {
    setting: &'static str,
    word: String,
    choices: String,
}

/// Finds the choice that is shown as `word`, in any letter case.
fn parse_choice<T: Copy + fmt::Display>(
    setting: &'static str,
    choices: &[T],
    word: &str,
) -> Result<T, UnknownChoice> {
    let found = choices.iter().find(|choice| choice.to_string().eq_ignore_ascii_case(word));
    found.copied().ok_or_else(|| {
        let names: Vec<String> = choices.iter().map(|choice| format!("`{choice}`")).collect();
        UnknownChoice { setting, word: printable(word, MAX_WORD_SHOWN), choices: names.join(", ") }
    })
}

impl fmt::Display for SandboxKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            SandboxKind::None => "none",
            SandboxKind::Podman => "podman",
            SandboxKind::Bwrap => "bwrap",
        })
    }
}

impl FromStr for SandboxKind {
    type Err = UnknownChoice;

    fn from_str(word: &str) -> Result<SandboxKind, UnknownChoice> {
        parse_choice("sandbox", &[SandboxKind::None, SandboxKind::Podman, SandboxKind::Bwrap], word)
    }
}

impl fmt::Display for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Network::Open => "open",
            Network::Allowlist => "allowlist",
            Network::None => "none",
        })
    }
}

impl FromStr for Network {
    type Err = UnknownChoice;

    fn from_str(word: &str) -> Result<Network, UnknownChoice> {
        parse_choice("network", &[Network::Open, Network::Allowlist, Network::None], word)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtraMount {
    pub path: String,
    #[serde(default)]
    pub writable: bool,
    /// Only for projects in this folder.
    #[serde(default)]
    pub project: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    /// A ready image. Then none is built.
    pub name: String,
    pub base: String,
    pub packages: Vec<String>,
}

impl Default for Image {
    fn default() -> Image {
        Image { name: String::new(), base: "debian:bookworm-slim".into(), packages: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Worktree {
    /// Ignored files, such as `.env`, to copy into a new worktree.
    #[serde(deserialize_with = "super::globs")]
    pub copy: Vec<globset::Glob>,
    /// A shell command that runs in a new worktree, before the agent.
    pub setup: String,
}

fn hosts<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let hosts = Vec::<String>::deserialize(deserializer)?;
    let is_malformed =
        |host: &&String| host.contains(['/', ' ']) || host.trim_start_matches("*.").contains('*');
    if let Some(host) = hosts.iter().find(is_malformed) {
        let message = format!("expected host, host:port or *.domain, not `{host}`");
        return Err(serde::de::Error::custom(message));
    }
    Ok(hosts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_is_shown_as_it_is_stored_and_parsed_in_any_case() {
        for kind in [SandboxKind::None, SandboxKind::Podman, SandboxKind::Bwrap] {
            assert_eq!(serde_json::to_value(kind).unwrap(), kind.to_string());
            assert_eq!(kind.to_string().to_uppercase().parse::<SandboxKind>().unwrap(), kind);
        }
        for network in [Network::Open, Network::Allowlist, Network::None] {
            assert_eq!(serde_json::to_value(network).unwrap(), network.to_string());
            assert_eq!(network.to_string().to_uppercase().parse::<Network>().unwrap(), network);
        }
    }

    #[test]
    fn an_unknown_choice_names_the_known_ones() {
        assert_eq!(
            "docker".parse::<SandboxKind>().unwrap_err().to_string(),
            "unknown sandbox `docker`; expected one of `none`, `podman`, `bwrap`"
        );
    }
}
