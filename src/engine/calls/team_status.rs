//! How a project's team files stand, once or whenever that changes.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::team::uncommitted;
use super::team_place::{TeamPlace, TeamRef};
use super::{Call, Caller, Stream};
use crate::engine::teams::Standing;
use crate::engine::worker::lend_to_worker;
use crate::engine::{Engine, Result};
use crate::team::knowledge::State;
use crate::team::runs::Records;
use crate::team::tickets::{State as TicketState, Tickets};
use crate::team::{Snapshot, files, rules};

/// Writes come in bursts, and each look runs git.
const SETTLE: Duration = Duration::from_millis(100);
const MAX_BROKEN_TICKETS: usize = 10;

#[derive(Clone, Default, PartialEq)]
pub struct TeamStatus {
    pub root: PathBuf,
    pub standing: Standing,
    /// Agents get the files only as they are committed.
    pub is_exposed: bool,
    pub proposals: usize,
    pub suggested_tickets: usize,
    pub tickets_in_review: usize,
    pub uncommitted: Vec<String>,
    pub problems: Vec<String>,
    /// In a stream, it changes whenever a team file does.
    pub revision: u64,
}

impl Caller {
    pub async fn get_team(&self, wanted: TeamRef) -> Result<TeamStatus> {
        self.read_team(Call::GetTeam, wanted, |engine, place| Ok(status(engine, place).0)).await
    }

    pub async fn watch_team(&self, wanted: TeamRef) -> Result<Stream<TeamStatus>> {
        let place = Arc::new(self.find_team(&self.permit(Call::WatchTeam)?, wanted).await?);
        let engine = self.engine.clone();
        Ok(self.stream(async move |statuses| {
            let mut watch = engine.files.watch();
            let mut trust = engine.teams.ledger.changed.subscribe();
            let mut seen = Seen::default();
            let mut revision = 0;
            let mut sent = None;
            loop {
                let began = Instant::now();
                let looking = (engine.clone(), place.clone());
                let (status, files);
                (watch, (status, files)) = lend_to_worker(watch, move |watch| {
                    let (engine, place) = looking;
                    watch.set(watched_folders(&engine, &place.root));
                    self::status(&engine, &place)
                })
                .await?;
                if files != seen {
                    revision += 1;
                    seen = files;
                }
                statuses.send_if_new(TeamStatus { revision, ..status }, &mut sent).await?;
                let took = began.elapsed();
                loop {
                    tokio::select! {
                        () = watch.changed() => {}
                        _ = trust.changed() => break,
                    }
                    let matters = |path: &PathBuf| concerns_team(path, &place.root);
                    if watch.take_paths().is_none_or(|paths| paths.iter().any(matters)) {
                        break;
                    }
                }
                tokio::time::sleep(SETTLE.max(took)).await;
            }
        }))
    }
}

/// The files that a status rests on. Two are equal if nothing was read anew.
#[derive(Default)]
struct Seen {
    files: Option<Arc<Snapshot>>,
    /// Of the tickets and the runs.
    records: u32,
}

impl PartialEq for Seen {
    fn eq(&self, other: &Seen) -> bool {
        let key = |seen: &Seen| (seen.files.as_ref().map(Arc::as_ptr), seen.records);
        key(self) == key(other)
    }
}

fn checksum(tickets: &Tickets, runs: &Records) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    for ticket in tickets.all() {
        sum.update(ticket.file.hash.as_bytes());
        (&ticket.id, ticket.state.name(), ticket.history.len(), ticket.is_unconfirmed)
            .hash(&mut sum);
    }
    runs.ids.hash(&mut sum);
    sum.finalize()
}

/// Also returns the files that it rests on. What goes wrong is one of its problems.
fn status(engine: &Engine, place: &TeamPlace) -> (TeamStatus, Seen) {
    let standing = engine.teams.standing(&place.root);
    let mut status = TeamStatus { root: place.root.clone(), standing, ..TeamStatus::default() };
    if standing == Standing::Off {
        return (status, Seen::default());
    }
    let team = engine.teams.at(&place.root, &place.env);
    status.is_exposed = team.is_exposed();
    let mut look = || {
        let view = team.for_people()?;
        let facts = view.knowledge.facts.iter();
        status.proposals = facts.filter(|fact| fact.state == State::Proposed).count();
        status.problems = view.problems();
        if team.has_repository() {
            status.uncommitted = uncommitted(&team, &view.files)?.paths;
        }
        let tickets = team.tickets()?;
        let count = |state| tickets.all().filter(|ticket| ticket.state == state).count();
        status.suggested_tickets = count(TicketState::Suggested);
        status.tickets_in_review = count(TicketState::Review);
        status.problems.extend(tickets.problems.iter().take(MAX_BROKEN_TICKETS).cloned());
        let records = checksum(&tickets, &Records::open(&team.root)?);
        anyhow::Ok(Seen { files: Some(view.files), records })
    };
    let seen = look().map_err(|error| status.problems.push(format!("{error:#}")));
    (status, seen.unwrap_or_default())
}

fn watched_folders(engine: &Engine, root: &Path) -> BTreeSet<PathBuf> {
    let mut folders = vec!["", files::FOLDER];
    if engine.teams.standing(root) != Standing::Off {
        folders.extend([files::PERSONAS, files::KNOWLEDGE, files::REVIEWS, files::WIKI]);
        folders.extend([files::TICKETS, files::RUNS]);
        folders.extend(files::OTHERS_NOTES.map(|(folder, _)| folder));
        // A commit appends to the log of HEAD.
        folders.extend([".git", ".git/logs"]);
    }
    folders.into_iter().map(|folder| root.join(folder).components().collect()).collect()
}

/// Agents change the other files at the top of a checkout all the time.
fn concerns_team(path: &Path, root: &Path) -> bool {
    let mut names = rules::all_targets().chain([files::FOLDER]);
    path.parent() != Some(root) || names.any(|name| path.ends_with(name))
}
