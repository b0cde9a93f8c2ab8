//! How long to wait before the next try at a server that was lost.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const GROWTH: u32 = 4;
const USUAL_PAUSE: Duration = Duration::from_secs(3);
/// A host that has been away this long is tried less often, since each try is a login.
const LONG_OUTAGE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A link that ends sooner than this was no recovery.
const STEADY_LINK: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Retry {
    /// The sum of the pauses since the link was last steady.
    waited: Duration,
}

impl Retry {
    /// For the server that the user is waiting for.
    pub fn next_pause(&mut self) -> Duration {
        let pause = (self.waited * (GROWTH - 1) + FIRST_PAUSE).min(USUAL_PAUSE);
        self.waited += pause;
        pause
    }

    /// For a host that may be off for days.
    pub fn next_patient_pause(&mut self) -> Duration {
        if self.waited >= LONG_OUTAGE { LONGEST_PAUSE } else { self.next_pause() }
    }

    pub fn note_link(&mut self, lasted: Duration) {
        if lasted >= STEADY_LINK {
            *self = Retry::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tries_grow_rare_until_a_link_has_held() {
        let mut retry = Retry::default();
        let pauses: Vec<u128> = (0..26).map(|_| retry.next_patient_pause().as_millis()).collect();
        assert_eq!(pauses[..6], [10, 40, 160, 640, 2560, 3000]);
        assert_eq!(pauses[23..], [3000, 30_000, 30_000]);
        retry.note_link(Duration::from_millis(200));
        assert_eq!(retry.next_patient_pause(), LONGEST_PAUSE);
        retry.note_link(STEADY_LINK);
        assert_eq!(retry.next_patient_pause(), FIRST_PAUSE);
    }
}
