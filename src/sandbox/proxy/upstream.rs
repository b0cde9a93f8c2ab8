//! The user's own proxy, through which ours goes on.

use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use url::Url;

use super::request::{Kind, Request};
use crate::base::Environment;
use crate::sandbox::allow::Target;

const HTTP_PORT: u16 = 80;

/// What the usual variables say.
#[derive(Default)]
pub struct Upstream {
    for_https: Option<Proxy>,
    for_http: Option<Proxy>,
    /// The entries of `NO_PROXY`.
    exceptions: Vec<String>,
    /// A variable that names a proxy which we cannot use.
    pub unusable: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Proxy {
    pub target: Target,
    /// A whole header line, or nothing.
    authorization: String,
}

impl Upstream {
    pub fn of(env: &Environment) -> Upstream {
        let variable = |name: &str| {
            let spellings = [name.to_lowercase(), name.into()];
            spellings.into_iter().find_map(|name| {
                let value = env.get(&name).filter(|value| !value.is_empty())?;
                Some((name, value))
            })
        };
        let mut unusable = None;
        let [for_http, for_https] = ["HTTP_PROXY", "HTTPS_PROXY"].map(|name| {
            let (name, url) = variable(name).or_else(|| variable("ALL_PROXY"))?;
            let proxy = Proxy::parse(url);
            if proxy.is_none() {
                unusable = Some(name);
            }
            proxy
        });
        let listed = variable("NO_PROXY").map_or("", |(_, list)| list).split([',', ' ']);
        let exceptions = listed.filter(|entry| !entry.is_empty()).map(str::to_lowercase).collect();
        Upstream { for_https, for_http, exceptions, unusable }
    }

    /// `None` if the request goes straight to its target.
    pub fn proxy_for(&self, request: &Request) -> Option<&Proxy> {
        let target = &request.target;
        if self.exceptions.iter().any(|entry| is_excepted(target, entry)) {
            return None;
        }
        // Some clients ask for a tunnel for plain HTTP too.
        let is_plain = request.kind != Kind::Tunnel || target.port == HTTP_PORT;
        if is_plain { self.for_http.as_ref() } else { self.for_https.as_ref() }
    }
}

impl Proxy {
    fn parse(text: &str) -> Option<Proxy> {
        let text = if text.contains("://") { text } else { &format!("http://{text}") };
        let url = Url::parse(text).ok().filter(|url| url.scheme() == "http")?;
        let mut authorization = String::new();
        if !url.username().is_empty() {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let encoded = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login)));
            authorization = format!("Proxy-Authorization: Basic {encoded}\r\n");
        }
        Some(Proxy { target: Target::of_url(text)?, authorization })
    }

    /// The head that this proxy is to get. It names only the target that was checked.
    pub fn head_for(&self, request: &Request) -> Vec<u8> {
        let target = &request.target;
        let authorization = &self.authorization;
        let Kind::Plain { head } = &request.kind else {
            return format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{authorization}\r\n")
                .into();
        };
        let (method, rest) = head.split_at(memchr::memchr(b'/', head).unwrap_or_default());
        let headers = rest.strip_suffix(b"\r\n").unwrap_or(rest);
        let origin = format!("http://{target}");
        [method, origin.as_bytes(), headers, authorization.as_bytes(), b"\r\n"].concat()
    }
}

/// An entry is `*`, a range of addresses, or a host or domain with an optional port.
fn is_excepted(target: &Target, entry: &str) -> bool {
    if let (Some(address), Some((network, bits))) = (target.address(), entry.split_once('/')) {
        return network
            .parse()
            .ok()
            .zip(bits.parse().ok())
            .is_some_and(|(network, bits)| is_in_range(address, network, bits));
    }
    let entry = entry.trim_start_matches("*.").trim_start_matches('.');
    let matches = |own: &String| own == entry || own.ends_with(&format!(".{entry}"));
    entry == "*" || [target.host.to_string(), target.to_string()].iter().any(matches)
}

fn is_in_range(address: IpAddr, network: IpAddr, bits: u32) -> bool {
    let common_bits = match (address, network) {
        (IpAddr::V4(one), IpAddr::V4(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        (IpAddr::V6(one), IpAddr::V6(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        _ => return false,
    };
    common_bits >= bits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upstream(pairs: &[&str]) -> Upstream {
        Upstream::of(&Environment::from_pairs(pairs.iter().map(|pair| Vec::from(*pair)).collect()))
    }

    /// The proxy that a request goes to, and what that gets.
    fn route(upstream: &Upstream, line: &str) -> Option<(String, String)> {
        let text = format!("{line} HTTP/1.1\r\nProxy-Authorization: theirs\r\n\r\n");
        let request = Request::read(text.as_bytes()).unwrap();
        let proxy = upstream.proxy_for(&request)?;
        Some((proxy.target.to_string(), String::from_utf8(proxy.head_for(&request)).unwrap()))
    }

    #[test]
    fn each_kind_of_request_goes_to_its_proxy_with_the_users_login() {
        let both = upstream(&["https_proxy=one.example:1", "ALL_PROXY=http://a:%40@two.example/"]);
        let (proxy, head) = route(&both, "CONNECT a.example:443").unwrap();
        assert_eq!(proxy, "one.example:1");
        assert_eq!(head, "CONNECT a.example:443 HTTP/1.1\r\nHost: a.example:443\r\n\r\n");
        let (proxy, head) = route(&both, "GET http://a.example/b?c").unwrap();
        assert_eq!(proxy, "two.example:80");
        assert_eq!(
            head,
            "GET http://a.example:80/b?c HTTP/1.1\r\nConnection: close\r\n\
             Proxy-Authorization: Basic YTpA\r\n\r\n"
        );
        assert_eq!(route(&upstream(&["HTTPS_PROXY=one.example"]), "GET http://a.example/"), None);
    }

    #[test]
    fn the_exceptions_go_straight() {
        let listed = "NO_PROXY=.corp.example, A.example:8443,192.0.2.0/25,2001:db8::/32";
        let upstream = upstream(&["HTTPS_PROXY=proxy.example", listed]);
        let is_straight = |target: &str| route(&upstream, &format!("CONNECT {target}")).is_none();
        for target in ["corp.example:1", "a.corp.example:1", "a.example:8443", "192.0.2.127:1"] {
            assert!(is_straight(target), "{target}");
        }
        assert!(is_straight("[2001:db8::1]:1"));
        for target in ["xcorp.example:1", "a.example:443", "192.0.2.128:1"] {
            assert!(!is_straight(target), "{target}");
        }
    }

    #[test]
    fn a_proxy_of_another_kind_is_named() {
        assert_eq!(upstream(&["all_proxy=socks5://a.example:1"]).unusable.unwrap(), "all_proxy");
        assert_eq!(upstream(&["HTTPS_PROXY="]).unusable, None);
    }
}
