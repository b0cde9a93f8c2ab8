//! The JSON that commands print. Fields are only ever added.

use serde_json::{Value, json};

use super::{Activity, Conversation, ServerInfo, Session, SessionEvent};
use crate::base::clock;

pub fn or_null(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

impl Session {
    pub fn to_json(&self) -> Value {
        let size = self.size.unwrap_or_default();
        let place = self.workplace.clone().unwrap_or_default();
        json!({
            "name": self.name,
            "id": self.id,
            "number": self.number,
            "agent": self.agent,
            "model": or_null(&self.model),
            "persona": or_null(&self.persona),
            "ticket": or_null(&self.ticket),
            "contradicted": self.contradicted,
            "contradiction": or_null(&self.contradiction),
            "detected_agent": or_null(&self.detected_agent),
            "shell": self.is_shell(),
            "dir": self.dir,
            "present_dir": or_null(&self.present_dir),
            "project": self.project,
            "branch": or_null(&self.branch),
            "state": self.state().name(),
            "reason": or_null(&self.reason),
            "dialog": self.dialog.as_ref().map(super::Dialog::to_json),
            "failed": self.has_failed_turn(),
            "asleep": self.asleep,
            "activity": or_null(&self.activity),
            "task": or_null(&self.task),
            "last_answer": or_null(&self.last_answer),
            "unseen": self.unseen,
            "turns": self.turns,
            "queued": self.queued,
            "queue_pause_reason": or_null(&self.queue_paused),
            "watchers": self.watchers,
            "state_since": self.state_since,
            "created": self.created,
            "pid": self.pid,
            "exit_code": self.exit_code,
            "signal": self.signal,
            "cols": size.cols,
            "rows": size.rows,
            "conversation": or_null(&self.conversation),
            "conversation_id": or_null(&self.conversation_id),
            "sandbox": place.sandbox,
            "network": place.network,
            "worktree": place.worktree,
            "refused_hosts": self.refused_hosts,
            "lines_added": self.lines_added,
            "lines_removed": self.lines_removed,
            "branch_state": self.branch_state(),
            "ahead": self.standing.as_ref().map(|standing| standing.ahead),
            "behind": self.standing.as_ref().map(|standing| standing.behind),
            "conflicts": self.standing.as_ref().map_or(&[][..], |standing| &standing.conflicts),
            "tokens": self.tokens,
            "context_percent": self.context_percent,
            "limits": Vec::from_iter(self.limits.iter().copied().map(super::PlanLimit::to_json)),
            "headless": self.headless,
            "parent": or_null(&self.parent),
        })
    }
}

impl super::Explanation {
    pub fn to_json(&self) -> Value {
        let evidence = |it: &super::Evidence| json!({ "source": it.source, "finding": it.finding, "decisive": it.decisive });
        let mut json = self.session.clone().unwrap_or_default().to_json();
        json["evidence"] = self.evidence.iter().map(evidence).collect();
        json
    }
}

impl super::PlanLimit {
    fn to_json(self) -> Value {
        let minutes = (self.minutes > 0).then_some(self.minutes);
        json!({ "minutes": minutes, "percent": self.percent, "resets_at": self.resets_at })
    }
}

impl super::Dialog {
    fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "question": self.question,
            "choices": self.choices,
            "manual": self.manual,
            "command": or_null(&self.command),
            "whole": self.whole,
            "permission": self.permission,
            "can_allow": self.can_allow,
            "can_deny": self.can_deny,
        })
    }
}

impl ServerInfo {
    pub fn to_json(&self) -> Value {
        json!({
            "pid": self.pid,
            "keeper_pid": self.keeper_pid,
            "socket": self.socket,
            "version": self.version,
            "outdated": self.outdated,
            "problems": self.problems,
        })
    }
}

impl Conversation {
    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "tool": self.tool,
            "title": self.title,
            "dir": self.dir,
            "branch": or_null(&self.branch),
            "created": self.created,
            "updated": self.updated,
            "messages": self.messages,
            "tokens": self.tokens,
            "native_id": self.native_id,
            "persona": or_null(&self.persona),
            "rules_version": or_null(&self.rules_version),
            "ticket": or_null(&self.ticket),
            "run": or_null(&self.run),
            "snippet": self.snippet.as_ref().map(|snippet| &snippet.text),
        })
    }
}

/// `KIND_TOOL_CALL` becomes `tool_call`.
pub fn kind(name: &str) -> String {
    name.trim_start_matches("KIND_").to_lowercase()
}

impl Activity {
    pub fn to_json(&self) -> Value {
        json!({
            "type": kind(self.kind().as_str_name()),
            "text": self.text,
            "tool": or_null(&self.tool),
            "call_id": or_null(&self.call_id),
            "failed": self.failed,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
        })
    }
}

impl SessionEvent {
    pub fn to_json(&self) -> Value {
        let session = self.session.as_ref();
        // An older server tells of the session only as a whole.
        let id = session.map_or(&self.session_id, |session| &session.id);
        let name = session.map_or(&self.name, |session| &session.name);
        let state = session.map(Session::state).or(self.state.map(|_| self.state()));
        let call = self.call.as_ref();
        json!({
            "event": kind(self.kind().as_str_name()),
            "time": if self.time == 0 { clock::now() } else { self.time },
            "name": or_null(name),
            "old_state": self.old_state.map(|_| self.old_state().name()),
            "state": state.map(super::State::name),
            "session": session.map(Session::to_json),
            "missed": (self.missed > 0).then_some(self.missed),
            "number": (self.number > 0).then_some(self.number),
            "id": or_null(id),
            "by": call.map(|call| &call.by),
            "call": call.map(|call| &call.name),
            "outcome": call.map(|call| &call.outcome),
        })
    }
}
