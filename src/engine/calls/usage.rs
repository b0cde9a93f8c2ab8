//! The tokens and cost of the captured conversations.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Context;

use super::{Call, Caller};
use crate::base::text::counted;
use crate::conversation::Meta;
use crate::conversation::store::Store;
use crate::conversation::usage::{Days, Grouping, Ledger, Prices, Sum, Sums};
use crate::engine::Result;
use crate::engine::capture::Capture;
use crate::engine::store::record::Record;
use crate::engine::worker::on_worker;
use crate::repo::Project;

#[derive(Clone, Copy, PartialEq)]
pub enum UsageBy {
    Day,
    Project,
    Agent,
    Model,
    Session,
    Ticket,
}

pub struct UsageQuery {
    pub by: UsageBy,
    pub since: Option<i64>,
    pub days: Days,
    /// First capture what is new.
    pub wait: bool,
}

pub struct UsageReport {
    /// Days in their order, and others with the highest cost first.
    pub rows: Vec<UsageRow>,
    pub total: Sum,
    /// What is not counted, and why.
    pub warnings: Vec<String>,
    pub captures_outside: Option<bool>,
}

pub struct UsageRow {
    pub key: String,
    /// By session, that of its latest conversation.
    pub title: String,
    pub sum: Sum,
}

impl Caller {
    pub async fn usage(&self, query: UsageQuery) -> Result<UsageReport> {
        let mut sessions = Vec::new();
        for handle in self.permit(Call::GetUsage)?.sessions() {
            // It fails only for a session that has just been removed.
            sessions.extend(handle.record().await.ok());
        }
        let capture = self.engine.capture.clone();
        on_worker(move || {
            let report = report(&capture, &sessions, &query);
            crate::platform::release_memory();
            Ok(report?)
        })
        .await
    }
}

/// Blocks.
fn report(
    capture: &Capture,
    sessions: &[Record],
    query: &UsageQuery,
) -> anyhow::Result<UsageReport> {
    let prices = Prices::load(&capture.paths.config)?;
    if query.wait {
        capture.catch_up_with(sessions)?;
        capture.sweep()?;
    }
    let store = capture.store()?;
    let conversations = store.in_order_of_capture()?;
    let mut labels = Labels::new(query.by, sessions);
    let mut warnings = Vec::new();
    let mut ledger = Ledger::new(&prices);
    // Those from before `since` are read too: they tell which later requests are only copies.
    for meta in &conversations {
        match store.requests(&meta.id).with_context(|| format!("{} is not counted", meta.id)) {
            Ok(requests) => ledger.add(&meta.tool, &labels.of(meta), &requests),
            Err(error) => warnings.push(format!("{error:#}")),
        }
    }
    let grouping = match query.by {
        UsageBy::Day => Grouping::Day(&query.days),
        UsageBy::Model => Grouping::Model,
        _ => Grouping::Label,
    };
    let Sums { rows, total } = ledger.sums(&grouping, query.since);
    let with_title = |(key, sum): (String, Sum)| UsageRow { title: labels.title(&key), key, sum };
    let mut rows: Vec<UsageRow> = rows.into_iter().map(with_title).collect();
    if query.by != UsageBy::Day {
        rows.sort_by(|UsageRow { sum: one, .. }, UsageRow { sum: other, .. }| {
            let by_tokens = other.usage.all_tokens().cmp(&one.usage.all_tokens());
            other.known_cost.total_cmp(&one.known_cost).then(by_tokens)
        });
    }

    let is_in_time = |time: i64| query.since.is_none_or(|since| time >= since);
    warnings.extend(without_requests(conversations.iter().filter(|meta| is_in_time(meta.updated))));
    let recent = sessions.iter().filter(|record| is_in_time(record.status.since));
    warnings.extend(without_transcripts(capture, recent));
    warnings.extend(damaged_transcripts(&store)?);
    Ok(UsageReport { rows, total, warnings, captures_outside: capture.captures_outside() })
}

fn without_requests<'a>(conversations: impl Iterator<Item = &'a Meta>) -> Option<String> {
    let count = conversations.filter(|meta| meta.request_bytes == 0 && meta.tokens() > 0).count();
    (count > 0).then(|| {
        let count = counted(count, "conversation");
        format!("not counted: {count} that came by import, or from an earlier release")
    })
}

fn without_transcripts<'a>(
    capture: &Capture,
    sessions: impl Iterator<Item = &'a Record>,
) -> Option<String> {
    let is_uncounted = |Record { spec, status }: &&Record| {
        let has_worked = status.lifecycle.is_headless() && status.progress.turns_ended > 0;
        has_worked && !capture.has_reader(spec.agent.as_ref())
    };
    let names: Vec<&str> =
        sessions.filter(is_uncounted).map(|record| record.status.name.as_str()).collect();
    (!names.is_empty())
        .then(|| format!("not counted, for want of a transcript: {}", names.join(", ")))
}

fn damaged_transcripts(store: &Store) -> anyhow::Result<Option<String>> {
    let count = store.problems()?.len();
    Ok((count > 0).then(|| {
        format!("{} could not be read whole; see `agents doctor`", counted(count, "transcript"))
    }))
}

/// Gives each conversation the key of its row.
struct Labels<'a> {
    by: UsageBy,
    /// The names of the listed sessions, by id.
    names: HashMap<&'a str, &'a str>,
    /// The project of each folder that has been met.
    projects: HashMap<&'a str, String>,
    /// The latest conversation of each key, by session.
    latest: HashMap<String, &'a Meta>,
}

impl<'a> Labels<'a> {
    fn new(by: UsageBy, sessions: &'a [Record]) -> Labels<'a> {
        let named = |record: &'a Record| (record.spec.id.as_str(), record.status.name.as_str());
        let names = sessions.iter().map(named).collect();
        Labels { by, names, projects: HashMap::new(), latest: HashMap::new() }
    }

    /// Blocks.
    fn of(&mut self, meta: &'a Meta) -> String {
        match self.by {
            UsageBy::Day | UsageBy::Model => String::new(),
            UsageBy::Project if !meta.project.is_empty() => meta.project.clone(),
            UsageBy::Project => {
                self.projects.entry(&meta.dir).or_insert_with(|| project_of(&meta.dir)).clone()
            }
            UsageBy::Agent => meta.agent.as_ref().map_or(&*meta.tool, |it| it.as_str()).into(),
            UsageBy::Ticket => meta.ticket.clone(),
            UsageBy::Session => {
                let key = self.names.get(meta.session.as_str()).copied().unwrap_or(&meta.id);
                let latest = self.latest.entry(key.into()).or_insert(meta);
                if meta.updated > latest.updated {
                    *latest = meta;
                }
                key.into()
            }
        }
    }

    fn title(&self, key: &str) -> String {
        self.latest.get(key).map(|meta| meta.title.clone()).unwrap_or_default()
    }
}

/// Empty for a folder that is not known.
fn project_of(dir: &str) -> String {
    let dir = Some(Path::new(dir)).filter(|dir| dir.is_absolute());
    dir.map(|dir| Project::discover(dir).root.to_string_lossy().into()).unwrap_or_default()
}
