//! `ticket.md`: what is to be done. It holds no state, so that only people's edits can conflict.

use anyhow::{Result, ensure};

use super::Priority;
use crate::base::secrets::Scanner;
use crate::base::text::{one_line, printable};
use crate::conversation::timestamp;
use crate::team::files::{self, Mistake};
use crate::team::front_matter::{self, FrontMatter, Writer};

pub const FILE: &str = "ticket.md";
pub const MAX_FILE_BYTES: u64 = 64 << 10;
pub const MAX_DEPENDENCIES: usize = 50;
pub(super) const MAX_NAME_CHARS: usize = 200;
const MAX_TITLE_CHARS: usize = 200;
const MAX_DESCRIPTION_BYTES: usize = 16 << 10;
const MAX_CRITERIA: usize = 30;
const MAX_CRITERION_BYTES: usize = 500;
const MIN_SUGGESTION_CHARS: usize = 20;
const CRITERIA_HEADING: &str = "Acceptance criteria";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    pub title: String,
    pub description: String,
    pub criteria: Vec<String>,
    /// These three are as the ticket began. Events may have changed them.
    pub priority: Priority,
    pub persona: String,
    pub depends: Vec<String>,
    pub created: Option<i64>,
    /// Who wrote it.
    pub source: String,
    /// An agent wrote it, so it needs a person's approval.
    pub is_suggestion: bool,
    /// The id of that agent's session.
    pub session: String,
}

/// A quoted value can spell what cannot be seen.
pub(super) fn line_of(front: &FrontMatter, key: &str) -> String {
    printable(&files::visible(&front.text(key)), MAX_NAME_CHARS)
}

pub(super) fn ids_in(front: &FrontMatter, key: &str) -> Vec<String> {
    front.list(key).iter().map(|id| printable(id.trim(), MAX_NAME_CHARS).to_lowercase()).collect()
}

impl Text {
    pub(super) fn parse(file: &str) -> Result<Text, Mistake> {
        let (front, mut body) = front_matter::split(file)?;
        front.refuse(&["state", "status"], "has no place here; `agents ticket` takes the steps")?;
        let like_depends = ["depends_on", "depends-on", "depends on", "dependencies", "blocked_by"];
        front.refuse(&like_depends, "is spelled `depends`")?;
        let mut title = printable(&files::visible(&front.prose("title")), MAX_TITLE_CHARS);
        if title.is_empty() {
            let (first, rest) = body.split_once('\n').unwrap_or((body, ""));
            let missing = || Mistake::at(1, "expected `title` in the front matter, or a heading");
            title = printable(heading_in(first).ok_or_else(missing)?, MAX_TITLE_CHARS);
            body = rest;
        }
        let (description, criteria) = take_criteria(body);
        let priority = front.parsed("priority", Priority::CHOICES, |word| word.parse().ok())?;
        let suggester = line_of(&front, "suggested_by");
        Ok(Text {
            title,
            description,
            criteria,
            priority: priority.unwrap_or_default(),
            persona: line_of(&front, "persona").to_lowercase(),
            depends: ids_in(&front, "depends"),
            created: front.time("created")?,
            is_suggestion: !suggester.is_empty(),
            source: if suggester.is_empty() { line_of(&front, "by") } else { suggester },
            session: line_of(&front, "session"),
        })
    }

    /// Refuses what is past a limit, and leaves the rest as it will be read back.
    pub fn tidy(&mut self) -> Result<()> {
        ensure!(
            self.description.len() <= MAX_DESCRIPTION_BYTES,
            "a description has at most {} KiB; a longer text belongs in the wiki",
            MAX_DESCRIPTION_BYTES >> 10
        );
        let description = files::visible(&self.description);
        if files::refuse_conflict(&description).is_err() {
            anyhow::bail!(
                "the description would be taken for a merge conflict; indent its markers"
            );
        }
        let (description, mut criteria) = take_criteria(&description);
        criteria.extend(self.criteria.iter().map(|it| one_line(&files::visible(it))));
        criteria.retain(|criterion| !criterion.is_empty());
        ensure!(
            criteria.len() <= MAX_CRITERIA
                && criteria.iter().all(|criterion| criterion.len() <= MAX_CRITERION_BYTES),
            "a ticket has at most {MAX_CRITERIA} criteria, of {MAX_CRITERION_BYTES} bytes each"
        );
        self.description = description;
        self.criteria = criteria;
        self.title = one_line(&files::visible(&self.title));
        ensure!(
            (1..=MAX_TITLE_CHARS).contains(&self.title.chars().count()),
            "a title has 1 to {MAX_TITLE_CHARS} characters"
        );
        ensure!(
            !self.is_suggestion
                || !self.criteria.is_empty()
                    && self.description.chars().count() >= MIN_SUGGESTION_CHARS,
            "a suggestion needs acceptance criteria, and a description of at least \
             {MIN_SUGGESTION_CHARS} characters"
        );
        Ok(())
    }

    pub fn take_out_secrets(&mut self, scanner: &mut Scanner) {
        let texts = [&mut self.title, &mut self.description, &mut self.source];
        for text in texts.into_iter().chain(&mut self.criteria) {
            scanner.clean(text, "the ticket");
        }
    }

    /// The description, and the criteria below it.
    pub fn body(&self) -> String {
        let mut body = self.description.clone();
        if !self.criteria.is_empty() {
            body += &format!("\n\n### {CRITERIA_HEADING}\n\n- {}", self.criteria.join("\n- "));
        }
        body.trim().into()
    }

    pub fn render(&self) -> String {
        let file = Writer::default()
            .text("title", &self.title)
            .text("priority", self.priority.name())
            .text("persona", &self.persona)
            .list("depends", &self.depends)
            .text("created", &self.created.map(timestamp).unwrap_or_default())
            .text(if self.is_suggestion { "suggested_by" } else { "by" }, &self.source)
            .text("session", &self.session)
            .finish(&self.body());
        files::visible(&file)
    }
}

fn heading_in(line: &str) -> Option<&str> {
    let words = line.strip_prefix('#')?.trim_start_matches('#').trim();
    (!words.is_empty()).then_some(words)
}

/// The text of a list's item, without its bullet, number or box.
fn item_in(line: &str) -> Option<&str> {
    let (mark, rest) = line.trim_start().split_once(' ')?;
    let number = mark.strip_suffix(['.', ')']).and_then(|digits| digits.parse::<u32>().ok());
    if !["-", "*", "+"].contains(&mark) && number.is_none() {
        return None;
    }
    let rest = rest.trim();
    Some(["[ ] ", "[x] ", "[X] "].iter().find_map(|it| rest.strip_prefix(it)).unwrap_or(rest))
}

/// Splits a text into the list below its last heading of criteria, and all else.
fn take_criteria(body: &str) -> (String, Vec<String>) {
    let lines: Vec<&str> = body.lines().collect();
    let is_heading = |line: &&str| {
        let words = line.trim_matches(|c: char| "#*:".contains(c) || c.is_whitespace());
        words.eq_ignore_ascii_case(CRITERIA_HEADING)
    };
    let Some(heading) = lines.iter().rposition(is_heading) else {
        return (body.trim().into(), Vec::new());
    };
    let mut criteria: Vec<String> = Vec::new();
    let mut end = heading + 1;
    for line in &lines[end..] {
        match (item_in(line), criteria.last_mut()) {
            _ if line.trim().is_empty() => {}
            (Some(item), _) => criteria.push(one_line(item)),
            (None, Some(last)) if line.starts_with([' ', '\t']) => {
                *last = one_line(&format!("{last} {line}"));
            }
            (None, _) => break,
        }
        end += 1;
    }
    if criteria.is_empty() {
        return (body.trim().into(), criteria);
    }
    ([&lines[..heading], &lines[end..]].concat().join("\n").trim().into(), criteria)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_that_a_person_has_typed_is_read() {
        let file = "\n# Fix the login\n\nIt hangs.\n\n**Acceptance Criteria:**\n\n* [ ] It ends\n  \
                    in time\n2. It logs\n\nSee the wiki.\n";
        let text = Text::parse(file).unwrap();
        assert_eq!((&*text.title, &*text.description), {
            ("Fix the login", "It hangs.\n\nSee the wiki.")
        });
        assert_eq!(text.criteria, ["It ends in time", "It logs"]);
        assert!(!text.is_suggestion);
        assert_eq!(Text::parse("---\ntitle: Fix #12: it\n---").unwrap().title, "Fix #12: it");
        for key in ["State", "depends_on"] {
            assert_eq!(Text::parse(&format!("---\n{key}: a\n---\n# A")).unwrap_err().line, Some(2));
        }
        assert!(Text::parse("No heading").unwrap_err().cause.contains("`title`"));
        assert_eq!(Text::parse("---\ntitle: a\nPriority: soon\n---").unwrap_err().line, Some(3));
    }

    #[test]
    fn whatever_is_written_is_read_back() {
        let mut random = fastrand::Rng::with_seed(15);
        let pieces = ["a", " ", "\n", "---", ": ", "# ", "\"", "- ", "é", "suggested_by: x", "\r"];
        let mut words = || (0..random.usize(1..9)).flat_map(|_| random.choice(pieces)).collect();
        for round in 0..2000 {
            let mut text = Text {
                title: words(),
                description: words(),
                criteria: (0..round % 3).map(|_| words()).collect(),
                created: Some(round),
                ..Text::default()
            };
            if text.tidy().is_ok() {
                assert_eq!(Text::parse(&text.render()).unwrap(), text);
            }
        }
    }
}
