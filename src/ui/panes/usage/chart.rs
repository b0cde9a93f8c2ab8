//! Adds up the hosts' reports, and draws a bar for each row.

use std::collections::BTreeMap;

use jiff::civil::Date;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::api::usage_request::By;
use crate::api::{self, UsageRow};
use crate::base::text::shortened;
use crate::ui::ids::HostId;
use crate::ui::theme::Theme;
use crate::ui::widgets::{brief_count, last_part};

/// A label takes at most one column in this many.
const LABEL_SHARE: usize = 3;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
/// A host whose clock is wrong must not make a chart of years.
const MAX_DAYS: usize = 100;

#[derive(Default)]
pub struct Chart {
    /// Each `key` is a label. The latest day comes first, or else the highest cost.
    rows: Vec<UsageRow>,
    pub total: UsageRow,
}

impl Chart {
    pub fn new<'a>(
        by: By,
        reports: impl Iterator<Item = (&'a HostId, &'a api::UsageReport)>,
    ) -> Chart {
        let mut total = UsageRow::default();
        let mut by_key: BTreeMap<String, UsageRow> = BTreeMap::new();
        for (host, report) in reports {
            for row in &report.rows {
                let (key, label) = match by {
                    _ if row.key.is_empty() => (String::new(), "(none)".into()),
                    By::Project => (host.qualify(&row.key), host.qualify(last_part(&row.key))),
                    By::Session => (host.qualify(&row.key), host.qualify(&row.key)),
                    By::Day | By::Agent | By::Model | By::Ticket => {
                        (row.key.clone(), row.key.clone())
                    }
                };
                by_key.entry(key).or_insert(UsageRow { key: label, ..<_>::default() }).add(row);
                total.add(row);
            }
        }
        let mut rows =
            if by == By::Day { every_day(by_key) } else { by_key.into_values().collect() };
        if by != By::Day {
            rows.sort_by(|a, b| {
                b.known_cost.total_cmp(&a.known_cost).then(b.tokens().cmp(&a.tokens()))
            });
        }
        Chart { rows, total }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn summary(&self) -> String {
        let tokens = brief_count(self.total.tokens());
        format!("{} {} · {tokens} tokens", self.total.cost_text(), api::AT_API_PRICES)
    }

    pub fn lines(&self, shows_tokens: bool, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let value =
            |row: &UsageRow| if shows_tokens { row.tokens() as f64 } else { row.known_cost };
        let most = self.rows.iter().map(value).fold(0.0, f64::max);
        let cells = |row: &UsageRow| {
            let label = shortened(&row.key, (width / LABEL_SHARE).max(1), "…");
            if row.requests == 0 {
                return [label, String::new(), String::new()];
            }
            [label, brief_count(row.tokens()), row.cost_text()]
        };
        let table: Vec<[String; 3]> = self.rows.iter().map(cells).collect();
        let widest = |column: usize| table.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let [labels, counts, costs] = std::array::from_fn(widest);
        let room = width.saturating_sub(labels + counts + costs + 4);
        let line = |(row, [label, count, cost]): (&UsageRow, [String; 3])| {
            let gap = " ".repeat(labels - label.width() + 1);
            Line::from(vec![
                Span::raw(label + &gap),
                Span::styled(format!("{:room$}", bar(value(row) / most, room)), theme.accent),
                Span::styled(format!(" {count:>counts$}"), theme.muted),
                Span::raw(format!("  {cost:>costs$}")),
            ])
        };
        self.rows.iter().zip(table).map(line).collect()
    }
}

/// From the latest back to the earliest, with those between that have no request.
fn every_day(mut by_key: BTreeMap<String, UsageRow>) -> Vec<UsageRow> {
    let dates: Vec<Date> = by_key.keys().filter_map(|key| key.parse().ok()).collect();
    let days = std::iter::successors(dates.last().copied(), |day| day.yesterday().ok());
    let row = |day: Date| UsageRow {
        key: day.strftime("%a %m-%d").to_string(),
        ..by_key.remove(&day.to_string()).unwrap_or_default()
    };
    days.take_while(|day| Some(day) >= dates.first()).take(MAX_DAYS).map(row).collect()
}

/// Anything more than nothing shows.
fn bar(share: f64, room: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * (8 * room) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_fits_its_room_whatever_its_share() {
        let bars = [0.0, 0.001, 0.55, 1.0, 7.0, f64::NAN].map(|share| bar(share, 4));
        assert_eq!(bars, ["", "▏", "██▎", "████", "████", ""]);
    }
}
