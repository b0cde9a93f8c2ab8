//! The team operations: what an agent may do with its project's team files. This one table names
//! them for every way in which a model is offered tools.
//!
//! Some of those take at most 11 operations, each with at most 5 parameters that are not nested.

mod calls;

use serde_json::{Map, Value, json};
use tonic::Status;

const TYPES: &str = "One of: decision, convention, pattern, bug, dependency, discovery.";
const TICKET_ID: Parameter = required("id", "The ticket's id.");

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
    ListTickets,
    ReadTicket,
    /// With its name in `TicketChange`.
    Step(&'static str),
    Suggest,
    Report,
}

const fn required(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, description, is_required: true, is_list: false }
}

const fn optional(name: &'static str, description: &'static str) -> Parameter {
    Parameter { is_required: false, ..required(name, description) }
}

const fn list(parameter: Parameter) -> Parameter {
    Parameter { is_list: true, ..parameter }
}

pub const OPERATIONS: [Operation; 10] = [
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
            list(optional("files", "The files that it concerns, from the top of the project.")),
            optional("supersedes", "The id of an entry that this one corrects."),
        ],
        is_read_only: false,
        kind: Kind::Propose,
    },
    Operation {
        name: "list_tickets",
        description: "Lists the project's tickets, the unfinished ones first.",
        parameters: &[
            optional(
                "state",
                "One of: suggested, open, in_progress, blocked, review, done, cancelled.",
            ),
            optional("persona", "Only the tickets of this persona."),
        ],
        is_read_only: true,
        kind: Kind::ListTickets,
    },
    Operation {
        name: "read_ticket",
        description: "Returns a ticket with its acceptance criteria, its comments, and what the \
                      tickets that it depends on found.",
        parameters: &[TICKET_ID],
        is_read_only: true,
        kind: Kind::ReadTicket,
    },
    Operation {
        name: "comment_ticket",
        description: "Adds a comment to a ticket.",
        parameters: &[TICKET_ID, required("text", "The comment.")],
        is_read_only: false,
        kind: Kind::Step("comment"),
    },
    Operation {
        name: "block_ticket",
        description: "Says that the work on your ticket cannot go on.",
        parameters: &[
            TICKET_ID,
            required("text", "What is in the way, and what would help."),
            list(optional("waits_for", "The ids of the tickets that must be done first.")),
        ],
        is_read_only: false,
        kind: Kind::Step("block"),
    },
    Operation {
        name: "complete_ticket",
        description: "Hands your ticket in for a person's review, once every criterion is met.",
        parameters: &[
            TICKET_ID,
            required("text", "What you did, and what the tickets that depend on it need to know."),
        ],
        is_read_only: false,
        kind: Kind::Step("complete"),
    },
    Operation {
        name: "suggest_ticket",
        description: "Suggests work that lies outside your task. A person decides whether it is \
                      done. A session suggests at most three.",
        parameters: &[
            required("title", "One line on what is to be done."),
            required("description", "What is to be done and why, in at least 20 characters."),
            list(required("criteria", "What must hold when it is done.")),
            optional("priority", "One of: low, medium, high, critical."),
            list(optional("depends", "The ids of the tickets that must be done first.")),
        ],
        is_read_only: false,
        kind: Kind::Suggest,
    },
    Operation {
        name: "report_findings",
        description: "Reports the findings of a run. Use it only if your prompt asks for it.",
        parameters: &[
            list(required(
                "findings",
                "Each as `SEVERITY PATH:LINE: TEXT`, such as `high src/db.rs:12: The query is \
                 built from user input.`, or as `SEVERITY: TEXT`. SEVERITY is low, medium, high or \
                 critical. Empty if you found nothing.",
            )),
            optional("summary", "What you examined and concluded, in a few sentences."),
        ],
        is_read_only: false,
        kind: Kind::Report,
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
