//! A headless session's state, and its pane, which shows the activity of its turns.

use super::Session;
use crate::agent::State;
use crate::api::Activity;
use crate::api::activity::Kind;
use crate::base::clock;
use crate::base::text::{is_unsafe, printable};
use crate::engine::headless::{Headless, Turn};
use crate::engine::store::journal;
use crate::engine::store::record::Ending;

impl Session {
    fn write(&mut self, style: &str, text: &str) {
        let text = text
            .replace(|c| is_unsafe(c) && c != '\n' && c != '\t', "\u{fffd}")
            .replace('\n', "\r\n");
        self.screen.change(journal::Kind::Output, format!("\x1b[{style}m{text}\x1b[0m").as_bytes());
        self.after_output();
    }

    /// Makes it a headless session that waits for a turn.
    pub fn rest(&mut self, history: crate::config::Scrollback) {
        (self.record.headless, self.record.ending, self.record.stopping) =
            (Some(Headless::default()), None, false);
        (self.record.progress.state, self.record.since) = (State::Idle, clock::now());
        self.screen.start_over(history);
        self.publish();
        self.save();
    }

    /// Returns the turn's number.
    pub fn begin_turn(&mut self, turn: Turn, prompt: &str) -> u64 {
        if self.record.ending.is_some() {
            self.rest(self.server.config().scrollback);
        }
        let (record, progress) = (&mut self.record.headless, &mut self.record.progress);
        (*record, progress.state, progress.activity) =
            (Some(Headless { turn: Some(turn) }), State::Working, printable(prompt, 200));
        progress.turns_begun = progress.turns_ended + 1;
        progress.reason.clear();
        (self.record.since, self.record.unseen) = (clock::now(), false);
        self.record.set_up.clear();
        self.write("1", &format!("› {prompt}\n\n"));
        self.save();
        self.record.progress.turns_begun
    }

    /// `first` is the place of the first of these in their turn. Those that an earlier server has shown are skipped.
    pub fn show_activities(&mut self, first: usize, activities: &[Activity], pid: Option<u32>) {
        let Some(turn) = self.record.headless.as_mut().and_then(|headless| headless.turn.as_mut())
        else {
            return;
        };
        let shown = turn.shown;
        (turn.shown, self.turn_pid) = (shown.max(first + activities.len()), pid);
        for activity in activities.iter().skip(shown.saturating_sub(first)) {
            let (text, tokens) = (&activity.text, activity.input_tokens + activity.output_tokens);
            let break_first = if self.screen.frame().cursor.col == 0 { "" } else { "\n" };
            let (style, line) = match activity.kind() {
                Kind::Text => ("", text.clone()),
                Kind::Thinking => ("2;3", format!("{break_first}{text}\n")),
                Kind::ToolCall => {
                    ("36", format!("{break_first}• {} {}\n", activity.tool, printable(text, 300)))
                }
                Kind::ToolResult => (
                    if activity.failed { "31" } else { "2" },
                    text.lines()
                        .take(5)
                        .map(|line| format!("  {}\n", printable(line, 300)))
                        .collect(),
                ),
                Kind::Denied => (
                    "33",
                    format!("{break_first}! denied: {} {}\n", activity.tool, printable(text, 300)),
                ),
                Kind::Error => ("31", format!("{break_first}✗ {text}\n\n")),
                Kind::Completion => ("2", format!("{break_first}✓ {tokens} tokens\n\n")),
                Kind::Started => continue,
            };
            if activity.kind() == Kind::Error {
                self.record.progress.reason = printable(text, 200);
            }
            self.write(style, &line);
        }
        self.remember();
    }

    pub fn end_turn(&mut self, conversation: Option<String>, total: (u64, u64)) {
        let record = &mut self.record;
        if let Some(id) = conversation {
            record.conversation.switch_to(&id);
            record.conversation.used = record.conversation.id == id;
            record.conversation.total = total.max(record.conversation.total);
        }
        (record.headless, record.progress.state, record.progress.turns_ended) =
            (Some(Headless::default()), State::Idle, record.progress.turns_begun);
        (record.since, record.unseen) = (clock::now(), !self.viewers.is_watched());
        if record.stopping {
            self.stop_resting();
        }
        self.save();
    }

    /// Stops a headless session that has no turn under way.
    pub fn stop_resting(&mut self) {
        if self.record.ending.is_none()
            && self.record.headless.as_ref().is_some_and(|headless| headless.turn.is_none())
        {
            self.finish(Ending { stopped: true, ..Ending::default() });
        }
    }
}
