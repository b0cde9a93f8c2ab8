//! How much of a plan's allowance is used, as an agent tells it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One stretch of time for which a plan has an allowance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    /// Its length. Zero if that is not known.
    pub minutes: u32,
    pub percent: u8,
    /// In milliseconds since 1970.
    pub resets_at: i64,
}

impl Limit {
    /// `resets_at` is in seconds, as agents give it.
    pub fn read(minutes: u32, percent: &Value, resets_at: &Value) -> Option<Limit> {
        let resets_at = (resets_at.as_f64()? * 1000.0) as i64;
        Some(Limit { minutes, percent: percentage(percent.as_f64()?), resets_at })
    }

    pub fn is_used_up(&self) -> bool {
        self.percent == 100
    }
}

/// Rounded down, so that only what is full shows as full.
pub fn percentage(percent: f64) -> u8 {
    percent.clamp(0.0, 100.0) as u8
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_figures_give_a_share_or_nothing() {
        let read =
            |percent, time| Limit::read(300, &percent, &time).map(|it| (it.percent, it.resets_at));
        assert_eq!(read(json!(99.9), json!(17)), Some((99, 17_000)));
        assert_eq!(read(json!(250), json!(1e300)), Some((100, i64::MAX)));
        assert_eq!(read(json!(-1), json!(17)), Some((0, 17_000)));
        assert_eq!(read(json!("42"), json!(17)), None);
        assert_eq!(read(json!(42), Value::Null), None);
    }
}
