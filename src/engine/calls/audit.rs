//! One list of what has happened in a project: its runs, its tickets' steps, the secrets that were
//! found, and the calls in the event log.

use std::collections::HashMap;
use std::path::Path;

use super::run_start::session_name;
use super::team_place::TeamPlace;
use super::{Call, Caller, TeamRef};
use crate::base::secrets::{Scanner, SecretsMode};
use crate::base::text::{counted, one_line, shortened};
use crate::conversation::Meta;
use crate::engine::events::{Entry, Outcome};
use crate::engine::teams::Standing;
use crate::engine::{Engine, Result};
use crate::team::handoff::user_name;
use crate::team::runs::{Records, Run};
use crate::team::tickets::{Ticket, Tickets};

const MAX_DETAIL_CHARS: usize = 200;
const MAX_PROBLEMS: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum AuditKind {
    Run,
    Ticket,
    Secret,
    #[default]
    Action,
}

/// `AuditQuery` in `assets/agents.proto` describes the fields.
pub struct AuditQuery {
    pub kinds: Vec<AuditKind>,
    pub ticket: String,
    pub persona: String,
    pub session: String,
    pub by: String,
    pub since: Option<i64>,
    pub everywhere: bool,
    pub limit: Option<usize>,
}

/// `AuditEntry` in `assets/agents.proto` describes the fields.
#[derive(Clone, Default)]
pub struct AuditEntry {
    pub time: i64,
    pub kind: AuditKind,
    pub what: String,
    pub outcome: String,
    pub by: String,
    pub detail: String,
    pub ticket: String,
    pub persona: String,
    /// Its id.
    pub session: String,
    pub session_name: String,
    pub conversation: String,
}

#[derive(Default)]
pub struct Audit {
    pub entries: Vec<AuditEntry>,
    pub more: usize,
    pub problems: Vec<String>,
}

impl AuditQuery {
    fn wants(&self, kind: AuditKind) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }

    /// `user` is what team files call the person whom the event log calls `user`.
    fn matches(&self, entry: &AuditEntry, user: &str) -> bool {
        let is_wanted = |name: &str| name.to_lowercase().contains(&self.by.to_lowercase());
        self.wants(entry.kind)
            && entry.ticket.starts_with(&self.ticket.to_lowercase())
            && (self.persona.is_empty() || entry.persona == self.persona.to_lowercase())
            && (self.session.is_empty()
                || entry.session == self.session
                || entry.session_name == self.session)
            && (is_wanted(&entry.by) || (entry.by == "user" && is_wanted(user)))
            && self.since.is_none_or(|since| entry.time >= since)
    }
}

impl Caller {
    pub async fn audit(&self, wanted: TeamRef, query: AuditQuery) -> Result<Audit> {
        self.permit(Call::Audit)?;
        let mut log: Vec<Entry> = Vec::new();
        loop {
            let last = log.last().map_or(0, |entry| entry.number);
            match self.engine.events.stored_after(last).await? {
                more if more.is_empty() => break,
                more => log.extend(more),
            }
        }
        self.read_team(Call::Audit, wanted, move |engine, place| audit(engine, place, &query, &log))
            .await
    }
}

/// Blocks.
fn audit(
    engine: &Engine,
    place: &TeamPlace,
    query: &AuditQuery,
    log: &[Entry],
) -> anyhow::Result<Audit> {
    let mut audit = Audit::default();
    let mut user = String::new();
    if engine.teams.standing(&place.root) != Standing::Off {
        let team = engine.teams.open(&place.root, &place.env)?;
        user = user_name(Some(&team.git), &place.env);
        let tickets = team.tickets()?;
        let (runs, problems) = Records::open(&place.root)?.all();
        audit.entries.extend(runs.into_iter().map(of_run));
        audit.entries.extend(tickets.all().flat_map(|ticket| of_ticket(ticket)));
        audit.problems = [problems, tickets.problems.clone()].concat();
        audit.add_log(log, place, query, &tickets);
    } else {
        audit.add_log(log, place, query, &Tickets::default());
    }
    if query.wants(AuditKind::Secret) {
        audit.add_conversations(engine, place, query)?;
    }

    audit.join_runs(log);
    let subjects = log.iter().filter_map(|entry| entry.session.as_ref());
    let names: HashMap<&str, &str> =
        subjects.map(|subject| (subject.id.as_str(), subject.name.as_str())).collect();
    for entry in &mut audit.entries {
        entry.session_name = names.get(entry.session.as_str()).copied().unwrap_or_default().into();
        if let Some(name) = entry.by.strip_prefix("agent:").and_then(|id| names.get(id)) {
            entry.by = format!("agent:{name}");
        }
    }
    audit.entries.retain(|entry| query.matches(entry, &user));
    audit.entries.sort_by_key(|entry| entry.time);
    audit.more = audit.entries.len().saturating_sub(query.limit.unwrap_or(usize::MAX));
    audit.entries.drain(..audit.more);
    for entry in &mut audit.entries {
        entry.detail = shortened(&one_line(&entry.detail), MAX_DETAIL_CHARS, "…");
    }
    audit.problems.truncate(MAX_PROBLEMS);
    Ok(audit)
}

impl Audit {
    fn add_log(&mut self, log: &[Entry], place: &TeamPlace, query: &AuditQuery, tickets: &Tickets) {
        let mut ticket_of = HashMap::new();
        for ticket in tickets.all() {
            let starts = ticket.counted().filter(|event| event.step.starts());
            ticket_of.extend(starts.map(|start| (start.actor.session.as_str(), ticket)));
        }
        for logged in log {
            let subject = logged.session.as_ref();
            let project = subject.map(|subject| &subject.project).or(logged.project.as_ref());
            if !query.everywhere && project.map(Path::new) != Some(&place.root) {
                continue;
            }
            if query.wants(AuditKind::Ticket) && is_ticket_step(logged) {
                continue;
            }
            let session = subject.map_or("", |subject| subject.id.as_str());
            let ticket = ticket_of.get(session);
            let entry = AuditEntry {
                time: logged.time,
                session: session.into(),
                ticket: ticket.map(|ticket| ticket.id.clone()).unwrap_or_default(),
                persona: ticket.map(|ticket| ticket.persona.clone()).unwrap_or_default(),
                ..AuditEntry::default()
            };
            self.entries.extend(of_log(logged, entry));
        }
    }

    /// A run's record does not name its session, and the log names no persona or ticket.
    fn join_runs(&mut self, log: &[Entry]) {
        let subjects = log.iter().filter_map(|entry| entry.session.as_ref());
        let ids: HashMap<&str, &str> =
            subjects.map(|it| (it.name.as_str(), it.id.as_str())).collect();
        let mut of_session = HashMap::new();
        for run in self.entries.iter_mut().filter(|entry| entry.kind == AuditKind::Run) {
            if let Some(&id) = ids.get(&*session_name(&run.what)) {
                run.session = id.into();
                of_session.insert(id, (run.ticket.clone(), run.persona.clone()));
            }
        }
        for entry in &mut self.entries {
            if let Some(facts) = of_session.get(entry.session.as_str()) {
                (entry.ticket, entry.persona) = facts.clone();
            }
        }
    }

    fn add_conversations(
        &mut self,
        engine: &Engine,
        place: &TeamPlace,
        query: &AuditQuery,
    ) -> anyhow::Result<()> {
        let health = engine.teams.secrets_policy(Some(&place.root), &place.env)?.health;
        let store = engine.capture.store()?;
        let is_wanted = |meta: &Meta| {
            (query.everywhere || meta.is_within(&place.root))
                && query.since.is_none_or(|since| meta.updated >= since)
        };
        for meta in store.search("", usize::MAX, is_wanted)? {
            let secrets = store.secrets(&meta, health).unwrap_or_else(|error| {
                self.problems.push(format!("{} was not scanned: {error:#}", meta.id));
                Vec::new()
            });
            self.entries.extend(secrets.into_iter().map(|secret| AuditEntry {
                time: secret.time,
                kind: AuditKind::Secret,
                what: secret.kind,
                outcome: "captured".into(),
                by: meta.tool.clone(),
                detail: format!("in {} of {}", counted(secret.count, "message"), meta.id),
                ticket: meta.ticket.clone(),
                persona: meta.persona.clone(),
                session: meta.session.clone(),
                conversation: meta.id.clone(),
                ..AuditEntry::default()
            }));
        }
        Ok(())
    }
}

fn of_run(run: Run) -> AuditEntry {
    let findings = counted(run.findings.len(), "finding");
    let result = match run.findings.is_empty() {
        _ if !run.error.is_empty() => run.error,
        true => findings,
        false => format!("{findings}, the worst {}", <&str>::from(run.severity)),
    };
    AuditEntry {
        time: run.ended,
        kind: AuditKind::Run,
        what: run.id,
        outcome: <&str>::from(run.status).into(),
        by: run.by,
        detail: format!("{}: {result}", run.persona),
        ticket: run.ticket,
        persona: run.persona,
        conversation: run.conversation,
        ..AuditEntry::default()
    }
}

fn of_ticket(ticket: &Ticket) -> Vec<AuditEntry> {
    let text = ticket.text();
    let creation = AuditEntry {
        time: text.created.unwrap_or_default(),
        kind: AuditKind::Ticket,
        what: if text.is_suggestion { "suggest" } else { "new" }.into(),
        outcome: if ticket.is_unconfirmed { "unconfirmed" } else { "done" }.into(),
        by: text.source.clone(),
        detail: text.title.clone(),
        ticket: ticket.id.clone(),
        persona: ticket.persona.clone(),
        session: text.session.clone(),
        ..AuditEntry::default()
    };
    let steps = ticket.history.iter().map(|past| {
        let event = &past.event.content;
        AuditEntry {
            time: event.time,
            what: event.step.name().into(),
            outcome: past.doubt.map_or("done", Into::into).into(),
            by: event.actor.name.clone(),
            detail: Some(event.text()).filter(|it| !it.is_empty()).unwrap_or(text.title.clone()),
            session: event.actor.session.clone(),
            ..creation.clone()
        }
    });
    [creation.clone()].into_iter().chain(steps).collect()
}

/// Whether a ticket's history tells of this too.
fn is_ticket_step(logged: &Entry) -> bool {
    let call = logged.call.as_ref();
    call.is_some_and(|call| call.outcome == Outcome::Done && call.name.ends_with("_ticket"))
}

/// `entry` has what does not depend on the kind of event.
fn of_log(logged: &Entry, entry: AuditEntry) -> Vec<AuditEntry> {
    if let Some(call) = &logged.call {
        return vec![AuditEntry {
            what: call.name.clone(),
            outcome: <&str>::from(call.outcome).into(),
            by: call.by.clone(),
            detail: logged.session.as_ref().map(|it| it.name.clone()).unwrap_or_default(),
            ..entry
        }];
    }
    let Some(secrets) = &logged.secrets else { return Vec::new() };
    let outcome = match secrets.mode {
        SecretsMode::Warn => "left_in",
        SecretsMode::Redact => "redacted",
        SecretsMode::Block => "blocked",
    };
    let of_finding = |finding: &String| {
        let (kind, place) = Scanner::kind_and_place(finding);
        AuditEntry {
            kind: AuditKind::Secret,
            what: kind.into(),
            outcome: outcome.into(),
            detail: format!("in {place}"),
            ..entry.clone()
        }
    };
    secrets.findings.iter().map(of_finding).collect()
}
