//! Wall-clock times, as milliseconds since 1970, and spans as people write them.

use std::time::Duration;

pub fn millis(time: std::time::SystemTime) -> i64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}

pub fn now() -> i64 {
    millis(std::time::SystemTime::now())
}

/// In the user's time zone, as in `2026-01-31 09:15`.
pub fn minute(millis: i64) -> String {
    local(millis).strftime("%F %R").to_string()
}

/// In the user's time zone, as in `2026-01-31`.
pub fn day(millis: i64) -> String {
    local(millis).strftime("%F").to_string()
}

fn local(millis: i64) -> jiff::civil::DateTime {
    let time = jiff::Timestamp::from_millisecond(millis).unwrap_or_default();
    jiff::tz::TimeZone::system().to_datetime(time)
}

/// A date, or a date and a time, which is in UTC unless it says otherwise.
pub fn parse(text: &str) -> Option<i64> {
    let spellings = ["", "Z", "T00:00:00Z"].map(|rest| format!("{text}{rest}"));
    let time = spellings.iter().find_map(|text| text.parse::<jiff::Timestamp>().ok())?;
    Some(time.as_millisecond())
}

pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    const UNITS: [(char, u64); 5] =
        [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let text = text.trim().to_lowercase();
    let in_unit = |(unit, seconds): &(char, u64)| {
        let count: u32 = text.strip_suffix(*unit)?.parse().ok()?;
        Some(Duration::from_secs(u64::from(count) * seconds))
    };
    UNITS.iter().find_map(in_unit).ok_or("expected a time such as 30m, 8h or 7d")
}
