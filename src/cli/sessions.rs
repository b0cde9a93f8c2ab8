//! The commands that act on sessions. The longer ones have files of their own.

use std::process::ExitCode;

use anyhow::Result;
use tonic::Response;

use super::args::{Read, SessionCommand, Wait};
use super::link::{Deadline, Link};
use super::{ask, events, exit, list, output, send};
use crate::api::integrate_request::Step;
use crate::api::{self, Target};
use crate::terminal::input::{Input, Key};
use crate::terminal::text;

pub async fn run(target: Target, command: SessionCommand) -> Result<ExitCode> {
    let mut link = Link::open(target).await?;
    match command {
        SessionCommand::New(new) => {
            let started = link.client().create_session(new.request(link.caller())).await?;
            announce(started.into_inner())?;
        }
        SessionCommand::Ls { json } => list::run(&mut link, json).await?,
        SessionCommand::Send(prompt) => return send::run(&mut link, prompt).await,
        SessionCommand::Keys { name, keys } => press(&link, name, keys).await?,
        SessionCommand::Read(options) => read(&mut link, options).await?,
        SessionCommand::Wait(condition) => wait(&mut link, condition).await?,
        SessionCommand::Explain { name } => explain(&link, name).await?,
        SessionCommand::Stop { names } => {
            return Ok(for_each_name(names, async |name| stop(&link, name).await).await);
        }
        SessionCommand::Restart { names, fresh } => {
            return Ok(for_each_name(names, async |name| restart(&link, name, fresh).await).await);
        }
        SessionCommand::Rm { names, force, discard } => {
            let remove = async |session| {
                link.client()
                    .remove_session(api::RemoveRequest { session, force, discard })
                    .await?;
                Ok(())
            };
            return Ok(for_each_name(names, remove).await);
        }
        SessionCommand::Allow { name, host } => {
            let outcome =
                link.client().allow_host(api::AllowRequest { session: name, host }).await?;
            output::line(outcome.into_inner().message)?;
        }
        SessionCommand::Merge { name } => integrate(&link, name, Step::Merge).await?,
        SessionCommand::Push { name } => integrate(&link, name, Step::Push).await?,
        SessionCommand::Rename { old, new } => {
            link.client().rename_session(api::RenameRequest { session: old, name: new }).await?;
        }
        SessionCommand::Ask(question) => return ask::run(&mut link, question).await,
        SessionCommand::Events(wanted) => return events::run(link, wanted).await,
    }
    Ok(exit::SUCCESS.into())
}

/// Prints the name of a session that has just started.
pub fn announce(started: api::Started) -> std::io::Result<()> {
    output::warn_all(&started.warnings);
    output::line(started.session.unwrap_or_default().name)
}

/// One name that fails does not keep the others from their turn.
async fn for_each_name(names: Vec<String>, act: impl AsyncFn(String) -> Result<()>) -> ExitCode {
    let mut code = exit::SUCCESS.into();
    for name in names {
        if let Err(error) = act(name).await {
            code = exit::report(&error);
        }
    }
    code
}

async fn press(link: &Link, session: String, keys: Vec<Key>) -> Result<()> {
    let inputs = keys.into_iter().map(|key| Input::Key(key).into()).collect();
    link.client().send_input(api::InputRequest { session, inputs }).await?;
    Ok(())
}

async fn read(link: &mut Link, read: Read) -> Result<()> {
    let request = api::ReadRequest { session: read.name, history: read.history, before: None };
    let rows = link
        .insist(async |client| api::read_rows(client, request.clone()).await.map(Response::new))
        .await?;
    Ok(output::print(&text::lines(&rows, read.join, read.ansi))?)
}

async fn wait(link: &mut Link, wait: Wait) -> Result<()> {
    let request = api::WaitRequest {
        session: wait.name,
        states: wait.state.into_iter().map(i32::from).collect(),
        text: wait.text.map(|pattern| pattern.to_string()).unwrap_or_default(),
        ..Default::default()
    };
    link.wait_for(request, Deadline::after(wait.timeout)).await?;
    Ok(())
}

async fn explain(link: &Link, session: String) -> Result<()> {
    let explanation = link.client().explain(api::SessionRef { session }).await?.into_inner();
    let session = explanation.session.unwrap_or_default();
    let mut headline = format!("{} is {}", session.name, session.state().name());
    if !session.reason.is_empty() {
        headline += &format!(": {}", session.reason);
    }
    output::line(headline)?;
    let row = |evidence: api::Evidence| {
        let mark = if evidence.decisive { "→" } else { " " };
        [mark.into(), evidence.source, evidence.finding]
    };
    Ok(output::table(explanation.evidence.into_iter().map(row))?)
}

async fn stop(link: &Link, session: String) -> Result<()> {
    link.client().stop_session(api::StopRequest { session, after_turn: false }).await?;
    Ok(())
}

async fn restart(link: &Link, session: String, fresh: bool) -> Result<()> {
    let request = api::RestartRequest { session, caller: link.caller(), fresh, interactive: false };
    let started = link.client().restart_session(request).await?.into_inner();
    output::warn_all(&started.warnings);
    Ok(())
}

async fn integrate(link: &Link, session: String, step: Step) -> Result<()> {
    let request = api::IntegrateRequest {
        session,
        step: step.into(),
        caller: link.caller(),
        ..Default::default()
    };
    let outcome = link.client().integrate(request).await?.into_inner();
    Ok(output::line(outcome.message)?)
}
