//! The conversations of our own sessions.

use std::time::Duration;

use anyhow::Result;

use super::{Capture, SETTLE, allows_folder, allows_tool, revision};
use crate::base::clock;
use crate::base::ids::AgentName;
use crate::conversation::judge::Trial;
use crate::conversation::store::{CaptureFilter, Gist, SessionCapture, SessionFacts};
use crate::conversation::usage::{Prices, percentage};
use crate::conversation::{self, Meta, TranscriptFile};
use crate::engine::State;
use crate::engine::info::Captured;
use crate::engine::session::{Command, Handle};
use crate::engine::store::record::Record;
use crate::engine::worker::on_worker;

/// A tool that has written nothing this long after its turn is not going to.
pub(super) const LONGEST_LAG: Duration = Duration::from_millis(4200);
pub(super) const LAG_CHECK: Duration = Duration::from_millis(175);
/// The end of each turn has only so much of a conversation judged for the list.
const MAX_JUDGED_BYTES: u64 = 8 << 20;

pub(super) fn age_of(time: i64) -> Duration {
    Duration::from_millis((clock::now() - time).unsigned_abs())
}

impl Capture {
    pub fn has_reader(&self, agent: Option<&AgentName>) -> bool {
        agent.is_some_and(|agent| self.settings.catalog().tool_of(agent.as_str()).is_some())
    }

    /// Brings a session's conversation up to date. `files` are looked for if there are none.
    pub(super) fn session(
        &self,
        record: &Record,
        files: &mut Vec<TranscriptFile>,
    ) -> Result<Option<Meta>> {
        let Record { spec, status } = record;
        let native = &status.conversation.id;
        let catalog = self.settings.catalog();
        let Some(agent) = spec.agent.as_ref().filter(|_| !native.is_empty()) else {
            return Ok(None);
        };
        let Some(tool) = catalog.tool_of(agent.as_str()) else { return Ok(None) };
        let Some(config) = self.config().filter(|config| allows_tool(config, tool)) else {
            return Ok(None);
        };
        if files.is_empty() {
            let home = spec.tool_home(&self.paths.sessions().join(spec.id.as_str()));
            *files =
                conversation::files_of(&catalog.transcript_sources(agent.as_str(), &home), native);
        }
        let admit = |meta: &Meta| allows_folder(&config, meta, &spec.env.home());
        let filter = CaptureFilter { admit: &admit, revision: revision(&config) };
        let session = SessionCapture { tool, native, facts: &|| self.facts(record) };
        self.store()?.capture_session(files, &filter, &session)
    }

    /// Like [`Self::session`], where a failure is the user's business and not the caller's.
    pub fn session_or_report(
        &self,
        record: &Record,
        files: &mut Vec<TranscriptFile>,
    ) -> Option<Meta> {
        self.session(record, files).unwrap_or_else(|error| {
            self.problems.report(format!("cannot capture a conversation: {error:#}"));
            None
        })
    }

    fn facts(&self, Record { spec, status }: &Record) -> SessionFacts {
        let project = spec.find_project();
        let git = project.git_dir.map(|_| self.projects.git(&project.checkout, &spec.env));
        SessionFacts {
            session: spec.id.to_string(),
            agent: spec.agent.clone(),
            sandbox: spec.sandbox.as_ref().map(|sandbox| (sandbox.kind, sandbox.network)),
            project: project.root.to_string_lossy().into(),
            dir: spec.dir.to_string_lossy().into(),
            branch: project.branch,
            persona: spec.persona.clone().unwrap_or_default(),
            rules: status.rules.clone(),
            ticket: spec.ticket.clone().unwrap_or_default(),
            commit: git.and_then(|git| git.head().ok()).unwrap_or_default(),
        }
    }

    /// Like [`Self::session`], but gives a tool whose turn has just ended time to write it down.
    pub fn caught_up(&self, record: &Record) -> Result<Option<Meta>> {
        let status = &record.status;
        let age = || age_of(status.since);
        let may_lag = status.progress.turns_ended > 0
            && !status.conversation.id.is_empty()
            && status.lifecycle.ending().is_none();
        if may_lag {
            std::thread::sleep(SETTLE.saturating_sub(age()));
        }
        loop {
            match self.session(record, &mut Vec::new())? {
                None if may_lag && age() < LONGEST_LAG => std::thread::sleep(LAG_CHECK),
                meta => return Ok(meta),
            }
        }
    }

    /// Captures the sessions whose latest turn may not be in the store yet.
    pub fn catch_up_with(&self, records: &[Record]) -> Result<()> {
        for record in records {
            let is_recent = age_of(record.status.since) < LONGEST_LAG;
            if is_recent && self.has_reader(record.spec.agent.as_ref()) {
                self.caught_up(record)?;
            }
        }
        Ok(())
    }

    fn figures(&self, meta: Meta) -> Captured {
        // `agents usage` tells of a mistake in the user's prices.
        let of_model = || Prices::load(&self.paths.config).ok()?.context_size(&meta.model);
        let size = meta.context_size.or_else(of_model).filter(|_| meta.context_tokens > 0);
        let share = |size: u64| percentage(100.0 * meta.context_tokens as f64 / size as f64);
        Captured {
            tokens: meta.tokens(),
            gist: self.gist(&meta),
            context_percent: size.map(share),
            limits: Some(meta.limits),
        }
    }

    /// A conversation that cannot be read has only its id.
    fn gist(&self, meta: &Meta) -> Gist {
        let read = || anyhow::Ok(self.store()?.messages(meta)?.gist(meta)?);
        read().unwrap_or_else(|_| Gist { id: meta.id.clone(), ..Gist::default() })
    }

    /// The claims that stand contradicted.
    fn contradicted(&self, meta: &Meta) -> Result<Vec<String>> {
        let messages = self.store()?.messages(meta)?.latest(MAX_JUDGED_BYTES)?;
        Ok(Trial::of(&messages).standing().into_iter().map(|finding| finding.claim).collect())
    }

    /// Captures after each burst of a session's output, and gives the list its tokens and its gist.
    /// It ends with the session.
    pub async fn follow_session(self, handle: Handle) -> Option<()> {
        if !self.has_reader(handle.info().agent.as_ref()) {
            return None;
        }
        let mut observed = handle.observed.clone();
        // A tool's folder can hold thousands of files, so it is walked only when the session's
        // state or conversation has changed.
        let mut files = Vec::new();
        let mut walked_for = None;
        let mut judged = Judged::default();
        let mut told_limits = Vec::new();
        loop {
            observed.mark_unchanged();
            // The file can lag behind the screen.
            tokio::time::sleep(SETTLE).await;
            let record = handle.record().await.ok()?;
            let now = Some((record.status.since, record.status.conversation.id.clone()));
            if walked_for != now {
                walked_for = now;
                files.clear();
            }
            let capture = self.clone();
            let last_end = record.status.turn_ends.of(record.status.progress.turns_ended);
            let is_working = handle.info().state == State::Working;
            let work = move || {
                let meta = capture.session_or_report(&record, &mut files);
                judged.update(&capture, meta.as_ref(), is_working);
                Ok((meta.map(|meta| capture.figures(meta)), files, judged))
            };
            let captured;
            (captured, files, judged) = on_worker(work).await.ok()?;
            let mut captured = captured.unwrap_or_default();
            captured.gist.contradicted.clone_from(&judged.contradicted);
            captured.limits.take_if(|limits| *limits == told_limits);
            told_limits = captured.limits.clone().unwrap_or(told_limits);
            handle.tell(Command::SetCaptured(captured));
            self.captured.send_replace(());
            // An agent that is idle prints nothing more, though its file may still be behind.
            if last_end.is_none_or(|time| age_of(time) >= LONGEST_LAG) {
                observed.changed().await.ok()?;
            }
        }
    }
}

/// What the judge last said of a session's conversation.
#[derive(Default)]
struct Judged {
    id: String,
    bytes: u64,
    contradicted: Vec<String>,
}

impl Judged {
    /// While a turn goes on, the agent may still put a claim right.
    fn update(&mut self, capture: &Capture, meta: Option<&Meta>, is_working: bool) {
        if meta.is_none_or(|meta| meta.id != self.id) {
            *self = Judged::default();
        }
        let Some(meta) = meta.filter(|meta| !is_working && meta.bytes != self.bytes) else {
            return;
        };
        match capture.contradicted(meta) {
            Ok(contradicted) => {
                *self = Judged { id: meta.id.clone(), bytes: meta.bytes, contradicted }
            }
            Err(error) => tracing::warn!("cannot judge {}: {error:#}", meta.id),
        }
    }
}
