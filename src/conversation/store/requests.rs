//! A conversation's requests to models, in `requests.jsonl` in its folder.
//!
//! The first line gives the version. Each other line is a [`Request`], which takes the place of any
//! earlier line with its id. So a capture only appends.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Store;
use crate::base::files::private_file;
use crate::conversation::{Meta, Request, UsageByModel};

pub(super) const REQUESTS_FILE: &str = "requests.jsonl";
const VERSION: u64 = 1;
/// A sandbox can make up any number, and all are in memory during a capture.
pub(super) const MAX_REQUESTS: usize = 500_000;
const MAX_NAME_BYTES: usize = 200;

/// How much of a conversation some requests stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    /// They follow those that are stored.
    More,
    /// It was read from its start. So a stored request that does not come again was undone.
    Anew,
}

#[derive(Clone, Default)]
struct Requests(BTreeMap<String, Request>);

impl Store {
    /// Stores the requests, and gives `meta` the usage of all that were not undone.
    pub(super) fn count(&self, meta: &mut Meta, new: Vec<Request>, extent: Extent) -> Result<()> {
        if new.is_empty() && extent == Extent::More {
            return Ok(());
        }
        let path = self.folder(&meta.id).join(REQUESTS_FILE);
        let (stored, whole_bytes) = Requests::load(&path)?;
        let mut requests = stored.clone();
        if extent == Extent::Anew {
            for request in requests.0.values_mut() {
                request.is_undone = true;
            }
        }
        for mut request in new {
            let side_requests = std::mem::take(&mut request.side_requests);
            for side in side_requests {
                let id = format!("{}/{}", request.id, side.id);
                requests.add(Request { id, is_subagent: true, ..side }, meta);
            }
            requests.add(request, meta);
        }
        requests.undo_subagents_with_their_turns();
        meta.set_usage(requests.usage());
        meta.context_tokens = requests.context_tokens();
        meta.request_bytes = requests.save_changes(&stored, &path, whole_bytes)?;
        Ok(())
    }

    /// With those that were undone. An imported conversation has none.
    pub fn requests(&self, id: &str) -> Result<Vec<Request>> {
        let (requests, _) = Requests::load(&self.folder(id).join(REQUESTS_FILE))?;
        Ok(requests.0.into_values().collect())
    }

    /// All conversations, in the order in which they were first captured. So a fork, whose copies
    /// can have their parent's times, comes after its parent.
    pub fn in_order_of_capture(&self) -> Result<Vec<Meta>> {
        let query = "SELECT meta FROM conversations WHERE NOT forgotten ORDER BY number";
        let mut select = self.index.prepare(query)?;
        let rows = select.query_map([], |row| row.get::<_, String>(0))?;
        let mut all: Vec<Meta> =
            rows.flatten().flat_map(|json| serde_json::from_str(&json)).collect();
        // An index that was made anew has other numbers.
        all.sort_by_cached_key(|meta| {
            self.folder(&meta.id).metadata().and_then(|folder| folder.created()).ok()
        });
        Ok(all)
    }
}

impl Requests {
    /// Also returns the length of the file's whole lines. A power cut can leave a part of one more.
    fn load(path: &Path) -> Result<(Requests, u64)> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            bytes => bytes.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1);
        let mut lines = bytes[..whole].split(|byte| *byte == b'\n');
        let header: Value =
            serde_json::from_slice(lines.next().unwrap_or_default()).unwrap_or_default();
        let version = header["version"].as_u64().unwrap_or(VERSION);
        ensure!(
            version <= VERSION,
            "{} has version {version}, from a newer agents",
            path.display()
        );
        let mut requests = Requests::default();
        for request in lines.flat_map(serde_json::from_slice::<Request>) {
            requests.0.insert(request.id.clone(), request);
        }
        Ok((requests, whole as u64))
    }

    /// Appends those that differ from `stored` at `end`, and returns the file's length.
    fn save_changes(&self, stored: &Requests, path: &Path, end: u64) -> Result<u64> {
        let mut lines = String::new();
        for (id, request) in &self.0 {
            if stored.0.get(id) != Some(request) {
                lines += &(serde_json::to_string(request)? + "\n");
            }
        }
        if lines.is_empty() {
            return Ok(end);
        }
        if end == 0 {
            lines = format!("{}\n{lines}", json!({ "version": VERSION }));
        }
        let file = private_file(path, false)?;
        file.write_all_at(lines.as_bytes(), end)?;
        let length = end + lines.len() as u64;
        file.set_len(length)?;
        Ok(length)
    }

    fn add(&mut self, mut request: Request, meta: &Meta) {
        if request.model.is_empty() {
            request.model.clone_from(&meta.model);
        }
        for name in [&mut request.id, &mut request.model, &mut request.tier] {
            name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        }
        match self.0.get(&request.id) {
            // A subagent's file can repeat its parent's replies, and the other way round.
            Some(known) if request.is_subagent && !is_more_of(&request, known) => return,
            Some(known) => request.time = known.time,
            None if self.0.len() >= MAX_REQUESTS => return,
            None if request.time == 0 => request.time = meta.updated,
            None => {}
        }
        self.0.insert(request.id.clone(), request);
    }

    fn in_order(&mut self) -> Vec<&mut Request> {
        let mut all: Vec<&mut Request> = self.0.values_mut().collect();
        all.sort_by_key(|request| (request.time, request.is_subagent));
        all
    }

    /// A subagent works for the latest request of the agent that started it.
    fn undo_subagents_with_their_turns(&mut self) {
        let mut is_undone = false;
        for request in self.in_order() {
            if request.is_subagent {
                request.is_undone = is_undone;
            } else {
                is_undone = request.is_undone;
            }
        }
    }

    /// What the agent's own latest request held, with its reply.
    fn context_tokens(&self) -> u64 {
        let own = self.0.values().filter(|request| !request.is_subagent && !request.is_undone);
        let latest = own.map(|request| (request.time, request.usage.all_tokens())).max();
        latest.map_or(0, |(_, tokens)| tokens)
    }

    fn usage(&self) -> UsageByModel {
        let mut by_model = UsageByModel::new();
        for request in self.0.values().filter(|request| !request.is_undone) {
            let total = by_model.entry(request.model.clone()).or_default();
            *total = total.plus(request.usage);
        }
        by_model
    }
}

/// Whether it is a later count of a subagent's request.
fn is_more_of(request: &Request, known: &Request) -> bool {
    known.is_subagent && request.usage.since(known.usage).is_some()
}
