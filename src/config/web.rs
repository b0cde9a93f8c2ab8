//! How the web gateway is reached: the flags of `agents web start`, checked.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::base::text::printable;

pub const DEFAULT_PORT: u16 = 8460;
const MAX_QUOTED: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WebSettings {
    pub listen: SocketAddr,
    /// The public address, as a browser writes it in `Origin`.
    pub url: Option<String>,
    pub tls: Option<Tls>,
    pub tunnel: Option<Tunnel>,
    pub allows_http: bool,
}

/// Two PEM files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tunnel {
    /// As `ssh` takes it.
    pub destination: String,
    /// On that machine's loopback. `None` for the one that we listen on.
    pub port: Option<u16>,
}

impl Default for WebSettings {
    fn default() -> WebSettings {
        let listen = (Ipv4Addr::LOCALHOST, DEFAULT_PORT).into();
        WebSettings { listen, url: None, tls: None, tunnel: None, allows_http: false }
    }
}

impl WebSettings {
    /// Reads `ADDRESS:PORT`, or either of the two.
    pub fn parse_listen(text: &str) -> Result<SocketAddr> {
        let written = text.trim().to_lowercase().replacen("localhost", "127.0.0.1", 1);
        let only_port = || Some((Ipv4Addr::LOCALHOST, written.parse().ok()?).into());
        let only_address = || {
            let address: IpAddr = written.trim_matches(['[', ']']).parse().ok()?;
            Some((address, DEFAULT_PORT).into())
        };
        written.parse().ok().or_else(only_port).or_else(only_address).with_context(|| {
            let text = printable(text, MAX_QUOTED);
            format!("`{text}` is no address to listen on; give one like 127.0.0.1:{DEFAULT_PORT}")
        })
    }

    /// Gives the address as an origin.
    pub fn parse_url(text: &str) -> Result<String> {
        let shown = printable(text, MAX_QUOTED);
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.with_context(|| format!("`{shown}` is no address like https://example.com"))?;
        let origin = url.origin().ascii_serialization();
        ensure!(
            url.as_str() == format!("{origin}/"),
            "`{shown}` has more than a host and a port; the page needs an address of its own"
        );
        Ok(origin)
    }

    /// Refuses what would send secrets over a network in the clear, unless the user accepts that.
    pub fn check(&self) -> Result<()> {
        if let Some(Tunnel { destination, port }) = &self.tunnel {
            let is_odd = |c: char| c.is_control() || c.is_whitespace();
            if destination.is_empty()
                || destination.starts_with('-')
                || destination.contains(is_odd)
            {
                bail!("`{}` is not an SSH destination", printable(destination, MAX_QUOTED));
            }
            ensure!(*port != Some(0), "the tunnel needs a port other than 0");
        }
        if self.allows_http {
            return Ok(());
        }
        ensure!(
            self.listen.ip().is_loopback() || self.tls.is_some(),
            "{} is beyond loopback, where others can read plain HTTP; give --cert and --key, or \
             accept that with --allow-http",
            self.listen
        );
        match &self.url {
            Some(url) if url.starts_with("http:") && !is_loopback(url) => bail!(
                "others can read what goes to {url}; give an https:// address, or accept that with \
                 --allow-http"
            ),
            _ => Ok(()),
        }
    }

    /// That of our own listener. A proxy in front of it may have another.
    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    /// Where this machine reaches the listener.
    pub fn local_address(&self) -> SocketAddr {
        let address = match self.listen.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            address => address,
        };
        SocketAddr::new(address, self.listen.port())
    }
}

/// Whether only the machine itself can open this address.
pub fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_may_lack_its_port_or_be_only_that() {
        for (text, expected) in [
            ("9000", "127.0.0.1:9000"),
            (" LocalHost:9000", "127.0.0.1:9000"),
            ("0.0.0.0", "0.0.0.0:8460"),
            ("::1", "[::1]:8460"),
            ("[::]:1", "[::]:1"),
        ] {
            assert_eq!(WebSettings::parse_listen(text).unwrap().to_string(), expected);
        }
        for text in ["", "example.com:80", "99999", "1.2.3.4:"] {
            assert!(WebSettings::parse_listen(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_public_address_is_an_origin_and_no_more() {
        let parse = |text| WebSettings::parse_url(text).ok();
        assert_eq!(parse("HTTPS://Box.Example:443/").as_deref(), Some("https://box.example"));
        assert_eq!(parse("http://[::1]:81").as_deref(), Some("http://[::1]:81"));
        for text in
            ["box", "javascript:1", "https://a/b", "https://u@a", "https://a?b", "https://a#"]
        {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn plain_http_leaves_the_machine_only_with_consent() {
        let tls = Some(Tls { cert: "c".into(), key: "k".into() });
        for (listen, url, tls, is_safe) in [
            ("127.0.0.1", None, None, true),
            ("127.0.0.1", Some("https://box"), None, true),
            ("127.0.0.1", Some("http://localhost:1"), None, true),
            ("127.0.0.1", Some("http://localhost.example"), None, false),
            ("0.0.0.0", None, None, false),
            ("0.0.0.0", Some("https://box"), None, false),
            ("0.0.0.0", None, tls.clone(), true),
            ("0.0.0.0", Some("http://box"), tls, false),
        ] {
            let listen = WebSettings::parse_listen(listen).unwrap();
            let url = url.map(String::from);
            let settings = WebSettings { listen, url, tls, ..WebSettings::default() };
            assert_eq!(settings.check().is_ok(), is_safe, "{settings:?}");
            assert!(WebSettings { allows_http: true, ..settings }.check().is_ok());
        }
    }
}
