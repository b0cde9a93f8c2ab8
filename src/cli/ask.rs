//! `agents ask`. It carries on through a replacement of the server.

use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tonic::Response;

use super::args::Ask;
use super::link::{Deadline, Link};
use super::send::prompt_text;
use super::{exit, output};
use crate::api::activity::Kind;
use crate::api::{self, Activity};

pub async fn run(link: &mut Link, ask: Ask) -> Result<ExitCode> {
    let session = api::CreateRequest {
        name: ask.name,
        agent: ask.agent.unwrap_or_default(),
        dir: ask.dir.unwrap_or_default(),
        args: ask.args,
        model: ask.model.unwrap_or_default(),
        persona: ask.role.persona.unwrap_or_default(),
        no_context: ask.role.no_context,
        caller: link.caller(),
        ..ask.place.into()
    };
    let request = api::AskRequest {
        session: Some(session.clone()),
        text: prompt_text(ask.text)?,
        // With the same id, asking again does not run the turn again.
        turn_id: uuid::Uuid::new_v4().to_string(),
        timeout_ms: None,
        max_tokens: ask.max_tokens,
    };
    let deadline = Deadline::after(ask.timeout);
    let call = async |client: &mut api::Client| {
        api::require_launch_options(client, &session).await?;
        let request = api::AskRequest { timeout_ms: deadline.millis_left(), ..request.clone() };
        api::whole_turn(client, request).await.map(Response::new)
    };
    let activities = link.insist(call).await?;
    for activity in &activities {
        output::warn_all(&activity.warnings);
    }
    let turn = Turn::new(activities)?;
    turn.print(ask.json)?;
    Ok(turn.exit_code().into())
}

/// A turn that has ended.
struct Turn {
    activities: Vec<Activity>,
    /// The last of them: a completion or an error.
    outcome: Activity,
    /// The tool calls that needed an approval.
    denied: Vec<String>,
}

impl Turn {
    fn new(mut activities: Vec<Activity>) -> Result<Turn> {
        let outcome = activities.last().cloned().context("the turn had no outcome")?;
        activities.retain(|activity| activity.kind() != Kind::Started);
        let denied = activities
            .iter()
            .filter(|activity| activity.kind() == Kind::Denied)
            .map(|call| format!("{}: {}", call.tool, call.text))
            .collect();
        Ok(Turn { activities, outcome, denied })
    }

    fn succeeded(&self) -> bool {
        self.outcome.kind() == Kind::Completion
    }

    fn print(&self, json: bool) -> std::io::Result<()> {
        for call in &self.denied {
            output::warn(&format!("denied, since nobody could approve it: {call}"));
        }
        if json {
            output::line(self.to_json())?;
        } else if self.succeeded() {
            output::line(&self.outcome.text)?;
        }
        if !self.succeeded() {
            output::warn(&self.outcome.text);
        }
        Ok(())
    }

    fn to_json(&self) -> Value {
        let activity: Vec<Value> = self.activities.iter().map(Activity::to_json).collect();
        json!({
            "reply": self.succeeded().then_some(&self.outcome.text),
            "error": (!self.succeeded()).then_some(&self.outcome.text),
            "denied": self.denied,
            "usage": {
                "input_tokens": self.outcome.input_tokens,
                "output_tokens": self.outcome.output_tokens,
            },
            "activity": activity,
        })
    }

    fn exit_code(&self) -> u8 {
        match self.outcome.kind() {
            Kind::Completion if self.denied.is_empty() => exit::SUCCESS,
            Kind::Completion => exit::NEEDS_PERSON,
            _ if self.outcome.timed_out => exit::TIMED_OUT,
            _ => exit::FAILURE,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn activity(kind: Kind) -> Activity {
        Activity { kind: kind.into(), ..Default::default() }
    }

    #[test]
    fn a_failure_outranks_a_denied_command() {
        let code = |activities: &[Activity]| Turn::new(activities.into()).unwrap().exit_code();
        let timeout = Activity { timed_out: true, ..activity(Kind::Error) };
        assert_eq!(code(&[activity(Kind::Completion)]), 0);
        assert_eq!(code(&[activity(Kind::Denied), activity(Kind::Completion)]), 3);
        assert_eq!(code(&[activity(Kind::Denied), activity(Kind::Error)]), 1);
        assert_eq!(code(&[activity(Kind::Denied), timeout]), 124);
    }
}
