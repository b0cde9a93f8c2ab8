//! Turns an agent's events into activities, and those into a turn's outcome.

use super::{Activity, ActivityKind};
use crate::agent::dialog::Dialog;
use crate::agent::headless::Event;
use crate::base::text::{counted, plain, printable};
use crate::conversation::{Block, brief};
use crate::keeper::protocol::Exit;

const MAX_TOOL_TEXT: usize = 16_000;
const QUOTED_ERROR_LINES: usize = 3;
const MAX_QUOTED_ERROR: usize = 1000;

#[derive(Default)]
pub struct TurnLog {
    pub activities: Vec<Activity>,
    pub conversation: String,
    /// The conversation has had turns before.
    is_resumed: bool,
    /// The agent has said that it has stored the conversation.
    is_stored: bool,
    pub dialog: Option<Dialog>,
    /// In tokens.
    budget: Option<u64>,
    /// The text since the last tool call.
    reply: String,
    input_tokens: u64,
    output_tokens: u64,
    /// Input and output of the whole conversation, from an agent that tells only that.
    pub total_tokens: (u64, u64),
    failure: Option<String>,
    /// We are to end it.
    is_cut_short: bool,
    has_timed_out: bool,
    /// Its session is being stopped. Its program may then blame something else, or exit 0.
    pub was_stopped: bool,
}

impl TurnLog {
    pub fn new(conversation: String, is_resumed: bool, budget: Option<u64>) -> TurnLog {
        TurnLog { conversation, is_resumed, budget, ..TurnLog::default() }
    }

    pub fn add_all(&mut self, events: Vec<Event>) {
        for event in events {
            self.add(event);
        }
    }

    fn add(&mut self, event: Event) {
        match event {
            Event::Conversation(id) => self.enter_conversation(id),
            Event::Fresh if self.is_resumed => {
                self.failure = Some(format!(
                    "the agent had lost the conversation {}, and took this prompt as the first of \
                     a new one",
                    self.conversation
                ));
            }
            Event::Fresh => {}
            Event::Stored => self.is_stored = true,
            Event::Dialog(dialog) => self.dialog = dialog,
            Event::Usage(usage) => {
                let input = usage.input_tokens.saturating_add(usage.cache_write_tokens);
                self.count_tokens(input, usage.output_tokens);
            }
            Event::Total(usage) => self.total_tokens = (usage.input_tokens, usage.output_tokens),
            Event::Failed(cause) => _ = self.failure.get_or_insert(cause),
            Event::Delta(text) => self.add_text(&text),
            Event::Block(block) => self.add_block(block),
            Event::Denied(call_id) => self.add_denial(call_id),
        }
    }

    fn enter_conversation(&mut self, id: String) {
        if self.conversation.is_empty() || id == self.conversation {
            self.conversation = id;
        } else {
            self.cut_short(format!(
                "the agent has lost the conversation {}; `agents restart --fresh` begins a new one",
                self.conversation
            ));
        }
    }

    fn add_block(&mut self, block: Block) {
        match block {
            Block::Text { text } if text.is_empty() => {}
            Block::Text { text } | Block::Summary { text } => {
                let gap = if self.reply.is_empty() { "" } else { "\n\n" };
                self.add_text(&format!("{gap}{text}"));
            }
            Block::Thinking { text } => {
                self.push(Activity::new(ActivityKind::Thinking, plain(&text)))
            }
            Block::ToolUse { tool_use_id, name, input } => {
                self.reply.clear();
                let subject = plain(&brief::clip(&brief::subject(&input), MAX_TOOL_TEXT));
                let call = Activity::new(ActivityKind::ToolCall, subject);
                self.push(Activity { tool: name, call_id: tool_use_id, ..call });
            }
            Block::ToolResult { tool_use_id, content, is_error } => {
                let content = plain(&brief::clip(&content, MAX_TOOL_TEXT));
                let result = Activity::new(ActivityKind::ToolResult, content);
                self.push(Activity { call_id: tool_use_id, failed: is_error, ..result });
            }
        }
    }

    fn add_text(&mut self, text: &str) {
        let text = plain(text);
        self.reply += &text;
        self.push(Activity::new(ActivityKind::Text, text));
    }

    fn add_denial(&mut self, call_id: String) {
        let is_the_call =
            |call: &&Activity| call.kind() == ActivityKind::ToolCall && call.call_id == call_id;
        let call = self.activities.iter().rfind(is_the_call).cloned().unwrap_or_default();
        self.push(Activity { kind: ActivityKind::Denied.into(), call_id, ..call });
    }

    fn push(&mut self, activity: Activity) {
        let TurnLog { input_tokens, output_tokens, .. } = *self;
        self.activities.push(Activity { input_tokens, output_tokens, ..activity });
    }

    pub fn count_tokens(&mut self, input: u64, output: u64) {
        self.input_tokens = self.input_tokens.saturating_add(input);
        self.output_tokens = self.output_tokens.saturating_add(output);
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// The turn fails for this cause, and its program is to be ended.
    pub fn cut_short(&mut self, cause: String) {
        self.is_cut_short = true;
        self.failure = Some(cause);
    }

    pub fn time_out(&mut self) {
        self.has_timed_out = true;
        self.cut_short("timed out".into());
    }

    fn exceeded_budget(&self) -> Option<u64> {
        self.budget.filter(|budget| self.tokens() > *budget)
    }

    pub fn must_be_ended(&self) -> bool {
        self.is_cut_short || self.exceeded_budget().is_some()
    }

    /// Adds the last activity. `errors` is the program's standard error, and `hint` is added to a
    /// failure.
    pub fn finish(&mut self, exit: Exit, errors: &str, hint: &str) {
        let last = match self.cause_of_failure(exit, errors) {
            Some(cause) => Activity::new(ActivityKind::Error, plain(cause.trim()) + hint),
            None => Activity::new(ActivityKind::Completion, self.reply.trim().into()),
        };
        self.push(Activity { timed_out: self.has_timed_out, ..last });
    }

    /// An orphan of a killed keeper has no exit status, and is judged by its output.
    fn cause_of_failure(&self, exit: Exit, errors: &str) -> Option<String> {
        if self.was_stopped {
            Some("the turn was ended by a stop".into())
        } else if let Some(budget) = self.exceeded_budget() {
            let used = counted(self.tokens(), "token");
            Some(format!("the turn used {used}, over its budget of {budget}"))
        } else if let Some(cause) = &self.failure {
            Some(cause.clone())
        } else if let Some(signal) = exit.signal {
            Some(format!("the turn was ended by {}", crate::platform::signal_name(signal)))
        } else if let Some(code @ 1..) = exit.code {
            Some(format!("the agent exited {code}: {}", last_words(errors)))
        } else if self.activities.is_empty() {
            Some(format!("the agent gave no reply. {}", last_words(errors)))
        } else {
            None
        }
    }

    fn last_text(&self, kind: ActivityKind) -> Option<&str> {
        let last = self.activities.last().filter(|last| last.kind() == kind)?;
        Some(&last.text)
    }

    pub fn reply(&self) -> Option<&str> {
        self.last_text(ActivityKind::Completion)
    }

    pub fn error(&self) -> Option<&str> {
        self.last_text(ActivityKind::Error)
    }

    /// The conversation's id, once the agent has got far enough to have stored it.
    pub fn conversation_to_keep(&self) -> Option<String> {
        let has_worked = self.activities.len() > 1 && self.tokens() > 0;
        let is_stored = self.is_stored || has_worked || self.reply().is_some();
        (is_stored && !self.conversation.is_empty()).then(|| self.conversation.clone())
    }
}

/// The end of a program's errors, as one line and without a stack trace.
fn last_words(errors: &str) -> String {
    let errors = plain(errors);
    let is_telling = |line: &&str| !line.trim().is_empty() && !line.starts_with("    at ");
    let lines: Vec<&str> = errors.lines().filter(is_telling).collect();
    let last = &lines[lines.len().saturating_sub(QUOTED_ERROR_LINES)..];
    printable(&last.join(" "), MAX_QUOTED_ERROR)
}
