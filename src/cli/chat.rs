//! `agents chat`.

use std::process::ExitCode;

use anyhow::Result;

use super::args::Chat;
use super::link::Link;
use super::{exit, output};
use crate::api::chat_channel::State;
use crate::api::{self, Empty, Target};

pub async fn run(target: Target, command: Chat) -> Result<ExitCode> {
    let mut link = Link::open(target).await?;
    match command {
        Chat::Start { json } => {
            let chat =
                link.client().start_chat(link.caller().unwrap_or_default()).await?.into_inner();
            show(&chat, json)?;
            if chat.channels.iter().any(|channel| channel.state() != State::Connected) {
                return Ok(exit::FAILURE.into());
            }
        }
        Chat::Stop => {
            link.insist(async |client| client.stop_chat(Empty {}).await).await?;
            output::line("chat is off")?;
        }
        Chat::Status { json } => {
            show(&link.insist(async |client| client.get_chat(Empty {}).await).await?, json)?
        }
        Chat::Pair { code, json } => pair(&link, code, json).await?,
    }
    Ok(exit::SUCCESS.into())
}

fn show(chat: &api::Chat, json: bool) -> Result<()> {
    if json {
        return Ok(output::json(&chat.to_json())?);
    }
    if chat.channels.is_empty() {
        return Ok(output::line("chat is off; `agents chat start` turns it on")?);
    }
    let row = |channel: &api::ChatChannel| {
        [
            channel.name.clone(),
            channel.state_name().into(),
            channel.bot.clone(),
            channel.waiting.to_string(),
        ]
    };
    let heading = ["NAME", "STATE", "BOT", "WAITING"].map(String::from);
    output::table([heading].into_iter().chain(chat.channels.iter().map(row)))?;
    output::warn_all(&chat.problems);
    for channel in &chat.channels {
        output::warn_all(&channel.named_problems());
    }
    Ok(())
}

async fn pair(link: &Link, code: String, json: bool) -> Result<()> {
    let request = api::ChatPairRequest { code, caller: link.caller() };
    let grant = link.client().pair_chat_user(request).await?.into_inner();
    if json {
        return Ok(output::json(&grant.to_json())?);
    }
    output::line(format!("paired {}", grant.title()))?;
    let rights = match grant.access.as_str() {
        "owner" => "as its owner, they get alerts and reach the sessions at the desk".into(),
        _ => format!(
            "they can now talk to the bot; for alerts, its [[chat]] needs owner = {:?}",
            grant.user
        ),
    };
    output::warn(&format!("{rights}; `agents access revoke {}` ends it", grant.id));
    Ok(())
}
