//! Keeps a session's state and conversation current, and calls for the user when they are needed.

use std::time::{Duration, Instant};

use super::{HookPipe, Session, Timer};
use crate::agent::{Evidence, Meters, Progress, ScreenView, State};
use crate::base::clock;
use crate::engine::store::journal::Kind;
use crate::engine::store::record::Record;
use crate::terminal::Frame;
use crate::{platform, sandbox};

impl Session {
    pub(super) fn observe(&mut self) {
        self.update_state();
        self.published.observed.send_replace(());
        if self.record.status.typeahead.is_some() {
            self.timers.start(Timer::Typeahead, Duration::ZERO);
        }
    }

    /// The process group that has the terminal, if it could be an agent that was started by hand.
    fn foreground_of_interest(&mut self) -> Option<u32> {
        let may_host_agent = self.tracker.detected_agent().is_some() || !self.tracker.has_rules();
        self.pty().filter(|_| may_host_agent).map(|pty| pty.foreground())
    }

    /// Reading another process's command line can block, so a worker does that first.
    pub(super) fn observe_after_probe(&mut self) {
        let Some(group) = self.foreground_of_interest() else { return self.observe() };
        if let Some(running) = self.running() {
            let probe = || tokio::task::spawn_blocking(move || platform::command_line(group));
            running.foreground_probe.get_or_insert_with(probe);
        }
    }

    /// Like [`Self::observe_after_probe`], for a worker.
    pub(super) fn observe_foreground_now(&mut self) {
        match self.foreground_of_interest() {
            Some(group) => self.foreground_found(platform::command_line(group)),
            None => self.observe(),
        }
    }

    pub(super) fn foreground_found(&mut self, command_line: Vec<String>) {
        if let Some(running) = self.running() {
            running.foreground_probe = None;
        }
        let reporter_has_gone = self.tracker.follow_foreground(|| command_line);
        if reporter_has_gone {
            self.screen.change(Kind::ClearStatus, &[]);
        }
        self.observe();
    }

    pub(super) fn update_state(&mut self) {
        if !self.has_pty() || self.is_asleep() {
            self.announce();
            return;
        }
        let frame = if self.tracker.has_rules() { self.screen.frame() } else { Frame::default() };
        let view = ScreenView::new(self.screen.terminal(), &frame);
        let progress = &mut self.record.status.progress;
        let before = progress.clone();
        if let Some(wait) = self.tracker.update(&view, progress, Instant::now()) {
            self.timers.start(Timer::Observe, wait);
        }
        if let Some(id) = self.tracker.conversation_in_title(&view) {
            self.enter_conversation(&id);
        }
        if self.tracker.dialogs.wants_transcript() {
            self.timers.start(Timer::OpenCommands, Duration::ZERO);
        }
        self.note_progress(&before);
    }

    fn note_progress(&mut self, before: &Progress) {
        let is_watched = self.viewers.is_watched();
        let status = &mut self.record.status;
        let now = status.progress.clone();
        let has_finished = now.turns_ended > before.turns_ended;
        let first_id = |progress: &Progress| progress.dialog.as_ref().map(|it| it.first_id.clone());
        let has_new_dialog = now.dialog.is_some() && first_id(&now) != first_id(before);
        let asks_anew = has_new_dialog && now.reason != before.reason;
        let has_blocked = now.state == State::Blocked && (before.state != now.state || asks_anew);
        if now.state != before.state || has_finished {
            let is_at_rest = matches!(now.state, State::Idle | State::Background);
            status.since = clock::now();
            status.unseen = is_at_rest && (status.unseen || has_finished) && !is_watched;
        }
        if matches!(now.state, State::Idle | State::Working | State::Background) {
            status.ready_at.get_or_insert_with(platform::ticks_since_boot);
        }
        if has_new_dialog && !is_watched {
            status.called = Some(clock::now());
        }
        status.conversation.has_turns |= has_finished;
        if has_finished {
            status.turn_ends.note(now.turns_ended, status.since);
        }
        if has_finished && status.conversation.is_unconfirmed() {
            self.timers.start(Timer::Confirm, Duration::ZERO);
        }
        if now.differs_beyond_activity(before) {
            self.remember();
        } else {
            self.announce();
        }
        if has_blocked && !is_watched {
            self.call_for_attention(now.reason);
        } else if has_finished && now.has_failed() && !is_watched {
            self.call_for_attention(format!("failed: {}", now.reason));
        } else if has_finished && !is_watched {
            self.call_for_attention("done".into());
        }
    }

    /// Checks that the agent has stored its conversation. Blocks.
    pub(super) fn confirm_conversation(&mut self) {
        let spec = &self.record.spec;
        let Some(agent) = spec.agent.as_ref().and_then(|name| self.catalog.get(name.as_str()))
        else {
            return;
        };
        let home = spec.tool_home(&self.dir());
        agent.confirm(&mut self.record.status.conversation, &home);
        self.save();
    }

    fn enter_conversation(&mut self, id: &str) {
        if self.record.status.conversation.switch_to(id) {
            self.save();
            if let Some(pipe) = self.hook_pipe() {
                pipe.charge_for_save();
            }
        }
    }

    /// Only the first folder counts, since the agent may go elsewhere later.
    fn note_agents_worktree(&mut self, event: &str, payload: &serde_json::Value) {
        let Record { spec, status } = &mut self.record;
        let agent = spec.agent.as_ref().and_then(|name| self.catalog.get(name.as_str()));
        if status.agents_worktree.is_none()
            && let Some(agent) = agent.filter(|agent| agent.makes_worktree(&spec.args))
            && let Some(dir) = agent.reported_dir(event, payload).filter(|dir| *dir != spec.dir)
        {
            status.agents_worktree = Some(dir);
            self.save();
        }
    }

    fn note_meters(&mut self, event: &str, payload: &serde_json::Value) {
        let told = self.tracker.agent().and_then(|agent| agent.meters.read(event, payload));
        let Some(Meters { context_percent, limits }) = told else { return };
        let status = &mut self.record.status;
        let before = (status.context_percent, status.limits.clone());
        status.context_percent = context_percent;
        // They are told only once the agent has made a request.
        if !limits.is_empty() {
            status.limits = limits;
        }
        if (status.context_percent, &status.limits) != (before.0, &before.1) {
            self.remember();
        }
    }

    fn hook_pipe(&mut self) -> Option<&mut HookPipe> {
        self.running()?.hooks.as_mut()
    }

    pub(super) fn read_hooks(&mut self) {
        let lines = self.hook_pipe().map(HookPipe::take_lines).unwrap_or_default();
        self.take_in_hooks(&lines);
    }

    /// At an exit or an upgrade, when what is left in the pipe cannot wait.
    pub(super) fn read_last_hooks(&mut self) {
        let lines = self.hook_pipe().map(HookPipe::take_last_lines).unwrap_or_default();
        self.take_in_hooks(&lines);
    }

    fn take_in_hooks(&mut self, lines: &[u8]) {
        if self.is_asleep() {
            return;
        }
        for line in String::from_utf8_lossy(lines).lines() {
            let Some((event, json)) = line.split_once(' ') else { continue };
            let Ok(payload) = serde_json::from_str::<serde_json::Value>(json) else { continue };
            if let Some(host) = payload.as_str().filter(|_| event == sandbox::REFUSED_EVENT) {
                self.note_refused_host(host);
            }
            self.note_agents_worktree(event, &payload);
            self.note_meters(event, &payload);
            let progress = &mut self.record.status.progress;
            if let Some(id) = self.tracker.hook(event, &payload, progress, Instant::now()) {
                self.enter_conversation(&id);
            }
            self.observe();
        }
    }

    pub(super) fn explain(&mut self) -> Vec<Evidence> {
        self.observe();
        let frame = self.screen.frame();
        let view = ScreenView::new(self.screen.terminal(), &frame);
        let mut evidence = self.tracker.explain(&view, Instant::now());
        for item in &mut evidence {
            item.decisive &= self.has_pty();
        }
        evidence
    }
}
