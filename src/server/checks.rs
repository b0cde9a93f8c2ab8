//! The messages of the judge, of runs and of the audit, to and from the engine's own types.

use tonic::Status;

use super::requests::{self, given};
use super::tickets::word;
use crate::api;
use crate::conversation::judge::Category;
use crate::conversation::store::FoundSecret;
use crate::engine::{self, AuditEntry, Judgement};
use crate::team::runs::{Finding, Level, Run};

fn name(value: impl Into<&'static str>) -> String {
    value.into().into()
}

/// `reader` is the agent that has read the conversation too.
pub fn judgement(judgement: Judgement, reader: &str) -> api::Judgement {
    let Judgement { findings, standing, warnings } = judgement;
    let claims = findings.into_iter().map(|found| api::Claim {
        stands: standing.contains(&found),
        verdict: name(found.verdict),
        severity: name(found.severity),
        category: name(found.category),
        cwe: found.category.cwe(),
        message: found.message as u64,
        read_by: if found.by_model { reader.to_lowercase() } else { String::new() },
        claim: found.claim,
        evidence: found.evidence,
    });
    api::Judgement { claims: claims.collect(), warnings }
}

pub fn secrets(found: Vec<FoundSecret>) -> api::SecretList {
    let secret = |FoundSecret { kind, message, time, count }| api::Secret {
        kind,
        message: message as u64,
        time,
        count: count as u64,
    };
    api::SecretList { secrets: found.into_iter().map(secret).collect() }
}

pub fn run_request(request: api::RunRequest) -> Result<engine::RunRequest, Status> {
    Ok(engine::RunRequest {
        id: request.id,
        session: requests::create(request.session.unwrap_or_default())?,
        ticket: given(request.ticket),
        base: given(request.base),
        fail_on: word(&request.fail_on, "a severity", Level::CHOICES)?,
        text: request.text,
        limit_millis: request.timeout_ms,
    })
}

fn finding(finding: Finding) -> api::Finding {
    api::Finding {
        severity: name(finding.severity),
        message: finding.message,
        path: finding.path,
        line: finding.line.unwrap_or(0),
        source: if finding.category.is_some() { "judge" } else { "agent" }.into(),
        category: finding.category.map(name).unwrap_or_default(),
        cwe: finding.category.and_then(Category::cwe),
        evidence: finding.evidence,
    }
}

pub fn run(run: Run) -> api::Run {
    api::Run {
        id: run.id,
        status: name(run.status),
        severity: name(run.severity),
        fail_on: name(run.fail_on),
        findings: run.findings.into_iter().map(finding).collect(),
        summary: run.summary,
        error: run.error,
        persona: run.persona,
        ticket: run.ticket,
        agent: run.agent,
        model: run.model,
        conversation: run.conversation,
        checked: run.checked,
        base: run.base,
        head: run.head,
        rules_version: run.rules_version,
        by: run.by,
        started: run.started,
        ended: run.ended,
        tokens: run.tokens,
        path: run.path,
        denied: false,
        warnings: Vec::new(),
    }
}

pub fn audit_query(query: api::AuditQuery) -> Result<engine::AuditQuery, Status> {
    let api::AuditQuery { ticket, persona, session, by, since, everywhere, .. } = query;
    let kinds = query.kinds.iter().map(|it| word(it, "a kind", "run, ticket, secret or action"));
    let kinds = kinds.filter_map(Result::transpose).collect::<Result<_, _>>()?;
    let limit = (query.limit > 0).then_some(query.limit as usize);
    Ok(engine::AuditQuery { kinds, ticket, persona, session, by, since, everywhere, limit })
}

pub fn audit(audit: engine::Audit) -> api::AuditLog {
    let entry = |entry: AuditEntry| api::AuditEntry {
        time: entry.time,
        kind: name(entry.kind),
        what: entry.what,
        outcome: entry.outcome,
        by: entry.by,
        detail: entry.detail,
        ticket: entry.ticket,
        persona: entry.persona,
        session: entry.session,
        session_name: entry.session_name,
        conversation: entry.conversation,
    };
    api::AuditLog {
        entries: audit.entries.into_iter().map(entry).collect(),
        more: audit.more as u64,
        problems: audit.problems,
    }
}
