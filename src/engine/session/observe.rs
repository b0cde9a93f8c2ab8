//! Keeps a session's state and conversation current, and calls for the user when they are needed.

use std::time::Instant;

use super::{Session, Timer};
use crate::agent::{self, Composer, ScreenView};
use crate::api::{self, event};
use crate::base::clock;
use crate::engine::notify;
use crate::engine::store::journal::Kind;
use crate::platform;
use crate::terminal::Frame;

pub fn api_state(state: agent::State) -> api::State {
    match state {
        agent::State::Starting => api::State::Starting,
        agent::State::Working => api::State::Working,
        agent::State::Background => api::State::Background,
        agent::State::Blocked => api::State::Blocked,
        agent::State::Idle => api::State::Idle,
        agent::State::Unknown => api::State::Unknown,
    }
}

impl Session {
    pub fn observe(&mut self) {
        self.observe_quietly();
        self.observed.send_replace(());
    }

    /// For one who waits on `observed`, and must not be woken by their own look.
    pub fn observe_quietly(&mut self) {
        let Some(process) = &self.process else { return self.announce() };
        if self.tracker.follow_foreground(|| platform::command_line(process.foreground())) {
            self.screen.change(Kind::ClearStatus, &[]);
        }
        let frame = if self.tracker.has_rules() { self.screen.frame() } else { Frame::default() };
        let sight = ScreenView::new(self.screen.terminal(), &frame);
        let before = self.record.progress.clone();
        if let Some(wait) = self.tracker.update(&sight, &mut self.record.progress, Instant::now()) {
            self.timers.start(Timer::Observe, wait);
        }
        if let Some(id) = self.tracker.conversation_in_title(&sight) {
            self.enter_conversation(&id);
        }
        let now = self.record.progress.clone();
        let finished = now.turns_ended > before.turns_ended;
        let blocked = now.state == agent::State::Blocked && before.state != now.state;
        if now.state != before.state || finished {
            self.record.since = clock::now();
            self.record.unseen = matches!(now.state, agent::State::Idle | agent::State::Background)
                && (self.record.unseen || finished)
                && !self.viewers.is_watched();
        }
        if finished && self.record.conversation.is_unconfirmed() {
            let home = self.record.tool_home(&self.server.session_dir(&self.record.id));
            if let Some(agent) = self.server.catalog().get(&self.record.agent) {
                agent.confirm(&mut self.record.conversation, &home);
            }
            self.save();
        } else if now.differs_beyond_activity(&before) {
            self.remember();
        } else {
            self.announce();
        }
        if (finished || blocked) && !self.viewers.is_watched() {
            self.call_for_attention(if blocked { now.reason } else { "done".into() });
        }
    }

    pub(super) fn enter_conversation(&mut self, id: &str) {
        if self.record.conversation.switch_to(id) {
            self.save();
        }
    }

    pub(super) fn call_for_attention(&self, message: String) {
        notify::run_command(&self.server, self.describe());
        self.emit(event::Kind::Attention(message), None);
    }

    /// Whether there is any evidence to follow this program's turns by.
    pub fn has_turns(&self) -> bool {
        self.tracker.has_rules() || self.terminal().status().root().is_some()
    }

    pub fn composer(&mut self) -> Composer {
        let frame = self.screen.frame();
        self.tracker.composer(&frame)
    }

    pub fn frame(&mut self) -> Frame {
        self.screen.frame()
    }

    pub fn explain(&mut self) -> api::Explanation {
        self.observe();
        let frame = self.screen.frame();
        let evidence = self
            .tracker
            .explain(&ScreenView::new(self.screen.terminal(), &frame), Instant::now())
            .into_iter();
        let running = self.process.is_some();
        let evidence = evidence.map(|agent::Evidence { source, finding, decisive }| {
            api::Evidence { source: source.into(), finding, decisive: decisive && running }
        });
        api::Explanation { session: Some(self.describe()), evidence: evidence.collect() }
    }
}
