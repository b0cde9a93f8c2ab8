//! Starting a ticket, which claims it, and giving its claim up. The team's lock is never held while
//! git waits for the network.

use std::cell::Cell;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::Team;
use crate::base::clock;
use crate::base::files::open_root;
use crate::engine::Error;
use crate::repo::claims::{Attempt, Claim, Claims, Release};
use crate::team::tickets::{Actor, Change, State, Step, Ticket, Tickets};

/// A person's wish to start a ticket.
pub struct Start {
    pub id: String,
    /// With the id of the session that is to work on it.
    pub actor: Actor,
    /// That session's persona, if it is not the ticket's.
    pub persona: Option<String>,
    pub takes_over: bool,
}

/// The step that would start a ticket now.
pub fn step_to_start(ticket: &Ticket, tickets: &Tickets, takes_over: bool) -> Result<Step> {
    let id = &ticket.id;
    let step = if takes_over && ticket.state != State::Open { Step::Take } else { Step::Start };
    ticket.check_step(step)?;
    ensure!(
        !ticket.is_unconfirmed,
        "a sandbox could have written the text of {id}; read it, and confirm it with `agents \
         ticket approve`"
    );
    let awaited = tickets.awaited_by(ticket);
    ensure!(
        step == Step::Take || awaited.is_empty(),
        "{id} waits for {}; `agents ticket edit {id} --drop-depends ID` drops one",
        awaited.join(", ")
    );
    Ok(step)
}

impl Team {
    /// By the ids of their tickets. Some may be spent.
    pub fn known_claims(&self) -> Result<BTreeMap<String, Vec<Claim>>> {
        if self.has_repository() { Claims::of(&self.git).known() } else { Ok(BTreeMap::new()) }
    }

    pub fn fetch_claims(&self) -> Result<()> {
        if self.has_repository() { Claims::of(&self.git).fetch_all() } else { Ok(()) }
    }

    /// Returns warnings. After a failure, [`Self::undo_start`] takes back what was done.
    pub fn start_ticket(&self, start: Start) -> Result<Vec<String>> {
        let Start { id, mut actor, persona, takes_over } = start;
        let mut scanner = self.scanner()?;
        scanner.clean(&mut actor.name, "your name");
        let mut warnings = scanner.verdict()?;
        let (ticket, _) = self.ticket(&id)?;
        let has_met_holder = Cell::new(false);
        let gives_way = |claim: &Claim| {
            let is_spent = ticket.has_spent(&claim.nonce);
            has_met_holder.set(has_met_holder.get() || !is_spent);
            takes_over || is_spent
        };
        match Claims::of(&self.git).claim(&id, &actor.name, &actor.session, gives_way)? {
            Attempt::Won => {}
            Attempt::WonHereOnly(reason) => warnings.push(format!(
                "the claim on {id} is local only, so another clone could start it too: {reason}"
            )),
            Attempt::Lost(Claim { holder, .. }) => {
                return Err(Error::TicketClaimed { id, holder }.into());
            }
        }
        let _writing = self.lock();
        let (ticket, tickets) = self.ticket(&id)?;
        let step = step_to_start(&ticket, &tickets, takes_over)?;
        let mut change = Change::plain(if has_met_holder.get() { Step::Take } else { step });
        change.edit.persona = persona;
        self.write_ticket_file(&tickets.plan_step(&ticket, change, actor, clock::now())?)?;
        Ok(warnings)
    }

    /// Leaves a ticket as it was before a session that never came to exist started it.
    pub fn undo_start(&self, id: &str, session: &str) -> Result<()> {
        let writing = self.lock();
        let tickets = self.tickets_as_written(Some(id))?;
        for past in tickets.get(id).iter().flat_map(|ticket| &ticket.history) {
            let event = &past.event.content;
            if event.step.starts() && event.actor.session == session {
                open_root(&self.root)?.remove_file(&past.event.path)?;
            }
        }
        drop(writing);
        self.tell_watchers();
        let claims = Claims::of(&self.git.uncancellable());
        match claims.take_back(id, session)? {
            Release::HereOnly(reason) => anyhow::bail!("{}", left_on_remote(id, &reason)),
            Release::Done | Release::TakenOver(_) => Ok(()),
        }
    }

    /// A ticket that is open here may have been started in a clone that has not pushed that.
    pub(super) fn require_unclaimed(&self, id: &str) -> Result<()> {
        let (ticket, _) = self.ticket(id)?;
        if ticket.state != State::Open {
            return Ok(());
        }
        if let Err(error) = self.fetch_claims() {
            tracing::info!("going by the claims as they were last seen: {error:#}");
        }
        let claims = self.known_claims()?.remove(&ticket.id).unwrap_or_default();
        match claims.iter().find(|claim| !ticket.has_spent(&claim.nonce)) {
            Some(Claim { holder, .. }) => {
                anyhow::bail!("{holder} has claimed {}; `cancel` ends it all the same", ticket.id)
            }
            None => Ok(()),
        }
    }

    /// For a ticket whose step has ended its claim. Returns a warning if that is not all gone.
    pub(super) fn release_claim(&self, id: &str) -> Option<String> {
        let release = || {
            let (ticket, _) = self.ticket(id)?;
            let is_over =
                |claim: &Claim| ticket.state == State::Cancelled || ticket.has_spent(&claim.nonce);
            Claims::of(&self.git).release(id, is_over)
        };
        match self.has_repository().then(release)? {
            Ok(Release::Done) => None,
            Ok(Release::TakenOver(Claim { holder, .. })) => {
                Some(format!("{holder} has claimed {id} too, and keeps that claim"))
            }
            Ok(Release::HereOnly(reason)) => Some(left_on_remote(id, &reason)),
            Err(error) => Some(format!("the claim on {id} stays: {error:#}")),
        }
    }
}

fn left_on_remote(id: &str, reason: &str) -> String {
    format!("other clones may still find {id} claimed: {reason}")
}
