//! `agents pickup` and `agents handoffs`.

use anyhow::{Context, Result, anyhow};

use super::args::{Common, Pickup};
use super::{output, sessions};
use crate::api::{self, Client, Handoff};
use crate::base::clock;
use crate::base::text::printable;

const HEADER: [&str; 5] = ["HANDOFF", "AUTHOR", "AGE", "STATE", "ABOUT"];
const MAX_ABOUT_CHARS: usize = 70;

pub async fn run(client: &mut Client, caller: api::Caller, pickup: Pickup) -> Result<()> {
    let Pickup { handoff, commit, new } = pickup;
    let json = new.json;
    let wanted = api::HandoffRef {
        dir: new.dir.clone().unwrap_or_default(),
        handoff: handoff.unwrap_or_default(),
        caller: Some(caller.clone()),
    };
    if commit {
        // A server that could not commit says so now, before anything has changed.
        client.list_handoffs(wanted.clone()).await?;
    }
    let pickup = Some(wanted.handoff.clone());
    let request = api::CreateRequest { pickup, ..new.request(Some(caller)) };
    sessions::announce(api::create_session(client, request).await?, json)?;
    if commit {
        let committed = client.commit_handoff(wanted).await;
        committed
            .map_err(|status| anyhow!(api::explain_failure(&status)))
            .context("the session runs, but the pickup is not committed")?;
    }
    Ok(())
}

/// A handoff that is named is shown with its preview.
pub async fn list(
    client: &mut Client,
    caller: api::Caller,
    handoff: Option<String>,
    Common { dir, json }: Common,
) -> Result<()> {
    let wanted = api::HandoffRef {
        dir: dir.unwrap_or_default(),
        handoff: handoff.unwrap_or_default(),
        caller: Some(caller),
    };
    let found = client.list_handoffs(wanted.clone()).await?.into_inner();
    output::warn_all(&found.problems);
    let mut preview = None;
    if !wanted.handoff.is_empty() {
        preview = Some(client.preview_handoff(wanted).await?.into_inner().text);
    }
    if json {
        let to_json = |handoff: &Handoff| handoff.to_json(preview.as_deref());
        output::json(&found.handoffs.iter().map(to_json).collect())?;
    } else if found.handoffs.is_empty() {
        output::warn(&format!("there is no handoff in {}", found.checkout));
    } else {
        let rows = found.handoffs.iter().map(row);
        output::table([HEADER.map(String::from)].into_iter().chain(rows))?;
        if let Some(preview) = preview {
            output::line("")?;
            for line in preview.lines() {
                output::line(printable(line, usize::MAX))?;
            }
        }
    }
    Ok(())
}

fn row(handoff: &Handoff) -> [String; HEADER.len()] {
    let (age, _) = api::age(handoff.created, clock::now());
    let about = printable(handoff.about(), MAX_ABOUT_CHARS);
    [handoff.name.clone(), handoff.author.clone(), age, handoff.state_label(), about]
}
