//! How a session is listed and stored, and the events that tell of its changes.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;

use super::{Driver, Session};
use crate::base::clock;
use crate::config::Network;
use crate::conversation::usage::Limit;
use crate::engine::events::{Event, EventKind};
use crate::engine::info::{Captured, QueueSummary, SessionInfo, State};
use crate::engine::keeper_link::Holding;
use crate::engine::store;
use crate::engine::store::record::Record;
use crate::engine::{Error, Result};
use crate::sandbox;

const MAX_REFUSED_HOSTS: usize = 20;

impl Session {
    pub(super) fn describe(&self) -> SessionInfo {
        let Record { spec, status } = &self.record;
        let ending = status.lifecycle.ending();
        SessionInfo {
            id: spec.id.clone(),
            name: status.name.clone(),
            number: status.number,
            agent: spec.agent.clone(),
            model: spec.model.clone(),
            persona: spec.persona.clone(),
            ticket: spec.ticket.clone(),
            detected_agent: self.tracker.detected_agent().cloned(),
            is_shell: self.tracker.agent().is_some_and(|agent| agent.shell),
            parent: spec.parent.clone(),
            chat: spec.chat.clone(),
            headless: status.lifecycle.is_headless(),
            created: spec.created,
            dir: spec.dir.clone(),
            present_dir: status.present_dir.clone(),
            project: self.project.clone(),
            sandbox: spec.sandbox.as_ref().map(|sandbox| (sandbox.kind, sandbox.network)),
            has_worktree: spec.worktree.is_some(),
            refused_hosts: status.refused_hosts.clone(),
            state: match ending {
                Some(ending) if ending.stopped => State::Stopped,
                Some(_) => State::Exited,
                None => status.progress.state.into(),
            },
            state_since: status.since,
            sleep: self.sleep(),
            reason: status.progress.reason.clone(),
            dialog: status.progress.dialog.clone(),
            failed: ending.is_none() && status.progress.has_failed(),
            activity: status.progress.activity.clone(),
            unseen: status.unseen,
            called: status.called,
            turns: status.progress.turns_ended,
            conversation: status.conversation.id.clone(),
            gist: self.gist.clone(),
            pid: match &self.driver {
                Driver::None => None,
                Driver::Pty(running) => Some(running.pty.pid),
                Driver::Turn { pid } => Some(*pid),
            },
            exit: ending.unwrap_or_default().exit,
            size: status.size,
            figures: self.figures.clone(),
            context_percent: status.context_percent.or(self.figures.context_percent),
            limits: status.limits.clone(),
            queue: self.queue.clone(),
            watchers: self.watchers.keys().cloned().collect(),
        }
    }

    /// Tells clients of any change to how the session is listed, and returns that.
    pub(super) fn announce(&mut self) -> Arc<SessionInfo> {
        let before = self.published.info.borrow().clone();
        let now = self.describe();
        if *before == now {
            return before;
        }
        let now = Arc::new(now);
        self.published.info.send_replace(now.clone());
        self.published.observed.send_replace(());
        self.context.signals.list_changed();
        if let Some(kind) = kind_of_change(&before, &now).filter(|_| self.published.is_known) {
            let event = Event::new(kind, Some(now.clone())).with_old_state(before.state);
            self.context.events.record(event);
        }
        now
    }

    /// Tells of a new session, once it has started.
    pub(super) fn make_known(&mut self) {
        let info = self.announce();
        if !self.published.is_known {
            self.published.is_known = true;
            self.context.events.record(Event::new(EventKind::Created, Some(info)));
        }
    }

    pub(super) fn call_for_attention(&mut self, message: String) {
        self.record.status.called = (!self.viewers.is_watched()).then(clock::now);
        self.hand_record_to_keeper();
        let event = Event::new(EventKind::Attention, Some(self.announce()));
        self.context.events.record(Event { message, ..event });
    }

    pub(super) fn hand_record_to_keeper(&self) {
        let key = Holding::Record.key(self.id());
        self.context.keeper.hold_note(&key, store::to_json(&self.record));
    }

    /// Makes the record outlast this server.
    pub(super) fn remember(&mut self) {
        self.hand_record_to_keeper();
        self.announce();
    }

    /// Makes the record outlast a reboot.
    pub(super) fn save(&mut self) {
        self.context.writer.save(Record::path(&self.dir()), self.record.for_disk());
        self.remember();
    }

    pub(super) fn rename(&mut self, name: String) {
        self.record.status.name = name;
        self.save();
    }

    pub(super) fn set_captured(&mut self, captured: Captured) {
        self.figures.tokens = captured.tokens;
        self.figures.context_percent = captured.context_percent;
        self.gist = captured.gist;
        if let Some(limits) = captured.limits {
            self.take_limits(limits);
        }
        self.announce();
    }

    /// Those of a conversation say less than those of a hook that has told of the same reset.
    fn take_limits(&mut self, limits: Vec<Limit>) {
        let known = &mut self.record.status.limits;
        let is_known = |new: &Limit| {
            known.iter().any(|old| (old.percent, old.resets_at) == (new.percent, new.resets_at))
        };
        let now = clock::now();
        if limits.iter().any(|limit| limit.resets_at > now && !is_known(limit)) {
            *known = limits;
        } else if limits.is_empty() {
            // A request has gone through since the one that was refused.
            known.retain(|limit| limit.minutes != 0);
        }
    }

    pub(super) fn set_queue(&mut self, queue: QueueSummary) {
        if queue.count > 0 && queue.paused.is_none() {
            self.ask_to_wake();
        }
        self.queue = queue;
        self.announce();
    }

    pub(super) fn add_watcher(&mut self, name: String) {
        *self.watchers.entry(name).or_default() += 1;
        self.announce();
    }

    pub(super) fn remove_watcher(&mut self, name: &str) {
        if let Some(count) = self.watchers.get_mut(name) {
            *count -= 1;
        }
        self.viewers.last_shown = Some(Instant::now());
        self.watchers.retain(|_, count| *count > 0);
        self.announce();
    }

    pub(super) fn set_lines(&mut self, added: u64, removed: u64) {
        self.figures.lines_added = added;
        self.figures.lines_removed = removed;
        self.announce();
    }

    pub(super) fn set_standing(&mut self, standing: Option<crate::repo::Standing>) {
        self.figures.standing = standing;
        self.announce();
    }

    /// Looks for the project and its branch again. Blocks.
    pub(super) fn follow_project(&mut self) {
        self.project = self.record.spec.find_project();
        let watched = self.project.git_dir.as_ref().unwrap_or(&self.record.spec.dir);
        self.project_watch.set([watched.clone()].into());
        self.announce();
    }

    pub(super) fn note_refused_host(&mut self, host: &str) {
        let refused = &mut self.record.status.refused_hosts;
        let is_new = sandbox::is_target(host) && !refused.iter().any(|other| other == host);
        if self.record.spec.sandbox.is_some() && is_new {
            refused.push(host.into());
            refused.drain(..refused.len().saturating_sub(MAX_REFUSED_HOSTS));
            self.remember();
        }
    }

    /// Blocks.
    pub(super) fn allow_host(&mut self, host: &str) -> Result<()> {
        let network = self.record.spec.sandbox.as_ref().map(|sandbox| sandbox.network);
        if network != Some(Network::Allowlist) {
            return Err(Error::failed(format!("`{}` has no allowlist", self.record.status.name)));
        }
        if !sandbox::is_target(host.trim_start_matches("*.")) {
            return Err(Error::failed("expected host, host:port or *.domain"));
        }
        let path = sandbox::allowed_file(&self.dir());
        let file = File::options().create(true).append(true).open(&path);
        let written = file.and_then(|mut file| file.write_all(format!("{host}\n").as_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))?;

        let is_covered = |refused: &str| {
            refused == host || refused.rsplit_once(':').is_some_and(|(name, _)| name == host)
        };
        self.record.status.refused_hosts.retain(|refused| !is_covered(refused));
        self.save();
        Ok(())
    }
}

/// `None` for a change that is no event, such as one of its figures.
fn kind_of_change(before: &SessionInfo, now: &SessionInfo) -> Option<EventKind> {
    let has_new_dialog = now.dialog.as_ref().is_some_and(|dialog| {
        !dialog.choices.is_empty()
            && before.dialog.as_ref().is_none_or(|old| old.first_id != dialog.first_id)
    });
    let has_new_state =
        before.state != now.state || before.reason != now.reason || before.turns != now.turns;
    if has_new_state || has_new_dialog {
        Some(EventKind::State)
    } else if before.name != now.name {
        Some(EventKind::Renamed)
    } else {
        None
    }
}
