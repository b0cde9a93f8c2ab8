//! Serves captured conversations: search, export, import and handoffs.

use std::sync::Arc;

use anyhow::{Context, Result};
use tonic::Status;

use super::store::record::Record;
use super::{Server, blocking, capture, refusal};
use crate::api;
use crate::base::secrets::Scanner;
use crate::base::text::printable;
use crate::config::{Config, Protection};
use crate::conversation::store::{ExportFormat, Store};
use crate::conversation::{Conversation, Meta, Role, sfs};
use crate::team::handoff;

fn listed(meta: Meta) -> api::Conversation {
    api::Conversation {
        tokens: meta.tokens(),
        id: meta.id,
        tool: meta.tool,
        title: printable(&meta.title, 200),
        dir: printable(&meta.dir, 4096),
        branch: printable(&meta.branch, 200),
        created: meta.created,
        updated: meta.updated,
        messages: meta.messages,

        native_id: printable(&meta.native, 200),
    }
}

/// What a name leads to: a session, with its conversation brought up to date, or a captured conversation by its id.
pub struct Source {
    pub meta: Meta,
    pub session: Option<Record>,
}

impl Source {
    pub async fn find(server: &Arc<Server>, name: &str) -> Result<Source, Status> {
        let (wanted, looking) = (name.to_owned(), server.clone());
        let known =
            blocking(move || Ok(looking.conversations().map_err(refusal)?.meta(&wanted))).await?;
        let session = match server.find(known.as_ref().map_or(name, |meta| &meta.session)) {
            Ok(handle) => Some(handle.record().await?),
            Err(_) if known.is_some() => None,
            Err(_) => {
                return Err(Status::not_found(format!(
                    "no session or conversation is named `{}`; `agents history` lists them",
                    printable(name, 200)
                )));
            }
        };
        let server = server.clone();
        blocking(move || {
            let fresh = session
                .as_ref()
                .map(|record| capture::caught_up(&server, record))
                .transpose()
                .map_err(refusal)?
                .flatten();
            let fresh =
                fresh.filter(|fresh| known.as_ref().is_none_or(|known| known.id == fresh.id));
            Ok(Source { meta: fresh.or(known).unwrap_or_default(), session })
        })
        .await
    }

    fn captured(&self) -> Result<&Meta> {
        anyhow::ensure!(
            !self.meta.id.is_empty(),
            "this session has no captured conversation: it has had no prompt, its agent has no reader, capture is off for it, or it was forgotten"
        );
        Ok(&self.meta)
    }

    pub fn load(&self, server: &Server) -> Result<Conversation> {
        server.conversations()?.load(self.captured()?.clone())
    }

    /// Returns warnings.
    fn export(
        &self,
        server: &Server,
        markdown: bool,
        take: &mut dyn FnMut(&str, &[u8]) -> Result<()>,
    ) -> Result<Vec<String>> {
        let format = if markdown { ExportFormat::Markdown } else { ExportFormat::Sfs };
        let config = Config::load_for(&server.paths, Protection::Secrets)?;
        let mut scanner = Scanner::new(&config.secrets);
        server.conversations()?.export(self.captured()?, format, &mut scanner, take)
    }
}

async fn with_store<T: Send + 'static>(
    server: Arc<Server>,
    work: impl FnOnce(&Server, Store) -> Result<T> + Send + 'static,
) -> Result<T, Status> {
    blocking(move || server.conversations().and_then(|store| work(&server, store)).map_err(refusal))
        .await
}

pub async fn search(
    server: Arc<Server>,
    request: api::SearchRequest,
) -> Result<api::ConversationList, Status> {
    if request.capture_outside.is_some() {
        server.update_memory(|memory| memory.capture_outside = request.capture_outside);
        server.consent.notify_one();
    }
    with_store(server, move |server, store| {
        if request.wait {
            capture::sweep(server)?;
        }
        let limit = if request.limit == 0 { usize::MAX } else { request.limit as usize };
        let found =
            store.search(&request.query, limit, |meta| meta.is_within(request.project.as_ref()))?;
        let conversations = found.into_iter().map(listed).collect();
        Ok(api::ConversationList {
            conversations,
            captures_outside: server.captures_outside(),
            problems: store.problems()?,
        })
    })
    .await
}

pub async fn preview(
    server: Arc<Server>,
    request: api::PreviewRequest,
) -> Result<api::ArtifactText, Status> {
    let source = Source::find(&server, &request.conversation).await?;
    let conversation = blocking(move || source.load(&server).map_err(refusal)).await?;
    let word = request.query.split_whitespace().next().unwrap_or_default();
    Ok(api::ArtifactText {
        text: if request.last_reply {
            conversation.last_words(Role::Assistant)
        } else {
            conversation.preview(word)
        },
        truncated: !request.last_reply,
    })
}

pub async fn forget(
    server: Arc<Server>,
    request: api::ForgetRequest,
) -> Result<api::Empty, Status> {
    let mut ids = Vec::new();
    for name in &request.conversations {
        ids.push(Source::find(&server, name).await?.meta.id);
    }
    with_store(server, move |_, mut store| {
        ids.iter()
            .filter(|id| !id.is_empty())
            .try_for_each(|id| store.forget(id))
            .and_then(|()| store.scrub())
            .map(|()| api::Empty {})
    })
    .await
}

pub async fn export(
    server: Arc<Server>,
    request: api::ExportRequest,
) -> Result<api::Files, Status> {
    let source = Source::find(&server, &request.conversation).await?;
    blocking(move || {
        let mut files = sfs::Files::new();
        let mut collect = |file: &str, data: &[u8]| {
            files.entry(file.into()).or_default().extend_from_slice(data);
            Ok(())
        };
        let warnings = source.export(&server, request.markdown, &mut collect).map_err(refusal)?;
        Ok(api::Files { files, warnings, dir: String::new() })
    })
    .await
}

pub async fn stream_export(
    server: Arc<Server>,
    request: api::ExportRequest,
) -> Result<tokio::sync::mpsc::Receiver<Result<api::ExportPart, Status>>, Status> {
    let source = Source::find(&server, &request.conversation).await?;
    let (parts, receiver) = tokio::sync::mpsc::channel(2);
    tokio::task::spawn_blocking(move || {
        let mut send = |file: &str, data: &[u8]| {
            let part =
                api::ExportPart { file: file.into(), data: data.into(), ..Default::default() };
            parts.blocking_send(Ok(part)).context("the client has gone")
        };
        let outcome = source.export(&server, request.markdown, &mut send).map_err(refusal);
        let last = |warnings| api::ExportPart { last: true, warnings, ..Default::default() };
        // This fails only if the client has gone.
        _ = parts.blocking_send(outcome.map(last));
    });
    Ok(receiver)
}

pub async fn import(server: Arc<Server>, request: api::Files) -> Result<api::Imported, Status> {
    with_store(server, move |_, mut store| {
        let (mut conversation, damaged) =
            sfs::read(&request.files).context("this is not an .sfs session")?;
        // An export may be redacted or older, so it never replaces what is here.
        let mut warnings = Vec::new();
        if store.meta(&conversation.meta.id).is_some() {
            warnings.push(format!(
                "{} is here already, so this is kept beside it",
                conversation.meta.id
            ));
            conversation.meta.id = Meta::id_of(
                "import",
                &format!("{}/{}", conversation.meta.id, conversation.messages.len()),
            );
        }
        warnings.extend(
            (damaged > 0).then(|| format!("{damaged} lines could not be read, and were left out")),
        );
        Ok(api::Imported { conversation: Some(listed(store.put(conversation)?)), warnings })
    })
    .await
}

pub async fn hand_off(
    server: Arc<Server>,
    request: api::HandoffRequest,
) -> Result<api::Files, Status> {
    let (record, source) = (
        server.find(&request.session)?.record().await?,
        Source::find(&server, &request.session).await?,
    );
    with_store(server, move |server, _| {
        let (project, env) = (record.project(), server.origin(request.caller).env);
        let git = project.git_dir.as_ref().map(|_| server.git(&project.checkout, &env));
        anyhow::ensure!(
            git.is_some() || !request.commit,
            "{} is not in a git repository, so nothing can be committed",
            record.dir.display()
        );
        let conversation = if source.meta.id.is_empty() && !request.transcript {
            Conversation::default()
        } else {
            source.load(server)?
        };
        let catalog = server.catalog();
        let wish = handoff::DraftRequest {
            runs_later: catalog.runs_later(),
            git: git.clone(),
            root: &project.checkout,
            name: &record.name,
            branch: &project.branch,
            began: &record.base,
            note: request.note,
            conversation,
            transcript: request.transcript,
        };
        let handoff::Draft { mut files, mut warnings } = handoff::draft(
            wish,
            &mut Scanner::new(&Config::load_for(&server.paths, Protection::Secrets)?.secrets),
        )?;
        warnings.extend(source.meta.id.is_empty().then(|| {
            format!("`{}` has no captured conversation, so the handoff has no goal", record.name)
        }));
        let dir = if request.preview {
            String::new()
        } else {
            handoff::write(&project.checkout, &record.name, &files)?
        };
        if let Some(git) = git.filter(|_| request.commit && !request.preview) {
            let message = format!("Hand off {}", record.name);
            git.run(&["add", "--force", "--", &dir])
                .and_then(|_| git.run(&["commit", "--quiet", "-m", &message, "--only", "--", &dir]))
                .with_context(|| format!("{dir} is written, but not committed"))?;
        }
        files
            .iter_mut()
            .filter(|(name, _)| *name != "HANDOFF.md")
            .for_each(|(_, content)| content.clear());
        Ok(api::Files {
            files,
            warnings,
            dir: if request.preview {
                dir
            } else {
                project.checkout.join(dir).to_string_lossy().into()
            },
        })
    })
    .await
}
