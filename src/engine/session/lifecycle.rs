//! The steps of a session's life: starting, recovering, stopping, ending and being deleted.

use strum::IntoEnumIterator;

use super::{Driver, HookPipe, Running, Session, Timer};
use crate::agent::{Progress, Tracker};
use crate::base::clock;
use crate::engine::Result;
use crate::engine::driver::{self, Pty};
use crate::engine::events::{Event, EventKind};
use crate::engine::keeper_link::Holding;
use crate::engine::launch::Launch;
use crate::engine::store;
use crate::engine::store::record::{Ending, Lifecycle, Record};

impl Session {
    /// Blocks.
    pub(super) fn start(&mut self, launch: Launch) -> Result<()> {
        driver::check_room()?;
        let hooks = self.open_hook_pipe();
        let before = self.record.clone();
        self.record.spec.env = launch.stored_env;
        self.record.spec.wrapped = launch.wrapped;
        self.record.status.agents_worktree = launch.agents_worktree;
        self.record.status.conversation = launch.conversation;
        self.record.status.rules = launch.rules;
        self.record.status.set_up.clear();
        self.record.status.lifecycle = Lifecycle::Running;
        self.record.status.ready_at = None;
        self.record.status.context_percent = None;
        // Recorded first, so that no crash leaves a program that belongs to no session.
        self.hand_record_to_keeper();
        match Pty::spawn(&self.context.keeper, self.id(), launch.program) {
            Ok(pty) => self.drive(pty, hooks, false),
            Err(error) => {
                self.record = before;
                self.hand_record_to_keeper();
                return Err(error.into());
            }
        }
        self.catalog = launch.catalog;
        self.tracker = Tracker::new(self.catalog.clone(), self.record.spec.agent.clone());
        let status = &mut self.record.status;
        status.progress =
            Progress::at_launch(&status.progress, self.tracker.has_rules(), launch.prompted);
        status.since = clock::now();
        status.unseen = false;
        self.screen.start_over(launch.scrollback);
        self.screen.set_colors(&launch.colors);
        self.apply_size();
        self.after_output();
        self.save();
        self.make_known();
        tracing::info!(session = %self.id(), "started");
        Ok(())
    }

    fn drive(&mut self, pty: Pty, hooks: Option<HookPipe>, has_loose_keys: bool) {
        let running = Running {
            pty,
            hooks,
            held_input: None,
            typed_at: None,
            has_loose_keys,
            foreground_probe: None,
            sandboxed_shell: None,
        };
        self.driver = Driver::Pty(Box::new(running));
    }

    fn open_hook_pipe(&self) -> Option<HookPipe> {
        match HookPipe::open(&self.dir()) {
            Ok(pipe) => Some(pipe),
            Err(error) => {
                // Its state still follows its reports and its screen.
                tracing::warn!(session = %self.id(), "it runs without hooks: {error:#}");
                None
            }
        }
    }

    /// A program that has not ended and that the keeper does not hold was lost with that keeper.
    /// So were the credentials that a sleeping one would wake with.
    pub(super) fn stop_if_lost(&mut self) {
        let is_lost = |holding: Holding| self.context.keeper.get(&holding.key(self.id())).is_none();
        let lifecycle = &self.record.status.lifecycle;
        if (lifecycle.is_on_pty() && is_lost(Holding::Process))
            || (lifecycle.is_asleep() && is_lost(Holding::Record))
        {
            self.finish(Ending::STOPPED);
        }
    }

    /// Takes over the screen and the program that an earlier server left. Blocks.
    pub(super) fn recover(&mut self) {
        let is_whole = self.screen.recover();
        if self.screen.is_displaced() {
            self.timers.start(Timer::Settle, std::time::Duration::ZERO);
        }
        if self.record.status.lifecycle.is_on_pty() {
            self.rejoin(is_whole);
        } else {
            self.context.keeper.release(&Holding::Process.key(self.id()));
        }
        // The last server may have died between the keeper's copy and the disk's.
        let on_disk = store::read::<Record>(&Record::path(&self.dir()));
        if on_disk.is_ok_and(|stored| stored.for_disk() == self.record.for_disk()) {
            self.announce();
        } else {
            self.save();
        }
    }

    fn rejoin(&mut self, screen_is_whole: bool) {
        let pty = match Pty::rejoin(&self.context.keeper, self.id()) {
            Ok(pty) => pty,
            Err(error) => {
                let name = &self.record.status.name;
                let loss = format!("the program of `{name}` could not be taken over: {error:#}");
                self.context.problems.report_loss(loss);
                return self.finish(Ending::STOPPED);
            }
        };
        if !screen_is_whole {
            pty.ask_for_redraw();
        }
        // The earlier server may have shown it until now.
        self.viewers.last_shown = Some(std::time::Instant::now());
        self.drive(pty, self.open_hook_pipe(), true);
        self.apply_size();
        self.after_output();
        self.observe_foreground_now();
    }

    pub(super) fn begin_stop(&mut self) {
        let lifecycle = &mut self.record.status.lifecycle;
        match lifecycle {
            Lifecycle::Running | Lifecycle::FallingAsleep => *lifecycle = Lifecycle::Stopping(None),
            Lifecycle::InTurn(turn) => *lifecycle = Lifecycle::Stopping(Some(turn.clone())),
            Lifecycle::BetweenTurns | Lifecycle::Asleep => return self.finish(Ending::STOPPED),
            Lifecycle::Stopping(_) | Lifecycle::Ended { .. } => return,
        }
        // After a reboot it counts as stopped anyway, so the disk need not know.
        self.remember();
    }

    /// Blocks.
    pub(super) fn program_ended(&mut self) {
        if self.is_asleep() {
            return self.stay_asleep();
        }
        self.read_last_output();
        self.read_last_hooks();
        self.end_frame();
        let exit = self.context.keeper.exit_of(&Holding::Process.key(self.id()));
        tracing::info!(session = %self.id(), code = exit.code, signal = exit.signal, "ended");
        let stopped = self.record.status.lifecycle.is_stopping();
        let is_unnoticed = !stopped && !self.viewers.is_watched();
        self.record.status.called = is_unnoticed.then(clock::now);
        self.finish(Ending { stopped, exit });
        if self.record.spec.transient && exit.code == Some(0) {
            self.delete();
        } else if is_unnoticed && self.tracker.has_rules() {
            self.call_for_attention(self.describe().ending_label());
        }
    }

    pub(super) fn finish(&mut self, ending: Ending) {
        self.driver = Driver::None;
        self.drop_typeahead();
        let status = &mut self.record.status;
        status.lifecycle = Lifecycle::Ended { ending, headless: status.lifecycle.is_headless() };
        status.progress = Progress::at_launch(&status.progress, false, false);
        status.context_percent = None;
        status.since = clock::now();
        status.unseen = false;
        self.save();
        self.context.keeper.release(&Holding::Process.key(self.id()));
    }

    /// Blocks.
    pub(super) fn close(&mut self) {
        self.read_last_hooks();
        if let Driver::Pty(running) = &self.driver {
            running.pty.hand_over(&self.context.keeper, self.id());
        }
        if self.timers.cancel(Timer::Confirm) {
            self.confirm_conversation();
        }
        self.screen.settle();
        self.save();
        self.closed = true;
    }

    pub(super) fn delete(&mut self) {
        if self.published.is_known {
            let info = self.announce();
            let event = Event::new(EventKind::Removed, Some(info.clone()));
            self.context.events.record(event.with_old_state(info.state));
        }
        self.context.writer.remove_folder(self.dir());
        self.screen.end_displacement();
        for holding in Holding::iter() {
            self.context.keeper.release(&holding.key(self.id()));
        }
        self.closed = true;
    }
}
