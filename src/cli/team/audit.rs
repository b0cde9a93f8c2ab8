//! `agents audit`.

use anyhow::Result;

use super::Project;
use crate::api::{self, AuditEntry};
use crate::base::clock;
use crate::base::text::{counted, shortened};
use crate::cli::args::Audit;
use crate::cli::output;

const HEADER: [&str; 7] = ["TIME", "KIND", "WHAT", "OUTCOME", "TICKET", "BY", "DETAIL"];
const USUAL_ROWS: u32 = 100;
const MAX_BY_CHARS: usize = 30;
const MAX_DETAIL_CHARS: usize = 70;

impl Project {
    pub(super) async fn audit(mut self, wanted: Audit) -> Result<()> {
        let query = api::AuditQuery {
            team: self.team,
            kinds: wanted.kind,
            ticket: wanted.ticket.unwrap_or_default(),
            persona: wanted.persona.unwrap_or_default(),
            session: wanted.session.unwrap_or_default(),
            by: wanted.by.unwrap_or_default(),
            since: wanted.since,
            everywhere: wanted.all,
            limit: wanted.limit.unwrap_or(if self.json { 0 } else { USUAL_ROWS }),
        };
        let log = self.client.audit(query).await?.into_inner();
        output::warn_all(&log.problems);
        if self.json {
            output::json_array(log.entries.iter().map(AuditEntry::to_json))?;
        } else if log.entries.is_empty() {
            output::warn("nothing of that kind is on record");
        } else {
            let rows = log.entries.into_iter().map(row);
            output::table([HEADER.map(String::from)].into_iter().chain(rows))?;
        }
        if log.more > 0 {
            output::warn(&format!("--limit 0 also shows {}", counted(log.more, "older entry")));
        }
        Ok(())
    }
}

fn row(entry: AuditEntry) -> [String; HEADER.len()] {
    [
        clock::minute(entry.time),
        entry.kind,
        entry.what,
        entry.outcome,
        entry.ticket,
        shortened(&entry.by, MAX_BY_CHARS, "…"),
        shortened(&entry.detail, MAX_DETAIL_CHARS, "…"),
    ]
}
