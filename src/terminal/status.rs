//! What a program says about itself through OSC 7501, the Program Status Protocol.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use serde::{Deserialize, Serialize};

use crate::base::text::printable;

const MAX_REPORT_BYTES: usize = 4096;
const MAX_RECORDS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReportState {
    Idle,
    Working,
    Blocked,
    Done,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// Empty for the program itself; otherwise a path that names one of its tasks.
    pub id: String,
    pub state: ReportState,
    pub app: String,
    pub kind: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// One for each id, the most recently updated last.
    pub reports: Vec<Report>,
    /// How often the program has begun to work. It shows a turn that was over before anybody looked.
    pub turns: u64,
}

impl Status {
    pub fn root(&self) -> Option<&Report> {
        self.reports.iter().find(|report| report.id.is_empty())
    }

    pub(super) fn clear(&mut self) {
        self.reports.clear();
    }

    /// Applies `key=value:key=value`. A report that cannot be understood changes nothing.
    pub(super) fn update(&mut self, body: &str) {
        let field = |key: &str| {
            let mut pairs = body.rsplit(':').filter_map(|pair| pair.split_once('='));
            pairs.find(|(name, _)| name.trim() == key).map_or("", |(_, value)| value.trim())
        };
        if body.len() > MAX_REPORT_BYTES {
            return;
        }
        let id = printable(field("id"), 128);
        let state = match field("state") {
            "idle" => ReportState::Idle,
            "working" => ReportState::Working,
            "blocked" => ReportState::Blocked,
            "done" => ReportState::Done,
            "error" => ReportState::Error,
            "clear" => {
                let below = format!("{id}/");
                return self.reports.retain(|report| {
                    !id.is_empty() && report.id != id && !report.id.starts_with(&below)
                });
            }
            _ => return,
        };
        let Ok(message) = BASE64.decode(field("msg")) else { return };
        let was_busy = self
            .root()
            .is_some_and(|root| matches!(root.state, ReportState::Working | ReportState::Blocked));
        self.turns += u64::from(id.is_empty() && state == ReportState::Working && !was_busy);
        self.reports.retain(|report| report.id != id);
        if self.reports.len() == MAX_RECORDS {
            self.reports.remove(0);
        }
        let message = printable(&String::from_utf8_lossy(&message), 2048);
        self.reports.push(Report {
            id,
            state,
            app: printable(field("app"), 32),
            kind: printable(field("kind"), 32),
            message,
        });
    }
}
