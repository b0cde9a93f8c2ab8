//! Offers each reply to the components, and takes those that outlive the dialog that asked.

use super::Cockpit;
use crate::api::{self, error_detail::Kind};
use crate::ui::dialogs::{ask, pairing};
use crate::ui::effect::Effect;
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::layout::Content;
use crate::ui::message::{Failure, Reply};
use crate::ui::model::{ProjectRef, Session, TeamNews, Toast};
use crate::ui::operations;
use crate::ui::request::{Comparison, Placement};

impl Cockpit {
    pub(super) fn on_reply(&mut self, host: &HostId, reply: Reply) {
        let is_taken = self.offer_to_components(host, &reply);
        match reply {
            Reply::Started(placement, Ok(started)) => self.on_started(host, *started, placement),
            Reply::Started(_, Err(_)) if is_taken => {}
            Reply::StartedSeveral { started, .. } if is_taken && started.is_empty() => {}
            Reply::StartedSeveral { comparison, started, failures } => {
                self.on_started_several(host, started, &comparison);
                self.warn(failures);
            }
            Reply::Started(_, Err(failure))
            | Reply::Finished(Err(failure))
            | Reply::TeamChanged(Err(failure)) => {
                self.model.toast(Toast::problem(failure.message));
            }
            Reply::Finished(Ok(warnings)) | Reply::Removed(_, Ok(warnings)) => self.warn(warnings),
            Reply::Reported(session, outcome) => {
                let toast = match outcome {
                    Ok(report) => Toast::attention(report),
                    Err(failure) => Toast::problem(failure.message),
                };
                self.model.toast(Toast { session, ..toast });
            }
            Reply::Answered(key, outcome) => self.on_answered(&key, outcome),
            Reply::Handoffs(Ok(lists)) => self.take_handoffs(host, &lists),
            Reply::Team(dir, team) => {
                let project = ProjectRef { host: host.clone(), dir };
                self.model.team_news = Some(TeamNews { project, team });
            }
            Reply::TeamChanged(Ok(outcome)) => {
                self.model.toast(Toast::attention(outcome.message.replace('\n', ", ")));
                self.warn(outcome.warnings);
            }
            Reply::Merged { session, attempt, outcome, ticket } => {
                self.on_merged(session, attempt, outcome, ticket.as_deref())
            }
            Reply::Resolution(key, Ok(prompt)) => {
                self.apply(operations::prompt(&self.model, &key, prompt, false));
            }
            Reply::Resolution(key, Err(failure)) => {
                self.model.toast(Toast::problem(failure.message).about(&key));
            }
            Reply::Pairing(outcome) if self.components.dialog.is_none() => {
                self.apply_one(pairing::next_step(host, outcome));
            }
            Reply::Removed(key, Err(failure)) => self.on_not_removed(&key, failure),
            Reply::Renamed { session, name, outcome: Err(failure) } => {
                let effect = match self.session_to_ask_about(&session) {
                    Some(it) => ask::session_name(it, &name, failure.message),
                    None => Effect::complain(failure.message),
                };
                self.apply_one(effect);
            }
            Reply::Prompted { session, outcome: Ok(()), .. } => self.on_queued(&session),
            Reply::Prompted { session, text, keep_if_refused, outcome: Err(failure) } => {
                self.on_not_queued(session, keep_if_refused.then_some(text), failure, is_taken);
            }
            Reply::QueueChanged(session, _, Err(failure)) if !is_taken => {
                self.model.toast(Toast::problem(failure.message).about(&session));
            }
            // The others are no news, or matter only to a component that is still waiting.
            _ => {}
        }
    }

    /// Returns whether any took it.
    fn offer_to_components(&mut self, host: &HostId, reply: &Reply) -> bool {
        let mut answers = Vec::new();
        if let Some(dialog) = &mut self.components.dialog {
            answers.extend(dialog.on_reply(host, reply, &self.model));
        }
        for pane in self.components.panes.iter_mut() {
            answers.extend(pane.on_reply(host, reply, &self.model));
        }
        let is_taken = !answers.is_empty();
        for effects in answers {
            self.apply(effects);
        }
        is_taken
    }

    pub(super) fn warn(&mut self, warnings: Vec<String>) {
        for warning in warnings {
            self.model.toast(Toast::problem(warning));
        }
    }

    /// The newest toast is on top, and there may be room for no other.
    fn warn_of_launch(&mut self, mut warnings: Vec<String>) {
        if let [first, _, ..] = &warnings[..] {
            warnings[0] = format!("{} warnings, all in the server's log: {first}", warnings.len());
        }
        warnings.reverse();
        self.warn(warnings);
    }

    /// Lists a session that has just started, unless it is gone already.
    fn take_started(&mut self, host: &HostId, started: api::Started) -> Option<SessionKey> {
        self.warn_of_launch(started.warnings);
        let session = Session::new(host, started.session?);
        let key = session.key.clone();
        if self.model.sessions.was_removed(&key) {
            return None;
        }
        // An update that came first is newer.
        if !self.model.sessions.contains(&key) {
            self.model.sessions.insert(session);
        }
        Some(key)
    }

    fn has_moved_on(&self, placement: Placement) -> bool {
        placement.yields_after.is_some_and(|time| self.keyboard.typed_at >= Some(time))
    }

    fn on_started(&mut self, host: &HostId, started: api::Started, placement: Placement) {
        let Some(key) = self.take_started(host, started) else { return };
        if self.has_moved_on(placement) {
            let news = format!("{} has started", self.model.sessions.name(&key));
            self.model.toast(Toast::attention(news));
        } else {
            self.show(Content::Session(key), placement.place);
        }
    }

    fn on_started_several(&mut self, host: &HostId, all: Vec<api::Started>, tab: &Comparison) {
        let keys: Vec<_> = all.into_iter().filter_map(|it| self.take_started(host, it)).collect();
        if keys.is_empty() {
            return;
        }
        if self.has_moved_on(tab.placement) {
            let news = format!("started {}", self.model.sessions.names(&keys));
            return self.model.toast(Toast::attention(news));
        }
        let contents: Vec<Content> = keys.into_iter().map(Content::Session).collect();
        self.model.workspace.layout.put_in_columns(&contents, &tab.name);
        self.focus(contents[0].clone());
    }

    fn on_not_removed(&mut self, key: &SessionKey, failure: Failure) {
        let effect = match (&failure.detail, self.session_to_ask_about(key)) {
            (Some(Kind::UnmergedWork(work)), Some(session)) => {
                operations::offer_to_discard(session, work)
            }
            _ => Effect::complain(failure.message),
        };
        self.apply_one(effect);
    }

    /// A reply may open a dialog about a session only if that displaces no other dialog.
    pub(super) fn session_to_ask_about(&self, key: &SessionKey) -> Option<&Session> {
        self.model.sessions.get(key).filter(|_| self.components.dialog.is_none())
    }
}
