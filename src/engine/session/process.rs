//! A session's program: starting it, reading and writing its PTY, and its end.

use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, Winsize};
use tokio::io::Interest;

use super::hooks::HookPipe;
use super::{Session, Timer};
use crate::agent::{Catalog, Progress, Tracker};
use crate::api::{self, event};
use crate::base::clock;
use crate::engine::keeper_link::Held;
use crate::engine::store::journal::Kind;
use crate::engine::store::record::Ending;
use crate::keeper::protocol::Program;
use crate::platform::{self, Signal};
use crate::terminal::Effect;
use crate::terminal::input::{self, Input, Key, MAX_PASTE, Phase, mods};

/// All that a PTY gives at once.
const READ: usize = 4096;
/// A read this large is not an echo.
const FLOOD_READ: usize = 1024;
const FLOOD_SLICE: Duration = Duration::from_millis(8);
/// A synchronized frame is shown after this long, even if it has not ended.
const FRAME_TIMEOUT: Duration = Duration::from_millis(200);
/// Replies are dropped for a program that has left this much input unread.
const MAX_UNREAD: usize = 1 << 20;

pub fn process_key(id: &str) -> String {
    format!("process/{id}")
}

fn outbox_key(id: &str) -> String {
    format!("outbox/{id}")
}

/// A program that is ready to start.
pub struct Launch {
    pub program: Program,
    pub catalog: Arc<Catalog>,
    pub history: crate::config::Scrollback,
    /// It starts with a prompt.
    pub prompted: bool,
}

pub struct Process {
    pub pid: u32,
    exit: platform::Watched,
    master: Arc<OwnedFd>,
    /// None during a flood, whose every write would wake the event loop for nothing.
    watch: Option<platform::Watched>,
    /// Nothing has the PTY's other end open any more.
    hung_up: bool,
}

fn watch(master: &Arc<OwnedFd>) -> std::io::Result<platform::Watched> {
    platform::watched(master.clone(), Interest::READABLE | Interest::WRITABLE)
}

impl Process {
    fn new(held: Held) -> Result<Process> {
        let (Some(pid), [exit, master]) = (held.entry.pid, &held.fds[..]) else {
            bail!("the keeper holds no PTY")
        };
        rustix::io::ioctl_fionbio(master, true)?;
        Ok(Process {
            pid,
            exit: platform::watched(exit.clone(), Interest::READABLE)?,
            master: master.clone(),
            watch: Some(watch(master)?),
            hung_up: false,
        })
    }

    pub async fn ended(&self) -> Option<()> {
        self.exit.readable().await.ok().map(drop)
    }

    pub async fn readable(&self) -> Option<()> {
        if self.hung_up { None } else { self.watch.as_ref()?.readable().await.ok().map(drop) }
    }

    pub async fn writable(&self) -> Option<()> {
        if self.hung_up { None } else { self.watch.as_ref()?.writable().await.ok().map(drop) }
    }

    /// The process group that has the terminal.
    pub fn foreground(&self) -> u32 {
        termios::tcgetpgrp(&self.master).map_or(self.pid, |group| group.as_raw_pid() as u32)
    }

    fn has_output_within(&self, wait: Duration) -> bool {
        let wait = Timespec::try_from(wait).unwrap_or_default();
        poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&wait))
            .is_ok_and(|ready| ready > 0)
    }
}

impl Session {
    pub fn start(&mut self, launch: Launch) -> Result<()> {
        let name = String::from_utf8_lossy(launch.program.argv.first().map_or(&[], Vec::as_slice))
            .into_owned();
        self.hooks = HookPipe::open(&self.server.session_dir(&self.record.id));
        let ending = self.record.ending.take();
        (self.record.stopping, self.record.headless) = (false, None);
        // Recorded first, so that no crash leaves a program that belongs to no session.
        self.server.keeper.hold(
            &super::record_key(&self.record.id),
            crate::engine::store::to_json(&self.record),
            Vec::new(),
        );
        let spawned = self
            .server
            .keeper
            .spawn(&process_key(&self.record.id), launch.program, &[])
            .and_then(Process::new);
        self.process = Some(
            spawned
                .inspect_err(|_| self.record.ending = ending)
                .with_context(|| format!("cannot run `{name}`"))?,
        );
        self.tracker = Tracker::new(launch.catalog, self.record.agent_name());
        self.record.progress =
            Progress::at_launch(&self.record.progress, self.tracker.has_rules(), launch.prompted);
        (self.record.since, self.record.unseen) = (clock::now(), false);
        self.screen.start_over(launch.history);
        self.screen.set_colors(&self.server.memory().colors);
        self.apply_size();
        self.after_output();
        self.save();
        tracing::info!(session = self.record.id, "started");
        Ok(())
    }

    /// A program that has not ended and that the keeper does not hold was lost to a reboot.
    pub(super) fn stop_if_lost(&mut self) {
        let is_held = self.server.keeper.get(&process_key(&self.record.id)).is_some();
        if !is_held && self.record.ending.is_none() && self.record.headless.is_none() {
            self.finish(Ending { stopped: true, ..Ending::default() });
        }
    }

    /// Takes over the program that an earlier server left running.
    pub(super) fn rejoin(&mut self) {
        let id = &self.record.id;
        self.tracker = Tracker::new(self.server.catalog(), self.record.agent_name());
        self.process = self
            .server
            .keeper
            .get(&process_key(id))
            .filter(|_| self.record.ending.is_none())
            .and_then(|held| Process::new(held).ok());
        if self.process.is_some() {
            self.hooks = HookPipe::open(&self.server.session_dir(id));
            let unread = self
                .server
                .keeper
                .note(&outbox_key(id))
                .and_then(|note| serde_json::from_str(&note).ok());
            self.outbox = unread.unwrap_or_default();
            self.server.keeper.release(&outbox_key(id));
            self.apply_size();
            self.after_output();
            self.observe();
        } else {
            self.server.keeper.release(&process_key(id));
            self.stop_if_lost();
        }
        self.announce();
    }

    pub(super) fn bequeath_outbox(&mut self) {
        if let Some(note) =
            serde_json::to_string(&self.outbox).ok().filter(|_| !self.outbox.is_empty())
        {
            self.server.keeper.hold(&outbox_key(&self.record.id), note, Vec::new());
        }
    }

    /// Reads once. Returns how much came; `None` when there is no more for now.
    fn read(&mut self, wait_for_readiness: bool) -> Option<usize> {
        let process = self.process.as_mut()?;
        let mut buffer = [0; READ];
        let outcome = match process.watch.as_ref().filter(|_| wait_for_readiness) {
            Some(watch) => platform::read_terminal(watch, &mut buffer),
            None => rustix::io::read(&process.master, &mut buffer).map_err(Into::into),
        };
        match outcome {
            Ok(len @ 1..) => {
                self.screen.change(Kind::Output, &buffer[..len]);
                self.carry_out_effects();
                return Some(len);
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            _ => process.hung_up = true,
        }
        None
    }

    /// Returns whether a flood has begun.
    pub(super) fn read_a_little(&mut self) -> bool {
        let Some(len) = self.read(true) else { return false };
        if len < FLOOD_READ {
            self.after_output();
        }
        len >= FLOOD_READ
    }

    /// Reads a slice of a flood on a worker thread.
    pub(super) async fn ride_flood(mut self: Box<Self>) -> Option<Box<Session>> {
        self.process.iter_mut().for_each(|process| process.watch = None);
        self = self.on_worker(Session::read_flood).await?;
        if let Some(process) = &mut self.process {
            let problem = |error: &_| {
                self.server.problem(format!("cannot watch `{}`: {error}", self.record.name))
            };
            process.watch = watch(&process.master).inspect_err(problem).ok();
        }
        Some(self)
    }

    fn read_flood(&mut self) {
        let began = Instant::now();
        let more = |process: &Process| {
            !process.hung_up && process.has_output_within(Duration::from_micros(300))
        };
        while began.elapsed() < FLOOD_SLICE
            && (self.read(false).is_some() || self.process.as_ref().is_some_and(more))
        {}
        self.viewers.flooding = began.elapsed() >= FLOOD_SLICE;
        self.timers.start(Timer::Trim, Duration::from_secs(1));
        self.after_output();
    }

    pub(super) fn end_frame(&mut self) {
        self.screen.change(Kind::EndFrame, &[]);
        self.after_output();
    }

    pub(super) fn after_output(&mut self) {
        self.carry_out_effects();
        match self.terminal().in_frame() {
            true => self.timers.start(Timer::Frame, FRAME_TIMEOUT),
            false => _ = self.timers.cancel(Timer::Frame),
        }
        self.publish_soon();
        self.timers.start(Timer::Observe, Duration::from_millis(40));
        self.timers.start(Timer::Settle, Duration::from_secs(2));
        self.timers.cancel(Timer::Quiet);
        self.timers.start(Timer::Quiet, Duration::from_secs(1));
    }

    fn carry_out_effects(&mut self) {
        if self.terminal().frames_ended()
            != std::mem::replace(
                &mut self.viewers.frames_ended,
                self.screen.terminal().frames_ended(),
            )
        {
            self.timers.cancel(Timer::Frame);
        }
        for effect in self.screen.take_effects() {
            // An agent whose state we follow is announced by us, once, and not again by itself.
            let followed = self.tracker.has_rules() || !self.terminal().status().reports.is_empty();
            match effect {
                Effect::Reply(bytes) if self.outbox.len() < MAX_UNREAD => self.outbox.extend(bytes),
                Effect::Clipboard(bytes) => {
                    self.emit(event::Kind::Clipboard(bytes), self.viewers.audience())
                }
                Effect::Bell if !followed || self.viewers.is_watched() => {
                    self.emit(event::Kind::Bell(api::Empty {}), None)
                }
                Effect::Notify(message) if !followed => {
                    self.emit(event::Kind::Attention(message), None)
                }
                _ => {}
            }
        }
        self.flush_outbox();
    }

    /// Encodes input for the program. Returns false if it has not been reading, and this would be too much.
    pub fn send(&mut self, inputs: &[Input]) -> bool {
        if self.outbox.len() > MAX_PASTE {
            return false;
        }
        let mut bytes = Vec::new();
        for input in inputs {
            input::encode(input, self.terminal(), &mut bytes);
            if matches!(input, Input::Key(key) if key.phase == Phase::Press && key.canonical() == Key::new('z', mods::CTRL))
            {
                self.timers.cancel(Timer::Continue);
                [150, 600, 2000]
                    .into_iter()
                    .for_each(|ms| self.timers.add(Timer::Continue, Duration::from_millis(ms)));
            }
        }
        self.viewers.expect_echo |= !bytes.is_empty();
        self.outbox.extend(bytes);
        self.flush_outbox();
        true
    }

    /// Input from a person. It never lands in the middle of a prompt that is being delivered.
    pub fn type_in(&mut self, inputs: Vec<Input>) -> bool {
        match &mut self.typed_meanwhile {
            Some(waiting) => waiting.extend(inputs),
            None => return self.send(&inputs),
        }
        true
    }

    pub fn hold_typing(&mut self, hold: bool) {
        let waiting = std::mem::replace(&mut self.typed_meanwhile, hold.then(Vec::new));
        self.send(&waiting.unwrap_or_default());
    }

    pub(super) fn flush_outbox(&mut self) {
        let Some(process) = self.process.as_ref().filter(|process| !process.hung_up) else {
            return self.outbox.clear();
        };
        while !self.outbox.is_empty() {
            let bytes = self.outbox.as_slices().0;
            let written = match &process.watch {
                Some(watch) => platform::write_terminal(watch, bytes),
                None => rustix::io::write(&process.master, bytes).map_err(Into::into),
            };
            match written {
                Ok(written) => drop(self.outbox.drain(..written)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(_) => self.outbox.clear(),
            }
        }
        self.outbox.shrink_to(READ);
    }

    /// With no shell beneath it, nobody would ever continue a program that suspends itself.
    pub(super) fn undo_suspend(&mut self) {
        if let Some(process) =
            self.process.as_ref().filter(|process| process.foreground() == process.pid)
        {
            platform::signal_group(process.pid, Signal::CONT);
        }
    }

    pub(super) fn ask_for_redraw(&self) {
        if let Some(process) = &self.process {
            platform::signal_group(process.foreground(), Signal::WINCH);
        }
    }

    /// Brings the terminal and the PTY to the recorded size. The kernel signals the program only if that is a change.
    pub(super) fn apply_size(&mut self) {
        let size = self.record.size;
        self.screen.resize(size);
        let (width, height) = self.terminal().terminal_colors().cell_size();
        let Some(master) = self.process.as_ref().map(|process| &process.master) else { return };
        if termios::tcgetwinsize(master)
            .is_ok_and(|now| (now.ws_col, now.ws_row) != (size.cols, size.rows))
        {
            let (ws_xpixel, ws_ypixel) =
                (width.saturating_mul(size.cols), height.saturating_mul(size.rows));
            _ = termios::tcsetwinsize(
                master,
                Winsize { ws_col: size.cols, ws_row: size.rows, ws_xpixel, ws_ypixel },
            );
        }
    }

    pub(super) fn ended(&mut self) {
        // Bounded, since a descendant may still be writing.
        (0..256).map_while(|_| self.read(false)).count();
        self.read_hooks();
        self.end_frame();
        let exit = self.server.keeper.exit_of(&process_key(&self.record.id));
        tracing::info!(session = self.record.id, code = exit.code, signal = exit.signal, "ended");
        let own_doing = !self.record.stopping;
        self.finish(Ending { stopped: !own_doing, exit });
        if self.record.transient && exit.code == Some(0) {
            self.delete();
        } else if own_doing && self.tracker.has_rules() && !self.viewers.is_watched() {
            self.call_for_attention(self.describe().state_label());
        }
    }

    pub(super) fn finish(&mut self, ending: Ending) {
        (self.process, self.hooks) = (None, None);
        self.outbox.clear();
        self.record.progress = Progress::at_launch(&self.record.progress, false, false);
        (self.record.ending, self.record.since, self.record.unseen) =
            (Some(ending), clock::now(), false);
        self.save();
        self.server.keeper.release(&process_key(&self.record.id));
    }
}
