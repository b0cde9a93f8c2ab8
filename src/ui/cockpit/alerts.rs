//! Limits how often programs may ring the bell and send notifications.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::ui::ids::SessionKey;

/// Bells that follow one another faster than this ring once.
const BELL_PAUSE: Duration = Duration::from_millis(500);
/// A session's notifications come no faster than this. Of those between, the last is kept.
const NOTIFICATION_PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Alerts {
    last_bell: Option<Instant>,
    pauses: HashMap<SessionKey, Pause>,
}

struct Pause {
    until: Instant,
    held: Option<String>,
}

impl Pause {
    fn from(now: Instant) -> Pause {
        Pause { until: now + NOTIFICATION_PAUSE, held: None }
    }
}

impl Alerts {
    /// Returns whether the bell is to ring.
    pub fn admit_bell(&mut self, now: Instant) -> bool {
        let rings = self.last_bell.is_none_or(|rang| now >= rang + BELL_PAUSE);
        if rings {
            self.last_bell = Some(now);
        }
        rings
    }

    /// Returns the message if it is to be shown at once.
    pub fn admit(&mut self, session: &SessionKey, message: String, now: Instant) -> Option<String> {
        if let Some(pause) = self.pauses.get_mut(session).filter(|pause| now < pause.until) {
            pause.held = Some(message);
            return None;
        }
        self.pauses.insert(session.clone(), Pause::from(now));
        Some(message)
    }

    /// Drops the message that waits, which is no news any more.
    pub fn withdraw(&mut self, session: &SessionKey) {
        if let Some(pause) = self.pauses.get_mut(session) {
            pause.held = None;
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.pauses.values().filter(|pause| pause.held.is_some()).map(|pause| pause.until).min()
    }

    /// The messages that have waited out their pause.
    pub fn take_due(&mut self, now: Instant) -> Vec<(SessionKey, String)> {
        let mut due = Vec::new();
        for (session, pause) in self.pauses.extract_if(|_, pause| pause.until <= now) {
            due.extend(pause.held.map(|message| (session, message)));
        }
        for (session, _) in &due {
            self.pauses.insert(session.clone(), Pause::from(now));
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::testing::key;

    #[test]
    fn a_storm_gives_its_first_and_last_notification_and_holds_up_no_other_session() {
        let now = Instant::now();
        let mut alerts = Alerts::default();
        let admitted = (0..100).filter_map(|n| alerts.admit(&key("storm"), n.to_string(), now));
        assert_eq!(admitted.collect::<Vec<_>>(), ["0"]);
        assert!(alerts.admit(&key("other"), "may I?".into(), now).is_some());
        assert_eq!(alerts.take_due(now), []);
        assert_eq!(alerts.take_due(alerts.deadline().unwrap()), [(key("storm"), "99".into())]);
        assert_eq!(alerts.deadline(), None);
    }
}
