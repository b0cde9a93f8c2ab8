//! `agents history`.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::Result;

use crate::api::{self, Client};
use crate::base::clock;
use crate::base::files::abbreviate_home;
use crate::base::text::printable;
use crate::cli::args::Search;
use crate::cli::output;

const HEADINGS: [&str; 5] = ["ID", "TOOL", "AGE", "FOLDER", "TITLE"];
const MAX_TITLE_CHARS: usize = 70;

pub async fn run(
    client: &mut Client,
    caller: &api::Caller,
    Search { query, persona, ticket, json }: Search,
) -> Result<()> {
    if persona.is_some() || ticket.is_some() {
        api::require_later_fields(client).await?;
    }
    let query = query.join(" ");
    let snippets = !query.trim().is_empty();
    let request = api::SearchRequest {
        query,
        snippets,
        wait: true,
        persona: persona.unwrap_or_default(),
        ticket: ticket.unwrap_or_default(),
        ..Default::default()
    };
    let found = client.search_conversations(request).await?.into_inner();
    if json {
        let all = found.conversations.iter().map(api::Conversation::to_json);
        return Ok(output::json(&all.collect())?);
    }
    if found.captures_outside.is_none() {
        output::warn(super::ONLY_OURS);
    }
    Ok(print_table(&found.conversations, Path::new(caller.var("HOME").unwrap_or_default()))?)
}

/// A terminal gets each snippet below its conversation. Programs count on one line for each, so
/// they get it as a last column.
fn print_table(found: &[api::Conversation], home: &Path) -> io::Result<()> {
    let mut rows = vec![HEADINGS.map(String::from)];
    rows.extend(found.iter().map(|conversation| cells(conversation, home)));
    if found.iter().all(|conversation| conversation.snippet.is_none()) {
        return output::table(rows);
    }
    let snippets = found.iter().map(|conversation| conversation.snippet.as_ref());
    if !io::stdout().is_terminal() {
        let texts = snippets.map(|snippet| snippet.map_or("", |snippet| &snippet.text));
        let longer = rows.into_iter().zip(["MATCH"].into_iter().chain(texts));
        return output::table(longer.map(|([id, tool, age, folder, title], text)| {
            [id, tool, age, folder, title, text.into()]
        }));
    }
    for (line, snippet) in output::align(rows).lines().zip([None].into_iter().chain(snippets)) {
        output::line(line)?;
        if let Some(snippet) = snippet {
            output::line(format_args!("    {}", with_bold_matches(snippet)))?;
        }
    }
    Ok(())
}

fn cells(conversation: &api::Conversation, home: &Path) -> [String; 5] {
    let (age, _) = api::age(conversation.updated, clock::now());
    [
        conversation.id.clone(),
        conversation.tool.clone(),
        age,
        abbreviate_home(&conversation.dir, home),
        printable(&conversation.title, MAX_TITLE_CHARS),
    ]
}

fn with_bold_matches(snippet: &api::Snippet) -> String {
    let styled = |(text, is_match): (&str, bool)| {
        let text = printable(text, usize::MAX);
        if is_match { format!("\x1b[1m{text}\x1b[0m") } else { text }
    };
    snippet.parts().into_iter().map(styled).collect()
}
