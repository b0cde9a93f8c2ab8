//! Reading a conversation: page by page, live at its end, or just its last answer.

use std::time::Duration;

use super::{Call, Caller, Permit, Stream};
use crate::base::secrets::{Scanner, Secrets, SecretsMode};
use crate::conversation::Meta;
use crate::conversation::store::{Direction, Page, Phrase};
use crate::engine::capture::Capture;
use crate::engine::session::Handle;
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Error, Result};

/// Between two looks at a conversation that is watched.
const WATCH_PAUSE: Duration = Duration::from_millis(200);

/// `PageRequest` in `assets/agents.proto` describes the fields.
pub struct PageRequest {
    pub from: u64,
    pub direction: Direction,
    pub find: Option<String>,
}

#[derive(Clone, Default, PartialEq)]
pub struct ConversationPage {
    /// `None` for a session that has no captured conversation.
    pub meta: Option<Meta>,
    /// The position after the conversation's last message.
    pub length: u64,
    pub page: Page,
}

/// What a name has led to.
enum Subject {
    Captured(String),
    /// Whichever conversation it is in.
    Session(Handle),
}

impl PageRequest {
    const END: PageRequest =
        PageRequest { from: u64::MAX, direction: Direction::Older, find: None };
}

impl Caller {
    pub async fn read_conversation(
        &self,
        name: &str,
        request: PageRequest,
    ) -> Result<ConversationPage> {
        let permit = self.permit(Call::ReadConversation)?;
        let subject = self.subject(&permit, name).await?;
        if permit.is_for_guest() && request.find.is_some() {
            // Whether a text is found would give a secret away, letter by letter.
            return permit.deny(None, "a link may not search");
        }
        subject.read(&self.engine, &permit, request).await
    }

    /// The last page, and again whenever that changes.
    pub async fn watch_conversation(&self, name: &str) -> Result<Stream<ConversationPage>> {
        let permit = self.permit(Call::WatchConversation)?;
        let subject = self.subject(&permit, name).await?;
        let engine = self.engine.clone();
        Ok(self.stream(async move |pages| {
            let _watching = match &subject {
                Subject::Session(handle) => permit.watch(handle),
                Subject::Captured(_) => None,
            };
            let mut captured = engine.capture.captured.subscribe();
            let mut last = None;
            let mut last_version = None;
            loop {
                // Any session's capture wakes every watcher, and there may be dozens.
                let version = subject.version(&engine.capture).await;
                if version.is_none() || version != last_version {
                    let page = subject.read(&engine, &permit, PageRequest::END).await?;
                    pages.send_if_new(page, &mut last).await?;
                }
                last_version = version;
                tokio::time::sleep(WATCH_PAUSE).await;
                captured.changed().await.map_err(|_| Error::Leaving)?;
            }
        }))
    }

    /// That of a session's turn, or of its latest. It is Markdown that is safe to print.
    pub async fn last_answer(&self, name: &str, turn: Option<u64>) -> Result<String> {
        let capture = self.engine.capture.clone();
        match self.subject(&self.permit(Call::GetLastAnswer)?, name).await? {
            Subject::Session(handle) => self.engine.answer_of(&handle, turn).await,
            Subject::Captured(id) => on_worker(move || Ok(last_answer_of(&capture, &id)?)).await,
        }
    }

    async fn subject(&self, permit: &Permit, name: &str) -> Result<Subject> {
        if permit.principal().is_remote() {
            return permit.session(name).map(Subject::Session);
        }
        match self.captured_conversation(permit, name).await? {
            Some(meta) => Ok(Subject::Captured(meta.id)),
            None => super::conversations::session_named(permit, name).map(Subject::Session),
        }
    }
}

impl Engine {
    pub(super) async fn answer_of(&self, handle: &Handle, turn: Option<u64>) -> Result<String> {
        let record = handle.record().await?;
        let turns = self.turns.clone();
        match on_worker(move || turns.last_reply(&record, turn)).await? {
            Some(reply) => Ok(reply),
            None => Ok(self.capture.answer(handle, turn).await?),
        }
    }
}

impl Subject {
    /// Differs whenever its last page does. `None` if only reading it can tell.
    async fn version(&self, capture: &Capture) -> Option<(Meta, u64)> {
        let id = match self {
            Subject::Captured(id) => id.clone(),
            Subject::Session(handle) => handle.current().await.ok()?.gist.id.clone(),
        };
        let capture = capture.clone();
        let look = move || {
            let meta = stored(&capture, &id)?;
            let length = capture.store()?.messages(&meta)?.end;
            anyhow::Ok((meta, length))
        };
        on_worker(move || Ok(look()?)).await.ok()
    }

    async fn read(
        &self,
        engine: &Engine,
        permit: &Permit,
        request: PageRequest,
    ) -> Result<ConversationPage> {
        let capture = engine.capture.clone();
        match self {
            Subject::Captured(id) => {
                let id = id.clone();
                on_worker(move || Ok(read(&capture, Some(stored(&capture, &id)?), request)?)).await
            }
            Subject::Session(handle) => {
                let info = handle.current().await?;
                let record = handle.record().await?;
                let teams = engine.teams.clone();
                let is_for_guest = permit.is_for_guest();
                on_worker(move || {
                    // A session learns the id only after its first capture.
                    let meta = match capture.store()?.meta(&info.gist.id) {
                        None => capture.session_or_report(&record, &mut Vec::new()),
                        known => known,
                    };
                    if !is_for_guest {
                        return Ok(read(&capture, meta, request)?);
                    }
                    let policy =
                        teams.secrets_policy(Some(&info.project.root), &record.spec.env)?;
                    Ok(read_redacted(&capture, meta, &request, policy)?)
                })
                .await
                .map_err(|error| permit.told(error))
            }
        }
    }
}

/// Blocks.
fn stored(capture: &Capture, id: &str) -> anyhow::Result<Meta> {
    Ok(capture.store()?.meta(id).ok_or_else(|| Error::NoSuchConversation(id.into()))?)
}

/// Blocks.
fn read(
    capture: &Capture,
    meta: Option<Meta>,
    PageRequest { from, direction, find }: PageRequest,
) -> anyhow::Result<ConversationPage> {
    let Some(meta) = meta else { return Ok(ConversationPage::default()) };
    let file = capture.store()?.messages(&meta)?;
    let from = match find {
        Some(text) => file.find(&Phrase::new(&text)?, from, direction)?,
        None => Some(from),
    };
    let page = from.map(|from| file.page(from, direction)).transpose()?;
    Ok(ConversationPage { meta: Some(meta), length: file.end, page: page.unwrap_or_default() })
}

/// Secrets are taken out even where the policy would only warn of them. Blocks.
fn read_redacted(
    capture: &Capture,
    meta: Option<Meta>,
    request: &PageRequest,
    policy: Secrets,
) -> anyhow::Result<ConversationPage> {
    let Some(meta) = meta else { return Ok(ConversationPage::default()) };
    let file = capture.store()?.messages(&meta)?;
    let mut scanner = Scanner::new(&Secrets { mode: SecretsMode::Redact, ..policy });
    let page = file.redacted_page(request.from, request.direction, &mut scanner)?;
    let meta = Meta { id: meta.id, tool: meta.tool, ..Meta::default() };
    Ok(ConversationPage { meta: Some(meta), length: file.end, page })
}

/// Blocks.
fn last_answer_of(capture: &Capture, id: &str) -> anyhow::Result<String> {
    match capture.store()?.messages(&stored(capture, id)?)?.answer(None)? {
        Some(answer) => Ok(answer.text),
        None => anyhow::bail!("{id} has no answer for its last turn"),
    }
}
