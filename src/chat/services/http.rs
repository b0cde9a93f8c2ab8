//! Calls a service's HTTP API, within the limits that it names and those that it is known to have.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;
use ureq::http::{HeaderMap, Method, StatusCode};
use url::Url;

use super::MAX_WAIT_SECONDS;
use crate::base::http::{header, retry_after, tls_for};
use crate::base::{clock, tasks};
use crate::chat::service::{Fault, Result};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// Longer than any long poll.
const CALL_LIMIT: Duration = Duration::from_secs(70);
const MAX_BODY: u64 = 64 << 20;
/// After a 429 that names no time.
const USUAL_WAIT: Duration = Duration::from_secs(5);
/// The route whose hold is on every other too.
const ALL_ROUTES: &str = "";

pub struct Http {
    client: ureq::Agent,
    base: Url,
    /// The process before this one may have made a call just before.
    began: Instant,
    /// For each route, when it may be called again.
    holds: RefCell<HashMap<String, Instant>>,
}

#[derive(Clone)]
pub struct Request {
    method: Method,
    url: Url,
    authorization: Option<String>,
    body: Option<Value>,
    /// The calls that share a rate limit.
    route: String,
    pace: Duration,
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Null if it has none.
    pub json: Value,
}

impl Http {
    pub fn new(base: &str) -> anyhow::Result<Http> {
        let base = Url::parse(base)?;
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            // A token must not follow one.
            .max_redirects(0)
            // Discord asks for this form.
            .user_agent(format!("DiscordBot ({}, {})", env!("CARGO_PKG_NAME"), crate::VERSION))
            .tls_config(tls_for(&base)?)
            .timeout_connect(Some(CONNECT_LIMIT))
            .timeout_global(Some(CALL_LIMIT))
            .build();
        Ok(Http { client: config.into(), base, began: Instant::now(), holds: RefCell::default() })
    }

    /// Each of `path` stays one part of it, whatever it holds.
    pub fn request(&self, method: Method, path: &[&str]) -> Request {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let route = format!("{method} {}", url.path());
        Request { method, url, authorization: None, body: None, route, pace: Duration::ZERO }
    }

    /// Waits out each 429. Any other answer but a server's error is the caller's to judge.
    pub async fn call(&self, request: Request) -> Result<Response> {
        let host = self.base.host_str().unwrap_or_default();
        tokio::time::sleep_until(self.began + request.pace).await;
        loop {
            while let Some(until) = self.hold_on(&request.route) {
                tokio::time::sleep_until(until).await;
            }
            self.hold(&request.route, request.pace);
            let response = self.attempt(&request).await;
            self.hold(&request.route, request.pace);
            let response = response
                .map_err(|error| Fault::Passing(format!("cannot reach {host}: {error}")))?;
            if let Some(wait) = response.wait() {
                let is_global = response.json["global"] == true;
                self.hold(if is_global { ALL_ROUTES } else { &request.route }, wait);
            }
            match response.status {
                StatusCode::TOO_MANY_REQUESTS => {}
                status if status.is_server_error() || status.is_redirection() => {
                    return Err(Fault::Passing(format!("{host} answered {status}")));
                }
                _ => return Ok(response),
            }
        }
    }

    fn hold_on(&self, route: &str) -> Option<Instant> {
        let mut holds = self.holds.borrow_mut();
        holds.retain(|_, until| *until > Instant::now());
        holds.get(route).max(holds.get(ALL_ROUTES)).copied()
    }

    fn hold(&self, route: &str, time: Duration) {
        let until = Instant::now() + time;
        self.holds
            .borrow_mut()
            .entry(route.into())
            .and_modify(|held| *held = until.max(*held))
            .or_insert(until);
    }

    async fn attempt(&self, request: &Request) -> anyhow::Result<Response> {
        let mut head =
            ureq::http::Request::builder().method(&request.method).uri(request.url.as_str());
        if let Some(authorization) = &request.authorization {
            head = head.header("authorization", authorization);
        }
        let body = request.body.as_ref().map(Value::to_string);
        let client = self.client.clone();
        tasks::on_thread(move || {
            let (parts, mut body) = match body {
                Some(body) => client.run(
                    head.header("content-type", "application/json; charset=utf-8").body(body)?,
                ),
                None => client.run(head.body(())?),
            }?
            .into_parts();
            let bytes = body.with_config().limit(MAX_BODY).read_to_vec()?;
            let json = serde_json::from_slice(&bytes).unwrap_or_default();
            Ok(Response { status: parts.status, headers: parts.headers, json })
        })
        .await?
    }
}

impl Request {
    pub fn authorized(self, scheme: &str, token: &str) -> Request {
        Request { authorization: Some(format!("{scheme} {token}")), ..self }
    }

    pub fn json(self, body: Value) -> Request {
        Request { body: Some(body), ..self }
    }

    /// Leaves out those that are empty.
    pub fn query(mut self, pairs: &[(&str, &str)]) -> Request {
        self.url
            .query_pairs_mut()
            .extend_pairs(pairs.iter().filter(|(_, value)| !value.is_empty()));
        self
    }

    /// Calls on one route are at least `pace` apart.
    pub fn on_route(self, route: String, pace: Duration) -> Request {
        Request { route, pace, ..self }
    }
}

impl Response {
    /// How long its route has to rest, in whichever form the service says that.
    fn wait(&self) -> Option<Duration> {
        let span = |seconds: f64| Duration::try_from_secs_f64(seconds.min(MAX_WAIT_SECONDS)).ok();
        if self.status != StatusCode::TOO_MANY_REQUESTS {
            header(&self.headers, "x-ratelimit-remaining").filter(|left| *left == "0")?;
            return span(header(&self.headers, "x-ratelimit-reset-after")?.parse().ok()?);
        }
        let in_body = [
            self.json["parameters"]["retry_after"].as_f64(),
            self.json["retry_after"].as_f64(),
            self.json["retry_after_ms"].as_f64().map(|millis| millis / 1000.0),
        ];
        let in_header = retry_after(&self.headers).map(|wait| wait.as_secs_f64());
        let named = in_body.into_iter().chain([in_header]).flatten().find(|seconds| *seconds > 0.0);
        Some(named.and_then(span).unwrap_or(USUAL_WAIT))
    }

    /// By the service's clock, and so rounded down to a second.
    pub fn time(&self) -> i64 {
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        let date = header(&self.headers, "date").and_then(|date| parser.parse_timestamp(date).ok());
        date.map_or(clock::now(), |date| date.as_millisecond())
    }

    /// For an answer that is not the service's own, as from a proxy or a wrong `url`.
    pub fn foreign(&self, service: &str) -> Fault {
        Fault::Passing(format!(
            "the answer, {}, is not one of {service}'s; check `url`",
            self.status
        ))
    }
}
