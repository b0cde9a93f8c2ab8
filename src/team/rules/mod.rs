//! Compiles `rules.md` into the files that agents read, so that each reads the rules once.
//!
//! - `AGENTS.md` has them, for Codex, Copilot and opencode.
//! - `GEMINI.md` imports that. Copilot reads this file too, but follows no import in it.
//! - `.claude/CLAUDE.md` has a copy, which no other tool reads. An import there would be skipped
//!   when Claude starts in a subfolder.

mod block;
mod launch;
mod tool_file;

use std::path::Path;

use anyhow::{Result, bail};

use super::Snapshot;
use super::files::{RULES, Role};
pub(super) use block::Document;
pub use block::version;
pub use launch::{Copy, Reader, copy_for, refresh};
pub(super) use tool_file::{ToolFile, is_import_of_shared};

pub const SHARED: &str = "AGENTS.md";
pub(super) const CLAUDE: &str = "CLAUDE.md";
const CLAUDE_ALONE: &str = ".claude/CLAUDE.md";
pub(super) const GEMINI: &str = "GEMINI.md";
const COPILOT: &str = ".github/copilot-instructions.md";
pub const OPTIONAL_TARGETS: [&str; 4] = [CLAUDE, "codex.md", ".cursorrules", COPILOT];
const IMPORT: &str = "@./AGENTS.md";
/// Codex reads no more of `AGENTS.md`, unless its `project_doc_max_bytes` is raised.
const CODEX_MAX_BYTES: usize = 32 << 10;
const CODEX_OVERRIDE: &str = "AGENTS.override.md";

/// Every file that can have a block.
pub fn all_targets() -> impl Iterator<Item = &'static str> {
    [SHARED, GEMINI, CLAUDE_ALONE].into_iter().chain(OPTIONAL_TARGETS)
}

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum FileState {
    Current,
    /// For a check: it is not as it would be written.
    Outdated,
    Written,
    /// Its block is no longer wanted, and was taken out.
    Removed,
    Edited,
    Failed,
}

#[derive(Debug)]
pub struct FileReport {
    pub path: String,
    pub state: FileState,
    /// Why it was left as it is.
    pub problem: String,
}

#[derive(Debug, Default)]
pub struct Report {
    pub files: Vec<FileReport>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Check,
    Write,
    /// Even over an edit.
    Force,
}

/// `is_ignored` says whether git would leave a new file out of every clone.
pub fn compile(
    root: &Path,
    files: &Snapshot,
    mode: Mode,
    is_ignored: impl Fn(&str) -> bool,
) -> Result<Report> {
    let rules = checked_text(files)?;
    let is_first = !rules.is_empty() && !root.join(SHARED).exists();
    let mut report = Report::default();
    let mut handled: Vec<ToolFile> = Vec::new();
    let mut wanted = targets(root, files, is_ignored);
    // Of two names for one file, the one that needs the most decides.
    wanted.sort_by_key(|(_, body)| (body.is_none(), *body == Some(IMPORT)));
    for (name, body) in wanted {
        let body = body.filter(|_| !rules.is_empty());
        // Its author's own git may ignore it, and with neither file Claude reads the shared one.
        let may_lack = || [CLAUDE, CLAUDE_ALONE].iter().all(|name| !root.join(name).exists());
        if mode == Mode::Check && name == CLAUDE_ALONE && may_lack() {
            continue;
        }
        match ToolFile::open(root, name) {
            Ok(file) if file.is_source() || handled.iter().any(|other| other.is_same(&file)) => {}
            Ok(file) => {
                if body.is_some() || file.document.has_block() {
                    report.files.push(update(root, &file, body, mode));
                }
                report.warnings.extend(warning(name, &file, body));
                handled.push(file);
            }
            Err(error) if body.is_some() => {
                let problem = format!("{error:#}");
                report.files.push(FileReport {
                    path: name.into(),
                    state: FileState::Failed,
                    problem,
                });
            }
            // A file that is no target need not be one that we could write.
            Err(_) => {}
        }
    }
    if !rules.is_empty() {
        report.warnings.extend(project_warnings(root, rules, is_first));
    }
    Ok(report)
}

/// What keeps an agent from reading the rules, or the user's own text. With `is_first`, the shared
/// file is new.
fn project_warnings(root: &Path, rules: &str, is_first: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    let has_own_text = |file: ToolFile| !file.document.own_text().is_empty();
    if is_first && ToolFile::open(root, CLAUDE).is_ok_and(has_own_text) {
        warnings.push(format!(
            "opencode no longer reads {CLAUDE} once there is an {SHARED}; `agents team init \
             --adopt` moves its text into the rules"
        ));
    }
    if root.join(CODEX_OVERRIDE).exists() {
        warnings.push(format!("Codex reads {CODEX_OVERRIDE} in the place of {SHARED}"));
    }
    let is_import =
        |word: &&str| word.starts_with('@') && word.trim_end_matches(['.', ',']).ends_with(".md");
    if let Some(import) = rules.split_whitespace().find(is_import) {
        warnings.push(format!("most agents do not follow the import {import} in the rules"));
    }
    for entry in std::fs::read_dir(root).into_iter().flatten().flatten() {
        let found = entry.file_name().to_string_lossy().into_owned();
        let is_misspelt = |name: &&str| **name != found && name.eq_ignore_ascii_case(&found);
        if let Some(name) = [SHARED, CLAUDE, GEMINI].into_iter().find(is_misspelt) {
            warnings.push(format!("agents read {name} and not {found}; move its text to {RULES}"));
        }
    }
    warnings
}

/// With a broken file, nobody knows what the blocks should hold.
pub fn checked_text(files: &Snapshot) -> Result<&str> {
    let mut problems = [Role::Settings, Role::Rules].into_iter();
    if let Some(problem) = problems.find_map(|role| files.problem_of(role, "")) {
        bail!("{problem}");
    }
    if block::has_marker(&files.rules) {
        bail!("{RULES} holds a marker of the compiled block; delete that line");
    }
    Ok(&files.rules)
}

/// Each file's name, and what its block is to hold if it is to have one.
fn targets<'a>(
    root: &Path,
    files: &'a Snapshot,
    is_ignored: impl Fn(&str) -> bool,
) -> Vec<(&'static str, Option<&'a str>)> {
    let chosen = files.settings.iter().flat_map(|settings| &settings.rules.targets);
    let chosen: Vec<&str> = chosen.map(|target| target.0).collect();
    let open = |name| ToolFile::open(root, name).ok();
    let [shared, gemini, claude, alone] = [SHARED, GEMINI, CLAUDE, CLAUDE_ALONE].map(open);
    let has_own_text =
        |file: &Option<ToolFile>| file.iter().any(|file| !file.document.own_text().is_empty());
    let leads_to_rules = |file: &ToolFile| {
        file.is_source()
            || file.imports_shared()
            || [&shared, &gemini].into_iter().flatten().any(|other| other.is_same(file))
    };
    let has_claudes_file = claude.iter().any(ToolFile::exists) || has_own_text(&alone);
    let claude_needs_copy = !chosen.contains(&CLAUDE)
        && ![&claude, &alone].into_iter().flatten().any(leads_to_rules)
        // Claude reads the shared file only while it has none of its own.
        && (has_claudes_file || !has_own_text(&shared))
        && (alone.iter().any(ToolFile::exists) || !is_ignored(CLAUDE_ALONE));

    let rules = &*files.rules;
    let body = |name| match name {
        SHARED => Some(rules),
        GEMINI => (!gemini.iter().any(ToolFile::imports_shared)).then_some(IMPORT),
        CLAUDE_ALONE => claude_needs_copy.then_some(rules),
        _ => chosen.contains(&name).then_some(rules),
    };
    all_targets().map(|name| (name, body(name))).collect()
}

fn update(root: &Path, file: &ToolFile, body: Option<&str>, mode: Mode) -> FileReport {
    let ToolFile { path, document, .. } = file;
    let report = |state, problem| FileReport { path: path.clone(), state, problem };
    if body.is_some_and(|body| document.holds(body)) {
        return report(FileState::Current, String::new());
    }
    if mode != Mode::Force && document.is_edited(body.unwrap_or_default()) {
        let problem = format!(
            "the block in {path} was edited; copy what you want to keep to {RULES}, and then add \
             --force"
        );
        return report(FileState::Edited, problem);
    }
    if mode == Mode::Check {
        return report(FileState::Outdated, format!("{path} is out of date; run `agents rules`"));
    }
    match file.save(root, &document.render(body)) {
        Ok(()) if body.is_some() => report(FileState::Written, String::new()),
        Ok(()) => report(FileState::Removed, String::new()),
        Err(error) => report(FileState::Failed, format!("{error:#}")),
    }
}

fn warning(name: &str, file: &ToolFile, body: Option<&str>) -> Option<String> {
    let bytes = file.document.render(Some(body?)).len();
    if name == SHARED && bytes > CODEX_MAX_BYTES {
        Some(format!(
            "{name} has {bytes} bytes, and Codex reads only the first {CODEX_MAX_BYTES} (32 KiB)"
        ))
    } else if [CLAUDE, COPILOT].contains(&name) && !file.document.own_text().is_empty() {
        Some(format!("Copilot reads the rules twice, since {name} differs from {SHARED}"))
    } else {
        None
    }
}
