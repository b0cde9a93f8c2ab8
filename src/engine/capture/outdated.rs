//! Reads again what an earlier release captured of sessions that have since been removed. A listed
//! session does that for itself, and so does the look at conversations from elsewhere.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Capture, allows_folder, allows_tool, revision};
use crate::base::Environment;
use crate::conversation::store::{CaptureFilter, SessionCapture, SessionFacts, Store};
use crate::conversation::{Meta, TranscriptFile};

impl Capture {
    pub(super) fn read_outdated_again(&self) -> Result<()> {
        // Opening it also copies out what the first release kept only in its index.
        let Some(mut store) = Store::open_if_there(&self.paths.conversations())? else {
            return Ok(());
        };
        let Some(config) = self.config() else { return Ok(()) };
        let home = Environment::current().home();
        let admit = |meta: &Meta| allows_folder(&config, meta, &home);
        let filter = CaptureFilter { admit: &admit, revision: revision(&config) };

        let mut by_tool: BTreeMap<String, Vec<Meta>> = BTreeMap::new();
        for meta in store.outdated_of_sessions()? {
            by_tool.entry(meta.tool.clone()).or_default().push(meta);
        }
        by_tool.retain(|tool, _| allows_tool(&config, tool));
        for (tool, conversations) in by_tool {
            let all_files = self.files_of_tool(&tool, &store)?;
            for meta in conversations {
                let Meta { tool, native, .. } = &meta;
                let files = all_files.iter().filter(|file| file.may_hold(native));
                let session = SessionCapture { tool, native, facts: &|| SessionFacts::of(&meta) };
                store.capture_session(&files.cloned().collect::<Vec<_>>(), &filter, &session)?;
            }
        }
        Ok(())
    }

    /// Those in its folders, and those that were read where a session's own variables had put them.
    fn files_of_tool(&self, tool: &str, store: &Store) -> Result<Vec<TranscriptFile>> {
        let mut sources = self.settings.catalog().all_transcript_sources(&Environment::current());
        sources.retain(|source| source.tool() == tool);
        let mut files: Vec<TranscriptFile> =
            sources.iter().flat_map(|source| source.walk().files).collect();
        let mut paths = store.files_read_of(tool)?;
        // What is in a sandbox's home must be opened with the care that only its session takes.
        paths.retain(|path| !path.starts_with(self.paths.sessions()));
        paths.retain(|path| !sources.iter().any(|source| path.starts_with(source.folder())));
        paths.sort();
        for path in paths {
            files.extend(sources.iter().find_map(|source| source.file_if_moved(&path)));
        }
        Ok(files)
    }
}
