//! A session's deadlines. None repeats by itself, so a quiet session never wakes.

use std::time::Duration;

use tokio::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timer {
    /// Show viewers the screen.
    Publish,
    /// Work out the state.
    Observe,
    /// A synchronized frame has been open for too long.
    Frame,
    /// The owner's pane has stopped changing size.
    Resize,
    /// Wake a program that Ctrl-Z has put to sleep.
    Continue,
    /// Get the journal onto the disk.
    Settle,
    /// Output has stopped.
    Quiet,
    /// Return the memory of a flood.
    Trim,
    /// Look at the repository again.
    Project,
}

#[derive(Default)]
pub struct Timers(Vec<(Instant, Timer)>);

impl Timers {
    /// Has `timer` go off after `delay`, or sooner if it was already going to.
    pub fn start(&mut self, timer: Timer, delay: Duration) {
        let at = Instant::now() + delay;
        match self.0.iter_mut().find(|(_, other)| *other == timer) {
            Some((set, _)) => *set = at.min(*set),
            None => self.add(timer, delay),
        }
    }

    /// Has `timer` go off after `delay`, besides any other time.
    pub fn add(&mut self, timer: Timer, delay: Duration) {
        self.0.push((Instant::now() + delay, timer));
    }

    /// Returns whether it was running.
    pub fn cancel(&mut self, timer: Timer) -> bool {
        self.0.extract_if(.., |(_, other)| *other == timer).count() > 0
    }

    pub async fn due(&mut self) -> Timer {
        let Some((index, &(at, _))) = self.0.iter().enumerate().min_by_key(|(_, (at, _))| *at)
        else {
            return std::future::pending().await;
        };
        if at > Instant::now() {
            tokio::time::sleep_until(at).await;
        }
        self.0.swap_remove(index).1
    }
}
