//! `agents ls`.

use anyhow::Result;

use super::link::Link;
use super::output;
use crate::api::{self, Session, State};
use crate::base::clock;
use crate::base::files::abbreviate_home;
use crate::base::text::printable;

const HEADER: [&str; 8] = ["NAME", "AGENT", "STATE", "FOR", "WHERE", "BRANCH", "FOLDER", "ABOUT"];
const MAX_SUMMARY_CHARS: usize = 60;

/// With no `states`, it lists all.
pub async fn run(link: &mut Link, states: &[State], json: bool) -> Result<()> {
    let request = api::ListRequest::default;
    let mut sessions =
        link.insist(async |client| client.list_sessions(request()).await).await?.sessions;
    sessions.retain(|session| states.is_empty() || states.contains(&session.state()));
    output::warn_all(&super::server::warnings(&link.server_info().await?));
    if json {
        output::json(&sessions.iter().map(Session::to_json).collect())?;
    } else if sessions.is_empty() && !states.is_empty() {
        let names: Vec<&str> = states.iter().map(|state| state.name()).collect();
        output::warn(&format!("no session is {}", names.join(" or ")));
    } else if sessions.is_empty() {
        output::warn("no sessions; `agents` or `agents new` starts one");
    } else {
        let home = link.connection.caller.var("HOME").unwrap_or_default();
        let mut rows = vec![HEADER.map(String::from)];
        rows.extend(sessions.iter().map(|session| row(session, home)));
        output::table(rows)?;
    }
    Ok(())
}

fn row(session: &Session, home: &str) -> [String; HEADER.len()] {
    let state = session.state();
    let (age, _) = api::age(session.state_since, clock::now());
    [
        session.name.clone(),
        match session.persona.as_str() {
            "" => session.shown_agent().into(),
            persona => format!("{}:{persona}", session.shown_agent()),
        },
        if state.has_ended() { session.state_label() } else { state.name().into() },
        age,
        session.sandbox().unwrap_or("host").into(),
        match session.branch_state() {
            Some(mark) => format!("{} ({mark})", session.branch),
            None => session.branch.clone(),
        },
        abbreviate_home(session.shown_dir(), home.as_ref()),
        printable(&about(session), MAX_SUMMARY_CHARS),
    ]
}

fn about(session: &Session) -> String {
    let summary = match session.summary() {
        reason if session.has_failed_turn() => format!("failed: {reason}"),
        _ if session.contradicted > 0 && session.state() != State::Blocked => {
            format!("contradicted: {}", session.contradiction)
        }
        summary => summary.into(),
    };
    match session.queue_label() {
        None => summary,
        Some(queue) if summary.is_empty() => queue,
        Some(queue) => format!("{queue} · {summary}"),
    }
}
