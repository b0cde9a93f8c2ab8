//! Refuses a prompt that its agent would change, or act on, before the model sees it.

use std::path::{Component, Path};

use walkdir::WalkDir;

use crate::agent::Mention;
use crate::base::text::printable;
use crate::engine::session::Readiness;
use crate::engine::worker::on_worker;
use crate::engine::{Error, Result};

/// In a larger folder, any word is taken to match some file.
const MAX_SEARCHED_FILES: usize = 200_000;
const UNSEARCHED_FOLDERS: [&str; 2] = [".git", "node_modules"];
const MAX_QUOTED_WORD: usize = 60;

pub async fn check(text: &str, now: &Readiness) -> Result<()> {
    if now.session.headless {
        return Ok(());
    }
    let rules = now.input_rules.clone();
    let dir = now.session.dir.clone();
    let text = text.to_owned();
    let objection = on_worker(move || {
        let objection = rules.objection(&text);
        Ok(objection.or_else(|| objection_to_mentions(&rules.mentions(&text), &dir)))
    });
    match objection.await? {
        Some(why) => Err(Error::PromptWouldChange { name: now.session.name.clone(), why }),
        None => Ok(()),
    }
}

/// The text stays as it is if no mention finds a file, or if each is a file's very path. Blocks.
fn objection_to_mentions(mentions: &[Mention], dir: &Path) -> Option<String> {
    let is_exact = |mention: &&Mention| {
        mention.stands_alone && is_plain_path(&mention.word) && dir.join(&mention.word).is_file()
    };
    let (exact, vague): (Vec<_>, Vec<_>) = mentions.iter().partition(is_exact);
    // Once it has found a file, the agent also puts a space before every other mention.
    let is_changed = |mention: &&&Mention| {
        !is_plain_path(&mention.word) || (!exact.is_empty() && !mention.stands_alone)
    };
    let changed =
        vague.iter().find(is_changed).copied().or_else(|| matching_a_file(&vague, dir))?;
    let word = printable(&changed.word, MAX_QUOTED_WORD);
    Some(format!("would take `{word}` for a file, and rewrite the text around it"))
}

/// Neither a glob, nor quoted, nor outside the folder.
fn is_plain_path(word: &str) -> bool {
    let is_name = |part| matches!(part, Component::Normal(_));
    !word.contains(['*', '\\', '"']) && Path::new(word).components().all(is_name)
}

fn matching_a_file<'a>(mentions: &[&'a Mention], dir: &Path) -> Option<&'a Mention> {
    let first = *mentions.first()?;
    let words: Vec<String> = mentions.iter().map(|mention| mention.word.to_lowercase()).collect();
    let words =
        regex::RegexSet::new(words.iter().map(|word| regex::escape(word.trim_end_matches('/'))));
    let Ok(words) = words else { return Some(first) };
    let is_searched = |entry: &walkdir::DirEntry| {
        UNSEARCHED_FOLDERS.iter().all(|name| entry.file_name() != *name)
    };
    let entries = WalkDir::new(dir).min_depth(1).into_iter().filter_entry(is_searched).flatten();
    for (count, entry) in entries.enumerate() {
        let path = entry.path().strip_prefix(dir).unwrap_or(entry.path());
        let found = words.matches(&path.to_string_lossy().to_lowercase()).into_iter().next();
        if let Some(index) = found {
            return Some(mentions[index]);
        } else if count >= MAX_SEARCHED_FILES {
            return Some(first);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::InputRules;

    #[test]
    fn a_mention_passes_if_it_finds_no_file_or_is_the_path_of_one() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::create_dir(dir.path().join("src")).unwrap();
        std::fs::write(dir.path().join("src/Bob-notes.txt"), "").unwrap();
        let rules: InputRules = toml::from_str(r"mention = '@([^\s()]+)'").unwrap();
        let passes = |text| objection_to_mentions(&rules.mentions(text), dir.path()).is_none();
        for text in ["mail ann@example.com", "read @src/Bob-notes.txt for @ann"] {
            assert!(passes(text), "{text}");
        }
        for text in [
            "thank @bob",
            "see @src/",
            "see @*.txt",
            "see @../x",
            "see (@src/Bob-notes.txt)",
            "@src/Bob-notes.txt to ann@example.com",
        ] {
            assert!(!passes(text), "{text}");
        }
    }
}
