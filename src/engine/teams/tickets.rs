//! Reading a project's tickets, adding to them, and taking their steps.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Team;
use crate::base::clock;
use crate::engine::Error;
use crate::team::files::{self, TICKETS};
use crate::team::ids;
use crate::team::tickets::{Actor, Change, NewFile, State, Step, Text, Ticket, Tickets};

const MAX_SUGGESTIONS_OF_A_SESSION: usize = 3;
/// A person has to read each of them.
const MAX_WAITING_SUGGESTIONS: usize = 50;

/// A ticket after a call.
pub struct Changed {
    pub id: String,
    /// What else came of it.
    pub effects: Vec<String>,
    pub warnings: Vec<String>,
}

fn invalid(error: anyhow::Error) -> Error {
    Error::Invalid(error.to_string())
}

impl Team {
    /// With only the people's files that count.
    pub fn tickets(&self) -> Result<Arc<Tickets>> {
        Ok(self.believed(self.tickets_as_written(None)?))
    }

    /// One of them, read afresh, by its id or the start of that. With all of them.
    pub fn ticket(&self, start: &str) -> Result<(Arc<Ticket>, Arc<Tickets>)> {
        let start = start.trim().to_lowercase();
        let afresh = Some(start.as_str()).filter(|start| !start.is_empty());
        let tickets = self.believed(self.tickets_as_written(afresh)?);
        if let Some(ticket) = tickets.find(&start)? {
            return Ok((ticket.clone(), tickets.clone()));
        }
        match afresh.and_then(|start| tickets.problem_of(start)) {
            Some(problem) => anyhow::bail!("{problem}"),
            None => Err(Error::NoSuchTicket(ids::quoted(&start)).into()),
        }
    }

    pub(super) fn tickets_as_written(&self, afresh: Option<&str>) -> Result<Arc<Tickets>> {
        self.kept.tickets.lock().read(&self.root, afresh)
    }

    /// Asked after the files were read, since a guard is on record before its sandbox starts.
    fn believed(&self, tickets: Arc<Tickets>) -> Arc<Tickets> {
        if !self.is_guarded() {
            return tickets;
        }
        let trust = self.trust().unwrap_or_default();
        let guard = trust.guard.as_ref();
        tickets.believing(|id, hash| guard.is_some_and(|it| it.believes_file(id, hash))).into()
    }

    /// An agent's suggestion that the team has already is not added again.
    pub fn create_ticket(&self, mut text: Text, actor: Actor) -> Result<Changed> {
        text.is_suggestion = actor.is_agent;
        text.source = actor.name;
        text.session = actor.session;
        text.tidy().map_err(invalid)?;
        text.persona = self.persona_for_ticket(&text.persona)?;
        let mut scanner = self.scanner()?;
        text.take_out_secrets(&mut scanner);
        let warnings = scanner.verdict()?;
        let _writing = self.lock();
        let tickets = self.tickets()?;
        if text.is_suggestion {
            let is_same = |other: &&Arc<Ticket>| {
                let Text { title, description, session, .. } = other.text();
                (title, description, session) == (&text.title, &text.description, &text.session)
            };
            if let Some(same) = tickets.all().find(is_same) {
                return Ok(Changed { id: same.id.clone(), effects: Vec::new(), warnings });
            }
            check_room(&tickets, &text.session)?;
        }
        text.created = Some(clock::now());
        let file = tickets.plan_ticket(&files::spelled(&self.root, TICKETS), text)?;
        self.write_ticket_file(&file)?;
        Ok(Changed { id: file.ticket, effects: Vec::new(), warnings })
    }

    /// Any step but a start. `version` is that of the ticket as the person saw it, if they say.
    pub fn change_ticket(
        &self,
        start: &str,
        mut change: Change,
        mut actor: Actor,
        version: Option<&str>,
    ) -> Result<Changed> {
        change.tidy(&actor).map_err(invalid)?;
        if let Some(persona) = &mut change.edit.persona {
            *persona = self.persona_for_ticket(persona)?;
        }
        let mut scanner = self.scanner()?;
        change.take_out_secrets(&mut scanner);
        scanner.clean(&mut actor.name, "your name");
        let warnings = scanner.verdict()?;
        if change.step == Step::Dismiss {
            self.require_unclaimed(start)?;
        }

        let writing = self.lock();
        let (ticket, tickets) = self.ticket(start)?;
        let id = &ticket.id;
        let mut changed = Changed { id: id.clone(), effects: Vec::new(), warnings };
        let is_as_seen = version.is_none_or(|version| version == ticket.version());
        ensure!(is_as_seen, "{id} has changed since it was shown; read it again");
        if change.repeats(&ticket, &actor) {
            return Ok(changed);
        }
        let step = change.step;
        let drops = !change.edit.drop_depends.is_empty();
        if step == Step::Approve && ticket.is_unconfirmed {
            self.vouch_for_file(id, &ticket.file.hash)?;
            if self.ticket(id)?.0.state != State::Suggested {
                return Ok(changed);
            }
        }
        self.write_ticket_file(&tickets.plan_step(
            &ticket,
            change,
            actor.clone(),
            clock::now(),
        )?)?;
        if step == Step::Accept {
            self.resume_dependents(&actor, &mut changed)?;
        }
        if drops && ticket.state == State::Blocked {
            let (ticket, tickets) = self.ticket(id)?;
            let hint = format!("it waits for no ticket; `agents ticket unblock {id}` resumes it");
            changed.effects.extend(tickets.awaited_by(&ticket).is_empty().then_some(hint));
        }
        drop(writing);

        let ends_claim = step.target().is_some_and(|state| !state.is_held());
        if ends_claim && ticket.state != State::Suggested {
            changed.warnings.extend(self.release_claim(id));
        }
        Ok(changed)
    }

    fn resume_dependents(&self, actor: &Actor, changed: &mut Changed) -> Result<()> {
        let tickets = self.tickets()?;
        for blocked in tickets.freed_by(&changed.id) {
            let note = format!("{} is done.", changed.id);
            let change = Change { note, ..Change::plain(Step::Unblock) };
            let file = tickets.plan_step(blocked, change, actor.clone(), clock::now());
            match file.and_then(|file| self.write_ticket_file(&file)) {
                Ok(()) => changed.effects.push(format!("{} is no longer blocked", blocked.id)),
                Err(error) => {
                    changed.warnings.push(format!("{} stays blocked: {error:#}", blocked.id))
                }
            }
        }
        Ok(())
    }

    /// The name as the persona has it. An empty one stays so.
    fn persona_for_ticket(&self, name: &str) -> Result<String> {
        if name.is_empty() {
            return Ok(String::new());
        }
        let files = self.on_disk()?;
        let persona = files.persona(name)?;
        ensure!(!persona.is_removed, "the persona `{}` was removed", persona.name);
        Ok(persona.name.clone())
    }

    /// The caller holds the team's lock.
    pub(super) fn write_ticket_file(&self, file: &NewFile) -> Result<()> {
        // A later release may keep its tickets in another way.
        self.on_disk()?;
        self.vouch_for_file(&file.ticket, &files::hash(&file.content))?;
        files::write(&self.root, &file.path, &file.content)?;
        self.tell_watchers();
        Ok(())
    }

    fn vouch_for_file(&self, ticket: &str, hash: &str) -> Result<()> {
        if !self.is_guarded() {
            return Ok(());
        }
        self.teams.ledger.update(&self.root, |trust| {
            if let Some(guard) = &mut trust.guard {
                guard.vouch_for_file(ticket, hash);
            }
        })
    }
}

fn check_room(tickets: &Tickets, session: &str) -> Result<(), Error> {
    let is_own = |ticket: &&Arc<Ticket>| !session.is_empty() && ticket.text().session == session;
    if tickets.all().filter(is_own).count() >= MAX_SUGGESTIONS_OF_A_SESSION {
        let refusal = format!("a session suggests at most {MAX_SUGGESTIONS_OF_A_SESSION} tickets");
        return Err(Error::Limit(refusal));
    }
    let waiting = tickets.all().filter(|ticket| ticket.state == State::Suggested);
    if waiting.count() >= MAX_WAITING_SUGGESTIONS {
        return Err(Error::Limit("too many suggestions wait for a person to review them".into()));
    }
    Ok(())
}
