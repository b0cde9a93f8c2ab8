//! Puts a new trace together.

use std::ops::Range;

use super::format::{
    self, Author, Contributor, Conversation, Fingerprint, HashedRange, Hashes, Metadata, Ours,
    Record, Tool, Vcs,
};
use super::{lines, stamp};
use crate::base::ids::sha256;
use crate::base::secrets::Scanner;
use crate::base::text::printable;
use crate::repo::blame::Commit;

/// Agent Trace allows a model's id 250, with its provider.
const MAX_FACT_CHARS: usize = 200;
const MAX_STAMPS: usize = 1000;
/// Agent Trace names a model as `provider/model`.
const PROVIDERS: [(&str, &str); 3] =
    [("claude-", "anthropic"), ("gpt-", "openai"), ("gemini-", "google")];

#[derive(Default)]
pub struct Draft {
    files: Vec<(String, Vec<format::Range>, Fingerprint)>,
    pub line_count: usize,
}

/// The stretches of lines that are marked, from 0.
fn stretches(marks: &[bool]) -> Vec<Range<usize>> {
    let mut stretches = Vec::new();
    let mut start = 0;
    for equal in marks.chunk_by(|a, b| a == b) {
        if equal[0] {
            stretches.push(start..start + equal.len());
        }
        start += equal.len();
    }
    stretches
}

/// `marks` says of each line whether it is the agent's.
pub fn fingerprint(lines: &[&[u8]], marks: &[bool]) -> Fingerprint {
    let hashes = lines::hashes(lines);
    let hashed = |Range { start, end }| HashedRange {
        start_line: start as u32 + 1,
        hashes: Hashes(hashes[start..end + 2].into()),
    };
    let ranges = stretches(marks).into_iter().map(hashed).collect();
    Fingerprint { hash: lines::hash_of_whole(lines), ranges }
}

impl Draft {
    pub fn add(&mut self, path: &str, lines: &[&[u8]], marks: &[bool]) {
        let range = |Range { start, end }| format::Range {
            start_line: start as u32 + 1,
            end_line: end as u32,
            content_hash: Some(format!("sha256:{}", sha256(&lines[start..end].join(&b'\n')))),
            contributor: None,
        };
        let ranges = stretches(marks).into_iter().map(range).collect();
        self.files.push((path.into(), ranges, fingerprint(lines, marks)));
        self.line_count += marks.iter().filter(|is_marked| **is_marked).count();
    }

    pub fn range_count(&self) -> usize {
        self.files.iter().map(|(_, ranges, _)| ranges.len()).sum()
    }

    /// `revision` is the commit that has these lines, unless the trace is to be a part of that.
    pub fn finish(self, author: Author, commits: &[Commit], revision: Option<&str>) -> Record {
        let mut files = Vec::new();
        let mut ours = Ours { version: format::VERSION, author, ..Ours::default() };
        ours.commits = Hashes(commits.iter().take(MAX_STAMPS).map(stamp).collect());
        for (path, ranges, fingerprint) in self.files {
            let contributor = Contributor { r#type: "ai".into(), model_id: ours.author.model_id() };
            let conversation = Conversation { url: None, contributor: Some(contributor), ranges };
            files.push(format::File { path: path.clone(), conversations: vec![conversation] });
            ours.files.insert(path, fingerprint);
        }
        Record {
            version: format::SPECIFICATION.into(),
            id: uuid::Uuid::new_v4().to_string(),
            timestamp: format!("{:.3}", jiff::Timestamp::now()),
            vcs: revision.map(|hash| Vcs { r#type: "git".into(), revision: hash.into() }),
            // The specification's own validator requires a version.
            tool: Some(Tool { name: ours.author.tool.clone(), version: "unknown".into() }),
            files,
            metadata: Metadata { agents: Some(ours) },
        }
    }
}

impl Author {
    fn model_id(&self) -> Option<String> {
        let model = Some(&self.model).filter(|model| !model.is_empty())?;
        let provider = PROVIDERS.iter().find(|(prefix, _)| model.starts_with(prefix));
        Some(provider.map_or(model.clone(), |(_, provider)| format!("{provider}/{model}")))
    }

    /// As others may see it.
    pub(super) fn published(mut self, scanner: &mut Scanner) -> Author {
        let Author { tool, model, conversation, persona, ticket, rules, session } = &mut self;
        for fact in [tool, model, conversation, persona, ticket, rules, session] {
            scanner.clean(fact, "the trace");
            *fact = printable(without_folders(fact), MAX_FACT_CHARS);
        }
        self
    }
}

/// A local model may be named by its file, also after its provider.
fn without_folders(text: &str) -> &str {
    let has_path =
        text.starts_with('/') || ["~/", "//", " /", ":/"].iter().any(|it| text.contains(it));
    if has_path { text.trim_end_matches('/').rsplit('/').next().unwrap_or_default() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_facts_hold_no_secret_and_no_folder() {
        let published = |model: &str| {
            let author = Author { model: model.into(), ..Author::default() };
            author.published(&mut Scanner::new(&Default::default())).model_id()
        };
        assert_eq!(published("/home/you/models/small.gguf").unwrap(), "small.gguf");
        assert_eq!(published("local//home/you/small/").unwrap(), "small");
        assert_eq!(published("ollama/small:7b").unwrap(), "ollama/small:7b");
        assert_eq!(published("claude-opus-4").unwrap(), "anthropic/claude-opus-4");
        assert_eq!(
            published(&format!("ghp_{}", "a1".repeat(18))).unwrap(),
            "[REDACTED:github_token]"
        );
        assert_eq!(published(""), None);
    }
}
