//! Which hosts a sandbox may reach.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

/// Where the usual package managers download from.
const REGISTRIES: &str = "\
    *.npmjs.org *.yarnpkg.com pypi.org *.pythonhosted.org crates.io *.crates.io *.rust-lang.org *.golang.org rubygems.org \
    *.rubygems.org *.maven.org *.maven.apache.org *.gradle.org *.nuget.org *.anaconda.org *.debian.org";

/// Holds a session's entries, one a line. It lies outside of what the sandbox sees.
pub fn allowed_file(session_dir: &Path) -> PathBuf {
    session_dir.join("allowed")
}

/// A host in lower case, and its port if it has one.
pub(super) fn split(target: &str) -> Option<(String, Option<u16>)> {
    let (host, port) = match target.rsplit_once(':').filter(|_| !target.ends_with(']')) {
        Some((host, port)) => (host, Some(port.parse().ok()?)),
        None => (target, None),
    };
    let literal = host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
        .filter(|inside| inside.parse::<IpAddr>().is_ok());
    let is_name = |name: &&str| {
        (1..=253).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    };
    Some((literal.or(Some(host).filter(is_name))?.trim_end_matches('.').to_lowercase(), port))
}

/// Whether it reads as `host[:port]`.
pub fn is_target(text: &str) -> bool {
    split(text).is_some()
}

/// The `host:port` of an HTTP URL.
pub fn host_of(url: &str) -> Option<String> {
    let (scheme, rest) =
        url.split_once("://").filter(|(scheme, _)| ["http", "https"].contains(scheme))?;
    let authority = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    Some(if split(authority)?.1.is_some() {
        authority.into()
    } else {
        format!("{authority}:{}", if scheme == "http" { 80 } else { 443 })
    })
}

pub(super) fn permits(entries: &str, host: &str, port: u16) -> bool {
    let matches = |entry: &str| {
        let Some((name, only)) = split(entry.trim_start_matches('*')) else { return false };
        only.is_none_or(|only| only == port)
            && if entry.starts_with("*.") { host.ends_with(&name) } else { host == name }
    };
    entries.split_whitespace().any(matches)
        || ([80, 443].contains(&port) && REGISTRIES.split_whitespace().any(matches))
}
