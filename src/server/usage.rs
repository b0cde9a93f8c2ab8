//! Translates the call for tokens and cost.

use tonic::Status;

use crate::api::{self, usage_request::By};
use crate::conversation::usage::{Days, Prices, Sum, UtcOffset};
use crate::engine::{UsageBy, UsageQuery, UsageReport, UsageRow};

/// Two a year, for longer than anyone needs.
const MAX_OFFSETS: usize = 1000;
const MAX_OFFSET_SECONDS: u32 = 26 * 3600;

pub fn query(request: api::UsageRequest) -> Result<UsageQuery, Status> {
    let api::UsageRequest { by, since, offsets, wait } = request;
    let by = match By::try_from(by) {
        Ok(By::Day) => UsageBy::Day,
        Ok(By::Project) => UsageBy::Project,
        Ok(By::Agent) => UsageBy::Agent,
        Ok(By::Model) => UsageBy::Model,
        Ok(By::Session) => UsageBy::Session,
        Ok(By::Ticket) => UsageBy::Ticket,
        Err(_) => return Err(Status::unimplemented("the server does not know this grouping")),
    };
    let is_too_far = |offset: &api::UtcOffset| offset.seconds.unsigned_abs() > MAX_OFFSET_SECONDS;
    if offsets.len() > MAX_OFFSETS || offsets.iter().any(is_too_far) {
        let limits = format!("expected up to {MAX_OFFSETS} offsets, each within 26 hours of UTC");
        return Err(Status::invalid_argument(limits));
    }
    let offset = |api::UtcOffset { since, seconds }| UtcOffset { since, seconds };
    Ok(UsageQuery { by, since, days: Days::new(offsets.into_iter().map(offset).collect()), wait })
}

pub fn report(report: UsageReport) -> api::UsageReport {
    let UsageReport { rows, total, warnings, captures_outside } = report;
    let row = |UsageRow { key, title, sum }| api::UsageRow { key, title, ..figures(sum) };
    api::UsageReport {
        rows: rows.into_iter().map(row).collect(),
        total: Some(figures(total)),
        prices_date: Prices::date().into(),
        warnings,
        captures_outside,
    }
}

fn figures(Sum { requests, usage, known_cost, unpriced_requests, unpriced }: Sum) -> api::UsageRow {
    api::UsageRow {
        input: usage.input_tokens,
        output: usage.output_tokens,
        cache_read: usage.cache_read_tokens,
        cache_write: usage.cache_write_tokens,
        requests,
        known_cost,
        unpriced_requests,
        unpriced: unpriced.into_iter().collect(),
        ..Default::default()
    }
}
