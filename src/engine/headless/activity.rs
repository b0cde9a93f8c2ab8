//! Turns a provider's events into the API's activities, and those into a turn's outcome.

use crate::agent::headless::Event;
use crate::api::Activity;
use crate::api::activity::Kind;
use crate::base::text::{is_unsafe, printable};
use crate::conversation::{Block, brief};
use crate::keeper::protocol::Exit;

pub struct Log {
    pub activities: Vec<Activity>,
    pub conversation: String,
    /// It has had turns before.
    resumed: bool,
    /// The text since the last tool call.
    reply: String,
    /// Input and output.
    usage: (u64, u64),
    /// The same for the whole conversation, from an agent that tells only that.
    pub total: (u64, u64),
    failure: Option<String>,
    /// We are to end it.
    cut_short: bool,
    timed_out: bool,
}

/// Text without escape sequences.
fn plain(text: &str) -> String {
    static SEQUENCE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))")
            .expect("a valid pattern")
    });
    SEQUENCE.replace_all(text, "").replace(|c| is_unsafe(c) && c != '\n' && c != '\t', "")
}

impl Log {
    pub fn new(conversation: String, resumed: bool, failure: Option<String>) -> Log {
        Log {
            activities: Vec::new(),
            conversation,
            resumed,
            reply: String::new(),
            usage: (0, 0),
            total: (0, 0),
            failure,
            cut_short: false,
            timed_out: false,
        }
    }

    pub fn add(&mut self, event: Event) {
        let of = |kind: Kind, text: &str| Activity {
            kind: kind.into(),
            text: plain(text),
            ..Activity::default()
        };
        let activity = match event {
            Event::Conversation(id) if self.conversation.is_empty() || id == self.conversation => {
                return self.conversation = id;
            }
            Event::Conversation(_) => {
                self.cut_short = true;
                return self.failure = Some(format!(
                    "the agent has lost the conversation {}; `agents restart --fresh` begins a new one",
                    self.conversation
                ));
            }
            Event::Fresh if self.resumed => {
                return self.failure = Some(format!(
                    "the agent had lost the conversation {}, and took this prompt as the first of a new one",
                    self.conversation
                ));
            }
            Event::Fresh => return,
            Event::Usage(usage) => {
                return self.usage = (
                    self.usage.0.saturating_add(usage.input_tokens + usage.cache_write_tokens),
                    self.usage.1.saturating_add(usage.output_tokens),
                );
            }
            Event::Total(usage) => return self.total = (usage.input_tokens, usage.output_tokens),
            Event::Failed(cause) => return self.failure = self.failure.take().or(Some(cause)),
            Event::Block(Block::Text { text }) if text.is_empty() => return,
            Event::Block(Block::Text { text } | Block::Summary { text }) => of(
                Kind::Text,
                &format!("{}{text}", if self.reply.is_empty() { "" } else { "\n\n" }),
            ),
            Event::Delta(text) => of(Kind::Text, &text),
            Event::Block(Block::Thinking { text }) => of(Kind::Thinking, &text),
            Event::Block(Block::ToolUse { tool_use_id, name, input }) => {
                self.reply.clear();
                Activity {
                    tool: name,
                    call_id: tool_use_id,
                    ..of(Kind::ToolCall, &brief::clip(&brief::subject(&input), 16_000))
                }
            }
            Event::Block(Block::ToolResult { tool_use_id, content, is_error }) => Activity {
                call_id: tool_use_id,
                failed: is_error,
                ..of(Kind::ToolResult, &brief::clip(&content, 16_000))
            },
            Event::Denied(call_id) => {
                let call = self
                    .activities
                    .iter()
                    .rfind(|call| call.kind() == Kind::ToolCall && call.call_id == call_id)
                    .cloned()
                    .unwrap_or_default();
                Activity { kind: Kind::Denied.into(), call_id, ..call }
            }
        };
        if activity.kind() == Kind::Text {
            self.reply += &activity.text;
        }
        self.activities.push(Activity {
            input_tokens: self.usage.0,
            output_tokens: self.usage.1,
            ..activity
        });
    }

    pub fn tokens(&self) -> u64 {
        self.usage.0.saturating_add(self.usage.1)
    }

    pub fn time_out(&mut self) {
        (self.timed_out, self.cut_short, self.failure) = (true, true, Some("timed out".into()));
    }

    pub fn is_over(&self, budget: Option<u64>) -> bool {
        self.cut_short || budget.is_some_and(|budget| self.tokens() > budget)
    }

    /// Adds the last activity. An orphan of a killed keeper has no exit status, and is judged by its output.
    pub fn finish(&mut self, exit: Exit, errors: &str, budget: Option<u64>) {
        let errors = plain(errors);
        let last_lines: Vec<&str> = errors
            .lines()
            .filter(|line| !line.trim().is_empty() && !line.starts_with("    at "))
            .rev()
            .take(3)
            .collect();
        let said = printable(&last_lines.into_iter().rev().collect::<Vec<_>>().join(" "), 1000);
        let over = budget.filter(|budget| self.tokens() > *budget).map(|budget| {
            format!("the turn used {} tokens, over its budget of {budget}", self.tokens())
        });
        let failure = over.or(self.failure.take()).or(match (exit.code, exit.signal) {
            (_, Some(signal)) => {
                Some(format!("the turn was ended by {}", crate::platform::signal_name(signal)))
            }
            (Some(code @ 1..), _) => Some(format!("the agent exited {code}: {said}")),
            _ => self.activities.is_empty().then(|| format!("the agent gave no reply. {said}")),
        });
        let (kind, text) = failure.map_or((Kind::Completion, self.reply.trim().into()), |cause| {
            (Kind::Error, plain(cause.trim()))
        });
        self.activities.push(Activity {
            kind: kind.into(),
            text,
            timed_out: self.timed_out,
            input_tokens: self.usage.0,
            output_tokens: self.usage.1,
            ..Activity::default()
        });
    }

    pub fn reply(&self) -> Option<&str> {
        self.activities
            .last()
            .filter(|last| last.kind() == Kind::Completion)
            .map(|last| last.text.as_str())
    }

    /// The conversation's id, once the agent has got far enough to have stored it.
    pub fn conversation_to_keep(&self) -> Option<String> {
        Some(self.conversation.clone()).filter(|id| {
            !id.is_empty()
                && (self.activities.len() > 1 && self.tokens() > 0 || self.reply().is_some())
        })
    }
}
