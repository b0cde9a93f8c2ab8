//! Makes events of a completion's chunks, and decides whether they were a whole reply.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::complaint;
use crate::agent::headless::Event;
use crate::conversation::readers::{first, items, text};
use crate::conversation::{Block, Usage};

#[derive(Default)]
pub struct Reply {
    has_text: bool,
    /// What the model has thought since the last event.
    thought: String,
    refusal: String,
    finish_reason: Option<String>,
    error: Option<String>,
    /// The tokens that events have told of.
    counted: Usage,
}

impl Reply {
    /// Takes one chunk of a stream, or a whole completion.
    pub fn add(&mut self, chunk: &Value) -> Vec<Event> {
        let mut events = Vec::new();
        let choice = &chunk["choices"][0];
        let message = first(choice, &["/delta", "/message"]);
        self.thought += &text(first(message, &["/reasoning_content", "/reasoning"]));
        self.refusal += &text(&message["refusal"]);
        self.add_content(&message["content"], &mut events);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_lowercase());
            self.tell_thought(&mut events);
        }
        let has_error = |part: &&Value| !part["error"].is_null() || part["object"] == "error";
        if let Some(failed) = [chunk, choice].into_iter().find(has_error) {
            self.error.get_or_insert(complaint(failed));
        }
        events.extend(self.count(&chunk["usage"]).map(Event::Usage));
        events
    }

    /// Content is a text, or a list of blocks.
    fn add_content(&mut self, content: &Value, events: &mut Vec<Event>) {
        if let Some(part) = content.as_str().filter(|part| !part.is_empty()) {
            self.tell_thought(events);
            self.has_text |= !part.trim().is_empty();
            events.push(Event::Delta(part.into()));
        }
        for block in items(content) {
            match block["type"].as_str() {
                Some("thinking" | "reasoning") => {
                    self.thought += &text(first(block, &["/thinking", "/summary", "/text"]));
                }
                Some("refusal") => self.refusal += &text(&block["refusal"]),
                _ => self.add_content(block.get("text").unwrap_or(block), events),
            }
        }
    }

    fn tell_thought(&mut self, events: &mut Vec<Event>) {
        if !self.thought.is_empty() {
            events.push(Event::Block(Block::Thinking { text: std::mem::take(&mut self.thought) }));
        }
    }

    /// A chunk's `usage` is that of the whole request so far, and events add up. So this gives
    /// what is new.
    fn count(&mut self, usage: &Value) -> Option<Usage> {
        let number = |places: &[&str]| first(usage, places).as_u64().unwrap_or(0);
        let cached = number(&["/prompt_tokens_details/cached_tokens"]);
        let input = number(&["/prompt_tokens", "/input_tokens"]).saturating_sub(cached);
        let output = number(&["/completion_tokens", "/output_tokens"]);
        let raise = |counted: &mut u64, total: u64| {
            let more = total.saturating_sub(*counted);
            *counted += more;
            more
        };
        let more = Usage {
            input_tokens: raise(&mut self.counted.input_tokens, input),
            output_tokens: raise(&mut self.counted.output_tokens, output),
            cache_read_tokens: raise(&mut self.counted.cache_read_tokens, cached),
            ..Usage::default()
        };
        (more != Usage::default()).then_some(more)
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    /// Whether the model has said why it stopped.
    pub fn has_ended(&self) -> bool {
        self.finish_reason.is_some()
    }

    /// `is_complete` says that the endpoint marked the end of its response.
    pub fn finish(self, is_complete: bool) -> Result<()> {
        if let Some(error) = &self.error {
            bail!("the endpoint failed: {error}");
        }
        ensure!(self.refusal.is_empty(), "the model refused: {}", self.refusal);
        ensure!(is_complete || self.has_ended(), "the stream ended before the reply was complete");
        let reason = self.finish_reason.as_deref().unwrap_or("none");
        // Servers have many words for a good end, so it is the bad ones that are listed.
        let problem = match reason {
            "length" | "model_length" | "max_tokens" => "the reply was cut at the model's limit",
            "content_filter" | "refusal" => "the endpoint's content filter stopped the reply",
            "error" | "abort" | "insufficient_system_resource" => {
                "the endpoint broke off the reply"
            }
            _ if !self.has_text => "the model gave no reply",
            _ => return Ok(()),
        };
        bail!("{problem} (finish_reason: {reason})")
    }
}
