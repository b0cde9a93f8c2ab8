//! An entry: one thing that the team knows, in a file that is written once.

use std::path::{Component, Path};

use anyhow::{Result, bail, ensure};
use strum::IntoEnumIterator;

use crate::base::ids::short_id;
use crate::base::secrets::Scanner;
use crate::base::text::{one_line, printable, shortened};
use crate::conversation::timestamp;
use crate::team::files::{self, KNOWLEDGE, Mistake};
use crate::team::front_matter::{self, Writer};
use crate::team::wiki::links;

const MAX_TEXT_BYTES: usize = 4000;
const MAX_QUOTE_BYTES: usize = 1000;
const MAX_FILES: usize = 20;
const MAX_PATH_BYTES: usize = 200;
const MAX_SUMMARY_CHARS: usize = 200;
const MAX_SOURCE_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Decision,
    Convention,
    Pattern,
    Bug,
    Dependency,
    #[default]
    Discovery,
}

impl Kind {
    pub const CHOICES: &str = "decision, convention, pattern, bug, dependency or discovery";

    /// In any letter case, and also in the plural.
    pub fn parse(word: &str) -> Option<Kind> {
        let word = word.trim().to_lowercase();
        Kind::iter().find(|kind| kind.name() == word || kind.plural() == word)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn plural(self) -> &'static str {
        match self {
            Kind::Decision => "decisions",
            Kind::Convention => "conventions",
            Kind::Pattern => "patterns",
            Kind::Bug => "bugs",
            Kind::Dependency => "dependencies",
            Kind::Discovery => "discoveries",
        }
    }

    /// From an acceptance until the entry is stale. The figures are SessionFS's.
    pub fn lifetime_days(self) -> i64 {
        match self {
            Kind::Bug => 30,
            Kind::Dependency => 60,
            Kind::Pattern | Kind::Discovery => 90,
            Kind::Convention => 180,
            Kind::Decision => 365,
        }
    }
}

#[derive(Debug, Default)]
pub struct Entry {
    pub id: String,
    pub path: String,
    /// Of the whole file. An acceptance names it, so an edit makes the entry a proposal again.
    pub hash: String,
    pub kind: Kind,
    pub text: String,
    pub created: Option<i64>,
    /// Who wrote it.
    pub source: String,
    /// The conversation that it was learned in, and the words there that support it.
    pub conversation: String,
    pub quote: String,
    /// From the top of the checkout.
    pub files: Vec<String>,
    /// The id of the entry that it corrects.
    pub supersedes: String,
    /// The targets of its `[[links]]`.
    pub links: Vec<String>,
    /// All that a search looks at, in lower case.
    pub searched: String,
}

impl Entry {
    pub(in crate::team) fn parse(id: &str, path: &str, file: &str) -> Result<Entry, Mistake> {
        files::check_name(id)?;
        let (front, text) = front_matter::split(file)?;
        if text.is_empty() {
            return Err(Mistake::at(file.lines().count().max(1), "expected the entry's text"));
        }
        let kind = front.parsed("type", Kind::CHOICES, Kind::parse)?.unwrap_or_default();
        // A quoted value can spell what cannot be seen.
        let line = |text: &str, limit| printable(&files::visible(text), limit);
        let named = front.list("files");
        let named: Vec<String> = named.iter().map(|file| line(file, MAX_PATH_BYTES)).collect();
        Ok(Entry {
            id: id.into(),
            path: path.into(),
            hash: files::hash(file),
            kind,
            text: text.into(),
            created: front.time("created")?,
            source: line(&front.text("source"), MAX_SOURCE_CHARS),
            conversation: line(&front.text("conversation"), MAX_SOURCE_CHARS),
            quote: files::visible(&front.text("quote")),
            supersedes: line(&front.text("supersedes"), MAX_SOURCE_CHARS).to_lowercase(),
            links: links::targets(text),
            searched: [text, id, kind.name(), &named.join("\n")].join("\n").to_lowercase(),
            files: named,
        })
    }

    /// Its start, on one line.
    pub fn summary(&self) -> String {
        shortened(&one_line(&self.text), MAX_SUMMARY_CHARS, "…")
    }
}

/// An entry that has no file yet.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub kind: Kind,
    pub text: String,
    pub source: String,
    pub conversation: String,
    pub quote: String,
    pub files: Vec<String>,
    pub supersedes: String,
}

impl Draft {
    /// Refuses what is past a limit, and leaves the rest as it will be stored.
    pub fn tidy(&mut self) -> Result<()> {
        ensure!(
            self.text.len() <= MAX_TEXT_BYTES,
            "an entry has at most {MAX_TEXT_BYTES} bytes; a longer text belongs in the wiki"
        );
        ensure!(self.quote.len() <= MAX_QUOTE_BYTES, "a quote has at most {MAX_QUOTE_BYTES} bytes");
        ensure!(self.files.len() <= MAX_FILES, "an entry names at most {MAX_FILES} files");
        self.text = files::visible(&self.text).trim().into();
        self.quote = files::visible(&self.quote).trim().into();
        ensure!(!self.text.is_empty(), "an entry needs a text");
        ensure!(
            files::refuse_conflict(&self.text).is_ok(),
            "an entry cannot hold conflict markers"
        );
        self.files = self.files.iter().map(|file| from_top(file)).collect::<Result<_>>()?;
        self.files.dedup();
        Ok(())
    }

    pub fn take_out_secrets(&mut self, scanner: &mut Scanner) -> Result<()> {
        for text in [&mut self.text, &mut self.quote].into_iter().chain(&mut self.files) {
            scanner.clean(text, "the entry");
        }
        scanner.verdict().map(drop)
    }

    pub fn write(&self, root: &Path, now: i64) -> Result<Entry> {
        let id = short_id();
        let path = format!("{}/{id}.md", files::spelled(root, KNOWLEDGE));
        let file = Writer::default()
            .text("type", self.kind.name())
            .text("created", &timestamp(now))
            .text("source", &self.source)
            .text("conversation", &self.conversation)
            .text("quote", &self.quote)
            .list("files", &self.files)
            .text("supersedes", &self.supersedes)
            .finish(&self.text);
        let file = files::visible(&file);
        let entry = match Entry::parse(&id, &path, &file) {
            Ok(entry) => entry,
            Err(mistake) => bail!(mistake.describe(&path)),
        };
        files::write(root, &path, &file)?;
        Ok(entry)
    }
}

/// A path without its `.` and `..`, which must not lead out of the project.
pub fn from_top(path: &str) -> Result<String> {
    let shown = printable(path, MAX_PATH_BYTES);
    ensure!(path.len() <= MAX_PATH_BYTES && shown == path, "`{shown}` cannot be a file's path");
    let mut parts = Vec::new();
    for part in Path::new(path).components() {
        match part {
            Component::Normal(name) => parts.push(name.to_string_lossy()),
            Component::CurDir => {}
            Component::ParentDir if parts.pop().is_some() => {}
            _ => bail!("`{shown}` is outside the project"),
        }
    }
    ensure!(!parts.is_empty(), "`{shown}` names no file of the project");
    Ok(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_that_looks_like_front_matter_stays_text() {
        let dir = tempfile::tempdir().unwrap();
        let mut draft = Draft {
            kind: Kind::Bug,
            text: "---\ntype: decision\nsupersedes: a\n---\nx".into(),
            quote: "one\n---\nsource: me".into(),
            files: vec!["./src/../a, b.rs".into()],
            ..Draft::default()
        };
        draft.tidy().unwrap();
        let entry = draft.write(dir.path(), 5).unwrap();
        assert_eq!((entry.kind, entry.created), (Kind::Bug, Some(5)));
        assert_eq!((entry.text, entry.quote), (draft.text, draft.quote));
        assert_eq!((entry.source + &entry.supersedes, entry.files), ("".into(), draft.files));
    }

    #[test]
    fn a_file_outside_the_project_is_refused() {
        for path in ["../a", "a/../../b", "/etc/passwd", "a\nb", "."] {
            assert!(from_top(path).is_err(), "{path}");
        }
    }
}
