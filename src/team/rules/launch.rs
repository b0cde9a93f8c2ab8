//! What a launch does about the rules. None of it fails: a file that cannot be used is left out.

use std::path::Path;

use super::{IMPORT, SHARED, ToolFile, all_targets, checked_text};
use crate::agent::RulesFiles;
use crate::team::{Snapshot, files};

/// What an agent finds of the rules in its checkout.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
pub enum Copy {
    Missing,
    Different,
    Current,
}

/// An agent, and where it starts.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub reads: &'a RulesFiles,
    pub checkout: &'a Path,
    pub dir: &'a Path,
    /// `None` in a sandbox, which sees no folder above its checkout.
    pub home: Option<&'a Path>,
}

impl Reader<'_> {
    fn finds_any(&self, names: &[String]) -> bool {
        let is_seen = |folder: &&Path| self.home.is_some() || folder.starts_with(self.checkout);
        let others = self.dir.ancestors().filter(is_seen).filter(|_| self.reads.from_any_folder);
        let has = |folder: &Path, name: &String| {
            // In the home, the agent's own folder has the user's instructions and no project's.
            let is_users = Some(folder) == self.home && name.contains('/');
            !is_users && folder.join(name).exists()
        };
        others.chain([self.checkout]).any(|folder| names.iter().any(|name| has(folder, name)))
    }
}

fn needs_refresh(file: &ToolFile, rules: &str) -> bool {
    let document = &file.document;
    document.has_block()
        && !file.is_source()
        // Its other name may be outside the checkout.
        && !file.is_hard_linked()
        && !document.is_conflicted
        && !document.is_edited(rules)
        && !document.holds(rules)
        && !document.holds(IMPORT)
}

/// Brings each block up to date that is there and that nobody has edited. Returns what to tell.
/// `scan` is asked before each write.
pub fn refresh(
    root: &Path,
    files: &Snapshot,
    scan: impl Fn() -> anyhow::Result<()>,
) -> Vec<String> {
    let rules = checked_text(files).unwrap_or_default();
    if rules.is_empty() {
        return Vec::new();
    }
    let mut refreshed = Vec::new();
    let mut messages = Vec::new();
    for file in all_targets().filter_map(|name| ToolFile::open(root, name).ok()) {
        if needs_refresh(&file, rules) {
            match scan().and_then(|()| file.save(root, &file.document.render(Some(rules)))) {
                Ok(()) => refreshed.push(file.path),
                Err(error) => messages.push(format!("the rules were not refreshed: {error:#}")),
            }
        } else if file.document.is_edited(rules) {
            messages
                .push(format!("the rules in {} were edited there; see `agents rules`", file.path));
        }
    }
    if !refreshed.is_empty() {
        messages.push(format!("refreshed the rules in {}", refreshed.join(", ")));
    }
    messages.dedup();
    messages
}

/// With `as_if_refreshed`, it answers as it would after [`refresh`].
pub fn copy_for(reader: &Reader, rules: &str, as_if_refreshed: bool) -> Copy {
    let Reader { reads, checkout, .. } = *reader;
    let names = reads.files.iter().find(|names| reader.finds_any(names)).into_iter().flatten();
    let mut read: Vec<ToolFile> = names.flat_map(|name| ToolFile::open(checkout, name)).collect();
    let imports = |file: &ToolFile| file.imports_shared() || file.document.has_line(IMPORT);
    if reads.imports && read.iter().any(imports) {
        read.extend(ToolFile::open(checkout, SHARED));
    }
    let copy_in = |file: &ToolFile| {
        let text = files::visible(file.text.as_deref().unwrap_or_default());
        let is_refreshed = as_if_refreshed && needs_refresh(file, rules);
        // A block that is just as it was compiled may say more than the rules now do.
        let is_as_compiled = file.document.has_block() && !file.document.is_edited("");
        if is_refreshed || file.document.holds(rules) || (!is_as_compiled && text.contains(rules)) {
            Copy::Current
        } else if file.document.has_block() && !file.document.holds(IMPORT) {
            Copy::Different
        } else {
            Copy::Missing
        }
    };
    read.iter().map(copy_in).max().unwrap_or(Copy::Missing)
}
