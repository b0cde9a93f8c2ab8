//! Puts a new session where another one is now.

use super::new_session::NewSession;
use crate::config::SandboxKind;
use crate::engine::store::record::Record;
use crate::repo::Project;

impl NewSession {
    /// Blocks.
    pub(super) fn put_beside(&mut self, Record { mut spec, status }: Record) {
        let present = status.present_dir.filter(|dir| spec.can_start_in(dir));
        match (present, &spec.sandbox) {
            (None, _) => {}
            (Some(present), Some(sandbox)) => {
                let shares_it = !self.workspace.worktree
                    && self.workspace.sandbox.is_none_or(|kind| kind == sandbox.kind);
                self.record.status.present_dir = shares_it.then_some(present);
            }
            (Some(present), None)
                if Project::discover(&present).checkout == spec.find_project().checkout =>
            {
                spec.dir = present;
            }
            // It has left its project, so all that the two share is the host.
            (Some(present), None) => {
                self.record.spec.dir = present;
                if !self.workspace.worktree {
                    self.workspace.sandbox.get_or_insert(SandboxKind::None);
                }
                return;
            }
        }
        self.record.spec.dir.clone_from(&spec.dir);
        self.beside = Some(spec);
    }
}
