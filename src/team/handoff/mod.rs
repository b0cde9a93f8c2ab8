//! A handoff: a folder in the repository from which another person or agent can go on.

mod patches;
mod pickup;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::base::secrets::Scanner;
use crate::base::text::printable;
use crate::conversation::brief::{clip, goal_in, quote};
use crate::conversation::sfs::{self, Files};
use crate::conversation::{Conversation, Role};
use crate::repo::{Git, artifacts};
use patches::save_work;
pub use pickup::{Arrived, open};

pub const HANDOFFS: &str = ".agents/handoffs";
const VERSION: u32 = 1;
const MAX_PATCH: u64 = 32 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Position {
    version: u32,
    created: i64,
    branch: String,
    head: String,
    /// The commit that `commits.patch` applies to.
    base: String,
    /// The time and subject of the last commit, by which it is known once it has been applied.
    last: String,
}

pub struct Request<'a> {
    pub git: Option<Git>,
    pub root: &'a Path,
    pub name: &'a str,
    pub branch: &'a str,
    /// The commit that the session began on.
    pub began: &'a str,
    pub note: String,
    pub conversation: Conversation,
    pub transcript: bool,
}

pub struct Draft {
    pub files: Files,
    pub warnings: Vec<String>,
}

pub fn draft(mut request: Request, scanner: &mut Scanner) -> Result<Draft> {
    scanner.clean_conversation(&mut request.conversation);
    scanner.clean(&mut request.note, "the note");
    let (mut files, mut left_out, now) = (Files::new(), BTreeSet::new(), jiff::Timestamp::now());
    let mut position = Position {
        version: VERSION,
        created: now.as_millisecond(),
        branch: request.branch.into(),
        ..Position::default()
    };
    let changed = request
        .git
        .as_ref()
        .map(|git| save_work(git, &request, scanner, &mut left_out, &mut position, &mut files))
        .transpose()?;
    let conversation = &request.conversation;
    let memory: Vec<String> = artifacts::find(request.root, &[])
        .files
        .into_iter()
        .map(|(path, _)| path)
        .filter(|path| !path.starts_with(HANDOFFS))
        .collect();
    let list = |items: &mut dyn Iterator<Item = String>| {
        items.take(100).map(|item| format!("- {}\n", printable(&item, 300))).collect::<String>()
    };
    let commands = conversation.commands();
    let outcome = |failed: &Option<bool>| match failed {
        Some(true) => "failed",
        Some(false) => "ok",
        None => "no result",
    };
    let restore = [("commits.patch", "git am --keep-cr"), ("work.patch", "git apply")]
        .into_iter()
        .filter(|(name, _)| files.contains_key(*name))
        .map(|(name, how)| format!("By hand: `{how} {name}`"));
    let place = (!position.head.is_empty()).then(|| {
        format!(
            "Branch `{}` at {}; the patches start from {}",
            position.branch, position.head, position.base
        )
    });
    let sections = [
        ("Goal", quote(&clip(&conversation.goal(), 4000))),
        ("Note", quote(&request.note)),
        (
            "Last request",
            quote(&clip(
                &Some(goal_in(&conversation.last_words(Role::User)))
                    .filter(|last| *last != conversation.goal())
                    .unwrap_or_default(),
                2000,
            )),
        ),
        ("Where it stopped", quote(&clip(&conversation.last_words(Role::Assistant), 4000))),
        (
            "Files changed",
            list(
                &mut changed
                    .unwrap_or_else(|| conversation.edited().into_iter().collect())
                    .into_iter(),
            ),
        ),
        ("Left out of the patches, as they hold a secret", list(&mut left_out.iter().cloned())),
        (
            "Recent commands",
            list(&mut commands[commands.len().saturating_sub(15)..].iter().map(
                |(command, failed)| format!("{}: `{}`", outcome(failed), printable(command, 200)),
            )),
        ),
        ("Project memory", list(&mut memory.iter().take(30).cloned())),
        ("Git", list(&mut place.into_iter().chain(restore))),
    ];
    let body: String = sections
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(title, text)| format!("\n## {title}\n\n{text}"))
        .collect();
    let mut text = format!(
        "# Handoff: {}\n\nWritten {}. `agents pickup` restores the work and starts an agent on it.\n{body}",
        printable(request.name, 64),
        now.strftime("%F %R UTC")
    );
    scanner.clean(&mut text, "HANDOFF.md");
    files.insert("HANDOFF.md".into(), text.into());
    files.insert("position.json".into(), (serde_json::to_string_pretty(&position)? + "\n").into());
    // Line endings are part of a patch.
    files.insert(".gitattributes".into(), b"*.patch -text\n".into());
    if request.transcript {
        files.extend(
            sfs::write(conversation)
                .into_iter()
                .map(|(name, content)| (format!("conversation.sfs/{name}"), content)),
        );
    }
    let mut warnings = scanner.verdict()?;
    warnings.extend(left_out.iter().map(|path| format!("{path} is left out of the patches")));
    let committed = request
        .git
        .and_then(|git| git.committed(&memory.iter().map(String::as_str).collect::<Vec<_>>()).ok())
        .unwrap_or_default();
    warnings.extend(
        memory
            .iter()
            .filter(|path| !committed.contains(*path))
            .take(10)
            .map(|path| format!("the memory file {path} is not committed")),
    );
    Ok(Draft { files, warnings })
}

/// Returns the new folder's path in the checkout.
pub fn write(root: &Path, name: &str, files: &Files) -> Result<String> {
    ensure!(
        ![".agents", HANDOFFS].iter().any(|part| root.join(part).is_symlink()),
        "{HANDOFFS} is a link, so no handoff is written there"
    );
    fs::create_dir_all(root.join(HANDOFFS))?;
    let stem =
        format!("{HANDOFFS}/{}-{}", jiff::Timestamp::now().strftime("%F"), crate::repo::slug(name));
    let dir = [stem.clone()]
        .into_iter()
        .chain((2..1000).map(|n| format!("{stem}-{n}")))
        .find(|dir| fs::create_dir(root.join(dir)).is_ok())
        .context("cannot create the handoff's folder")?;
    for (name, content) in files {
        let path = root.join(&dir).join(name);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        std::io::Write::write_all(&mut fs::File::create_new(path)?, content)?;
    }
    Ok(dir)
}
