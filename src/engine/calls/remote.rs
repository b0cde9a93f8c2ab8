//! What a call from the network may not choose: whose environment it has, in which folder it acts,
//! and what a new session runs.

use std::path::{Path, PathBuf};

use super::{Caller, CreateRequest, Permit};
use crate::engine::launch::ClientProcess;
use crate::engine::{Engine, Result};

impl Caller {
    /// Whatever a device or a link says of its process is ignored.
    pub(super) fn client(&self, sent: ClientProcess) -> Result<ClientProcess> {
        if self.principal.is_remote() { self.engine.web.client() } else { Ok(sent) }
    }

    /// Refuses a device any folder that was not offered to it.
    pub(super) fn check_folder(&self, permit: &Permit, dir: &str) -> Result<()> {
        let is_known = || self.engine.known_folders().iter().any(|known| known == Path::new(dir));
        if self.principal.is_remote() && !is_known() {
            return permit.deny(None, "a device works only in the projects that are known here");
        }
        Ok(())
    }

    /// Refuses a device's request unless it is for a plain agent in a known project.
    pub(super) fn narrow_launch(
        &self,
        permit: &Permit,
        request: CreateRequest,
    ) -> Result<CreateRequest> {
        if !self.principal.is_remote() {
            return Ok(request);
        }
        // No field is left out, so a new one does not compile until it is decided here.
        let CreateRequest {
            name: _,
            persona: _,
            prompt: _,
            no_context: _,
            size: _,
            client: _,
            agent,
            dir,
            args,
            model,
            workspace,
            beside,
            resume,
            pickup,
            headless,
            parent,
        } = &request;
        let is_plain = agent.is_some()
            && args.is_empty()
            && [model, beside, resume, pickup].iter().all(|option| option.is_none())
            && parent.is_none()
            && !headless
            && workspace.network.is_none()
            && workspace.start.is_empty();
        if !is_plain {
            return permit.deny(None, "a device starts an agent by its name, with no arguments");
        }
        self.check_folder(permit, dir.as_deref().unwrap_or_default())?;
        Ok(CreateRequest { client: self.engine.web.client()?, ..request })
    }
}

impl Engine {
    /// Where the user has started sessions, the latest first, and the projects that they trust.
    pub(super) fn known_folders(&self) -> Vec<PathBuf> {
        let recent = self.preferences.get().recent_dirs.into_iter().map(PathBuf::from);
        let sessions = self.registry.all();
        let in_use = sessions.iter().map(|handle| handle.info().project.root.clone());
        let mut folders = Vec::new();
        for folder in recent.chain(in_use).chain(self.teams.trusted_roots()) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders
    }
}
