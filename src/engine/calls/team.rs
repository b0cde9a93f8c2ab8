//! Setting a project's team files up, trusting them and committing them.

use std::collections::HashSet;

use anyhow::{bail, ensure};

use super::rules::compile;
use super::team_place::{TeamPlace, TeamRef};
use super::{Call, Caller};
use crate::base::text::counted;
use crate::config::SecretsMode;
use crate::engine::teams::{self, Standing, Team};
use crate::engine::worker::on_worker;
use crate::engine::{Engine, Result};
use crate::repo::{MAX_NAMED_PATHS, Project, name_some};
use crate::team::Snapshot;
use crate::team::commit::{self, Uncommitted};
use crate::team::files::{self, Role};
use crate::team::rules::{self, FileState, Mode};
use crate::team::setup::{self, Adoption};
use crate::team::tickets;

const COMMIT_MESSAGE: &str = "Update the team files";

/// What a call has done, in words for the user.
#[derive(Default)]
pub struct TeamOutcome {
    pub message: String,
    pub warnings: Vec<String>,
}

impl Caller {
    pub async fn init_team(&self, wanted: TeamRef, adopts: bool) -> Result<TeamOutcome> {
        let sessions = self.engine.all_specs().await;
        self.change_team(Call::InitTeam, wanted, move |engine, place| {
            let TeamPlace { root, env, .. } = place;
            let is_bare =
                Project::discover(&place.dir).git_dir.is_some() && !root.join(".git").exists();
            ensure!(!is_bare, "team files lie in a main checkout, and this repository has none");
            let standing = engine.teams.standing(root);
            ensure!(standing != Standing::Untrusted, "{}", teams::untrusted(root));
            let team = engine.teams.at(root, env);
            let outcome = set_up(&team, adopts)?;
            team.agree(&sessions)?;
            Ok(outcome)
        })
        .await
    }

    pub async fn trust_team(&self, wanted: TeamRef) -> Result<TeamOutcome> {
        let sessions = self.engine.all_specs().await;
        self.change_team(Call::TrustTeam, wanted, move |engine, place| {
            let team = engine.teams.open(&place.root, &place.env)?;
            let mut warnings = team.on_disk()?.warnings();
            let was_trusted = engine.teams.standing(&place.root) == Standing::On;
            team.agree(&sessions)?;
            // Whoever is only told to trust the files has not been warned of any acceptance.
            let confirmed = if was_trusted { team.confirm_committed()? } else { 0 };
            warnings.extend(team.doubt_warning(&*team.in_force()?));
            let mut message = format!("launches in {} get its team files", place.root.display());
            if confirmed > 0 {
                message += &format!("; confirmed {}", counted(confirmed, "acceptance"));
            }
            Ok(TeamOutcome { message, warnings })
        })
        .await
    }

    pub async fn commit_team(
        &self,
        wanted: TeamRef,
        message: Option<String>,
    ) -> Result<TeamOutcome> {
        let (permit, place) = self.find_team_for_change(Call::CommitTeam, wanted).await?;
        let engine = self.engine.clone();
        self.carry_out(permit, None, async move {
            let _project_lock = engine.projects.lock(&place.root).await;
            let message = message.unwrap_or(COMMIT_MESSAGE.into());
            on_worker(move || Ok(commit_team(&engine, &place, &message)?)).await
        })
        .await
    }
}

fn set_up(team: &Team, adopts: bool) -> anyhow::Result<TeamOutcome> {
    let root = &team.root;
    let _writing = team.lock();
    let mut lines = Vec::new();
    let mut warnings = Vec::new();
    let mut adoption = None;
    match Adoption::plan(root, |path| team.ignores(path)) {
        Ok(plan) if plan.paths().is_empty() => {}
        Ok(plan) if adopts => {
            warnings = plan.check_for_secrets(&mut team.scanner()?)?;
            adoption = Some(plan);
        }
        Ok(plan) => warnings.push(format!(
            "`agents team init --adopt` moves the text of {} into the rules",
            plan.paths().join(" and ")
        )),
        Err(error) if adopts => return Err(error),
        Err(_) => {}
    }
    lines.extend(setup::write_missing(root)?.iter().map(|path| format!("wrote {path}")));
    if let Some(adoption) = adoption {
        let moved = |path| format!("moved the text of {path} to {}", files::RULES);
        lines.extend(adoption.paths().into_iter().map(moved));
        rules::checked_text(&*team.on_disk()?)?;
        adoption.carry_out(root)?;
        let report = compile(team, Mode::Write)?;
        for file in report.files {
            match file.state {
                FileState::Written => lines.push(format!("wrote {}", file.path)),
                _ => warnings.extend(Some(file.problem).filter(|text| !text.is_empty())),
            }
        }
        warnings.extend(report.warnings);
    }
    if lines.is_empty() {
        lines.push(format!("{} has its team files already", root.display()));
    }
    warnings.extend(ignored_warning(team));
    Ok(TeamOutcome { message: lines.join("\n"), warnings })
}

fn ignored_warning(team: &Team) -> Option<String> {
    let folders = [
        files::KNOWLEDGE,
        files::REVIEWS,
        files::PERSONAS,
        files::WIKI,
        files::TICKETS,
        files::RUNS,
    ];
    let mut paths = Vec::from([files::SETTINGS, files::RULES, files::CONTEXT].map(String::from));
    paths.extend(folders.map(|folder| format!("{folder}/")));
    let ignored = paths.into_iter().find(|path| team.ignores(path))?;
    Some(format!("git ignores {ignored}, so your team will not get it"))
}

/// Where a sandbox may have been, a review or a ticket's file is committed only if it is there and counts.
pub(super) fn uncommitted(team: &Team, files: &Snapshot) -> anyhow::Result<Uncommitted> {
    let mut found = commit::uncommitted(&team.git, files)?;
    if team.is_guarded() {
        let believes = team.belief();
        let believed = files.reviews.iter().filter(|review| believes(review));
        let mut believed: HashSet<&str> = believed.map(|review| review.path.as_str()).collect();
        let tickets = team.tickets()?;
        believed.extend(tickets.all().flat_map(|ticket| ticket.confirmed_files()));
        found.leave_out(|path| {
            let decides =
                matches!(Role::of(path), Some((Role::Review, _))) || tickets::is_file(path);
            let is_doubted = decides && !believed.contains(path);
            is_doubted.then(|| "a sandbox could have written or deleted it".into())
        });
    }
    Ok(found)
}

fn commit_team(engine: &Engine, place: &TeamPlace, message: &str) -> anyhow::Result<TeamOutcome> {
    let team = engine.teams.open(&place.root, &place.env)?;
    if !team.has_repository() {
        bail!("{} is not in a git repository", place.root.display());
    }
    let writing = team.lock();
    let mut found = uncommitted(&team, &*team.on_disk()?)?;
    drop(writing);
    let mut scanner = team.scanner()?;
    found.leave_out_secrets(&team.git, &mut scanner);
    let Uncommitted { paths, left_out: mut warnings } = found;
    if scanner.mode == SecretsMode::Warn {
        warnings.extend(scanner.verdict()?);
    }
    warnings.extend(ignored_warning(&team));
    if paths.is_empty() {
        let message = format!("no team file to commit in {}", team.root.display());
        return Ok(TeamOutcome { message, warnings });
    }
    commit::commit(&team.git, &paths, message)?;
    // The next launch would otherwise have to read them.
    team.in_force()?;
    let named = name_some(&paths);
    let rest = if paths.len() > MAX_NAMED_PATHS { " and more" } else { "" };
    let message = format!("committed {}: {named}{rest}", counted(paths.len(), "file"));
    Ok(TeamOutcome { message, warnings })
}
