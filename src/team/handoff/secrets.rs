//! Takes out of a handoff's patches what must not travel.

use std::collections::BTreeSet;

use super::sections::{self, Section};
use super::{HANDOFFS, MAX_PATH_CHARS};
use crate::base::secrets::{Scanner, SecretsMode};
use crate::base::text::printable;
use crate::repo::{Git, changes};

/// The place of a secret that is in no file.
pub(super) const COMMIT_MESSAGE: &str = "a commit message";

/// Takes earlier handoffs out of patches, and the files that hold a secret.
pub(super) struct SecretFilter<'a> {
    pub git: &'a Git,
    pub scanner: &'a mut Scanner,
    pub left_out: BTreeSet<String>,
}

impl SecretFilter<'_> {
    pub fn apply(&mut self, patch: &[u8]) -> Vec<u8> {
        sections::filter(patch, |section| self.keeps(section))
    }

    fn keeps(&mut self, section: &Section) -> bool {
        let path = section.path().unwrap_or(COMMIT_MESSAGE.into());
        if path.starts_with(HANDOFFS) {
            return false;
        }
        let content = if section.is_binary() {
            // A binary patch is compressed, so the file itself is looked at, if it is still there.
            let (text, _is_truncated) = changes::read(self.git, &path).unwrap_or_default();
            text
        } else {
            let text = String::from_utf8_lossy(section.0);
            let without_signs = text.lines().map(|line| line.get(1..).unwrap_or_default());
            without_signs.collect::<Vec<_>>().join("\n")
        };
        let may_travel = self.may_travel(&content, &path);
        if !may_travel {
            self.left_out.insert(path);
        }
        may_travel
    }

    pub fn may_travel(&mut self, content: &str, path: &str) -> bool {
        let findings = self.scanner.find(content, &printable(path, MAX_PATH_CHARS));
        findings.is_empty() || self.scanner.mode == SecretsMode::Warn
    }
}
