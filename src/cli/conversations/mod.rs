//! The commands for captured conversations and handoffs. Files are read and written here, since
//! the server may be elsewhere.

mod export;
mod import;

use std::path::Path;

use anyhow::{Context, Result};

use super::args::History;
use super::output;
use super::sessions::announce;
use crate::api::{self, Client, Connection};
use crate::base::clock;
use crate::base::files::abbreviate_home;
use crate::base::text::printable;

const MAX_TITLE_CHARS: usize = 70;

pub async fn run(Connection { mut client, caller }: Connection, command: History) -> Result<()> {
    match command {
        History::Search { query, json } => {
            let request =
                api::SearchRequest { query: query.join(" "), wait: true, ..Default::default() };
            let found = client.search_conversations(request).await?.into_inner();
            if json { print_json(&found)? } else { print_table(&found, &caller)? }
        }
        History::Forget { ids } => {
            client.forget_conversations(api::ForgetRequest { conversations: ids }).await?;
        }
        History::Export { conversation, output: path } => {
            warn_of(&export::run(&mut client, conversation, &path).await?);
        }
        History::Import { path } => import(&mut client, &path).await?,
        History::Resume { conversation, new } => {
            let request = api::CreateRequest { resume: conversation, ..new.request(Some(caller)) };
            announce(client.create_session(request).await?.into_inner())?;
        }
        History::Pickup { handoff, new } => {
            let pickup = Some(handoff.unwrap_or_default());
            let request = api::CreateRequest { pickup, ..new.request(Some(caller)) };
            announce(client.create_session(request).await?.into_inner())?;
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

fn print_json(found: &api::ConversationList) -> Result<()> {
    let all: Vec<_> = found.conversations.iter().map(api::Conversation::to_json).collect();
    Ok(output::line(serde_json::to_string_pretty(&all)?)?)
}

fn print_table(found: &api::ConversationList, caller: &api::Caller) -> Result<()> {
    if found.captures_outside.is_none() {
        output::warn(
            "only conversations of your sessions are here; `capture.outside = true` in the config \
             adds all others",
        );
    }
    let home = Path::new(caller.var("HOME").unwrap_or_default());
    let mut rows = vec![["ID", "TOOL", "AGE", "FOLDER", "TITLE"].map(String::from)];
    for conversation in &found.conversations {
        let (age, _) = api::age(conversation.updated, clock::now());
        rows.push([
            conversation.id.clone(),
            conversation.tool.clone(),
            age,
            abbreviate_home(&conversation.dir, home),
            printable(&conversation.title, MAX_TITLE_CHARS),
        ]);
    }
    Ok(output::table(rows)?)
}

async fn import(client: &mut Client, path: &Path) -> Result<()> {
    let files = import::read(path).with_context(|| format!("cannot import {}", path.display()))?;
    let request = api::Files { files, ..Default::default() };
    let imported = client.import_conversation(request).await?.into_inner();
    warn_of(&imported.warnings);
    Ok(output::line(imported.conversation.unwrap_or_default().id)?)
}
