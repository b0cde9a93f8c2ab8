//! The one check around every route: who may ask, and what a browser may do with the reply.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::{Host, Url};

use super::Gateway;
use crate::config::web::WebSettings;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; manifest-src 'self'; worker-src 'self'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types worker";
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];
const UNKNOWN_HOST: &str =
    "This address is not the page's. Name it with `agents web start --url ADDRESS`.";
const OTHER_ORIGIN: &str = "Only the page itself may ask for this. Behind a proxy, name the \
    proxy's address with `agents web start --url ADDRESS`.";

pub async fn guard(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&gateway.settings, request.headers()) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// A browser always names the origin of a WebSocket or a POST. A request with none is a script's.
fn refusal(settings: &WebSettings, headers: &HeaderMap) -> Option<&'static str> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    let asked_for =
        host.and_then(|host| Url::parse(&format!("{}://{host}", settings.scheme())).ok());
    let Some(asked_for) = asked_for else { return Some(UNKNOWN_HOST) };
    let public = settings.url.as_deref().and_then(|url| Url::parse(url).ok());
    // Anybody can make a name of their own lead to this machine.
    let is_direct = !matches!(asked_for.host(), Some(Host::Domain(name)) if name != "localhost");
    if !is_direct && public.is_none_or(|public| public.host() != asked_for.host()) {
        return Some(UNKNOWN_HOST);
    }
    let direct = is_direct.then(|| asked_for.origin().ascii_serialization());
    let is_ours = |origin: &HeaderValue| direct.iter().chain(&settings.url).any(|it| it == origin);
    (!headers.get_all(header::ORIGIN).iter().all(is_ours)).then_some(OTHER_ORIGIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(host: &str, origin: Option<&str>) -> Option<&'static str> {
        let url = Some("https://box.example".into());
        let mut headers = HeaderMap::new();
        headers.insert(header::HOST, host.parse().unwrap());
        if let Some(origin) = origin {
            headers.insert(header::ORIGIN, origin.parse().unwrap());
        }
        refusal(&WebSettings { url, ..WebSettings::default() }, &headers)
    }

    #[test]
    fn only_addresses_and_the_configured_name_are_hosts() {
        for host in ["127.0.0.1:1", "[::1]:1", "10.0.0.7", "LOCALHOST:9", "box.example:443"] {
            assert_eq!(verdict(host, None), None, "{host}");
        }
        for host in ["", "evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "a b"]
        {
            assert_eq!(verdict(host, None), Some(UNKNOWN_HOST), "{host}");
        }
        assert_eq!(refusal(&WebSettings::default(), &HeaderMap::new()), Some(UNKNOWN_HOST));
    }

    #[test]
    fn an_origin_must_be_ours_to_the_letter() {
        for (host, origin, is_ours) in [
            ("127.0.0.1:8460", "http://127.0.0.1:8460", true),
            ("127.0.0.1:8460", "https://box.example", true),
            ("box.example", "https://box.example", true),
            ("127.0.0.1:8460", "http://127.0.0.1:3000", false),
            ("127.0.0.1:8460", "http://localhost:8460", false),
            ("127.0.0.1:8460", "https://127.0.0.1:8460", false),
            ("127.0.0.1:8460", "null", false),
            ("127.0.0.1:8460", "", false),
            ("box.example", "http://box.example", false),
            ("box.example", "https://box.example:8443", false),
        ] {
            let expected = (!is_ours).then_some(OTHER_ORIGIN);
            assert_eq!(verdict(host, Some(origin)), expected, "{origin} at {host}");
        }
    }
}
