//! The team operations: what an agent may do with its project's team files. This one table names
//! them for every way in which a model is offered tools.
//!
//! Some of those take at most 11 operations, each with at most 5 parameters that are not nested.

use serde_json::{Map, Value, json};
use tonic::{Request, Status};

use super::{Client, KnowledgeEntry, KnowledgeQuery, KnowledgeRef, NewEntry, WikiPage};
use crate::base::text::shortened;

const MAX_RESULTS: u32 = 20;
const MAX_RESULT_CHARS: usize = 400;
const MAX_PAGE_CHARS: usize = 40_000;
const TYPES: &str = "One of: decision, convention, pattern, bug, dependency, discovery.";

pub struct Operation {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    pub is_read_only: bool,
    kind: Kind,
}

pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    pub is_required: bool,
    /// It is a list of strings, and not one.
    pub is_list: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    Search,
    Read,
    Propose,
}

const fn required(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, description, is_required: true, is_list: false }
}

const fn optional(name: &'static str, description: &'static str) -> Parameter {
    Parameter { is_required: false, ..required(name, description) }
}

pub const OPERATIONS: [Operation; 3] = [
    Operation {
        name: "search_knowledge",
        description: "Searches what the team knows of this project: accepted entries, the wiki, \
                      and the notes of Serena and GSD.",
        parameters: &[
            required("query", "One to three keywords. All must occur. Empty lists the newest."),
            optional("type", TYPES),
        ],
        is_read_only: true,
        kind: Kind::Search,
    },
    Operation {
        name: "read_knowledge",
        description: "Returns one entry or wiki page whole, with its links and backlinks.",
        parameters: &[required("id", "An entry's id, a page's name, or `index`.")],
        is_read_only: true,
        kind: Kind::Read,
    },
    Operation {
        name: "propose_knowledge",
        description: "Proposes one fact for the team to keep. Other sessions get it once a person \
                      has accepted it.",
        parameters: &[
            required("type", TYPES),
            required("text", "The fact, with its reason, in a few sentences that stand alone."),
            Parameter {
                is_list: true,
                ..optional("files", "The files that it concerns, from the top of the project.")
            },
            optional("supersedes", "The id of an entry that this one corrects."),
        ],
        is_read_only: false,
        kind: Kind::Propose,
    },
];

pub type Arguments = Map<String, Value>;

impl Operation {
    pub fn named(name: &str) -> Option<&'static Operation> {
        OPERATIONS.iter().find(|operation| operation.name == name)
    }

    /// Of its parameters, as JSON Schema.
    pub fn schema(&self) -> Arguments {
        let property = |parameter: &Parameter| {
            let mut property = match parameter.is_list {
                true => json!({ "type": "array", "items": { "type": "string" } }),
                false => json!({ "type": "string" }),
            };
            property["description"] = parameter.description.into();
            (parameter.name, property)
        };
        let required = self.parameters.iter().filter(|it| it.is_required).map(|it| it.name);
        Map::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), self.parameters.iter().map(property).collect()),
            ("required".into(), required.collect()),
        ])
    }

    fn check(&self, arguments: &Arguments) -> Result<(), Status> {
        for Parameter { name, is_required, is_list, .. } in self.parameters {
            let is_valid = match arguments.get(*name).unwrap_or(&Value::Null) {
                Value::Null => !is_required,
                Value::String(_) => true,
                Value::Array(items) => *is_list && items.iter().all(Value::is_string),
                _ => false,
            };
            if !is_valid {
                let wanted = if *is_list { "a list of strings" } else { "a string" };
                return Err(Status::invalid_argument(format!("expected {wanted} as `{name}`")));
            }
        }
        Ok(())
    }

    /// Doing so twice does no harm. `agent` is what [`super::AGENT_HEADER`] is to hold, on a socket
    /// that does not itself tell who is calling.
    pub async fn carry_out(
        &self,
        client: &mut Client,
        agent: Option<&str>,
        arguments: &Arguments,
    ) -> Result<Value, Status> {
        self.check(arguments)?;
        let text = |name| arguments.get(name).and_then(Value::as_str).unwrap_or_default().into();
        Ok(match self.kind {
            Kind::Search => {
                let query = KnowledgeQuery {
                    query: text("query"),
                    r#type: text("type"),
                    limit: MAX_RESULTS,
                    ..Default::default()
                };
                let found = client.search_knowledge(request(query, agent)).await?.into_inner();
                let entries = found.entries.iter().map(|entry| for_model(entry, MAX_RESULT_CHARS));
                let pages = found.pages.iter().map(WikiPage::to_search_result);
                json!({ "results": Value::from_iter(entries.chain(pages)), "more": found.more })
            }
            Kind::Read => {
                let wanted = KnowledgeRef { team: None, name: text("id") };
                page_for_model(client.read_knowledge(request(wanted, agent)).await?.into_inner())
            }
            Kind::Propose => {
                let new = NewEntry {
                    team: None,
                    r#type: text("type"),
                    text: text("text"),
                    files: arguments.get("files").map(strings).unwrap_or_default(),
                    supersedes: text("supersedes"),
                };
                let added = client.add_knowledge(request(new, agent)).await?.into_inner();
                let entry = added.entry.unwrap_or_default();
                json!({ "id": entry.id, "state": entry.state, "warnings": added.warnings })
            }
        })
    }
}

fn request<T>(message: T, agent: Option<&str>) -> Request<T> {
    match agent {
        Some(agent) => super::as_agent(message, agent),
        None => Request::new(message),
    }
}

/// Models give one string for a list of one.
fn strings(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).filter(|it| !it.is_empty()).map(String::from).collect()
}

fn cut(text: &str, limit: usize) -> String {
    shortened(text, limit, "… [cut]")
}

fn for_model(entry: &KnowledgeEntry, limit: usize) -> Value {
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
        Some(entry) => for_model(entry, MAX_PAGE_CHARS),
        None => json!({ "id": page.name, "text": cut(&page.text, MAX_PAGE_CHARS) }),
    };
    for (key, links) in [("links", page.links), ("backlinks", page.backlinks)] {
        let existing = links.into_iter().filter(|link| link.exists).take(MAX_LINKS);
        json[key] = existing.map(|link| link.name).collect();
    }
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_within_the_limits_of_every_format() {
        assert!(OPERATIONS.len() <= 11);
        for operation in &OPERATIONS {
            assert!(operation.parameters.len() <= 5 && operation.description.len() <= 1200);
            assert!(operation.name.chars().all(|c| c.is_ascii_lowercase() || c == '_'));
        }
    }

    #[test]
    fn a_missing_or_mistyped_argument_is_named() {
        let check = |arguments: Value| {
            let operation = Operation::named("propose_knowledge").unwrap();
            operation.check(arguments.as_object().unwrap()).map_err(|it| it.message().to_owned())
        };
        assert_eq!(check(json!({ "type": "bug" })).unwrap_err(), "expected a string as `text`");
        assert!(check(json!({ "type": "bug", "text": "", "files": [1] })).is_err());
        assert!(
            check(json!({ "type": "bug", "text": "", "files": "a", "supersedes": null })).is_ok()
        );
    }
}
