//! Captured conversations: search, preview, forgetting, export and import.

use std::path::PathBuf;

use anyhow::Context;
use tokio::sync::mpsc;

use super::{Call, Caller, Excerpt, Permit, Stream};
use crate::base::secrets::Scanner;
use crate::base::text::printable;
use crate::config::Protection;
use crate::conversation::store::ExportFormat;
use crate::conversation::{Meta, Role, sfs};
use crate::engine::capture::{Capture, Found};
use crate::engine::worker::on_worker;
use crate::engine::{Error, Result};

const MAX_QUOTED_NAME: usize = 200;
/// An export holds this many parts in memory while its client reads.
const PARTS_AHEAD: usize = 2;

pub struct Search {
    pub query: String,
    pub limit: Option<usize>,
    pub project: Option<PathBuf>,
    /// First capture what is new in the tools' folders.
    pub wait: bool,
}

pub struct SearchResult {
    /// Newest first.
    pub conversations: Vec<Meta>,
    pub captures_outside: Option<bool>,
    /// Files that could not be read whole.
    pub problems: Vec<String>,
}

pub enum Preview {
    /// The part around the first word of this query.
    Around(String),
    LastReply,
}

pub enum ExportPart {
    /// To be appended to the file of this name.
    Data {
        file: String,
        data: Vec<u8>,
    },
    End {
        warnings: Vec<String>,
    },
}

pub struct Imported {
    pub meta: Meta,
    pub warnings: Vec<String>,
}

impl Caller {
    /// What a name leads to: a session, with its conversation brought up to date, or a captured
    /// conversation by its id.
    pub(super) async fn find_conversation(&self, permit: &Permit, name: &str) -> Result<Found> {
        let capture = self.engine.capture.clone();
        let id = name.to_owned();
        let known = on_worker(move || Ok(capture.store()?.meta(&id))).await?;
        let session = match &known {
            Some(meta) if !permit.covers_conversation(meta) => {
                return Err(Error::Denied("that conversation is of another project".into()));
            }
            Some(meta) => permit.session(&meta.session).ok(),
            None => Some(permit.session(name).map_err(|error| match error {
                Error::NoSuchSession(_) => {
                    Error::NoSuchConversation(printable(name, MAX_QUOTED_NAME))
                }
                error => error,
            })?),
        };
        let Some(handle) = session else {
            return Ok(Found { meta: known.unwrap_or_default(), session: None });
        };
        let record = handle.record().await?;
        let capture = self.engine.capture.clone();
        on_worker(move || {
            // The session may have gone on to another conversation than the one that was named.
            let is_wanted = |fresh: &Meta| known.as_ref().is_none_or(|known| known.id == fresh.id);
            let fresh = capture.caught_up(&record)?.filter(is_wanted);
            Ok(Found { meta: fresh.or(known).unwrap_or_default(), session: Some(record) })
        })
        .await
    }

    /// The user's answer on capturing conversations that were begun elsewhere.
    pub fn answer_capture_question(&self, agrees: bool) -> Result<()> {
        let permit = self.permit(Call::AnswerCaptureQuestion)?;
        self.engine.preferences.update(|preferences| preferences.capture_outside = Some(agrees));
        self.engine.capture.answered.notify_one();
        permit.record(None, &Ok(()));
        Ok(())
    }

    pub async fn search_conversations(&self, search: Search) -> Result<SearchResult> {
        let permit = self.permit(Call::SearchConversations)?;
        let capture = self.engine.capture.clone();
        on_worker(move || {
            let store = capture.store()?;
            if search.wait {
                capture.sweep()?;
            }
            let is_wanted = |meta: &Meta| {
                permit.covers_conversation(meta)
                    && search.project.as_ref().is_none_or(|root| meta.is_within(root))
            };
            let limit = search.limit.unwrap_or(usize::MAX);
            Ok(SearchResult {
                conversations: store.search(&search.query, limit, is_wanted)?,
                captures_outside: capture.captures_outside(),
                // They name files of every project.
                problems: if permit.is_limited() { Vec::new() } else { store.problems()? },
            })
        })
        .await
    }

    /// As Markdown.
    pub async fn preview_conversation(&self, name: &str, preview: Preview) -> Result<Excerpt> {
        let found = self.find_conversation(&self.permit(Call::PreviewConversation)?, name).await?;
        let capture = self.engine.capture.clone();
        on_worker(move || {
            let conversation = capture.load(&found)?;
            Ok(match preview {
                Preview::LastReply => {
                    Excerpt { text: conversation.last_words(Role::Assistant), is_truncated: false }
                }
                Preview::Around(query) => {
                    let word = query.split_whitespace().next().unwrap_or_default();
                    Excerpt { text: conversation.preview(word), is_truncated: true }
                }
            })
        })
        .await
    }

    pub async fn forget_conversations(&self, names: &[String]) -> Result<()> {
        let permit = self.permit(Call::ForgetConversations)?;
        let mut all = Vec::new();
        for name in names {
            all.push(self.find_conversation(&permit, name).await?);
        }
        let capture = self.engine.capture.clone();
        let forgetting = on_worker(move || {
            let mut store = capture.store()?;
            for found in all.iter().filter(|found| found.is_captured()) {
                store.forget(&found.meta.id)?;
            }
            Ok(store.scrub()?)
        });
        self.carry_out(permit, None, forgetting).await
    }

    /// Scanned for secrets. It is whole only once [`ExportPart::End`] has come.
    pub async fn export_conversation(
        &self,
        name: &str,
        format: ExportFormat,
    ) -> Result<Stream<ExportPart>> {
        let permit = self.permit(Call::ExportConversation)?;
        let found = self.find_conversation(&permit, name).await?;
        let capture = self.engine.capture.clone();
        let session =
            found.session.as_ref().and_then(|record| self.engine.registry.get(&record.spec.id));
        let (parts, stream) = mpsc::channel(PARTS_AHEAD);
        tokio::task::spawn_blocking(move || {
            let outcome = export(&capture, &found, format, &parts);
            permit.record(session.map(|handle| handle.info()), &outcome);
            // It fails only if the client has gone.
            _ = parts.blocking_send(outcome.map(|warnings| ExportPart::End { warnings }));
        });
        Ok(stream)
    }

    pub async fn import_conversation(&self, files: sfs::Files) -> Result<Imported> {
        let permit = self.permit(Call::ImportConversation)?;
        let capture = self.engine.capture.clone();
        self.carry_out(permit, None, on_worker(move || Ok(import(&capture, &files)?))).await
    }
}

/// Returns warnings. Blocks.
fn export(
    capture: &Capture,
    found: &Found,
    format: ExportFormat,
    parts: &mpsc::Sender<Result<ExportPart>>,
) -> Result<Vec<String>> {
    let mut scanner = Scanner::new(&capture.settings.config_for(Protection::Secrets)?.secrets);
    let mut send = |file: &str, data: &[u8]| {
        let part = ExportPart::Data { file: file.into(), data: data.into() };
        parts.blocking_send(Ok(part)).map_err(|_| Error::Abandoned.into())
    };
    Ok(capture.store()?.export(found.require_captured()?, format, &mut scanner, &mut send)?)
}

/// Blocks.
fn import(capture: &Capture, files: &sfs::Files) -> anyhow::Result<Imported> {
    let mut store = capture.store()?;
    let (mut conversation, damaged) = sfs::read(files).context("this is not an .sfs session")?;
    let mut warnings = Vec::new();
    // An export may be redacted or older, so it never replaces what is here.
    let id = &mut conversation.meta.id;
    if store.meta(id).is_some() {
        warnings.push(format!("{id} is here already, so this is kept beside it"));
        *id = Meta::id_of("import", &format!("{id}/{}", conversation.messages.len()));
    }
    if damaged > 0 {
        warnings.push(format!("{damaged} lines could not be read, and were left out"));
    }
    Ok(Imported { meta: store.put(conversation)?, warnings })
}
