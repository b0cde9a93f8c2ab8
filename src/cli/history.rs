//! The commands for captured conversations and handoffs. Files are read and written here, since the server may be elsewhere.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};

use super::args::History;
use super::output;
use super::sessions::announce;
use crate::api::{self, Connection};
use crate::base::clock;
use crate::base::files::{abbreviate_home, private_file};
use crate::base::text::printable;

type Files = BTreeMap<String, Vec<u8>>;

const NAMES: [&str; 3] = ["manifest.json", "messages.jsonl", "workspace.json"];
/// Of a session to import, once unpacked.
const MAX_BYTES: u64 = 60 << 20;
const MAX_MEMBERS: usize = 10_000;

pub async fn run(Connection { mut client, caller }: Connection, command: History) -> Result<()> {
    let warn_of = |warnings: &[String]| warnings.iter().for_each(|warning| output::warn(warning));
    match command {
        History::Search { query, json } => {
            let found = client
                .search_conversations(api::SearchRequest {
                    query: query.join(" "),
                    wait: true,
                    ..Default::default()
                })
                .await?
                .into_inner();
            if json {
                return Ok(output::line(serde_json::to_string_pretty(
                    &found.conversations.iter().map(api::Conversation::to_json).collect::<Vec<_>>(),
                )?)?);
            }
            if found.captures_outside.is_none() {
                output::warn(
                    "only conversations of your sessions are here; `capture.outside = true` in the config adds all others",
                );
            }
            let home = caller.var("HOME").unwrap_or_default();
            let row = |found: &api::Conversation| {
                [
                    found.id.clone(),
                    found.tool.clone(),
                    api::age(found.updated, clock::now()).0,
                    abbreviate_home(&found.dir, home.as_ref()),
                    printable(&found.title, 70),
                ]
            };
            output::table(
                [["ID", "TOOL", "AGE", "FOLDER", "TITLE"].map(String::from)]
                    .into_iter()
                    .chain(found.conversations.iter().map(row)),
            )?;
        }
        History::Forget { ids } => {
            _ = client.forget_conversations(api::ForgetRequest { conversations: ids }).await?
        }
        History::Export { conversation, output: path } => {
            let name = path.to_string_lossy().to_lowercase();
            ensure!(
                ![".zip", ".tar", ".json", ".jsonl", ".txt", ".html"]
                    .iter()
                    .any(|kind| name.ends_with(kind)),
                "cannot export as {}: expected a folder, a .tar.gz, an .md, or - for Markdown on standard output",
                path.display()
            );
            let exported = client
                .export_conversation(api::ExportRequest {
                    conversation,
                    markdown: name.ends_with(".md") || name == "-",
                })
                .await?
                .into_inner();
            warn_of(&exported.warnings);
            write(&path, &name, exported.files)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        History::Import { path } => {
            let files = if path.is_dir() { read_folder(&path) } else { read_archive(&path) }
                .with_context(|| format!("cannot import {}", path.display()))?;
            let imported = client
                .import_conversation(api::Files { files, ..Default::default() })
                .await?
                .into_inner();
            warn_of(&imported.warnings);
            output::line(imported.conversation.unwrap_or_default().id)?;
        }
        History::Resume { conversation, new } => announce(
            client
                .create_session(api::CreateRequest {
                    resume: conversation,
                    ..new.request(Some(caller))
                })
                .await?
                .into_inner(),
        )?,
        History::Pickup { handoff, new } => announce(
            client
                .create_session(api::CreateRequest {
                    pickup: Some(handoff.unwrap_or_default()),
                    ..new.request(Some(caller))
                })
                .await?
                .into_inner(),
        )?,
        History::Handoff { name, note, transcript, commit } => {
            let written = client
                .hand_off(api::HandoffRequest {
                    session: name,
                    note: note.unwrap_or_default(),
                    transcript,
                    commit,
                    preview: false,
                    caller: Some(caller),
                })
                .await?
                .into_inner();
            warn_of(&written.warnings);
            output::line(written.dir)?;
        }
    }
    Ok(())
}

fn write(path: &Path, name: &str, mut files: Files) -> Result<()> {
    if let Some(text) = files.remove("conversation.md") {
        if name == "-" {
            return Ok(output::print(&String::from_utf8_lossy(&text))?);
        }
        return Ok(std::io::Write::write_all(&mut private_file(path, true)?, &text)?);
    }
    files.retain(|name, _| NAMES.contains(&name.as_str()));
    if !name.ends_with(".tar.gz") && !name.ends_with(".tgz") {
        ensure!(
            fs::read_dir(path).map_or(true, |mut entries| entries.next().is_none()),
            "the folder is not empty"
        );
        fs::create_dir_all(path)?;
        return Ok(files
            .iter()
            .try_for_each(|(name, content)| fs::write(path.join(name), content))?);
    }
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
        private_file(path, true)?,
        Default::default(),
    ));
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o600);
        archive.append_data(&mut header, name, &content[..])?;
    }
    Ok(archive.into_inner()?.finish().map(drop)?)
}

fn read_folder(dir: &Path) -> Result<Files> {
    let paths = || {
        NAMES.into_iter().filter_map(|name| Some((name, dir.join(name).symlink_metadata().ok()?)))
    };
    ensure!(paths().all(|(_, file)| file.is_file()), "it holds a link");
    ensure!(
        paths().map(|(_, file)| file.len()).sum::<u64>() <= MAX_BYTES,
        "it is over {} MiB",
        MAX_BYTES >> 20
    );
    paths().map(|(name, _)| Ok((name.into(), fs::read(dir.join(name))?))).collect()
}

/// Nothing is unpacked to the disk.
fn read_archive(path: &Path) -> Result<Files> {
    let mut archive =
        tar::Archive::new(flate2::read::GzDecoder::new(File::open(path)?).take(2 * MAX_BYTES));
    let (mut files, mut total) = (Files::new(), 0u64);
    for (count, member) in archive.entries()?.enumerate() {
        let mut member = member.context("expected an .sfs folder, or a .tar.gz of one")?;
        let (name, kind) = (member.path()?.into_owned(), member.header().entry_type());
        ensure!(
            kind.is_file() || kind.is_dir() || kind.is_pax_global_extensions(),
            "{name:?} is a link or a special file"
        );
        ensure!(
            name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)),
            "{name:?} leads outside of the archive"
        );
        total = total.saturating_add(member.size());
        ensure!(
            total <= MAX_BYTES && count < MAX_MEMBERS,
            "it unpacks to over {} MiB or {MAX_MEMBERS} files",
            MAX_BYTES >> 20
        );
        let is_top = !name.components().any(|part| part.as_os_str() == "checkpoints");
        if let Some(known) = NAMES
            .into_iter()
            .find(|known| name.ends_with(known) && is_top && !files.contains_key(*known))
        {
            member.read_to_end(files.entry(known.into()).or_default())?;
        }
    }
    Ok(files)
}
