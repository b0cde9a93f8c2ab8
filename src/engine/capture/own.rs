//! The conversations of our own sessions.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::{SETTLE, allows_folder, allows_tool, revision};
use crate::base::Environment;
use crate::base::clock;
use crate::conversation::Meta;
use crate::conversation::readers::{FORMATS, Format};
use crate::conversation::store::Terms;
use crate::engine::session::Handle;
use crate::engine::store::record::Record;
use crate::engine::{Server, blocking};

fn format_of(tool: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.tool == tool)
}

/// The files that may hold a conversation.
fn files_of(format: &Format, native: &str, env: &Environment) -> Vec<PathBuf> {
    let may_hold = |path: &Path| {
        path.extension().is_some_and(|kind| kind == "db")
            || path.to_string_lossy().contains(native.get(..8).unwrap_or(native))
    };
    format.walk(&format.root(env)).0.into_iter().filter(|path| may_hold(path)).collect()
}

/// Whether a tool seems to have a conversation in its own files. `None` for a tool that has no reader.
pub fn is_in_tool(tool: &str, native: &str, env: &Environment) -> Option<bool> {
    Some(!files_of(format_of(tool)?, native, env).is_empty())
}

/// Brings a session's conversation up to date.
pub fn own(server: &Server, record: &Record) -> Result<Option<Meta>> {
    capture(server, record, &mut Vec::new())
}

/// `files` are looked for if there are none.
fn capture(server: &Server, record: &Record, files: &mut Vec<PathBuf>) -> Result<Option<Meta>> {
    let native = &record.conversation.id;
    let Some(config) = server.capture_config() else { return Ok(None) };
    let Some(format) = format_of(&record.agent)
        .filter(|format| !native.is_empty() && allows_tool(&config, format.tool))
    else {
        return Ok(None);
    };
    let (env, mut store) =
        (record.agent_env(&server.session_dir(&record.id)), server.conversations()?);
    if files.is_empty() {
        *files = files_of(format, native, &env);
    }
    // A sandbox could make a file or a folder a link to the user's own.
    let is_confined = |path: &&PathBuf| {
        !record.has_private_home()
            || path.canonicalize().is_ok_and(|real| {
                env.home().canonicalize().is_ok_and(|home| real.starts_with(home))
            })
    };
    let id = RefCell::new(Meta::id_of(format.tool, native));
    let admit = |meta: &mut Meta| {
        let project = record.project();
        (meta.session, meta.sandbox) = (
            record.id.clone(),
            record.sandbox.as_ref().map(|sandbox| (sandbox.kind, sandbox.network)),
        );
        (meta.dir, meta.project) =
            (record.dir.to_string_lossy().into(), project.root.to_string_lossy().into());
        meta.commit = project
            .git_dir
            .and_then(|_| server.git(&project.checkout, &record.env).head().ok())
            .unwrap_or_default();
        meta.branch = project.branch;
        id.replace(meta.id.clone());
        allows_folder(&config, meta, &record.env.home())
    };
    for path in files.iter().filter(is_confined) {
        store.capture(
            format,
            path,
            &Terms { only: native, admit: &admit, revision: revision(&config) },
        )?;
    }
    Ok(store.meta(&id.take()))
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
    format_of(&handle.info.borrow().agent)?;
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
