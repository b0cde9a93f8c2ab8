//! A program's output: reading it into the screen, and carrying out what it asks for.

use std::time::{Duration, Instant};

use super::viewers::ALERT_INTERVAL;
use super::{Session, Timer};
use crate::engine::signals::Signal;
use crate::engine::store::journal::Kind;
use crate::terminal::Effect;

/// All that a PTY gives at once.
const READ: usize = 4096;
/// A flood keeps the session on a worker for this long, and then commands get their turn.
const FLOOD_SLICE: Duration = Duration::from_millis(8);
/// A flood is over when it pauses for this long.
const FLOOD_GAP: Duration = Duration::from_micros(300);
/// A descendant may still be writing after the program's exit.
const MAX_READS_AFTER_EXIT: usize = 256;
/// Replies are dropped for a program that has left this much input unread.
const MAX_UNREAD: usize = 1 << 20;
/// A synchronized frame is shown after this long, even if it has not ended.
const FRAME_TIMEOUT: Duration = Duration::from_millis(200);
const OBSERVE_AFTER: Duration = Duration::from_millis(40);
const SETTLE_AFTER: Duration = Duration::from_secs(2);
pub(super) const QUIET_AFTER: Duration = Duration::from_secs(1);
pub(super) const TRIM_AFTER: Duration = Duration::from_secs(1);

impl Session {
    /// Reads once, into the journal alone. Returns `None` when there is no more for now.
    fn read<'a>(&mut self, buffer: &'a mut [u8; READ]) -> Option<&'a [u8]> {
        let len = self.pty()?.read(buffer)?;
        if self.is_asleep() {
            return Some(&[]);
        }
        self.screen.record(Kind::Output, &buffer[..len]);
        Some(&buffer[..len])
    }

    fn parse(&mut self, output: &[u8]) {
        self.screen.apply(Kind::Output, output);
        self.carry_out_effects();
    }

    /// Returns whether anything came.
    fn read_and_parse(&mut self, buffer: &mut [u8; READ]) -> bool {
        let Some(output) = self.read(buffer) else { return false };
        self.parse(output);
        true
    }

    /// Reads once on the event loop. Whatever is more than an echo goes on a worker.
    pub(super) async fn take_output(mut self: Box<Self>) -> Option<Box<Session>> {
        let mut heavy = None;
        self.guarded(|session| match session.read(&mut [0; READ]) {
            Some(output) if session.screen.terminal().is_light(output) => {
                session.parse(output);
                session.after_output();
            }
            output => heavy = output.map(Vec::from),
        });
        match heavy {
            Some(output) => self.ride_flood(output).await,
            None => Some(self),
        }
    }

    /// Parses `first`, and reads a slice of what follows, on a worker thread.
    async fn ride_flood(mut self: Box<Self>, first: Vec<u8>) -> Option<Box<Session>> {
        if let Some(pty) = self.pty() {
            pty.unwatch();
        }
        self = self.on_worker(move |session| session.read_flood(&first)).await?;
        if let Some(Err(error)) = self.pty().map(|pty| pty.watch()) {
            let name = &self.record.status.name;
            self.context.problems.report(format!("cannot watch `{name}`: {error}"));
        }
        Some(self)
    }

    fn read_flood(&mut self, first: &[u8]) {
        let began = Instant::now();
        self.parse(first);
        let mut buffer = [0; READ];
        while began.elapsed() < FLOOD_SLICE {
            let goes_on = self.read_and_parse(&mut buffer)
                || self.pty().is_some_and(|pty| pty.has_output_within(FLOOD_GAP));
            if self.screen.needs_checkpoint() {
                self.screen.checkpoint();
            }
            if !goes_on {
                break;
            }
        }
        if began.elapsed() >= FLOOD_SLICE {
            self.viewers.note_full_flood_slice();
        }
        self.timers.start(Timer::Trim, TRIM_AFTER);
        self.after_output();
    }

    pub(super) fn read_last_output(&mut self) {
        if let Some(pty) = self.pty() {
            // The event loop may not have heard of the last bytes yet.
            pty.unwatch();
        }
        for _ in 0..MAX_READS_AFTER_EXIT {
            if !self.read_and_parse(&mut [0; READ]) {
                break;
            }
        }
    }

    pub(super) fn end_frame(&mut self) {
        self.screen.change(Kind::EndFrame, &[]);
        self.after_output();
    }

    pub(super) fn after_output(&mut self) {
        self.carry_out_effects();
        if self.screen.terminal().in_frame() {
            self.timers.start(Timer::Frame, FRAME_TIMEOUT);
        } else {
            self.timers.cancel(Timer::Frame);
        }
        self.publish_soon();
        self.follow_folder_soon();
        self.timers.start(Timer::Observe, OBSERVE_AFTER);
        self.timers.start(Timer::Settle, SETTLE_AFTER);
        self.timers.restart(Timer::Quiet, QUIET_AFTER);
    }

    fn carry_out_effects(&mut self) {
        if self.screen.take_frame_ended() {
            self.timers.cancel(Timer::Frame);
        }
        for effect in self.screen.take_effects() {
            self.carry_out_effect(effect);
        }
    }

    fn carry_out_effect(&mut self, effect: Effect) {
        // An agent whose state we follow is announced by us, once, and not again by itself.
        let is_followed =
            self.tracker.has_rules() || !self.screen.terminal().status().reports.is_empty();
        match effect {
            Effect::Reply(bytes) => {
                if let Some(pty) = self.pty().filter(|pty| pty.unread() < MAX_UNREAD) {
                    pty.write(&bytes);
                }
            }
            Effect::Clipboard(bytes) => {
                let is_sandboxed = self.record.spec.sandbox.is_some();
                for client in self.viewers.clipboard_audience(is_sandboxed) {
                    let signal = Signal::Clipboard(self.id().clone(), bytes.clone());
                    self.context.signals.send(Some(client), signal);
                }
            }
            Effect::Bell => {
                if (!is_followed || self.viewers.is_watched()) && self.viewers.bells.allows() {
                    self.context.signals.send(None, Signal::Bell(self.id().clone()));
                }
            }
            Effect::Notify(_) if is_followed => {}
            Effect::Notify(message) => {
                self.viewers.held_notification = Some(message);
                self.pass_on_notification();
            }
        }
    }

    /// Of notifications that come too fast, the last is passed on a moment later.
    pub(super) fn pass_on_notification(&mut self) {
        if !self.viewers.notifications.allows() {
            self.timers.start(Timer::Notification, ALERT_INTERVAL);
        } else if let Some(message) = self.viewers.held_notification.take() {
            self.timers.cancel(Timer::Notification);
            self.context.signals.send(None, Signal::Attention(self.id().clone(), message));
        }
    }
}
