//! A session's side of sleep: whether its agent may be ended now, and what asks for it back.
//! `calls/sleep.rs` ends and starts the processes.

use std::time::{Duration, Instant};

use super::{Driver, Session, Timer};
use crate::agent::{Composer, State, is_usage_limit};
use crate::base::clock;
use crate::engine::info::Sleep;
use crate::engine::keeper_link::Holding;
use crate::engine::processes::Program;
use crate::engine::store::record::Lifecycle;
use crate::engine::store::typeahead::{Look, Step, is_typing};
use crate::terminal::input::Input;

/// What somebody has just typed may not show yet.
const TYPING_PAUSE: Duration = Duration::from_secs(1);

/// Why a session stays awake.
#[derive(Debug, PartialEq)]
pub enum Wakefulness {
    /// It has not rested for long enough, by this much.
    NotYet(Duration),
    /// A process of this name, which may be about to end.
    Task(String),
    /// In words that follow the session's name.
    Refused(&'static str),
}

impl Session {
    pub(super) fn sleep(&self) -> Sleep {
        match self.record.status.lifecycle {
            Lifecycle::FallingAsleep => Sleep::Falling,
            Lifecycle::Asleep if self.record.status.typeahead.is_some() => Sleep::Wanted,
            Lifecycle::Asleep => Sleep::Asleep,
            _ => Sleep::Awake,
        }
    }

    pub(super) fn is_asleep(&self) -> bool {
        self.record.status.lifecycle.is_asleep()
    }

    /// From here on its screen stays as it is. With `unused_for`, it must have been neither active
    /// nor on show for so long. Blocks.
    pub(super) fn fall_asleep(&mut self, unused_for: Option<Duration>) -> Result<(), Wakefulness> {
        if self.is_asleep() {
            return Ok(());
        }
        self.observe();
        self.check_is_at_rest()?;
        self.check_is_unused(unused_for)?;
        self.check_can_resume()?;
        let Driver::Pty(running) = &self.driver else {
            return Err(Wakefulness::Refused("has ended"));
        };
        let program = Program { spec: self.record.spec.clone(), leader: Some(running.pty.pid) };
        let ready_at = self.record.status.ready_at.unwrap_or_default();
        if let Some(name) = program.background_task(&self.catalog, ready_at) {
            return Err(Wakefulness::Task(name));
        }
        self.end_frame();
        self.record.status.lifecycle = Lifecycle::FallingAsleep;
        self.save();
        Ok(())
    }

    fn check_is_at_rest(&mut self) -> Result<(), Wakefulness> {
        let frame = self.screen.frame();
        let composer = self.tracker.composer(&frame);
        let has_loose_keys = self.running().is_some_and(|running| running.has_loose_keys);
        let status = &self.record.status;
        let why = match status.progress.state {
            _ if status.lifecycle.ending().is_some() => "has ended",
            _ if status.lifecycle.is_headless() => "is headless, and has no process between turns",
            _ if !self.tracker.runs_agent() || self.tracker.detected_agent().is_some() => {
                "was not launched as an agent, so it could not be resumed"
            }
            State::Blocked => "is waiting for an answer",
            State::Background => "has a background task",
            State::Starting | State::Working => "is not idle",
            State::Unknown => "is not known to be idle",
            State::Idle if self.queue.count > 0 => "has prompts in its queue",
            State::Idle if status.typeahead.is_some() || composer == Composer::Draft => {
                "has unsent text in its input box"
            }
            State::Idle if composer == Composer::NotDescribed && has_loose_keys => {
                "may have unsent text, since its agent's file describes no input box"
            }
            State::Idle if composer == Composer::Hidden => "does not show its input box",
            State::Idle => return Ok(()),
        };
        Err(Wakefulness::Refused(why))
    }

    fn check_is_unused(&mut self, unused_for: Option<Duration>) -> Result<(), Wakefulness> {
        let typed = self.running().and_then(|running| running.typed_at);
        let since = |time: Option<Instant>| time.map_or(Duration::MAX, |time| time.elapsed());
        let mut left = TYPING_PAUSE.saturating_sub(since(typed));
        if let Some(span) = unused_for {
            let is_on_show = !self.viewers.is_empty() || !self.watchers.is_empty();
            let unseen = if is_on_show { Duration::ZERO } else { since(self.viewers.last_shown) };
            let unused = self.state_age().min(unseen).min(since(typed));
            left = left.max(span.saturating_sub(unused));
        }
        if left.is_zero() { Ok(()) } else { Err(Wakefulness::NotYet(left)) }
    }

    /// Blocks.
    fn check_can_resume(&mut self) -> Result<(), Wakefulness> {
        if self.record.status.conversation.is_unconfirmed() {
            self.confirm_conversation();
        }
        let conversation = &self.record.status.conversation;
        let home = self.record.spec.tool_home(&self.dir());
        let can_resume = self.tracker.agent().is_some_and(|agent| {
            agent.can_resume(conversation) && !agent.has_lost(&conversation.id, &home)
        });
        let why = "has no stored conversation that its agent can resume";
        can_resume.then_some(()).ok_or(Wakefulness::Refused(why))
    }

    fn state_age(&self) -> Duration {
        Duration::from_millis((clock::now() - self.record.status.since).max(0) as u64)
    }

    /// Its program has ended, as it was told to.
    pub(super) fn stay_asleep(&mut self) {
        self.driver = Driver::None;
        self.record.status.lifecycle = Lifecycle::Asleep;
        self.save();
        self.context.keeper.release(&Holding::Process.key(self.id()));
        self.timers.start(Timer::Trim, Duration::ZERO);
    }

    /// Changes nothing in a session that is awake.
    pub(super) fn ask_to_wake(&mut self) {
        if self.is_asleep() && self.record.status.typeahead.is_none() {
            self.record.status.typeahead = Some(<_>::default());
            self.remember();
        }
    }

    fn look(&mut self) -> Look {
        let frame = self.screen.frame();
        let progress = &self.record.status.progress;
        let rules = self.tracker.agent().map(|agent| agent.input.clone()).unwrap_or_default();
        let composer = self.tracker.composer(&frame);
        let state = match progress.state {
            _ if self.is_asleep() => State::Starting,
            // A usage limit beside the input box is no dialog.
            State::Blocked if is_usage_limit(&progress.reason) && composer.is_showing() => {
                State::Idle
            }
            state => state,
        };
        Look {
            state,
            age: self.state_age(),
            composer,
            turns_begun: progress.turns_begun,
            submit_key: rules.submit_key(),
        }
    }

    /// Whether this input must wait, since the agent sleeps or is only just waking.
    pub(super) fn must_hold(&mut self, inputs: &[Input]) -> bool {
        if self.record.status.typeahead.is_none() {
            return self.is_asleep();
        }
        let look = self.look();
        let typeahead = self.record.status.typeahead.as_ref();
        typeahead.is_some_and(|held| !held.is_overtaken_by(inputs, &look, Instant::now()))
    }

    /// Returns false if there is no room for it.
    pub(super) fn hold_until_awake(&mut self, inputs: Vec<Input>) -> bool {
        if !inputs.iter().any(is_typing) {
            return true;
        }
        let typeahead = self.record.status.typeahead.get_or_insert_default();
        let is_held = typeahead.hold(inputs, Instant::now());
        self.remember();
        self.timers.start(Timer::Typeahead, Duration::ZERO);
        is_held
    }

    /// Gives the agent as much of what was held as it can take now. Blocks.
    pub(super) fn pass_on_typeahead(&mut self) {
        if self.record.status.typeahead.is_none() || self.is_asleep() {
            return;
        }
        self.update_state();
        let look = self.look();
        let Some(typeahead) = &mut self.record.status.typeahead else { return };
        match typeahead.next_step(&look, Instant::now()) {
            Step::Wait(None) => {}
            Step::Wait(Some(span)) => self.timers.start(Timer::Typeahead, span),
            Step::Send(inputs) => {
                // First, so that a crash cannot give them twice.
                self.remember();
                self.context.keeper.flush_blocking();
                self.note_typing(&inputs);
                self.send(&inputs);
                self.timers.start(Timer::Typeahead, Duration::ZERO);
            }
            Step::Done => {
                self.record.status.typeahead = None;
                self.remember();
                self.published.observed.send_replace(());
            }
        }
    }

    /// The session has ended, so there is nobody to give it to.
    pub(super) fn drop_typeahead(&mut self) {
        if self.record.status.typeahead.take().is_some_and(|held| !held.is_empty()) {
            let name = &self.record.status.name;
            let problem = format!("`{name}` ended before it could take what was typed to it");
            self.context.problems.report(problem);
        }
    }
}
