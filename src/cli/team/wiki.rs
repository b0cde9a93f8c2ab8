//! `agents wiki`, and `agents knowledge show`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Project, print_lines};
use crate::api::{self, WikiLink, WikiPage};
use crate::base::text::counted;
use crate::cli::output;
use crate::team::files;

/// Ends each exported file, so that a later export replaces only its own.
const EXPORT_MARK: &str = "<!-- Written by `agents wiki`. -->";

impl Project {
    pub(super) async fn show(mut self, name: String) -> Result<()> {
        let page = self.client.read_knowledge(api::KnowledgeRef { team: self.team, name }).await?;
        if self.json {
            return Ok(output::json(&page.get_ref().to_json())?);
        }
        print_lines(&describe(page.get_ref()))
    }

    pub(super) async fn export(mut self, dir: &Path) -> Result<()> {
        let wiki = self.client.export_wiki(self.team.unwrap_or_default()).await?.into_inner();
        for path in wiki.files.keys().map(|name| dir.join(name)) {
            let is_ours =
                || std::fs::read_to_string(&path).is_ok_and(|it| it.contains(EXPORT_MARK));
            ensure!(
                !path.exists() || is_ours(),
                "{} is in the way; nothing was written",
                path.display()
            );
        }
        std::fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
        for (name, text) in &wiki.files {
            files::write(
                dir,
                name,
                &format!("{}\n{EXPORT_MARK}\n", String::from_utf8_lossy(text)),
            )?;
        }
        output::warn_all(&wiki.warnings);
        if self.json {
            return Ok(output::json(&json!(Vec::from_iter(wiki.files.keys())))?);
        }
        Ok(output::line(format!(
            "wrote {} to {}",
            counted(wiki.files.len(), "page"),
            dir.display()
        ))?)
    }
}

fn describe(page: &WikiPage) -> String {
    let mut paragraphs = vec![page.text.clone()];
    let mut details = Vec::new();
    if let Some(entry) = &page.entry {
        paragraphs.insert(0, format!("{} ({}, {})", entry.id, entry.r#type, entry.state_label()));
        details.extend(entry.details());
        details.extend(entry.cautions().into_iter().map(|caution| ("Note", caution)));
    }
    let broken: Vec<WikiLink> = page.links.iter().filter(|link| !link.exists).cloned().collect();
    let lists = [
        ("Nearly the same", &page.similar),
        ("Linked from", &page.backlinks),
        ("Broken links", &broken),
    ];
    for (label, links) in lists.into_iter().filter(|(_, links)| !links.is_empty()) {
        let names: Vec<&str> = links.iter().map(|link| link.name.as_str()).collect();
        details.push((label, names.join(", ")));
    }
    let lines: Vec<_> = details.iter().map(|(label, value)| format!("{label}: {value}")).collect();
    paragraphs.push(lines.join("\n"));
    paragraphs.join("\n\n").trim_end().into()
}
