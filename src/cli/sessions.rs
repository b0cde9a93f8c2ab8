//! The commands that act on sessions.

use std::io::Read;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tonic::{Response, Status};

use super::args::Command;
use super::output;
use crate::api::{self, Client, Connection, State, Target, integrate_request::Step};
use crate::base::clock;
use crate::base::files::abbreviate_home;
use crate::terminal::input::Input;
use crate::terminal::{Row, text};

pub struct Link {
    target: Target,
    pub connection: Connection,
}

impl Link {
    /// Makes a call that does no harm twice, and makes it again if the server is replaced meanwhile.
    pub async fn insist<T>(
        &mut self,
        call: impl AsyncFn(&mut Client) -> Result<Response<T>, Status>,
    ) -> Result<T> {
        let mut quick_failures = 0;
        loop {
            let began = Instant::now();
            match call(&mut self.connection.client).await {
                Err(status) if api::is_link_failure(&status) && quick_failures < 100 => {}
                outcome => return Ok(outcome?.into_inner()),
            }
            quick_failures =
                if began.elapsed() < Duration::from_secs(1) { quick_failures + 1 } else { 0 };
            tokio::time::sleep(Duration::from_millis(20)).await;
            self.connection =
                self.target.open(false, true).await?.context("the server has stopped")?;
        }
    }

    async fn wait(
        &mut self,
        request: api::WaitRequest,
        deadline: Option<Instant>,
    ) -> Result<api::Session> {
        self.insist(async |client| {
            client
                .wait_for(api::WaitRequest { timeout_ms: left(deadline), ..request.clone() })
                .await
        })
        .await
    }
}

pub fn left(deadline: Option<Instant>) -> Option<u64> {
    deadline.map(|deadline| {
        deadline.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000) as u64
    })
}

pub async fn run(target: Target, command: Command) -> Result<ExitCode> {
    let connection = target.connect().await?;
    let (mut client, caller) = (connection.client.clone(), Some(connection.caller.clone()));
    let mut link = Link { target, connection };
    match command {
        Command::New(new) => {
            announce(client.create_session(new.request(caller)).await?.into_inner())?
        }
        Command::Allow { name, host } => output::line(
            client
                .allow_host(api::AllowRequest { session: name, host })
                .await?
                .into_inner()
                .message,
        )?,
        Command::Merge { ref name } | Command::Push { ref name } => {
            let step =
                if matches!(command, Command::Merge { .. }) { Step::Merge } else { Step::Push };
            output::line(
                client
                    .integrate(api::IntegrateRequest {
                        session: name.clone(),
                        step: step.into(),
                        caller,
                        ..Default::default()
                    })
                    .await?
                    .into_inner()
                    .message,
            )?;
        }
        Command::Ask(ask) => return super::automation::ask(link, ask).await,
        Command::Events { name } => {
            return super::automation::events(link, name.unwrap_or_default()).await;
        }
        Command::Ls { json } => list(&mut link, json).await?,
        Command::Send { name, text, wait, timeout } => {
            return send(&mut link, name, text, wait, timeout).await;
        }
        Command::Keys { name, keys } => {
            client
                .send_input(api::InputRequest {
                    session: name,
                    inputs: keys.into_iter().map(|key| Input::Key(key).into()).collect(),
                })
                .await?;
        }
        Command::Read { name, history, join, ansi } => {
            let request = api::ReadRequest { session: name, history, before: None };
            let rows = link
                .insist(async |client| {
                    api::read_rows(client, request.clone()).await.map(Response::new)
                })
                .await?;
            output::print(&text::lines(&rows as &[Row], join, ansi))?;
        }
        Command::Wait { name, state, text, timeout } => {
            let (states, text) = (
                state.into_iter().map(Into::into).collect(),
                text.map(|text| text.to_string()).unwrap_or_default(),
            );
            link.wait(
                api::WaitRequest { session: name, states, text, ..Default::default() },
                timeout.map(|limit| Instant::now() + limit),
            )
            .await?;
        }
        Command::Explain { name } => {
            explain(client.explain(api::SessionRef { session: name }).await?.into_inner())?
        }
        Command::Stop { names } => {
            return for_each(names, async |session| {
                Ok(client
                    .clone()
                    .stop_session(api::StopRequest { session, after_turn: false })
                    .await
                    .map(drop)?)
            })
            .await;
        }
        Command::Restart { names, fresh } => {
            let restart = async |session| {
                let started = client
                    .clone()
                    .restart_session(api::RestartRequest {
                        session,
                        caller: caller.clone(),
                        fresh,
                        interactive: false,
                    })
                    .await?;
                started.get_ref().warnings.iter().for_each(|warning| output::warn(warning));
                Ok(())
            };
            return for_each(names, restart).await;
        }
        Command::Rm { names, force, discard } => {
            return for_each(names, async |session| {
                Ok(client
                    .clone()
                    .remove_session(api::RemoveRequest { session, force, discard })
                    .await
                    .map(drop)?)
            })
            .await;
        }
        Command::Rename { old, new } => {
            _ = client.rename_session(api::RenameRequest { session: old, name: new }).await?
        }
        _ => unreachable!("not about a session"),
    }
    Ok(ExitCode::SUCCESS)
}

pub fn announce(started: api::Started) -> std::io::Result<()> {
    started.warnings.iter().for_each(|warning| output::warn(warning));
    output::line(started.session.unwrap_or_default().name)
}

/// One name that fails does not keep the others from their turn.
async fn for_each(names: Vec<String>, act: impl AsyncFn(String) -> Result<()>) -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    for name in names {
        if let Err(error) = act(name).await {
            code = super::report(&error);
        }
    }
    Ok(code)
}

async fn list(link: &mut Link, json: bool) -> Result<()> {
    let sessions = link
        .insist(async |client| client.list_sessions(api::ListRequest::default()).await)
        .await?
        .sessions;
    let server = link.insist(async |client| client.get_server(api::Empty {}).await).await?;
    server
        .problems
        .iter()
        .chain(&server.upgrade_notice())
        .for_each(|problem| output::warn(problem));
    if json {
        return Ok(output::line(serde_json::to_string_pretty(
            &sessions.iter().map(api::Session::to_json).collect::<Vec<_>>(),
        )?)?);
    }
    if sessions.is_empty() {
        output::warn("no sessions; `agents` or `agents new` starts one");
        return Ok(());
    }
    let home = link.connection.caller.var("HOME").unwrap_or_default();
    let row = |session: &api::Session| {
        [
            session.name.clone(),
            session.shown_agent().into(),
            if session.state().has_ended() {
                session.state_label()
            } else {
                session.state().name().into()
            },
            api::age(session.state_since, clock::now()).0,
            session.sandbox().unwrap_or("host").into(),
            session.branch.clone(),
            abbreviate_home(&session.dir, home.as_ref()),
            crate::base::text::printable(session.summary(), 60),
        ]
    };
    let header =
        ["NAME", "AGENT", "STATE", "FOR", "WHERE", "BRANCH", "FOLDER", "ABOUT"].map(String::from);
    Ok(output::table([header].into_iter().chain(sessions.iter().map(row)))?)
}

async fn send(
    link: &mut Link,
    session: String,
    text: String,
    wait: bool,
    timeout: Option<Duration>,
) -> Result<ExitCode> {
    let text = prompt_text(text)?;
    let deadline = timeout.map(|limit| Instant::now() + limit);
    let delivery = loop {
        let request = api::PromptRequest {
            session: session.clone(),
            text: text.clone(),
            timeout_ms: left(deadline),
            needs_turn: wait,
            caller: Some(link.connection.caller.clone()),
        };
        match link.connection.client.send_prompt(request).await {
            // The server itself says that it has not begun, so the next one can be asked.
            Err(status)
                if status.code() == tonic::Code::Unavailable
                    && std::error::Error::source(&status).is_none() =>
            {
                link.insist(async |client| client.get_server(api::Empty {}).await).await?;
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            Err(status) if api::is_link_failure(&status) => {
                anyhow::bail!(
                    "the server went away, so the prompt may not have arrived; look with `agents read`"
                )
            }
            outcome => break outcome?.into_inner(),
        }
    };
    if wait && delivery.turn.is_some() {
        let session = link
            .wait(api::WaitRequest { session, turn: delivery.turn, ..Default::default() }, deadline)
            .await?;
        if session.state() == State::Blocked && Some(session.turns) < delivery.turn {
            output::warn(&format!("`{}` needs you: {}", session.name, session.reason));
            return Ok(3.into());
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn explain(explanation: api::Explanation) -> Result<()> {
    let session = explanation.session.unwrap_or_default();
    let reason =
        if session.reason.is_empty() { String::new() } else { format!(": {}", session.reason) };
    output::line(format_args!("{} is {}{reason}", session.name, session.state().name()))?;
    let row = |evidence: api::Evidence| {
        [if evidence.decisive { "→" } else { " " }.into(), evidence.source, evidence.finding]
    };
    Ok(output::table(explanation.evidence.into_iter().map(row))?)
}

pub fn prompt_text(mut text: String) -> Result<String> {
    if text == "-" {
        text.clear();
        // The server states the limit and refuses the excess.
        std::io::stdin()
            .take(8 << 20)
            .read_to_string(&mut text)
            .context("cannot read the prompt from standard input")?;
    }
    Ok(text)
}
