//! The program behind `openai-api`: one streamed turn against any OpenAI-compatible endpoint.

use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use ureq::Body;
use ureq::http::{Response, StatusCode};

use super::headless::Event;
use crate::conversation::Block;
use crate::conversation::readers::{first, text, usage};

const DEFAULT_MODEL: &str = "gpt-5";
const DEFAULT_BASE_URL: &str = "https://api.openai.com/v1";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 4;
/// The wait after the first attempt, unless the endpoint names one. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_secs(1);
/// A longer `Retry-After` fails the turn.
const MAX_WAIT: Duration = Duration::from_secs(120);
const MAX_COMPLAINT_CHARS: usize = 500;

/// Reads the messages as JSON from standard input, and prints events.
pub fn run(model: Option<String>) -> Result<()> {
    let key = variable("OPENAI_API_KEY");
    let Err(error) = take_turn(model, key.as_deref()) else { return Ok(()) };
    let mut message = format!("{error:#}");
    // An endpoint may quote the key in its complaint.
    if let Some(key) = &key {
        message = message.replace(key, "[key]");
    }
    emit(&Event::Failed(message))
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn take_turn(model: Option<String>, key: Option<&str>) -> Result<()> {
    let messages: Value = serde_json::from_reader(std::io::stdin().lock())?;
    let body = json!({
        "model": model.or(variable("OPENAI_MODEL")).unwrap_or(DEFAULT_MODEL.into()),
        "messages": messages,
        "stream": true,
        "stream_options": { "include_usage": true },
    });
    let base = variable("OPENAI_BASE_URL").unwrap_or(DEFAULT_BASE_URL.into());
    let url = format!("{}/chat/completions", base.trim_end_matches('/'));
    relay(request(&url, key, &body.to_string())?)
}

fn emit(event: &Event) -> Result<()> {
    let line = serde_json::to_string(event)? + "\n";
    Ok(std::io::stdout().write_all(line.as_bytes())?)
}

/// Posts the body, and again while the endpoint is busy.
fn request(url: &str, key: Option<&str>, body: &str) -> Result<Body> {
    let client: ureq::Agent = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .build()
        .into();
    let mut attempt = 1;
    let mut usual_wait = FIRST_WAIT;
    loop {
        let mut post = client.post(url).content_type("application/json");
        if let Some(key) = key {
            post = post.header("Authorization", format!("Bearer {key}"));
        }
        let response = post.send(body).context(
            "cannot reach the endpoint; OPENAI_BASE_URL sets it, and the default is OpenAI's",
        )?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        let wait = retry_after(&response).unwrap_or(usual_wait);
        let may_pass = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
        if !may_pass || attempt == ATTEMPTS || wait > MAX_WAIT {
            return Err(refusal(response));
        }
        std::thread::sleep(wait);
        attempt += 1;
        usual_wait *= 2;
    }
}

fn refusal(mut response: Response<Body>) -> anyhow::Error {
    let status = response.status();
    let advice = match retry_after(&response) {
        Some(wait) => format!("; it asks to wait {} s", wait.as_secs()),
        None if status == StatusCode::UNAUTHORIZED => "; check OPENAI_API_KEY".into(),
        None => String::new(),
    };
    let body = response.body_mut().read_to_string().unwrap_or_default();
    let complaint = match serde_json::from_str::<Value>(&body) {
        Ok(json) => text(first(&json, &["/error/message", "/error", ""])),
        Err(_) => body,
    };
    anyhow!("the endpoint answered {status}: {complaint:.MAX_COMPLAINT_CHARS$}{advice}")
}

/// The header is in seconds, or a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let value = response.headers().get("retry-after")?.to_str().ok()?;
    let seconds = match value.trim().parse::<f64>() {
        Ok(seconds) => seconds,
        Err(_) => {
            let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
            jiff::Timestamp::now().duration_until(time).as_secs_f64().max(0.0)
        }
    };
    Duration::try_from_secs_f64(seconds).ok()
}

/// Prints the endpoint's stream as events.
fn relay(body: Body) -> Result<()> {
    let mut finished = false;
    let mut thought = String::new();
    for line in BufReader::new(body.into_reader()).lines().map_while(Result::ok) {
        let Some(data) = line.strip_prefix("data:").map(str::trim) else { continue };
        let chunk: Value = serde_json::from_str(data).unwrap_or_default();
        let error = first(&chunk, &["/error/message", "/error"]);
        ensure!(error.is_null(), "the endpoint failed: {}", text(error));
        let choice = &chunk["choices"][0];
        thought += &text(first(choice, &["/delta/reasoning_content", "/delta/reasoning"]));
        if let Some(part) = choice["delta"]["content"].as_str().filter(|part| !part.is_empty()) {
            if !thought.is_empty() {
                emit(&Event::Block(Block::Thinking { text: std::mem::take(&mut thought) }))?;
            }
            emit(&Event::Delta(part.into()))?;
        }
        if let Some(usage) = usage(&chunk["usage"]) {
            emit(&Event::Usage(usage))?;
        }
        finished |= data == "[DONE]" || choice["finish_reason"].is_string();
    }
    ensure!(finished, "the stream ended before the reply was complete");
    Ok(())
}
