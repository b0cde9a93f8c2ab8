//! The program behind `openai-api`: one streamed turn against any OpenAI-compatible endpoint.
//!
//! `endpoint` sends the request, `body` cuts the response into JSON values, and `reply` makes
//! events of those. Where OpenAI's own SDKs have a rule, these follow it.

mod body;
mod endpoint;
mod reply;

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::headless::Event;
use crate::conversation::readers::{first, text};
use body::Chunks;
use endpoint::Endpoint;
use reply::Reply;

const DEFAULT_MODEL: &str = "gpt-5";
const MAX_FAILURE_CHARS: usize = 1000;
/// A shorter key is a stand-in such as `x`, for a server that wants none. Hiding it would only
/// garble the message.
const MIN_SECRET_LEN: usize = 6;

/// Reads the messages as JSON from standard input, and prints events. The turn fails once the
/// endpoint has sent nothing for `idle_timeout`.
pub fn run(model: Option<String>, idle_timeout: Duration) -> Result<()> {
    let Err(error) = take_turn(model, idle_timeout) else { return Ok(()) };
    let mut message = format!("{error:#}");
    // An endpoint may quote a key in its complaint.
    for secret in endpoint::secrets().filter(|secret| secret.len() >= MIN_SECRET_LEN) {
        message = message.replace(&secret, "[key]");
    }
    emit(&Event::Failed(format!("{message:.MAX_FAILURE_CHARS$}")))
}

fn take_turn(model: Option<String>, idle_timeout: Duration) -> Result<()> {
    let messages: Value = serde_json::from_reader(std::io::stdin().lock())?;
    let request = json!({
        "model": model.or(variable("OPENAI_MODEL")).unwrap_or(DEFAULT_MODEL.into()),
        "messages": messages,
        "stream": true,
        "stream_options": { "include_usage": true },
    });
    let response = Endpoint::from_environment(idle_timeout)?.post(&request.to_string())?;
    let mut chunks = Chunks::new(response.into_reader(), idle_timeout);
    let mut reply = Reply::default();
    while !reply.has_failed() {
        match chunks.next_chunk() {
            Ok(Some(chunk)) => reply.add(&chunk).iter().try_for_each(emit)?,
            Ok(None) => break,
            // Only the count of tokens can be missing.
            Err(body::Error::Stalled(_) | body::Error::Broken(_)) if reply.has_ended() => break,
            Err(error) => return Err(error.into()),
        }
    }
    reply.finish(chunks.is_complete())
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn emit(event: &Event) -> Result<()> {
    let line = serde_json::to_string(event)? + "\n";
    Ok(std::io::stdout().write_all(line.as_bytes())?)
}

/// The words of an error, wherever one of the common servers puts them.
fn complaint(error: &Value) -> String {
    let places = ["/error/message", "/error", "/0/error/message", "/message", "/detail", ""];
    text(first(error, &places))
}
