//! Decides which program the next server runs: an upgrade, the present one, or the one before it.

use std::time::Duration;

/// An upgrade has proved itself once one of its servers has lived this long.
pub const PROBATION: Duration = Duration::from_secs(10);
/// An upgrade whose servers die this often before that is taken back.
pub const MAX_EARLY_DEATHS: u32 = 3;

pub struct Programs<P> {
    /// Of the last server that became ready.
    present: P,
    /// The upgrade that the running server has asked for.
    requested: Option<P>,
    /// The upgrade that is running, and has not become ready yet.
    starting: Option<P>,
    /// What to go back to while `present` is on probation.
    fallback: Option<P>,
    early_deaths: u32,
}

impl<P> Programs<P> {
    pub fn new(present: P) -> Programs<P> {
        Programs { present, requested: None, starting: None, fallback: None, early_deaths: 0 }
    }

    pub fn request_upgrade(&mut self, program: Option<P>) {
        self.requested = program;
    }

    pub fn has_upgrade_to_try(&self) -> bool {
        self.requested.is_some()
    }

    pub fn begin_server(&mut self) -> &P {
        self.starting = self.requested.take();
        self.starting.as_ref().unwrap_or(&self.present)
    }

    pub fn server_is_ready(&mut self) {
        if let Some(upgrade) = self.starting.take() {
            let before = std::mem::replace(&mut self.present, upgrade);
            self.fallback = Some(before);
            self.early_deaths = 0;
        }
    }

    pub fn server_ended(&mut self, lived: Duration) {
        let never_became_ready = self.starting.take().is_some();
        if never_became_ready {
            return;
        }
        if lived >= PROBATION {
            self.fallback = None;
        } else if self.requested.is_none() {
            self.early_deaths = self.early_deaths.saturating_add(1);
        }
        if let Some(fallback) = self.fallback.take_if(|_| self.early_deaths >= MAX_EARLY_DEATHS) {
            self.present = fallback;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BRIEF: Duration = Duration::from_millis(5);

    fn upgraded() -> Programs<&'static str> {
        let mut programs = Programs::new("old");
        programs.request_upgrade(Some("new"));
        programs.server_ended(BRIEF);
        programs
    }

    fn serve_for(programs: &mut Programs<&'static str>, lived: Duration) -> &'static str {
        let program = *programs.begin_server();
        programs.server_is_ready();
        programs.server_ended(lived);
        program
    }

    #[test]
    fn an_upgrade_that_never_becomes_ready_is_tried_once() {
        let mut programs = upgraded();
        assert_eq!(*programs.begin_server(), "new");
        programs.server_ended(BRIEF);
        assert_eq!(*programs.begin_server(), "old");
    }

    #[test]
    fn an_upgrade_that_keeps_dying_is_taken_back() {
        let mut programs = upgraded();
        let served = [BRIEF; 5].map(|lived| serve_for(&mut programs, lived));
        assert_eq!(served, ["new", "new", "new", "old", "old"]);
    }

    #[test]
    fn an_upgrade_that_has_proved_itself_stays() {
        let mut programs = upgraded();
        let lives = [BRIEF, PROBATION, BRIEF, BRIEF, BRIEF, BRIEF];
        assert_eq!(lives.map(|lived| serve_for(&mut programs, lived)), ["new"; 6]);
    }
}
