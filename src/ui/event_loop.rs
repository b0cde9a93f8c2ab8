//! Waits for the terminal, the hosts, a signal or a deadline, and paints what is out of date.
//! Nothing here may block: a stalled loop freezes every pane.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

use super::canvas::Canvas;
use super::cockpit::{Cockpit, Stale};
use super::model::Now;
use super::runner::Runner;
use super::tty::Tty;

/// Returns the words to leave on the terminal, if it is still there.
pub async fn run(
    cockpit: &mut Cockpit,
    runner: &mut Runner,
    tty: &mut Tty,
) -> Result<Option<String>> {
    let mut resized = signal(SignalKind::window_change())?;
    let mut hung_up = signal(SignalKind::hangup())?;
    let mut terminated = signal(SignalKind::terminate())?;
    let mut interrupted = signal(SignalKind::interrupt())?;
    let mut picture = Picture { canvas: Canvas::default(), stale: Stale::All, expires: None };
    cockpit.resize(tty.area(), Now::read());
    loop {
        let deadlines = [picture.expires, cockpit.deadline(), tty.deadline()];
        let deadline = deadlines.into_iter().flatten().min();
        let stale = tokio::select! {
            biased;
            ready = tty.ready() => {
                let escape = Duration::from_millis(cockpit.config().ui.escape_ms.into());
                let Ok(events) = ready.and_then(|()| tty.exchange(escape)) else {
                    return Ok(None);
                };
                cockpit.on_events(events, Now::read())
            }
            messages = runner.messages() => cockpit.on_messages(messages, Now::read()),
            _ = resized.recv() => cockpit.resize(tty.resized(), Now::read()),
            () = sleep_until(deadline) => {
                cockpit.on_events(tty.expire(), Now::read());
                cockpit.expire(Now::read())
            }
            _ = hung_up.recv() => return Ok(None),
            _ = terminated.recv() => return Ok(None),
            _ = interrupted.recv() => return Ok(None),
        };
        picture.stale = picture.stale.max(stale);

        if let Some(colors) = tty.take_colors() {
            runner.set_colors(&colors);
        }
        for request in cockpit.take_requests() {
            runner.carry_out(request, tty);
        }
        if let Some(farewell) = cockpit.take_farewell() {
            return Ok(Some(farewell));
        }
        // This comes before the question whether to paint. Once a bell's bytes are gone, nothing
        // else would wake this loop.
        tty.flush();
        if picture.paint(cockpit, tty) {
            runner.acknowledge();
        }
    }
}

/// The last picture that was drawn.
struct Picture {
    canvas: Canvas,
    stale: Stale,
    /// When an age on it changes.
    expires: Option<Instant>,
}

impl Picture {
    /// Returns whether it painted.
    fn paint(&mut self, cockpit: &mut Cockpit, tty: &mut Tty) -> bool {
        if self.stale == Stale::Nothing {
            return false;
        }
        if !cockpit.is_open() || !tty.can_paint() {
            // It is due to be drawn anew, so a time in the past must not keep waking the loop.
            if self.stale == Stale::All {
                self.expires = None;
            }
            return false;
        }
        if self.stale == Stale::Screens {
            cockpit.draw_screens(&mut self.canvas);
        } else {
            self.canvas = cockpit.draw();
            self.expires = self.canvas.valid_for.map(|span| Instant::now() + span);
            cockpit.set_hotspots(std::mem::take(&mut self.canvas.hotspots));
            cockpit.note_painted();
        }
        self.stale = Stale::Nothing;
        tty.paint(&self.canvas);
        tty.flush();
        true
    }
}

async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}
