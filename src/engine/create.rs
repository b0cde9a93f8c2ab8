//! Creates a session: its record, then its place and its command, then its name and its process.

use std::path::PathBuf;
use std::sync::Arc;

use tonic::Status;

use super::history::Source;
use super::launch::{self, Origin, Plan};
use super::session::Session;
use super::store::record::Record;
use super::takeover::{Opening, Past};
use super::workplace::{self, Wish};
use super::{Phase, Server, blocking, names, prompt, refusal};
use crate::agent::FirstPrompt;
use crate::agent::headless::Format;
use crate::api::{self, editor_request::Subject};
use crate::base::clock;
use crate::base::files;
use crate::base::files::private_dir;
use crate::team::handoff::Restored;
use crate::terminal::Size;

const MAX_RECENT_DIRS: usize = 30;

/// All that is asked of a new session, besides what its record holds.
struct Order {
    origin: Origin,
    prompt: String,
    wish: Wish,
    past: Option<Past>,
}

fn new_record(origin: &Origin, dir: &str, size: Option<api::Size>) -> Result<Record, Status> {
    let size = size.map_or(Size::DEFAULT, Size::from);
    if size != size.clamped() {
        let (min, max) = (Size::MIN, Size::MAX);
        return Err(Status::invalid_argument(format!(
            "a session's size is from {}x{} to {}x{}",
            min.cols, min.rows, max.cols, max.rows
        )));
    }
    let (env, withheld) = origin.env.without_credentials();
    Ok(Record {
        id: uuid::Uuid::new_v4().to_string(),
        dir: origin.folder(dir).map_err(refusal)?,
        env,
        withheld,
        umask: origin.umask,
        file_limit: origin.file_limit,
        size,
        created: clock::now(),
        since: clock::now(),
        ..Record::default()
    })
}

pub async fn create(
    server: Arc<Server>,
    request: api::CreateRequest,
) -> Result<api::Started, Status> {
    let (origin, catalog) = (server.origin(request.caller), server.reload_catalog());
    let is_plain = request.resume.is_empty() && request.pickup.is_none();
    let agent = match &*request.agent {
        "" if request.headless => catalog
            .first_installed(&origin.env, |agent| agent.headless.is_some())
            .map_err(refusal)?
            .to_string(),
        "" if request.args.is_empty() && is_plain => "shell".into(),
        named => named.to_lowercase(),
    };
    let mut record = Record {
        name: request.name,
        agent,
        args: request.args,
        parent: request.parent,
        headless: request.headless.then(Default::default),
        ..new_record(&origin, &request.dir, request.size)?
    };
    let (mut recent, mut beside) = (record.dir.clone(), None);
    if !request.beside.is_empty() {
        let other = beside.insert(server.find(&request.beside)?.record().await?);
        (recent, record.dir) = (other.project().root, other.dir.clone());
    }
    let mut wish = Wish::of(request.workplace, beside)
        .map_err(|error| Status::invalid_argument(error.to_string()))?;
    if request.headless {
        let spec = catalog.require(&record.agent).map_err(refusal)?.headless.as_ref();
        let spec = spec.ok_or_else(|| {
            Status::invalid_argument(format!("{} has no headless mode", record.agent))
        })?;
        if !is_plain || !request.prompt.is_empty() {
            return Err(Status::invalid_argument(
                "a headless session takes no first prompt and no earlier work; use Ask",
            ));
        }
        // Our own client for an endpoint runs nothing that a sandbox would have to hold.
        if spec.format == Format::Events {
            wish.sandbox = Some(Default::default());
        }
    }
    let past = match request.pickup {
        Some(name) => Some(Past::handoff(&record.dir, &name).map_err(refusal)?),
        None if is_plain => None,
        None => Some(Past::Conversation(Source::find(&server, &request.resume).await?.into())),
    };
    if let Some(past) = &past {
        past.suggest(&catalog, &mut record, &mut wish, &origin, !request.dir.is_empty())
            .map_err(refusal)?;
    }
    let started =
        begin(&server, record, Order { origin, prompt: request.prompt, wish, past }).await?;
    server.update_memory(|memory| {
        let recent = recent.to_string_lossy();
        memory.recent_dirs.retain(|other| *other != recent);
        memory.recent_dirs.insert(0, recent.into());
        memory.recent_dirs.truncate(MAX_RECENT_DIRS);
    });
    Ok(started)
}

pub async fn open_editor(
    server: Arc<Server>,
    request: api::EditorRequest,
) -> Result<api::Started, Status> {
    let origin = server.origin(request.caller);
    let mut record = Record { transient: true, ..new_record(&origin, &request.dir, request.size)? };
    let file: PathBuf =
        match request.subject.ok_or(Status::invalid_argument("give a path or a text to edit"))? {
            Subject::Path(path) => {
                files::open_beneath(&record.dir, path.as_ref())
                    .map_err(|error| refusal(anyhow::anyhow!("cannot open {path}: {error}")))?;
                record.dir.join(path)
            }
            Subject::Text(text) => {
                let dir = server.session_dir(&record.id);
                private_dir(&dir).map_err(refusal)?;
                std::fs::write(dir.join("history.txt"), text).map_err(refusal)?;
                dir.join("history.txt")
            }
        };
    // By custom the variable is a shell command, as in `code --wait`. The file stays an argument.
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| origin.env.get(name).filter(|editor| !editor.is_empty()))
        .unwrap_or("vi");
    record.args = ["sh", "-c", &format!("{editor} \"$1\""), "sh", &file.to_string_lossy()]
        .map(String::from)
        .into();
    let wish = Wish { sandbox: Some(Default::default()), ..Wish::default() };
    begin(&server, record, Order { origin, prompt: String::new(), wish, past: None }).await
}

/// A session that cannot start leaves nothing behind.
async fn begin(
    server: &Arc<Server>,
    mut record: Record,
    order: Order,
) -> Result<api::Started, Status> {
    if !record.name.is_empty() {
        names::check(server, &record.name)?;
    }
    let preparing = server.clone();
    let (plan, record, restored) = blocking(move || {
        let mut restored = None;
        let plan = prepare(&preparing, &mut record, order, &mut restored);
        Ok((plan, record, restored))
    })
    .await?;
    let outcome = match plan {
        Ok(plan) => start(server, record.clone(), plan).await,
        Err(error) => Err(refusal(error)),
    };
    if outcome.is_err() {
        let server = server.clone();
        blocking(move || {
            if let Some(restored) = restored
                && let Err(error) =
                    restored.undo(&server.git(&record.project().checkout, &record.env))
            {
                server.problem(format!("{error:#}"));
            }
            _ = std::fs::remove_dir_all(server.session_dir(&record.id));
            Ok(workplace::vacate(&server, &Record { sandbox: None, ..record }).ok())
        })
        .await?;
    }
    server.writer.flush().await;
    outcome
}

/// A headless session has no plan, since it starts nothing before its first turn.
fn prepare(
    server: &Arc<Server>,
    record: &mut Record,
    Order { origin, prompt, wish, past }: Order,
    restored: &mut Option<Restored>,
) -> anyhow::Result<Option<Plan>> {
    workplace::settle(server, record, wish, &origin.env)?;
    if record.headless.is_some() {
        launch::require_installed(
            server,
            record,
            server.catalog().require(&record.agent)?,
            &origin.env,
        )?;
        return private_dir(&server.session_dir(&record.id)).map(|()| None);
    }
    let opening = match past {
        Some(past) => past.open(server, record, &origin, prompt, restored)?,
        None => Opening { prompt, ..Opening::default() },
    };
    let prompt = if opening.paste { FirstPrompt::Private } else { FirstPrompt::Public };
    let mut plan =
        launch::plan(server, record, &origin.env, prompt(&opening.prompt), &opening.start)?;
    plan.warnings.extend(opening.warnings);
    Ok(Some(plan))
}

async fn start(
    server: &Arc<Server>,
    mut record: Record,
    plan: Option<Plan>,
) -> Result<api::Started, Status> {
    let (launch, first_prompt, warnings) = plan
        .map(|plan| (Some(plan.launch), plan.prompt_to_send, plan.warnings))
        .unwrap_or_default();
    let (project, history) = (record.project(), server.config().scrollback);
    let _naming = server.naming.lock().await;
    if *server.phase.borrow() != Phase::Serving {
        return Err(Status::unavailable("the server is leaving"));
    }
    if record.name.is_empty() {
        record.name = names::invent(server, &record);
    }
    names::check(server, &record.name)?;
    server.check_room_under(&record.parent)?;
    let taken: Vec<u32> =
        server.sessions().iter().map(|handle| handle.info.borrow().number).collect();
    record.number = (1..).find(|number| !taken.contains(number)).unwrap_or_default();
    let handle = Session::spawn(server, record, project, history.clone(), false);
    let (listed, registry) = (handle.clone(), server.clone());
    let started = handle.ask(move |session| {
        match launch {
            Some(launch) => session.start(launch).inspect_err(|_| session.delete())?,
            None => session.rest(history),
        }
        registry.sessions.lock().insert(listed.id.clone(), listed);
        registry.transition(None, Some(&session.describe()));
        anyhow::Ok(session.describe())
    });
    let session = started.await?.map_err(refusal)?;
    server.changed.send_replace(());
    if let Some(text) = first_prompt {
        prompt::send_first(server.clone(), handle, text);
    }
    Ok(api::Started { session: Some(session), warnings })
}
