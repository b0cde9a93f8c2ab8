//! `agents ask` and `agents events`. Both carry on through a replacement of the server.

use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::json;
use tokio::io::Interest;

use super::args::Ask;
use super::output;
use super::sessions::{Link, left, prompt_text};
use crate::api::activity::Kind;
use crate::api::{self, Activity, SessionEvent};
use crate::base::clock;

pub async fn ask(mut link: Link, ask: Ask) -> Result<ExitCode> {
    let session = api::CreateRequest {
        name: ask.name,
        agent: ask.agent.unwrap_or_default(),
        dir: ask.dir.unwrap_or_default(),
        args: ask.args,
        workplace: Some(ask.place.into()),
        caller: Some(link.connection.caller.clone()),
        ..Default::default()
    };
    let request = api::AskRequest {
        session: Some(session),
        text: prompt_text(ask.text)?,
        turn_id: uuid::Uuid::new_v4().to_string(),
        timeout_ms: None,
        max_tokens: ask.max_tokens,
    };
    let deadline = ask.timeout.map(|limit| Instant::now() + limit);
    let mut activities = link
        .insist(async |client| {
            api::whole_turn(
                client,
                api::AskRequest { timeout_ms: left(deadline), ..request.clone() },
            )
            .await
            .map(tonic::Response::new)
        })
        .await?;
    let last = activities.last().cloned().context("the turn had no outcome")?;
    activities.retain(|activity| activity.kind() != Kind::Started);
    let denied: Vec<String> = activities
        .iter()
        .filter(|activity| activity.kind() == Kind::Denied)
        .map(|call| format!("{}: {}", call.tool, call.text))
        .collect();
    let succeeded = last.kind() == Kind::Completion;
    denied
        .iter()
        .for_each(|call| output::warn(&format!("denied, since nobody could approve it: {call}")));
    if ask.json {
        output::line(json!({
            "reply": succeeded.then_some(&last.text), "error": (!succeeded).then_some(&last.text), "denied": denied,
            "usage": { "input_tokens": last.input_tokens, "output_tokens": last.output_tokens }, "activity": Vec::from_iter(activities.iter().map(Activity::to_json)),
        }))?;
    } else if succeeded {
        output::line(&last.text)?;
    }
    if !succeeded {
        output::warn(&last.text);
    }
    Ok(match (succeeded, last.timed_out) {
        (true, _) => {
            if denied.is_empty() {
                0
            } else {
                3
            }
        }
        (false, timed_out) => {
            if timed_out {
                124
            } else {
                1
            }
        }
    }
    .into())
}

pub async fn events(link: Link, session: String) -> Result<ExitCode> {
    // A reader such as `head` may leave long before the next line would tell.
    let reader_gone = async {
        let output = crate::platform::watched(
            std::io::stdout().as_fd().try_clone_to_owned().ok()?,
            Interest::ERROR,
        )
        .ok()?;
        output.ready(Interest::ERROR).await.ok().map(drop)
    };
    tokio::select! {
    outcome = print_events(link, session) => outcome,
    Some(()) = reader_gone => Ok(ExitCode::SUCCESS),
    }
}

async fn print_events(mut link: Link, session: String) -> Result<ExitCode> {
    let mut server = 0;
    loop {
        let Ok(now) = link.insist(async |client| client.get_server(api::Empty {}).await).await
        else {
            return Ok(ExitCode::SUCCESS);
        };
        let opened = link
            .connection
            .client
            .watch_sessions(api::WatchRequest { session: session.clone() })
            .await;
        let mut events = match opened {
            Err(status) if api::is_link_failure(&status) => continue,
            opened => opened?.into_inner(),
        };
        if ![0, now.pid].contains(&std::mem::replace(&mut server, now.pid)) {
            output::line(
                SessionEvent {
                    kind: api::session_event::Kind::Missed.into(),
                    time: clock::now(),
                    ..Default::default()
                }
                .to_json(),
            )?;
        }
        while let Ok(Some(event)) = events.message().await {
            output::line(event.to_json())?;
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
}
