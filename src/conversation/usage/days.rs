//! The days of a client, which may be in another time zone than the server.

use jiff::Timestamp;

/// A clock is this far ahead of UTC, from a time on.
#[derive(Clone, Copy)]
pub struct UtcOffset {
    /// In milliseconds since 1970.
    pub since: i64,
    pub seconds: i32,
}

/// The default is UTC.
#[derive(Default)]
pub struct Days(Vec<UtcOffset>);

const DAY_MILLIS: i64 = 86_400_000;
const NO_DAY: i64 = i64::MIN;

impl Days {
    /// The earliest offset also holds for all time before it.
    pub fn new(mut offsets: Vec<UtcOffset>) -> Days {
        offsets.sort_by_key(|offset| offset.since);
        Days(offsets)
    }

    /// Counts from 1 January 1970. All times that no calendar has get one number.
    pub(super) fn number(&self, time: i64) -> i64 {
        let begun = self.0.partition_point(|offset| offset.since <= time);
        let seconds = self.0.get(begun.saturating_sub(1)).map_or(0, |offset| offset.seconds);
        let local = time.saturating_add(i64::from(seconds) * 1000);
        if (0..=Timestamp::MAX.as_millisecond()).contains(&local) {
            local / DAY_MILLIS
        } else {
            NO_DAY
        }
    }

    /// As in `2026-01-31`. Empty for a day that no calendar has.
    pub(super) fn date(number: i64) -> String {
        let midnight = Timestamp::from_millisecond(number.saturating_mul(DAY_MILLIS));
        midnight.map(|time| time.strftime("%F").to_string()).unwrap_or_default()
    }
}
