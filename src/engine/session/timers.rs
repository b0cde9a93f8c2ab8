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
    /// Continue a program that Ctrl-Z has suspended.
    Continue,
    /// Give an agent that has woken more of what was typed meanwhile.
    Typeahead,
    /// Get the journal onto the disk.
    Settle,
    /// Output has stopped, so the screen can be tidied.
    Quiet,
    /// Return the memory of a flood.
    Trim,
    /// Pass on a notification that came too soon after the last.
    Notification,
    /// Look at the repository again.
    Project,
    /// Look for the folder that a shell is in.
    Folder,
    /// Check that the agent has stored its conversation.
    Confirm,
    /// Read the command that a dialog asks about from the transcript.
    OpenCommands,
}

#[derive(Default)]
pub struct Timers(Vec<(Instant, Timer)>);

impl Timers {
    /// Has `timer` go off after `delay`, or sooner if it was already going to.
    pub fn start(&mut self, timer: Timer, delay: Duration) {
        match self.0.iter_mut().find(|(_, other)| *other == timer) {
            Some((due, _)) => *due = (Instant::now() + delay).min(*due),
            None => self.add(timer, delay),
        }
    }

    /// Has `timer` go off after `delay`, and not before.
    pub fn restart(&mut self, timer: Timer, delay: Duration) {
        self.cancel(timer);
        self.add(timer, delay);
    }

    /// Has `timer` go off after `delay`, besides any other time.
    pub fn add(&mut self, timer: Timer, delay: Duration) {
        self.0.push((Instant::now() + delay, timer));
    }

    /// Returns whether it was running.
    pub fn cancel(&mut self, timer: Timer) -> bool {
        let before = self.0.len();
        self.0.retain(|(_, other)| *other != timer);
        self.0.len() < before
    }

    pub async fn due(&mut self) -> Timer {
        let earliest = self.0.iter().enumerate().min_by_key(|(_, (due, _))| *due);
        let Some((index, &(due, timer))) = earliest else { return std::future::pending().await };
        if due > Instant::now() {
            tokio::time::sleep_until(due).await;
        }
        self.0.swap_remove(index);
        timer
    }
}
