//! The folder in which a shell starts again, or another starts beside it.
//!
//! A sandbox chooses its shell's present folder, and can swap that for a link at any time. So that
//! folder decides no project and no mount, and is entered only inside a sandbox of the same root.

use std::path::Path;

use crate::base::text::printable;
use crate::engine::store::record::{Record, Spec};

const MAX_QUOTED_PATH: usize = 500;

impl Spec {
    /// Whether a folder is there, under its real path, and for a sandbox in its checkout. Blocks.
    pub fn can_start_in(&self, dir: &Path) -> bool {
        self.sandbox.as_ref().is_none_or(|sandbox| dir.starts_with(&sandbox.root))
            && super::origin::existing_folder(dir).is_ok_and(|real| real == dir)
    }
}

impl Record {
    /// Has a copy of the record launch in the present folder. Returns a warning if it cannot.
    pub(super) fn enter_present_dir(&mut self) -> Option<String> {
        let present = self.status.present_dir.take()?;
        if !self.spec.can_start_in(&present) {
            let gone = printable(&present.to_string_lossy(), MAX_QUOTED_PATH);
            let first = self.spec.dir.display();
            return Some(format!("{gone} is gone, so `{}` starts in {first}", self.status.name));
        }
        match self.spec.sandbox {
            Some(_) => self.status.present_dir = Some(present),
            None => self.spec.dir = present,
        }
        None
    }
}
