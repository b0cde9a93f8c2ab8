//! The messages of the calls on team files, to and from the engine's own types.

use tonic::Status;

use super::requests::{client, given};
use crate::api::{self, team};
use crate::engine::{self, ListedEntry, TeamRef, TeamStanding};
use crate::team::knowledge::{Doubt, Draft, Kind, State};
use crate::team::persona::Persona;
use crate::team::rules::{Mode, Report};
use crate::team::wiki::{Link, Page};

pub fn wanted(team: Option<api::TeamRef>) -> TeamRef {
    let api::TeamRef { dir, caller } = team.unwrap_or_default();
    TeamRef { dir, client: client(caller) }
}

fn kind(word: &str) -> Result<Kind, Status> {
    let unknown = || Status::invalid_argument(format!("an entry's type is {}", Kind::CHOICES));
    Kind::parse(word).ok_or_else(unknown)
}

pub fn draft(new: api::NewEntry) -> Result<(TeamRef, Draft), Status> {
    let api::NewEntry { team, r#type, text, files, supersedes } = new;
    Ok((wanted(team), Draft { kind: kind(&r#type)?, text, files, supersedes, ..Draft::default() }))
}

pub fn search(query: api::KnowledgeQuery) -> Result<(TeamRef, engine::KnowledgeSearch), Status> {
    let states = query.states.iter().map(|word| word.parse()).collect::<Result<Vec<State>, _>>();
    let choices = "an entry's state is proposed, accepted, rejected, retired or superseded";
    let search = engine::KnowledgeSearch {
        query: query.query,
        kind: given::<String>(query.r#type).as_deref().map(kind).transpose()?,
        states: states.map_err(|_| Status::invalid_argument(choices))?,
        limit: (query.limit > 0).then_some(query.limit as usize),
    };
    Ok((wanted(query.team), search))
}

pub fn rules_mode(request: &api::RulesRequest) -> Mode {
    match (request.check, request.force) {
        (true, _) => Mode::Check,
        (false, true) => Mode::Force,
        (false, false) => Mode::Write,
    }
}

pub fn standing(standing: TeamStanding) -> i32 {
    let standing = match standing {
        TeamStanding::Off => team::Standing::Off,
        TeamStanding::Untrusted => team::Standing::Untrusted,
        TeamStanding::On => team::Standing::On,
    };
    standing.into()
}

pub fn status(status: engine::TeamStatus) -> api::Team {
    api::Team {
        root: status.root.to_string_lossy().into(),
        standing: standing(status.standing),
        as_committed: status.is_exposed,
        proposals: status.proposals as u64,
        uncommitted: status.uncommitted,
        problems: status.problems,
        revision: status.revision,
        suggested_tickets: status.suggested_tickets as u64,
        tickets_in_review: status.tickets_in_review as u64,
    }
}

pub fn outcome(engine::TeamOutcome { message, warnings }: engine::TeamOutcome) -> api::TeamOutcome {
    api::TeamOutcome { message, warnings }
}

fn word(name: impl Into<&'static str>) -> String {
    name.into().into()
}

pub fn rules(Report { files, warnings }: Report) -> api::RulesReport {
    let files = files.into_iter();
    let files = files.map(|it| api::RulesFile {
        path: it.path,
        state: word(it.state),
        problem: it.problem,
    });
    api::RulesReport { files: files.collect(), warnings }
}

pub fn persona(persona: &Persona) -> api::Persona {
    api::Persona {
        name: persona.name.clone(),
        path: persona.path.clone(),
        role: persona.role.clone(),
        text: persona.text.clone(),
        removed: persona.is_removed,
    }
}

pub fn entry(listed: ListedEntry) -> api::KnowledgeEntry {
    let ListedEntry { fact, freshness, missing_files, awaits_commit } = listed;
    let entry = &fact.entry;
    let doubt = match fact.doubt {
        Some(Doubt::Edited) => "edited",
        Some(Doubt::Unvouched) => "unconfirmed",
        None => "",
    };
    api::KnowledgeEntry {
        id: entry.id.clone(),
        r#type: word(entry.kind),
        text: entry.text.clone(),
        state: word(fact.state),
        freshness: freshness.map(word).unwrap_or_default(),
        path: entry.path.clone(),
        hash: entry.hash.clone(),
        created: entry.created,
        source: entry.source.clone(),
        conversation: entry.conversation.clone(),
        quote: entry.quote.clone(),
        files: entry.files.clone(),
        missing_files,
        supersedes: entry.supersedes.clone(),
        superseded_by: fact.superseded_by.unwrap_or_default(),
        reviewed_by: fact.review.as_ref().map(|review| review.by.clone()).unwrap_or_default(),
        reviewed: fact.review.map(|review| review.time),
        doubt: doubt.into(),
        awaits_commit,
    }
}

pub fn found(found: engine::KnowledgeFound) -> api::KnowledgeList {
    api::KnowledgeList {
        entries: found.entries.into_iter().map(entry).collect(),
        pages: found.pages.into_iter().map(page).collect(),
        more: found.more as u64,
        problems: found.problems,
    }
}

fn links(links: Vec<Link>) -> Vec<api::WikiLink> {
    let link = |Link { name, title, exists }| api::WikiLink { name, title, exists };
    links.into_iter().map(link).collect()
}

fn page(page: Page) -> api::WikiPage {
    api::WikiPage {
        name: page.name,
        title: page.title,
        path: page.path,
        text: page.text,
        links: links(page.links),
        backlinks: links(page.backlinks),
        ..Default::default()
    }
}

pub fn document(document: engine::Document) -> api::WikiPage {
    let entry = document.entry.map(entry);
    api::WikiPage { entry, similar: links(document.similar), ..page(document.page) }
}
