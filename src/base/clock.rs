//! Wall-clock times, as milliseconds since 1970.

pub fn millis(time: std::time::SystemTime) -> i64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}

pub fn now() -> i64 {
    millis(std::time::SystemTime::now())
}
