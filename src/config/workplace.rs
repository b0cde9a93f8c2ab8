//! The settings for sandboxes and worktrees. They come from the user's config alone, never from a project.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub default: SandboxKind,
    pub network: Network,
    #[serde(deserialize_with = "hosts")]
    pub allow: Vec<String>,
    pub variables: Vec<String>,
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
    #[serde(deserialize_with = "super::globs")]
    pub copy: Vec<globset::Glob>,
    /// A shell command.
    pub setup: String,
}

fn hosts<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let hosts = Vec::<String>::deserialize(deserializer)?;
    match hosts
        .iter()
        .find(|host| host.contains(['/', ' ']) || host.trim_start_matches("*.").contains('*'))
    {
        Some(host) => Err(serde::de::Error::custom(format!(
            "expected host, host:port or *.domain, not `{host}`"
        ))),
        None => Ok(hosts),
    }
}
