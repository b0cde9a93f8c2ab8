//! Adding, searching, reading and reviewing the team's knowledge, and its wiki.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::team_place::TeamPlace;
use super::{Call, Caller, TeamRef};
use crate::base::clock;
use crate::base::text::printable;
use crate::engine::teams::{Added, Author, Team, View};
use crate::engine::{Engine, Error, Result};
use crate::team::handoff::user_name;
use crate::team::knowledge::{Draft, Fact, Freshness, Kind, Query, State, Verdict};
use crate::team::wiki::{self, Link, Page, Wiki};

const MAX_QUOTED_NAME: usize = 80;
/// Whatever an agent asks for.
const MAX_RESULTS_FOR_AGENTS: usize = 50;

/// An entry, with what depends on the time and the checkout.
pub struct ListedEntry {
    pub fact: Fact,
    pub freshness: Option<Freshness>,
    pub missing_files: Vec<String>,
    /// Agents learn of its state only once that is committed.
    pub awaits_commit: bool,
}

#[derive(Default)]
pub struct KnowledgeSearch {
    /// Empty to list the entries.
    pub query: String,
    pub kind: Option<Kind>,
    /// Empty for those that are proposed or accepted.
    pub states: Vec<State>,
    pub limit: Option<usize>,
}

#[derive(Default)]
pub struct KnowledgeFound {
    /// Proposals first, and then the newest.
    pub entries: Vec<ListedEntry>,
    /// Each with its line that matches best as its text.
    pub pages: Vec<Page>,
    /// How many more there are than the limit.
    pub more: usize,
    pub problems: Vec<String>,
}

pub struct Document {
    pub page: Page,
    /// If it is an entry.
    pub entry: Option<ListedEntry>,
    pub similar: Vec<Link>,
}

pub struct AddedEntry {
    pub entry: ListedEntry,
    pub is_new: bool,
    pub warnings: Vec<String>,
}

/// The team files as the caller may see them.
struct Reading {
    team: Team,
    view: View,
    /// The ids of the entries that agents get, if those can differ from the accepted ones.
    in_force: Option<HashSet<String>>,
}

impl Reading {
    fn of(engine: &Engine, place: &TeamPlace) -> anyhow::Result<Reading> {
        let team = place.open_to_read(engine)?;
        if place.agent.is_some() {
            return Ok(Reading { view: team.for_agents()?, team, in_force: None });
        }
        Reading::for_people(team)
    }

    fn for_people(team: Team) -> anyhow::Result<Reading> {
        let accepted = |view: View| {
            let facts = view.knowledge.facts.into_iter().filter(Fact::is_accepted);
            facts.map(|fact| fact.entry.id.clone()).collect()
        };
        let in_force = team.is_exposed().then(|| team.for_agents().map(accepted)).transpose()?;
        Ok(Reading { view: team.for_people()?, team, in_force })
    }

    fn listed(&self, fact: &Fact) -> ListedEntry {
        let is_in_force = self.in_force.as_ref().map(|ids| ids.contains(&fact.entry.id));
        ListedEntry {
            freshness: fact.freshness(clock::now()),
            missing_files: fact.missing_files(&self.team.root),
            awaits_commit: is_in_force.is_some_and(|is_in_force| is_in_force != fact.is_accepted()),
            fact: fact.clone(),
        }
    }

    fn entry(&self, id: &str) -> anyhow::Result<ListedEntry> {
        let fact = self.view.knowledge.get(id).ok_or_else(|| Error::NoSuchEntry(id.into()))?;
        Ok(self.listed(fact))
    }

    fn search(&self, search: &KnowledgeSearch) -> anyhow::Result<KnowledgeFound> {
        let query = Query::new(&search.query).map_err(|error| Error::Invalid(error.to_string()))?;
        let is_wanted = |fact: &&Fact| {
            (search.states.contains(&fact.state) || search.states.is_empty() && fact.is_live())
                && search.kind.is_none_or(|kind| kind == fact.entry.kind)
                && query.matches(&fact.entry.searched)
        };
        let mut facts: Vec<&Fact> = self.view.knowledge.facts.iter().filter(is_wanted).collect();
        facts.sort_by_key(|fact| fact.state != State::Proposed);
        let mut pages = Vec::new();
        if !query.is_empty() && search.kind.is_none() {
            pages.extend(wiki::search(&self.view.files, &query));
        }
        let limit = search.limit.unwrap_or(usize::MAX);
        Ok(KnowledgeFound {
            more: facts.len().saturating_sub(limit) + pages.len().saturating_sub(limit),
            entries: facts.into_iter().take(limit).map(|fact| self.listed(fact)).collect(),
            pages: pages.into_iter().take(limit).map(|note| note.excerpt(&query)).collect(),
            problems: self.view.problems(),
        })
    }

    /// An entry by its whole id comes first, then a page, then an entry by the start of its id.
    fn read(&self, name: &str) -> anyhow::Result<Document> {
        let View { files, knowledge } = &self.view;
        let wiki = Wiki::new(files, knowledge);
        let fact = match (knowledge.get(&name.to_lowercase()), wiki.page(name)) {
            (Some(fact), _) => fact,
            (None, Some(page)) => return Ok(Document { page, entry: None, similar: Vec::new() }),
            (None, None) => {
                let missing = || Error::NoSuchPage(printable(name, MAX_QUOTED_NAME));
                knowledge.find(name)?.ok_or_else(missing)?
            }
        };
        let entry = &fact.entry;
        let mut page = wiki.page_of_entry(entry);
        let related = [&entry.supersedes].into_iter().chain(&fact.superseded_by);
        page.links.extend(related.filter_map(|id| knowledge.get(id)).map(Link::to_entry));
        let similar = knowledge.similar_to(&entry.text).into_iter();
        let is_other = |other: &&Fact| ![&entry.id, &entry.supersedes].contains(&&other.entry.id);
        let similar = similar.filter(|other| other.is_live()).filter(is_other).map(Link::to_entry);
        Ok(Document { page, entry: Some(self.listed(fact)), similar: similar.collect() })
    }
}

impl Caller {
    /// An agent's entry is a proposal.
    pub async fn add_knowledge(&self, wanted: TeamRef, mut draft: Draft) -> Result<AddedEntry> {
        self.change_team(Call::AddKnowledge, wanted, move |engine, place| {
            let team = engine.teams.open_trusted(&place.root, &place.env)?;
            draft.files = draft.files.iter().map(|file| from_checkout(file, place)).collect();
            let (author, source) = match &place.agent {
                Some(agent) => (Author::Agent, agent.clone()),
                None => (Author::Person, user_name(Some(&team.git), &place.env)),
            };
            let Added { id, is_new, warnings } = team.add(Draft { source, ..draft }, author)?;
            Ok(AddedEntry { entry: Reading::for_people(team)?.entry(&id)?, is_new, warnings })
        })
        .await
    }

    pub async fn search_knowledge(
        &self,
        wanted: TeamRef,
        mut search: KnowledgeSearch,
    ) -> Result<KnowledgeFound> {
        self.read_team(Call::SearchKnowledge, wanted, move |engine, place| {
            if place.agent.is_some() {
                search.limit = search.limit.into_iter().chain([MAX_RESULTS_FOR_AGENTS]).min();
            }
            Reading::of(engine, place)?.search(&search)
        })
        .await
    }

    /// An entry or a page of the wiki.
    pub async fn read_knowledge(&self, wanted: TeamRef, name: Option<String>) -> Result<Document> {
        self.read_team(Call::ReadKnowledge, wanted, move |engine, place| {
            Reading::of(engine, place)?.read(name.as_deref().unwrap_or(wiki::INDEX))
        })
        .await
    }

    /// `hash` is that of the entry as the person saw it.
    pub async fn review_knowledge(
        &self,
        wanted: TeamRef,
        id: String,
        verdict: Verdict,
        hash: Option<String>,
    ) -> Result<ListedEntry> {
        self.change_team(Call::ReviewKnowledge, wanted, move |engine, place| {
            let team = engine.teams.open_trusted(&place.root, &place.env)?;
            let by = user_name(Some(&team.git), &place.env);
            let id = team.review(&id, verdict, hash.as_deref(), &by)?;
            team.lift_guard()?;
            Reading::for_people(team)?.entry(&id)
        })
        .await
    }

    /// The Markdown of each file by its name, and warnings.
    pub async fn export_wiki(
        &self,
        wanted: TeamRef,
    ) -> Result<(BTreeMap<String, String>, Vec<String>)> {
        self.read_team(Call::ExportWiki, wanted, |engine, place| {
            let team = engine.teams.open(&place.root, &place.env)?;
            let View { files, knowledge } = team.for_people()?;
            let mut pages = Wiki::new(&files, &knowledge).export();
            let mut scanner = team.scanner()?;
            for (name, text) in &mut pages {
                scanner.clean(text, name);
            }
            Ok((pages, [files.warnings(), scanner.verdict()?].concat()))
        })
        .await
    }

    pub(super) async fn listed_entries(
        &self,
        team: Team,
        ids: Vec<String>,
    ) -> Result<Vec<ListedEntry>> {
        crate::engine::on_worker(move || {
            let reading = Reading::for_people(team)?;
            Ok(ids.iter().map(|id| reading.entry(id)).collect::<anyhow::Result<_>>()?)
        })
        .await
    }
}

/// A path as the caller wrote it, from the top of its checkout. One that is elsewhere stays whole.
fn from_checkout(path: &str, place: &TeamPlace) -> String {
    let whole = place.dir.join(Path::new(path));
    let inside =
        [&place.checkout, &place.root].into_iter().find_map(|top| whole.strip_prefix(top).ok());
    inside.map_or(path.into(), |inside| inside.to_string_lossy().into())
}
