//! `agents knowledge`.

use std::process::ExitCode;

use anyhow::Result;

use super::Project;
use crate::api::{self, KnowledgeEntry, WikiPage};
use crate::base::text::printable;
use crate::cli::args::{Filter, Knowledge};
use crate::cli::send::prompt_text;
use crate::cli::{exit, output};

const HEADER: [&str; 4] = ["ID", "TYPE", "STATE", "TEXT"];
const MAX_TEXT_CHARS: usize = 200;
const COMMIT_ADVICE: &str = "a sandbox can write this checkout, so agents learn of this only once \
                             it is committed; run `agents team commit`";

impl Project {
    pub(super) async fn knowledge(self, command: Knowledge) -> Result<ExitCode> {
        match command {
            Knowledge::Add { kind, text, files, supersedes } => {
                let text = prompt_text(text)?;
                let supersedes = supersedes.unwrap_or_default();
                self.add(api::NewEntry { team: None, r#type: kind, text, files, supersedes })
                    .await?;
            }
            Knowledge::Ls(filter) => self.search(String::new(), filter, 0).await?,
            Knowledge::Search { words, filter, limit } => {
                self.search(words.join(" "), filter, limit).await?
            }
            Knowledge::Show { id } => self.show(id).await?,
            Knowledge::Accept { ids } => return self.review(ids, true).await,
            Knowledge::Retire { ids } => return self.review(ids, false).await,
            Knowledge::Distil { conversation, agent } => self.distil(conversation, agent).await?,
        }
        Ok(exit::SUCCESS.into())
    }

    async fn add(mut self, new: api::NewEntry) -> Result<()> {
        let added = self.client.add_knowledge(api::NewEntry { team: self.team, ..new }).await?;
        let api::AddedEntry { entry, warnings, .. } = added.into_inner();
        let entry = entry.unwrap_or_default();
        output::warn_all(&warnings);
        if entry.is_proposed() {
            output::warn("it is a proposal until a person accepts it");
        }
        advise(&entry);
        Ok(if self.json { output::json(&entry.to_json()) } else { output::line(entry.id) }?)
    }

    async fn search(mut self, query: String, filter: Filter, limit: u32) -> Result<()> {
        let nothing = match query.is_empty() {
            true => "no such entries; `agents knowledge add` writes one",
            false => "nothing has all of those words",
        };
        let states =
            if filter.all { KnowledgeEntry::STATES.map(String::from).into() } else { filter.state };
        let r#type = filter.kind.unwrap_or_default();
        let query = api::KnowledgeQuery { team: self.team.take(), query, r#type, states, limit };
        let found = self.client.search_knowledge(query).await?.into_inner();
        output::warn_all(&found.problems);
        if found.more > 0 {
            output::warn(&format!("{} more are not shown; --limit 0 shows all", found.more));
        }
        self.print_all(&found.entries, &found.pages, nothing)
    }

    fn print_all(
        &self,
        entries: &[KnowledgeEntry],
        pages: &[WikiPage],
        nothing: &str,
    ) -> Result<()> {
        if self.json {
            let entries = entries.iter().map(KnowledgeEntry::to_json);
            output::json(&entries.chain(pages.iter().map(WikiPage::to_search_result)).collect())?;
        } else if entries.is_empty() && pages.is_empty() {
            output::warn(nothing);
        } else {
            let page_row = |page: &WikiPage| [&page.name, "page", "", &page.text].map(String::from);
            let rows = entries.iter().map(row).chain(pages.iter().map(page_row));
            output::table([HEADER.map(String::from)].into_iter().chain(rows))?;
        }
        Ok(())
    }

    /// One that fails does not keep the others from their turn.
    async fn review(mut self, ids: Vec<String>, accept: bool) -> Result<ExitCode> {
        let mut code = exit::SUCCESS.into();
        let mut entries = Vec::new();
        for id in ids {
            let review =
                api::KnowledgeReview { team: self.team.clone(), id, accept, hash: "".into() };
            match self.client.review_knowledge(review).await {
                Ok(entry) => entries.push(entry.into_inner()),
                Err(status) => code = exit::report(&status.into()),
            }
        }
        if self.json {
            output::json(&entries.iter().map(KnowledgeEntry::to_json).collect())?;
        } else {
            // All of each, since its file may have changed after the user read it.
            let whole = |it: &KnowledgeEntry| [&it.id, it.state_label(), &it.one_line()].join("  ");
            super::print_lines(&Vec::from_iter(entries.iter().map(whole)).join("\n"))?;
        }
        for entry in &entries {
            advise(entry);
        }
        Ok(code)
    }

    async fn distil(mut self, conversation: String, agent: Option<String>) -> Result<()> {
        let caller = self.team.take().and_then(|team| team.caller);
        let request = api::DistilRequest { conversation, agent: agent.unwrap_or_default(), caller };
        let distilled = self.client.distil_knowledge(request).await?.into_inner();
        output::warn_all(&distilled.warnings);
        self.print_all(&distilled.proposals, &[], "the agent has proposed nothing new")
    }
}

fn row(entry: &KnowledgeEntry) -> [String; HEADER.len()] {
    let text = printable(&entry.one_line(), MAX_TEXT_CHARS);
    [&entry.id, &entry.r#type, entry.state_label(), &text].map(String::from)
}

/// Says what keeps a change from reaching agents.
fn advise(entry: &KnowledgeEntry) {
    if entry.needs_review() {
        let files = entry.missing_files.join(", ");
        output::warn(&format!("launches leave {} out while the checkout lacks {files}", entry.id));
    }
    if entry.awaits_commit {
        output::warn(COMMIT_ADVICE);
    }
}
