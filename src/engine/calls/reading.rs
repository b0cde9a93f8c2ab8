//! Listing sessions, reading their rows, and waiting for something to hold.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use regex::{Regex, RegexBuilder};

use super::{Call, Caller, Permit, Stream};
use crate::agent::Evidence;
use crate::engine::session::{Command, Handle};
use crate::engine::worker::on_worker;
use crate::engine::{Error, Result, SessionInfo, State};
use crate::terminal::{Row, text};

const PAGE_ROWS: usize = 500;
/// Of what has scrolled off between two looks, this many rows are searched.
const SEARCHED_ROWS: usize = 20_000;

/// What is left out matches all.
#[derive(Default)]
pub struct ListFilter {
    pub states: Vec<State>,
    pub agent: Option<String>,
    pub project: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum RowsWanted {
    Screen,
    ScreenAndScrollback,
    /// The scrollback above this position.
    ScrollbackBefore(u64),
}

/// `WaitRequest` in `assets/agents.proto` describes the fields.
pub struct WaitRequest {
    pub states: Vec<State>,
    pub pattern: Option<String>,
    pub turn: Option<u64>,
    pub after_prompts: bool,
    pub limit: Option<Duration>,
}

impl Caller {
    pub async fn get_session(&self, session: &str) -> Result<Arc<SessionInfo>> {
        let permit = self.permit(Call::GetSession)?;
        if self.engine.registry.find(session).is_err() {
            self.engine.registry.await_starts().await;
        }
        let info = permit.session(session)?.current().await?;
        self.engine.keeper.flush().await;
        Ok(permit.shown(info))
    }

    pub async fn list_sessions(&self, filter: ListFilter) -> Result<Vec<Arc<SessionInfo>>> {
        let permit = self.permit(Call::ListSessions)?;
        self.engine.registry.await_starts().await;
        let mut sessions = current_sessions(&permit).await;
        // What a client has been told must outlast this server.
        self.engine.keeper.flush().await;
        sessions.retain(|session| {
            (filter.states.is_empty() || filter.states.contains(&session.state))
                && filter.agent.as_ref().is_none_or(|agent| agent == session.agent_label())
                && filter.project.as_ref().is_none_or(|root| *root == session.project.root)
        });
        Ok(sessions)
    }

    pub async fn explain(&self, session: &str) -> Result<(Arc<SessionInfo>, Vec<Evidence>)> {
        let handle = self.permit(Call::Explain)?.session(session)?;
        let evidence = handle.ask(Command::Explain).await?;
        Ok((handle.info(), evidence))
    }

    /// In pages, the newest first.
    pub async fn read_rows(&self, session: &str, wanted: RowsWanted) -> Result<Stream<Vec<Row>>> {
        let handle = self.permit(Call::ReadRows)?.session(session)?;
        let scrollback_after = if matches!(wanted, RowsWanted::Screen) { u64::MAX } else { 0 };
        let (frame, scrollback) =
            handle.ask(|reply| Command::ReadScreen { scrollback_after, reply }).await?;
        Ok(self.stream(async move |pages| {
            let mut end = frame.scrollback_end;
            match wanted {
                RowsWanted::ScrollbackBefore(position) => end = end.min(position),
                RowsWanted::Screen | RowsWanted::ScreenAndScrollback => {
                    pages.send(frame.rows.iter().map(|row| Row::clone(row)).collect()).await?;
                }
            }
            let Some(scrollback) = scrollback.map(Arc::new) else { return Ok(()) };
            loop {
                let scrollback = scrollback.clone();
                let unpack =
                    move || Ok(scrollback.rows_before(end).rev().take(PAGE_ROWS).collect());
                let mut page: Vec<Row> = on_worker(unpack).await?;
                if page.is_empty() {
                    return Ok(());
                }
                page.reverse();
                end -= page.len() as u64;
                pages.send(page).await?;
            }
        }))
    }

    pub async fn wait_for(&self, session: &str, request: WaitRequest) -> Result<Arc<SessionInfo>> {
        let handle = self.permit(Call::WaitFor)?.session(session)?;
        let mut search = match request.pattern.clone() {
            Some(pattern) => Some(on_worker(move || TextSearch::new(&pattern)).await?),
            None => None,
        };
        let began = Instant::now();
        let time_left = || request.limit.map(|limit| limit.saturating_sub(began.elapsed()));
        let shutdown = &self.engine.shutdown;
        if request.after_prompts {
            shutdown.wait(time_left(), until_prompts_are_delivered(&handle)).await?;
        }
        // Only the waits are limited, so a condition that holds is seen even with no time to wait.
        let mut observed = handle.observed.clone();
        loop {
            observed.mark_unchanged();
            if shutdown.reason().is_some() && handle.info().state != State::Stopped {
                return Err(Error::Leaving);
            }
            let session = handle.current().await?;
            let shows_text = match &mut search {
                Some(search) => search.is_found_in(&handle).await?,
                None => true,
            };
            if shows_text && request.holds_for(&session) {
                return Ok(session);
            } else if session.state.has_ended() {
                let ending = session.ending_label();
                return Err(Error::failed(format!("`{}` ended first: {ending}", session.name)));
            } else if time_left() == Some(Duration::ZERO) {
                return Err(Error::TimedOut);
            }
            let changed = async { observed.changed().await.map_err(|_| handle.removed()) };
            shutdown.wait(time_left(), changed).await?;
        }
    }
}

async fn until_prompts_are_delivered(handle: &Handle) -> Result<()> {
    tokio::select! {
        _ = handle.prompt_lock.lock() => Ok(()),
        // A queued prompt may be waiting behind a dialog.
        outcome = handle.until(|session| session.state == State::Blocked) => outcome,
    }
}

/// Each once it has been recovered.
pub(super) async fn current_sessions(permit: &Permit) -> Vec<Arc<SessionInfo>> {
    let mut sessions = Vec::new();
    for handle in permit.sessions() {
        // One that fails has just been removed.
        sessions.extend(handle.current().await);
    }
    sessions
}

impl WaitRequest {
    /// All but the text.
    fn holds_for(&self, session: &SessionInfo) -> bool {
        if self.states.is_empty() && self.pattern.is_none() && self.turn.is_none() {
            return session.state.has_ended();
        }
        let is_turn_over = |turn| session.turns >= turn || session.state == State::Blocked;
        // Between two queued prompts, a session is at rest only for a moment.
        let is_between_prompts =
            matches!(session.state, State::Idle | State::Background) && session.queue.is_moving();
        (self.states.is_empty() || (self.states.contains(&session.state) && !is_between_prompts))
            && self.turn.is_none_or(is_turn_over)
    }
}

/// Looks for a pattern on a screen, and in what has scrolled off since the last look.
struct TextSearch {
    pattern: Regex,
    searched_to: u64,
}

impl TextSearch {
    fn new(pattern: &str) -> Result<TextSearch> {
        match RegexBuilder::new(pattern).multi_line(true).build() {
            Ok(pattern) => Ok(TextSearch { pattern, searched_to: u64::MAX }),
            Err(error) => Err(Error::Invalid(error.to_string())),
        }
    }

    async fn is_found_in(&mut self, handle: &Handle) -> Result<bool> {
        let scrollback_after = self.searched_to;
        let (frame, scrollback) =
            handle.ask(|reply| Command::ReadScreen { scrollback_after, reply }).await?;
        self.searched_to = frame.scrollback_end;
        let pattern = self.pattern.clone();
        on_worker(move || {
            let new_rows = frame.scrollback_end.saturating_sub(scrollback_after) as usize;
            let newest_first = scrollback.iter().flat_map(|all| all.rows_before(u64::MAX).rev());
            let mut scrolled: Vec<Row> = newest_first.take(new_rows.min(SEARCHED_ROWS)).collect();
            scrolled.reverse();
            let rows = scrolled.iter().chain(frame.rows.iter().map(|row| &**row));
            Ok(pattern.is_match(&text::lines(rows, true, false)))
        })
        .await
    }
}
