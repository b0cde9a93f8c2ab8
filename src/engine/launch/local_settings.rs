//! An agent's settings for a project that git ignores, such as `.claude/settings.local.json`. In a
//! linked worktree it can read them from the main checkout, which a sandbox does not see.

use std::io;
use std::path::Path;

use super::{Inputs, Launcher};
use crate::base::files;
use crate::engine::store::record::Spec;
use crate::repo::Worktree;

const COPY_MODE: u32 = 0o600;

impl Launcher {
    /// For a new private clone. What stays behind is named when the sandbox starts.
    pub fn copy_local_settings(&self, spec: &Spec, inputs: &Inputs) {
        let Some(clone) = spec.worktree.as_ref().filter(|worktree| worktree.private) else {
            return;
        };
        let Ok(Some(agent)) = inputs.agent_of(spec) else { return };
        let git = self.projects.git(&clone.dir, &inputs.origin.env);
        for name in &agent.sandbox.project_settings {
            let is_missing = clone.main.join(name).is_file() && !clone.dir.join(name).exists();
            // Any other would be committed with the agent's work.
            if is_missing
                && git.run(&["check-ignore", "--", name]).is_ok()
                && let Err(error) = copy(clone, name.as_ref())
            {
                tracing::warn!("cannot copy {name} into {}: {error}", clone.dir.display());
            }
        }
    }
}

fn copy(clone: &Worktree, path: &Path) -> io::Result<u64> {
    let mut original = files::open_beneath(&clone.main, path)?;
    io::copy(&mut original, &mut files::create_beneath(&clone.dir, path, COPY_MODE)?)
}
