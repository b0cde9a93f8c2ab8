//! Carries an operation out: its arguments as a call of the API, and the answer as a model gets it.

use serde_json::{Value, json};
use tonic::{Request, Status};

use super::{Arguments, Kind, Operation};
use crate::api::{self, Client, KnowledgeEntry, Ticket, WikiPage};
use crate::base::text::shortened;

const MAX_RESULTS: u32 = 20;
const MAX_TICKETS: u32 = 50;
const MAX_RESULT_CHARS: usize = 400;
const MAX_PAGE_CHARS: usize = 40_000;
const MAX_EVENTS: usize = 30;

/// The arguments of one call, which have been checked.
struct Call<'a> {
    arguments: &'a Arguments,
    agent: Option<&'a str>,
}

impl Operation {
    /// Doing so twice does no harm. `agent` is what [`api::AGENT_HEADER`] is to hold, on a socket
    /// that does not itself tell who is calling.
    pub async fn carry_out(
        &self,
        client: &mut Client,
        agent: Option<&str>,
        arguments: &Arguments,
    ) -> Result<Value, Status> {
        self.check(arguments)?;
        let call = Call { arguments, agent };
        match self.kind {
            Kind::Search => call.search(client).await,
            Kind::Read => call.read(client).await,
            Kind::Propose => call.propose(client).await,
            Kind::ListTickets => call.list_tickets(client).await,
            Kind::ReadTicket => call.read_ticket(client).await,
            Kind::Step(step) => call.take_step(client, step).await,
            Kind::Suggest => call.suggest(client).await,
            Kind::Report => call.report(client).await,
        }
    }
}

impl Call<'_> {
    fn text(&self, name: &str) -> String {
        self.arguments.get(name).and_then(Value::as_str).unwrap_or_default().into()
    }

    fn list(&self, name: &str) -> Vec<String> {
        self.arguments.get(name).map(strings).unwrap_or_default()
    }

    fn request<T>(&self, message: T) -> Request<T> {
        match self.agent {
            Some(agent) => api::as_agent(message, agent),
            None => Request::new(message),
        }
    }

    async fn search(&self, client: &mut Client) -> Result<Value, Status> {
        let query = api::KnowledgeQuery {
            query: self.text("query"),
            r#type: self.text("type"),
            limit: MAX_RESULTS,
            ..Default::default()
        };
        let found = client.search_knowledge(self.request(query)).await?.into_inner();
        let entries = found.entries.iter().map(|entry| entry_for_model(entry, MAX_RESULT_CHARS));
        let pages = found.pages.iter().map(WikiPage::to_search_result);
        Ok(json!({ "results": Value::from_iter(entries.chain(pages)), "more": found.more }))
    }

    async fn read(&self, client: &mut Client) -> Result<Value, Status> {
        let wanted = api::KnowledgeRef { team: None, name: self.text("id") };
        Ok(page_for_model(client.read_knowledge(self.request(wanted)).await?.into_inner()))
    }

    async fn propose(&self, client: &mut Client) -> Result<Value, Status> {
        let new = api::NewEntry {
            team: None,
            r#type: self.text("type"),
            text: self.text("text"),
            files: self.list("files"),
            supersedes: self.text("supersedes"),
        };
        let added = client.add_knowledge(self.request(new)).await?.into_inner();
        let entry = added.entry.unwrap_or_default();
        Ok(json!({ "id": entry.id, "state": entry.state, "warnings": added.warnings }))
    }

    async fn list_tickets(&self, client: &mut Client) -> Result<Value, Status> {
        let query = api::TicketQuery {
            states: self.list("state"),
            persona: self.text("persona"),
            limit: MAX_TICKETS,
            ..Default::default()
        };
        let list = client.list_tickets(self.request(query)).await?.into_inner();
        let tickets = list.tickets.into_iter().map(ticket_for_model);
        Ok(json!({ "tickets": Value::from_iter(tickets), "more": list.more }))
    }

    async fn read_ticket(&self, client: &mut Client) -> Result<Value, Status> {
        let wanted = api::TicketRef { team: None, id: self.text("id") };
        Ok(ticket_for_model(client.get_ticket(self.request(wanted)).await?.into_inner()))
    }

    async fn take_step(&self, client: &mut Client, step: &str) -> Result<Value, Status> {
        let change = api::TicketChange {
            id: self.text("id"),
            step: step.into(),
            note: self.text("text"),
            add_depends: self.list("waits_for"),
            ..Default::default()
        };
        Ok(outcome_for_model(client.change_ticket(self.request(change)).await?.into_inner()))
    }

    async fn suggest(&self, client: &mut Client) -> Result<Value, Status> {
        let new = api::NewTicket {
            title: self.text("title"),
            description: self.text("description"),
            criteria: self.list("criteria"),
            priority: self.text("priority"),
            depends: self.list("depends"),
            ..Default::default()
        };
        Ok(outcome_for_model(client.create_ticket(self.request(new)).await?.into_inner()))
    }

    async fn report(&self, client: &mut Client) -> Result<Value, Status> {
        let report = api::Report { summary: self.text("summary"), findings: self.list("findings") };
        let outcome = client.report_findings(self.request(report)).await?.into_inner();
        Ok(json!({ "recorded": outcome.message }))
    }
}

/// Models give one string for a list of one. A Bedrock action group gives every list as a string,
/// with or without quotes around its items.
fn strings(value: &Value) -> Vec<String> {
    let mut items: Vec<String> = match value {
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| {
            let bare = text.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            match bare.filter(|items| !items.contains(']')) {
                Some(items) => items.split(',').map(|item| item.trim().into()).collect(),
                None => vec![text.clone()],
            }
        }),
        list => serde_json::from_value(list.clone()).unwrap_or_default(),
    };
    items.retain(|item| !item.is_empty());
    items
}

fn cut(text: &str, limit: usize) -> String {
    shortened(text, limit, "… [cut]")
}

fn entry_for_model(entry: &KnowledgeEntry, limit: usize) -> Value {
    json!({
        "id": entry.id,
        "type": entry.r#type,
        "state": entry.state,
        "text": cut(&entry.text, limit),
        "files": entry.files,
        "cautions": entry.cautions(),
    })
}

fn page_for_model(page: WikiPage) -> Value {
    const MAX_LINKS: usize = 100;
    let mut json = match &page.entry {
        Some(entry) => entry_for_model(entry, MAX_PAGE_CHARS),
        None => json!({ "id": page.name, "text": cut(&page.text, MAX_PAGE_CHARS) }),
    };
    for (key, links) in [("links", page.links), ("backlinks", page.backlinks)] {
        let existing = links.into_iter().filter(|link| link.exists).take(MAX_LINKS);
        json[key] = existing.map(|link| link.name).collect();
    }
    json
}

/// With only its latest events, and none that a sandbox could have forged.
fn ticket_for_model(mut ticket: Ticket) -> Value {
    const FOR_PEOPLE: [&str; 6] = ["session", "session_id", "created", "updated", "path", "steps"];
    if let Some(details) = &mut ticket.details {
        details.events.retain(|event| event.doubt != "unconfirmed");
        details.events.drain(..details.events.len().saturating_sub(MAX_EVENTS));
    }
    let mut json = ticket.to_json();
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|key, _| !FOR_PEOPLE.contains(&key.as_str()));
    }
    json
}

fn outcome_for_model(outcome: api::TicketOutcome) -> Value {
    let ticket = outcome.ticket.unwrap_or_default();
    json!({ "id": ticket.id, "state": ticket.state, "warnings": outcome.warnings })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_taken_in_each_form_that_models_give() {
        for list in [json!(["a", "b, c"]), json!("[\"a\", \"b, c\"]")] {
            assert_eq!(strings(&list), ["a", "b, c"]);
        }
        assert_eq!(strings(&json!("[a, b]")), ["a", "b"]);
        assert_eq!(strings(&json!("[high] a, b: see c[0]")), ["[high] a, b: see c[0]"]);
        assert_eq!([json!("[]"), json!(""), Value::Null].map(|it| strings(&it).len()), [0; 3]);
    }
}
