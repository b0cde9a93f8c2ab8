//! Captures a file of JSON lines, from where the last capture of it stopped.

use std::io;

use anyhow::Result;

use super::bookmark::Bookmark;
use super::capture::{Capture, Step};
use super::mark::Mark;
use super::pass::{Batch, Pass};
use super::requests::Extent;
use super::trial::Trial;
use crate::conversation::Meta;
use crate::conversation::readers::LineFormat;

/// A conversation as the store has it from one file.
type Stored = Option<(Meta, Mark)>;

enum Opened<'a> {
    Pass(Box<Pass<'a>>),
    Skipped(Bookmark),
}

impl<'a> Capture<'a> {
    /// Stores batch after batch. Others can write between two.
    pub(super) fn read_lines(&mut self, format: LineFormat, before: &Bookmark) -> Result<Step> {
        if self.file.is_compressed() {
            // A small file can take long, so a lock that a sweep holds is given up.
            self.store.commit()?;
        }
        let mut before = before.clone();
        let mut stored = self.stored(&before.id);
        let mut pass = match self.open_pass(format, stored.clone()) {
            Ok(Opened::Pass(pass)) => *pass,
            Ok(Opened::Skipped(bookmark)) => return self.end_with(bookmark),
            Err(error) => return self.end_with(Bookmark { problem: error.to_string(), ..before }),
        };
        loop {
            let batch = pass.next_batch();
            self.store.begin()?;
            if self.store.bookmark(self.file)? != before || self.stored(&before.id) != stored {
                return Ok(Step::Overtaken);
            }
            let batch = match batch {
                Ok(batch) => batch,
                Err(error) => {
                    return self.end_with(Bookmark { problem: error.to_string(), ..before });
                }
            };
            if !self.is_kept(&mut pass, &batch) {
                let id = if pass.is_new { String::new() } else { before.id };
                return self.end_with(Bookmark {
                    id,
                    problem: pass.progress.problem,
                    ..Bookmark::default()
                });
            }
            let is_last = batch.is_last;
            stored = self.store_batch(&mut pass, batch, stored)?;
            let id = pass.meta.id.clone();
            before = Bookmark { id, stamp: String::new(), problem: pass.progress.problem.clone() };
            if is_last {
                return self.end_with(before);
            }
            self.store.save_bookmark(self.file, &before)?;
            self.store.end()?;
        }
    }

    fn stored(&self, id: &str) -> Stored {
        Some((self.store.meta(id)?, self.store.mark_in(id, self.file)?))
    }

    fn open_pass(&self, format: LineFormat, stored: Stored) -> io::Result<Opened<'a>> {
        if let Some((meta, Mark { progress: Some(progress), .. })) = stored
            && self.store.has_files_of(&meta)
            && let Some(pass) = Pass::resume(self.file, format, meta, progress)?
        {
            return Ok(Opened::Pass(Box::new(pass)));
        }
        let identity = format.identify(self.file)?;
        let id = Meta::id_of(self.file.tool(), &identity.meta.native);
        let is_captured = self.store.meta(&id).is_some();
        // An earlier release took a subagent's file for a conversation, and that capture stays.
        if (identity.is_subagent && !is_captured) || self.is_outdone(&id) {
            return Ok(Opened::Skipped(Bookmark::default()));
        }
        // A part must not take the place of the whole.
        if let Some(problem) = identity.missing.clone().filter(|_| is_captured) {
            return Ok(Opened::Skipped(Bookmark { id, problem, ..Bookmark::default() }));
        }
        if let Some(captured) = self.store.meta(&id).filter(|meta| self.store.has_files_of(meta)) {
            let trial = Trial::of(self.file, format, &identity)?;
            if !trial.may_replace(&captured, self.store.mark_in(&id, self.file).is_some()) {
                let problem = trial.problem.unwrap_or_default();
                return Ok(Opened::Skipped(Bookmark { id, problem, ..Bookmark::default() }));
            }
        }
        Ok(Opened::Pass(Box::new(Pass::begin(self.file, format, identity)?)))
    }

    fn is_outdone(&self, id: &str) -> bool {
        self.store.has_better_than(id, self.file, self.file.modified().ok())
    }

    fn is_kept(&self, pass: &mut Pass, batch: &Batch) -> bool {
        if !self.complete_and_admit(&mut pass.meta) {
            return false;
        }
        let id = &pass.meta.id;
        let is_emptied = || batch.has_undo && self.store.meta(id).is_some();
        (pass.has_prompt || is_emptied()) && !self.is_outdone(id)
    }

    fn store_batch(&mut self, pass: &mut Pass, batch: Batch, stored: Stored) -> Result<Stored> {
        let mut mark = Mark::of(self.file);
        mark.progress = Some(pass.progress.clone());
        let meta = &mut pass.meta;
        let is_unchanged = batch.messages.is_empty()
            && batch.requests.is_empty()
            && stored.is_some_and(|(stored, _)| stored == *meta);
        if is_unchanged {
            self.store.save_mark(&meta.id, Some(&mark))?;
        } else {
            self.store.append(meta, batch.messages)?;
            let extent = if pass.is_new { Extent::Anew } else { Extent::More };
            self.store.count(meta, batch.requests, extent)?;
            self.store.save_meta(meta, Some(&mark))?;
        }
        pass.is_new = false;
        Ok(Some((meta.clone(), mark)))
    }
}
