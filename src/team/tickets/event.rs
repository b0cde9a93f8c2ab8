//! One step of a ticket. Each is a file that is written once, so branches never conflict.

use anyhow::{Result, ensure};

use super::text::{ids_in, line_of};
use super::{Priority, Step};
use crate::base::ids::short_id;
use crate::conversation::timestamp;
use crate::team::files::{self, Mistake};
use crate::team::front_matter::{self, Writer};

pub const FOLDER: &str = "events";
pub const MAX_FILE_BYTES: u64 = 32 << 10;
const MAX_NOTE_BYTES: usize = 8 << 10;
/// As an edit's persona, it takes the ticket's away. No persona can have this name.
const NO_PERSONA: &str = "-";

/// Whoever takes a step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Actor {
    pub name: String,
    pub is_agent: bool,
    /// The id of the agent's session, or of the one whose work a person's step is about. Empty for
    /// none.
    pub session: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub priority: Option<Priority>,
    /// An empty one takes the ticket's away.
    pub persona: Option<String>,
    pub add_depends: Vec<String>,
    pub drop_depends: Vec<String>,
}

/// The completion that an acceptance is for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Accepted {
    pub event: String,
    /// Of its note, as the person saw that.
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Its file's name, without the ending.
    pub id: String,
    pub step: Step,
    pub time: i64,
    pub actor: Actor,
    /// The latest events that its author had seen.
    pub follows: Vec<String>,
    pub note: String,
    pub edit: Edit,
    pub accepted: Accepted,
}

impl Edit {
    pub fn describe(&self) -> Vec<String> {
        let mut parts = Vec::from_iter(self.priority.map(|it| format!("priority {}", it.name())));
        parts.extend(self.persona.as_deref().map(|name| match name {
            "" => "no persona".into(),
            name => format!("persona {name}"),
        }));
        parts.extend(self.add_depends.iter().map(|id| format!("depends on {id}")));
        parts.extend(self.drop_depends.iter().map(|id| format!("no longer depends on {id}")));
        parts
    }
}

impl Event {
    pub fn new(step: Step, actor: Actor, time: i64) -> Event {
        let moment = jiff::Timestamp::from_millisecond(time).unwrap_or_default();
        Event {
            id: format!("{}-{}", moment.strftime("%Y%m%d-%H%M%S"), short_id()),
            step,
            time,
            actor,
            follows: Vec::new(),
            note: String::new(),
            edit: Edit::default(),
            accepted: Accepted::default(),
        }
    }

    pub(super) fn parse(id: &str, file: &str) -> Result<Event, Mistake> {
        let (front, note) = front_matter::split(file)?;
        let missing = |key: &str| Mistake::at(1, format!("expected `{key}` in the front matter"));
        let step = front.parsed("step", "a step such as `comment`", |word| word.parse().ok())?;
        let step: Step = step.ok_or_else(|| missing("step"))?;
        let agent = line_of(&front, "agent");
        let is_agent = !agent.is_empty();
        if is_agent && !step.is_open_to_agents() {
            return Err(Mistake::at(1, format!("only a person can {}", step.name())));
        }
        let persona = Some(line_of(&front, "persona").to_lowercase()).filter(|it| !it.is_empty());
        let edit = Edit {
            priority: front.parsed("priority", Priority::CHOICES, |word| word.parse().ok())?,
            persona: persona.map(|name| if name == NO_PERSONA { String::new() } else { name }),
            add_depends: ids_in(&front, "add_depends"),
            drop_depends: ids_in(&front, "drop_depends"),
        };
        let waits_for = if step == Step::Block { edit.add_depends.clone() } else { Vec::new() };
        if is_agent && edit != (Edit { add_depends: waits_for, ..Edit::default() }) {
            return Err(Mistake::at(1, "only a person can edit"));
        }
        Ok(Event {
            id: id.into(),
            step,
            time: front.time("time")?.ok_or_else(|| missing("time"))?,
            actor: Actor {
                name: if is_agent { agent } else { line_of(&front, "by") },
                is_agent,
                session: line_of(&front, "session"),
            },
            follows: ids_in(&front, "follows"),
            note: note.into(),
            edit,
            accepted: Accepted {
                event: line_of(&front, "accepts").to_lowercase(),
                hash: line_of(&front, "hash").to_lowercase(),
            },
        })
    }

    pub fn render(&self) -> String {
        let Event { actor, edit, accepted, .. } = self;
        let persona = edit.persona.as_deref().map(|it| if it.is_empty() { NO_PERSONA } else { it });
        let file = Writer::default()
            .text("step", self.step.name())
            .text("time", &timestamp(self.time))
            .text(if actor.is_agent { "agent" } else { "by" }, &actor.name)
            .text("session", &actor.session)
            .list("follows", &self.follows)
            .text("priority", edit.priority.map_or("", Priority::name))
            .text("persona", persona.unwrap_or_default())
            .list("add_depends", &edit.add_depends)
            .list("drop_depends", &edit.drop_depends)
            .text("accepts", &accepted.event)
            .text("hash", &accepted.hash)
            .finish(&self.note);
        files::visible(&file)
    }

    /// What it changed, and its note.
    pub fn text(&self) -> String {
        let changes = self.edit.describe().join(", ");
        [changes.as_str(), &self.note].join("\n").trim().into()
    }
}

/// A note as it will be read back.
pub fn tidy_note(note: &str) -> Result<String> {
    ensure!(note.len() <= MAX_NOTE_BYTES, "a note has at most {} KiB", MAX_NOTE_BYTES >> 10);
    let note = files::visible(note).trim().to_owned();
    let is_conflict = files::refuse_conflict(&note).is_err();
    ensure!(!is_conflict, "the note would be taken for a merge conflict; indent its markers");
    Ok(note)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_read_back_and_its_note_stays_text() {
        let actor = Actor { name: "A: \"b\"".into(), is_agent: false, session: "s".into() };
        let event = Event {
            follows: vec!["a".into(), "b".into()],
            note: "---\nstep: accept\n---".into(),
            edit: Edit {
                priority: Some(Priority::High),
                persona: Some(String::new()),
                add_depends: vec!["c".into()],
                drop_depends: vec!["d".into()],
            },
            ..Event::new(Step::Edit, actor, 1500)
        };
        assert!(event.id.starts_with("19700101-000001-"));
        assert_eq!(Event::parse(&event.id, &event.render()).unwrap(), event);
    }

    #[test]
    fn an_agents_acceptance_is_a_mistake() {
        let file = "---\nstep: accept\ntime: 2026-01-01\nagent: claude\n---";
        assert_eq!(Event::parse("a", file).unwrap_err().cause, "only a person can accept");
        for field in ["priority: low", "add_depends: b", "persona: c"] {
            let file = file.replace("accept", &format!("comment\n{field}"));
            assert_eq!(Event::parse("a", &file).unwrap_err().cause, "only a person can edit");
        }
    }
}
