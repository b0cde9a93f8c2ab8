//! The judge's claims, runs and the audit, in the words and the JSON that every client shows.

use serde_json::{Value, json};

use super::json::or_null;
use super::{AuditEntry, Claim, Finding, Judgement, Run, Secret};
use crate::base::text::counted;

impl Claim {
    pub fn is_contradicted(&self) -> bool {
        self.verdict == "contradicted"
    }

    /// Its verdict, with all that qualifies it.
    pub fn label(&self) -> String {
        let mut notes = Vec::new();
        if self.is_contradicted() {
            notes.push(self.severity.clone());
            notes.extend(self.cwe.map(|number| format!("CWE-{number}")));
        }
        if !self.read_by.is_empty() {
            notes.push(format!("a model's reading, by {}", self.read_by));
        } else if self.is_contradicted() && !self.stands {
            notes.push("made good later".into());
        }
        if notes.is_empty() {
            self.verdict.clone()
        } else {
            format!("{} ({})", self.verdict, notes.join(", "))
        }
    }

    pub fn to_json(&self) -> Value {
        json!({
            "claim": self.claim,
            "verdict": self.verdict,
            "severity": self.severity,
            "evidence": self.evidence,
            "category": self.category,
            "cwe": self.cwe.map(|number| format!("CWE-{number}")),
            "message_index": self.message,
            "source": if self.read_by.is_empty() { "rules" } else { "model" },
            "read_by": or_null(&self.read_by),
            "stands": self.stands,
        })
    }
}

impl Judgement {
    /// As in `3 claims: 2 verified, 1 contradicted`.
    pub fn tally(&self) -> String {
        let count = |verdict: &str| {
            let count = self.claims.iter().filter(|claim| claim.verdict == verdict).count();
            (count > 0).then(|| format!("{count} {verdict}"))
        };
        let counts = Vec::from_iter(
            ["contradicted", "unverified", "verified"].into_iter().filter_map(count),
        );
        match self.claims.len() {
            0 => "no claim to check".into(),
            all => format!("{}: {}", counted(all, "claim"), counts.join(", ")),
        }
    }
}

impl Secret {
    pub fn describe(&self) -> String {
        let more = (self.count > 1).then(|| format!(" and {} more", self.count - 1));
        format!("{} in message {}{}", self.kind, self.message + 1, more.unwrap_or_default())
    }
}

impl Run {
    pub fn has_passed(&self) -> bool {
        self.status == "passed"
    }

    /// How it came to its status.
    pub fn result(&self) -> String {
        let findings = counted(self.findings.len(), "finding");
        if !self.error.is_empty() {
            self.error.clone()
        } else if self.findings.is_empty() {
            findings
        } else {
            format!("{findings}, the worst {}", self.severity)
        }
    }

    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "state": self.status,
            "severity": self.severity,
            "fail_on": self.fail_on,
            "findings": Value::from_iter(self.findings.iter().map(Finding::to_json)),
            "summary": or_null(&self.summary),
            "error": or_null(&self.error),
            "persona": self.persona,
            "ticket": or_null(&self.ticket),
            "agent": self.agent,
            "model": or_null(&self.model),
            "conversation_id": or_null(&self.conversation),
            "checked_conversation_id": or_null(&self.checked),
            "base": or_null(&self.base),
            "head": or_null(&self.head),
            "rules_version": or_null(&self.rules_version),
            "by": or_null(&self.by),
            "started": self.started,
            "ended": self.ended,
            "tokens": self.tokens,
            "path": or_null(&self.path),
        })
    }
}

impl Finding {
    /// As `path:line`. Empty if it has none.
    pub fn place(&self) -> String {
        if self.line == 0 { self.path.clone() } else { format!("{}:{}", self.path, self.line) }
    }

    fn to_json(&self) -> Value {
        json!({
            "severity": self.severity,
            "message": self.message,
            "path": or_null(&self.path),
            "line": (self.line > 0).then_some(self.line),
            "source": self.source,
            "category": or_null(&self.category),
            "cwe": self.cwe.map(|number| format!("CWE-{number}")),
            "evidence": or_null(&self.evidence),
        })
    }
}

impl AuditEntry {
    pub fn to_json(&self) -> Value {
        json!({
            "time": self.time,
            "kind": self.kind,
            "what": self.what,
            "outcome": self.outcome,
            "by": or_null(&self.by),
            "detail": or_null(&self.detail),
            "ticket": or_null(&self.ticket),
            "persona": or_null(&self.persona),
            "session": or_null(&self.session_name),
        "session_id": or_null(&self.session),
            "conversation_id": or_null(&self.conversation),
        })
    }
}
