//! The clients that show a session: when they get frames, and whose pane decides its size.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::{Session, Timer};
use crate::api::{self, event};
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

pub type ClientId = u64;

#[derive(Clone)]
pub struct Viewer {
    /// `None` for a preview.
    pub room: Option<Size>,
    /// It has the keyboard, in a window that is in front.
    pub focused: bool,
    pub wake: Arc<Notify>,
}

#[derive(Default)]
pub struct Viewers {
    all: BTreeMap<ClientId, Viewer>,
    owner: Option<ClientId>,
    published: Option<Instant>,
    pub expect_echo: bool,
    pub flooding: bool,
    echo_frames: u8,
    pub frames_ended: u64,
}

impl Viewers {
    pub fn is_watched(&self) -> bool {
        self.all.values().any(|viewer| viewer.focused)
    }

    /// Whose clipboard a program writes to: the client that last used it, else all.
    pub fn audience(&self) -> Option<ClientId> {
        self.owner
    }
}

impl Session {
    /// A client shows the session, or with `None` no longer does.
    pub fn set_viewer(&mut self, client: ClientId, viewer: Option<Viewer>, claim: bool) {
        let was_watched = self.viewers.is_watched();
        let room = viewer.as_ref().and_then(|viewer| viewer.room);
        let before = match viewer {
            Some(viewer) => self.viewers.all.insert(client, viewer),
            None => self.viewers.all.remove(&client),
        };
        let new_room = room.is_some() && room != before.and_then(|viewer| viewer.room);
        if room.is_some()
            && (claim || (new_room && self.viewers.owner.is_none_or(|owner| owner == client)))
        {
            self.viewers.owner = Some(client);
            if !self.timers.cancel(Timer::Resize) {
                self.fit();
            }
            if new_room || Some(self.record.size) != room {
                self.timers.start(Timer::Resize, RESIZE_PAUSE);
            }
        }
        let watched = self.viewers.is_watched();
        if watched != was_watched {
            self.send(&[Input::Focus(watched)]);
        }
        if watched && std::mem::take(&mut self.record.unseen) {
            self.remember();
        }
        self.publish();
    }

    /// A client has detached. The size stays until somebody else has a use for it.
    pub fn forget_client(&mut self, client: ClientId) {
        if self.viewers.owner == Some(client) {
            self.fit();
            self.viewers.owner = None;
        }
        if self.viewers.all.contains_key(&client) {
            self.set_viewer(client, None, false);
        }
    }

    /// A client types, so the session takes its size first.
    pub fn claim(&mut self, client: ClientId) {
        if self.viewers.all.get(&client).is_some_and(|viewer| viewer.room.is_some()) {
            self.viewers.owner = Some(client);
            self.fit();
        }
    }

    pub(super) fn fit(&mut self) {
        let room = self.viewers.owner.and_then(|owner| self.viewers.all.get(&owner)?.room);
        // Nothing would redraw the full-screen picture of a program that has ended.
        let frozen = self.process.is_none() && self.terminal().on_alternate_screen();
        if let Some(size) = room.filter(|&size| size != self.record.size && !frozen) {
            self.record.size = size;
            self.apply_size();
            self.remember();
            self.publish();
            self.timers.start(Timer::Observe, Duration::from_millis(300));
            self.timers.start(Timer::Trim, Duration::from_secs(1));
        }
    }

    /// A client's terminal has new colours. They count unless another client owns the session.
    pub fn set_colors(&mut self, client: ClientId, colors: &TerminalColors) {
        if self.viewers.owner.is_none_or(|owner| owner == client)
            && self.process.is_some()
            && colors != self.terminal().terminal_colors()
        {
            self.screen.set_colors(colors);
            self.after_output();
        }
    }

    /// Shows an echo at once, and anything else no more often than the frame rate.
    pub(super) fn publish_soon(&mut self) {
        let viewers = &mut self.viewers;
        if std::mem::take(&mut viewers.expect_echo) {
            viewers.echo_frames = ECHO_FRAMES;
        }
        let interval =
            if std::mem::take(&mut viewers.flooding) { FLOOD_INTERVAL } else { FRAME_INTERVAL };
        let wait =
            viewers.published.map_or(Duration::ZERO, |at| interval.saturating_sub(at.elapsed()));
        if wait.is_zero() || viewers.echo_frames > 0 {
            viewers.echo_frames = viewers.echo_frames.saturating_sub(1);
            self.publish();
        } else {
            self.timers.start(Timer::Publish, wait);
        }
    }

    pub(super) fn publish(&mut self) {
        self.timers.cancel(Timer::Publish);
        if self.viewers.all.is_empty() {
            self.frames.send_if_modified(|frame| !std::mem::take(frame).rows.is_empty());
            return;
        }
        let frame = self.screen.frame();
        if **self.frames.borrow() != frame {
            self.frames.send_replace(Arc::new(frame));
            self.viewers.published = Some(Instant::now());
        }
        self.viewers.all.values().for_each(|viewer| viewer.wake.notify_one());
    }

    pub(super) fn emit(&self, kind: event::Kind, to: Option<ClientId>) {
        _ = self
            .server
            .events
            .send((to, api::Event { session: self.record.id.clone(), kind: Some(kind) }));
    }
}
