//! Compiling the rules, and showing the text that a launch would be given.

use anyhow::{Context, ensure};

use super::team::TeamOutcome;
use super::team_place::{TeamPlace, TeamRef};
use super::{Call, Caller};
use crate::agent::RulesFiles;
use crate::base::ids::AgentName;
use crate::engine::launch::Audience;
use crate::engine::teams::{Standing, Team};
use crate::engine::{Engine, Result};
use crate::team::files;
use crate::team::rules::{self, Mode, Report};

pub struct ContextRequest {
    pub agent: Option<AgentName>,
    pub persona: Option<String>,
    pub ticket: Option<String>,
    pub has_context: bool,
}

impl Caller {
    /// In the caller's own checkout, so that a branch carries the rules that it has changed.
    pub async fn compile_rules(&self, wanted: TeamRef, mode: Mode) -> Result<Report> {
        let compile = move |engine: &Engine, place: &TeamPlace| {
            let is_on = |checkout| engine.teams.standing(checkout) != Standing::Off;
            ensure!(
                is_on(&place.checkout) || !is_on(&place.root),
                "this worktree's branch has no team files; they are in {}",
                place.root.display()
            );
            let team = engine.teams.open(&place.checkout, &place.env)?;
            let _writing = team.lock();
            compile(&team, mode)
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
                Err(error) if request.persona.is_none() && request.ticket.is_none() => {
                    return Ok(TeamOutcome { warnings: vec![error.to_string()], ..<_>::default() });
                }
                team => team?,
            };
            let view = team.for_agents()?;
            let ticket = request.ticket.map(|id| team.ticket(&id)).transpose()?;
            let own_persona = ticket.as_ref().map(|(ticket, _)| ticket.persona.clone());
            let persona = request.persona.or(own_persona.filter(|name| !name.is_empty()));
            if let Some(name) = &persona {
                team.require_persona(&view.files, name)?;
            }
            let audience = Audience {
                reader: rules::Reader {
                    reads: &rules_files(engine, place, request.agent)?,
                    checkout: &place.checkout,
                    dir: &place.dir,
                    home: Some(&place.env.home()),
                },
                persona: persona.as_deref(),
                ticket: ticket.as_ref().map(|(ticket, all)| (ticket.id.as_str(), &**all)),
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

/// The caller holds the team's lock.
pub(super) fn compile(team: &Team, mode: Mode) -> anyhow::Result<Report> {
    let files = team.on_disk()?;
    let mut scanner = team.scanner()?;
    let secret = scanner.find(&files.rules, files::RULES).first().map(|(_, kind)| *kind);
    if mode != Mode::Check {
        scanner.verdict()?;
    }
    let mut report = rules::compile(&team.root, &files, mode, |path| team.ignores(path))?;
    // A block that differed from its source would be out of date for good.
    let warning = |kind| format!("found {kind} in {}; take it out before you commit", files::RULES);
    report.warnings.extend(secret.map(warning));
    Ok(report)
}
