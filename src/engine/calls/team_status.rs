//! How a project's team files stand, once or whenever that changes.

use std::collections::BTreeSet;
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
use crate::team::{Snapshot, files, rules};

/// Writes come in bursts, and each look runs git.
const SETTLE: Duration = Duration::from_millis(100);

#[derive(Clone, Default, PartialEq)]
pub struct TeamStatus {
    pub root: PathBuf,
    pub standing: Standing,
    /// Agents get the files only as they are committed.
    pub is_exposed: bool,
    pub proposals: usize,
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
            let mut seen: Option<Arc<Snapshot>> = None;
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
                if files.as_ref().map(Arc::as_ptr) != seen.as_ref().map(Arc::as_ptr) {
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

/// Also returns the files that it rests on. What goes wrong is one of its problems.
fn status(engine: &Engine, place: &TeamPlace) -> (TeamStatus, Option<Arc<Snapshot>>) {
    let standing = engine.teams.standing(&place.root);
    let mut status = TeamStatus { root: place.root.clone(), standing, ..TeamStatus::default() };
    if standing == Standing::Off {
        return (status, None);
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
        anyhow::Ok(view.files)
    };
    let files = look().map_err(|error| status.problems.push(format!("{error:#}"))).ok();
    (status, files)
}

fn watched_folders(engine: &Engine, root: &Path) -> BTreeSet<PathBuf> {
    let mut folders = vec!["", files::FOLDER];
    if engine.teams.standing(root) != Standing::Off {
        folders.extend([files::PERSONAS, files::KNOWLEDGE, files::REVIEWS, files::WIKI]);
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
