//! `agents run` and `agents runs`.

pub mod formats;

use std::process::ExitCode;

use anyhow::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};

use super::args::{Common, Run, Runs};
use super::link::{MAX_QUICK_FAILURES, RETRY_PAUSE};
use super::send::prompt_text;
use super::{exit, output};
use crate::api::{self, Connection, Target};
use crate::base::clock;
use crate::base::ids::short_id;
use crate::base::text::{one_line, shortened};

const HEADER: [&str; 6] = ["ID", "TIME", "STATE", "PERSONA", "TICKET", "RESULT"];
const MAX_RESULT_CHARS: usize = 70;

pub async fn run(target: Target, wanted: Run) -> Result<ExitCode> {
    let format = wanted.output.format(&wanted.common);
    let request = api::RunRequest {
        id: short_id(),
        ticket: wanted.ticket.unwrap_or_default(),
        base: wanted.base.unwrap_or_default(),
        fail_on: wanted.fail_on.unwrap_or_default(),
        text: wanted.text.map(prompt_text).transpose()?.unwrap_or_default(),
        timeout_ms: wanted.timeout.map(|limit| limit.as_millis() as u64),
        session: Some(api::CreateRequest {
            agent: wanted.agent.unwrap_or_default(),
            dir: wanted.common.dir.unwrap_or_default(),
            args: wanted.args,
            model: wanted.model.unwrap_or_default(),
            persona: wanted.persona,
            no_context: wanted.no_context,
            workplace: Some(wanted.sandboxing.into()),
            ..Default::default()
        }),
    };
    let mut server = Server { target: target.clone(), is_ours: false };
    let outcome = tokio::select! {
        outcome = server.run(&request) => outcome,
        error = stop_at_a_signal(&target, &request.id) => Err(error),
    };
    server.release().await;
    let run = outcome?;
    output::warn_all(&run.warnings);
    // A reader that leaves early must not turn a failure into a success.
    if let Err(error) = formats::write(&run, format) {
        bail!("the report of run {} is not whole: {error:#}", run.id);
    }
    let code = match run.has_passed() {
        true if run.denied => exit::NEEDS_PERSON,
        true => exit::SUCCESS,
        false => exit::FAILURE,
    };
    Ok(code.into())
}

pub async fn recorded(target: Target, command: Runs, common: Common) -> Result<()> {
    let (id, format) = match command {
        Runs::Ls => (String::new(), None),
        Runs::Show { id, output } => (id, Some(output.format(&common))),
    };
    let mut server = Server { target, is_ours: false };
    let Connection { mut client, caller } = server.connect().await?;
    let team = api::TeamRef { dir: common.dir.unwrap_or_default(), caller: Some(caller) };
    let query = api::RunQuery { team: Some(team), id, limit: 0 };
    let outcome = client.list_runs(query).await;
    drop(client);
    server.release().await;
    let api::RunList { runs, problems } = outcome?.into_inner();
    output::warn_all(&problems);
    match (runs.first(), format) {
        (Some(run), Some(format)) => formats::write(run, format)?,
        _ if common.json => output::json_array(runs.iter().map(api::Run::to_json))?,
        (None, _) => output::warn("no runs; `agents run --persona NAME` makes one"),
        (Some(_), None) => {
            output::table([HEADER.map(String::from)].into_iter().chain(runs.iter().map(row)))?;
        }
    }
    Ok(())
}

fn row(run: &api::Run) -> [String; HEADER.len()] {
    let result = shortened(&one_line(&run.result()), MAX_RESULT_CHARS, "…");
    [&run.id, &clock::minute(run.ended), &run.status, &run.persona, &run.ticket, &result]
        .map(String::clone)
}

/// The server of a command that leaves none behind.
struct Server {
    target: Target,
    /// This command has started it.
    is_ours: bool,
}

impl Server {
    async fn connect(&mut self) -> Result<Connection> {
        if let Some(connection) = self.target.open(false, true).await? {
            return Ok(connection);
        }
        self.is_ours = true;
        self.target.connect().await
    }

    /// Asks again whenever the server is replaced, or was just leaving.
    async fn run(&mut self, request: &api::RunRequest) -> Result<api::Run> {
        let mut failures = 0;
        loop {
            let Connection { mut client, caller } = self.connect().await?;
            let mut request = request.clone();
            request.session.get_or_insert_default().caller = Some(caller);
            match client.run_persona(request).await {
                Err(status) if api::was_declined_by_leaving_server(&status) => {}
                Err(status) if api::is_link_failure(&status) && failures < MAX_QUICK_FAILURES => {
                    failures += 1;
                }
                outcome => return Ok(outcome?.into_inner()),
            }
            drop(client);
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// Another run may have started it, and left it to whichever ends last.
    async fn release(self) {
        let release = async {
            let Some(Connection { mut client, .. }) = self.target.open(false, true).await? else {
                return anyhow::Ok(());
            };
            let is_stopping =
                match client.release_server(api::ReleaseRequest { started: self.is_ours }).await {
                    Ok(released) => released.into_inner().stopping,
                    // It may be gone before its answer arrives.
                    Err(status) => self.is_ours && api::is_link_failure(&status),
                };
            drop(client);
            if is_stopping { self.target.wait_until_stopped().await } else { Ok(()) }
        };
        if let Err(error) = release.await {
            output::warn(&format!("the server that was started for this may still run: {error:#}"));
        }
    }
}

/// The first signal stops the run's agent, so that the run ends as an error, and is recorded. Returns
/// at the second.
async fn stop_at_a_signal(target: &Target, id: &str) -> anyhow::Error {
    let waiting = async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut next = async || {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        };
        next().await;
        tokio::select! {
            () = next() => {}
            () = stop_session(target, format!("run-{id}")) => next().await,
        }
        anyhow::Ok(())
    };
    waiting.await.err().unwrap_or_else(|| anyhow::anyhow!("left before run {id} had ended"))
}

/// It may not be there yet.
async fn stop_session(target: &Target, session: String) {
    loop {
        if let Ok(Some(mut connection)) = target.open(false, false).await {
            let request = api::StopRequest { session: session.clone(), after_turn: false };
            if connection.client.stop_session(request).await.is_ok() {
                return;
            }
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}
