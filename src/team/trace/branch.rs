//! Works out what a session's branch lacks: a trace of the lines that have none yet, and the
//! undoing of whatever the agent did to the traces itself.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail};

use super::claims::History;
use super::draft::Draft;
use super::format::{Author, identity};
use super::lines::ShortHash;
use super::{MAX_TRACE_BYTES, TRACES, Trace, kept, lines};
use crate::base::secrets::{Scanner, SecretsMode};
use crate::repo::blame::{Birthplace, Blame, birthplaces};
use crate::repo::trace_commit::{self, Edits, Placement};
use crate::repo::{Changed, Git, OwnWork, blobs, name_some};
use crate::team::files::FOLDER;
use crate::team::handoff::HANDOFFS;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// These three keep a trace below [`MAX_TRACE_BYTES`], with room for one more file.
const MAX_FILES: usize = 2000;
const MAX_LINES: usize = 200_000;
const MAX_RANGES: usize = 20_000;

pub struct Branch<'a> {
    pub git: &'a Git,
    pub work: &'a OwnWork,
    /// The [`identity`] of each trace that was written on this machine.
    pub genuine: &'a HashSet<String>,
}

/// What is to be committed.
#[derive(Default)]
pub struct Tracing {
    pub edits: Edits,
    /// Of the new trace, if there is one.
    pub identity: Option<String>,
    /// For the user.
    pub notes: Vec<String>,
}

fn is_among_traces(change: &&Changed) -> bool {
    Path::new(&change.path).starts_with(TRACES)
}

impl Branch<'_> {
    /// Without `author`, which is asked only if there are new lines, no trace is added.
    pub fn trace(
        &self,
        author: Option<impl FnOnce() -> Author>,
        scanner: &mut Scanner,
        placement: Placement,
    ) -> Result<Tracing> {
        let changes = self.work.changes(self.git)?;
        let mut tracing = Tracing::default();
        let traces = self.check_traces(&changes, &mut tracing)?;
        let Some(author) = author.filter(|_| !self.work.commits.is_empty()) else {
            return Ok(tracing);
        };
        if let Some(folder) = self.folder_in_the_way(&changes, &tracing.edits)? {
            tracing.notes.push(format!("wrote no trace, as {folder} is no folder"));
            return Ok(tracing);
        }
        let (draft, left_out) = self.draft(&changes, &traces, scanner)?;
        if !left_out.is_empty() {
            tracing.notes.push(format!("not traced: {}", name_some(&left_out)));
        }
        if draft.line_count > 0 {
            let revision = (placement == Placement::AfterLast).then_some(self.work.head.as_str());
            let record = draft.finish(author().published(scanner), &self.work.commits, revision);
            let path = format!("{TRACES}/{}.json", record.id);
            let text = record.to_text()?;
            tracing.identity = identity(&path, text.as_bytes());
            tracing.edits.insert(path, Some(trace_commit::store(self.git, &text)?));
        }
        Ok(tracing)
    }

    /// Returns the traces that the branch has rightly added, and undoes any other change to them.
    fn check_traces(&self, changes: &[Changed], tracing: &mut Tracing) -> Result<Vec<Trace>> {
        let changes: Vec<&Changed> = changes.iter().filter(is_among_traces).collect();
        let mut rightful = self.work.inherited(self.git, &changes)?;
        let files = changes.iter().filter_map(|it| Some((it, it.new.as_ref()?)));
        let files: Vec<_> = files.filter(|(_, entry)| entry.is_file()).collect();
        let hashes: Vec<&str> = files.iter().map(|(_, entry)| entry.hash.as_str()).collect();
        let mut traces = Vec::new();
        blobs::read(self.git, &hashes, MAX_TRACE_BYTES, |index, bytes| {
            let path = &files[index].0.path;
            let bytes = bytes.unwrap_or_default();
            if identity(path, bytes).is_some_and(|identity| self.genuine.contains(&identity)) {
                rightful.insert(path.clone());
            }
            if rightful.contains(path) {
                traces.extend(Trace::parse(path, bytes));
            }
            Ok(())
        })?;

        let wrongful = changes.iter().filter(|change| !rightful.contains(&change.path));
        tracing.edits.extend(wrongful.map(|change| (change.path.clone(), change.old.clone())));
        if !tracing.edits.is_empty() {
            tracing.notes.push(format!(
                "undid the branch's own changes to {}, since only `agents` writes traces",
                name_some(tracing.edits.keys())
            ));
        }
        Ok(traces)
    }

    /// A link or a file where the traces are to go. It is an error if the branch has put it there,
    /// since that would keep its lines off the record.
    fn folder_in_the_way(&self, changes: &[Changed], undone: &Edits) -> Result<Option<&str>> {
        for folder in [FOLDER, TRACES] {
            let entry = match undone.get(folder) {
                Some(entry) => entry.clone(),
                None => blobs::entry(self.git, &self.work.head, folder)?,
            };
            if entry.is_none_or(|entry| entry.is_folder()) {
                continue;
            }
            if folder == FOLDER && changes.iter().any(|change| change.path == FOLDER) {
                bail!("the branch has made {FOLDER} a link or a file; have the agent undo that");
            }
            return Ok(Some(folder));
        }
        Ok(None)
    }

    /// Also returns the text files that it has to leave out.
    fn draft(
        &self,
        changes: &[Changed],
        traces: &[Trace],
        scanner: &mut Scanner,
    ) -> Result<(Draft, Vec<String>)> {
        // We write these ourselves.
        let is_handoff = |change: &Changed| Path::new(&change.path).starts_with(HANDOFFS);
        let others = changes.iter().filter(|it| !is_among_traces(it) && !is_handoff(it));
        let files = others.filter_map(|change| Some((&change.path, change.new.as_ref()?)));
        let files: Vec<_> = files.filter(|(_, entry)| entry.is_file()).collect();
        let hashes: Vec<&str> = files.iter().map(|(_, entry)| entry.hash.as_str()).collect();
        let own = birthplaces(self.git, self.work.commits.iter().map(|it| &it.hash), TRACES)?;
        let before = self.old_versions(changes)?;

        let mut draft = Draft::default();
        let mut left_out = Vec::new();
        blobs::read(self.git, &hashes, MAX_FILE_BYTES, |index, content| {
            let path = files[index].0;
            let is_secret = !scanner.find(path, "a file's name").is_empty()
                && scanner.mode != SecretsMode::Warn;
            let is_full = index >= MAX_FILES
                || draft.line_count >= MAX_LINES
                || draft.range_count() >= MAX_RANGES;
            match content.filter(|_| !is_secret && !is_full) {
                Some(content) if lines::is_binary(content) => {}
                Some(content) => {
                    let lines = lines::split(content);
                    let marks = self.untraced_lines(path, &lines, traces, &own, &before)?;
                    let edges = marks.windows(2).filter(|pair| pair[0] != pair[1]).count();
                    if edges / 2 > MAX_RANGES {
                        left_out.push(path.clone());
                    } else if marks.contains(&true) {
                        draft.add(path, &lines, &marks);
                    }
                }
                None => left_out.push(path.clone()),
            }
            Ok(())
        })?;
        Ok((draft, left_out))
    }

    /// The hashes of the lines that the changed files had in the base, by path.
    fn old_versions<'c>(&self, changes: &'c [Changed]) -> Result<HashMap<&'c str, Vec<ShortHash>>> {
        let files = changes.iter().filter_map(|it| Some((it.path.as_str(), it.old.as_ref()?)));
        let files: Vec<_> = files.filter(|(_, entry)| entry.is_file()).take(MAX_FILES).collect();
        let hashes: Vec<&str> = files.iter().map(|(_, entry)| entry.hash.as_str()).collect();
        let mut versions = HashMap::new();
        blobs::read(self.git, &hashes, MAX_FILE_BYTES, |index, content| {
            if let Some(text) = content.filter(|content| !lines::is_binary(content)) {
                versions.insert(files[index].0, lines::hashes(&lines::split(text)));
            }
            Ok(())
        })?;
        Ok(versions)
    }

    /// For each line, whether one of the `own` commits wrote it, and no trace accounts for it.
    fn untraced_lines(
        &self,
        path: &str,
        lines: &[&[u8]],
        traces: &[Trace],
        own: &HashMap<String, Birthplace>,
        before: &HashMap<&str, Vec<ShortHash>>,
    ) -> Result<Vec<bool>> {
        let OwnWork { head, base, .. } = self.work;
        let blame =
            Blame::in_commit(self.git, head, std::slice::from_ref(base), path, lines.len())?;
        let history = History::new(lines, &blame, own);
        let mut named = Vec::new();
        for trace in traces {
            let paths = trace.record.ours().into_iter().flat_map(|ours| ours.files.keys());
            named.extend(paths.filter(|it| history.was_named(it)).map(|it| (trace, it.as_str())));
        }
        let is_own = |origin: usize| {
            blame.origins[origin].commit.as_ref().is_some_and(|commit| own.contains_key(commit))
        };
        let mut marks: Vec<bool> = blame.births.iter().map(|birth| is_own(birth.origin)).collect();
        if let Some(old) = blame.origins.iter().find_map(|it| before.get(it.path.as_str())) {
            kept::unmark(old, lines, &mut marks);
        }
        let each = marks.into_iter().zip(history.owners(&named));
        Ok(each.map(|(is_new, owner)| is_new && owner.is_none()).collect())
    }
}
