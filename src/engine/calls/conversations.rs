//! Captured conversations: search, preview, forgetting, export and import.

use std::path::PathBuf;

use anyhow::Context;
use tokio::sync::mpsc;

use super::{Call, Caller, Excerpt, Permit, Stream};
use crate::base::tasks;
use crate::base::text::{counted, printable};
use crate::conversation::store::{Direction, ExportFormat, Snippet, SnippetFinder, Store};
use crate::conversation::{Conversation, Meta, sfs};
use crate::engine::capture::{Capture, Found};
use crate::engine::launch::Origin;
use crate::engine::session::Handle;
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Error, Result};

const MAX_QUOTED_NAME: usize = 200;
/// An export holds this many parts in memory while its client reads.
const PARTS_AHEAD: usize = 2;

pub struct Search {
    pub query: String,
    pub limit: Option<usize>,
    pub project: Option<PathBuf>,
    pub persona: Option<String>,
    /// The start of a ticket's id.
    pub ticket: Option<String>,
    /// First capture what is new in the tools' folders.
    pub wait: bool,
    pub with_snippets: bool,
}

pub struct SearchResult {
    /// Newest first.
    pub conversations: Vec<(Meta, Option<Snippet>)>,
    pub captures_outside: Option<bool>,
    /// Files that could not be read whole.
    pub problems: Vec<String>,
}

pub enum Preview {
    /// The part where the words of this query first occur.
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
        let known = self.captured_conversation(permit, name).await?;
        let session = match &known {
            Some(meta) => permit.session(&meta.session).ok(),
            None => Some(session_named(permit, name)?),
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

    /// `None` if no captured conversation has this id.
    pub(super) async fn captured_conversation(
        &self,
        permit: &Permit,
        id: &str,
    ) -> Result<Option<Meta>> {
        let capture = self.engine.capture.clone();
        let id = id.to_owned();
        match on_worker(move || Ok(capture.store()?.meta(&id))).await? {
            Some(meta) if !permit.covers_conversation(&meta) => {
                Err(Error::Denied("that conversation is of another project".into()))
            }
            known => Ok(known),
        }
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
                    && search
                        .persona
                        .as_ref()
                        .is_none_or(|name| meta.persona == name.to_lowercase())
                    && search
                        .ticket
                        .as_ref()
                        .is_none_or(|id| meta.ticket.starts_with(&id.to_lowercase()))
            };
            let limit = search.limit.unwrap_or(usize::MAX);
            let found = store.search(&search.query, limit, is_wanted)?;
            let conversations = match search.with_snippets {
                true => with_snippets(&store, found, &search.query),
                false => found.into_iter().map(|meta| (meta, None)).collect(),
            };
            Ok(SearchResult {
                conversations,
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
        on_worker(move || Ok(preview_of(&capture, found.require_captured()?, preview)?)).await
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
            capture.captured.send_replace(());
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
        let engine = self.engine.clone();
        let session =
            found.session.as_ref().and_then(|record| self.engine.registry.get(&record.spec.id));
        let (parts, stream) = mpsc::channel(PARTS_AHEAD);
        tasks::start_on_thread(move || {
            let outcome = export(&engine, &found, format, &parts);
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

/// For a name that is no conversation's id.
pub(super) fn session_named(permit: &Permit, name: &str) -> Result<Handle> {
    permit.session(name).map_err(|error| match error {
        Error::NoSuchSession(_) => Error::NoSuchConversation(printable(name, MAX_QUOTED_NAME)),
        error => error,
    })
}

/// A conversation whose file cannot be read is listed without one. Blocks.
fn with_snippets(store: &Store, found: Vec<Meta>, query: &str) -> Vec<(Meta, Option<Snippet>)> {
    let mut finder = SnippetFinder::new(query);
    let mut snippet = |meta: &Meta| Some(finder.find(&store.messages(meta).ok()?).ok()??.snippet);
    let with_snippet = |meta| {
        let snippet = snippet(&meta);
        (meta, snippet)
    };
    found.into_iter().map(with_snippet).collect()
}

/// Reads only as much as it shows, but for the search. Blocks.
fn preview_of(capture: &Capture, meta: &Meta, preview: Preview) -> anyhow::Result<Excerpt> {
    let file = capture.store()?.messages(meta)?;
    let Preview::Around(query) = preview else {
        let text = file.last_words()?.map(|words| words.text).unwrap_or_default();
        return Ok(Excerpt { text, is_truncated: false });
    };
    let (messages, word) = match SnippetFinder::new(&query).find(&file)? {
        Some(hit) => (file.messages_of_page(hit.position, Direction::Newer)?, hit.word),
        None => (file.messages_of_page(file.end, Direction::Older)?, String::new()),
    };
    let text = Conversation { meta: meta.clone(), messages }.preview(&word);
    Ok(Excerpt { text, is_truncated: true })
}

/// Returns warnings. Blocks.
fn export(
    engine: &Engine,
    found: &Found,
    format: ExportFormat,
    parts: &mpsc::Sender<Result<ExportPart>>,
) -> Result<Vec<String>> {
    let env = Origin::of_server(&engine.settings.catalog()).env;
    let mut scanner = engine.teams.scanner(engine.project_of(found).as_deref(), &env)?;
    let mut send = |file: &str, data: &[u8]| {
        let part = ExportPart::Data { file: file.into(), data: data.into() };
        parts.blocking_send(Ok(part)).map_err(|_| Error::Abandoned.into())
    };
    Ok(engine.capture.store()?.export(
        found.require_captured()?,
        format,
        &mut scanner,
        &mut send,
    )?)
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
        warnings.push(format!("left out {} that could not be read", counted(damaged, "line")));
    }
    Ok(Imported { meta: store.put(conversation)?, warnings })
}
