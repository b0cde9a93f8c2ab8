//! What holds only on this machine: the session and sandbox that a conversation ran in, and which
//! conversations the user had us forget.
//!
//! Each is a file, so that it outlives the index. None of them is exported or imported.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Store, WRITER};
use crate::base::files::{private_dir, private_file};
use crate::base::ids::AgentName;
use crate::config::{Network, SandboxKind};
use crate::conversation::{Meta, sfs};

/// In the folder of a conversation that was in one of our sessions.
const LOCAL_FILE: &str = "local.json";
/// Holds an empty file for each forgotten conversation, named by its id.
const FORGOTTEN_FOLDER: &str = "forgotten";
/// Is there once the index holds nothing that the files lack.
const MIGRATED_FILE: &str = "migrated";
/// For a conversation whose own file is damaged, since doubt must not free it from its sandbox.
const SANDBOX_IN_DOUBT: (SandboxKind, Network) = (SandboxKind::Bwrap, Network::Allowlist);

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct LocalFacts {
    session: String,
    agent: Option<AgentName>,
    project: String,
    sandbox: Option<(SandboxKind, Network)>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    persona: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    rules: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    ticket: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    run: String,
}

impl LocalFacts {
    fn of(meta: &Meta) -> LocalFacts {
        LocalFacts {
            session: meta.session.clone(),
            agent: meta.agent.clone(),
            project: meta.project.clone(),
            sandbox: meta.sandbox,
            persona: meta.persona.clone(),
            rules: meta.rules.clone(),
            ticket: meta.ticket.clone(),
            run: meta.run.clone(),
        }
    }

    fn read(folder: &Path) -> Result<Option<LocalFacts>> {
        match fs::read(folder.join(LOCAL_FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            json => Ok(Some(serde_json::from_slice(&json?)?)),
        }
    }
}

impl Store {
    /// Copies out what an earlier release kept only in its index.
    pub(super) fn save_what_only_the_index_has(&self) -> Result<()> {
        let migrated = self.dir.join(MIGRATED_FILE);
        if migrated.exists() {
            return Ok(());
        }
        let _writing = WRITER.lock();
        let mut select = self.index.prepare("SELECT id, forgotten FROM conversations")?;
        for row in select.query_map([], |row| row.try_into())? {
            let (id, is_forgotten): (String, bool) = row?;
            if is_forgotten {
                self.mark_forgotten(&id)?;
            } else if let Some(meta) = self.meta(&id)
                && self.folder(&id).is_dir()
            {
                self.save_local_facts(&meta)?;
            }
        }
        private_file(&migrated, true)?;
        Ok(())
    }

    /// They rarely change, so each change can be flushed to the disk.
    pub(super) fn save_local_facts(&self, meta: &Meta) -> Result<()> {
        let facts = LocalFacts::of(meta);
        let folder = self.folder(&meta.id);
        let is_saved = || matches!(LocalFacts::read(&folder), Ok(Some(saved)) if saved == facts);
        if facts == LocalFacts::default() || is_saved() {
            return Ok(());
        }
        let unfinished = folder.join("new");
        let mut file = private_file(&unfinished, true)?;
        file.write_all(&serde_json::to_vec_pretty(&facts)?)?;
        file.sync_all()?;
        Ok(fs::rename(unfinished, folder.join(LOCAL_FILE))?)
    }

    /// Gives a conversation that was read anew what was saved about it.
    pub(super) fn restore_local_facts(&self, meta: &mut Meta) {
        match LocalFacts::read(&self.folder(&meta.id)) {
            Ok(None) => {}
            Ok(Some(facts)) => {
                meta.session = facts.session;
                meta.agent = facts.agent;
                meta.project = facts.project;
                meta.sandbox = facts.sandbox;
                meta.persona = facts.persona;
                meta.rules = facts.rules;
                meta.ticket = facts.ticket;
                meta.run = facts.run;
            }
            Err(error) => {
                tracing::warn!("cannot read the {LOCAL_FILE} of {}: {error:#}", meta.id);
                meta.sandbox.get_or_insert(SANDBOX_IN_DOUBT);
            }
        }
    }

    pub(super) fn mark_forgotten(&self, id: &str) -> Result<()> {
        anyhow::ensure!(sfs::is_id(id), "{id:?} is not the id of a conversation");
        let folder = self.dir.join(FORGOTTEN_FOLDER);
        private_dir(&folder)?;
        private_file(&folder.join(id), true)?;
        Ok(File::open(folder)?.sync_all()?)
    }

    pub(super) fn unmark_forgotten(&self, id: &str) -> Result<()> {
        match fs::remove_file(self.dir.join(FORGOTTEN_FOLDER).join(id)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => Ok(removed?),
        }
    }

    pub(super) fn forgotten_ids(&self) -> Result<Vec<String>> {
        let entries = match fs::read_dir(self.dir.join(FORGOTTEN_FOLDER)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }
}
