//! Makes the files of a handoff, in memory. No model is called.

use std::path::Path;

use anyhow::Result;

use super::patches::{self, Patches};
use super::{
    COMMITS_FILE, CONVERSATION_FOLDER, HANDOFFS, LFS_FOLDER, MAX_NAME_CHARS, POSITION_FILE,
    Position, TEXT_FILE, VERSION, WORK_FILE,
};
use crate::base::secrets::Scanner;
use crate::base::text::printable;
use crate::conversation::brief::{clip, goal_in, quote};
use crate::conversation::judge::Trial;
use crate::conversation::sfs::{self, Files};
use crate::conversation::{Conversation, Role};
use crate::repo::{Git, artifacts, changes};

const MAX_QUOTE_BYTES: usize = 4000;
const MAX_LAST_REQUEST_BYTES: usize = 2000;
const MAX_LIST_ITEMS: usize = 100;
const MAX_ITEM_CHARS: usize = 300;
const MAX_COMMANDS: usize = 15;
const MAX_CONTRADICTIONS: usize = 10;
const MAX_COMMAND_CHARS: usize = 200;
const MAX_MEMORY_FILES: usize = 30;
const MAX_MEMORY_WARNINGS: usize = 10;

/// Line endings are part of a patch, and of an LFS file.
const ATTRIBUTES: &str = "*.patch -text\nlfs/* -text -filter\n";

pub struct DraftRequest<'a> {
    /// `None` outside of a repository.
    pub git: Option<Git>,
    /// The checkout.
    pub root: &'a Path,
    /// The session's name.
    pub name: &'a str,
    pub author: String,
    /// Empty for none.
    pub persona: &'a str,
    pub branch: &'a str,
    /// The commit that the session's own work began on.
    pub began: &'a str,
    /// The tips of the remotes' branches.
    pub pushed: &'a [String],
    pub note: String,
    pub conversation: Conversation,
    /// The whole conversation goes along.
    pub transcript: bool,
    /// The names of what agents may run. Changes to those are listed first.
    pub runs_later: &'a [String],
}

pub struct Draft {
    pub files: Files,
    pub warnings: Vec<String>,
}

pub fn draft(mut request: DraftRequest, scanner: &mut Scanner) -> Result<Draft> {
    request.conversation.redact(scanner);
    scanner.clean(&mut request.note, "the note");
    scanner.clean(&mut request.author, "the author's name");
    let patches = match &request.git {
        Some(git) => patches::collect(git, request.began, request.pushed, scanner)?,
        None => Patches::default(),
    };
    let memory = memory_files(request.root);
    let now = jiff::Timestamp::now();

    let mut text = format!(
        "# Handoff: {}\n\nWritten {}. `agents pickup` restores the work and starts an agent on \
         it.\n{}",
        printable(request.name, MAX_NAME_CHARS),
        now.strftime("%F %R UTC"),
        body(&request, &patches, &memory)?
    );
    scanner.clean(&mut text, TEXT_FILE);
    let position = Position {
        version: VERSION,
        created: now.as_millisecond(),
        author: request.author.clone(),
        branch: request.branch.into(),
        head: patches.head,
        base: patches.base,
        last: patches.last_commit,
        persona: request.persona.into(),
    };
    let mut files = Files::from([
        (TEXT_FILE.into(), text.into()),
        (POSITION_FILE.into(), (serde_json::to_string_pretty(&position)? + "\n").into()),
        (COMMITS_FILE.into(), patches.commits),
        (WORK_FILE.into(), patches.work),
        (".gitattributes".into(), ATTRIBUTES.into()),
    ]);
    files.retain(|_, content| !content.is_empty());
    for (pointer, content) in patches.lfs {
        files.insert(format!("{LFS_FOLDER}/{}", pointer.oid()), content);
    }
    if request.transcript {
        for (name, content) in sfs::write(&request.conversation) {
            files.insert(format!("{CONVERSATION_FOLDER}/{name}"), content);
        }
    }

    let mut warnings = scanner.verdict()?;
    let secret = patches.left_out.iter().map(|path| format!("{path} is left out of the patches"));
    warnings.extend(secret.chain(patches.notes).map(|line| printable(&line, MAX_ITEM_CHARS)));
    warnings.extend(memory_warnings(request.git.as_ref(), &memory));
    Ok(Draft { files, warnings })
}

/// The files in which the project keeps what agents should know.
fn memory_files(root: &Path) -> Vec<String> {
    let paths = artifacts::find(root, &[]).files.into_iter().map(|(path, _)| path);
    paths.filter(|path| !path.starts_with(HANDOFFS)).collect()
}

fn memory_warnings(git: Option<&Git>, memory: &[String]) -> Vec<String> {
    let paths: Vec<&str> = memory.iter().map(String::as_str).collect();
    // If git cannot tell, the user is warned of them all.
    let committed = git.and_then(|git| git.committed(&paths).ok()).unwrap_or_default();
    let uncommitted = memory.iter().filter(|path| !committed.contains(*path));
    let warning = |path| format!("the memory file {path} is not committed");
    uncommitted.take(MAX_MEMORY_WARNINGS).map(warning).collect()
}

/// The sections of `HANDOFF.md`. One with nothing to say is left out.
fn body(request: &DraftRequest, patches: &Patches, memory: &[String]) -> Result<String> {
    let conversation = &request.conversation;
    let goal = conversation.goal();
    let mut last_request = goal_in(&conversation.last_words(Role::User));
    if last_request == goal {
        last_request.clear();
    }
    let last_reply = conversation.last_words(Role::Assistant);
    let sections = [
        ("Goal", quote(&clip(&goal, MAX_QUOTE_BYTES))),
        ("Note", quote(&request.note)),
        ("Last request", quote(&clip(&last_request, MAX_LAST_REQUEST_BYTES))),
        ("Where it stopped", quote(&clip(&last_reply, MAX_QUOTE_BYTES))),
        ("Claims that its tools contradict", contradictions(conversation)),
        ("Files changed", list(changed_files(request, &patches.base)?)),
        ("Left out of the patches, as they hold a secret", list(&patches.left_out)),
        ("Not carried as it is", list(&patches.notes)),
        ("Recent commands", list(recent_commands(conversation))),
        ("Project memory", list(memory.iter().take(MAX_MEMORY_FILES))),
        ("Git", list(git_lines(request.branch, patches))),
    ];
    let filled = sections.iter().filter(|(_, text)| !text.is_empty());
    Ok(filled.map(|(title, text)| format!("\n## {title}\n\n{text}")).collect())
}

fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items = items.into_iter().take(MAX_LIST_ITEMS);
    items.map(|item| format!("- {}\n", printable(item.as_ref(), MAX_ITEM_CHARS))).collect()
}

/// Those that differ from `base`. Without git, those that the conversation edited.
fn changed_files(request: &DraftRequest, base: &str) -> Result<Vec<String>> {
    let Some(git) = &request.git else {
        return Ok(request.conversation.edited().into_iter().collect());
    };
    let changes = changes::list(git, base, request.runs_later)?;
    let paths = changes.iter().flat_map(changes::Change::paths).cloned();
    Ok(paths.filter(|path| !path.starts_with(HANDOFFS)).collect())
}

/// Those that no later run has made good, each with its evidence.
fn contradictions(conversation: &Conversation) -> String {
    let standing = Trial::of(&conversation.messages).standing();
    let latest = &standing[standing.len().saturating_sub(MAX_CONTRADICTIONS)..];
    latest.iter().map(|found| format!("- {}\n  But: {}\n", found.claim, found.evidence)).collect()
}

fn recent_commands(conversation: &Conversation) -> Vec<String> {
    let commands = conversation.commands();
    let mut lines = Vec::new();
    for command in &commands[commands.len().saturating_sub(MAX_COMMANDS)..] {
        let outcome = match command.failed {
            Some(true) => "failed",
            Some(false) => "ok",
            None => "no result",
        };
        lines.push(format!("{outcome}: `{}`", printable(&command.text, MAX_COMMAND_CHARS)));
    }
    lines
}

fn git_lines(branch: &str, patches: &Patches) -> Vec<String> {
    let Patches { head, base, .. } = patches;
    let mut lines = Vec::new();
    if !head.is_empty() {
        lines.push(format!("Branch `{branch}` at {head}; the patches start from {base}"));
    }
    if !patches.commits.is_empty() {
        lines.push(format!("By hand: `git am --keep-cr {COMMITS_FILE}`"));
    }
    if !patches.work.is_empty() {
        lines.push(format!("By hand: `git apply {WORK_FILE}`"));
    }
    lines
}
