//! The rules for a new ticket and for a new step, and the files that they make.

use anyhow::{Context, Result, bail, ensure};

use super::event::{self, Accepted};
use super::{Actor, Edit, Event, MAX_EVENTS, State, Step, Text, Ticket, Tickets, order, text};
use crate::base::ids::short_id;
use crate::base::secrets::Scanner;
use crate::team::{files, ids};

/// An agent leaves room for the steps that people still have to take.
const MAX_EVENTS_FOR_AGENTS: usize = MAX_EVENTS / 4;

/// A step that somebody wants to take.
#[derive(Clone, Debug)]
pub struct Change {
    pub step: Step,
    pub note: String,
    pub edit: Edit,
}

/// A file that is yet to be written.
pub struct NewFile {
    /// The id of its ticket.
    pub ticket: String,
    /// From the top of the checkout.
    pub path: String,
    pub content: String,
}

impl Change {
    pub fn plain(step: Step) -> Change {
        Change { step, note: String::new(), edit: Edit::default() }
    }

    /// Refuses what no ticket could take, and leaves the rest as it will be read back.
    pub fn tidy(&mut self, actor: &Actor) -> Result<()> {
        let Change { step, note, edit } = self;
        *note = event::tidy_note(note)?;
        let needs_note = *step == Step::Comment || actor.is_agent;
        ensure!(!needs_note || !note.is_empty(), "the text is empty");
        let only_adds = Edit { add_depends: edit.add_depends.clone(), ..Edit::default() };
        match step {
            Step::Edit => ensure!(*edit != Edit::default(), "say what is to change"),
            Step::Block => ensure!(*edit == only_adds, "`block` can only add dependencies"),
            _ => ensure!(*edit == Edit::default(), "`{}` changes no field", step.name()),
        }
        Ok(())
    }

    pub fn take_out_secrets(&mut self, scanner: &mut Scanner) {
        scanner.clean(&mut self.note, "the note");
    }

    /// Whether an agent that did not hear the answer asks for the same again.
    pub fn repeats(&self, ticket: &Ticket, actor: &Actor) -> bool {
        let is_this = |event: &Event| {
            (event.step, &event.note, &event.actor) == (self.step, &self.note, actor)
        };
        actor.is_agent && ticket.counted().next_back().is_some_and(is_this)
    }
}

impl Ticket {
    /// The refusal names the steps that are allowed.
    pub fn check_step(&self, step: Step) -> Result<()> {
        if step.fits(self.state) {
            return Ok(());
        }
        let state = match self.state {
            State::InProgress => "in progress",
            State::Review => "in review",
            other => other.name(),
        };
        let holder = self.start().filter(|_| self.state.is_held() && step.starts());
        let holder = holder.map(|it| format!(" with {}", it.actor.name)).unwrap_or_default();
        let allowed = match Vec::from_iter(self.state.steps().map(Step::command)).join(", ") {
            steps if steps.is_empty() => "that is final".into(),
            steps => format!("these are: {steps}"),
        };
        bail!("{} is {state}{holder}, so `{}` is not allowed; {allowed}", self.id, step.command())
    }
}

impl Tickets {
    /// `folder` is that of all tickets.
    pub fn plan_ticket(&self, folder: &str, mut text: Text) -> Result<NewFile> {
        let id = short_id();
        text.depends = self.dependencies(&id, 0, &text.depends)?;
        let path = format!("{folder}/{id}/{}", text::FILE);
        Ok(NewFile { ticket: id, path, content: text.render() })
    }

    pub fn plan_step(
        &self,
        ticket: &Ticket,
        Change { step, note, mut edit }: Change,
        mut actor: Actor,
        now: i64,
    ) -> Result<NewFile> {
        let id = &ticket.id;
        ticket.check_step(step)?;
        if let Some(start) = ticket.start().filter(|_| step.concerns_holder()) {
            let refusal = "so this one can only comment on it";
            ensure!(ticket.admits(&actor.session), "another session has {id}, {refusal}");
            if !actor.is_agent {
                actor.session.clone_from(&start.actor.session);
            }
        }
        let limit = if actor.is_agent { MAX_EVENTS_FOR_AGENTS } else { MAX_EVENTS };
        ensure!(ticket.history.len() < limit, "{id} has {limit} events, and takes no more");

        edit.add_depends = self.dependencies(id, ticket.depends.len(), &edit.add_depends)?;
        let is_finished = |id: &&String| self.get(id).is_some_and(|it| it.state.is_finished());
        if let (Step::Block, Some(other)) = (step, edit.add_depends.iter().find(is_finished)) {
            bail!("{other} is finished, so there is nothing to wait for");
        }
        for dropped in &mut edit.drop_depends {
            let found = ids::complete(dropped, ticket.depends.iter().map(String::as_str))?;
            let missing = || format!("{id} does not depend on `{}`", ids::quoted(dropped));
            *dropped = found.with_context(missing)?.into();
        }
        let accepted = ticket.completion().filter(|_| step == Step::Accept);
        let accepted =
            accepted.map(|it| Accepted { event: it.id.clone(), hash: files::hash(&it.note) });
        let event = Event {
            follows: order::latest(ticket.events()),
            note,
            edit,
            accepted: accepted.unwrap_or_default(),
            ..Event::new(step, actor, now)
        };
        let beside = ticket.history.first().and_then(|past| past.event.path.rsplit_once('/'));
        let folder = match beside {
            Some((folder, _)) => folder.into(),
            None => format!("{}/{}", ticket.folder(), event::FOLDER),
        };
        let path = format!("{folder}/{}.md", event.id);
        Ok(NewFile { ticket: id.clone(), path, content: event.render() })
    }

    /// The whole ids of more dependencies for a ticket that has `count` already.
    fn dependencies(&self, id: &str, count: usize, wanted: &[String]) -> Result<Vec<String>> {
        ensure!(
            wanted.is_empty() || count + wanted.len() <= text::MAX_DEPENDENCIES,
            "a ticket has at most {} dependencies",
            text::MAX_DEPENDENCIES
        );
        let mut found = Vec::new();
        for start in wanted {
            let missing = || format!("there is no ticket `{}` to depend on", ids::quoted(start));
            let other = &self.find(start)?.with_context(missing)?.id;
            if let Some(way) = self.way(other, id) {
                bail!("that would be a cycle of dependencies: {id} → {}", way.join(" → "));
            }
            if !found.contains(other) {
                found.push(other.clone());
            }
        }
        Ok(found)
    }

    /// The blocked tickets for which this was the last dependency to be done.
    pub fn freed_by<'a>(&'a self, id: &'a String) -> impl Iterator<Item = &'a Ticket> {
        let is_freed = move |ticket: &&Ticket| {
            ticket.state == State::Blocked
                && ticket.depends.contains(id)
                && self.awaited_by(ticket).is_empty()
        };
        self.all().map(|ticket| &**ticket).filter(is_freed)
    }
}
