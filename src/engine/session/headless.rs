//! A headless session's state, and its pane, which shows the activity of its turns.

use super::command::Reply;
use super::{Driver, Session};
use crate::agent::dialog::Dialog;
use crate::agent::{ConversationRef, State};
use crate::base::text::{counted, is_unsafe_in_lines, one_line, printable};
use crate::base::{clock, tasks};
use crate::config::Scrollback;
use crate::engine::driver::TurnFolder;
use crate::engine::store::journal;
use crate::engine::store::record::{Ending, Lifecycle, Turn};
use crate::engine::turns::{Activity, ActivityKind, TurnEnd};

/// Of a line in the list, and of one in the pane.
const MAX_SUMMARY_CHARS: usize = 200;
const MAX_LINE_CHARS: usize = 300;
const SHOWN_RESULT_LINES: usize = 5;

/// Parameters of SGR.
const PLAIN: &str = "";
const BOLD: &str = "1";
const DIM: &str = "2";
const DIM_ITALIC: &str = "2;3";
const RED: &str = "31";
const YELLOW: &str = "33";
const CYAN: &str = "36";

impl Session {
    /// Blocks.
    pub(super) fn await_turns(&mut self, scrollback: Scrollback, fresh: bool) {
        let status = &mut self.record.status;
        if fresh {
            status.conversation = ConversationRef::default();
        }
        status.lifecycle = Lifecycle::BetweenTurns;
        status.progress.state = State::Idle;
        status.since = clock::now();
        self.screen.start_over(scrollback);
        self.publish();
        self.save();
        self.make_known();
    }

    /// Returns the turn's number. Blocks.
    pub(super) fn begin_turn(&mut self, turn: Turn, prompt: &str, scrollback: Scrollback) -> u64 {
        if self.record.status.lifecycle.ending().is_some() {
            self.await_turns(scrollback, false);
        }
        let status = &mut self.record.status;
        status.lifecycle = Lifecycle::InTurn(turn);
        status.since = clock::now();
        status.unseen = false;
        status.called = None;
        status.set_up.clear();
        let progress = &mut status.progress;
        progress.state = State::Working;
        progress.activity = printable(prompt, MAX_SUMMARY_CHARS);
        progress.reason.clear();
        progress.turns_begun = progress.turns_ended + 1;
        self.write_to_pane(BOLD, &format!("› {prompt}\n\n"));
        self.save();
        self.record.status.progress.turns_begun
    }

    /// Those that an earlier server has shown are skipped.
    pub(super) fn show_activities(&mut self, first: usize, all: &[Activity], pid: Option<u32>) {
        let Some(turn) = self.record.status.lifecycle.turn_mut() else { return };
        let already_shown = turn.shown.saturating_sub(first);
        turn.shown = turn.shown.max(first + all.len());
        self.driver = pid.map_or(Driver::None, |pid| Driver::Turn { pid });
        for activity in all.iter().skip(already_shown) {
            self.show_activity(activity);
            if self.screen.needs_checkpoint() {
                self.screen.checkpoint();
            }
        }
        self.remember();
    }

    fn show_activity(&mut self, activity: &Activity) {
        let Activity { text, tool, .. } = activity;
        let new_line = self.new_line();
        let subject = || printable(text, MAX_LINE_CHARS);
        let (style, shown) = match activity.kind() {
            ActivityKind::Started => return,
            ActivityKind::Text => (PLAIN, text.clone()),
            ActivityKind::Thinking => (DIM_ITALIC, format!("{new_line}{text}\n")),
            ActivityKind::ToolCall => (CYAN, format!("{new_line}• {tool} {}\n", subject())),
            ActivityKind::ToolResult if activity.failed => (RED, start_of_result(text)),
            ActivityKind::ToolResult => (DIM, start_of_result(text)),
            ActivityKind::Denied => (YELLOW, format!("{new_line}! denied: {tool} {}\n", subject())),
            ActivityKind::Error => (RED, format!("{new_line}✗ {text}\n\n")),
            ActivityKind::Completion => {
                let tokens = activity.input_tokens.saturating_add(activity.output_tokens);
                (DIM, format!("{new_line}✓ {}\n\n", counted(tokens, "token")))
            }
        };
        self.write_to_pane(style, &shown);
    }

    /// One that an earlier server has shown is not shown again. Blocks, if there is a dialog.
    pub(super) fn show_dialog(&mut self, dialog: Option<Dialog>) {
        let status = &mut self.record.status;
        if status.lifecycle.turn().is_none() || status.progress.dialog == dialog {
            return;
        }
        status.since = clock::now();
        status.progress.dialog.clone_from(&dialog);
        let Some(dialog) = dialog else {
            status.progress.state = State::Working;
            status.progress.reason.clear();
            return self.remember();
        };
        let subject = if dialog.command.is_empty() { &dialog.question } else { &dialog.command };
        let verb = if dialog.is_permission { "approve" } else { "answer" };
        let reason = printable(&format!("{verb}: {}", one_line(subject)), MAX_SUMMARY_CHARS);
        status.progress.state = State::Blocked;
        status.progress.reason.clone_from(&reason);

        let mut shown = format!("{}? {}\n", self.new_line(), dialog.question.replace('\n', "\n  "));
        for (number, label) in (1..).zip(&dialog.choices) {
            shown += &format!("  {number}. {label}\n");
        }
        self.write_to_pane(YELLOW, &shown);
        self.remember();
        if !self.viewers.is_watched() {
            self.call_for_attention(reason);
        }
    }

    /// Replies once a turn that can be cancelled has had its moment to end by itself.
    pub(super) fn cancel_turn(&self, reply: Reply<()>) {
        if self.record.status.lifecycle.turn().is_none() {
            _ = reply.send(());
            return;
        }
        let folder = TurnFolder::of(&self.dir());
        tasks::start_on_thread(move || {
            folder.cancel();
            _ = reply.send(());
        });
    }

    /// What it takes to get to the start of a line.
    fn new_line(&mut self) -> &'static str {
        if self.screen.frame().cursor.col == 0 { "" } else { "\n" }
    }

    fn write_to_pane(&mut self, style: &str, text: &str) {
        let text = text.replace(is_unsafe_in_lines, "\u{fffd}");
        let styled = format!("\x1b[{style}m{}\x1b[0m", text.replace('\n', "\r\n"));
        self.screen.change(journal::Kind::Output, styled.as_bytes());
        self.after_output();
    }

    pub(super) fn end_turn(&mut self, end: TurnEnd) {
        self.driver = Driver::None;
        let status = &mut self.record.status;
        if let Some(id) = end.conversation {
            let conversation = &mut status.conversation;
            conversation.switch_to(&id);
            conversation.used = conversation.id == id;
            conversation.total = end.total_tokens.max(conversation.total);
        }
        status.progress.state = State::Idle;
        status.progress.dialog = None;
        status.progress.turns_ended = status.progress.turns_begun;
        status.progress.reason = printable(&end.failure.unwrap_or_default(), MAX_SUMMARY_CHARS);
        status.since = clock::now();
        status.turn_ends.note(status.progress.turns_ended, status.since);
        let is_read_in_chat = end.is_awaited && self.record.spec.chat.is_some();
        status.unseen = !self.viewers.is_watched() && !is_read_in_chat;
        status.called = (status.unseen && !end.is_awaited).then_some(status.since);
        if status.lifecycle.is_stopping() {
            self.finish(Ending::STOPPED);
        } else {
            status.lifecycle = Lifecycle::BetweenTurns;
            self.save();
            let status = &self.record.status;
            if status.unseen && status.progress.has_failed() {
                self.call_for_attention(format!("failed: {}", status.progress.reason));
            }
        }
    }
}

fn start_of_result(text: &str) -> String {
    let lines = text.lines().take(SHOWN_RESULT_LINES);
    lines.map(|line| format!("  {}\n", printable(line, MAX_LINE_CHARS))).collect()
}
