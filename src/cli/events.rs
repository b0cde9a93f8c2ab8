//! `agents events`. It carries on through a replacement of the server.

use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::io::Interest;

use super::args::Events;
use super::link::Link;
use super::output;
use crate::api::session_event::Kind;
use crate::api::{self, SessionEvent, WatchRequest};
use crate::base::clock;
use crate::platform;

/// A server that is leaving ends each new stream at once.
const REOPEN_AFTER: Duration = Duration::from_millis(50);

pub async fn run(link: Link, wanted: Events) -> Result<ExitCode> {
    let request = WatchRequest {
        session: wanted.name.unwrap_or_default(),
        all: wanted.all,
        after: wanted.after,
    };
    tokio::select! {
        outcome = print_events(link, request) => outcome?,
        Some(()) = reader_gone() => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// A reader such as `head` may leave long before the next line would tell.
async fn reader_gone() -> Option<()> {
    let output = std::io::stdout().as_fd().try_clone_to_owned().ok()?;
    let output = platform::watched(output, Interest::ERROR).ok()?;
    output.ready(Interest::ERROR).await.ok().map(drop)
}

/// Returns when the server has stopped for good.
async fn print_events(mut link: Link, mut request: WatchRequest) -> Result<()> {
    let mut last_server = None;
    loop {
        let Ok(server) = link.insist(async |client| client.get_server(api::Empty {}).await).await
        else {
            return Ok(());
        };
        ensure!(
            server.has_later_fields || (!request.all && request.after.is_none()),
            "the server is too old to have an event log; `agents server upgrade` replaces it"
        );
        let mut events = match link.connection.client.watch_sessions(request.clone()).await {
            Err(status) if api::is_link_failure(&status) => continue,
            opened => opened?.into_inner(),
        };
        let was_replaced = last_server.is_some_and(|pid| pid != server.pid);
        last_server = Some(server.pid);
        if was_replaced && request.after.is_none() {
            let kind = Kind::Missed.into();
            output::line(
                SessionEvent { kind, time: clock::now(), ..Default::default() }.to_json(),
            )?;
        }
        while let Ok(Some(event)) = events.message().await {
            output::line(event.to_json())?;
            if request.after.is_some() && event.number > 0 {
                request.after = Some(event.number);
            }
        }
        tokio::time::sleep(REOPEN_AFTER).await;
    }
}
