//! `agents wait`, on one session or several.

use anyhow::{Result, anyhow};
use tokio::task::{JoinSet, LocalSet};
use tonic::{Code, Status};

use super::args::Wait;
use super::link::{Deadline, Link};
use super::output;
use crate::api;

/// The sessions that are waited for. Each task ends with its session's name.
type Waits = JoinSet<(String, Result<api::Session>)>;

pub async fn run(link: &mut Link, wait: Wait) -> Result<()> {
    let deadline = Deadline::after(wait.timeout);
    let condition = api::WaitRequest {
        states: wait.state.into_iter().map(i32::from).collect(),
        text: wait.text.map(|pattern| pattern.to_string()).unwrap_or_default(),
        ..Default::default()
    };
    if let ([name], false) = (&wait.names[..], wait.any) {
        link.wait_for(api::WaitRequest { session: name.clone(), ..condition }, deadline).await?;
        return Ok(());
    }

    let tasks = LocalSet::new();
    let mut waits = Waits::new();
    for session in find_all(link, &wait.names).await? {
        let request = api::WaitRequest { session: session.id, ..condition.clone() };
        let mut link = link.clone();
        let waiting = async move { (session.name, link.wait_for(request, deadline).await) };
        waits.spawn_local_on(waiting, &tasks);
    }
    if wait.any { tasks.run_until(any(waits)).await } else { tasks.run_until(all(waits)).await }
}

/// A wrong name is an error even if another session is ready.
async fn find_all(link: &mut Link, names: &[String]) -> Result<Vec<api::Session>> {
    let mut sessions: Vec<api::Session> = Vec::new();
    for name in names {
        let request = || api::SessionRef::from(name.as_str());
        let session = link.insist(async |client| client.get_session(request()).await).await?;
        if sessions.iter().all(|other| other.id != session.id) {
            sessions.push(session);
        }
    }
    Ok(sessions)
}

/// Fails as soon as one of them cannot get there any more.
async fn all(mut waits: Waits) -> Result<()> {
    let mut late = Vec::new();
    while let Some(ended) = waits.join_next().await {
        match ended? {
            (_, Ok(_)) => {}
            (name, Err(error)) if code_of(&error) == Some(Code::DeadlineExceeded) => {
                late.push(name);
            }
            (_, Err(error)) => return Err(error),
        }
    }
    if late.is_empty() { Ok(()) } else { Err(timed_out(late)) }
}

/// Prints the name of the first. One that ends or is removed leaves the others to wait for.
async fn any(mut waits: Waits) -> Result<()> {
    let mut late = Vec::new();
    while let Some(ended) = waits.join_next().await {
        let (name, error) = match ended? {
            (_, Ok(session)) => return Ok(output::line(session.name)?),
            (name, Err(error)) => (name, error),
        };
        match error.downcast_ref::<Status>() {
            Some(status) if status.code() == Code::DeadlineExceeded => late.push(name),
            Some(status) if matches!(status.code(), Code::FailedPrecondition | Code::NotFound) => {
                output::warn(status.message());
            }
            _ => return Err(error),
        }
    }
    Err(if late.is_empty() { anyhow!("no session is left to wait for") } else { timed_out(late) })
}

fn code_of(error: &anyhow::Error) -> Option<Code> {
    error.downcast_ref::<Status>().map(Status::code)
}

fn timed_out(mut names: Vec<String>) -> anyhow::Error {
    names.sort();
    Status::deadline_exceeded(format!("timed out waiting for `{}`", names.join("`, `"))).into()
}
