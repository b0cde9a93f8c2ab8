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

fn needs_refresh(file: &ToolFile, rules: &str) -> bool {
    let document = &file.document;
    document.has_block()
        && !file.is_source()
        && !document.is_conflicted
        && !document.is_edited(rules)
        && !document.holds(rules)
        && !document.holds(IMPORT)
}

/// Brings each block up to date that is there and that nobody has edited. Returns what to tell.
pub fn refresh(root: &Path, files: &Snapshot) -> Vec<String> {
    let rules = checked_text(files).unwrap_or_default();
    if rules.is_empty() {
        return Vec::new();
    }
    let mut refreshed = Vec::new();
    let mut messages = Vec::new();
    for file in all_targets().filter_map(|name| ToolFile::open(root, name).ok()) {
        if needs_refresh(&file, rules) {
            match file.save(root, &file.document.render(Some(rules))) {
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
pub fn copy_for(reads: &RulesFiles, checkout: &Path, rules: &str, as_if_refreshed: bool) -> Copy {
    let has_any = |names: &&Vec<String>| names.iter().any(|name| checkout.join(name).exists());
    let names = reads.files.iter().find(has_any).into_iter().flatten();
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
