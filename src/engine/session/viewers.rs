//! The clients that show a session: when they get frames, and whose pane decides its size.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::output::{QUIET_AFTER, TRIM_AFTER};
use super::{Session, Timer};
use crate::base::clock;
use crate::engine::signals::ClientId;
use crate::terminal::input::Input;
use crate::terminal::{Size, TerminalColors};

/// Sustained output is shown this often.
const FRAME_INTERVAL: Duration = Duration::from_millis(25);
/// Nobody reads a flood, and each of its frames may be in the way of an echo.
const FLOOD_INTERVAL: Duration = Duration::from_millis(42);
/// This many frames may follow input at once, since an echo often comes in parts.
const ECHO_FRAMES: u8 = 3;
/// Of a run of new sizes, the program gets the first, and then the last after this pause.
const RESIZE_PAUSE: Duration = Duration::from_millis(150);
/// The time that a program gets to redraw, before its state is read at a new size.
const REDRAW_TIME: Duration = Duration::from_millis(300);
/// A program's bells, and its notifications, are passed on no more often than this.
pub const ALERT_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Viewer {
    /// `None` for a preview.
    pub room: Option<Size>,
    /// Its pane has the keyboard.
    pub has_focus: bool,
    /// Its window is not the one in front.
    pub is_away: bool,
    pub wake: Arc<Notify>,
}

#[derive(Default)]
pub struct Throttle {
    last: Option<Instant>,
}

impl Throttle {
    pub fn allows(&mut self) -> bool {
        let is_due = self.last.is_none_or(|last| last.elapsed() >= ALERT_INTERVAL);
        if is_due {
            self.last = Some(Instant::now());
        }
        is_due
    }
}

#[derive(Default)]
pub struct Viewers {
    all: BTreeMap<ClientId, Viewer>,
    /// The client that last used the session.
    owner: Option<ClientId>,
    /// When a client last stopped showing it.
    pub last_shown: Option<Instant>,
    last_frame: Option<Instant>,
    /// How many more frames may be shown without a pause.
    echo_frames: u8,
    is_in_flood: bool,
    pub bells: Throttle,
    pub notifications: Throttle,
    pub held_notification: Option<String>,
}

impl Viewers {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn is_watched(&self) -> bool {
        self.all.values().any(|viewer| viewer.has_focus && !viewer.is_away)
    }

    /// Whose clipboard the program writes to: only those of clients where its pane has the focus,
    /// and of those the one that last used it. A sandbox also needs that window to be in front.
    pub fn clipboard_audience(&self, is_sandboxed: bool) -> Vec<ClientId> {
        let may_write = |viewer: &Viewer| viewer.has_focus && !(is_sandboxed && viewer.is_away);
        let focused = self.all.iter().filter(|(_, viewer)| may_write(viewer));
        let clients: Vec<ClientId> = focused.map(|(client, _)| *client).collect();
        match self.owner.filter(|owner| clients.contains(owner)) {
            Some(owner) => vec![owner],
            None => clients,
        }
    }

    pub fn room_of(&self, client: ClientId) -> Option<Size> {
        self.all.get(&client)?.room
    }

    pub fn owners_room(&self) -> Option<Size> {
        self.room_of(self.owner?)
    }

    fn is_unowned_or_owned_by(&self, client: ClientId) -> bool {
        self.owner.is_none_or(|owner| owner == client)
    }

    pub fn expect_echo(&mut self) {
        self.echo_frames = ECHO_FRAMES;
    }

    pub fn note_full_flood_slice(&mut self) {
        self.is_in_flood = true;
    }

    /// How long the next frame must wait. An echo does not.
    fn take_frame_delay(&mut self) -> Duration {
        let is_in_flood = std::mem::take(&mut self.is_in_flood);
        if self.echo_frames > 0 {
            self.echo_frames -= 1;
            return Duration::ZERO;
        }
        let interval = if is_in_flood { FLOOD_INTERVAL } else { FRAME_INTERVAL };
        self.last_frame.map_or(Duration::ZERO, |last| interval.saturating_sub(last.elapsed()))
    }
}

impl Session {
    pub(super) fn show(&mut self, client: ClientId, viewer: Viewer, claim: bool) {
        let was_watched = self.viewers.is_watched();
        let room = viewer.room;
        let is_new_room = room != self.viewers.room_of(client);
        let has_focus = viewer.has_focus && (claim || !viewer.is_away);
        let had_focus = self.viewers.all.insert(client, viewer).is_some_and(|it| it.has_focus);
        // One that is put to sleep while it has the focus sleeps on.
        if has_focus && (claim || !had_focus) {
            self.ask_to_wake();
        }
        let decides_size = claim || (is_new_room && self.viewers.is_unowned_or_owned_by(client));
        if room.is_some() && decides_size {
            self.viewers.owner = Some(client);
            let was_resizing = self.timers.cancel(Timer::Resize);
            if !was_resizing {
                self.fit();
            }
            if is_new_room || Some(self.record.status.size) != room {
                self.timers.start(Timer::Resize, RESIZE_PAUSE);
            }
        }
        self.viewers_changed(was_watched);
    }

    pub(super) fn hide(&mut self, client: ClientId) {
        let was_watched = self.viewers.is_watched();
        if self.viewers.all.remove(&client).is_some() {
            self.viewers.last_shown = Some(Instant::now());
            self.timers.restart(Timer::Quiet, QUIET_AFTER);
            self.viewers_changed(was_watched);
        }
    }

    /// The size stays until somebody else has a use for it.
    pub(super) fn detach(&mut self, client: ClientId) {
        if self.viewers.owner == Some(client) {
            self.fit();
            self.viewers.owner = None;
        }
        self.hide(client);
    }

    fn viewers_changed(&mut self, was_watched: bool) {
        let is_watched = self.viewers.is_watched();
        if is_watched != was_watched {
            self.send(&[Input::Focus(is_watched)]);
        }
        let status = &mut self.record.status;
        if is_watched && (status.unseen || status.called.is_some()) {
            status.unseen = false;
            status.called = None;
            self.remember();
        } else if was_watched && !is_watched && status.progress.dialog.is_some() {
            status.called = Some(clock::now());
            self.remember();
        }
        self.publish();
    }

    /// A client types, so the session takes its size first.
    pub(super) fn claim(&mut self, client: ClientId) {
        if self.viewers.room_of(client).is_some() {
            self.viewers.owner = Some(client);
            self.fit();
        }
    }

    pub(super) fn would_resize(&self, room: Option<Size>) -> bool {
        // Nothing would redraw the full-screen picture of a program that has ended.
        let is_frozen =
            (!self.has_pty() || self.is_asleep()) && self.screen.terminal().on_alternate_screen();
        !is_frozen && room.is_some_and(|room| room != self.record.status.size)
    }

    /// Takes the size of the owner's pane. A new size rewraps the scrollback, so it needs a worker.
    pub(super) fn fit(&mut self) {
        let room = self.viewers.owners_room();
        let Some(size) = room.filter(|_| self.would_resize(room)) else { return };
        self.record.status.size = size;
        self.apply_size();
        self.remember();
        self.publish();
        self.timers.start(Timer::Observe, REDRAW_TIME);
        self.timers.start(Timer::Trim, TRIM_AFTER);
        self.timers.restart(Timer::Quiet, QUIET_AFTER);
    }

    /// Brings the terminal and the PTY to the recorded size.
    pub(super) fn apply_size(&mut self) {
        let size = self.record.status.size;
        self.screen.resize(size);
        let cell = self.screen.terminal().terminal_colors().cell_size();
        if let Some(pty) = self.pty() {
            pty.resize(size, cell);
        }
    }

    /// A client's terminal has new colours. They count unless another client owns the session.
    pub(super) fn set_colors(&mut self, client: ClientId, colors: &TerminalColors) {
        let is_new = colors != self.screen.terminal().terminal_colors();
        if is_new && self.has_pty() && self.viewers.is_unowned_or_owned_by(client) {
            self.screen.set_colors(colors);
            self.after_output();
        }
    }

    /// Shows an echo at once, and anything else no more often than the frame rate.
    pub(super) fn publish_soon(&mut self) {
        match self.viewers.take_frame_delay() {
            Duration::ZERO => self.publish(),
            delay => self.timers.start(Timer::Publish, delay),
        }
    }

    pub(super) fn publish(&mut self) {
        self.timers.cancel(Timer::Publish);
        let frames = &self.published.frames;
        if self.viewers.all.is_empty() {
            if !frames.borrow().rows.is_empty() {
                frames.send_replace(Arc::default());
            }
            return;
        }
        let frame = self.screen.frame();
        if **frames.borrow() != frame {
            frames.send_replace(Arc::new(frame));
            self.viewers.last_frame = Some(Instant::now());
        }
        for viewer in self.viewers.all.values() {
            viewer.wake.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn viewers(owner: u64, panes: &[(u64, bool, bool)]) -> Viewers {
        let mut viewers = Viewers { owner: Some(ClientId(owner)), ..Viewers::default() };
        for &(client, has_focus, is_away) in panes {
            let viewer = Viewer { room: None, has_focus, is_away, wake: Arc::default() };
            viewers.all.insert(ClientId(client), viewer);
        }
        viewers
    }

    #[test]
    fn only_a_pane_with_the_focus_writes_the_clipboard() {
        assert_eq!(viewers(1, &[]).clipboard_audience(false), []);
        assert_eq!(viewers(1, &[(1, false, false)]).clipboard_audience(false), []);
        let two = viewers(1, &[(1, false, false), (2, true, false)]);
        assert_eq!(two.clipboard_audience(false), [ClientId(2)]);
        let both = viewers(1, &[(1, true, false), (2, true, false)]);
        assert_eq!(both.clipboard_audience(false), [ClientId(1)]);
    }

    #[test]
    fn a_sandbox_needs_the_window_in_front_too() {
        let away = viewers(1, &[(1, true, true)]);
        assert_eq!(away.clipboard_audience(false), [ClientId(1)]);
        assert_eq!(away.clipboard_audience(true), []);
    }
}
