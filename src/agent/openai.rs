//! The program behind `openai-api`: one streamed turn against any OpenAI-compatible endpoint.

use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::headless::Event;
use crate::conversation::Block;
use crate::conversation::readers::{first, text, usage};

const ATTEMPTS: u32 = 4;
/// A longer `Retry-After` fails the turn.
const MAX_WAIT: Duration = Duration::from_secs(120);

/// Reads the messages as JSON from standard input, and prints events.
pub fn run(model: Option<String>) -> Result<()> {
    let variable = |name| {
        std::env::var(name)
            .ok()
            .map(|value| value.trim().to_owned())
            .filter(|value| !value.is_empty())
    };
    let key = variable("OPENAI_API_KEY");
    let outcome = (|| {
        let model = model.or(variable("OPENAI_MODEL")).unwrap_or("gpt-5".into());
        let messages: Value = serde_json::from_reader(std::io::stdin().lock())?;
        let body = json!({ "model": model, "messages": messages, "stream": true, "stream_options": { "include_usage": true } });
        let url = format!(
            "{}/chat/completions",
            variable("OPENAI_BASE_URL")
                .unwrap_or("https://api.openai.com/v1".into())
                .trim_end_matches('/')
        );
        stream(request(&url, key.as_deref(), &body.to_string())?)
    })();
    // An endpoint may quote the key in its complaint.
    outcome.or_else(|error| {
        emit(&Event::Failed(
            key.iter().fold(format!("{error:#}"), |message, key| message.replace(key, "[key]")),
        ))
    })
}

fn emit(event: &Event) -> Result<()> {
    Ok(std::io::stdout().write_all(format!("{}\n", serde_json::to_string(event)?).as_bytes())?)
}

fn request(url: &str, key: Option<&str>, body: &str) -> Result<ureq::Body> {
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(30)))
        .build()
        .into();
    for attempt in 1.. {
        let post = key.into_iter().fold(agent.post(url), |post, key| {
            post.header("Authorization", format!("Bearer {key}"))
        });
        let mut response = post.content_type("application/json").send(body).context(
            "cannot reach the endpoint; OPENAI_BASE_URL sets it, and the default is OpenAI's",
        )?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        let asked = response
            .headers()
            .get("retry-after")
            .and_then(|value| retry_after(value.to_str().ok()?));
        let wait = asked.unwrap_or(Duration::from_millis(500 << attempt));
        if !(status == 429 || status.is_server_error()) || attempt == ATTEMPTS || wait > MAX_WAIT {
            let said = response.body_mut().read_to_string().unwrap_or_default();
            let said = serde_json::from_str::<Value>(&said)
                .map_or(said, |json| text(first(&json, &["/error/message", "/error", ""])));
            let advice = match asked {
                Some(wait) => format!("; it asks to wait {} s", wait.as_secs()),
                None if status == 401 => "; check OPENAI_API_KEY".into(),
                None => String::new(),
            };
            bail!("the endpoint answered {status}: {said:.500}{advice}");
        }
        std::thread::sleep(wait);
    }
    unreachable!("the last attempt fails or returns")
}

/// In seconds, or as a date.
fn retry_after(value: &str) -> Option<Duration> {
    let until = || {
        jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(value)
            .ok()
            .map(|time| jiff::Timestamp::now().duration_until(time).as_secs_f64().max(0.0))
    };
    Duration::try_from_secs_f64(value.trim().parse().ok().or_else(until)?).ok()
}

fn stream(body: ureq::Body) -> Result<()> {
    let (mut finished, mut thought) = (false, String::new());
    for line in BufReader::new(body.into_reader()).lines().map_while(Result::ok) {
        let Some(data) = line.strip_prefix("data:").map(str::trim) else { continue };
        let chunk: Value = serde_json::from_str(data).unwrap_or_default();
        ensure!(
            chunk["error"].is_null(),
            "the endpoint failed: {}",
            text(first(&chunk, &["/error/message", "/error"]))
        );
        let choice = &chunk["choices"][0];
        thought += &text(first(choice, &["/delta/reasoning_content", "/delta/reasoning"]));
        if let Some(part) = choice["delta"]["content"].as_str().filter(|part| !part.is_empty()) {
            if !thought.is_empty() {
                emit(&Event::Block(Block::Thinking { text: std::mem::take(&mut thought) }))?;
            }
            emit(&Event::Delta(part.into()))?;
        }
        usage(&chunk["usage"]).iter().try_for_each(|counts| emit(&Event::Usage(*counts)))?;
        finished |= data == "[DONE]" || choice["finish_reason"].is_string();
    }
    ensure!(finished, "the stream ended before the reply was complete");
    Ok(())
}
