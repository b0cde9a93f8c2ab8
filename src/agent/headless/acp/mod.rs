//! The program behind `format = "acp"`: one turn with an agent that speaks version 1 of the Agent
//! Client Protocol.
//!
//! It reads the turns so far and prints [`Event`]s, so a server follows it like any other turn.
//! The agent is its child, with any wrapper or sandbox around that. So it is itself in no sandbox,
//! and neither is the socket by which it is told a person's answer.

mod calls;
mod client;
pub mod control;
mod link;
mod opening;
mod permission;
mod updates;

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::base::text::shortened;
use crate::platform;
use client::Client;
use link::{Gone, Link};
pub use permission::choice_for;

const SUBCOMMAND: &str = "acp-turn";
const MAX_FAILURE_CHARS: usize = 1000;

/// What a launch tells the client.
#[derive(Default, Serialize, Deserialize)]
pub struct Settings {
    /// The id of the agent's session to go on with. Empty to begin one.
    pub conversation: String,
    pub model: Option<String>,
    /// What the agent asks leave for is allowed.
    pub has_full_permissions: bool,
    /// What else it asks is a dialog. Otherwise it is denied.
    pub is_attended: bool,
    /// Where to listen for [`control::Order`]s.
    pub socket: Option<PathBuf>,
    pub team: Option<Team>,
}

#[derive(Serialize, Deserialize)]
pub struct Team {
    pub text_file: PathBuf,
    /// Starts the MCP server, where the agent runs.
    pub tools_command: Vec<String>,
    /// The names of that server's tools, which [`run`] fills in.
    #[serde(skip)]
    pub tools: Vec<&'static str>,
}

impl Settings {
    /// The command that runs the client, with `agent` as its child. `program` is this one.
    pub fn around(&self, program: String, agent: Vec<String>) -> Result<Vec<String>> {
        let client = vec![program, SUBCOMMAND.into(), serde_json::to_string(self)?, "--".into()];
        Ok([client, agent].concat())
    }
}

/// `settings` is JSON. It exits as the agent did, if that failed before the turn had ended.
pub fn run(settings: &str, agent: &[String], team_tools: Vec<&'static str>) -> Result<ExitCode> {
    let mut settings: Settings = serde_json::from_str(settings)?;
    if let Some(team) = &mut settings.team {
        team.tools = team_tools;
    }
    let messages = serde_json::from_reader(std::io::stdin().lock())?;
    let mut link = Link::start(agent, settings.socket.as_deref())?;
    let outcome = Client::new(&mut link, &settings).take_turn(messages);
    let status = link.close();
    let Err(error) = outcome else { return Ok(ExitCode::SUCCESS) };
    let cause = match (error.is::<Gone>(), status.as_ref().map(|it| (it.code(), it.signal()))) {
        // The server quotes its last words.
        (true, Some((Some(code @ 1..), _))) => return Ok(ExitCode::from(code as u8)),
        (true, Some((_, Some(signal)))) => {
            format!("the agent was ended by {}", platform::signal_name(signal))
        }
        _ => format!("{error:#}"),
    };
    emit(&Event::Failed(shortened(&cause, MAX_FAILURE_CHARS, "…")))?;
    Ok(ExitCode::SUCCESS)
}

fn emit(event: &Event) -> Result<()> {
    let line = serde_json::to_string(event)? + "\n";
    Ok(std::io::stdout().write_all(line.as_bytes())?)
}
