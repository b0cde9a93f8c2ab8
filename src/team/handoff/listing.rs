//! A checkout's handoffs as they are listed: whose each is, what it is about, and how far it has
//! come. All text that leaves here is one safe line.

use std::path::Path;

use anyhow::Result;

use super::folder::{self, Folder, Found};
use super::pickups::PickupFile;
use super::travel::{Stage, Travel};
use super::{MAX_NAME_CHARS, MAX_PATH_CHARS, POSITION_FILE};
use crate::base::clock;
use crate::base::text::{counted, printable};
use crate::repo::Git;

const MAX_LISTED: usize = 100;
const MAX_PROBLEMS: usize = 10;
const MAX_QUOTE_CHARS: usize = 500;

#[derive(Default)]
pub struct Listing {
    /// Newest first.
    pub handoffs: Vec<Listed>,
    pub problems: Vec<String>,
}

/// `Handoff` in `assets/agents.proto` describes the fields.
pub struct Listed {
    pub name: String,
    pub created: i64,
    pub author: String,
    pub branch: String,
    pub note: String,
    pub goal: String,
    pub stage: Stage,
    pub pickups: Vec<Pickup>,
}

pub struct Pickup {
    pub by: String,
    pub time: i64,
    pub stage: Stage,
}

/// The ways to a checkout's repository.
pub struct Repository {
    pub own: Git,
    /// Where the remotes are known. A private clone's only remote is the user's checkout.
    pub with_remotes: Git,
}

/// All the handoffs of a checkout, or the one that is `wanted`. Git is asked for only if there is
/// one, and is `None` outside of a repository.
pub fn list(
    root: &Path,
    wanted: &str,
    repository: impl FnOnce() -> Option<Repository>,
) -> Result<Listing> {
    let Found { mut folders, mut problems } = match wanted {
        "" => folder::find_all(root),
        name => Found { folders: vec![folder::find(root, name)?], problems: Vec::new() },
    };
    problems.truncate(MAX_PROBLEMS);
    if folders.len() > MAX_LISTED {
        let older = counted(folders.len() - MAX_LISTED, "older handoff");
        problems.push(format!("the list leaves out {older}"));
        folders.truncate(MAX_LISTED);
    }
    if folders.is_empty() {
        return Ok(Listing { handoffs: Vec::new(), problems });
    }

    let pickups: Vec<_> = folders.iter().map(Folder::pickups).collect();
    let mut paths: Vec<String> = folders.iter().map(|it| it.path(POSITION_FILE)).collect();
    paths.extend(pickups.iter().flatten().map(|(path, _)| path.clone()));
    let travel = repository().map(|repository| Travel::survey(repository, &paths)).transpose();
    let travel = travel.unwrap_or_else(|error| {
        problems.push(format!("cannot tell which handoffs are committed or pushed: {error:#}"));
        None
    });
    let describe = |(folder, pickups)| describe(folder, pickups, travel.as_ref());
    Ok(Listing { handoffs: folders.into_iter().zip(pickups).map(describe).collect(), problems })
}

fn describe(
    folder: Folder,
    mut pickups: Vec<(String, PickupFile)>,
    travel: Option<&Travel>,
) -> Listed {
    let stage = |path: &str| travel.map_or(Stage::Written, |travel| travel.stage(path));
    // A time from the far past or the future is no time at all.
    let plausible = |time: i64| time.clamp(0, clock::now());
    if let Some(travel) = travel {
        pickups.extend(travel.pickups_on_remotes(&folder, &pickups));
    }
    let pickup = |(path, file): (String, PickupFile)| Pickup {
        by: printable(if file.by.is_empty() { "someone" } else { &file.by }, MAX_NAME_CHARS),
        time: plausible(file.time),
        stage: stage(&path),
    };
    let mut pickups: Vec<Pickup> = pickups.into_iter().map(pickup).collect();
    pickups.sort_by_key(|pickup| pickup.time);

    let position_file = folder.path(POSITION_FILE);
    let author = match &folder.position.author[..] {
        // An earlier release did not write it down.
        "" => travel.and_then(|travel| travel.committer_of(&position_file)).unwrap_or_default(),
        author => author.into(),
    };
    // Its preview tells why it has none.
    let text = folder.shown_text().unwrap_or_default();
    Listed {
        created: plausible(folder.position.created),
        author: printable(&author, MAX_NAME_CHARS),
        branch: printable(&folder.position.branch, MAX_PATH_CHARS),
        note: quoted_under("Note", &text),
        goal: quoted_under("Goal", &text),
        stage: stage(&position_file),
        pickups,
        name: folder.name,
    }
}

/// The words of one section of `HANDOFF.md`.
fn quoted_under(title: &str, text: &str) -> String {
    let is_title = |line: &str| {
        line.strip_prefix("## ").is_some_and(|found| found.trim().eq_ignore_ascii_case(title))
    };
    let section = text.lines().skip_while(|line| !is_title(line)).skip(1);
    let lines = section.take_while(|line| !line.starts_with("## "));
    let words = lines.flat_map(|line| line.strip_prefix('>').unwrap_or(line).split_whitespace());
    printable(&words.collect::<Vec<_>>().join(" "), MAX_QUOTE_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::brief::quote;

    #[test]
    fn a_note_comes_back_as_its_words_whatever_it_and_the_goal_hold() {
        let mut rng = fastrand::Rng::with_seed(1);
        let parts = ["word", "\n", "\r\n", " ", "## Note", "## Git", ">", "日本"];
        for _ in 0..500 {
            let mut any = || (0..12).map(|_| rng.choice(parts).unwrap()).collect::<String>();
            let goal = any();
            let note = any();
            let text =
                format!("## Goal\n\n{}\n## Note\n\n{}\n## Git\n\n- x", quote(&goal), quote(&note));
            let words: Vec<&str> = note.split_whitespace().collect();
            assert_eq!(quoted_under("Note", &text), words.join(" "));
        }
        assert_eq!(quoted_under("Note", "## note \nedited by hand"), "edited by hand");
    }
}
