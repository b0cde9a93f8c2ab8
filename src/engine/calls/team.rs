//! A project's team files as a whole: how they stand, setting them up, trusting and committing
//! them, the rules, and the text for a launch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};

use super::team_place::{TeamPlace, TeamRef};
use super::{Call, Caller, Stream};
use crate::agent::RulesFiles;
use crate::base::ids::AgentName;
use crate::base::text::counted;
use crate::engine::launch::Audience;
use crate::engine::teams::{self, Standing, Team};
use crate::engine::worker::{lend_to_worker, on_worker};
use crate::engine::{Engine, Result};
use crate::repo::{Project, name_some};
use crate::team::commit::{self, Uncommitted};
use crate::team::knowledge::State;
use crate::team::rules::{self, FileState, Mode, Report};
use crate::team::setup::{self, Adoption};
use crate::team::{Snapshot, files};

/// Writes come in bursts, and each look runs git.
const SETTLE: Duration = Duration::from_millis(100);
const COMMIT_MESSAGE: &str = "Update the team files";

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

/// What a call has done, in words for the user.
#[derive(Default)]
pub struct TeamOutcome {
    pub message: String,
    pub warnings: Vec<String>,
}

pub struct ContextRequest {
    pub agent: Option<AgentName>,
    pub persona: Option<String>,
    pub has_context: bool,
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
            let outcome = set_up(engine, &team, adopts)?;
            team.agree(&sessions)?;
            Ok(outcome)
        })
        .await
    }

    pub async fn trust_team(&self, wanted: TeamRef) -> Result<TeamOutcome> {
        let sessions = self.engine.all_specs().await;
        self.change_team(Call::TrustTeam, wanted, move |engine, place| {
            let team = engine.teams.open(&place.root, &place.env)?;
            let warnings = team.on_disk()?.warnings();
            team.agree(&sessions)?;
            let confirmed = team.confirm_committed()?;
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

    /// In the caller's own checkout, so that a branch carries the rules that it has changed.
    pub async fn compile_rules(&self, wanted: TeamRef, mode: Mode) -> Result<Report> {
        let compile = move |engine: &Engine, place: &TeamPlace| {
            let team = engine.teams.open(&place.checkout, &place.env)?;
            let _writing = team.lock();
            compile(engine, &team, mode)
        };
        match mode {
            Mode::Check => self.read_team(Call::CompileRules, wanted, compile).await,
            Mode::Write | Mode::Force => {
                self.change_team(Call::CompileRules, wanted, compile).await
            }
        }
    }

    /// The text is the outcome's message.
    pub async fn get_context(
        &self,
        wanted: TeamRef,
        request: ContextRequest,
    ) -> Result<TeamOutcome> {
        self.read_team(Call::GetContext, wanted, move |engine, place| {
            let team = match engine.teams.open_trusted(&place.root, &place.env) {
                Err(error) if request.persona.is_none() => {
                    return Ok(TeamOutcome { warnings: vec![error.to_string()], ..<_>::default() });
                }
                team => team?,
            };
            let view = team.for_agents()?;
            if let Some(name) = &request.persona {
                team.require_persona(&view.files, name)?;
            }
            let audience = Audience {
                reader: rules::Reader {
                    reads: &rules_files(engine, place, request.agent)?,
                    checkout: &place.checkout,
                    dir: &place.dir,
                    home: Some(&place.env.home()),
                },
                persona: request.persona.as_deref(),
                has_context: request.has_context,
                is_preview: true,
            };
            let (text, warnings) = team.launch_text(&view, &audience);
            Ok(TeamOutcome { message: text.render(), warnings })
        })
        .await
    }
}

/// Of the agent that is named, else the first that is installed, else one that reads `AGENTS.md`.
fn rules_files(
    engine: &Engine,
    place: &TeamPlace,
    agent: Option<AgentName>,
) -> anyhow::Result<RulesFiles> {
    let catalog = engine.settings.reload_catalog();
    let installed = || catalog.first_installed(&place.env, |agent| agent.team.is_some()).ok();
    let Some(name) = agent.as_ref().or_else(installed) else {
        return Ok(RulesFiles { files: vec![vec![rules::SHARED.into()]], ..RulesFiles::default() });
    };
    let team = catalog.require(&name.as_str().to_lowercase())?.team.as_ref();
    Ok(team
        .with_context(|| format!("{name} is given no text: its file has no `[team]`"))?
        .rules
        .clone())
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
        status.problems = view.files.warnings();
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

fn set_up(engine: &Engine, team: &Team, adopts: bool) -> anyhow::Result<TeamOutcome> {
    let root = &team.root;
    let _writing = team.lock();
    let mut lines = Vec::new();
    let mut warnings = Vec::new();
    let mut adoption = None;
    match Adoption::plan(root) {
        Ok(plan) if plan.paths().is_empty() => {}
        Ok(plan) if adopts => {
            warnings = plan.check_for_secrets(&mut engine.teams.scanner()?)?;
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
        adoption.carry_out(root)?;
        let report = compile(engine, team, Mode::Write)?;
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
    let warning = || format!("git ignores {}, so your team will not get it", files::SETTINGS);
    (team.has_repository() && team.git.ignores(files::SETTINGS)).then(warning)
}

/// The caller holds the team's lock.
fn compile(engine: &Engine, team: &Team, mode: Mode) -> anyhow::Result<Report> {
    let files = team.on_disk()?;
    let mut scanner = engine.teams.scanner()?;
    let secret = scanner.find(&files.rules, files::RULES).first().map(|(_, kind)| *kind);
    if mode != Mode::Check {
        scanner.verdict()?;
    }
    let is_ignored = |path: &str| team.has_repository() && team.git.ignores(path);
    let mut report = rules::compile(&team.root, &files, mode, is_ignored)?;
    // A block that differed from its source would be out of date for good.
    let warning = |kind| format!("found {kind} in {}; take it out before you commit", files::RULES);
    report.warnings.extend(secret.map(warning));
    Ok(report)
}

fn uncommitted(team: &Team, files: &Snapshot) -> anyhow::Result<Uncommitted> {
    let mut found = commit::uncommitted(&team.git, files)?;
    let believes = team.belief();
    let doubted = files.reviews.iter().filter(|review| !believes(review));
    let doubted: BTreeSet<&str> = doubted.map(|review| review.path.as_str()).collect();
    found.leave_out(|path| {
        let reason = "a sandbox could have written it; accept or retire its entry yourself";
        doubted.contains(path).then(|| reason.into())
    });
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
    let mut scanner = engine.teams.scanner()?;
    found.leave_out_secrets(&team.git, &mut scanner);
    let Uncommitted { paths, left_out: mut warnings } = found;
    if scanner.mode == crate::config::SecretsMode::Warn {
        warnings.extend(scanner.verdict()?);
    }
    warnings.extend(ignored_warning(&team));
    if paths.is_empty() {
        return Ok(TeamOutcome { message: "no team file to commit".into(), warnings });
    }
    commit::commit(&team.git, &paths, message)?;
    // The next launch would otherwise have to read them.
    team.in_force()?;
    let message = format!("committed {}: {}", counted(paths.len(), "file"), name_some(&paths));
    Ok(TeamOutcome { message, warnings })
}
