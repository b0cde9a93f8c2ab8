//! Limits on how often something may happen.

use std::time::{Duration, Instant};

/// Allows a burst at once, and after that one for each interval.
#[derive(Debug)]
pub struct RateLimit {
    burst: u32,
    interval: Duration,
    /// When all so far will have been paid off.
    rested: Instant,
}

impl RateLimit {
    pub fn new(burst: u32, interval: Duration) -> RateLimit {
        RateLimit { burst, interval, rested: Instant::now() }
    }

    /// How long it is until one more is allowed.
    fn delay(&self, now: Instant) -> Duration {
        let owed = self.rested.saturating_duration_since(now);
        owed.saturating_sub(self.interval * (self.burst - 1))
    }

    pub fn is_used_up(&self, now: Instant) -> bool {
        !self.delay(now).is_zero()
    }

    /// Counts one, unless it is over the limit.
    pub fn allows(&mut self, now: Instant) -> bool {
        let is_allowed = !self.is_used_up(now);
        if is_allowed {
            self.book(now);
        }
        is_allowed
    }

    /// Counts one, and returns how long it must wait for its turn.
    pub fn book(&mut self, now: Instant) -> Duration {
        let delay = self.delay(now);
        self.rested = self.rested.max(now) + self.interval;
        delay
    }
}

/// The pauses between tries at something that should keep running. While it keeps ending early,
/// they double up to the longest.
#[derive(Debug)]
pub struct Backoff {
    first: Duration,
    next: Duration,
}

impl Backoff {
    const LONGEST: Duration = Duration::from_secs(30);

    pub fn new(first: Duration) -> Backoff {
        Backoff { first, next: first }
    }

    /// How long to pause after a try that has lasted this long.
    pub fn pause_after(&mut self, lasted: Duration) -> Duration {
        let pause = if lasted > Self::LONGEST { self.first } else { self.next };
        self.next = Self::LONGEST.min(pause * 2);
        pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_burst_is_followed_by_one_for_each_interval() {
        let mut limit = RateLimit::new(3, SECOND);
        let start = Instant::now();
        let mut allowed_at = |time| (0..10).filter(|_| limit.allows(time)).count();
        assert_eq!(allowed_at(start), 3);
        assert_eq!(allowed_at(start + SECOND), 1);
        assert_eq!(allowed_at(start + 100 * SECOND), 3);
    }

    #[test]
    fn those_that_wait_get_their_turns_in_order() {
        let mut limit = RateLimit::new(1, SECOND);
        let now = Instant::now();
        assert_eq!([(); 3].map(|()| limit.book(now)), [Duration::ZERO, SECOND, 2 * SECOND]);
    }

    #[test]
    fn pauses_double_until_a_try_has_lasted() {
        let mut backoff = Backoff::new(5 * SECOND);
        let tries = [0, 0, 0, 0, 30, 31, 0];
        let pauses = tries.map(|seconds| backoff.pause_after(seconds * SECOND).as_secs());
        assert_eq!(pauses, [5, 10, 20, 30, 30, 5, 10]);
    }
}
