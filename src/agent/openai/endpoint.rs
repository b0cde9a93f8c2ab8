//! Where a request goes, whom it trusts, and when it is tried again.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use ureq::Body;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};
use url::Url;

use super::{complaint, variable};
use crate::base::http::{self, header, retry_after};

const DEFAULT_BASE_URL: &str = "https://api.openai.com/v1";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 4;
/// The wait after the first attempt, unless the endpoint names one. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// Up to this share of that wait is left out, so that turns which failed together part ways.
const JITTER: f64 = 0.25;
/// A longer `Retry-After` fails the turn.
const MAX_WAIT: Duration = Duration::from_secs(120);
/// The code of a 429 that only paying ends.
const OUT_OF_CREDIT: &str = "insufficient_quota";

pub struct Endpoint {
    client: ureq::Agent,
    url: Url,
    headers: HeaderMap,
    idle_timeout: Duration,
}

/// An attempt that has failed.
struct Failure {
    error: anyhow::Error,
    may_pass: bool,
    /// How long the endpoint has asked us to wait.
    wait: Option<Duration>,
}

impl Endpoint {
    pub fn from_environment(idle_timeout: Duration) -> Result<Endpoint> {
        let url = completions_url(&variable("OPENAI_BASE_URL").unwrap_or(DEFAULT_BASE_URL.into()))?;
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .tls_config(http::tls_for(&url)?)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(idle_timeout))
            .timeout_per_write(Some(idle_timeout))
            .build();
        Ok(Endpoint { client: config.into(), url, headers: headers()?, idle_timeout })
    }

    /// Posts the body, and again after a failure that may pass.
    pub fn post(&self, body: &str) -> Result<Body> {
        let mut attempt = 1;
        let mut usual_wait = FIRST_WAIT;
        loop {
            let failure = match self.attempt(body) {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            let wait = failure.wait.unwrap_or(usual_wait.mul_f64(1.0 - JITTER * fastrand::f64()));
            if !failure.may_pass || attempt == ATTEMPTS || wait > MAX_WAIT {
                return Err(failure.error);
            }
            std::thread::sleep(wait);
            attempt += 1;
            usual_wait *= 2;
        }
    }

    fn attempt(&self, body: &str) -> Result<Body, Failure> {
        let mut request = self.client.post(self.url.as_str());
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        match request.send(body) {
            Ok(response) if response.status().is_success() => Ok(response.into_body()),
            Ok(response) => Err(refusal(response)),
            Err(error) => Err(self.unreachable(error)),
        }
    }

    fn unreachable(&self, error: ureq::Error) -> Failure {
        use ureq::Error::{ConnectionFailed, HostNotFound, Io, RedirectFailed, Timeout};
        let host = self.url.host_str().unwrap_or_default();
        let (problem, may_pass) = match &error {
            // This is how rustls reports a handshake that it refuses.
            Io(cause) if cause.kind() == ErrorKind::InvalidData => {
                let advice = "if it has an authority of its own, name that in SSL_CERT_FILE";
                (format!("cannot make a secure connection to {host}: {cause}; {advice}"), false)
            }
            Timeout(ureq::Timeout::PerRead) => {
                (super::body::Error::Stalled(self.idle_timeout).to_string(), true)
            }
            RedirectFailed => {
                (format!("{host} redirects the request; set OPENAI_BASE_URL to its target"), false)
            }
            _ => {
                let advice = "OPENAI_BASE_URL sets it, and the default is OpenAI's";
                let may_pass =
                    matches!(error, Io(_) | Timeout(_) | HostNotFound | ConnectionFailed);
                (format!("cannot reach the endpoint at {host}: {error}; {advice}"), may_pass)
            }
        };
        Failure { error: anyhow!(problem), may_pass, wait: None }
    }
}

/// The base's query, such as Azure's `?api-version=`, stays at the end.
fn completions_url(base: &str) -> Result<Url> {
    let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    // The value is not quoted, as it may hold a password.
    let mut url =
        url.context("OPENAI_BASE_URL is not a URL that begins with http:// or https://")?;
    url.set_path(&format!("{}/chat/completions", url.path().trim_end_matches('/')));
    url.set_fragment(None);
    Ok(url)
}

fn headers() -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert("content-type", HeaderValue::from_static("application/json"));
    let mut set = |source: &str, name: &str, value: &str| {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, value) = header.with_context(|| format!("{source} does not fit in a header"))?;
        headers.insert(name, value);
        anyhow::Ok(())
    };
    for (source, name, prefix) in [
        ("OPENAI_API_KEY", "authorization", "Bearer "),
        ("OPENAI_ORG_ID", "openai-organization", ""),
        ("OPENAI_PROJECT_ID", "openai-project", ""),
    ] {
        if let Some(value) = variable(source) {
            set(source, name, &format!("{prefix}{value}"))?;
        }
    }
    for (name, value) in custom_headers() {
        set("a line of OPENAI_CUSTOM_HEADERS", &name, &value)?;
    }
    Ok(headers)
}

/// The variable has one `Name: value` on each line.
fn custom_headers() -> Vec<(String, String)> {
    let lines = variable("OPENAI_CUSTOM_HEADERS").unwrap_or_default();
    let pairs = lines.lines().filter_map(|line| line.split_once(':'));
    pairs.map(|(name, value)| (name.trim().into(), value.trim().into())).collect()
}

/// What we send that no message may show.
pub fn secrets() -> impl Iterator<Item = String> {
    let values = custom_headers().into_iter().map(|(_, value)| value.replace("Bearer ", ""));
    variable("OPENAI_API_KEY").into_iter().chain(values)
}

fn refusal(mut response: Response<Body>) -> Failure {
    let status = response.status();
    let wait = retry_after(response.headers());
    let body = response.body_mut().read_to_vec().unwrap_or_default();
    let json: Value =
        serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
    let is_out_of_credit = ["code", "type"].iter().any(|key| json["error"][key] == OUT_OF_CREDIT);
    let may_pass = match header(response.headers(), "x-should-retry") {
        Some("true") => true,
        Some("false") => false,
        _ => {
            (matches!(status.as_u16(), 408 | 409 | 429) || status.is_server_error())
                && !is_out_of_credit
        }
    };
    let advice = match wait {
        Some(wait) => format!("; it asks to wait {} s", wait.as_secs()),
        None if status == StatusCode::UNAUTHORIZED => "; check OPENAI_API_KEY".into(),
        None => String::new(),
    };
    let error = anyhow!("the endpoint answered {status}: {}{advice}", complaint(&json).trim());
    Failure { error, may_pass, wait }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_goes_before_the_query() {
        for (base, whole) in [
            ("http://h", "http://h/chat/completions"),
            ("HTTPS://h/v1//", "https://h/v1/chat/completions"),
            ("https://h/a%20b/?api-version=1#x", "https://h/a%20b/chat/completions?api-version=1"),
        ] {
            assert_eq!(completions_url(base).unwrap().as_str(), whole);
        }
        for base in ["localhost:8080/v1", "api.example/v1", "ftp://h"] {
            assert!(completions_url(base).is_err(), "{base}");
        }
    }
}
