//! The commands that act on sessions. The longer ones have files of their own.

use std::process::ExitCode;

use anyhow::Result;
use tonic::Response;

use super::args::{Read, SessionCommand};
use super::link::Link;
use super::{answer, ask, events, exit, last_answer, list, output, queue, review, send, wait};
use crate::api::{self, Target};
use crate::terminal::input::{Input, Key};
use crate::terminal::text;

pub async fn run(target: Target, command: SessionCommand) -> Result<ExitCode> {
    let mut link = Link::open(target).await?;
    match command {
        SessionCommand::New(new) => {
            let json = new.json;
            let request = new.request(link.caller());
            announce(api::create_session(&mut link.client(), request).await?, json)?;
        }
        SessionCommand::Ls { state, all: true, json } => {
            list::run_for_all(&mut link, &state, json).await?;
        }
        SessionCommand::Ls { state, json, .. } => list::run(&mut link, &state, json).await?,
        SessionCommand::Send(prompt) if prompt.queue => queue::add(&mut link, prompt).await?,
        SessionCommand::Queue(options) => queue::run(&mut link, options).await?,
        SessionCommand::Send(prompt) => return send::run(&mut link, prompt).await,
        SessionCommand::Answer(args) => answer::run(&mut link, args).await?,
        SessionCommand::Keys { name, keys } => press(&link, name, keys).await?,
        SessionCommand::Read(options) => read(&mut link, options).await?,
        SessionCommand::Wait(condition) => wait::run(&mut link, condition).await?,
        SessionCommand::Explain { name, json } => explain(&link, name, json).await?,
        SessionCommand::Stop { names } => {
            return Ok(for_each_name(names, async |name| stop(&link, name).await).await);
        }
        SessionCommand::Sleep { names } => {
            return Ok(for_each_name(names, async |name| sleep(&link, name).await).await);
        }
        SessionCommand::Restart { names, fresh } => {
            return Ok(for_each_name(names, async |name| restart(&link, name, fresh).await).await);
        }
        SessionCommand::Rm { names, force, discard, release } => {
            let remove = async |session| {
                remove(&link, api::RemoveRequest { session, force, discard }, release).await
            };
            return Ok(for_each_name(names, remove).await);
        }
        SessionCommand::Allow { name, host } => {
            let outcome =
                link.client().allow_host(api::AllowRequest { session: name, host }).await?;
            output::line(outcome.into_inner().message)?;
        }
        SessionCommand::Diff { name, json } => review::diff(&link, name, json).await?,
        SessionCommand::Merge { name, squash, message } => {
            review::merge(&link, name, squash.then(|| message.unwrap_or_default())).await?;
        }
        SessionCommand::Push { name, pr } => review::push(&link, name, pr).await?,
        SessionCommand::Rename { old, new } => {
            link.client().rename_session(api::RenameRequest { session: old, name: new }).await?;
        }
        SessionCommand::Ask(question) => return ask::run(&mut link, question).await,
        SessionCommand::Events(wanted) => return events::run(link, wanted).await,
    }
    Ok(exit::SUCCESS.into())
}

/// Prints a session that has just started: its name, or all of it as JSON.
pub fn announce(started: api::Started, json: bool) -> std::io::Result<()> {
    output::warn_all(&started.warnings);
    let session = started.session.unwrap_or_default();
    if json { output::json(&session.to_json()) } else { output::line(session.name) }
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
    if read.last {
        return last_answer::print(link, read.name, None).await;
    }
    let request = api::ReadRequest { session: read.name, history: read.history, before: None };
    let rows = link
        .insist(async |client| api::read_rows(client, request.clone()).await.map(Response::new))
        .await?;
    Ok(output::print(&text::lines(&rows, read.join, read.ansi))?)
}

async fn explain(link: &Link, session: String, json: bool) -> Result<()> {
    let explanation = link.client().explain(api::SessionRef { session }).await?.into_inner();
    if json {
        return Ok(output::json(&explanation.to_json())?);
    }
    let session = explanation.session.unwrap_or_default();
    let mut headline = format!("{} is {}", session.name, session.state().name());
    if session.asleep {
        headline += " and asleep";
    }
    if !session.reason.is_empty() {
        headline += &format!(": {}", session.reason);
    }
    output::line(headline)?;
    if let Some(dialog) = session.dialog.filter(|dialog| !dialog.choices.is_empty()) {
        output::print(&answer::describe(&dialog))?;
    }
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

async fn sleep(link: &Link, session: String) -> Result<()> {
    let request = || api::SessionRef { session: session.clone() };
    link.clone().insist(async |client| client.sleep_session(request()).await).await?;
    Ok(())
}

async fn remove(link: &Link, request: api::RemoveRequest, releases: bool) -> Result<()> {
    output::warn_all(
        &api::remove_session(&mut link.client(), link.caller(), request, releases).await?,
    );
    Ok(())
}

async fn restart(link: &Link, session: String, fresh: bool) -> Result<()> {
    let request = api::RestartRequest { session, caller: link.caller(), fresh, interactive: false };
    let started = link.client().restart_session(request).await?.into_inner();
    output::warn_all(&started.warnings);
    Ok(())
}
