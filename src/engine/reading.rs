//! Reading a session's rows, and waiting for something to hold.

use std::sync::Arc;

use regex::RegexBuilder;
use tokio::sync::mpsc;
use tonic::Status;

use super::Server;
use super::session::Session;
use crate::api::{self, State};
use crate::terminal::{Row, text};

const PAGE_ROWS: usize = 500;
/// Of what has scrolled off between two looks, this many rows are searched.
const SEARCHED_ROWS: usize = 20_000;

pub async fn rows(
    server: &Server,
    request: api::ReadRequest,
) -> Result<mpsc::Receiver<Result<api::RowPage, Status>>, Status> {
    let handle = server.find(&request.session)?;
    let (frame, history) =
        handle.ask(|session| (session.frame(), session.terminal().scrollback().clone())).await?;
    let (pages, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let screen: Vec<api::Row> = frame
            .rows
            .iter()
            .filter(|_| request.before.is_none())
            .map(|row| api::Row::from(&**row))
            .collect();
        let end = request.before.unwrap_or(if request.history { u64::MAX } else { 0 });
        let mut rows = screen
            .into_iter()
            .rev()
            .chain(history.rows_before(end).rev().map(|row| api::Row::from(&row)))
            .peekable();
        while rows.peek().is_some() {
            let mut rows: Vec<api::Row> = rows.by_ref().take(PAGE_ROWS).collect();
            rows.reverse();
            if pages.send(Ok(api::RowPage { rows })).await.is_err() {
                break;
            }
        }
    });
    Ok(receiver)
}

/// The screen's text, after that of the rows that have scrolled off since `since`, and the position to go on from.
fn recent_text(session: &mut Session, since: Option<u64>) -> (String, u64) {
    let frame = session.frame();
    let new = frame.scrollback_end.saturating_sub(since.unwrap_or(u64::MAX)) as usize;
    let mut scrolled: Vec<Row> = session
        .terminal()
        .scrollback()
        .rows_before(u64::MAX)
        .rev()
        .take(new.min(SEARCHED_ROWS))
        .collect();
    scrolled.reverse();
    (
        text::lines(scrolled.iter().chain(frame.rows.iter().map(|row| &**row)), true, false),
        frame.scrollback_end,
    )
}

pub async fn wait(server: Arc<Server>, request: api::WaitRequest) -> Result<api::Session, Status> {
    let handle = server.find(&request.session)?;
    let pattern = RegexBuilder::new(&request.text)
        .multi_line(true)
        .build()
        .map_err(|error| Status::invalid_argument(error.to_string()))?;
    let mut states: Vec<State> = request.states().collect();
    if states.is_empty() && request.text.is_empty() && request.turn.is_none() {
        states = vec![State::Exited, State::Stopped];
    }
    let (mut observed, mut since, wants_text) =
        (handle.observed.clone(), None, !request.text.is_empty());
    server
        .bounded(request.timeout_ms, async {
            if request.after_prompts {
                // A first prompt may be waiting behind a dialog.
                let mut info = handle.info.clone();
                tokio::select! {
                _ = handle.prompts.lock() => {}
                () = async { _ = info.wait_for(|session| session.state() == State::Blocked).await } => {}
                }
            }
            loop {
                observed.mark_unchanged();
                let (session, shown) = handle
                    .ask(move |session| (session.describe(), wants_text.then(|| recent_text(session, since))))
                    .await?;
                since = shown.as_ref().map(|(_, end)| *end);
                if (states.is_empty() || states.contains(&session.state()))
                    && shown.is_none_or(|(text, _)| pattern.is_match(&text))
                    && request.turn.is_none_or(|turn| session.turns >= turn || session.state() == State::Blocked)
                {
                    return Ok(session);
                }
                if session.state().has_ended() {
                    return Err(Status::failed_precondition(format!(
                        "`{}` ended first: {}",
                        session.name,
                        session.state_label()
                    )));
                }
                observed.changed().await.map_err(|_| handle.gone())?;
            }
        })
        .await
}
