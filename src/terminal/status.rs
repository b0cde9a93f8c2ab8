//! What a program says about itself through OSC 7501, the Program Status Protocol.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use serde::{Deserialize, Serialize};

use crate::base::text::printable;

const MAX_REPORT_BYTES: usize = 4096;
const MAX_REPORTS: usize = 64;
const MAX_ID_CHARS: usize = 128;
const MAX_NAME_CHARS: usize = 32;
const MAX_MESSAGE_CHARS: usize = 2048;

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
    /// How often the program has begun to work. It shows a turn that was over before anybody
    /// looked.
    pub turns: u64,
    /// How often it has begun to ask something. Snapshots leave this out, and the next field too.
    #[serde(skip)]
    pub questions: u64,
    /// The message of the error that its last turn ended in, even if it has called itself idle
    /// since.
    #[serde(skip)]
    pub failure: Option<String>,
}

impl Status {
    pub fn root(&self) -> Option<&Report> {
        self.reports.iter().find(|report| report.id.is_empty())
    }

    pub(super) fn clear(&mut self) {
        self.reports.clear();
        self.failure = None;
    }

    /// Applies `key=value:key=value`. A report that cannot be understood changes nothing.
    pub(super) fn update(&mut self, body: &str) {
        if body.len() > MAX_REPORT_BYTES {
            return;
        }
        if field(body, "state") == "clear" {
            self.remove(&id_in(body));
        } else if let Some(report) = Report::parse(body) {
            self.add(report);
        }
    }

    /// Removes a task with all that are below it. The empty id stands for everything.
    fn remove(&mut self, id: &str) {
        let below = format!("{id}/");
        let is_meant =
            |report: &Report| id.is_empty() || report.id == id || report.id.starts_with(&below);
        self.reports.retain(|report| !is_meant(report));
    }

    fn add(&mut self, report: Report) {
        let was_busy = self
            .root()
            .is_some_and(|root| matches!(root.state, ReportState::Working | ReportState::Blocked));
        if report.id.is_empty() && report.state == ReportState::Working && !was_busy {
            self.turns += 1;
        }
        if report.state == ReportState::Blocked && !self.reports.contains(&report) {
            self.questions += 1;
        }
        if report.id.is_empty() && report.state != ReportState::Idle {
            self.failure = (report.state == ReportState::Error).then(|| report.message.clone());
        }
        self.reports.retain(|old| old.id != report.id);
        if self.reports.len() == MAX_REPORTS {
            self.reports.remove(0);
        }
        self.reports.push(report);
    }
}

impl Report {
    fn parse(body: &str) -> Option<Report> {
        let state = match field(body, "state") {
            "idle" => ReportState::Idle,
            "working" => ReportState::Working,
            "blocked" => ReportState::Blocked,
            "done" => ReportState::Done,
            "error" => ReportState::Error,
            _ => return None,
        };
        let message = BASE64.decode(field(body, "msg")).ok()?;
        Some(Report {
            id: id_in(body),
            state,
            app: printable(field(body, "app"), MAX_NAME_CHARS),
            kind: printable(field(body, "kind"), MAX_NAME_CHARS),
            message: printable(&String::from_utf8_lossy(&message), MAX_MESSAGE_CHARS),
        })
    }
}

fn id_in(body: &str) -> String {
    printable(field(body, "id"), MAX_ID_CHARS)
}

/// The last value of a key. Empty if there is none.
pub(super) fn field<'a>(body: &'a str, key: &str) -> &'a str {
    let mut pairs = body.rsplit(':').filter_map(|pair| pair.split_once('='));
    pairs.find(|(name, _)| name.trim() == key).map_or("", |(_, value)| value.trim())
}
