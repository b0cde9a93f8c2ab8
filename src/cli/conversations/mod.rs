//! The commands for captured conversations and handoffs. Files are read and written here, since
//! the server may be elsewhere.

mod export;
mod import;
mod search;
mod usage;

use std::path::Path;

use anyhow::{Context, Result};

use super::args::History;
use super::sessions::announce;
use super::{output, pickup};
use crate::api::{self, Client, Connection};

const ONLY_OURS: &str = "only conversations of your sessions are here; `capture.outside = true` in \
                         the config adds all others";

pub async fn run(Connection { mut client, caller }: Connection, command: History) -> Result<()> {
    match command {
        History::Search(wanted) => search::run(&mut client, &caller, wanted).await?,
        History::Forget { ids } => {
            client.forget_conversations(api::ForgetRequest { conversations: ids }).await?;
        }
        History::Export { conversation, output: path } => {
            warn_of(&export::run(&mut client, conversation, &path).await?);
        }
        History::Import { path } => import(&mut client, &path).await?,
        History::Resume { conversation, new } => {
            let json = new.json;
            let request = api::CreateRequest { resume: conversation, ..new.request(Some(caller)) };
            announce(api::create_session(&mut client, request).await?, json)?;
        }
        History::Pickup(wanted) => pickup::run(&mut client, caller, wanted).await?,
        History::Handoffs { handoff, common } => {
            pickup::list(&mut client, caller, handoff, common).await?;
        }
        History::Usage { by, since, json } => {
            usage::run(&mut client, &caller, by.into(), since, json).await?;
        }
        History::Handoff { name, note, transcript, commit } => {
            let request = api::HandoffRequest {
                session: name,
                note: note.unwrap_or_default(),
                transcript,
                commit,
                preview: false,
                caller: Some(caller),
            };
            let written = client.hand_off(request).await?.into_inner();
            warn_of(&written.warnings);
            output::line(written.dir)?;
        }
    }
    Ok(())
}

fn warn_of(warnings: &[String]) {
    for warning in warnings {
        output::warn(warning);
    }
}

async fn import(client: &mut Client, path: &Path) -> Result<()> {
    let files = import::read(path).with_context(|| format!("cannot import {}", path.display()))?;
    let request = api::Files { files, ..Default::default() };
    let imported = client.import_conversation(request).await?.into_inner();
    warn_of(&imported.warnings);
    Ok(output::line(imported.conversation.unwrap_or_default().id)?)
}
