//! Wall-clock times, as milliseconds since 1970.

pub fn millis(time: std::time::SystemTime) -> i64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}

pub fn now() -> i64 {
    millis(std::time::SystemTime::now())
}

/// A date, or a date and a time, which is in UTC unless it says otherwise.
pub fn parse(text: &str) -> Option<i64> {
    let spellings = ["", "Z", "T00:00:00Z"].map(|rest| format!("{text}{rest}"));
    let time = spellings.iter().find_map(|text| text.parse::<jiff::Timestamp>().ok())?;
    Some(time.as_millisecond())
}
