//! All team files of one [`Source`], parsed. Only those that have changed are read again.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::files::{self, Mistake, Role};
use super::knowledge::{Entry, Review};
use super::persona::Persona;
use super::settings::Settings;
use super::source::{self, Content, Listed, Source, Version};
use super::wiki::Note;
use crate::base::secrets::Secrets;

#[derive(Default)]
pub struct Snapshot {
    /// `None` if there is no `team.toml`.
    pub settings: Option<Settings>,
    pub rules: Arc<str>,
    pub context: Arc<str>,
    pub personas: BTreeMap<String, Arc<Persona>>,
    /// Newest first.
    pub entries: Vec<Arc<Entry>>,
    pub reviews: Vec<Arc<Review>>,
    /// People's own pages, and other tools' notes.
    pub notes: Vec<Arc<Note>>,
    pub problems: Vec<Problem>,
}

/// A file that is left out, whole or in part.
#[derive(Clone)]
pub struct Problem {
    pub role: Role,
    pub name: String,
    /// As `file:line: cause`.
    pub message: String,
}

impl Snapshot {
    pub fn problem_of(&self, role: Role, name: &str) -> Option<&str> {
        let problem = self.problems.iter().find(|found| found.role == role && found.name == name);
        problem.map(|problem| problem.message.as_str())
    }

    /// The least that the team asks of the secret scan.
    pub fn secrets_policy(&self) -> Secrets {
        self.settings.as_ref().map_or(Secrets::LAXEST, Settings::secrets_policy)
    }

    /// The first few problems, for a message.
    pub fn warnings(&self) -> Vec<String> {
        const MAX_WARNINGS: usize = 10;
        let first = self.problems.iter().take(MAX_WARNINGS);
        let mut warnings: Vec<String> = first.map(|problem| problem.message.clone()).collect();
        if self.problems.len() > MAX_WARNINGS {
            warnings.push(format!("{} more files are broken", self.problems.len() - MAX_WARNINGS));
        }
        warnings
    }
}

enum Parsed {
    Settings(Settings, Vec<Mistake>),
    Rules(Arc<str>),
    Context(Arc<str>),
    Persona(Arc<Persona>),
    Entry(Arc<Entry>),
    Review(Arc<Review>),
    Note(Arc<Note>),
}

struct File {
    version: Version,
    role: Role,
    name: String,
    bytes: usize,
    parsed: Result<Parsed, Mistake>,
}

/// What is remembered of one source between two readings.
#[derive(Default)]
pub struct Cache {
    fingerprint: Option<String>,
    listed: Vec<Listed>,
    /// By path.
    files: BTreeMap<String, File>,
    snapshot: Arc<Snapshot>,
}

impl Cache {
    pub fn read(&mut self, source: Source) -> Result<Arc<Snapshot>> {
        let fingerprint = source.fingerprint()?;
        if fingerprint.is_none() || fingerprint != self.fingerprint {
            let is_empty = fingerprint.as_deref() == Some("");
            let listed = if is_empty { Vec::new() } else { source.list()? };
            if listed != self.listed || !listed.iter().all(|file| file.version.is_settled()) {
                // What is left of a reading that fails must not pass for current.
                let mut files = std::mem::take(self).files;
                update(&mut files, &listed, source)?;
                *self =
                    Cache { snapshot: assemble(&files).into(), files, listed, ..<_>::default() };
            }
            self.fingerprint = fingerprint;
        }
        Ok(self.snapshot.clone())
    }
}

fn update(files: &mut BTreeMap<String, File>, listed: &[Listed], source: Source) -> Result<()> {
    let paths: HashSet<&str> = listed.iter().map(|file| file.path.as_str()).collect();
    files.retain(|path, _| paths.contains(path.as_str()));
    let is_known = |Listed { path, version }: &Listed| {
        version.is_settled() && files.get(path).is_some_and(|known| known.version == *version)
    };
    let changed = listed.iter().filter(|file| !is_known(file));
    let changed: Vec<_> = changed.filter_map(|file| Some((file, role_of(file)?))).collect();
    let wanted: Vec<_> =
        changed.iter().map(|(file, (role, _))| (*file, role.max_bytes())).collect();
    for ((file, (role, name)), content) in changed.into_iter().zip(source.read(&wanted)?) {
        let bytes = content.as_ref().map_or(0, Vec::len);
        let parsed = parse(role, &name, &file.path, content);
        let version = file.version.clone();
        files.insert(file.path.clone(), File { version, role, name, bytes, parsed });
    }
    source::check_total(files.values().map(|file| file.bytes as u64).sum())
}

/// One of our folders that cannot be read is a broken file too.
fn role_of(file: &Listed) -> Option<(Role, String)> {
    let is_broken_folder = || {
        matches!(file.version, Version::Link | Version::Unreadable(_))
            && source::is_searched(&file.path)
    };
    Role::of(&file.path).or_else(|| is_broken_folder().then(|| (Role::Page, file.path.clone())))
}

fn parse(role: Role, name: &str, path: &str, content: Content) -> Result<Parsed, Mistake> {
    let text = files::visible(files::utf8(&content?)?);
    if role != Role::Page {
        files::refuse_conflict(&text)?;
    }
    Ok(match role {
        Role::Settings => {
            let (settings, mistakes) = Settings::parse(&text);
            Parsed::Settings(settings, mistakes)
        }
        Role::Rules => Parsed::Rules(files::prose(&text).into()),
        Role::Context => Parsed::Context(files::prose(&text).into()),
        Role::Persona => Parsed::Persona(Persona::parse(name, path, &text)?.into()),
        Role::Entry => Parsed::Entry(Entry::parse(name, path, &text)?.into()),
        Role::Review => Parsed::Review(Review::parse(path, &text)?.into()),
        Role::Page => Parsed::Note(Note::parse(name, path, &text).into()),
    })
}

fn assemble(files: &BTreeMap<String, File>) -> Snapshot {
    let mut snapshot = Snapshot::default();
    let mut taken = HashSet::new();
    for (path, File { role, name, parsed, .. }) in files {
        let mut mistakes = Vec::new();
        match parsed {
            _ if !taken.insert((*role as u8, name)) => {
                let cause = "another file has this name in other letter case, and is used";
                mistakes.push(Mistake::in_whole_file(cause));
            }
            Ok(Parsed::Settings(settings, skipped)) => {
                snapshot.settings = Some(settings.clone());
                mistakes.clone_from(skipped);
            }
            Ok(Parsed::Rules(text)) => snapshot.rules = text.clone(),
            Ok(Parsed::Context(text)) => snapshot.context = text.clone(),
            Ok(Parsed::Persona(persona)) => {
                snapshot.personas.insert(name.clone(), persona.clone());
            }
            Ok(Parsed::Entry(entry)) => snapshot.entries.push(entry.clone()),
            Ok(Parsed::Review(review)) => snapshot.reviews.push(review.clone()),
            Ok(Parsed::Note(note)) => snapshot.notes.push(note.clone()),
            Err(mistake) => mistakes.push(mistake.clone()),
        }
        if *role == Role::Settings {
            snapshot.settings.get_or_insert_with(Settings::unreadable);
        }
        let problem = |mistake: Mistake| Problem {
            role: *role,
            name: name.clone(),
            message: mistake.describe(path),
        };
        snapshot.problems.extend(mistakes.into_iter().map(problem));
    }
    snapshot.entries.sort_by_key(|entry| std::cmp::Reverse(entry.created));
    snapshot.reviews.sort_by_key(|review| review.time);
    snapshot
}

#[cfg(test)]
impl Snapshot {
    /// From the paths in `.agents/` and their texts.
    pub fn of(files: &[(&str, &str)]) -> Snapshot {
        let file = |(path, text): &(&str, &str)| {
            let path = format!(".agents/{path}");
            let (role, name) = Role::of(&path).unwrap();
            let parsed = parse(role, &name, &path, Ok(text.as_bytes().into()));
            (path, File { version: Version::Link, role, name, bytes: 0, parsed })
        };
        assemble(&files.iter().map(file).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_seen_at_once_even_if_the_size_stays() {
        let dir = tempfile::tempdir().unwrap();
        let mut cache = Cache::default();
        for round in 0..50 {
            let rules = format!("rule {}", round % 10);
            std::fs::create_dir_all(dir.path().join(files::FOLDER)).unwrap();
            std::fs::write(dir.path().join(files::RULES), &rules).unwrap();
            assert_eq!(*cache.read(Source::Disk(dir.path())).unwrap().rules, rules);
        }
        std::fs::remove_file(dir.path().join(files::RULES)).unwrap();
        assert_eq!(&*cache.read(Source::Disk(dir.path())).unwrap().rules, "");
    }

    #[test]
    fn many_links_cost_only_themselves() {
        let dir = tempfile::tempdir().unwrap();
        files::write(dir.path(), files::RULES, "Obey.").unwrap();
        std::fs::create_dir(dir.path().join(".planning")).unwrap();
        for number in 0..200 {
            let link = dir.path().join(format!(".planning/{number}.md"));
            std::os::unix::fs::symlink("elsewhere", link).unwrap();
        }
        let snapshot = Cache::default().read(Source::Disk(dir.path())).unwrap();
        assert_eq!((&*snapshot.rules, snapshot.problems.len()), ("Obey.", 200));
    }

    #[test]
    fn a_broken_file_costs_only_itself() {
        let snapshot = Snapshot::of(&[
            ("team.toml", "version = 1\ntarget = 2\n"),
            ("context.md", "a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> x\n"),
            ("knowledge/A.md", "\u{feff}---\r\nTYPE: Bug\r\n---\r\nOne.\r\n"),
            ("knowledge/a.md", "Two."),
            ("knowledge/b.md", "---\n\ntype: rumour\n---\nThree."),
        ]);
        let warnings = snapshot.warnings();
        let places: Vec<_> = warnings.iter().flat_map(|text| text.split(": ").next()).collect();
        assert_eq!(places.join(" ").replace(".agents/", ""), {
            "context.md:2 knowledge/a.md knowledge/b.md:3 team.toml:2"
        });
        assert!(snapshot.settings.is_some());
        assert_eq!(Vec::from_iter(snapshot.entries.iter().map(|entry| &entry.text)), ["One."]);
    }
}
