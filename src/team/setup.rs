//! Turns the team files on in a project, and takes over the rules that it has.

use std::path::Path;

use anyhow::{Result, ensure};

use super::files::{self, CONTEXT, RULES, SETTINGS};
use super::rules::{CLAUDE, GEMINI, SHARED, ToolFile, is_import_of_shared};
use super::settings::TEMPLATE;
use crate::base::files::read_beneath;
use crate::base::secrets::{Scanner, SecretsMode};

/// A comment at the top of these two files is for people, and no agent is given it.
const RULES_TEMPLATE: &str =
    "<!-- Rules for every agent. After a change, run `agents rules`. -->\n";
const CONTEXT_TEMPLATE: &str =
    "<!-- What every session should know of this project: its purpose, layout and commands. -->\n";

/// Writes the files that are not there yet, and returns their paths.
pub fn write_missing(root: &Path) -> Result<Vec<String>> {
    let mut written = Vec::new();
    // The settings come last, since they turn the rest on.
    for (path, text) in [(RULES, RULES_TEMPLATE), (CONTEXT, CONTEXT_TEMPLATE), (SETTINGS, TEMPLATE)]
    {
        if files::find(root, path).is_none() {
            files::write(root, path, text)?;
            written.push(path.into());
        }
    }
    Ok(written)
}

/// The user's own rules files, and how their text is to be moved.
pub struct Adoption(Vec<Adopted>);

struct Adopted {
    file: ToolFile,
    moved: String,
    /// Its lines that import other files. They work only where they are.
    kept: String,
}

impl Adoption {
    /// Changes nothing. A file that git ignores is private, so it stays as it is.
    pub fn plan(root: &Path, is_ignored: impl Fn(&str) -> bool) -> Result<Adoption> {
        let mut all: Vec<Adopted> = Vec::new();
        for name in [SHARED, CLAUDE, GEMINI] {
            let file = match ToolFile::open(root, name) {
                Err(_) if name == GEMINI => continue,
                file => file?,
            };
            if file.is_source() || all.iter().any(|other| other.file.is_same(&file)) {
                continue;
            }
            let own = file.document.own_text();
            let mut is_code = false;
            let is_import = |line: &&str| {
                is_code ^= line.starts_with("```");
                !is_code && line.starts_with('@') && !line.trim().contains(' ')
            };
            let (mut kept, moved): (Vec<&str>, Vec<&str>) = own.lines().partition(is_import);
            kept.retain(|line| !is_import_of_shared(line.trim()));
            let moved = moved.join("\n");
            // Gemini's file goes only if it is a copy, which Gemini would otherwise read twice.
            let is_wanted =
                name != GEMINI || all.iter().any(|other| other.moved.trim() == moved.trim());
            if is_wanted && !own.is_empty() && !is_ignored(&file.path) {
                all.push(Adopted { moved, kept: kept.join("\n"), file });
            }
        }
        Ok(Adoption(all))
    }

    pub fn paths(&self) -> Vec<String> {
        self.0.iter().map(|adopted| adopted.file.path.clone()).collect()
    }

    /// Taking a secret out would lose it, since its file is emptied.
    pub fn check_for_secrets(&self, scanner: &mut Scanner) -> Result<Vec<String>> {
        for Adopted { file, moved, .. } in &self.0 {
            scanner.find(moved, &file.path);
        }
        let findings = Vec::from_iter(scanner.findings.clone()).join(", ");
        ensure!(
            findings.is_empty() || scanner.mode == SecretsMode::Warn,
            "nothing was written: found {findings}; take that out first"
        );
        scanner.verdict()
    }

    /// The text is in `rules.md` before it leaves its own file. That must be readable.
    pub fn carry_out(self, root: &Path) -> Result<()> {
        let path = files::spelled(root, RULES);
        let mut rules = files::visible(&read_beneath(root, &path)?.0);
        for Adopted { moved, .. } in &self.0 {
            if !format!("\n{rules}\n").contains(&format!("\n{}\n", moved.trim())) {
                rules = format!("{}\n\n{}\n", rules.trim_end(), moved.trim());
            }
        }
        let limit = files::Role::Rules.max_bytes();
        ensure!(rules.len() as u64 <= limit, "the rules would have more than {} KiB", limit >> 10);
        files::write(root, &path, &rules)?;
        for Adopted { mut file, kept, .. } in self.0 {
            file.document.replace_own_text(&kept);
            file.save(root, &file.document.render(None))?;
        }
        Ok(())
    }
}
