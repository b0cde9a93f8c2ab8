//! A ticket as it stands: its text, with its events folded over it.

use std::sync::Arc;

use super::{Event, Priority, State, Step, Text, order};
use crate::team::files;

/// One of a ticket's files, and what it says.
#[derive(Debug)]
pub struct Stored<T> {
    /// From the top of the checkout.
    pub path: String,
    pub hash: String,
    pub content: T,
}

/// Why an event does not count.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Doubt {
    /// A step that its author had not seen came first, and left no room for it.
    Overruled,
    /// A sandbox could have written it.
    Unconfirmed,
}

#[derive(Debug)]
pub struct Past {
    pub event: Arc<Stored<Event>>,
    pub doubt: Option<Doubt>,
}

#[derive(Debug)]
pub struct Ticket {
    pub id: String,
    pub file: Arc<Stored<Text>>,
    /// A sandbox could have written or changed that file.
    pub is_unconfirmed: bool,
    /// In their order.
    pub history: Vec<Past>,
    pub state: State,
    pub priority: Priority,
    pub persona: String,
    pub depends: Vec<String>,
    /// When its state last changed.
    pub updated: i64,
    /// These are indices of `history`. The last start, and the completion since.
    start: Option<usize>,
    completion: Option<usize>,
    /// Each step that was overruled, with the one that came first.
    rivals: Vec<(usize, usize)>,
}

impl Ticket {
    /// `believes` says, by its hash, whether a person's file counts.
    pub fn fold(
        id: &str,
        file: Arc<Stored<Text>>,
        events: &[Arc<Stored<Event>>],
        believes: impl Fn(&str) -> bool,
    ) -> Ticket {
        let text = &file.content;
        let mut ticket = Ticket {
            id: id.into(),
            is_unconfirmed: !believes(&file.hash),
            history: Vec::with_capacity(events.len()),
            state: if text.is_suggestion { State::Suggested } else { State::Open },
            priority: text.priority,
            persona: text.persona.clone(),
            depends: text.depends.clone(),
            updated: text.created.unwrap_or_default(),
            start: None,
            completion: None,
            rivals: Vec::new(),
            file,
        };
        let mut last_move = None;
        for index in order::sorted(&Vec::from_iter(events.iter().map(|it| &it.content))) {
            let event = &events[index];
            let place = ticket.history.len();
            let mut doubt = None;
            if !event.content.actor.is_agent && !believes(&event.hash) {
                doubt = Some(Doubt::Unconfirmed);
            } else if ticket.takes(&event.content) {
                ticket.apply(&event.content, place);
                last_move = event.content.step.target().map(|_| place).or(last_move);
            } else if !ticket.has_had(&event.content) {
                doubt = Some(Doubt::Overruled);
                ticket.rivals.extend(last_move.map(|first| (place, first)));
            }
            ticket.history.push(Past { event: event.clone(), doubt });
        }
        if ticket.is_unconfirmed && ticket.state == State::Open {
            ticket.state = State::Suggested;
        }
        ticket
    }

    fn takes(&self, event: &Event) -> bool {
        let is_for_this_work = match event.step {
            step if step.concerns_holder() => self.admits(&event.actor.session),
            Step::Accept => {
                let accepted = &event.accepted.event;
                accepted.is_empty() || self.completion().is_some_and(|it| it.id == *accepted)
            }
            _ => true,
        };
        is_for_this_work && (event.step == Step::Edit || event.step.fits(self.state))
    }

    /// Two who take the same step do not disagree, unless each wants the ticket.
    fn has_had(&self, event: &Event) -> bool {
        event.step.target() == Some(self.state)
            && !event.step.starts()
            && self.admits(&event.actor.session)
    }

    /// A session that has lost the ticket has no more say in it. Empty is whoever has no session.
    pub fn admits(&self, session: &str) -> bool {
        session.is_empty() || self.start().is_some_and(|start| start.actor.session == session)
    }

    fn apply(&mut self, event: &Event, place: usize) {
        let edit = &event.edit;
        self.priority = edit.priority.unwrap_or(self.priority);
        if let Some(persona) = &edit.persona {
            self.persona.clone_from(persona);
        }
        self.depends.retain(|id| !edit.drop_depends.contains(id) && !edit.add_depends.contains(id));
        self.depends.extend(edit.add_depends.iter().cloned());

        let Some(state) = event.step.target() else { return };
        self.state = state;
        self.updated = event.time;
        if event.step.starts() {
            self.start = Some(place);
            self.completion = None;
        } else if event.step == Step::Complete {
            self.completion = Some(place);
        }
    }

    /// Those of its state. Approving also confirms a text that is in doubt, in any state.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        let confirms = self.is_unconfirmed && self.state != State::Suggested;
        confirms.then_some(Step::Approve).into_iter().chain(self.state.steps())
    }

    pub fn text(&self) -> &Text {
        &self.file.content
    }

    /// From the top of the checkout.
    pub fn folder(&self) -> &str {
        self.file.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    fn event(&self, place: usize) -> &Event {
        &self.history[place].event.content
    }

    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> + Clone {
        self.history.iter().map(|past| &past.event.content)
    }

    /// The events that count.
    pub fn counted(&self) -> impl DoubleEndedIterator<Item = &Event> {
        let counted = self.history.iter().filter(|past| past.doubt.is_none());
        counted.map(|past| &past.event.content)
    }

    /// The last one, even if the ticket has been released since.
    pub fn start(&self) -> Option<&Event> {
        self.start.map(|place| self.event(place))
    }

    pub fn completion(&self) -> Option<&Event> {
        self.completion.map(|place| self.event(place))
    }

    /// Whether the claim that was made for this session is over, though its reference may be left.
    pub fn has_spent(&self, session: &str) -> bool {
        let has_started = |event: &Event| event.step.starts() && event.actor.session == session;
        self.counted().any(has_started) && !(self.state.is_held() && self.admits(session))
    }

    /// What its agent and its reviewer said at the end, as far as the reviewer has seen it.
    pub fn accepted_notes(&self) -> Option<String> {
        let acceptance = self.counted().find(|event| event.step == Step::Accept)?;
        let seen = self.completion().filter(|it| files::hash(&it.note) == acceptance.accepted.hash);
        let notes = [seen.map_or("", |completion| &completion.note), &acceptance.note];
        Some(notes.join("\n\n").trim().into())
    }

    /// Changes whenever one of its files does.
    pub fn version(&self) -> String {
        let events = self.history.iter().map(|past| past.event.hash.as_str());
        files::hash(&events.chain([self.file.hash.as_str()]).collect::<String>())
    }

    pub(super) fn persons_files(&self) -> impl Iterator<Item = (&str, &str)> {
        let events = self.history.iter().map(|past| &past.event);
        let events = events.filter(|event| !event.content.actor.is_agent);
        let events = events.map(|event| (event.path.as_str(), event.hash.as_str()));
        [(self.file.path.as_str(), self.file.hash.as_str())].into_iter().chain(events)
    }

    /// The paths of its files that are not in doubt of being a sandbox's.
    pub fn confirmed_files(&self) -> impl Iterator<Item = &str> {
        let events = self.history.iter().filter(|past| past.doubt != Some(Doubt::Unconfirmed));
        let text = Some(self.file.path.as_str()).filter(|_| !self.is_unconfirmed);
        events.map(|past| past.event.path.as_str()).chain(text)
    }

    /// What a person should know before they rely on its state. A disagreement is settled by any
    /// step or comment of a person who has seen both sides.
    pub fn cautions(&self) -> Vec<String> {
        const MAX_OF_A_KIND: usize = 5;
        let mut cautions = Vec::new();
        if self.is_unconfirmed {
            cautions.push("a sandbox could have written its text; approving confirms it".into());
        }
        let unconfirmed = self.history.iter().filter(|it| it.doubt == Some(Doubt::Unconfirmed));
        cautions.extend(unconfirmed.take(MAX_OF_A_KIND).map(|past| {
            format!("a sandbox could have written {}, so it does not count", past.event.path)
        }));
        for &(lost, won) in self.rivals.iter().take(MAX_OF_A_KIND) {
            let [lost, won] = [lost, won].map(|place| self.event(place));
            let aware = [lost, won].map(|event| order::aware_of(&event.id, self.events()));
            let settles = |event: &Event| {
                !event.actor.is_agent
                    && event.id != lost.id
                    && aware.iter().all(|ids| ids.contains(event.id.as_str()))
            };
            if !self.counted().any(settles) {
                let [lost, won] =
                    [lost, won].map(|it| format!("`{}` by {}", it.step.name(), it.actor.name));
                cautions.push(format!("{lost} does not count, as {won} came first"));
            }
        }
        cautions
    }
}
