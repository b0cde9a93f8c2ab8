//! `agents diff`, `merge` and `push`.
//!
//! A squash and a pull request are calls of their own, so that an older server refuses them.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};

use super::link::Link;
use super::output;
use crate::api::{self, integrate_request::Step};
use crate::base::text::printable_lines;

pub async fn diff(link: &Link, session: String, json: bool) -> Result<()> {
    let wanted = api::SessionRef { session };
    let mut parts = link.client().stream_diff(wanted.clone()).await?.into_inner();
    let mut files = Vec::new();
    loop {
        let part = parts.message().await?.context("the diff was cut short; try again")?;
        let Some(change) = part.change else { break };
        if json {
            files.push(change.to_json(&part.patch));
            continue;
        }
        print_patch(&part.patch)?;
        if change.conflict {
            output::warn(&format!("{} has a conflict", change.path));
        }
    }
    if json {
        output::json(&files.into())?;
    }
    let session = link.client().get_session(wanted).await?.into_inner();
    if session.contradicted > 0 {
        output::warn(&format!(
            "its tools contradict the claim \"{}\"; `agents judge {}` has the evidence",
            session.contradiction, session.name
        ));
    }
    Ok(())
}

/// A pipe gets the very bytes, for `git apply`. A terminal gets nothing that it would act on.
fn print_patch(patch: &[u8]) -> io::Result<()> {
    let mut out = io::stdout();
    if !out.is_terminal() {
        out.write_all(patch)?;
        return out.flush();
    }
    output::print(&printable_lines(&String::from_utf8_lossy(patch)))
}

/// `squash` holds the commit's message, which may be empty.
pub async fn merge(link: &Link, session: String, squash: Option<String>) -> Result<()> {
    match squash {
        None => integrate(link, session.clone(), Step::Merge).await?,
        Some(message) => {
            let request =
                api::SquashRequest { session: session.clone(), message, caller: link.caller() };
            output::line(link.client().squash(request).await?.into_inner().message)?;
        }
    }
    if let Some((_, api::Ticket { id, state, .. })) =
        api::held_ticket(&mut link.client(), link.caller(), &session).await
    {
        match state.as_str() {
            "review" => output::warn(&format!("`agents ticket accept {id}` makes its ticket done")),
            "in_progress" => output::warn(&format!(
                "its ticket is still in progress; `agents ticket complete {id}` hands it in"
            )),
            _ => {}
        }
    }
    Ok(())
}

pub async fn push(link: &Link, session: String, with_request: bool) -> Result<()> {
    if !with_request {
        return integrate(link, session, Step::Push).await;
    }
    let request = api::BranchRequest { session, caller: link.caller() };
    Ok(output::line(link.client().open_pull_request(request).await?.into_inner().message)?)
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
