//! The conversations of our own sessions.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::{SETTLE, allows_folder, allows_tool, revision};
use crate::base::clock;
use crate::conversation::store::{CaptureFilter, SessionCapture, SessionFacts};
use crate::conversation::{self, Meta, TranscriptFile};
use crate::engine::session::Handle;
use crate::engine::store::record::Record;
use crate::engine::{Server, blocking};

/// The files that may hold a conversation.
fn files_of(server: &Server, record: &Record, native: &str) -> Vec<TranscriptFile> {
    let home = record.tool_home(&server.session_dir(&record.id));
    conversation::files_of(&server.catalog().transcript_sources(&record.agent, &home), native)
}

/// Whether a session's tool seems to have a conversation. `None` if it has no reader.
pub fn is_in_tool(server: &Server, record: &Record, native: &str) -> Option<bool> {
    server.catalog().tool_of(&record.agent)?;
    Some(!files_of(server, record, native).is_empty())
}

/// Brings a session's conversation up to date.
pub fn own(server: &Server, record: &Record) -> Result<Option<Meta>> {
    capture(server, record, &mut Vec::new())
}

/// `files` are looked for if there are none.
fn capture(
    server: &Server,
    record: &Record,
    files: &mut Vec<TranscriptFile>,
) -> Result<Option<Meta>> {
    let native = &record.conversation.id;
    let Some(config) = server.capture_config() else { return Ok(None) };
    let catalog = server.catalog();
    let tool = catalog.tool_of(&record.agent);
    let Some(tool) = tool.filter(|tool| !native.is_empty() && allows_tool(&config, tool)) else {
        return Ok(None);
    };
    if files.is_empty() {
        *files = files_of(server, record, native);
    }
    let facts = || {
        let project = record.project();
        let head = |_| server.git(&project.checkout, &record.env).head().ok();
        SessionFacts {
            session: record.id.clone(),
            agent: record.agent_name(),
            sandbox: record.sandbox.as_ref().map(|sandbox| (sandbox.kind, sandbox.network)),
            project: project.root.to_string_lossy().into(),
            dir: record.dir.to_string_lossy().into(),
            commit: project.git_dir.as_ref().and_then(head).unwrap_or_default(),
            branch: project.branch,
        }
    };
    let admit = |meta: &Meta| allows_folder(&config, meta, &record.env.home());
    let filter = CaptureFilter { admit: &admit, revision: revision(&config) };
    let session = SessionCapture { tool, native, facts: &facts };
    server.conversations()?.capture_session(files, &filter, &session)
}

/// Like [`own`], but gives a tool whose turn has just ended the time to write it down.
pub fn caught_up(server: &Server, record: &Record) -> Result<Option<Meta>> {
    let age = || Duration::from_millis((clock::now() - record.since).unsigned_abs());
    let may_lag = record.progress.turns_ended > 0
        && !record.conversation.id.is_empty()
        && record.ending.is_none();
    if may_lag {
        std::thread::sleep(SETTLE.saturating_sub(age()));
    }
    loop {
        match own(server, record)? {
            None if may_lag && age() < SETTLE * 6 => std::thread::sleep(SETTLE / 4),
            meta => return Ok(meta),
        }
    }
}

/// Captures after each burst of a session's output, and gives the list its tokens.
pub async fn follow_session(server: Arc<Server>, handle: Handle) -> Option<()> {
    let mut observed = handle.observed.clone();
    server.catalog().tool_of(&handle.info.borrow().agent)?;
    // A tool's folder can hold thousands of files, so it is walked only when the session's state or conversation changes.
    let (mut files, mut found_at) = (Vec::new(), None);
    loop {
        observed.mark_unchanged();
        // The file can lag behind the screen.
        tokio::time::sleep(SETTLE).await;
        let (record, capturing) = (handle.record().await.ok()?, server.clone());
        let now = Some((record.since, record.conversation.id.clone()));
        if std::mem::replace(&mut found_at, now) != found_at {
            files.clear();
        }
        let outcome;
        (outcome, files) =
            blocking(move || Ok((capture(&capturing, &record, &mut files), files))).await.ok()?;
        match outcome {
            Ok(meta) => {
                handle.tell(move |session| session.set_tokens(meta.map_or(0, |meta| meta.tokens())))
            }
            Err(error) => server.problem(format!("cannot capture a conversation: {error:#}")),
        }
        observed.changed().await.ok()?;
    }
}
