//! The wiki: a page for each type of accepted entry, people's own pages, and other tools' notes.
//! It is compiled whenever it is read, so no index or list of backlinks is ever committed.

mod export;
pub(super) mod links;

use foldhash::HashMap;
use strum::IntoEnumIterator;

use super::Snapshot;
use super::files::WIKI;
use super::front_matter;
use super::knowledge::{Entry, Fact, Kind, Knowledge, Query};
use crate::base::text::{counted, printable};

pub const INDEX: &str = "index";
const MAX_TITLE_CHARS: usize = 200;

/// A Markdown file that somebody else has written.
#[derive(Debug)]
pub struct Note {
    pub name: String,
    pub path: String,
    pub title: String,
    text: String,
    links: Vec<String>,
    /// All that a search looks at, in lower case.
    searched: String,
}

impl Note {
    pub(super) fn parse(name: &str, path: &str, file: &str) -> Note {
        let (front, text) = front_matter::split(file).unwrap_or((<_>::default(), file.trim()));
        let heading = text.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or(name);
        let title = Some(front.text("title")).filter(|title| !title.is_empty());
        Note {
            name: links::key(&printable(name, MAX_TITLE_CHARS)),
            path: path.into(),
            title: printable(title.as_deref().unwrap_or(heading).trim(), MAX_TITLE_CHARS),
            text: text.into(),
            links: links::targets(text),
            searched: format!("{name}\n{file}").to_lowercase(),
        }
    }

    /// With only the line that matches best as its text.
    pub fn excerpt(&self, query: &Query) -> Page {
        Page {
            name: self.name.clone(),
            title: self.title.clone(),
            path: self.path.clone(),
            text: printable(query.best_line(&self.text), MAX_TITLE_CHARS),
            ..Page::default()
        }
    }

    /// It is one of the team's own pages.
    fn is_ours(&self) -> bool {
        self.path.to_lowercase().starts_with(WIKI)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Link {
    /// A page's name, or an entry's id.
    pub name: String,
    pub title: String,
    pub exists: bool,
}

impl Link {
    pub fn to_entry(fact: &Fact) -> Link {
        Target::Entry(&fact.entry).link()
    }
}

#[derive(Debug, Default)]
pub struct Page {
    pub name: String,
    pub title: String,
    /// Its file. Empty for a page that is only compiled.
    pub path: String,
    pub text: String,
    pub links: Vec<Link>,
    pub backlinks: Vec<Link>,
}

/// What a link can lead to.
#[derive(Clone, Copy)]
enum Target<'a> {
    Index,
    Entries(Kind),
    Note(&'a Note),
    Entry(&'a Entry),
}

impl Target<'_> {
    fn name(&self) -> &str {
        match self {
            Target::Index => INDEX,
            Target::Entries(kind) => kind.plural(),
            Target::Note(note) => &note.name,
            Target::Entry(entry) => &entry.id,
        }
    }

    fn link(self) -> Link {
        let title = match self {
            Target::Index => "Wiki".into(),
            Target::Entries(kind) => kind.plural()[..1].to_uppercase() + &kind.plural()[1..],
            Target::Note(note) => note.title.clone(),
            Target::Entry(entry) => entry.summary(),
        };
        Link { name: self.name().into(), title, exists: true }
    }
}

pub struct Wiki<'a> {
    notes: Vec<&'a Note>,
    /// Those that are accepted, the newest first.
    entries: Vec<&'a Entry>,
    /// By the key of each name and title.
    targets: HashMap<String, Target<'a>>,
}

impl<'a> Wiki<'a> {
    pub fn new(files: &'a Snapshot, knowledge: &'a Knowledge) -> Wiki<'a> {
        let notes: Vec<&Note> = files.notes.iter().map(|note| &**note).collect();
        let accepted = knowledge.facts.iter().filter(|fact| fact.is_accepted());
        let entries: Vec<&Entry> = accepted.map(|fact| &*fact.entry).collect();
        // Of two with one key, the later holds.
        let mut targets = HashMap::default();
        for &note in &notes {
            let short_name = note.name.rsplit('/').next().unwrap_or_default();
            targets.insert(short_name.into(), Target::Note(note));
            targets.insert(links::key(&note.title), Target::Note(note));
        }
        targets.extend(entries.iter().map(|entry| (links::key(&entry.id), Target::Entry(entry))));
        targets.extend(notes.iter().map(|note| (note.name.clone(), Target::Note(note))));
        targets.extend(Kind::iter().map(|kind| (kind.plural().into(), Target::Entries(kind))));
        targets.insert(INDEX.into(), Target::Index);
        Wiki { notes, entries, targets }
    }

    /// By its name or title. An accepted entry is a page too, by its id.
    pub fn page(&self, name: &str) -> Option<Page> {
        Some(self.page_of(*self.targets.get(&links::key(name))?))
    }

    /// Of an entry in any state.
    pub fn page_of_entry(&self, entry: &Entry) -> Page {
        self.page_of(Target::Entry(entry))
    }

    fn page_of(&self, target: Target) -> Page {
        let Link { name, title, .. } = target.link();
        // A person's page with the name of a compiled one is its introduction.
        let own = self.notes.iter().find(|note| note.name == name);
        let heading = own.map_or_else(|| format!("# {title}"), |note| note.text.clone());
        let mut path = own.map(|note| note.path.clone()).unwrap_or_default();
        let text = match target {
            Target::Index => heading + &self.index(),
            Target::Entries(kind) => heading + &self.sections(kind),
            Target::Note(note) => note.text.clone(),
            Target::Entry(entry) => {
                path.clone_from(&entry.path);
                entry.text.clone()
            }
        };
        let links = self.links_in(&text);
        Page { backlinks: self.backlinks(&name), name, title, path, text, links }
    }

    fn links_in(&self, text: &str) -> Vec<Link> {
        let link = |key: String| match self.targets.get(&key) {
            Some(target) => target.link(),
            None => Link { title: key.clone(), name: key, exists: false },
        };
        links::targets(text).into_iter().map(link).collect()
    }

    fn backlinks(&self, name: &str) -> Vec<Link> {
        let leads_here = |key: &String| self.targets.get(key).is_some_and(|to| to.name() == name);
        let notes = self.notes.iter().map(|note| (&note.links, Target::Note(note)));
        let entries = self.entries.iter().map(|entry| (&entry.links, Target::Entry(entry)));
        let from = notes.chain(entries).filter(|(links, _)| links.iter().any(leads_here));
        from.map(|(_, from)| from.link()).filter(|from| from.name != name).collect()
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &'a Entry> {
        self.entries.iter().copied().filter(move |entry| entry.kind == kind)
    }

    fn index(&self) -> String {
        let mut text = String::from("\n\n## Knowledge\n\n");
        for kind in Kind::iter() {
            let count = counted(self.of_kind(kind).count(), "entry");
            text += &format!("- [[{}]]: {count}\n", kind.plural());
        }
        for (heading, is_ours) in [("Pages", true), ("Notes of other tools", false)] {
            let listed = self.notes.iter().filter(|note| note.is_ours() == is_ours);
            let listed = listed.filter(|note| note.name != INDEX);
            let lines: String =
                listed.map(|note| format!("- [[{}]]: {}\n", note.name, note.title)).collect();
            if !lines.is_empty() {
                text += &format!("\n## {heading}\n\n{lines}");
            }
        }
        text.trim_end().into()
    }

    fn sections(&self, kind: Kind) -> String {
        let section = |entry: &Entry| {
            let mut text = format!("\n\n## {}\n\n{}", entry.id, entry.text);
            if !entry.files.is_empty() {
                text += &format!("\n\nFiles: `{}`", entry.files.join("`, `"));
            }
            text
        };
        self.of_kind(kind).map(section).collect()
    }
}

pub fn search<'a>(files: &'a Snapshot, query: &Query) -> Vec<&'a Note> {
    files.notes.iter().filter(|note| query.matches(&note.searched)).map(|note| &**note).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::team::knowledge::tests::review;

    pub fn with_wiki(check: impl FnOnce(Wiki)) {
        let entry = "---\ntype: decision\n---\nTag first; see [[How we release]].";
        let files = Snapshot::of(&[
            ("knowledge/k1.md", entry),
            ("reviews/1.md", &review("k1", entry, "accepted", 1)),
            ("knowledge/k2.md", "Only proposed: [[ops/deploy]]"),
            ("wiki/ops/Deploy.md", "# How we release\nBy [[K1|the rule]], [[k2]], [[Bugs]]."),
            ("wiki/decisions.md", "# Why\nNewest first."),
        ]);
        check(Wiki::new(&files, &Knowledge::of(&files, |_| true)));
    }

    #[test]
    fn pages_link_to_each_other_and_never_to_a_proposal() {
        with_wiki(|wiki| {
            let page = wiki.page("Deploy").unwrap();
            let links = page.links.iter().map(|link| (link.name.as_str(), link.exists));
            assert_eq!(Vec::from_iter(links), [("k1", true), ("k2", false), ("bugs", true)]);
            assert_eq!(Vec::from_iter(page.backlinks.iter().map(|link| &link.name)), ["k1"]);
            assert_eq!(wiki.page("k1").unwrap().backlinks[0].title, "How we release");
            let decisions = wiki.page("decisions").unwrap().text;
            assert!(decisions.starts_with("# Why\nNewest first.\n\n## k1\n\nTag"), "{decisions}");
            assert!(!wiki.page("discoveries").unwrap().text.contains("proposed"));
        });
    }
}
