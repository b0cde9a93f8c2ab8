//! Team files in the words and the JSON that every client shows.

use serde_json::{Value, json};

use super::json::or_null;
use super::team::Standing;
use super::{KnowledgeEntry, Persona, RulesFile, Team, WikiLink, WikiPage};
use crate::base::clock;
use crate::base::text::{counted, one_line};

impl Team {
    pub fn to_json(&self) -> Value {
        json!({
            "project": self.root,
            "on": self.standing() != Standing::Off,
            "trusted": self.standing() == Standing::On,
            "as_committed": self.as_committed,
            "proposals": self.proposals,
            "suggested_tickets": self.suggested_tickets,
            "tickets_in_review": self.tickets_in_review,
            "uncommitted": self.uncommitted,
            "problems": self.problems,
        })
    }

    /// The tickets that wait for a person.
    pub fn ticket_counts(&self) -> Vec<String> {
        let mut counts = Vec::new();
        if self.tickets_in_review > 0 {
            counts.push(format!("{} to review", counted(self.tickets_in_review, "ticket")));
        }
        if self.suggested_tickets > 0 {
            counts.push(counted(self.suggested_tickets, "suggested ticket"));
        }
        counts
    }

    /// What else waits for one, as in `2 proposals` and `3 team files to commit`.
    pub fn counts(&self) -> Vec<String> {
        let mut counts = Vec::new();
        if self.proposals > 0 {
            counts.push(counted(self.proposals, "proposal"));
        }
        if !self.uncommitted.is_empty() {
            counts.push(format!("{} to commit", counted(self.uncommitted.len(), "team file")));
        }
        counts
    }
}

impl RulesFile {
    pub fn to_json(&self) -> Value {
        json!({ "path": self.path, "state": self.state, "problem": or_null(&self.problem) })
    }
}

impl Persona {
    pub fn to_json(&self) -> Value {
        json!({
            "name": self.name,
            "path": self.path,
            "role": self.role,
            "text": self.text,
            "removed": self.removed,
        })
    }
}

impl KnowledgeEntry {
    /// Every state, for a list of all entries.
    pub const STATES: [&str; 5] = ["proposed", "accepted", "rejected", "retired", "superseded"];

    pub fn is_proposed(&self) -> bool {
        self.state == "proposed"
    }

    /// It is accepted, but launches leave it out until a person has looked at it.
    pub fn needs_review(&self) -> bool {
        self.state == "accepted" && (self.freshness == "stale" || !self.missing_files.is_empty())
    }

    /// Its state in one word, with `stale`, `aging` or `review` for one that is accepted.
    pub fn state_label(&self) -> &str {
        match self.freshness.as_str() {
            "" => &self.state,
            _ if !self.missing_files.is_empty() => "review",
            "current" => &self.state,
            other => other,
        }
    }

    pub fn one_line(&self) -> String {
        one_line(&self.text)
    }

    /// What a reader should know before they rely on it or accept it.
    pub fn cautions(&self) -> Vec<String> {
        let gone = format!("the checkout does not have {}", self.missing_files.join(", "));
        let all = [
            (self.doubt == "edited", "it was edited after it was accepted".to_owned()),
            (self.doubt == "unconfirmed", "a sandbox could have written its acceptance".into()),
            (!self.missing_files.is_empty(), gone),
            (self.freshness == "stale", "it is stale; accepting it again renews it".into()),
            (!self.superseded_by.is_empty(), format!("{} corrects it", self.superseded_by)),
            (self.awaits_commit, "agents learn of this once it is committed".into()),
        ];
        all.into_iter().filter(|(holds, _)| *holds).map(|(_, caution)| caution).collect()
    }

    /// Each as a label and its value.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        let by = |name: &str, time: Option<i64>| {
            let parts = [or_null(name).map(String::from), time.map(clock::day)];
            parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        };
        let mut details = vec![
            ("Author", by(&self.source, self.created)),
            ("Reviewed", by(&self.reviewed_by, self.reviewed)),
            ("Quote", self.quote.clone()),
            ("Files", self.files.join(", ")),
            ("Corrects", self.supersedes.clone()),
        ];
        details.retain(|(_, value)| !value.is_empty());
        details
    }

    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "type": self.r#type,
            "text": self.text,
            "state": self.state,
            "freshness": or_null(&self.freshness),
            "needs_review": self.needs_review(),
            "path": self.path,
            "hash": self.hash,
            "created": self.created,
            "author": or_null(&self.source),
            "conversation_id": or_null(&self.conversation),
            "quote": or_null(&self.quote),
            "files": self.files,
            "missing_files": self.missing_files,
            "supersedes": or_null(&self.supersedes),
            "superseded_by": or_null(&self.superseded_by),
            "reviewed_by": or_null(&self.reviewed_by),
            "reviewed": self.reviewed,
            "doubt": or_null(&self.doubt),
            "awaits_commit": self.awaits_commit,
        })
    }
}

impl WikiPage {
    /// Beside entries in one array, so it has an `id` and a `type` too.
    pub fn to_search_result(&self) -> Value {
        json!({
            "id": self.name,
            "type": "page",
            "title": self.title,
            "path": or_null(&self.path),
            "text": self.text,
        })
    }

    pub fn to_json(&self) -> Value {
        let names = |links: &[WikiLink]| Value::from_iter(links.iter().map(|it| it.name.as_str()));
        let mut json = match &self.entry {
            Some(entry) => entry.to_json(),
            None => self.to_search_result(),
        };
        json["links"] = names(&self.links);
        json["backlinks"] = names(&self.backlinks);
        json["similar"] = names(&self.similar);
        json
    }
}
