//! `agents ls`.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;

use super::link::Link;
use super::output;
use crate::api::hosts::Listing;
use crate::api::json::or_null;
use crate::api::{self, Session, State};
use crate::base::clock;
use crate::base::files::abbreviate_home;
use crate::base::text::printable;
use crate::config::Config;

const HEADER: [&str; 8] = ["NAME", "AGENT", "STATE", "FOR", "WHERE", "BRANCH", "FOLDER", "ABOUT"];
const MAX_SUMMARY_CHARS: usize = 60;
/// The table is printed no later than this. The rows of slower hosts follow it.
const WAIT_FOR_HOSTS: Duration = Duration::from_secs(2);
/// What `--all` calls this machine.
const LOCAL: &str = "local";

/// With no `states`, it lists all.
pub async fn run(link: &mut Link, states: &[State], json: bool) -> Result<()> {
    let Listing { sessions, home, .. } = only(states, own_listing(link).await?);
    if json {
        output::json(&sessions.iter().map(Session::to_json).collect())?;
    } else if sessions.is_empty() {
        tell_of_none(states);
    } else {
        let mut rows = vec![HEADER.map(String::from)];
        rows.extend(sessions.iter().map(|session| row(session, &home)));
        output::table(rows)?;
    }
    Ok(())
}

/// The same for this machine and every `[[host]]`, which are all asked at once.
pub async fn run_for_all(link: &mut Link, states: &[State], json: bool) -> Result<()> {
    ensure!(link.target.host.is_none(), "--all covers every host, so it takes no --host");
    let own = own_listing(link).await?;
    let paths = &link.target.paths;
    let mut problems = Vec::new();
    let hosts = Config::load(paths, &mut problems).hosts;
    output::warn_all(&problems);

    let own_server = own.server.clone();
    let ask = async |host| {
        let listing = Listing::of(host, paths).await;
        if listing.server.is_same_server(&own_server) {
            return Listing::default();
        }
        if let Some(cause) = &listing.outage {
            output::warn(&format!("{} is unreachable: {cause}", listing.host));
        }
        if let Err(error) = listing.remember(host, paths) {
            output::warn(&format!("{error:#}"));
        }
        only(states, listing)
    };
    let mut answers: FuturesUnordered<_> = hosts.iter().map(ask).collect();
    let mut listings = vec![only(states, own)];
    let take_all = async {
        while let Some(listing) = answers.next().await {
            listings.push(listing);
        }
    };
    if json {
        take_all.await;
    } else {
        _ = tokio::time::timeout(WAIT_FOR_HOSTS, take_all).await;
    }
    listings.sort_by(|a, b| a.host.cmp(&b.host));
    if json {
        return Ok(output::json(&listings.iter().flat_map(json_with_host).collect())?);
    }

    let mut table = HostTable::default();
    table.extend(&listings)?;
    while let Some(late) = answers.next().await {
        table.extend(&[late])?;
    }
    if table.rows.is_empty() {
        tell_of_none(states);
    }
    Ok(())
}

async fn own_listing(link: &mut Link) -> Result<Listing> {
    let request = api::ListRequest::default;
    let list = link.insist(async |client| client.list_sessions(request()).await).await?;
    let server = link.server_info().await?;
    output::warn_all(&super::server::warnings(&server));
    let home = link.connection.caller.var("HOME").unwrap_or_default().into();
    Ok(Listing { home, sessions: list.sessions, server, ..Listing::default() })
}

fn only(states: &[State], mut listing: Listing) -> Listing {
    listing.sessions.retain(|session| states.is_empty() || states.contains(&session.state()));
    listing
}

fn tell_of_none(states: &[State]) {
    if states.is_empty() {
        return output::warn("no sessions; `agents` or `agents new` starts one");
    }
    let names: Vec<&str> = states.iter().map(|state| state.name()).collect();
    output::warn(&format!("no session is {}", names.join(" or ")));
}

fn json_with_host(listing: &Listing) -> impl Iterator<Item = Value> {
    listing.sessions.iter().map(|session| {
        let mut json = session.to_json();
        json["host"] = or_null(&listing.host).into();
        json["unreachable"] = listing.outage.is_some().into();
        json
    })
}

/// The table of `--all`, which is printed as it grows.
#[derive(Default)]
struct HostTable {
    rows: Vec<[String; HEADER.len() + 1]>,
}

impl HostTable {
    fn extend(&mut self, listings: &[Listing]) -> std::io::Result<()> {
        let printed = self.rows.len();
        for listing in listings {
            for session in &listing.sessions {
                if self.rows.is_empty() {
                    self.push("HOST", HEADER.map(String::from));
                }
                let mut cells = row(session, &listing.home);
                if listing.outage.is_some() {
                    let [_, _, state, age, ..] = &mut cells;
                    *state = "unreachable".into();
                    age.clear();
                }
                self.push(or_null(&listing.host).unwrap_or(LOCAL), cells);
            }
        }
        let aligned = output::align(self.rows.clone());
        output::print(&aligned.split_inclusive('\n').skip(printed).collect::<String>())
    }

    fn push(&mut self, host: &str, cells: [String; HEADER.len()]) {
        let mut cells = [host.to_owned()].into_iter().chain(cells);
        self.rows.push(std::array::from_fn(|_| cells.next().unwrap_or_default()));
    }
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
    match session.queue_label().or(session.asleep.then(|| "asleep".into())) {
        None => summary,
        Some(note) if summary.is_empty() => note,
        Some(note) => format!("{note} · {summary}"),
    }
}
