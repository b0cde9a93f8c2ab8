//! Reads the values of flags that are more than a word.

use std::time::Duration;

use crate::api::State;
use crate::base::clock;
use crate::terminal::Size;

/// About 30 years. A much later deadline would overflow the clock.
const MAX_SECONDS: f64 = 1e9;

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds @ 0.0..=MAX_SECONDS) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected a number of seconds, such as 30 or 0.5"),
    }
}

/// In milliseconds since 1970. A date or a time that names no zone is in the user's own.
pub fn parse_since(text: &str) -> Result<i64, &'static str> {
    let text = text.trim();
    let names_zone = text.parse::<jiff::Timestamp>().is_ok();
    let local = text.parse::<jiff::civil::DateTime>().ok().filter(|_| !names_zone);
    let local = local.and_then(|local| jiff::tz::TimeZone::system().to_timestamp(local).ok());
    let ago = clock::parse_duration(text).ok().map(|age| clock::now() - age.as_millis() as i64);
    let time = local.map(|time| time.as_millisecond()).or(ago).or_else(|| clock::parse(text));
    time.ok_or("expected a date such as 2026-01-31, or an age such as 12h or 7d")
}

/// Takes one of these words in any case, and with a dash for an underscore.
pub fn one_of(words: &'static [&str]) -> impl Fn(&str) -> Result<String, String> + Clone {
    move |text| {
        let word = text.trim().to_lowercase().replace('-', "_");
        let is_known = words.contains(&word.as_str());
        is_known.then_some(word).ok_or_else(|| format!("expected one of {}", words.join(", ")))
    }
}

pub fn parse_entry_type(text: &str) -> Result<String, &'static str> {
    let known = crate::team::knowledge::Kind::parse(text).map(|_| text.into());
    known.ok_or("expected one of decision, convention, pattern, bug, dependency, discovery")
}

pub fn parse_state(text: &str) -> Result<State, String> {
    let found = State::ALL.into_iter().find(|state| state.name().eq_ignore_ascii_case(text.trim()));
    found.ok_or_else(|| format!("expected one of {}", State::ALL.map(State::name).join(", ")))
}

pub fn parse_size(text: &str) -> Result<Size, String> {
    if let Some((cols, rows)) = text.split_once(['x', 'X'])
        && let Ok(cols) = cols.parse()
        && let Ok(rows) = rows.parse()
    {
        let size = Size { cols, rows };
        if size == size.clamped() {
            return Ok(size);
        }
    }
    let show = |size: Size| format!("{}x{}", size.cols, size.rows);
    Err(format!("expected COLUMNSxROWS, from {} to {}", show(Size::MIN), show(Size::MAX)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_a_finite_number_of_seconds() {
        assert_eq!(parse_seconds("0.5"), Ok(Duration::from_millis(500)));
        assert_eq!(parse_seconds("0"), Ok(Duration::ZERO));
        for text in ["", "-1", "nan", "inf", "1e30", "5s"] {
            assert!(parse_seconds(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_size_is_taken_only_within_the_limits() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let size = Size { cols: rng.u16(..2000), rows: rng.u16(..2000) };
            let parsed = parse_size(&format!("{}x{}", size.cols, size.rows));
            assert_eq!(parsed.ok(), (size == size.clamped()).then_some(size));
        }
        for text in ["", "80", "80x", "x24", "80x24x1", "99999x24"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
