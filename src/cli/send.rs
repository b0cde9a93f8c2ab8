//! `agents send`.

use std::io::Read;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::args::Prompt;
use super::link::{Deadline, Link, RETRY_PAUSE};
use super::{exit, output};
use crate::api::{self, State};

/// More than the server takes, so that it is the server that states the limit.
const MAX_PROMPT_BYTES: u64 = 8 << 20;

pub async fn run(link: &mut Link, prompt: Prompt) -> Result<ExitCode> {
    let request = api::PromptRequest {
        session: prompt.name.clone(),
        text: prompt_text(prompt.text)?,
        needs_turn: prompt.wait,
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

/// A prompt must not arrive twice, so it is sent again only if it surely has not arrived.
async fn deliver(
    link: &mut Link,
    request: api::PromptRequest,
    deadline: Deadline,
) -> Result<api::Delivery> {
    loop {
        let request = api::PromptRequest {
            timeout_ms: deadline.millis_left(),
            caller: link.caller(),
            ..request.clone()
        };
        match link.client().send_prompt(request).await {
            Err(status) if api::was_declined_by_leaving_server(&status) => {
                tokio::time::sleep(RETRY_PAUSE).await;
                link.reconnect().await?;
                link.server_info().await?;
            }
            Err(status) if api::is_link_failure(&status) => bail!(
                "the server went away, so the prompt may not have arrived; look with `agents read`"
            ),
            outcome => return Ok(outcome?.into_inner()),
        }
    }
}
