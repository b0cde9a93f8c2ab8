//! Tokens and cost, as every client asks for them and shows them.

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::json::or_null;
use super::usage_request::By;
use super::{UsageRequest, UsageRow, UtcOffset};

/// Goes with every cost that is shown, since a transcript does not say whether a plan paid for it.
pub const AT_API_PRICES: &str = "at API prices";
/// 2020, in seconds since 1970. No agent's transcript is older.
const FIRST_TIME: i64 = 1_577_836_800;
/// The server's clock may be ahead of ours.
const LOOK_AHEAD: SignedDuration = SignedDuration::from_hours(366 * 24);

impl UsageRequest {
    /// With the days of this process's time zone.
    pub fn new(by: By, since: Option<i64>) -> UsageRequest {
        let offsets = offsets(&TimeZone::system(), Timestamp::now() + LOOK_AHEAD);
        UsageRequest { by: by.into(), since, offsets, wait: false }
    }

    /// For this many whole days, of which today is the last.
    pub fn of_last(by: By, days: i64) -> UsageRequest {
        let zone = TimeZone::system();
        let today = zone.to_datetime(Timestamp::now()).date();
        let first = today.saturating_sub(jiff::Span::new().days(days - 1));
        let start = zone.to_timestamp(first.into()).ok();
        UsageRequest::new(by, start.map(Timestamp::as_millisecond))
    }
}

fn offsets(zone: &TimeZone, end: Timestamp) -> Vec<UtcOffset> {
    let from = |time: Timestamp, offset: Offset| UtcOffset {
        since: time.as_millisecond(),
        seconds: offset.seconds(),
    };
    let start = Timestamp::from_second(FIRST_TIME).unwrap_or_default();
    let changes = zone.following(start).take_while(|change| change.timestamp() < end);
    let mut offsets = vec![from(start, zone.to_offset(start))];
    offsets.extend(changes.map(|change| from(change.timestamp(), change.offset())));
    offsets
}

/// As in `$12.50`. A cost that is not nothing never shows as nothing.
pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.005 { "<$0.01".into() } else { format!("${cost:.2}") }
}

impl UsageRow {
    pub fn tokens(&self) -> u64 {
        let kinds = [self.input, self.output, self.cache_read, self.cache_write];
        kinds.into_iter().fold(0, u64::saturating_add)
    }

    /// Adds the figures of another host's row.
    pub fn add(&mut self, other: &UsageRow) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.requests = self.requests.saturating_add(other.requests);
        self.unpriced_requests = self.unpriced_requests.saturating_add(other.unpriced_requests);
        self.known_cost += other.known_cost;
        self.unpriced.extend_from_slice(&other.unpriced);
        self.unpriced.sort();
        self.unpriced.dedup();
    }

    /// `None` unless every request has a price.
    pub fn cost(&self) -> Option<f64> {
        (self.unpriced_requests == 0).then_some(self.known_cost)
    }

    /// As in `$12.50`, `$12.50 + unknown` or `unknown`.
    pub fn cost_text(&self) -> String {
        match self.cost() {
            Some(cost) => dollars(cost),
            None if self.unpriced_requests == self.requests => "unknown".into(),
            None => format!("{} + unknown", dollars(self.known_cost)),
        }
    }

    pub fn to_json(&self) -> Value {
        // A sum of many fractions ends in noise.
        let rounded = |cost: f64| (cost * 1e9).round() / 1e9;
        json!({
            "key": or_null(&self.key),
            "title": or_null(&self.title),
            "input": self.input,
            "output": self.output,
            "cache_read": self.cache_read,
            "cache_write": self.cache_write,
            "requests": self.requests,
            "cost": self.cost().map(rounded),
            "known_cost": rounded(self.known_cost),
            "unpriced": self.unpriced,
        })
    }
}
