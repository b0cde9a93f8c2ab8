//! One turn: starting its process, following its output, and keeping its outcome.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use prost::Message;
use serde::{Deserialize, Serialize};
use tonic::Status;

use super::Activities;
use super::activity::Log;
use crate::agent::headless::{Event, Format, TurnCommand, TurnRequest};
use crate::api::{self, activity::Kind};
use crate::base::clock;
use crate::base::files;
use crate::base::files::{private_dir, private_file};
use crate::base::text::printable;
use crate::engine::launch::{self, Origin};
use crate::engine::session::Handle;
use crate::engine::store::record::Record;
use crate::engine::{Phase, Server, blocking, capture, lifecycle, refusal, store, workplace};
use crate::keeper::protocol::{Io, Program};
use crate::platform;

const KEPT_OUTCOMES: usize = 100;
/// Of the turns that are replayed to an agent with no resume.
const REPLAY_BYTES: usize = 100_000;
const MAX_OUTPUT: u64 = 64 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Headless {
    pub turn: Option<Turn>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    id: String,
    deadline: Option<i64>,
    budget: Option<u64>,
    /// The conversation that it is to be in, if that is known.
    conversation: String,
    /// How many of its activities the pane shows.
    pub shown: usize,
}

impl Turn {
    pub fn new(id: String, deadline: Option<i64>, budget: Option<u64>) -> Turn {
        Turn { id, deadline, budget, ..Turn::default() }
    }
}

/// Prompts and replies, for an agent that has no resume.
#[derive(Default, Serialize, Deserialize)]
struct Exchanges {
    exchanges: Vec<(String, String)>,
}

pub fn turn_key(id: &str) -> String {
    format!("turn/{id}")
}

fn folder(server: &Server, session: &str) -> PathBuf {
    server.session_dir(session).join("turns")
}

fn outcome_file(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!("{id}.outcome"))
}

fn exchanges(folder: &Path) -> Result<Vec<(String, String)>> {
    match store::read::<Exchanges>(&folder.join("exchanges.json")) {
        Ok(stored) => Ok(stored.exchanges),
        Err(store::Unusable::Missing) => Ok(Vec::new()),
        Err(cause) => {
            bail!("the conversation is lost ({cause:?}); `agents restart --fresh` begins a new one")
        }
    }
}

/// The program for a turn, with its input ready in the turn's folder.
fn prepare(
    server: &Arc<Server>,
    record: &mut Record,
    turn: &mut Turn,
    text: &str,
    origin: &Origin,
) -> Result<Program> {
    let (catalog, folder) = (server.reload_catalog(), folder(server, &record.id));
    let agent = catalog.require(&record.agent)?;
    let spec = agent
        .headless
        .as_ref()
        .with_context(|| format!("{} has no headless mode", record.agent))?;
    let id = if spec.resumes() && record.conversation.used {
        record.conversation.id.clone()
    } else {
        String::new()
    };
    let is_stored = id.is_empty() || capture::is_in_tool(server, record, &id).unwrap_or(true);
    ensure!(
        is_stored,
        "{} no longer has the conversation {id}; `agents restart {} --fresh` begins a new one",
        record.agent,
        record.name
    );

    let mut env = record.env.clone();
    // A key may have been set, or changed, since the conversation began.
    origin.env.without_credentials().1.iter().for_each(|name| _ = env.copy_from(&origin.env, name));
    let mut env = env.for_session(&record.id, &record.dir);
    let mut inner = record
        .sandbox
        .as_ref()
        .map(|sandbox| workplace::inner_env(server, record, sandbox, agent, &env));
    let sandboxed = record.sandbox.is_some();
    let TurnCommand { mut argv, conversation: id } = agent.turn_command(
        TurnRequest { spec, args: &record.args, conversation: &id, sandboxed },
        inner.as_mut().unwrap_or(&mut env),
    );
    if let Some(program) = argv.first_mut().filter(|program| *program == crate::agent::OWN_PROGRAM)
    {
        *program = crate::sandbox::warden::install(&server.paths.state)?.to_string_lossy().into();
    }
    private_dir(&crate::sandbox::channel(&server.session_dir(&record.id)))?;
    let argv = launch::complete(server, record, agent, argv, inner, false, &mut env)?;
    turn.conversation = id;

    let earlier = if spec.resumes() { Vec::new() } else { exchanges(&folder)? };
    let said = earlier
        .iter()
        .flat_map(|(prompt, reply)| [("user", prompt.as_str()), ("assistant", reply)])
        .chain([("user", text)]);
    let input = match spec.format {
        Format::Events => serde_json::Value::from_iter(
            said.map(|(role, content)| serde_json::json!({ "role": role, "content": content })),
        )
        .to_string(),
        _ if earlier.is_empty() => text.into(),
        _ => said
            .map(|(role, content)| {
                format!("{}: {content}\n\n", if role == "user" { "User" } else { "Assistant" })
            })
            .collect(),
    };
    private_dir(&folder)?;
    [("input", &*input), ("prompt", text), ("output", ""), ("errors", "")]
        .into_iter()
        .try_for_each(|(name, content)| {
            private_file(&folder.join(name), true)?.write_all(content.as_bytes())
        })?;
    Ok(Program {
        argv: argv.into_iter().map(String::into_bytes).collect(),
        env: env.to_bytes(),
        dir: record.dir.clone(),
        umask: record.umask,
        file_limit: record.file_limit,
        io: Io::Files,
    })
}

/// The caller has the session's place in the queue.
pub async fn run(
    server: &Arc<Server>,
    handle: &Handle,
    mut turn: Turn,
    text: String,
    origin: Origin,
    activities: &Activities,
) -> Result<(), Status> {
    if let Ok(stored) = fs::read(outcome_file(&folder(server, &handle.id), &turn.id)) {
        api::ActivityList::decode(&stored[..])
            .map_err(refusal)?
            .activities
            .into_iter()
            .for_each(|activity| _ = activities.send(Ok(activity)));
        return Ok(());
    }
    let starting = handle.lifecycle.lock().await;
    let (mut record, preparing, prompt) = (handle.record().await?, server.clone(), text.clone());
    if record.headless.is_none() && record.ending.is_none() {
        return Err(Status::failed_precondition(format!(
            "`{}` is open in its own interface; use `agents send`, or stop it first",
            record.name
        )));
    }
    let (program, turn) = blocking(move || {
        Ok((prepare(&preparing, &mut record, &mut turn, &prompt, &origin).map_err(refusal)?, turn))
    })
    .await?;
    if *server.phase.borrow() != Phase::Serving {
        return Err(Status::unavailable("the server is leaving"));
    }
    let (noted, folder) = (turn.clone(), folder(server, &handle.id));
    let number = handle.ask(move |session| session.begin_turn(noted, &text)).await?;
    let spawned = (|| {
        let (input, append) = (File::open(folder.join("input"))?, |name: &str| {
            File::options().append(true).open(folder.join(name))
        });
        server.keeper.spawn(
            &turn_key(&handle.id),
            program,
            &[input.as_fd(), append("output")?.as_fd(), append("errors")?.as_fd()],
        )
    })();
    _ = activities.send(Ok(api::Activity {
        kind: Kind::Started.into(),
        turn: number,
        ..Default::default()
    }));
    drop(starting);
    server
        .bounded(
            None,
            follow(
                server,
                handle,
                turn,
                spawned.err().map(|error| format!("{error:#}")),
                Some(activities),
            ),
        )
        .await
}

/// Goes on following the turn that an earlier server began, before any other can start.
pub fn resume(server: &Arc<Server>, handle: &Handle, turn: Turn) {
    let (server, handle, place) =
        (server.clone(), handle.clone(), handle.prompts.clone().try_lock_owned());
    tokio::spawn(async move {
        let _place = place;
        let failure = server
            .keeper
            .get(&turn_key(&handle.id))
            .is_none()
            .then(|| "the turn was cut off before it ended, as by a reboot".into());
        server.bounded(None, follow(&server, &handle, turn, failure, None)).await
    });
}

async fn follow(
    server: &Arc<Server>,
    handle: &Handle,
    turn: Turn,
    failure: Option<String>,
    activities: Option<&Activities>,
) -> Result<(), Status> {
    let (folder, key, record) =
        (folder(server, &handle.id), turn_key(&handle.id), handle.record().await?);
    let format = server
        .catalog()
        .get(&record.agent)
        .and_then(|agent| Some(agent.headless.as_ref()?.format))
        .unwrap_or_default();
    let pid = server
        .keeper
        .get(&key)
        .and_then(|held| held.entry.pid.filter(|_| held.entry.exit.is_none()));
    let exit = server.keeper.get(&key).and_then(|held| {
        platform::watched(held.fds.first()?.try_clone().ok()?, tokio::io::Interest::READABLE).ok()
    });
    let mut watch = server.files.watch();
    watch.set([folder.clone()].into());
    let (mut output, mut line) = (
        BufReader::new(File::open(folder.join("output")).map_err(refusal)?.take(MAX_OUTPUT)),
        Vec::new(),
    );
    let (mut log, mut told, mut ended) =
        (Log::new(turn.conversation.clone(), record.conversation.used, failure), 0, exit.is_none());
    let mut tell = |log: &Log| {
        let news = log.activities[told..].to_vec();
        activities.iter().for_each(|activities| {
            news.iter().for_each(|activity| _ = activities.send(Ok(activity.clone())))
        });
        let first = std::mem::replace(&mut told, log.activities.len());
        handle.tell(move |session| session.show_activities(first, &news, pid));
    };
    loop {
        while (ended || !format.is_whole())
            && output.read_until(b'\n', &mut line).is_ok_and(|len| len > 0)
        {
            if line.ends_with(b"\n") && !format.is_whole() {
                format
                    .read(&String::from_utf8_lossy(&std::mem::take(&mut line)))
                    .into_iter()
                    .for_each(|event| log.add(event));
            }
        }
        if ended {
            format
                .read(&String::from_utf8_lossy(&line))
                .into_iter()
                .for_each(|event| log.add(event));
            break;
        }
        tell(&log);
        let left = turn.deadline.map_or(Duration::MAX, |deadline| {
            Duration::from_millis((deadline - clock::now()).max(0) as u64)
        });
        if !log.is_over(turn.budget) {
            tokio::select! {
                biased;
                _ = async { exit.as_ref()?.readable().await.ok().map(drop) } => ended = true,
                () = tokio::time::sleep(left) => log.time_out(),
                () = watch.changed() => {}
            }
        }
        if !ended && log.is_over(turn.budget) {
            ended = lifecycle::end_tree_of(server, record.clone(), pid).await.map(|()| true)?;
        }
    }

    // Some CLIs count a turn's tokens only in their transcript.
    let (mut counted, counting) = (record.clone(), server.clone());
    counted.conversation.switch_to(&log.conversation);
    let meta = blocking(move || Ok(capture::own(&counting, &counted).ok().flatten())).await?;
    if log.tokens() == 0 {
        let (before, now) = (record.conversation.total, log.total);
        let (input_tokens, output_tokens) = meta
            .map_or((now.0.saturating_sub(before.0), now.1.saturating_sub(before.1)), |meta| {
                meta.last_turn
            });
        log.add(Event::Usage(crate::conversation::Usage {
            input_tokens,
            output_tokens,
            ..Default::default()
        }));
    }
    let errors = files::read_beneath(&folder, "errors").unwrap_or_default().0;
    log.finish(server.keeper.exit_of(&key), &errors, turn.budget);
    if let Err(error) = keep(server, &record, &folder, &turn.id, &log) {
        server.problem(format!(
            "the outcome of a turn of `{}` was not stored: {}",
            record.name,
            printable(&format!("{error:#}"), 300)
        ));
    }
    let (conversation, total, last) =
        (log.conversation_to_keep(), log.total, log.activities.len() - 1);
    let outcome = log.activities.pop();
    tell(&log);
    let shown = outcome.clone();
    handle
        .ask(move |session| {
            session.show_activities(last, shown.as_slice(), None);
            session.end_turn(conversation, total);
        })
        .await?;
    server.keeper.release(&key);
    server.writer.flush().await;
    activities.zip(outcome).map(|(activities, outcome)| activities.send(Ok(outcome)));
    Ok(())
}

fn keep(server: &Server, record: &Record, folder: &Path, id: &str, log: &Log) -> Result<()> {
    let is_repeat = outcome_file(folder, id).exists();
    let replays = server
        .catalog()
        .get(&record.agent)
        .and_then(|agent| agent.headless.as_ref())
        .is_some_and(|spec| !spec.resumes());
    if let Some(reply) = log.reply().filter(|_| replays && !is_repeat) {
        let mut exchanges = exchanges(folder)?;
        exchanges.push((fs::read_to_string(folder.join("prompt"))?, reply.into()));
        while exchanges.len() > 1
            && exchanges.iter().map(|(prompt, reply)| prompt.len() + reply.len()).sum::<usize>()
                > REPLAY_BYTES
        {
            exchanges.remove(0);
        }
        store::replace(&folder.join("exchanges.json"), &store::to_json(&Exchanges { exchanges }))?;
    }
    fs::write(
        folder.join("new"),
        api::ActivityList { activities: log.activities.clone() }.encode_to_vec(),
    )?;
    fs::rename(folder.join("new"), outcome_file(folder, id))?;
    let mut outcomes: Vec<PathBuf> = fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|kind| kind == "outcome"))
        .collect();
    outcomes.sort_by_cached_key(|path| path.metadata().and_then(|file| file.modified()).ok());
    Ok(outcomes.iter().rev().skip(KEPT_OUTCOMES).try_for_each(fs::remove_file)?)
}
