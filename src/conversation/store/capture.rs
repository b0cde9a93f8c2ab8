//! Brings the store up to date with one of a tool's files, reading only what has been added.
//!
//! Whatever a sandbox could make slow happens before the store's lock is taken. With the lock, a
//! capture first checks that no other has read on meanwhile, and starts over if one has.

use std::cell::OnceCell;

use anyhow::Result;

use super::Store;
use super::bookmark::{Bookmark, stamp};
use crate::base::ids::AgentName;
use crate::config::{Network, SandboxKind};
use crate::conversation::readers::Method;
use crate::conversation::{Meta, TranscriptFile};

/// Which conversations are kept.
pub struct CaptureFilter<'a> {
    pub admit: &'a dyn Fn(&Meta) -> bool,
    /// Changes when the answers of `admit` may, so that every file is looked at again.
    pub revision: u32,
}

/// The conversation of one of our sessions.
pub struct SessionCapture<'a> {
    /// The tool, as `Catalog::tool_of` names it for the session's agent.
    pub tool: &'a str,
    /// Its id in its own tool, or the start of that.
    pub native: &'a str,
    /// Called at most once for a file, only if that has changed, and with no lock held.
    pub facts: &'a dyn Fn() -> SessionFacts,
}

/// What we know of a session. It replaces what the transcript claims.
#[derive(Clone, Default)]
pub struct SessionFacts {
    pub session: String,
    pub agent: Option<AgentName>,
    pub sandbox: Option<(SandboxKind, Network)>,
    pub project: String,
    pub dir: String,
    pub branch: String,
    pub commit: String,
    pub persona: String,
    pub rules: String,
    pub ticket: String,
}

impl SessionFacts {
    /// Those that a capture was given.
    pub fn of(meta: &Meta) -> SessionFacts {
        let Meta {
            session,
            agent,
            sandbox,
            project,
            dir,
            branch,
            commit,
            persona,
            rules,
            ticket,
            ..
        } = meta.clone();
        SessionFacts {
            session,
            agent,
            sandbox,
            project,
            dir,
            branch,
            commit,
            persona,
            rules,
            ticket,
        }
    }

    fn apply_to(self, meta: &mut Meta) {
        meta.session = self.session;
        meta.agent = self.agent;
        meta.sandbox = self.sandbox;
        meta.project = self.project;
        meta.dir = self.dir;
        meta.branch = self.branch;
        meta.commit = self.commit;
        meta.persona = self.persona;
        meta.rules = self.rules;
        meta.ticket = self.ticket;
    }
}

/// The capture of one file.
pub(super) struct Capture<'a> {
    pub store: &'a mut Store,
    pub file: &'a TranscriptFile,
    /// The file's stamp when the capture began.
    stamp: String,
    filter: &'a CaptureFilter<'a>,
    session: Option<&'a SessionCapture<'a>>,
    session_facts: OnceCell<SessionFacts>,
}

/// How the reading of a file ended. Either way, the store's lock is held.
pub(super) enum Step {
    Reached(Bookmark),
    /// Another capture read on meanwhile, so this one stopped.
    Overtaken,
}

impl Store {
    /// Leaves out the files that have not changed since [`Store::capture`] read them.
    pub fn drop_unchanged(
        &self,
        files: &mut Vec<TranscriptFile>,
        filter: &CaptureFilter,
    ) -> Result<()> {
        let known = self.stamps()?;
        files.retain(|file| known.get(&file.key()) != stamp(file, filter.revision, "").as_ref());
        Ok(())
    }

    /// Captures every conversation in a file. If the file cannot be read, that is no error: it is
    /// noted among the [`Store::problems`], and costs only itself.
    pub fn capture(&mut self, file: &TranscriptFile, filter: &CaptureFilter) -> Result<()> {
        self.capture_file(file, filter, None)
    }

    /// Captures one session's conversation from the files that may hold it. Returns what the store
    /// then has of it, which is the earlier capture if a file can no longer be read.
    pub fn capture_session(
        &mut self,
        files: &[TranscriptFile],
        filter: &CaptureFilter,
        session: &SessionCapture,
    ) -> Result<Option<Meta>> {
        let mut found = None;
        for file in files {
            self.capture_file(file, filter, Some(session))?;
            let meta = self.meta(&self.bookmark(file)?.id);
            found = meta.filter(|meta| meta.native.starts_with(session.native)).or(found);
        }
        Ok(found.or_else(|| self.meta(&Meta::id_of(session.tool, session.native))))
    }

    fn capture_file(
        &mut self,
        file: &TranscriptFile,
        filter: &CaptureFilter,
        session: Option<&SessionCapture>,
    ) -> Result<()> {
        let only = session.map_or("", |session| session.native);
        let Some(stamp) = stamp(file, filter.revision, only) else { return Ok(()) };
        Capture { store: self, file, stamp, filter, session, session_facts: OnceCell::new() }.run()
    }
}

impl Capture<'_> {
    fn run(mut self) -> Result<()> {
        loop {
            let before = self.store.bookmark(self.file)?;
            if before.stamp == self.stamp {
                return Ok(());
            }
            if let Some(session) = self.session {
                self.session_facts.get_or_init(session.facts);
            }
            let step = match self.file.method() {
                Method::Lines(format) => self.read_lines(format, &before)?,
                Method::Document(read) => self.read_document(read, &before)?,
                Method::Database(read) => self.read_database(read, &before)?,
            };
            let Step::Reached(after) = step else {
                self.store.end()?;
                continue;
            };
            self.store.save_bookmark(self.file, &after)?;
            self.store.end()?;
            if !after.problem.is_empty() && after.problem != before.problem {
                tracing::warn!("cannot capture all of {:?}: {}", self.file.path(), after.problem);
            }
            return Ok(());
        }
    }

    /// Ends the capture, with a bookmark that gets its stamp here.
    pub(super) fn end_with(&mut self, bookmark: Bookmark) -> Result<Step> {
        self.store.begin()?;
        Ok(Step::Reached(Bookmark { stamp: self.stamp.clone(), ..bookmark }))
    }

    /// The id of the one conversation that is wanted, in its own tool. `None` if all are.
    pub(super) fn only(&self) -> Option<&str> {
        self.session.map(|session| session.native)
    }

    /// Gives a conversation its id and what we know of it. Returns whether it is to be kept.
    pub(super) fn complete_and_admit(&self, meta: &mut Meta) -> bool {
        meta.tool = self.file.tool().into();
        meta.id = Meta::id_of(&meta.tool, &meta.native);
        let is_wanted = self.only().is_none_or(|start| meta.native.starts_with(start));
        if !is_wanted || self.store.is_forgotten(&meta.id) {
            return false;
        }
        self.store.restore_local_facts(meta);
        if let Some(facts) = self.session_facts.get() {
            facts.clone().apply_to(meta);
        }
        (self.filter.admit)(meta)
    }
}
