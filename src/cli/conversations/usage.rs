//! `agents usage`.

use std::path::Path;

use anyhow::Result;

use crate::api::usage_request::By;
use crate::api::{self, AT_API_PRICES, Client, UsageRow};
use crate::base::files::abbreviate_home;
use crate::base::text::printable;
use crate::cli::output;

const MAX_TITLE_CHARS: usize = 50;
/// The columns with counts of tokens.
const COUNTS: std::ops::Range<usize> = 1..5;

type Cells = [String; 7];

pub async fn run(
    client: &mut Client,
    caller: &api::Caller,
    by: By,
    since: Option<i64>,
    json: bool,
) -> Result<()> {
    let request = api::UsageRequest { wait: true, ..api::UsageRequest::new(by, since) };
    let report = client.get_usage(request).await?.into_inner();
    output::warn_all(&report.warnings);
    if json {
        return Ok(output::json_array(report.rows.iter().map(UsageRow::to_json))?);
    }
    if report.captures_outside.is_none() {
        output::warn(super::ONLY_OURS);
    }
    let home = Path::new(caller.var("HOME").unwrap_or_default());
    let name = |row: &UsageRow| match row.key.as_str() {
        "" => "(none)".into(),
        folder if by == By::Project => abbreviate_home(folder, home),
        key => key.into(),
    };
    let total = report.total.unwrap_or_default();
    let mut table = vec![headings(by)];
    table.extend(report.rows.iter().map(|row| cells(name(row), row)));
    table.push(cells("total".into(), &total));
    align_counts_right(&mut table);
    output::table(table)?;
    if !total.unpriced.is_empty() {
        output::warn(&format!(
            "the prices of {} have none for {}; add your own to prices.toml in the config folder",
            report.prices_date,
            total.unpriced.join(", ")
        ));
    }
    Ok(())
}

fn headings(by: By) -> Cells {
    let cost = format!("cost {AT_API_PRICES}").to_uppercase();
    let title = if by == By::Session { "TITLE" } else { "" };
    [by.as_str_name(), "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", &cost, title]
        .map(String::from)
}

fn cells(name: String, row: &UsageRow) -> Cells {
    let [input, output, read, write] =
        [row.input, row.output, row.cache_read, row.cache_write].map(with_commas);
    [name, input, output, read, write, row.cost_text(), printable(&row.title, MAX_TITLE_CHARS)]
}

fn with_commas(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", with_commas(count / 1000), count % 1000),
    }
}

fn align_counts_right(table: &mut [Cells]) {
    for column in COUNTS {
        let width = table.iter().map(|row| row[column].len()).max().unwrap_or(0);
        for row in table.iter_mut() {
            row[column] = format!("{:>width$}", row[column]);
        }
    }
}
