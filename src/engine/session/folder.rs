//! Follows a shell from folder to folder.

use std::time::Duration;

use super::{Session, Timer};
use crate::platform;

/// A `cd` is followed by a prompt, so only output is a reason to look.
const LOOK_AFTER: Duration = Duration::from_millis(250);

impl Session {
    /// Any other program starts again where it began, wherever it has gone since.
    fn is_shell(&self) -> bool {
        let spec = &self.record.spec;
        let Some(name) = &spec.agent else {
            let is_found_anywhere = |name: &String| name.starts_with('/') || !name.contains('/');
            return platform::is_interactive_shell(&spec.args)
                && spec.args.first().is_some_and(is_found_anywhere);
        };
        self.catalog.get(name.as_str()).is_some_and(|agent| agent.shell)
            && spec.args.iter().all(|arg| arg.starts_with('-'))
    }

    pub(super) fn follow_folder_soon(&mut self) {
        if self.is_shell() {
            self.timers.start(Timer::Folder, LOOK_AFTER);
        }
    }

    /// Blocks.
    pub(super) fn follow_folder(&mut self) {
        let Some(seen) = self.shell_pid().and_then(platform::shell_folder) else { return };
        let spec = &self.record.spec;
        let present = Some(seen).filter(|dir| *dir != spec.dir && spec.can_start_in(dir));
        if self.record.status.present_dir != present {
            self.record.status.present_dir = present;
            self.save();
        }
    }

    /// In a sandbox the shell is not the process that we started, and not even its descendant.
    fn shell_pid(&mut self) -> Option<u32> {
        if !self.is_shell() {
            return None;
        }
        if self.record.spec.sandbox.is_none() {
            return self.pty().map(|pty| pty.pid);
        }
        let mark = format!("{}={}", crate::SESSION_VARIABLE, self.id());
        let known = &mut self.running()?.sandboxed_shell;
        *known = known.or_else(|| platform::marked_shell(&mark));
        *known
    }
}
