//! `agents send`.

use std::io::Read;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::args::Prompt;
use super::link::{Deadline, Link};
use super::{exit, last_answer, output};
use crate::api::{self, State};

/// More than the server takes, so that it is the server that states the limit.
const MAX_PROMPT_BYTES: u64 = 8 << 20;

pub async fn run(link: &mut Link, prompt: Prompt) -> Result<ExitCode> {
    let request = api::PromptRequest {
        session: prompt.name.clone(),
        text: prompt_text(prompt.text)?,
        needs_turn: prompt.wait,
        raw: prompt.raw,
        ..Default::default()
    };
    let deadline = Deadline::after(prompt.timeout);
    let delivery = deliver(link, request, deadline).await?;
    if let Some(turn) = delivery.turn.filter(|_| prompt.wait) {
        let request =
            api::WaitRequest { session: prompt.name, turn: Some(turn), ..Default::default() };
        let session = link.wait_for(request, deadline).await?;
        if session.state() == State::Blocked && session.turns < turn {
            output::warn(&format!("`{}` needs you: {}", session.name, session.reason));
            return Ok(exit::NEEDS_PERSON.into());
        }
        if session.has_failed_turn() && session.turns == turn {
            bail!("the turn of `{}` failed: {}", session.name, session.reason);
        }
        if prompt.reply {
            last_answer::print(link, session.id, Some(turn)).await?;
        }
    } else if prompt.reply {
        bail!("the prompt was delivered, but it began no turn, so there is no answer");
    }
    Ok(exit::SUCCESS.into())
}

/// The argument itself, or standard input for `-`.
pub fn prompt_text(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let mut text = String::new();
    let mut input = std::io::stdin().take(MAX_PROMPT_BYTES);
    input.read_to_string(&mut text).context("cannot read the prompt from standard input")?;
    Ok(text)
}

async fn deliver(
    link: &mut Link,
    request: api::PromptRequest,
    deadline: Deadline,
) -> Result<api::Delivery> {
    let request = api::PromptRequest { caller: link.caller(), ..request };
    let sending = link.at_most_once(async |client| {
        let timeout_ms = deadline.millis_left();
        client.send_prompt(api::PromptRequest { timeout_ms, ..request.clone() }).await
    });
    let doubt = "the server went away, so the prompt may not have arrived; look with `agents read`";
    sending.await?.context(doubt)
}
