//! Which hosts a sandbox may reach.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use url::{Host, Url};

/// Where the usual package managers download from.
const REGISTRIES: &str = "\
    *.npmjs.org *.yarnpkg.com pypi.org *.pythonhosted.org crates.io *.crates.io *.rust-lang.org \
    *.golang.org rubygems.org *.rubygems.org *.maven.org *.maven.apache.org *.gradle.org \
    *.nuget.org *.anaconda.org *.debian.org";
const REGISTRY_PORTS: [u16; 2] = [80, 443];
const MAX_NAME_BYTES: usize = 253;

/// Holds the hosts that the user has allowed for a session, one a line. The sandbox cannot see it.
pub fn allowed_file(session_dir: &Path) -> PathBuf {
    session_dir.join("allowed")
}

/// Whether it reads as `host[:port]`.
pub fn is_target(text: &str) -> bool {
    split(text).is_some()
}

/// The `host:port` of an HTTP URL.
pub fn host_of(url: &str) -> Option<String> {
    Target::of_url(url).map(|target| target.to_string())
}

/// Where a connection is to go. The same value is checked against the list and connected to.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    /// From `host:port`.
    pub fn parse(text: &str) -> Option<Target> {
        let (host, port) = split(text)?;
        Some(Target { host, port: port? })
    }

    pub fn of_url(url: &str) -> Option<Target> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        Some(Target { host: parse_host(url.host_str()?)?, port: url.port_or_known_default()? })
    }

    /// `None` for a name.
    pub fn address(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }

    /// `entries` are `host`, `host:port` or `*.domain`, with white space between them.
    pub fn is_allowed(&self, entries: &str) -> bool {
        let is_among = |entries: &str| entries.split_whitespace().any(|entry| self.matches(entry));
        is_among(entries) || (REGISTRY_PORTS.contains(&self.port) && is_among(REGISTRIES))
    }

    fn matches(&self, entry: &str) -> bool {
        let wildcard = entry.strip_prefix("*.");
        let Some((host, port)) = split(wildcard.unwrap_or(entry)) else { return false };
        let host_matches = match (wildcard, &self.host) {
            (None, own) => *own == host,
            (Some(_), Host::Domain(name)) => name.ends_with(&format!(".{host}")),
            (Some(_), _) => false,
        };
        host_matches && port.is_none_or(|port| port == self.port)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

/// Reads `host[:port]`.
fn split(text: &str) -> Option<(Host, Option<u16>)> {
    match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => Some((parse_host(host)?, Some(port.parse().ok()?))),
        None => Some((parse_host(text)?, None)),
    }
}

/// A sandbox chooses the hosts that the user is asked to allow. So a host must read as what it is:
/// no escapes, no look-alike letters, and no address that is spelled like a name.
fn parse_host(text: &str) -> Option<Host> {
    let text = text.trim_end_matches('.');
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let host = Host::parse(text).ok()?;
    let reads_true = match &host {
        Host::Domain(_) => text.len() <= MAX_NAME_BYTES && text.chars().all(is_plain),
        Host::Ipv4(address) => address.to_string() == text,
        Host::Ipv6(_) => true,
    };
    reads_true.then_some(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(entries: &str, target: &str) -> bool {
        Target::parse(target).unwrap().is_allowed(entries)
    }

    #[test]
    fn an_entry_allows_its_host_on_its_port_or_on_any() {
        let entries = "api.example:443\nGit.Example\n[2001:db8:0::1]:80";
        assert!(allows(entries, "API.example.:443"));
        assert!(allows(entries, "git.example:22"));
        assert!(allows(entries, "[2001:db8::1]:80"));
        assert!(!allows(entries, "api.example:22"));
        assert!(!allows(entries, "sub.api.example:443"));
        assert!(!allows(entries, "api.example.test:443"));
    }

    #[test]
    fn a_wildcard_allows_only_names_below_its_domain() {
        assert!(allows("*.corp.example:443", "a.b.corp.example:443"));
        assert!(!allows("*.corp.example:443", "a.corp.example:80"));
        assert!(!allows("*.corp.example", "corp.example:443"));
        assert!(!allows("*.corp.example", "evilcorp.example:443"));
        assert!(!allows("*.2.1", "192.0.2.1:443"));
        assert!(!allows("* *. *..", "any.example:443"));
    }

    #[test]
    fn registries_are_allowed_on_the_ports_of_the_web() {
        assert!(allows("", "registry.npmjs.org:443"));
        assert!(allows("", "deb.debian.org:80"));
        assert!(!allows("", "crates.io:22"));
    }

    #[test]
    fn a_target_must_read_as_what_it_is() {
        for text in ["a.example", "my_host:1", "192.0.2.1:80", "[2001:db8::1]"] {
            assert!(is_target(text), "{text}");
        }
        let long = "a.".repeat(200);
        for text in ["", ".", "a:", "a:65536", "a b", "a\nb", "*.a", "a/b", "me@a", "::1", &long] {
            assert!(!is_target(text), "{text}");
        }
        for disguised in ["ex%61mple", "\u{435}xample", "3221225985", "0xc0.0.2.1"] {
            assert!(!is_target(disguised), "{disguised}");
        }
    }

    #[test]
    fn a_url_gives_its_host_and_port() {
        assert_eq!(host_of("https://API.example/v1?a=b:1").unwrap(), "api.example:443");
        assert_eq!(host_of("http://a.example:pw@b.example:81").unwrap(), "b.example:81");
        assert_eq!(host_of("http://a.example#@b.example").unwrap(), "a.example:80");
        assert_eq!(host_of("http://[2001:db8::1]/").unwrap(), "[2001:db8::1]:80");
        assert_eq!(host_of("http://*.example/"), None);
        assert_eq!(host_of("postgres://db.example:5432"), None);
    }
}
