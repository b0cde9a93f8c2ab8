//! Offers each reply to the components, and takes those that outlive the dialog that asked.

use super::Cockpit;
use crate::api::{self, error_detail::Kind};
use crate::ui::dialogs::RenameDialog;
use crate::ui::effect::Effect;
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::layout::Content;
use crate::ui::message::{Failure, Reply};
use crate::ui::model::{Session, Toast};
use crate::ui::operations;
use crate::ui::request::Placement;

impl Cockpit {
    pub(super) fn on_reply(&mut self, host: &HostId, reply: Reply) {
        let is_taken = self.offer_to_components(host, &reply);
        match reply {
            Reply::Started(placement, Ok(started)) => self.on_started(host, *started, placement),
            Reply::Started(_, Err(_)) if is_taken => {}
            Reply::Started(_, Err(failure)) | Reply::Finished(Err(failure)) => {
                self.model.toast(Toast::problem(failure.message));
            }
            Reply::Finished(Ok(warnings)) => self.warn(warnings),
            Reply::Reported(session, outcome) => {
                let toast = match outcome {
                    Ok(report) => Toast::attention(report),
                    Err(failure) => Toast::problem(failure.message),
                };
                self.model.toast(Toast { session, ..toast });
            }
            Reply::Removed(key, Err(failure)) => self.on_not_removed(&key, failure),
            Reply::Renamed { session, name, outcome: Err(failure) } => {
                let effect = match self.session_to_ask_about(&session) {
                    Some(it) => Effect::open(RenameDialog::again(it, &name, failure.message)),
                    None => Effect::complain(failure.message),
                };
                self.apply_one(effect);
            }
            Reply::Prompted { session, outcome: Ok(()), .. } => {
                let text = format!("{} has the prompt", self.model.sessions.name(&session));
                self.model.toast(Toast::plain(text).about(&session));
            }
            Reply::Prompted { session, text, keep_if_refused, outcome: Err(failure) } => {
                self.model.toast(Toast::problem(failure.message).about(&session));
                if keep_if_refused {
                    self.model.drafts.insert(session, text);
                }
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

    fn on_started(&mut self, host: &HostId, started: api::Started, placement: Placement) {
        self.warn_of_launch(started.warnings);
        let Some(session) = started.session.map(|info| Session::new(host, info)) else { return };
        let key = session.key.clone();
        if self.model.sessions.was_removed(&key) {
            return;
        }
        let news = Toast::attention(format!("{} has started", session.name));
        // An update that came first is newer.
        if !self.model.sessions.contains(&key) {
            self.model.sessions.insert(session);
        }
        let typed_at = self.keyboard.typed_at;
        if placement.yields_after.is_some_and(|time| typed_at >= Some(time)) {
            self.model.toast(news);
        } else {
            self.show(Content::Session(key), placement.place);
        }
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
    fn session_to_ask_about(&self, key: &SessionKey) -> Option<&Session> {
        self.model.sessions.get(key).filter(|_| self.components.dialog.is_none())
    }
}
