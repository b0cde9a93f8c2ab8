//! `agents events`. It carries on through a replacement of the server.

use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::Result;
use tokio::io::Interest;

use super::link::Link;
use super::output;
use crate::api::{self, SessionEvent};
use crate::base::clock;

pub async fn run(link: Link, session: String) -> Result<ExitCode> {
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
