//! Makes events of the agent's `session/update` notifications.

use serde_json::Value;

use super::calls::Call;
use crate::agent::headless::Event;
use crate::conversation::readers::{text, tool_result};
use crate::conversation::{Block, Usage};

/// What the agent has replayed of a session that it has loaded.
#[derive(Default)]
pub struct History {
    prompts: String,
    has_messages: bool,
}

impl History {
    pub fn add(&mut self, update: &Value) {
        match kind(update) {
            "user_message_chunk" => self.prompts += &text(&update["content"]),
            "agent_message_chunk" | "tool_call" => self.has_messages = true,
            _ => {}
        }
    }

    /// What an agent says as a new session begins is no history.
    pub fn clear(&mut self) {
        *self = History::default();
    }

    pub fn is_empty(&self) -> bool {
        self.prompts.is_empty() && !self.has_messages
    }

    /// Whether this is the last of the texts with its first line that the prompts have held.
    pub fn was_last_given(&self, text: &str) -> bool {
        let heading = text.lines().next().unwrap_or_default();
        self.prompts.rfind(heading).is_some_and(|start| self.prompts[start..].starts_with(text))
    }
}

/// Those of the present turn.
#[derive(Default)]
pub struct Updates {
    thought: String,
    open_calls: Vec<Call>,
    /// The id of the message that the last text was of, if the agent gives one.
    message: Option<String>,
    has_begun: bool,
}

impl Updates {
    pub fn read(&mut self, update: &Value) -> Vec<Event> {
        let mut events = Vec::new();
        match kind(update) {
            "agent_thought_chunk" => self.thought += &text(&update["content"]),
            "agent_message_chunk" => self.read_text(update, &mut events),
            "tool_call" | "tool_call_update" => self.read_call(update, &mut events),
            _ => return events,
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            events.push(Event::Stored);
        }
        events
    }

    fn read_text(&mut self, update: &Value, events: &mut Vec<Event>) {
        let text = text(&update["content"]);
        if text.is_empty() {
            return;
        }
        events.extend(self.finish());
        let message = update["messageId"].as_str().map(String::from);
        let is_new_message = message.is_some() && message != self.message;
        self.message = message;
        events.push(match is_new_message {
            true => Event::Block(Block::Text { text }),
            false => Event::Delta(text),
        });
    }

    /// A call is announced once its input is there, which may come in several updates.
    fn read_call(&mut self, update: &Value, events: &mut Vec<Event>) {
        events.extend(self.end_thought());
        let index = self.index_of(&update["toolCallId"]);
        let call = &mut self.open_calls[index];
        if ended_call(update).is_none() {
            call.update(update);
            let is_whole = kind(update) == "tool_call" || !update["rawInput"].is_null();
            if update["status"] != "pending" && is_whole {
                events.extend(announce(call));
            }
            return;
        }
        // The content is now its output, and no longer describes it.
        let mut description = update.clone();
        let content = description["content"].take();
        call.update(&description);
        events.extend(announce(call));
        call.content = content.as_array().cloned().unwrap_or_default();
        let texts: Value = call.texts().collect();
        let output = if texts[0].is_null() { &update["rawOutput"] } else { &texts };
        let has_failed = update["status"] == "failed";
        events.push(Event::Block(tool_result(&update["toolCallId"], output, has_failed)));
        self.open_calls.remove(index);
    }

    /// Opens the call if it is new.
    fn index_of(&mut self, id: &Value) -> usize {
        self.open_calls.iter().position(|call| *id == call.id).unwrap_or_else(|| {
            self.open_calls.push(Call::default());
            self.open_calls.len() - 1
        })
    }

    /// The call that a request for permission is about, and the events that must come before it.
    pub fn asked_about(&mut self, update: &Value) -> (Call, Vec<Event>) {
        let mut events = Vec::from_iter(self.end_thought());
        let is_known = self.open_calls.iter().any(|call| update["toolCallId"] == call.id);
        let mut call = Call::default();
        call.update(update);
        // Hermes asks from within a running call, under another id.
        if !is_known && let Some(running) = self.open_calls.iter().rfind(|it| it.is_about(&call)) {
            call.id.clone_from(&running.id);
            events.extend(announce(&mut call));
            return (call, events);
        }
        let index = self.index_of(&update["toolCallId"]);
        let call = &mut self.open_calls[index];
        call.update(update);
        events.extend(announce(call));
        (call.clone(), events)
    }

    fn end_thought(&mut self) -> Option<Event> {
        let text = std::mem::take(&mut self.thought);
        (!text.trim().is_empty()).then_some(Event::Block(Block::Thinking { text }))
    }

    /// All that has been held back.
    pub fn finish(&mut self) -> Vec<Event> {
        let thought = self.end_thought();
        thought.into_iter().chain(self.open_calls.iter_mut().filter_map(announce)).collect()
    }
}

fn kind(update: &Value) -> &str {
    update["sessionUpdate"].as_str().unwrap_or_default()
}

fn announce(call: &mut Call) -> Option<Event> {
    let is_news = !std::mem::replace(&mut call.is_announced, true);
    is_news.then(|| Event::Block(call.as_block()))
}

/// The id of the call that this update ends.
pub fn ended_call(update: &Value) -> Option<&str> {
    let has_ended = update["status"] == "completed" || update["status"] == "failed";
    update["toolCallId"].as_str().filter(|_| has_ended)
}

/// Agents differ in whether input has the cache in it, and output the thoughts. The total tells.
pub fn usage(counts: &Value) -> Option<Usage> {
    let count = |key: &str| counts[key].as_u64().unwrap_or(0);
    let mut usage = Usage {
        input_tokens: counts["inputTokens"].as_u64()?,
        output_tokens: count("outputTokens"),
        cache_read_tokens: count("cachedReadTokens"),
        cache_write_tokens: count("cachedWriteTokens"),
    };
    let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
    let named = usage.input_tokens.saturating_add(usage.output_tokens);
    let mut apart = count("totalTokens").saturating_sub(named);
    if apart >= cached {
        apart -= cached;
    } else {
        usage = usage.without_cached_input();
    }
    usage.output_tokens = usage.output_tokens.saturating_add(apart.min(count("thoughtTokens")));
    Some(usage)
}

#[cfg(test)]
mod tests;
