//! The commands for a project's team files.

mod audit;
mod knowledge;
mod personas;
mod tickets;
mod wiki;

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::args::{Common, Team, TeamCommand};
use super::{exit, output};
use crate::api::team::Standing;
use crate::api::{self, Client, Connection, RulesFile};
use crate::base::text::{counted, printable};

/// For English text. It is only an estimate.
const BYTES_PER_TOKEN: usize = 4;

/// The project that a command is about, and how it prints.
struct Project {
    client: Client,
    team: Option<api::TeamRef>,
    json: bool,
}

pub async fn run(connection: Connection, command: TeamCommand) -> Result<ExitCode> {
    let Connection { client, caller } = connection;
    let project = |Common { dir, json }| {
        let team = Some(api::TeamRef { dir: dir.unwrap_or_default(), caller: Some(caller) });
        Project { client, team, json }
    };
    match command {
        TeamCommand::Team { command, common } => project(common).team(command).await?,
        TeamCommand::Rules { check, force, common } => {
            return project(common).rules(check, force).await;
        }
        TeamCommand::Persona { command, common } => project(common).persona(command).await?,
        TeamCommand::Knowledge { command, common } => {
            return project(common).knowledge(command).await;
        }
        TeamCommand::Ticket { command, common } => project(common).ticket(command).await?,
        TeamCommand::Audit(wanted) => project(wanted.common.clone()).audit(wanted).await?,
        TeamCommand::Wiki { output: Some(dir), common, .. } => project(common).export(&dir).await?,
        TeamCommand::Wiki { page, common, .. } => {
            project(common).show(page.unwrap_or_default()).await?
        }
        TeamCommand::Context { agent, role, ticket, common } => {
            let request = api::ContextRequest {
                team: None,
                agent: agent.unwrap_or_default(),
                persona: role.persona.unwrap_or_default(),
                no_context: role.no_context,
                ticket: ticket.unwrap_or_default(),
            };
            project(common).context(request).await?;
        }
    }
    Ok(exit::SUCCESS.into())
}

impl Project {
    async fn team(mut self, command: Team) -> Result<()> {
        let team = self.team.clone();
        let client = &mut self.client;
        let outcome = match command {
            Team::Init { adopt } => client.init_team(api::InitTeamRequest { team, adopt }).await?,
            Team::Trust => client.trust_team(team.unwrap_or_default()).await?,
            Team::Commit { message } => {
                let message = message.unwrap_or_default();
                client.commit_team(api::CommitTeamRequest { team, message }).await?
            }
            Team::Status => return self.status().await,
        };
        self.tell(outcome.into_inner())
    }

    fn tell(&self, api::TeamOutcome { message, warnings }: api::TeamOutcome) -> Result<()> {
        output::warn_all(&warnings);
        if self.json {
            return Ok(output::json(&json!({ "message": message, "warnings": warnings }))?);
        }
        print_lines(&message)
    }

    async fn status(mut self) -> Result<()> {
        let team = self.client.get_team(self.team.unwrap_or_default()).await?.into_inner();
        if self.json {
            return Ok(output::json(&team.to_json())?);
        }
        output::warn_all(&team.problems);
        let standing = match team.standing() {
            Standing::Off => "has no team files; `agents team init` sets them up",
            Standing::Untrusted => "has team files; `agents team trust` agrees to them",
            Standing::On if team.as_committed => {
                "gives launches its team files as they are committed, since a sandbox can write \
                 there"
            }
            Standing::On => "gives launches its team files",
        };
        let mut lines = vec![format!("{} {standing}", team.root)];
        lines.extend([team.ticket_counts(), team.counts()].concat());
        lines.extend(team.uncommitted.iter().map(|path| format!("  {path}")));
        print_lines(&lines.join("\n"))
    }

    async fn rules(mut self, check: bool, force: bool) -> Result<ExitCode> {
        let request = api::RulesRequest { team: self.team, check, force };
        let report = self.client.compile_rules(request).await?.into_inner();
        let (done, left): (Vec<_>, Vec<_>) =
            report.files.iter().partition(|it| it.problem.is_empty());
        if self.json {
            output::json(&report.files.iter().map(RulesFile::to_json).collect())?;
        } else if report.files.is_empty() {
            output::warn("there are no rules yet; write them in .agents/rules.md");
        } else {
            output::table(done.iter().map(|file| [file.state.clone(), file.path.clone()]))?;
        }
        output::warn_all(&report.warnings);
        for file in &left {
            output::warn(&file.problem);
        }
        Ok(if left.is_empty() { exit::SUCCESS } else { exit::FAILURE }.into())
    }

    /// The size goes to standard error, so that the output is just the text.
    async fn context(mut self, request: api::ContextRequest) -> Result<()> {
        let request = api::ContextRequest { team: self.team, ..request };
        let api::TeamOutcome { message: text, warnings } =
            self.client.get_context(request).await?.into_inner();
        output::warn_all(&warnings);
        let tokens = text.len().div_ceil(BYTES_PER_TOKEN);
        if self.json {
            return Ok(output::json(
                &json!({ "text": text, "bytes": text.len(), "tokens": tokens }),
            )?);
        }
        output::print(&text)?;
        output::warn(&format!(
            "{}, about {}",
            counted(text.len(), "byte"),
            counted(tokens, "token")
        ));
        Ok(())
    }
}

fn print_lines(text: &str) -> Result<()> {
    let safe = |line: &str| {
        let cells: Vec<String> = line.split('\t').map(|cell| printable(cell, usize::MAX)).collect();
        cells.join("\t") + "\n"
    };
    Ok(output::print(&text.lines().map(safe).collect::<String>())?)
}
