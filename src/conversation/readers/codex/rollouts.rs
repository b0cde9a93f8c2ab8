//! How Codex's files belong together.
//!
//! A thread's first file is `rollout-TIME-THREAD.jsonl`. Each rewind begins another, which is
//! `rollout-TIME-THREAD_ROLLOUT.jsonl`. That, and the file of a fork, hold only the later turns:
//! `history_base` names the rollout with the earlier ones, and how much of it counts.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use serde_json::Value;

use crate::base::text::printable;
use crate::conversation::lines::{Base, first_record};
use crate::conversation::readers::values::set_if_given;
use crate::conversation::readers::{Identity, stem, text};
use crate::conversation::{Meta, TranscriptFile};

const UUID_CHARS: usize = 36;
/// Side by side in Codex's home. The first has folders for the year, the month and the day.
const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];
const DEPTH: usize = 4;
const MAX_SUBAGENT_LAG_MILLIS: i64 = 6 * 3_600_000;

/// These ids sort by time.
pub fn rollout_id(path: &Path) -> String {
    last_uuid(&stem(path)).into()
}

fn thread_id(path: &Path) -> String {
    last_uuid(stem(path).split('_').next().unwrap_or_default()).into()
}

/// In milliseconds since 1970.
fn began(id: &str) -> Option<i64> {
    let (seconds, _) = uuid::Uuid::try_parse(id).ok()?.get_timestamp()?.to_unix();
    i64::try_from(seconds).ok()?.checked_mul(1000)
}

/// All of the name if it ends in none.
fn last_uuid(name: &str) -> &str {
    let end = name.get(name.len().saturating_sub(UUID_CHARS)..);
    end.filter(|end| uuid::Uuid::try_parse(end).is_ok()).unwrap_or(name)
}

/// Null if the file's first record is damaged.
fn header(file: &TranscriptFile) -> io::Result<Value> {
    let mut record = first_record(file)?;
    Ok(if record["type"] == "session_meta" { record["payload"].take() } else { Value::Null })
}

/// The thread that started it, if it is a subagent's.
fn spawned_by(header: &Value) -> Option<&str> {
    header["source"]["subagent"]["thread_spawn"]["parent_thread_id"].as_str()
}

pub fn identify(file: &TranscriptFile) -> io::Result<Identity> {
    let header = header(file)?;
    let mut meta = Meta {
        native: thread_id(file.path()),
        dir: text(&header["cwd"]),
        branch: text(&header["git"]["branch"]),
        commit: text(&header["git"]["commit_hash"]),
        ..Meta::default()
    };
    let is_after_rewind = meta.native != rollout_id(file.path());
    set_if_given(&mut meta.native, &header["id"]);
    let is_subagent = spawned_by(&header).is_some();
    let mut identity = Identity { meta, is_subagent, ..Identity::default() };
    if header.is_null() && is_after_rewind {
        identity.missing = Some("its first record, which names its earlier turns, is lost".into());
    } else if !header["history_base"].is_null() {
        identity.missing = find_bases(file, header, &mut identity.bases).err();
        identity.bases.reverse();
    }
    Ok(identity)
}

/// Adds them to `bases`, the latest first.
fn find_bases(file: &TranscriptFile, own: Value, bases: &mut Vec<Base>) -> Result<(), String> {
    let mut by_id: HashMap<String, TranscriptFile> =
        all_rollouts(file).into_iter().map(|other| (rollout_id(other.path()), other)).collect();
    by_id.remove(&rollout_id(file.path()));
    let mut later = own;
    while let Some(id) = later["history_base"]["thread_id"].as_str() {
        let missing =
            || format!("its earlier turns are in the rollout {}", printable(id, UUID_CHARS));
        // Each is taken out, so that a circle ends.
        let file = by_id.remove(id).ok_or_else(|| format!("{}, which is gone", missing()))?;
        let bytes = later["history_base"]["end_byte_offset"].as_u64().unwrap_or(0);
        later = header(&file).map_err(|error| format!("{}: {error}", missing()))?;
        bases.push(Base { file, bytes });
    }
    Ok(())
}

fn all_rollouts(file: &TranscriptFile) -> Vec<TranscriptFile> {
    let own = file.source_folder();
    let mut folders = FOLDERS.map(|name| own.with_file_name(name)).to_vec();
    if !folders.iter().any(|folder| folder == own) {
        folders.push(own.into());
    }
    let mut files = Vec::new();
    // While Codex packs or unpacks a file both are there, and the plain one counts.
    for ending in [".jsonl.zst", ".jsonl"] {
        files.extend(folders.iter().flat_map(|folder| file.related_below(folder, DEPTH, ending)));
    }
    files
}

/// The rollouts of a thread's subagents, and of theirs.
pub(super) fn of_subagents(file: &TranscriptFile, thread: &str) -> Vec<TranscriptFile> {
    // Each candidate costs a read, so those that began long after the thread's end are left out.
    let end = file.modified().unwrap_or(i64::MAX).saturating_add(MAX_SUBAGENT_LAG_MILLIS);
    let mut later: Vec<(String, TranscriptFile)> = all_rollouts(file)
        .into_iter()
        .map(|other| (thread_id(other.path()), other))
        .filter(|(id, _)| id.as_str() > thread && began(id).is_none_or(|time| time <= end))
        .collect();
    later.sort_by(|(one, _), (other, _)| one.cmp(other));
    let mut family = HashSet::from([thread.to_owned()]);
    later.retain(|(id, other)| {
        let header = header(other).unwrap_or_default();
        let is_member = spawned_by(&header).is_some_and(|parent| family.contains(parent));
        if is_member {
            family.insert(id.clone());
        }
        is_member
    });
    later.into_iter().map(|(_, file)| file).collect()
}
