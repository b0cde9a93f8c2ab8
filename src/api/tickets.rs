//! Tickets in the words and the JSON that every client shows.

use serde_json::{Value, json};

use super::json::or_null;
use super::{Ticket, TicketEvent};
use crate::base::clock::minute;

impl Ticket {
    /// From the first to the last, as a board has them.
    pub const STATES: [&str; 7] =
        ["suggested", "open", "in_progress", "blocked", "review", "done", "cancelled"];

    pub fn is_finished(&self) -> bool {
        ["done", "cancelled"].contains(&self.state.as_str())
    }

    /// To follow `is`.
    pub fn state_in_words(&self) -> &str {
        match self.state.as_str() {
            "in_progress" => "in progress",
            "review" => "in review",
            other => other,
        }
    }

    /// It is started, and not completed.
    pub fn is_at_work(&self) -> bool {
        ["in_progress", "blocked"].contains(&self.state.as_str())
    }

    /// The one thing that a list says beside its title. It may be empty.
    pub fn remark(&self) -> String {
        if let Some(caution) = self.cautions.first() {
            format!("! {caution}")
        } else if !self.waits_for.is_empty() && !self.is_finished() {
            format!("waits for {}", self.waits_for.join(", "))
        } else {
            self.holder.clone()
        }
    }

    /// Each as a label and its value.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let details = self.details.clone().unwrap_or_default();
        let written = [Some(details.source), self.created.map(minute)].into_iter().flatten();
        let mut facts = vec![
            ("State", self.state_in_words().into()),
            ("Priority", self.priority.clone()),
            ("Persona", self.persona.clone()),
            ("Holder", self.holder.clone()),
            ("Depends on", self.depends.join(", ")),
            (
                "Waits for",
                if self.is_finished() { String::new() } else { self.waits_for.join(", ") },
            ),
            ("Written", written.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")),
        ];
        facts.retain(|(_, value)| !value.is_empty());
        facts
    }

    /// As Markdown: its description with its criteria, and then what its dependencies found with its
    /// history. Each that is not empty begins with an empty line.
    pub fn body(&self) -> [String; 2] {
        let Some(details) = &self.details else { return Default::default() };
        let section = |title: &str, items: Vec<String>| {
            let item = |item: &String| format!("\n- {}", item.trim().replace('\n', "\n  "));
            let items: String = items.iter().map(item).collect();
            if items.is_empty() { items } else { format!("\n\n## {title}\n{items}") }
        };
        let found = details.found.iter().map(|it| format!("{}, {}\n{}", it.id, it.title, it.text));
        let own =
            details.description.clone() + &section("Acceptance criteria", details.criteria.clone());
        let rest = section("What its dependencies found", found.collect())
            + &section("History", details.events.iter().map(TicketEvent::describe).collect());
        [own, rest].map(|text| if text.is_empty() { text } else { format!("\n{}", text.trim()) })
    }

    pub fn to_json(&self) -> Value {
        let mut json = json!({
            "id": self.id,
            "title": self.title,
            "state": self.state,
            "priority": self.priority,
            "persona": or_null(&self.persona),
            "depends": self.depends,
            "waits_for": self.waits_for,
            "ready": self.ready,
            "holder": or_null(&self.holder),
            "session": or_null(&self.session_name),
        "session_id": or_null(&self.session),
            "created": self.created,
            "updated": self.updated,
            "cautions": self.cautions,
        });
        if let Some(details) = &self.details {
            let found = details.found.iter();
            let found = found.map(|it| json!({ "id": it.id, "title": it.title, "text": it.text }));
            json["path"] = details.path.as_str().into();
            json["author"] = or_null(&details.source).into();
            json["description"] = or_null(&details.description).into();
            json["criteria"] = details.criteria.clone().into();
            json["found"] = found.collect();
            json["events"] = details.events.iter().map(TicketEvent::to_json).collect();
            json["steps"] = details.steps.clone().into();
        }
        json
    }
}

impl TicketEvent {
    fn describe(&self) -> String {
        let doubt = or_null(&self.doubt).map(|doubt| format!(" ({doubt})")).unwrap_or_default();
        format!("{} {} by {}{doubt}\n{}", minute(self.time), self.step, self.by, self.text)
    }

    fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "step": self.step,
            "time": self.time,
            "by": self.by,
            "by_agent": self.by_agent,
            "text": or_null(&self.text),
            "doubt": or_null(&self.doubt),
        })
    }
}
